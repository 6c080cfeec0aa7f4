"""Lists and copies flows, without the imports that running one needs."""

from ccl.flows.catalog import copy_flow, describe_flows

__all__ = ["copy_flow", "describe_flows"]
