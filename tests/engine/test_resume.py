"""Signals and crashes lose nothing, and leave nothing running."""

import json
import os
import random
import shutil
import signal
import time

import psutil
import pytest

from ccl.mock_api.model import call_tool
from tests.fake_claude import STARTS, build_finding, script_coder, script_reviewer, script_writes
from tests.project import Project
from tests.runs import DONE, RealRun, Run, list_processes, set_up, wait_until
from tests.samples import SHELL

FIX = script_coder(SHELL.fixed)
HANGS = STARTS + script_writes(SHELL.fixed | {"new": "x"}) + "touch $HOME/../hanging; sleep 600"
KILL_ROUNDS = int(os.environ.get("KILL_ROUNDS", 6))


def start_hanging_run(project, *arguments, **scripts):
    run = Run(project, *arguments, wait=False, **scripts)
    wait_until((project.directory / "hanging").exists)
    return run


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda sent: sent.name)
def test_a_signal_ends_everything_and_keeps_the_work(project, sent):
    def interrupt(run):
        wait_until((project.directory / "hanging").exists)
        (os.killpg if sent == signal.SIGINT else os.kill)(run.process.pid, sent)

    script = "nohup sleep 600 >/dev/null 2>&1 &\ntouch $HOME/../hanging\nsleep 600\n"
    set_up(project, SHELL, {"hang.sh": script}, coder_allow=["Bash(sh hang.sh)"])
    coder = [call_tool("Write", file_path="calc", content="a + b\n"), call_tool("Bash", command="sh hang.sh")]
    run = RealRun(project, coder=coder, during=interrupt)

    assert run.result == ("interrupted", 128 + sent)
    assert not [line for line in list_processes(project) if "sleep 600" in line or "claude -p" in line]
    assert run.report.startswith("# interrupted")
    assert run.summary["cost_usd"] > 0
    assert (project.read("calc"), project.git("show", "ccl/task:calc")) == (SHELL.files["calc"], "a + b")

    resumed = RealRun(project, "--resume", coder=[DONE])
    assert resumed.result == ("verified", 0)
    assert resumed.coder[0].turn > 0
    assert resumed.summary["iterations"] == 1
    assert resumed.committed == {"calc"}
    assert project.git("log", "--format=%s", "main..") == "Fix add.", "the commit of the unfinished work is replaced"


def test_a_killed_run_is_rebuilt_from_its_events_with_its_cost(project):
    run = start_hanging_run(set_up(project, SHELL), coder=[script_coder({"calc": "a * b"}, cost=1), HANGS])
    wait_until(lambda: (run.directory / "events.jsonl").read_text().count('"usage"') == 2)
    run.process.kill()
    run.wait()
    wait_until(lambda: not list_processes(project))
    assert json.loads(project.ccl("history", "--json").stdout)[0]["outcome"] == "interrupted"
    directory = run.directory
    (directory / "summary.json").unlink()
    with (directory / "events.jsonl").open("a") as events:
        events.write('{"type":"proof","tests":{"passed":1}')
    project.write({"morning.txt": "the user's"})

    resumed = Run(project, "--resume")
    assert resumed.result == ("verified", 0)
    assert resumed.directory == directory
    assert resumed.summary["cost_usd"] > 1.2
    assert resumed.summary["cost_estimated"]
    assert resumed.committed == {"calc", "new"}
    assert all(json.loads(line) for line in (directory / "events.jsonl").read_text().splitlines())


def test_a_resume_ends_the_orphans_that_nothing_else_did(project):
    run = start_hanging_run(set_up(project, SHELL), coder=[HANGS])
    [watchdog] = [child for child in psutil.Process(run.process.pid).children() if child.name() == "sh"]
    watchdog.kill()
    run.process.kill()
    run.wait()
    assert [line for line in list_processes(project) if "sleep 600" in line]

    assert Run(project, "--resume").result == ("verified", 0)
    wait_until(lambda: not list_processes(project), seconds=10)


def test_a_crash_among_the_original_tests_loses_nothing(project):
    hang_once = "[ -e $HOME/../hanging ] || { touch $HOME/../hanging; sleep 600; }"
    test = f"grep -q added test.sh || [ ! -e new ] || {hang_once}; sh test.sh"
    set_up(project, SHELL, {".gitignore": "*.out\n"}, gates={"test": test})
    work = SHELL.fixed | {"new": "", "made.out": "made", "test.sh": SHELL.files["test.sh"] + "# added\n"}
    run = start_hanging_run(project, coder=[script_coder(work)])
    run.process.kill()
    run.wait()

    resumed = Run(project, "--resume")
    assert resumed.result == ("verified", 0)
    assert (resumed.coder, resumed.committed) == ([], {"calc", "new", "test.sh"})


def test_what_the_user_does_between_stop_and_resume_stays_theirs(project):
    assert (
        Run(set_up(project, SHELL, {"mine": "old"}, iterations=1), coder=[script_coder({"calc": "a * b"})]).status == 1
    )
    project.git("switch", "ccl/task")
    project.write({"mine": "edited", "added": "by the user"}).git("add", "mine", "added")
    project.git("commit", "-m", "Mine")
    project.write({"notes.txt": "new", ".claude/rules/new.md": "Be kind."})
    run = Run(
        project,
        "--resume",
        "--iterations=2",
        coder=[script_coder(SHELL.fixed, sh="grep -q kind .claude/rules/new.md || exit")],
    )

    assert run.result == ("verified", 0)
    assert run.committed == {"calc", "mine", "added"}
    assert project.git("branch", "--format=%(HEAD)%(refname:short)").split() == ["*ccl/task", "main"]
    assert (project.read("calc"), project.read("notes.txt")) == ("a + b\n", "new")


