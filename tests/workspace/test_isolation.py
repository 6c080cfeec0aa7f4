"""Whatever the user, the coder and the gates do during a run, nothing of the user's is lost or judged."""

import os
import shutil
import signal
import socket
import time
from pathlib import Path

import psutil
import pytest

from ccl.mock_api.model import call_tool
from tests.fake_claude import LIMITED, STARTS, script_coder, script_reviewer
from tests.runs import DONE, RealRun, Run, list_processes, set_up, wait_until
from tests.samples import PYTEST, SHELL

FIX = script_coder(SHELL.fixed)


def act_as_user(project, command):
    """Bash that does, at its moment of the run, what the user might do in their checkout."""
    return f'(cd "$HOME/../{project.root.name}" && {command}) >&2'


def list_branches(project):
    return project.git("branch", "--format=%(HEAD)%(refname:short)").split()


def install_hook(project, name, script):
    project.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (project.root / ".git/hooks" / name).chmod(0o755)


@pytest.mark.parametrize("moment", ["coder", "gates", "review", "wait"])
def test_what_the_user_saves_during_a_run_stays_theirs(project, moment):
    save = act_as_user(project, "echo mine >README && echo secret >customers.csv")
    saves = dict.fromkeys(["coder", "gates", "review", "wait"], ":") | {moment: save}
    set_up(project, SHELL, {"README": "old\n"}, gates={"test": f"sh test.sh && {saves['gates']}"})
    coder = [*[f"{save}\n{LIMITED}"] * (moment == "wait"), script_coder(SHELL.fixed, sh=saves["coder"])]
    run = Run(project, coder=coder, reviewer=[script_reviewer(sh=saves["review"])])

    assert run.result == ("verified", 0)
    assert run.committed == {"calc"}
    assert (project.read("README"), project.read("customers.csv")) == ("mine\n", "secret\n")
    assert "b/customers" not in run.reviewer[0].prompt
    assert list_branches(project) == ["ccl/task", "*main"]
    assert "uncommitted changes to README" in run.stdout
    assert "git merge ccl/task" in run.stdout


def test_what_the_user_saves_during_the_baseline_of_a_review_stays_theirs(project):
    set_up(project, SHELL, gates={"test": f"sh test.sh || {{ {act_as_user(project, 'echo b + a >calc')}; false; }}"})
    project.git("switch", "-qc", "feature")
    run = Run(project.commit(SHELL.fixed), "--base=main", command=("ccl", "review"))

    assert run.result == ("verified", 0)
    assert project.read("calc") == "b + a\n"
    assert "+a + b" in run.reviewer[0].prompt


@pytest.mark.parametrize("start", ["main", "topic"])
@pytest.mark.parametrize(
    "command",
    ["echo mine >README && git commit -qm Mine README", "echo mine >README && git stash -q && git switch -qc other"],
    ids=["commits", "stashes-and-switches"],
)
def test_a_run_ends_on_its_own_branch_if_the_user_has_moved_on(project, start, command):
    set_up(project, SHELL, {"README": "old\n"}).git("switch", "-qC", start)
    run = Run(project, coder=[script_coder(SHELL.fixed, sh=act_as_user(project, command))])

    assert run.result == ("verified", 0)
    assert (run.summary["branch"], run.committed) == ("ccl/task", {"calc"})
    assert project.read("calc") == SHELL.files["calc"]
    assert "git merge ccl/task" in run.stdout

    assert project.ccl("undo", "--yes").returncode == 0
    assert project.git("show", f"{start}:README" if "commit" in command else "stash:README") == "mine"


def test_a_branch_that_the_user_checks_out_during_the_run_moves_only_with_its_files(project):
    look = script_coder(SHELL.fixed, sh=act_as_user(project, "git switch -q ccl/task"))
    run = Run(set_up(project, SHELL), coder=[script_coder({"calc": "a * b"}), look])

    assert run.result == ("verified", 0)
    assert list_branches(project) == ["*ccl/task", "main"]
    assert (project.read("calc"), project.git("status", "--porcelain", "-uno")) == ("a + b\n", "")


def test_the_users_own_fix_does_not_verify_the_run(project):
    coder = script_coder({"README": "x"}, sh=act_as_user(project, "echo a + b >calc"))

    assert Run(set_up(project, SHELL, iterations=1), coder=[coder]).result == ("iterations", 1)


