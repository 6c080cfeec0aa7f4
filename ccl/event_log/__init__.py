"""A run's record: typed events, the append-only log, the one reducer, and migrations from released formats."""
