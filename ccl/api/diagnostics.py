"""Checks a machine and a project, and demonstrates a run."""

from ccl.doctor import run_checks
from ccl.doctor.check import Check
from ccl.mock_api.demo import run_demo

__all__ = ["Check", "run_checks", "run_demo"]