@pytest.mark.parametrize(
    "command", ["rm -rf legacy", "rm -rf legacy; echo x >legacy", "echo x >legacy/large.bin; rm legacy/old"]
)
def test_the_users_files_are_whole_after_the_coder_deletes_a_directory(project, command):
    files = {"legacy/data/rows.db": b"ignored", "legacy/large.bin": os.urandom(11 << 20)}
    set_up(project, SHELL, {"legacy/old": "tracked", ".gitignore": "data/\n"}).write(files)
    run = Run(project, coder=[script_coder(SHELL.fixed, sh=f"test -s legacy/large.bin || exit\n{command}")])

    assert {name: (project.root / name).read_bytes() for name in files} == files
    if command == "rm -rf legacy":
        assert (run.result, run.committed) == (("verified", 0), {"calc", "legacy/old"})
        assert not (project.root / "legacy/old").exists()


def test_delivery_overwrites_no_ignored_file(project):
    coder = script_coder(
        SHELL.fixed | {".gitignore": "", "new.cfg": "coder"}, sh=act_as_user(project, "echo mine >new.cfg")
    )
    run = Run(set_up(project, SHELL, {".gitignore": "*.cfg\n"}), coder=[coder])

    assert run.result == ("verified", 0)
    assert project.read("new.cfg") == "mine\n"
    assert "would overwrite your untracked new.cfg" in run.stdout


def test_git_clean_by_the_coder_has_no_effect(project):
    set_up(project, SHELL, {".gitignore": "node_modules\n"}).write({"node_modules/dep": "x", "notes": "mine"})
    second = script_coder(SHELL.fixed, sh="test -e node_modules/dep -a -e .claude/settings.json || exit")
    run = Run(project, coder=[script_coder({"calc": "a * b"}, sh="git clean -qfdx"), second])

    assert run.result == ("verified", 0)
    assert (run.committed, project.read("notes")) == ({"calc"}, "mine")


def test_the_coders_git_works_and_reaches_nothing_of_the_users(project):
    marker = project.directory / "ran"
    commands = f"""set -e; git mv old new; git commit -qm Move; echo x >>new; git stash -q -- new
        git tag v9; git branch -qD main
        git config core.fsmonitor 'touch {marker}'; git config filter.x.clean 'touch {marker}'
        echo 'calc filter=x' >.gitattributes; mkdir -p .git/hooks
        printf '#!/bin/sh\\ntouch {marker}' >.git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit"""
    run = Run(set_up(project, SHELL, {"old": "text"}), coder=[script_coder(SHELL.fixed, sh=commands)])

    assert (run.result, run.committed) == (("verified", 0), {"calc", "old", "new", ".gitattributes"})
    assert project.git("for-each-ref", "--format=%(refname)").split() == ["refs/heads/ccl/task", "refs/heads/main"]
    assert not marker.exists()


def test_a_fix_in_an_untracked_file_is_not_verified(project):
    set_up(project, SHELL, iterations=2).git("rm", "-q", "--cached", "calc")
    project.git("commit", "-qm", "Untrack")
    run = Run(project, coder=[script_coder(SHELL.fixed | {"README": "x"})])

    assert run.result == ("iterations", 1)
    assert "untracked files of the author's:\n\ncalc" in run.coder[1].prompt
    assert project.read("calc") == SHELL.files["calc"]


def test_a_fix_in_a_skip_worktree_file_is_committed_and_the_local_edit_stays(project):
    set_up(project, SHELL).git("update-index", "--skip-worktree", "calc")
    run = Run(project.write({"calc": "a / b\n"}), coder=[FIX])

    assert run.result == ("verified", 0)
    assert (project.git("show", "ccl/task:calc"), project.read("calc")) == ("a + b", "a / b\n")


def test_a_gate_that_deletes_the_dependencies_harms_neither_the_user_nor_the_next_gate(project):
    gate = "cat node_modules/dep/index && find . -name node_modules -prune -exec rm -rf {} + && sh test.sh"
    set_up(project, SHELL, {".gitignore": "node_modules\n"}, gates={"test": gate}).write(
        {"node_modules/dep/index": "x"}
    )

    assert Run(project, coder=[FIX]).result == ("verified", 0)
    assert project.read("node_modules/dep/index") == "x"


