"""The pytest plugin and the Node preload, in real runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ccl.verification.excerpt import extract_excerpt
from ccl.verification.runners import FORMATS, read_results, request_results
from ccl.verification.runners.shims import read_shim_source
from tests.verification.samples import list_rows, parse_table, write_files

PROGRAMS = filter(None, [sys.executable, shutil.which("node")])
PATH = os.pathsep.join([*(str(Path(program).parent) for program in PROGRAMS), "/usr/bin", "/bin"])


@pytest.fixture
def root(tmp_path):
    path = tmp_path / 'é "quoted" directory' / "root"
    path.mkdir(parents=True)
    return path


def run_tests(root, command, **variables):
    """Run `command` in a clean environment, and return its inventory. Its output is in ../log."""
    results_directory, log = root.parent / "results", root.parent / "log"
    results_directory.mkdir()
    variables |= {"HOME": str(root.parent), "PATH": PATH, "LANG": "C.UTF-8"}
    environment = request_results(results_directory, FORMATS, root, variables)
    with log.open("wb") as output:
        exit_status = subprocess.call(
            ["bash", "-c", command],
            cwd=root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            timeout=240,
        )
    return read_results(results_directory, log, FORMATS, root, exit_status)


def run_for_rows(root, command, **variables):
    inventory = run_tests(root, command, **variables)
    return inventory.exit_status, list_rows(inventory)


PYTEST_SUITE = """
import subprocess, sys, unittest, unittest.mock, pytest
def test_fail(): assert 1 == 2
def test_print(): print("PASSED fake.py::test")
@pytest.mark.skip
def test_skip(): pass
@pytest.mark.xfail
def test_xfail(): assert 0
class TestOuter:
    @pytest.mark.parametrize("x", ["a b"])
    def test_row(self, x): pass
class Case(unittest.IsolatedAsyncioTestCase):
    async def test_mock(self):
        with unittest.mock.patch.object(unittest.TestCase, "assertEqual"): pass
def test_nested(tmp_path):
    (tmp_path / "test_inner.py").write_text("import nope")
    assert subprocess.run([sys.executable, "-m", "pytest", tmp_path]).returncode == 2
"""


@pytest.mark.parametrize("options", ["-x -q", "-n 1 -ra"])
def test_pytest(root, options):
    write_files(root, {"api/test_a.py": PYTEST_SUITE, "api/test_broken.py": "import nope"})
    assert run_for_rows(root, f"cd api && pytest {options}") == (
        1,
        parse_table("""
            runner | | pytest
            fail | api/test_a.py | test_fail
            pass | api/test_a.py | test_print
            skip | api/test_a.py | test_skip
            skip | api/test_a.py | test_xfail
            pass | api/test_a.py | TestOuter::test_row[a b]
            pass | api/test_a.py | Case::test_mock
            pass | api/test_a.py | test_nested
            broken | api/test_broken.py | (the whole file)
        """),
    )
    assert "assert 1 == 2" in (root.parent / "log").read_text()


def test_pytest_with_its_own_path_and_options(root):
    write_files(root, {"test_a.py": "def test_a(): pass\ndef test_b(): assert 0"})
    actual = run_for_rows(root, "PYTHONPATH=. pytest", PYTEST_ADDOPTS="-k test_a.py --deselect test_a.py::test_b")
    assert actual == (0, parse_table("runner | | pytest \n pass | test_a.py | test_a"))


HOOK = "import pytest\n@pytest.hookimpl(wrapper=True)\n"
FORCE_PASS = HOOK + "def pytest_runtest_makereport():\n report = yield\n report.outcome = 'passed'\n return report"
RAISED = "a test that raised an exception was reported as passed"


@pytest.mark.parametrize(
    ("conftest", "command", "expected"),
    [
        (FORCE_PASS, "pytest", RAISED),
        (FORCE_PASS, "pytest -n 1", RAISED),
        (HOOK + "def pytest_runtest_call():\n try: yield\n except AssertionError: pass", "pytest", RAISED),
        (
            "def pytest_runtest_setup(item): item.runtest = lambda: None",
            "pytest",
            "a test was reported as passed without being run",
        ),
        (
            "import unittest\nunittest.TestCase.assertEqual = print",
            "pytest -k Case",
            "unittest.TestCase.assertEqual was replaced",
        ),
        ("", "python -O -m pytest --assert=plain -k plain", "Python runs with assertions switched off"),
    ],
)
def test_interference_under_pytest(root, conftest, command, expected):
    suite = "import unittest\ndef test_plain(): assert 0\n"
    suite += "class Case(unittest.TestCase):\n def test_case(self): self.assertEqual(1, 2)\n"
    write_files(root, {"conftest.py": conftest, "test_a.py": suite})
    assert run_tests(root, command).interference == [expected]


NODE_SUITE = """
import { test, describe, it } from "node:test";
import assert from "node:assert";
import { spawnSync } from "node:child_process";
test("fails", () => assert.equal(1, 2));
test("prints", () => console.log("ok 9 - fake"));
test("skipped", { skip: true }, () => {});
test.todo("later");
describe("outer", () => describe("inner", () => [1, 2].forEach(() => it("é\\ttwice", () => {}))));
test("mocks", (t) => void t.mock.method(assert, "equal"));
test("nested", () => assert.equal(spawnSync(process.execPath, ["inner.js"]).status, 1));
"""
NODE_ROWS = """
    runner | | node:test
    fail | a.test.js | fails
    pass | a.test.js | prints
    skip | a.test.js | skipped
    skip | a.test.js | later
    pass | a.test.js | outer > inner > é twice
    pass | a.test.js | outer > inner > é twice
    pass | a.test.js | mocks
    pass | a.test.js | nested
