"""Reverts the changes of a run, and deletes what it has stored."""