def test_what_an_earlier_gate_wrote_is_gone_apart_from_a_build_cache(project):
    trace = project.directory / "trace"
    gate = (
        f"echo $(cat out/* target/* node_modules/dep) >>{trace}; mkdir -p out target; echo o >out/x; echo t >target/x"
    )
    gate += "; touch -r node_modules/dep time; echo X >node_modules/dep; touch -r time node_modules/dep; sh test.sh"
    set_up(project, SHELL, {".gitignore": "out\ntarget\nnode_modules\n"}, gates={"test": gate}, build_caches=["target"])

    assert Run(project.write({"node_modules/dep": "d\n"}), coder=[FIX]).result == ("verified", 0)
    assert trace.read_text() == "d\nt d\n"


def test_a_full_disk_leaves_the_checkout_whole_and_the_run_resumable(project):
    set_up(project, SHELL).write({"data.bin": os.urandom(3 << 20)})
    before = project.read_checkout()
    run = Run(project, "ulimit -f 2048; exec ccl run task.md", command=("bash", "-c"), coder=[FIX])

    assert (run.result, run.coder) == (("error", 1), [])
    assert "File too large" in run.stdout
    assert project.read_checkout() == before
    assert Run(project, "--resume", coder=[FIX]).result == ("verified", 0)


def test_two_runs_of_one_task_get_a_branch_each(project):
    wait = 'touch "$HOME/{0}"; until [ -e "$HOME/{1}" ]; do sleep 0.05; done'
    set_up(project, SHELL)
    runs = [
        Run(project, coder=[script_coder(SHELL.fixed | {own: "x"}, sh=wait.format(own, other))], wait=False)
        for own, other in ("ab", "ba")
    ]

    assert [run.wait().status for run in runs] == [0, 0]
    changes = [project.git("diff", "--name-only", "main", branch) for branch in ("ccl/task", "ccl/task-2")]
    assert sorted(changes) == ["a\ncalc", "b\ncalc"]
    assert project.git("status", "--porcelain", "-uno") == ""


def test_a_task_after_a_blocked_one_starts_where_that_started(project):
    set_up(project, SHELL).write({"a.md": "Do a.", "b.md": "Do b."})
    first = Run(project, "a.md", coder=[script_coder({"half": "done"}, status="blocked")])
    assert (first.result, first.committed) == (("blocked", 1), {"half"})

    second = Run(project, "b.md", coder=[FIX])
    assert (second.result, second.committed) == (("verified", 0), {"calc"})
    assert not (project.root / "half").exists()


@pytest.mark.parametrize("flags", [[], ["--worktree"]])
def test_files_that_a_person_adds_to_a_workspace_are_kept_and_named(project, flags):
    blocked = Run(set_up(project, SHELL), "task.md", *flags, coder=[script_coder({"half": "done"}, status="blocked")])
    workspace = Path(blocked.summary["workspace"])
    time.sleep(0.02)  # the clock of a file system ticks coarsely
    for name in ("notes.txt", ".env"):
        (workspace / name).write_text("mine")
    (workspace / "half").write_text("corrected by hand")
    run = Run(project, "--resume", "--prompt=Continue.", coder=[FIX])

    assert (run.result, run.committed) == (("verified", 0), {"calc", "half"})
    assert project.git("show", "ccl/task:half") == "corrected by hand"
    assert {name: (workspace / name).read_text() for name in ("notes.txt", ".env")} == {
        "notes.txt": "mine",
        ".env": "mine",
    }
    assert [kept["path"] for kept in run.summary["kept"]] == [".env", "notes.txt"]
    assert str(workspace) in run.stdout


@pytest.mark.parametrize("launcher", ["nohup", "env -i HOME=$HOME setsid"])
def test_a_server_that_an_earlier_gate_left_does_not_answer(project, launcher):
    if "setsid" in launcher and not shutil.which("setsid"):
        pytest.skip("needs setsid")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    files = {
        "server.py": f"import socket\ns = socket.create_server(('127.0.0.1', {port}))\nwhile True: s.accept()\n",
        "test.sh": f"""{launcher} {shutil.which("python3", path=project.env["PATH"])} server.py >/dev/null 2>&1 &
            for n in 1 2 3 4 5 6 7 8 9 10; do
              python3 -c "import socket; socket.create_connection(('127.0.0.1', {port}))" && exit; sleep 0.1
            done; false""",
    }
    run = Run(set_up(project, SHELL, files, iterations=1), coder=[script_coder({"server.py": "broken("})])

    assert run.summary["baseline"]["gates"][0]["ok"]
    assert run.result == ("iterations", 1)
    assert list_processes(project) == []


