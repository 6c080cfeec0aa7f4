"""Stack files: ccl's own, and those that a user or project drops in."""

import pytest

from ccl.errors import CclError
from ccl.scaffold.detect import detect_profile, list_stack_names
from ccl.scaffold.detect.stacks import load_stacks, validate_stack

BUILT_IN = ["django", "fastapi", "generic", "go", "java", "nextjs", "node", "python", "rust", "spring-boot"]
ELIXIR = """
manifests = ["mix.exs"]
test = "mix test"
lint = { "file:.credo.exs" = "mix credo" }
paths.caches = "/_build/"
"""


@pytest.fixture(autouse=True)
def scratch_home(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


@pytest.mark.parametrize("name", BUILT_IN)
def test_own_stacks_are_valid_and_can_be_forced_on_an_empty_repository(project, name):
    validate_stack(load_stacks(project.root)[name])
    assert detect_profile(project.root, name).stack == name


def test_an_unknown_list_stack_names_the_nearest(project):
    with pytest.raises(CclError, match="Did you mean `django`"):
        detect_profile(project.root, "Djagno")


@pytest.mark.parametrize("directory", [".claude/ccl/stacks", "../home/.config/ccl/stacks"])
def test_one_file_adds_a_stack(project, directory):
    project.write({f"{directory}/elixir.toml": ELIXIR, "server/mix.exs": ""})
    found = detect_profile(project.root)
    assert list_stack_names(project.root) == sorted([*BUILT_IN, "elixir"])
    assert (found.stack, found.test, found.lint) == ("elixir", "(cd server && mix test)", None)
    assert found.paths == {"caches": ["/server/_build/"]}


def test_a_stack_can_extend_the_one_that_it_replaces(project):
    stack = 'extends = "go"\ntest = "go test -race {packages}"'
    found = detect_profile(project.write({".claude/ccl/stacks/go.toml": stack, "go.mod": "", "a.go": ""}).root)
    assert (found.stack, found.test, found.lint) == ("go", "go test -race ./...", "go vet ./...")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("test = ", "Invalid value"),
        ('tets = "x"', "Did you mean `test`"),
        ("test = 1", "`test` needs text, not 1"),
        ('extends = "pyton"', "Did you mean `python`"),
        ('extends = "bad"', "Unknown stack `bad`"),
        ('detect = "fiel:x"', "Did you mean `file`"),
        ('detect = "above:x"', "Unknown probe `x`"),
        ('detect = "file:{a"', "braces in pairs"),
        ('test = "{runner}"', "Unknown fact or value `runner`"),
        ('results = "tap"', "Unknown result format `tap`"),
        ('facts = { a = "b", b = "not a" }', "depend on each other"),
        ('[[formatters]]\nfiles = ["*.x"]', "`formatters.command` needs text, and is missing"),
        ('[[rules]]\nname = "../x"\npaths = []\ntext = ""', "may hold only"),
    ],
)
def test_a_bad_file_is_refused_with_its_name(project, text, message):
    project.write({".claude/ccl/stacks/bad.toml": text})
    with pytest.raises(CclError, match=rf"bad\.toml: .*{message}"):
        detect_profile(project.root)
