"""What ccl costs in bytes, time and memory. docs/performance.md has the method."""
