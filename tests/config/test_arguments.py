import pytest

from ccl.config.arguments import RunArguments, parse_arguments
from ccl.errors import CclError


@pytest.mark.parametrize(
    ("command_line", "fields"),
    [
        ("a.md --no-commit b.md", {"files": ("a.md", "b.md"), "settings": (("no-commit", True),)}),
        ("--Coder.Turns 3 --review=off", {"settings": (("Coder.Turns", "3"), ("review", "off"))}),
        ("--prompt --help --from=a=b", {"prompt": "--help", "from_ref": "a=b"}),
        ("--resume", {"resume": ""}),
        ("--resume --dry-run", {"resume": "", "dry_run": True}),
        ("--resume 2026 --test-path t", {"resume": "2026", "test_path": "t"}),
        ("-h --debug -- --jobs", {"help": True, "debug": True, "files": ("--jobs",)}),
    ],
)
def test_parses(command_line, fields):
    assert parse_arguments(command_line.split()) == RunArguments(**fields)


@pytest.mark.parametrize(
    ("word", "message"),
    [("-x", "unknown option -x"), ("--jobs", "--jobs needs a value"), ("--dry-run=1", "--dry-run takes no value")],
)
def test_rejects(word, message):
    with pytest.raises(CclError, match=message):
        parse_arguments([word])
