"""The scripts need no more than stock macOS has: bash 3.2, and no GNU tools."""

import re
import shutil
import subprocess

import pytest

from ccl.project import TEMPLATES
from tests.fake_claude import build_finding, script_coder, script_reviewer
from tests.project import PATH
from tests.runs import Run, list_processes, set_up
from tests.samples import NODE

SCRIPTS = sorted((TEMPLATES / "project").rglob("*.sh"))
# Each with an example, so that a pattern which matches nothing is noticed.
MISSING = {
    r"\b(declare|local|typeset) +-\w*[Agnlu]": "local -n name",
    r"\b(mapfile|readarray|coproc)\b": "mapfile -t lines",
    r"\$\{\w+(\[.*?\])?(,|\^|@[A-Za-z])": "${name,,}",
    r"\b(BASHPID|EPOCHSECONDS|EPOCHREALTIME|SRANDOM|BASH_XTRACEFD)\b": "$BASHPID",
    r"\bread( [^;|&\n]*)? -(t *\d*\.|[Ni] )": "read -r -t 0.5",
    r"&>>|\|&|;;?&": "make |& tee",
    r"\$\{\w+\[-\d|\$\{\w+:\d*:-\d": "${list[-1]}",
    r"\[\[ -v |\bwait -n|%\(.*\)T|\{\w+\}[<>]": "wait -n",
    r"\b(globstar|lastpipe|inherit_errexit)\b": "shopt -s globstar",
    r"(^|[;|&(] *)(timeout|md5sum|sha\d+sum|bc|flock|setsid|realpath|tac|stat|nproc) ": "true | md5sum -",
    r"\b(sed -[irz]|date .*(-d |%N)|readlink -f|grep -\w*P|xargs -\w*[rd]|head -n -|find .*-printf)": "sed -i s/a/b/",
}


def read_code(path):
    return "\n".join(line.strip() for line in path.read_text().splitlines() if not line.lstrip().startswith("#"))


@pytest.mark.parametrize(("pattern", "example"), MISSING.items(), ids=MISSING.values())
def test_no_script_uses_what_macos_lacks(pattern, example):
    assert re.search(pattern, example)
    assert [path.name for path in SCRIPTS if re.search(pattern, read_code(path), re.MULTILINE)] == []


@pytest.mark.skipif(not shutil.which("busybox"), reason="needs busybox")
def test_the_loop_runs_on_busybox_tools_without_jq_or_awk(project):
    tools = project.directory / "tools"
    tools.mkdir()
    applets = subprocess.check_output(["busybox", "--list"], text=True).split()
    links = dict.fromkeys(
        set(applets) - {"awk", "timeout", "md5sum", "bc", "flock", "setsid", "realpath", "stat"}, "busybox"
    )
    for name, program in (links | {name: name for name in ("bash", "git", "node")}).items():
        (tools / name).symlink_to(shutil.which(program) or pytest.skip(f"needs {program}"))
    (tools / "ccl").symlink_to(shutil.which("ccl", path=PATH))
    set_up(project, NODE, {".gitignore": "*.out\n"}, gates={"test": "node --test"})
    project.write({".env": "KEY=1", "notes é.txt": "mine"})
    added = {NODE.test: NODE.files[NODE.test] + 'test("a \\"new\\\\ one", () => {});\n', "made.out": "x"}
    first = script_coder(
        NODE.fixed | added | {"notes é.txt": "changed", "task.md": "Other."}, sh="nohup sleep 600 >/dev/null &"
    )
    scripts = {
        "coder": [first, script_coder({"README": "x"})],
        "reviewer": [script_reviewer(build_finding()), script_reviewer()],
    }
    options = {"command": ("bash", "scripts/loop.sh"), "env": {"PATH": str(tools)}}
    run = Run(project, "task.md", "--iterations=1", **scripts, **options)
    assert run.result == ("iterations", 1)
    assert run.read_kept_copies("notes é.txt") == ["changed"]

    resumed = Run(project, "--resume", "--iterations=2", coder=scripts["coder"][1:], **options)
    assert resumed.result == ("verified", 0)
    assert resumed.committed == {"calc.js", NODE.test, "README"}
    assert 'a "new\\ one' in resumed.report
    assert not re.search("not found|nvalid|sage:|nrecognized", run.stderr + resumed.stderr)
    assert not [line for line in list_processes(project) if "sleep 600" in line]
