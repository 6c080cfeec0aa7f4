import pytest

from ccl.config.commands import is_command_allowed, list_coder_commands
from ccl.config.options import Config

CONFIG = Config.from_record(
    {
        "commands": ["make"],
        "gates.test": "CI=1; (cd web && npm test) || $(fallback)",
        "coder_allow": ["Bash(git log:*)", "Bash(ls)", "Read"],
    }
)


def test_the_coder_may_run_each_simple_command_of_a_gate():
    assert list_coder_commands(CONFIG) == ["make", "cd web", "npm test"]


@pytest.mark.parametrize("command", ["make", "make 'a b' && npm test -- csv", "git log -1", "ls"])
def test_allowed(command):
    assert is_command_allowed(command, CONFIG)


@pytest.mark.parametrize(
    "command", ["", "maker", "ls x", "git logs", "make; id", "make $(id)", "make >x", "make x\nid"]
)
def test_disallowed(command):
    assert not is_command_allowed(command, CONFIG)
