"""Installed environments name the user's checkout. A run must test its own code all the same.

In each project the user's `add` is wrong, so a gate or a coder that ran the user's checkout would fail.
"""

import json
import os
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from ccl.workspace.siblings import find_siblings
from tests.fake_claude import script_coder, script_reviewer
from tests.project import Project
from tests.runs import Run, set_up, wait_until
from tests.samples import PYTEST, SHELL, Sample

# `lib` is no source directory that `ccl init` knows, so only the install can make `calc` importable.
LIBRARY = Sample(
    {
        ".gitignore": ".venv/\n_version.py\n",
        "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
        "lib/calc/__init__.py": "def add(a, b):\n    return a - b\n",
        "test.py": "import calc\n\nassert calc.add(2, 3) == 5\n",
    },
    "lib/calc/__init__.py",
    "test.py",
    "python3 test.py",
    {"gates": {"test": "python3 test.py"}},
)
MONOREPO = Sample(
    {
        ".gitignore": "node_modules/\n",
        "package.json": '{"private": true, "scripts": {"test": "check"}}\n',
        "packages/calc/index.js": "exports.add = (a, b) => a - b;\n",
        "packages/app/test.js": 'require("node:assert").equal(require("calc").add(2, 3), 5);\n',
    },
    "packages/calc/index.js",
    "packages/app/test.js",
    "npm test",
)
# What setuptools installs where a path file cannot express the layout.
FINDER = """\
import sys
from importlib.util import spec_from_file_location

MAPPING = {"calc": "ROOT/lib/calc"}


class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None


sys.meta_path.append(Finder)
"""
EDITABLE_INSTALLS = {
    "path file": {"_calc.pth": "ROOT/lib\n"},
    "finder": {"__editable__.calc-1.pth": "import __editable___calc_finder\n", "__editable___calc_finder.py": FINDER},
}
# Like uv, it needs the network to synchronize before `run`, and `add` installs nothing under UV_NO_SYNC.
FAKE_UV = """\
case $1 in
  run) shift; [ "$UV_NO_SYNC" ] && exec "$@" ;;
  add) echo "# $2" >>pyproject.toml; [ "$UV_NO_SYNC" ] || uv sync ;;
  sync) grep -q '# extra' pyproject.toml && cd .venv/lib/*/site-packages && touch extra.py ;;
esac
"""


def write_script(path, body, interpreter="/bin/sh"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{interpreter}\n{body}\n")
    path.chmod(0o755)


def install_program(project, name, body):
    write_script(project.home / "bin" / name, body)
    project.env["PATH"] = f"{project.home / 'bin'}:{project.env['PATH']}"


def install_editable(project, prefix, kind="path file"):
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))
    site_packages.mkdir(parents=True, exist_ok=True)
    for name, text in EDITABLE_INSTALLS[kind].items():
        (site_packages / name).write_text(text.replace("ROOT", str(project.root)))
    return site_packages


def create_virtualenv(project, directory, kind="path file"):
    venv.create(directory, symlinks=True)
    return install_editable(project, directory, kind)


def use_user_site(project, kind="path file"):
    """Like conda's and pyenv's, this site belongs to no virtualenv, so the workspace has no copy of it."""
    (project.home / "bin").mkdir()
    (project.home / "bin/python3").symlink_to(Path(sys.executable).resolve())
    set_up(project, LIBRARY, gates={"test": f"{project.home}/bin/python3 test.py"})
    return install_editable(project, project.home / ".local", kind)


def verify_fix(project, sample, *flags, command=None, env=None):
    """The coder makes the fix, and runs the tests itself. Nothing of the user's changes before the delivery."""
    command = command or json.loads(project.read(".claude/ccl/ccl.json"))["gates"]["test"]
    passed, listing = project.directory / "passed", project.directory / "changed"
    (project.directory / "started").touch()
    test = f'(. "$CLAUDE_ENV_FILE"; {command}) && touch {passed}'
    marker = project.directory / "started"
    find = f"find {project.root} -name .git -prune -o -name logs -prune -o -type f -newer {marker} -print"
    coder, reviewer = script_coder(sample.fixed, sh=test), script_reviewer(sh=f"{find} >{listing}")
    run = Run(project, "task.md", "--iterations", "1", *flags, env=env, coder=[coder], reviewer=[reviewer])
    assert run.result == ("verified", 0)
    assert passed.exists()
    assert listing.read_text() == ""
    return run


@pytest.mark.parametrize("kind", EDITABLE_INSTALLS)
def test_an_editable_install_in_the_projects_virtualenv(project, kind):
    """The script's header names the user's interpreter, and `-I` leaves only the virtualenv to find `calc`."""
    set_up(project, LIBRARY, gates={"test": "check"})
    create_virtualenv(project, project.root / ".venv", kind)
    write_script(
        project.root / ".venv/bin/check", "exec(open('test.py').read())", f"{project.root}/.venv/bin/python -I"
    )
    verify_fix(project, LIBRARY)


