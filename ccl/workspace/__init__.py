"""Where a run works: checkouts outside the user's, the run's commits, and their delivery."""