GENERATOR = {"source": "a - b\n", "stamp": "0\n"}, {"build": "cp source calc; echo $$ >stamp", "test": "sh test.sh"}


def test_a_tracked_file_that_the_build_regenerates_is_committed_and_reviewed(project):
    run = Run(set_up(project, SHELL, GENERATOR[0], gates=GENERATOR[1]), coder=[script_coder({"source": "a + b\n"})])

    assert (run.result, len(run.coder)) == (("verified", 0), 1)
    assert run.committed == {"source", "calc"}
    assert "b/calc" in run.reviewer[0].prompt
    assert project.read("calc") == "a + b\n"


def test_a_review_fails_a_stale_generated_file_and_commits_nothing(project):
    set_up(project, SHELL, GENERATOR[0], gates=GENERATOR[1]).git("switch", "-qc", "feature")
    run = Run(project.commit({"source": "a + b\n"}), "--base=main", command=("ccl", "review"))

    assert run.result == ("iterations", 1)
    assert "stale: calc" in run.report
    assert list_branches(project) == ["*feature", "main"]


def test_the_tests_get_the_users_ignored_data_and_empty_directories(project):
    set_up(project, SHELL, {".gitignore": "data\n"}, gates={"test": "cat data/rows && test -d data/out && sh test.sh"})
    (project.write({"data/rows": "1"}).root / "data/out").mkdir()

    assert Run(project, coder=[FIX]).result == ("verified", 0)


@pytest.mark.parametrize(("path", "flags"), [(".env", []), ("data/rows", ["--worktree"])])
def test_a_baseline_that_lacks_a_file_of_the_users_exits_2_until_it_is_included(project, path, flags):
    set_up(project, SHELL, {".gitignore": "data\n.env\n"}, gates={"test": f"cat {path} && sh test.sh"}).write(
        {path: "1"}
    )
    run = Run(project, "task.md", *flags, coder=[FIX])
    assert (run.result, run.coder) == (("setup", 2), [])
    assert ".worktreeinclude" in run.stdout

    assert Run(project.write({".worktreeinclude": path}), "--resume", coder=[FIX]).result == ("verified", 0)


def test_a_resume_runs_the_corrected_setup(project):
    set_up(project, SHELL, setup="false", gates={"test": "test -e prepared && sh test.sh"})
    run = Run(project, "task.md", "--worktree")
    assert (run.result, run.coder) == (("setup", 2), [])

    project.ccl("config", "set", "setup", "touch prepared")
    run = Run(project, "--resume", coder=[script_coder(SHELL.fixed, sh="test -e prepared || exit")])
    assert (run.result, run.committed) == (("verified", 0), {"calc"})


def test_a_task_may_move_its_own_tracked_file(project):
    set_up(project, SHELL).commit()
    run = Run(project, coder=[script_coder(sh="mkdir done; git mv task.md done; echo Other. >done/task.md"), FIX])

    assert (run.result, run.committed) == (("verified", 0), {"calc", "task.md", "done/task.md"})
    assert "Fix add." in run.coder[1].prompt
    assert not (project.root / "task.md").exists()


def test_a_read_only_directory_that_a_test_leaves_does_no_harm(project):
    gate = "mkdir -p out/deep && touch out/deep/x && sh test.sh; code=$?; chmod 0 out/deep; chmod 555 out .; exit $code"
    set_up(project, SHELL, {".gitignore": "out\n"}, gates={"test": gate})
    command = ["ccl", "run"]
    if os.geteuid() == 0:  # root ignores permissions, unless it lacks these capabilities
        dropped = "-dac_override,-dac_read_search"
        command[:0] = [
            shutil.which("setpriv") or pytest.skip("needs setpriv"),
            f"--bounding-set={dropped}",
            f"--inh-caps={dropped}",
        ]
    coder = script_coder(SHELL.fixed, sh="mkdir -p out/deep; chmod 555 out; ! touch out/x || exit")

    assert Run(project, command=command, coder=[coder]).result == ("verified", 0)
    assert not list(project.home.glob(".local/share/ccl/workspaces/*"))


