"""Makes a plan for a goal."""

from ccl.plans.launch import launch_planning
from ccl.plans.planning import Approver, Planning

__all__ = ["Approver", "Planning", "launch_planning"]
