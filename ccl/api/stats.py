"""Figures over many runs."""

from ccl.reports.stats import Stats, compute_stats

__all__ = ["Stats", "compute_stats"]