def test_the_commit_body_is_wrapped_for_a_commit_msg_hook_whose_edit_is_kept(project):
    set_up(project, SHELL)
    install_hook(project, "commit-msg", """! grep -E '.{101}' "$1" && echo 'Change-Id: I1' >>"$1" """)
    run = Run(project, coder=[script_coder(SHELL.fixed, summary="Adds the numbers. " * 30 + "x" * 150)])

    assert (run.result, len(run.coder)) == (("verified", 0), 1)
    assert project.git("log", "-1", "--format=%b").endswith("Change-Id: I1")


def configure_signing(project, script):
    program = project.write({"../sign": f"#!/bin/sh\ncat >/dev/null\n{script}\n"}).directory / "sign"
    program.chmod(0o755)
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", str(program))


SIGNS = r"""printf '\n[GNUPG:] SIG_CREATED \n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\nx\n-----END PGP SIGNATURE-----\n'"""


def test_signing_that_fails_exits_2_before_any_call(project):
    configure_signing(set_up(project, SHELL), "exit 1")
    run = Run(project, coder=[FIX])

    assert (run.status, run.coder) == (2, [])
    assert "commit.gpgSign" in run.stderr


def test_signing_that_fails_later_keeps_the_work(project):
    configure_signing(set_up(project, SHELL), f'[ ! -e "$HOME/locked" ] || exit 1\n{SIGNS}')
    run = Run(project, coder=[script_coder(SHELL.fixed, sh='touch "$HOME/locked"')])
    assert (run.result, len(run.coder)) == (("setup", 2), 1)
    assert project.git("show", "ccl/task:calc") == "a + b"

    (project.home / "locked").unlink()
    resumed = Run(project, "--resume")
    assert (resumed.result, resumed.coder) == (("verified", 0), [])
    assert "gpgsig" in project.git("cat-file", "commit", "HEAD")
    assert project.git("rev-list", "--count", "main..") == "1"


def test_a_missing_plugin_of_the_test_runner_exits_2_before_any_call(project):
    files = {"pyproject.toml": PYTEST.files["pyproject.toml"] + 'addopts = "--no-such-plugin"\n'}
    run = Run(set_up(project, PYTEST, files))

    assert (run.result, run.coder) == (("setup", 2), [])
    assert "plugin of the test runner is not installed" in run.stdout


def test_sleep_counts_against_neither_a_timeout_nor_the_time_limit(project):
    gate = 'sh test.sh && touch "$HOME/started" && until [ -e "$HOME/awake" ]; do sleep 0.05; done; sh test.sh'
    project.write({"../tools/caffeinate": '#!/bin/sh\ntouch "$HOME/inhibited"; cat; rm "$HOME/inhibited"\n'})
    (project.directory / "tools/caffeinate").chmod(0o755)
    set_up(project, SHELL, gates={"test": gate}, gate_timeout="4s", time_limit="6s")
    run = Run(project, coder=[FIX], wait=False, env={"PATH": f"{project.directory / 'tools'}:{project.env['PATH']}"})
    wait_until((project.home / "started").exists)
    assert (project.home / "inhibited").exists()
    run.process.send_signal(signal.SIGSTOP)
    time.sleep(6.5)
    run.process.send_signal(signal.SIGCONT)
    wait_until(lambda: psutil.Process(run.process.pid).status() != psutil.STATUS_STOPPED)
    time.sleep(0.3)
    (project.home / "awake").touch()

    assert run.wait().result == ("verified", 0)
    assert not (project.home / "inhibited").exists()


def test_the_coders_commands_are_bounded_by_the_gate_timeout_alone(project):
    set_up(
        project,
        SHELL,
        {"slow.sh": "sleep $1; echo finished"},
        commands=["sh slow.sh"],
        gate_timeout="4s",
        idle_timeout="2s",
    )
    commands = [call_tool("Bash", command=f"sh slow.sh {seconds}") for seconds in (2.5, 60)]
    run = RealRun(project, coder=[*commands, call_tool("Write", file_path="calc", content="a + b"), DONE])

    assert run.result == ("verified", 0)
    assert [result["text"] == "finished" for result in run.coder[-1].results[:2]] == [True, False]
    assert "timed out after 4s" in run.coder[-1].results[1]["text"]


