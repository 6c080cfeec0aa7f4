"""Starts child processes under limits, and terminates all that they start."""
