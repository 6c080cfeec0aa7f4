"""The tasks of a plan, and how far each is."""

from ccl.plans.progress import list_tasks
from ccl.reports.progress import format_task_line

__all__ = ["format_task_line", "list_tasks"]