def test_no_commit_keeps_the_change_on_a_branch_where_it_would_overwrite_an_edit(project):
    set_up(project, SHELL).write({"calc": "# dirty\n\n\n\n\na - b\n", "notes": "private"})
    gate = "tail -n 1 calc | grep -q +"
    edit = (
        f"sed s/-/+/ calc >new && mv new calc; {act_as_user(project, 'sed s/dirty/edited/ calc >new && mv new calc')}"
    )
    run = Run(project, "task.md", "--no-commit", "--gates-test", gate, coder=[script_coder(sh=edit)])

    assert run.result == ("verified", 0)
    assert project.read("calc") == "# edited\n\n\n\n\na - b\n"
    assert "notes" not in project.git("ls-tree", "-r", "--name-only", "ccl/task")
    assert project.call("bash", "-c", run.stdout.split("next")[-1]).returncode == 0
    assert project.read("calc") == "# edited\n\n\n\n\na + b\n"


def test_no_commit_leaves_the_checkout_alone_until_the_run_has_finished(project):
    set_up(project, SHELL, iterations=1).write({"notes": "mine"})
    before = project.read_checkout()
    assert Run(project, "task.md", "--no-commit", coder=[script_coder({"calc": "0", "notes": "ours"})]).status == 1
    assert project.read_checkout() == before

    assert Run(project, "--resume", "--iterations=2", coder=[FIX]).result == ("verified", 0)
    assert (
        Run(project, "--resume", "--iterations=3", "--prompt=Swap.", coder=[script_coder({"calc": "b + a"})]).status
        == 0
    )
    assert (project.read("calc"), project.read("notes"), list_branches(project)) == ("b + a", "ours", ["*main"])


@pytest.mark.parametrize("start", ["main", "topic"])
def test_a_follow_up_is_delivered_to_the_same_branch_only_once_it_is_verified(project, start):
    set_up(project, SHELL).git("switch", "-qC", start)
    branch = Run(project, coder=[FIX]).summary["branch"]
    before = project.read_checkout()
    assert Run(project, "--resume", "--prompt=Swap.", "--iterations=2", coder=[script_coder({"calc": "0"})]).status == 1
    assert project.read_checkout() == before

    run = Run(project, "--resume", "--iterations=3", coder=[script_coder({"calc": "b + a"})])
    assert run.result == ("verified", 0)
    assert (project.read("calc"), sorted(list_branches(project))) == ("b + a", [f"*{branch}", "main"])


def test_interrupted_work_of_a_plain_coder_is_on_the_branch(project):
    run = Run(set_up(project, SHELL), coder=[f'{STARTS}echo half >new; touch "$HOME/started"; sleep 600'], wait=False)
    wait_until((project.home / "started").exists)

    assert project.ccl("stop", "--now").returncode == 0
    assert run.wait().result == ("interrupted", 143)
    assert (project.git("show", "ccl/task:new"), list_branches(project)) == ("half", ["ccl/task", "*main"])


def test_files_beside_an_uncommitted_scaffold_are_copied_and_delivered(project):
    set_up(project, SHELL).write({"scripts/mine.sh": "true", ".claude/skills/mine/SKILL.md": "Mine."})
    added = {"scripts/new.sh": "true", "scripts/lib/new.sh": "true", ".claude/skills/new/SKILL.md": "New."}
    run = Run(
        project, coder=[script_coder(SHELL.fixed | added, sh="cat scripts/mine.sh .claude/skills/mine/* || exit")]
    )

    assert (run.result, run.committed) == (("verified", 0), {"calc", *added})


def test_a_resume_restores_a_branch_that_the_user_deleted(project):
    assert Run(set_up(project, SHELL), "task.md", "--token-budget=0.1", coder=[FIX]).result == ("budget", 1)
    project.git("branch", "-D", "ccl/task")

    assert Run(project, "--resume", "--token-budget=1").result == ("verified", 0)
    assert (project.read("calc"), list_branches(project)) == ("a + b\n", ["*ccl/task", "main"])


def test_a_claude_directory_that_is_a_tracked_link_stays_one(project):
    (project.root / "shared").mkdir()
    (project.root / ".claude").symlink_to("shared")
    project.commit(SHELL.files).ccl("init", "--no-interactive")
    run = Run(project.write({"task.md": "Fix add."}).commit(), "task.md", "--gates-test=sh test.sh", coder=[FIX])

    assert (run.result, run.committed) == (("verified", 0), {"calc"})
