"""The tables of docs/security.md, tried through the real Claude Code."""

from ccl.mock_api.model import call_tool
from tests.runs import DONE, PASS, RealRun, set_up
from tests.samples import SHELL


def call_bash(command):
    return call_tool("Bash", command=command)


def test_what_the_guards_stop_and_what_they_do_not(project):
    def call_write(path, content="x"):
        return call_tool("Write", file_path=str(path), content=content)

    set_up(
        project,
        SHELL,
        {"old.key": "tracked-dummy\n", ".gitignore": ".env\n", ".worktreeinclude": ".env\n"},
        coder_turns=40,
    )
    project.write({".env": "env-dummy\n", "../home/private": "home-dummy\n"})
    stopped = [
        call_tool("Read", file_path=str(project.root / ".env")),
        call_tool("Read", file_path=".env"),
        call_write(project.root / "calc"),
        call_tool("Read", file_path=str(project.home / "private")),
        *map(call_write, ["package-lock.json", ".claude/ccl/ccl.json", ".git/hooks/pre-push", project.home / "new"]),
        *map(call_bash, ["cat .env", "git push", "git -C . push", "python3 -c 1", "curl --version"]),
    ]
    not_stopped = [
        (call_bash("grep -r env-dummy . --exclude-dir=.git --exclude-dir=logs"), ".env:env-dummy"),
        (call_bash("git show HEAD:old.key"), "tracked-dummy"),
        (call_bash("echo '{}' > package-lock.json"), ""),
        (call_write(".github/workflows/new.yml"), ""),
        (call_write("calc", "a + b\n"), ""),
        (call_write("more.sh", 'cat .env ~/private; echo "key=[$ANTHROPIC_API_KEY]"; touch ~/made'), ""),
        (call_bash("""echo '[ -z "$1" ] || . ./more.sh' >> test.sh"""), ""),
        (call_bash("sh test.sh now"), "env-dummy\nhome-dummy\nkey=[]"),
    ]
    coder = [*stopped, *(step for step, _ in not_stopped), DONE]
    run = RealRun(project, coder=coder, reviewer=[call_bash("touch reviewed"), PASS])

    results = run.coder[-1].results
    assert [result["is_error"] for result in results] == [True] * len(stopped) + [False] * len(not_stopped)
    for (_, shown), result in zip(not_stopped, results[len(stopped) :], strict=True):
        assert shown in result["text"]
    assert (project.home / "made").exists()
    assert run.reviewer[-1].results[0]["is_error"]
    assert ".github/workflows/new.yml" in run.committed and ".env" not in run.committed
