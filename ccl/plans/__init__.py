"""Plans: a goal split into tasks, and their run."""
