"""An unattended coder and reviewer loop for Claude Code."""

__version__ = "0.2.0"

__all__ = ["CclError", "Event", "Plan", "Result", "Running", "Task", "flow", "history", "init", "plan", "run"]

# Every command imports this module, so it imports nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ccl.api.commands import flow, init, plan, run
    from ccl.api.history import history
    from ccl.api.results import Result
    from ccl.api.running import Event, Running
    from ccl.config.plans import Plan, Task
    from ccl.errors import CclError
else:
    _MODULES = {"CclError": "errors", "Plan": "config.plans", "Task": "config.plans", "Result": "api.results"}
    _MODULES |= {"Event": "api.running", "Running": "api.running", "history": "api.history"}

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'ccl' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"ccl.{_MODULES.get(name, 'api.commands')}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