def test_a_resume_rebuilds_a_workspace_that_is_gone(project):
    first = Run(set_up(project, SHELL, iterations=1), coder=[script_coder({"calc": "a * b", "new": "x"})])
    shutil.rmtree(project.home / ".local/share/ccl")
    run = Run(project, "--resume", "--iterations=2", coder=[FIX])

    assert (first.status, run.status, run.committed) == (1, 0, {"calc", "new"})


USERS_FILES = {".env": "KEY=1", "notes.txt": "mine", "local.out": "mine too"}
# These scripts go by what they are shown, so that a call which is repeated does the same again.
TWO_ROUNDS = {
    "coder": [
        script_coder(
            SHELL.fixed | {"test.sh": SHELL.files["test.sh"] + "# added\n", "made.out": "x"},
            sh="sleep 0.1; ! grep -q '\"severity\"' $CCL_INBOX/../events.jsonl || echo x >README",
        )
    ],
    "reviewer": [
        f'if grep -q "b/README" "$prompt"; then\n{script_reviewer()}'
        f"else\n{script_reviewer(build_finding('Add a README.'))}fi"
    ],
}


def create_two_round_project(directory):
    project = set_up(Project(directory), SHELL, {".gitignore": "*.out\n"}, gates={"test": "sleep 0.05; sh test.sh"})
    return project.write(USERS_FILES)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = create_two_round_project(tmp_path_factory.mktemp("undisturbed"))
    began = time.monotonic()
    run = Run(project, **TWO_ROUNDS)
    assert (run.result, run.summary["iterations"]) == (("verified", 0), 2)
    return time.monotonic() - began, project.git("rev-parse", "HEAD^{tree}")


@pytest.mark.parametrize("seed", range(KILL_ROUNDS))
def test_sigkill_at_a_random_moment_changes_nothing(tmp_path, undisturbed, seed):
    duration, tree = undisturbed
    generator, project = random.Random(seed), create_two_round_project(tmp_path)

    def start_or_resume(**options):
        started = any(path.stat().st_size for path in project.root.glob(".claude/logs/*/events.jsonl"))
        return Run(project, "--resume" if started else "task.md", **TWO_ROUNDS, **options)

    before = project.read_checkout()
    for _ in range(generator.randint(1, 2)):
        run = start_or_resume(wait=False)
        time.sleep(generator.uniform(0.1, 0.95) * duration)
        if run.process.poll() is None:
            generator.choice([os.kill, os.killpg])(run.process.pid, signal.SIGKILL)
        run.wait()
        wait_until(lambda: not list_processes(project), seconds=10)
        is_delivered = project.git("rev-parse", "HEAD^{tree}") == tree
        assert is_delivered or project.read_checkout() == before, "nothing changes before the delivery"
    run = start_or_resume()

    assert run.result == ("verified", 0)
    assert run.summary["iterations"] == 2
    assert project.git("rev-parse", "HEAD^{tree}") == tree
    assert project.git("status", "--porcelain", "-uno") == ""
    assert {name: project.read(name) for name in USERS_FILES} == USERS_FILES
    assert project.git("branch", "--format=%(HEAD)%(refname:short)").split() == ["*ccl/task", "main"]
    assert not list(project.home.glob(".local/share/ccl/workspaces/*"))
    wait_until(lambda: not list_processes(project), seconds=10)


def test_a_run_under_nohup_survives_the_terminal_and_a_closed_pipe(project):
    coder = script_coder(SHELL.fixed, sh='touch "$HOME/started"; until [ -e "$HOME/closed" ]; do sleep 0.05; done')
    run = Run(set_up(project, SHELL), command=("nohup", "ccl", "run"), coder=[coder], wait=False)
    wait_until((project.home / "started").exists)
    run.process.stdout.close()
    run.process.stderr.close()
    run.process.send_signal(signal.SIGHUP)
    (project.home / "closed").touch()

    assert (run.process.wait(60), run.summary["outcome"]) == (0, "verified")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_copy_of_dependencies_that_a_signal_cuts_short_is_completed(project, sent):
    set_up(project, SHELL, {".gitignore": "node_modules\n"})
    project.write({f"node_modules/package/{index}": "" for index in range(5000)})
    copy = project.root / Run(project, "task.md", "--iterations=1").summary["workspace"] / "node_modules"
    assert not copy.exists()

    run = Run(project, "--resume", "--iterations=5", coder=[script_coder(sh="sleep 60")], wait=False)
    wait_until(copy.exists)
    run.process.send_signal(sent)
    run.wait()
    wait_until(lambda: not list_processes(project))

    count_files = f"ls node_modules/package | wc -l >{project.directory}/count"
    assert Run(project, "--resume", coder=[script_coder(SHELL.fixed, sh=count_files)]).result == ("verified", 0)
    assert int(project.read("../count")) == 5000