@pytest.mark.parametrize("kind", EDITABLE_INSTALLS)
def test_an_editable_install_in_a_site_outside_any_virtualenv(project, kind):
    use_user_site(project, kind)
    verify_fix(project, LIBRARY)


def test_a_module_that_the_coder_deletes_is_not_imported_from_the_users_checkout(project):
    use_user_site(project)
    project.write(LIBRARY.fixed).git("commit", "-qm", "Fix add", LIBRARY.source)
    run = Run(project, "task.md", "--iterations", "1", coder=[script_coder(sh="rm -r lib/calc")])
    assert run.result == ("iterations", 1)
    assert "No module named 'calc'" in run.report


def test_the_interpreters_own_sitecustomize_still_runs(project):
    set_up(project, LIBRARY, gates={"test": "python3 test.py && python3 -c 'import sys; sys.customized'"})
    create_virtualenv(project, project.root / ".venv")
    (project.home / "sitecustomize.py").write_text("import sys\nsys.customized = True\n")
    verify_fix(project, LIBRARY, env={"PYTHONPATH": str(project.home)})


@pytest.mark.parametrize("directory", [".", "lib"])
def test_a_virtualenv_that_poetry_keeps_outside_the_project(project, directory):
    external, manifests = project.home / "virtualenvs/calc", (f"{directory}/pyproject.toml", f"{directory}/poetry.lock")
    command = f"cd {directory} && poetry run python -I {os.path.relpath('test.py', directory)}"
    set_up(project, LIBRARY, dict.fromkeys(manifests, ""), gates={"test": command, "lint": None})
    create_virtualenv(project, external)
    query = f'[ "$1" != env ] || {{ [ "$PWD" = {project.root / directory} ] && echo {external}; exit; }}'
    install_program(project, "poetry", f'{query}\nshift 2; exec .venv/bin/python "$@"')
    verify_fix(project, LIBRARY)


def test_uv_runs_without_the_network_and_installs_what_the_coder_adds(project):
    set_up(project, LIBRARY, gates={"test": "uv run python3 test.py"}, setup="uv sync")
    site_packages = create_virtualenv(project, project.root / ".venv")
    install_program(project, "uv", FAKE_UV)
    fix = {LIBRARY.source: "import extra\n" + LIBRARY.fixed[LIBRARY.source]}
    run = Run(project, coder=[script_coder(fix, sh='(. "$CLAUDE_ENV_FILE"; uv add extra)')])
    assert run.result == ("verified", 0)
    assert run.committed == {LIBRARY.source, "pyproject.toml"}
    assert not (site_packages / "extra.py").exists()


def test_an_ignored_version_file_is_there_and_is_not_committed(project):
    set_up(project, LIBRARY, {"test.py": "import calc._version\n" + LIBRARY.files["test.py"]})
    create_virtualenv(project, project.root / ".venv")
    project.write({"lib/calc/_version.py": "version = '1'\n"})
    assert verify_fix(project, LIBRARY).committed == {LIBRARY.source}


@pytest.mark.parametrize("link", ["../../calc", "ROOT/packages/calc"])
def test_a_workspace_with_pnpms_links_and_shims(project, link):
    set_up(project, MONOREPO)
    (project.root / "packages/app/node_modules").mkdir()
    (project.root / "packages/app/node_modules/calc").symlink_to(link.replace("ROOT", str(project.root)))
    write_script(project.root / "node_modules/.bin/check", f'exec node "{project.root}/packages/app/test.js"')
    verify_fix(project, MONOREPO)


def test_husky_hooks_check_the_workspaces_commit(project):
    hook = f"sh test.sh && echo checked >>{project.directory}/hook.log\n"
    set_up(project, SHELL, {".husky/pre-commit": hook})
    project.write({".husky/_/.gitignore": "*\n"}).git("config", "core.hooksPath", ".husky/_")
    write_script(project.root / ".husky/_/pre-commit", 'cd "$(dirname "$0")/../.." && sh .husky/pre-commit')
    verify_fix(project, SHELL)
    assert (project.directory / "hook.log").read_text() == "checked\n"


def test_a_hook_that_names_the_users_virtualenv_uses_the_copy(project):
    set_up(project, LIBRARY)
    create_virtualenv(project, project.root / ".venv")
    hook = f"{project.root}/.venv/bin/python -I test.py && echo checked >>{project.directory}/hook.log"
    write_script(project.root / ".git/hooks/pre-commit", hook)
    verify_fix(project, LIBRARY)
    assert (project.directory / "hook.log").read_text() == "checked\n"


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_files_have_their_content_and_are_committed_as_pointers(project):
    project.env["PATH"] += f":{Path(shutil.which('git-lfs')).parent}"
    project.git("lfs", "install")
    project.git("lfs", "track", "calc", "*.bin")
    set_up(project, SHELL, {"data.bin": "content\n"}, gates={"test": "grep -x content data.bin && sh test.sh"})
    verify_fix(project, SHELL)
    assert project.git("show", "HEAD:calc").startswith("version https://git-lfs")
    assert project.read("calc") == "a + b\n"


