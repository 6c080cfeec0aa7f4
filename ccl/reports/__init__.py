"""Everything that presents a run's record: progress lines, reports, diffs and the history."""
