from tests.reports.records import finished, isolated_project

__all__ = ["finished", "isolated_project"]