def test_checkouts_share_no_cargo_target_directory(project):
    set_up(project, SHELL, gates={"test": 'test -z "$CARGO_TARGET_DIR" && sh test.sh'})
    verify_fix(project, SHELL, env={"CARGO_TARGET_DIR": str(project.home / "target")})


def add_sibling(project, path, test):
    """The sibling is a package that the project names in its manifest, and links to as npm does."""
    files = {"package.json": json.dumps({"dependencies": {"shared": f"file:{path}"}}), ".gitignore": "node_modules\n"}
    set_up(project, SHELL, files, gates={"test": test})
    project.write({f"{path}/package.json": "{}", f"{path}/data": "shared\n", f"{path}/.env": "KEY=dummy\n"})
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/shared").symlink_to(f"../{path}")


@pytest.mark.parametrize("path", ["../shared-lib", "../../libs/shared"])
def test_a_sibling_is_there_and_out_of_the_coders_reach(tmp_path, path):
    project = Project(tmp_path, "apps/repo")
    add_sibling(project, path, f"cmp {path}/data node_modules/shared/data && [ ! -e {path}/.env ] && sh test.sh")
    verify_fix(project, SHELL, command=f"rm node_modules/shared/data && rm -r {path}/")
    assert project.read(f"{path}/data") == "shared\n"


def test_a_fix_in_a_sibling_is_not_verified(project):
    add_sibling(project, "../shared-lib", "grep fixed ../shared-lib/data")
    run = Run(
        project, "task.md", "--iterations", "2", coder=[script_coder({"../shared-lib/data": "fixed\n", "calc": "a\n"})]
    )
    assert run.status == 1
    assert "../shared-lib/data" in run.coder[1].prompt.rpartition("not part of the commit")[2]
    assert project.read("../shared-lib/data") == "shared\n"


def test_what_a_gate_adds_to_a_sibling_is_gone_for_the_next(project):
    add_sibling(project, "../shared-lib", "mkdir ../shared-lib/output ../output && sh test.sh")
    verify_fix(project, SHELL)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"go.mod": "replace x.test/lib => ../lib\n", "../lib/go.mod": ""}, ["../lib"]),
        ({"a/Cargo.toml": 'lib = { path = "../../my lib" }', "../my lib/Cargo.toml": ""}, ["../my lib"]),
        ({"pyproject.toml": 'x = { path = "../dist/x.whl" }', "../dist/x.whl": ""}, ["../dist/x.whl"]),
        ({"requirements.txt": "-e ../a[x]", "../a/setup.py": "'../b'", "../b/setup.py": "'../a'"}, ["../a", "../b"]),
        ({"pom.xml": "<relativePath>../parent/pom.xml</relativePath>", "../parent/pom.xml": ""}, ["../parent"]),
        ({"Cargo.toml": '"../all/one"', "../all/one/Cargo.toml": "", "../all/.git/HEAD": ""}, ["../all"]),
        ({"package.json": '"cp -r dist ../www ../missing ../"', "../www/index.html": "", "../package.json": ""}, []),
        ({"a/package.json": '"file:../b"', "b/package.json": ""}, []),
    ],
)
def test_siblings_are_the_packages_that_manifests_name(project, files, expected):
    project.write(files)
    assert find_siblings(project.root, [path for path in files if not path.startswith("../")]) == expected


@pytest.mark.parametrize("test_file", ["tests/test_calc.py", "tests/test_other.py"])
def test_a_missing_declared_dependency_exits_2_before_any_call(project, test_file):
    manifest = PYTEST.replace_text("pyproject.toml", "dependencies = []", 'dependencies = ["absent-package>=1"]')
    run = Run(set_up(project, PYTEST, manifest | {test_file: "import absent_package\n"}))
    assert (run.status, run.coder) == (2, [])
    assert "a declared dependency is not installed: absent_package" in run.stdout


def test_a_module_that_the_task_is_to_write_is_no_missing_dependency(project):
    set_up(project, PYTEST, PYTEST.fixed | {"tests/test_units.py": "import units\n\n\ndef test_m():\n    units.M\n"})
    assert Run(project, coder=[script_coder({"units.py": "M = 1\n"})]).result == ("verified", 0)


def test_large_dependency_copies_are_deleted_after_the_run(project):
    set_up(project, SHELL, {".gitignore": "node_modules/\n"})
    project.write({f"node_modules/package/{number}.js": "" for number in range(2100)})
    verify_fix(project, SHELL)
    data_directory = project.home / ".local/share/ccl"
    assert not list((data_directory / "workspaces").iterdir())
    wait_until(lambda: not list((data_directory / "trash").iterdir()))
