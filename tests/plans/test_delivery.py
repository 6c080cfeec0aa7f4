"""A plan works in workspaces, and reaches the user's checkout only on exit 0."""

import pytest

from tests.plans.builders import BREAK_CALC, build_coder, build_plan, list_branches, set_up_plan, wait_for_merge
from tests.runs import Run, wait_until
from tests.samples import SHELL

IGNORED_DATA = {".gitignore": "data/\n", "test.sh": f"cat data/rows || exit\n{SHELL.files['test.sh']}"}


def test_the_checkout_is_byte_identical_until_delivery_and_tasks_have_its_ignored_files(project):
    set_up_plan(project, "a", "b", "c:a,b", files=IGNORED_DATA).write({"data/rows": "1\n"})
    checkout = project.read_checkout()
    coder = build_coder(a="rm -rf data", c='until [ -e "$HOME/marker" ]; do sleep 0.1; done')
    run = Run(project, "plan.md", "--jobs=2", coder=coder, wait=False)
    wait_until(lambda: any("# Write c" in call.prompt for call in run.coder))

    assert project.read_checkout() == checkout
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert len(list(project.home.glob(".local/share/ccl/workspaces/*/[0-9]*"))) <= 2, "workspaces are reused"

    (project.home / "marker").touch()
    assert run.wait().result == ("verified", 0)
    assert [project.read(name) for name in ("a.txt", "b.txt", "c.txt", "data/rows")] == ["a\n", "b\n", "c\n", "1\n"]


def test_a_baseline_that_cannot_start_ends_the_plan_before_any_call(project):
    set_up_plan(project, "a", "b", files=IGNORED_DATA).write({"data/rows": "1\n"})
    run = Run(project, "plan.md", "--jobs=2", "--worktree", coder=build_coder())

    assert (run.result, run.coder, list_branches(project)) == (("setup", 2), [], ["main"])
    assert "it needs data" in run.stdout


@pytest.mark.parametrize(("flags", "script", "status"), [(["--worktree"], ":", 0), ([], BREAK_CALC, 1)])
def test_a_plan_that_fails_or_has_worktree_leaves_the_checkout_alone(project, flags, script, status):
    checkout = set_up_plan(project, "a", "b:a", iterations=1, replans=0).read_checkout()
    run = Run(project, "plan.md", *flags, coder=build_coder(b=script))

    assert (run.status, project.read_checkout()) == (status, checkout)
    assert project.git("show", "ccl/plan:a.txt") == "a"


def test_another_branch_is_fast_forwarded_also_by_a_follow_up_and_can_be_undone(project):
    set_up_plan(project, "a", "b").git("switch", "-qc", "feature")

    assert Run(project, "plan.md", coder=build_coder()).result == ("verified", 0)
    assert Run(project, "--resume", "--prompt=More.", coder=build_coder()).result == ("verified", 0)
    assert (project.git("branch", "--show-current"), list_branches(project)) == ("feature", ["feature", "main"])
    assert project.git("diff", "--name-only", "main", "HEAD").split() == ["a.txt", "all.txt", "b.txt"]

    assert project.ccl("undo", "--yes").returncode == 0
    assert project.git("diff", "--name-only", "main", "HEAD") == ""


def test_a_repository_without_commits_gets_a_common_ancestor(project):
    project.write(SHELL.files | SHELL.fixed | {"plan.md": build_plan("a", "b")}).ccl("init", "--no-interactive")
    run = Run(project, "plan.md", "--jobs=2", "--gates-test=sh test.sh", coder=build_coder())

    assert run.result == ("verified", 0)
    assert project.git("ls-tree", "--name-only", "HEAD").split() == ["a.txt", "b.txt"]


def test_merge_commits_are_signed_as_the_user_configured(project):
    signer = project.directory / "sign"
    signature = "-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n"
    signer.write_text(f"#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\nprintf -- '{signature}'\n")
    signer.chmod(0o755)
    set_up_plan(project, "a", "b").git("config", "gpg.program", str(signer))
    project.git("config", "commit.gpgSign", "true")
    run = Run(project, "plan.md", "--jobs=2", coder=build_coder(b=wait_for_merge(project, "a")))

    assert run.result == ("verified", 0)
    commit = project.git("cat-file", "commit", "ccl/plan")
    assert (commit.count("\nparent "), "gpgsig" in commit) == (2, True)
