"""Whatever a project holds, `init` is idempotent and `uninstall` gives back every byte."""

import json
import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ccl import jsontext
from ccl.api import scaffolding
from tests.project import Project
from tests.scaffolds import SETTINGS, build_agent, load_json, take_snapshot

pytestmark = pytest.mark.thorough

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=6) | st.sampled_from(['"}', "],", "\\"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
RULES = st.lists(st.sampled_from(["Read(.env)", "Read(!.env.example)", "Bash(git push *)", "WebFetch"]), max_size=3)
HOOKS = st.lists(st.just({"hooks": [{"type": "command", "command": "true"}]}), max_size=2)
SETTING_VALUES = st.fixed_dictionaries(
    {},
    optional={
        "before": VALUES,
        "hooks": st.fixed_dictionaries({}, optional={"PreToolUse": HOOKS, "Stop": HOOKS}),
        "permissions": st.fixed_dictionaries({}, optional={"deny": RULES, "allow": RULES}),
        "after": VALUES,
    },
)
SPACE = st.sampled_from(["", "", " ", "\t", "\n", "\n  ", "\r\n\t", "\n\n"])
PROSE = st.lists(
    st.sampled_from([b"# Notes", b"\n", b"\r\n", b"\r", b"\xef\xbb\xbf", b"\xe9", b" ", b"@AGENTS.md"])
).map(b"".join)


@st.composite
def draw_spaced_json(draw, values):
    """A JSON text with any white space between its tokens."""

    def format_value(value):
        if isinstance(value, dict):
            text = (
                "{" + (",".join(f"{format_value(k)}:{format_value(v)}" for k, v in value.items()) or draw(SPACE)) + "}"
            )
        elif isinstance(value, list):
            text = "[" + (",".join(map(format_value, value)) or draw(SPACE)) + "]"
        else:
            text = json.dumps(value, ensure_ascii=False)
        return draw(SPACE) + text + draw(SPACE)

    return draw(st.sampled_from(["", "\ufeff"])) + format_value(draw(values))


FILES = st.fixed_dictionaries(
    {},
    optional={
        SETTINGS: draw_spaced_json(SETTING_VALUES) | SPACE,
        **dict.fromkeys(["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", ".claudeignore"], PROSE),
        **dict.fromkeys(["scripts/loop.sh", "scripts/.gitignore", ".claude/rules/safety.md"], PROSE),
        ".claude/agents/coder.md": st.sampled_from([build_agent("coder"), build_agent("reviewer"), "no frontmatter"]),
    },
)


@settings(max_examples=50)
@given(FILES, st.sets(st.sampled_from([".claude", ".claude/agents", "scripts"])))
def test_init_is_idempotent_and_uninstall_undoes_it(files, directories):
    with tempfile.TemporaryDirectory() as name:
        project = Project(Path(name)).write(files)
        for directory in directories:
            (project.root / directory).mkdir(parents=True, exist_ok=True)
        before = take_snapshot(project.root)
        with mock.patch.dict(os.environ, project.env, clear=True):
            scaffolding.init(project.root)
            assert "Bash(git push *)" in load_json(project, SETTINGS)["permissions"]["deny"]
            assert scaffolding.init(project.root).changes == []
            assert scaffolding.upgrade(project.root).changes == []
            scaffolding.uninstall(project.root)
        assert take_snapshot(project.root) == before


@settings(max_examples=80)
@given(draw_spaced_json(st.lists(VALUES, min_size=1, max_size=4)), st.integers(0, 4), VALUES)
def test_remove_undoes_insert(text, index, value):
    items = jsontext.parse(text)
    index = min(index, len(items))
    inserted = jsontext.insert(text, [index], value)
    assert jsontext.parse(inserted) == [*items[:index], value, *items[index:]]
    assert jsontext.remove(inserted, [index]) == text