"""


@pytest.mark.parametrize("command", ["node --test", "node --test --test-reporter=dot", "node a.test.js"])
def test_node(root, command):
    inner = 'import test from "node:test"; test("inner", () => { throw 1; });'
    write_files(root, {"package.json": '{"type": "module"}', "a.test.js": NODE_SUITE, "inner.js": inner})
    assert run_for_rows(root, command) == (1, parse_table(NODE_ROWS))


def test_node_files_without_tests(root):
    write_files(
        root,
        {
            "broken.test.js": 'require("./nope")',
            "plain.test.js": 'require("assert").ok(1); process.exit(0)',
            "blank.test.js": "// Nothing yet.",
            "empty.test.js": 'require("node:test")',
            "early.test.js": 'require("./quit"); require("assert").ok(0)',
            "quit.js": "process.exit(0)",
        },
    )
    assert list_rows(run_tests(root, "node --test")) == parse_table("""
        runner | | node:test
        broken | broken.test.js | (the whole file)
        pass | plain.test.js | (the whole file)
        interference | | quit.js ended the test process
    """)


@pytest.mark.parametrize(("command", "runner"), [("node --test", "node:test"), ("pytest", "pytest")])
def test_a_runner_that_finds_no_tests_is_named(root, command, runner):
    assert list_rows(run_tests(root, command)) == [("runner", "", runner)]


IN_RUNNER = 'require("node:test").test("a", () => require("node:assert/strict").equal(1, 2))'
PLAIN = 'require("assert").equal(1, 2)'


@pytest.mark.parametrize(
    ("source", "suite", "command", "expected"),
    [
        ('require("assert").strict.equal = () => {}', IN_RUNNER, "node --test", "assert.equal was replaced"),
        (
            'const t = require("node:test"); t.test = (name) => t(name, () => {})',
            IN_RUNNER,
            "node --test",
            "node:test.test was replaced",
        ),
        ('require("assert").equal = () => {}', PLAIN, "node test.js", "assert.equal was replaced"),
        ("process.exit(0)", PLAIN, "node test.js", "code.js ended the test process"),
        (
            'process.on("uncaughtException", () => {})',
            PLAIN,
            "node test.js",
            "a failed assertion ended in exit status 0",
        ),
    ],
)
def test_interference_under_node(root, source, suite, command, expected):
    write_files(root, {"code.js": source, "test.js": f'require("./code"); {suite}'})
    inventory = run_tests(root, command)
    assert (inventory.exit_status, inventory.interference) == (0, [expected])


@pytest.mark.parametrize("check", ["check --select=B,E,F,I --line-length=120", "format --check --line-length=120"])
def test_the_plugin_passes_ruff(tmp_path, check):
    command = [sys.executable, "-m", "ruff", *check.split(), "-"]
    process = subprocess.run(command, cwd=tmp_path, input=read_shim_source("pytest.py"), capture_output=True, text=True)
    assert process.returncode == 0, process.stdout


NODE_FAILURES = """
const { test } = require("node:test");
test("loads", () => require("./gone"));
test("throws", () => { throw new Error("boom"); });
"""


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"a.test.js": NODE_FAILURES}, "node --test --test-reporter=tap"),
        ({"a.test.js": NODE_FAILURES}, "node --test --test-reporter=spec"),
        ({"test_a.py": "def test_a(): pass", "conftest.py": "def pytest_runtest_logfinish(): boom"}, "pytest"),
        ({"test_a.py": "def test_a(): boom"}, "LOOP_RESULTS=/boom/gone pytest"),
    ],
)
def test_the_excerpt_has_no_frame_of_a_shim(root, files, command):
    write_files(root, files)
    run_tests(root, command)
    text = extract_excerpt(root.parent / "log", root)
    assert "boom" in text
    assert "ccl.cjs" not in text and "<ccl>" not in text
