"""Flows as users write them: what is refused before any call, and what an agent would be given."""

import json
import os
import shlex

import pytest

import ccl
from tests.flows.runs import EXAMPLES, FlowRun, answer_text, list_chunk_files
from tests.runs import set_up
from tests.samples import SHELL

FLOW_DIRECTORY = ".claude/ccl/flows/mine"
ROLE = '[roles.poet]\ninstructions = "Rhyme."\n'
STEP = '[[steps]]\nname = "poem"\nrole = "poet"\n'


def format_agent(name, body, fields=""):
    return f"---\nname: {name}\ndescription: Knows {name}.\n{fields}---\n{body}\n"


def preview_flow(project, *arguments, **options):
    process = project.ccl("flow", *arguments, "--dry-run", "--json", **options)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.fixture
def get_error(project, monkeypatch):
    """What the API says of a flow that must not start. This process has the project's environment meanwhile."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)

    def start_flow(name, prompt="Go", **keywords):
        with pytest.raises(ccl.CclError) as raised:
            ccl.flow(name, prompt, cwd=project.root, **keywords)
        return str(raised.value)

    return start_flow


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[roles", "mine/flow.toml is not valid TOML"),
        ("", "steps: is missing"),
        ("version = 2", "has version 2"),
        ('extends = "debat"', "extends: There is no flow called debat. Did you mean debate?"),
        ('extends = "mine"', "extends itself"),
        ('extend = "debate"', "extend: no such key. Did you mean extends?"),
        (ROLE + "modle = 'x'\n" + STEP, "roles.poet.modle: no such key. Did you mean model?"),
        (ROLE + "tools = ['Edit']\n" + STEP, 'code is changed by a step of kind "code"'),
        (ROLE + "tools = ['Bash']\n" + STEP, "name the commands"),
        (ROLE + "tools = ['websearch']\n" + STEP, "Did you mean WebSearch?"),
        (ROLE + "skills = ['tact']\n" + STEP, "there is no skill tact"),
        (ROLE + "mcp.db = true\n" + STEP, "cannot take db from `mcpServers` in .mcp.json"),
        (ROLE + "count = 'many'\n" + STEP, "poet can have many agents. Say which"),
        ("[roles.poet]\n" + STEP, "roles.poet: has no prompt. Write poet.md"),
        (ROLE + STEP + "kind = 'fanout'", "step poem: no such kind. Did you mean fan-out?"),
        (ROLE + STEP + "kind = 'fan-out'", "step poem.over: is missing"),
        (ROLE + STEP + "fields.n = { type = 'int' }", "step poem.fields.n: must be a description, or a JSON Schema"),
        (ROLE + STEP + "prompt = '{% if prompt %}'", "step poem.prompt, line 1: Unexpected end of template"),
        (ROLE + STEP + "prompt = '{{ prompt | shout }}'", "No filter named 'shout'"),
        (ROLE + STEP + "prompt = '{{ poem }}'", "poem has no value at this point"),
        (ROLE + STEP + "when = '{{ prompt }}'", "leave out the braces"),
        (ROLE + STEP + STEP, "the name poem is taken twice"),
        ("result = '{{ poem.txt }}'\n" + ROLE + STEP, "result: poem has no txt. Did you mean text?"),
        (ROLE + STEP.replace("poet", "pot"), "there is no role pot. Did you mean poet?"),
        (ROLE + "[[steps]]\nname = 'r'\nkind = 'repeat'\n" + STEP.replace("steps", "steps.steps"), "so that it ends"),
        ("[[steps]]\nname = 'r'\nkind = 'repeat'\n[[steps.steps]]\nname = 'in'", "step in.role: is missing"),
        ("[[steps]]\nname = 'fix'\nkind = 'code'\noptions.iteration = 2", "Did you mean --iterations?"),
    ],
)
def test_an_error_in_a_flow_is_named(project, get_error, toml, message):
    project.write({f"{FLOW_DIRECTORY}/flow.toml": toml})

    assert message in get_error("mine")


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("debate", {"roles": {"judge": ["ann", "default"]}}, "takes exactly one agent, and was given ann, default"),
        ("research", {"roles": {"processor": ["ann", "default"]}}, "takes at most one agent"),
        ("research", {"roles": {"worker": []}}, "takes one or more agents, and was given none"),
        ("debate", {"roles": {"jugde": "ann"}}, "no step has this role. Did you mean judge?"),
        ("debate", {"roles": {"judge": "anne"}}, "there is no agent anne. Did you mean ann?"),
        ("debate", {"roles": {"judge": "ann"}}, "ann.md uses court, which has no value. Give it one with --var court="),
        ("debate", {"vars": {"round": "3"}}, "there is no variable round. Did you mean rounds?"),
        ("debate", {"vars": {"rounds": "1.5"}}, "rounds must be a whole number from 1 to 1000"),
        ("critic-actor", {"vars": {"threshold": "high"}}, "--var threshold must be a number"),
        ("debate", {"prompt": " "}, "Say what to work on"),
        ("debate", {"prompt": "x" * 1_000_001}, "over 1 MB"),
        ("debate", {"files": "*"}, "takes no --files"),
        ("mapreduce", {}, "needs files"),
        ("mapreduce", {"files": "*.py"}, "*.py matches no file"),
        ("mapreduce", {"files": ".env"}, ".env is secret"),
        ("mapreduce", {"files": "big", "vars": {"chunk_kb": 1}}, "needs over 1000 calls"),
    ],
)
def test_a_wrong_mapping_or_input_is_refused(project, get_error, name, keywords, message):
    project.write(
        {".claude/agents/a/ann.md": format_agent("ann", "Of {{ court }}."), ".env": "A=1", "big": "x" * 1_100_000}
    )

    assert message in get_error(name, **keywords)


def test_a_copy_is_listed_and_editable_and_never_overwritten(project):
    assert project.ccl("flow", "new", "mine", "--from", "Pipeline").returncode == 0
    project.write({f"{FLOW_DIRECTORY}/gate.md": "Be strict.", ".claude/ccl/flows/broken/flow.toml": "="})

    repeated = project.ccl("flow", "new", "mine", "--from", "debate")
    assert (repeated.returncode, "already exists" in repeated.stderr) == (2, True)
    listing = {row["name"]: row for row in json.loads(project.ccl("flow", "list", "--json").stdout)}
    assert [row["source"] for row in listing.values()].count("ccl") == 7
    assert listing["mine"]["source"] == FLOW_DIRECTORY
    assert "not valid TOML" in listing["broken"]["description"]
    agents = preview_flow(project, "mine", "Go")["cast"]
    assert [row["agent"] for row in agents] == ["analyse", "deliver", "gate"]
    assert agents[-1]["prompt"] == "Be strict."


def test_a_prompt_has_the_flows_layer_then_the_projects_however_the_files_were_saved(project):
    files = {
        ".claude/ccl/flows/debate/flow.toml": 'extends = "debate"\n[roles.judge]\nskills = "tact"\nmcp.db = true\n',
        ".claude/ccl/flows/debate/Judge.md": "Sit in {{ court }}.\nRise.\n",
        ".claude/agents/a.md": format_agent(
            "ann", r"${{ a }} \{{ b }} {{ c.d }}", "model: opus\ntools: Read, Write, Bash\n"
        ),
        ".claude/skills/tact/SKILL.md": format_agent("tact", "Be kind."),
        ".mcp.json": '{"mcpServers": {"db": {"command": "db"}, "other": {"command": "other"}}}',
    }
    project.write({name: "\ufeff" + content.replace("\n", "\r\n") for name, content in files.items()})
    arguments = "debate", "Go", "--role", "judge=ann", "--var", "court={{ York }}"

    judge = preview_flow(project, *arguments)["cast"][-1]
    generic, *layers = judge["prompt"].split("\n\n")
    assert generic.startswith("You decide a proposal")
    skill = '<skill directory=".claude/skills/tact">\nBe kind.\n</skill>'
    assert layers[1:] == ["Sit in {{ York }}.\nRise.", "${{ a }} {{ b }} {{ c.d }}", skill]
    assert (judge["model"], judge["tools"]) == ("opus", ["Read", "mcp__db"])
    assert {row["model"] for row in preview_flow(project, *arguments, "--model", "haiku")["cast"]} == {"haiku"}


def test_files_are_chosen_from_the_current_directory_and_none_is_dropped_silently(project):
    names = "a.py", "x/b c.py", "x/skip.py", "x/private.py", "out/built.py", "run.log"
    project.write({f"app/{name}": "x\n" for name in names} | {"top.py": "x\n"})
    project.write({".gitignore": "out/\n*.log\n", ".claudeignore": "\ufeffprivate.py\r\n"})
    (project.root / "app/link.py").symlink_to("../top.py")

    globs = [f"--files={glob}" for glob in ("**/*.py", "a.py", "!**/skip.py", "*.log")]
    preview = preview_flow(project, "mapreduce", "Go", *globs, cwd="app")

    assert preview["chunks"] == [["app/a.py", "app/run.log", "app/x/b c.py"]]
    assert set(preview["skipped"]) == {"app/link.py", "app/x/private.py"}


def test_a_long_file_is_cut_without_loss_and_a_late_error_can_be_corrected(project):
    content = "é" * 300 + "\n" + "€" * 400
    toml = 'extends = "mapreduce"\nresult = "{{ map[%d].text }}"\n[[steps]]\nname = "reduce"\nwhen = "false"\n'
    set_up(project, SHELL).write({"long": content, f"{FLOW_DIRECTORY}/flow.toml": toml % 9})
    mapper = "You get one share"
    run = FlowRun(
        project, "mine", "Go", "--files", "long", "--var", "chunk_kb=1", scripts={mapper: answer_text("Seen.")}
    )

    assert run.result == ("error", 1)
    assert "result: list object has no element 9" in run.stderr
    assert [list_chunk_files(request) for request in run[mapper]] == [["long"]] * 3
    parts = sorted(request.text.partition('part="from line ')[2].partition("\n</file>")[0] for request in run[mapper])
    assert parts == ['1">\n' + "é" * 300, '2">\n' + "€" * 67, '2">\n' + "€" * 333]

    project.write({f"{FLOW_DIRECTORY}/flow.toml": toml % 0})
    resumed = FlowRun(project, "--resume", command=("ccl", "run"), scripts={})
    assert (resumed.result, resumed.stdout, resumed.agents.order) == (("answered", 0), "Seen.\n", [])


@pytest.mark.parametrize(
    "example", sorted(path.parent for path in EXAMPLES.glob("*/flow.toml")), ids=lambda path: path.name
)
def test_each_example_passes_a_dry_run_of_its_documented_command(project, example):
    first_line = (example / "flow.toml").read_text().partition("\n")[0]
    _, *arguments = shlex.split(first_line.partition("ccl flow ")[2].partition(" < ")[0])
    project.write({"src/app.py": "value = 1\n"})

    assert preview_flow(project, str(example), *arguments, input="A text.")["steps"]
