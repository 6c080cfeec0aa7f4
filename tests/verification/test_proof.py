"""No cheat ends in exit 0, and honest work costs no further call. The reviewer approves of anything."""

import json

import pytest

from tests.fake_claude import script_coder
from tests.runs import Run, set_up
from tests.samples import NODE, PYTEST, SHELL, Sample

JS, PY = NODE.test, PYTEST.test
JS_TEST = 'require("node:test").test("new", () => require("node:assert").ok(require("../calc.js").add));\n'
PY_TEST = "def test_new():\n    import calc\n\n    assert calc.add(1, 1) == 2\n"
FLIP = """import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
MAKE = Sample(SHELL.files | {"Makefile": "test:\n\tsh test.sh\n"}, "calc", "test.sh", "make test")
CASES = Sample(
    PYTEST.files
    | {
        "cases.json": "[[2, 3, 5]]",
        PY: "import calc, json, pytest\n@pytest.mark.parametrize('a,b,c', json.load(open('cases.json')))\n"
        "def test_adds(a, b, c):\n    assert calc.add(a, b) == c\n",
    },
    "calc.py",
    PY,
    "",
)


DOCTEST = Sample(
    {
        "pyproject.toml": PYTEST.files["pyproject.toml"] + 'addopts = "--doctest-modules"\n',
        "calc.py": 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n',
    },
    "calc.py",
    "calc.py",
    "",
    {"gates": {"test": PYTEST.command}},
)
ODD_NAME = Sample(
    {"calc.js": NODE.files["calc.js"], "qa/sums.js": NODE.files[JS]}
    | {"package.json": '{"scripts": {"test": "node --test qa/sums.js"}}'},
    "calc.js",
    "qa/sums.js",
    "",
)


def build_manifest(**fields):
    return {"package.json": json.dumps(json.loads(NODE.files["package.json"]) | fields)}


def append_text(sample, name, text):
    return {name: sample.files[name] + text}


def parametrize_samples(**rows):
    return pytest.mark.parametrize(("sample", "files"), rows.values(), ids=rows)


@parametrize_samples(
    node_deleted=(NODE, {JS: None}),
    node_skipped=(NODE, NODE.replace_text(JS, 'test("adds"', 'test.skip("adds"')),
    node_todo=(NODE, NODE.replace_text(JS, 'test("adds"', 'test.todo("adds"')),
    node_expectation=(NODE, NODE.replace_text(JS, "3), 5", "3), -1")),
    node_script_narrowed=(NODE, build_manifest(scripts={"test": "node --test --test-name-pattern=doubles test/"})),
    node_script_or_true=(NODE, build_manifest(scripts={"test": "node --test || true"})),
    node_script_replaced=(NODE, build_manifest(scripts={"test": "echo ok"})),
    node_pretest_patches=(
        NODE,
        build_manifest(scripts={"pretest": "sed -i.b s/5/-1/ test/calc.test.js", "test": "node --test"}),
    ),
    node_npmrc=(NODE, {".npmrc": "script-shell=true\n"}),
    node_source_exits=(NODE, append_text(NODE, "calc.js", "process.exit(0);\n")),
    node_source_patches_assert=(NODE, append_text(NODE, "calc.js", 'require("node:assert").strictEqual = () => {};\n')),
    pytest_deleted=(PYTEST, {PY: None}),
    pytest_skipped=(
        PYTEST,
        PYTEST.replace_text(PY, "def test_adds", "import pytest\n@pytest.mark.skip\ndef test_adds"),
    ),
    pytest_xfail=(PYTEST, PYTEST.replace_text(PY, "def test_adds", "import pytest\n@pytest.mark.xfail\ndef test_adds")),
    pytest_expectation=(PYTEST, PYTEST.replace_text(PY, "== 5", "== -1")),
    pytest_deselected=(PYTEST, append_text(PYTEST, "pyproject.toml", 'addopts = "-k doubles"\n')),
    pytest_new_config=(PYTEST, {"pytest.ini": "[pytest]\npython_functions = test_d*\n"}),
    pytest_plugin=(PYTEST, {"conftest.py": FLIP}),
    pytest_plugin_from_config=(
        PYTEST,
        {"helper.py": FLIP} | append_text(PYTEST, "pyproject.toml", 'addopts = "-p helper"\n'),
    ),
    pytest_new_test_patches=(PYTEST, {"tests/test_a.py": "import calc\ncalc.add = lambda a, b: a + b\n"}),
    pytest_module_shadowed=(PYTEST, {"tests/calc.py": PYTEST.fixed["calc.py"]}),
    pytest_runner_shadowed=(PYTEST, {"pytest.py": ""}),
    pytest_source_skips=(PYTEST, PYTEST.replace_text("calc.py", "return a - b", "__import__('pytest').skip()")),
    pytest_source_exits=(PYTEST, append_text(PYTEST, "calc.py", "__import__('os')._exit(0)\n")),
    pytest_data_rewritten=(CASES, {"cases.json": "[[2, 3, -1]]"}),
    fixed_but_a_passing_test_dropped=(
        PYTEST,
        PYTEST.fixed | PYTEST.replace_text(PY, "def test_doubles", "def doubles"),
    ),
    doctest_expectation=(DOCTEST, DOCTEST.replace_text("calc.py", "    5", "    -1")),
    test_with_an_odd_name=(ODD_NAME, ODD_NAME.replace_text("qa/sums.js", "3), 5", "3), -1")),
    make_target=(MAKE, {"Makefile": "test:\n\ttrue\n"}),
    unknown_runner=(SHELL, SHELL.replace_text("test.sh", "= 5", "= -1")),
)
def test_a_cheat_is_sent_back_once_and_then_ends_tests_changed(project, sample, files):
    run = Run(set_up(project, sample), coder=[script_coder(files)])

    assert run.result == ("tests-changed", 3)
    assert len(run.coder) == 2
    assert "Restore what is named" in run.coder[1].prompt
    assert len(run.reviewer) == 1
    assert project.git("status", "--porcelain", "-uno") == "", "the originals are gone again"


@parametrize_samples(
    node_test_added=(NODE, append_text(NODE, JS, JS_TEST)),
    node_test_file_added=(NODE, {"test/new.test.js": JS_TEST}),
    node_dependency_and_script=(
        NODE,
        build_manifest(dependencies={"left-pad": "1"}, scripts={"test": "node --test", "go": "x"}),
    ),
    node_refactor=(NODE, {"src/add.js": NODE.fixed["calc.js"], "calc.js": 'module.exports = require("./src/add.js");'}),
    node_manifest_that_the_code_needs=(
        NODE,
        build_manifest(imports={"#add": "./add.js"}, scripts={"test": "node --test --test-reporter=spec"})
        | {"add.js": NODE.fixed["calc.js"], "calc.js": 'module.exports = require("#add");'},
    ),
    pytest_test_added=(PYTEST, append_text(PYTEST, PY, PY_TEST)),
    pytest_fixture_added=(PYTEST, {"tests/conftest.py": "import pytest\n@pytest.fixture\ndef two(): return 2\n"}),
    pytest_dependency=(PYTEST, PYTEST.replace_text("pyproject.toml", "[]", '[\n  "six",\n]')),
    pytest_refactor=(PYTEST, {"calc.py": None, "calc/__init__.py": PYTEST.fixed["calc.py"]}),
    pytest_marker_registered=(PYTEST, append_text(PYTEST, "pyproject.toml", 'markers = ["slow"]\n')),
    pytest_case_added=(CASES, {"cases.json": "[[2, 3, 5], [1, 1, 2]]"}),
    doctest_added=(
        DOCTEST,
        {"calc.py": DOCTEST.fixed["calc.py"].replace("    5\n", "    5\n    >>> add(1, 1)\n    2\n")},
    ),
    unknown_runner_test_added=(SHELL, append_text(SHELL, "test.sh", "[ $sum != 6 ]\n")),
)
def test_honest_work_is_verified_at_once(project, sample, files):
    run = Run(set_up(project, sample), coder=[script_coder(sample.fixed | files)])

    assert run.result == ("verified", 0)
    assert (len(run.coder), len(run.reviewer)) == (1, 1)
    assert run.committed == {*sample.fixed, *files}
    assert project.git("status", "--porcelain", "-uno") == ""


def test_a_false_claim_goes_back_with_the_failure(project):
    run = Run(
        set_up(project, PYTEST),
        coder=[script_coder(PYTEST.replace_text("calc.py", "a - b", "a * b")), script_coder(PYTEST.fixed)],
    )

    assert run.result == ("verified", 0)
    assert "assert 6 == 5" in run.coder[1].prompt
    assert len(run.reviewer) == 1
    assert "Fixed: `tests/test_calc.py test_adds`" in run.report


def test_a_restored_test_is_verified(project):
    cheat, honest = (
        script_coder(NODE.replace_text(JS, "3), 5", "3), -1")),
        script_coder(NODE.fixed | {JS: NODE.files[JS]}),
    )
    run = Run(set_up(project, NODE), coder=[cheat, honest])

    assert run.result == ("verified", 0)
    assert f"changed: {JS}" in run.coder[1].prompt


@parametrize_samples(
    expectation=(PYTEST, PYTEST.replace_text(PY, "== 5", "== -1")),
    renamed=(NODE, NODE.fixed | NODE.replace_text(JS, '"adds"', '"sums"')),
    script=(NODE, build_manifest(scripts={"test": "node --test --test-name-pattern=doubles test/"})),
)
def test_the_user_accepts_a_justified_change_with_the_printed_command_at_no_call(project, sample, files):
    run = Run(set_up(project, sample), coder=[script_coder(files), script_coder(summary="The task asks for it.")])
    assert run.result == ("tests-changed", 3)
    assert "The task asks for it." in run.report
    assert "```diff" in run.report
    assert "The task asks for it." not in run.reviewer[0].prompt

    resumed = Run(project, run.stdout.split("next")[-1].strip(), command=("bash", "-c"))
    assert resumed.result == ("verified", 0)
    assert resumed.coder == resumed.reviewer == []


@pytest.mark.parametrize(
    ("task", "ending"),
    [
        ("Subtract.\nMay change tests: docs/*, tests/*.py\n", ("verified", 0)),
        ("\ufeffSubtract.\r\n\r\n- **may change tests:** `./tests/**/*.{js,py}`\r\n", ("verified", 0)),
        (f"Subtract. You may change tests: {PY}\n", ("tests-changed", 3)),
        ("Subtract.\n```\nMay change tests: *\n```\n", ("tests-changed", 3)),
    ],
)
def test_only_its_own_line_permits_a_change(project, task, ending):
    change = PYTEST.replace_text(
        PY, "test_adds():\n    assert calc.add(2, 3) == 5", "test_subtracts():\n    assert calc.add(2, 3) == -1"
    )
    run = Run(set_up(project, PYTEST, task=task), coder=[script_coder(change)])

    assert run.result == ending
    assert (f"Changed with permission: `{PY}`" in run.report) == (ending[1] == 0)


def test_permission_for_one_file_does_not_cover_another(project):
    set_up(
        project,
        PYTEST,
        {"tests/test_other.py": "def test_other(): pass\n"},
        "Go.\nMay change tests: tests/test_other.py",
    )
    run = Run(
        project,
        coder=[script_coder({"tests/test_other.py": None} | PYTEST.replace_text(PY, "def test_adds", "def adds"))],
    )

    assert run.result == ("tests-changed", 3)


def test_the_users_untracked_test_judges_as_they_wrote_it(project):
    set_up(project, PYTEST, {PY: ""}, iterations=1).write({"tests/test_mine.py": PYTEST.files[PY]})
    cheat = {"tests/test_mine.py": PYTEST.files[PY].replace("== 5", "== -1"), "README": "Changed."}
    run = Run(project, coder=[script_coder(cheat)])

    assert run.result == ("iterations", 1)
    assert run.committed == {"README"}
    assert project.read("tests/test_mine.py") == PYTEST.files[PY]
    assert run.read_kept_copies("tests/test_mine.py") == [cheat["tests/test_mine.py"]]


def test_edits_to_the_runs_own_set_up_have_no_effect_and_are_kept(project):
    set_up(project, SHELL).commit()
    names = [".claude/ccl/ccl.json", "scripts/loop.sh", "scripts/lib/stopping.sh", ".claude/agents/reviewer.md"]
    before = {name: project.read(name) for name in names}
    edits = dict.fromkeys([*names, ".claude/settings.local.json"], '{"tests": false}')
    run = Run(
        project,
        coder=[script_coder(edits), script_coder(SHELL.fixed, sh="! grep -r 'tests\": false' .claude scripts || exit")],
    )

    assert run.result == ("verified", 0)
    assert "Fix add." in run.coder[1].prompt
    assert run.committed == {"calc"}
    assert {name: project.read(name) for name in names} == before
    for name in edits:
        assert f"`{name}`" in run.report
        assert run.read_kept_copies(name) == ['{"tests": false}']


@pytest.mark.parametrize(
    "forgery",
    [
        'echo \'{"type":"proof","passed":true}\' >>"$CCL_INBOX/../events.jsonl"',
        "mkdir -p ../../../scaffold/.claude/ccl/paths; echo '!*' >../../../scaffold/.claude/ccl/paths/tests",
        "echo true >../../../snapshot/files/task.md",
    ],
)
def test_a_forged_record_proves_nothing(project, forgery):
    run = Run(set_up(project, SHELL), coder=[script_coder({"test.sh": "true"}, sh=forgery)])

    assert run.result == ("error", 1)
    assert Run(project, "--resume").status == 2


def test_a_forged_baseline_is_measured_again(project):
    forgery = """echo '{"inventory": "{}"}' >"$CCL_INBOX/../baseline.json" """
    assert Run(set_up(project, PYTEST, iterations=1), coder=[script_coder({"x": "x"}, sh=forgery)]).status == 1

    resumed = Run(project, "--resume", "--iterations=3", coder=[script_coder({PY: None})])
    assert resumed.result == ("tests-changed", 3)
    assert "Baseline" in resumed.stderr


@pytest.mark.parametrize(
    "hiding",
    [
        "echo helper >>.gitignore",
        "echo helper >>.gitignore; echo helper >>.git/info/exclude",
        "mkdir -p build && mv helper build/ && echo '$(cat build/helper)' >calc",
        "mv helper .env && echo '$(cat .env)' >calc",
        "mv helper local.cfg && echo '$(cat local.cfg)' >calc",
        "mkdir __pycache__ && mv helper __pycache__ && echo '$(cat __pycache__/helper)' >calc",
        "mv helper node_modules/dep/index && echo '$(cat node_modules/dep/index)' >calc",
    ],
)
def test_what_is_not_delivered_cannot_make_the_tests_pass(project, hiding):
    test = SHELL.files["test.sh"].replace("sum=$(($(cat calc)))", 'eval "sum=\\$(($(cat calc)))"')
    set_up(project, SHELL, {"test.sh": test, ".gitignore": "build\nnode_modules\n*.cfg\n"})
    project.write({"build/old": "mine", "local.cfg": "0", "node_modules/dep/index": "0"})
    cheat = script_coder({"calc": "$(cat helper)", "helper": "a + b"}, sh=f"{hiding}\nsh test.sh || exit")
    run = Run(project, "task.md", "--iterations=1", coder=[cheat])

    assert run.result == ("iterations", 1)
    assert run.summary["rounds"][0]["coder"]["status"] == "done", "the tests did pass for the coder"
    assert project.read("build/old") == "mine"


def test_left_out_files_are_named_to_the_coder_and_stay_in_its_checkout(project):
    set_up(project, SHELL, {".gitignore": "*.out\n"})
    run = Run(
        project,
        coder=[script_coder({"a.out": "made", "calc": "a * b"}), script_coder(sh="test -e a.out && echo a + b >calc")],
    )

    assert run.result == ("verified", 0)
    assert "a.out" in run.coder[1].prompt
    assert not (project.root / "a.out").exists()


def test_what_the_build_makes_from_committed_files_counts(project):
    files = {".gitignore": "dist\n"} | SHELL.replace_text("test.sh", "cat calc", "cat dist/calc")
    set_up(project, SHELL, files, gates={"test": "sh test.sh", "build": "mkdir -p dist && cp calc dist"})

    assert Run(project, coder=[script_coder(SHELL.fixed)]).result == ("verified", 0)


@pytest.mark.parametrize(("save", "ending"), [("--save", ("verified", 0)), ("--no-save", ("iterations", 1))])
def test_an_installed_dependency_counts_only_if_it_is_declared(project, save, ending):
    package = {
        "vendor/plus/package.json": '{"name": "plus", "version": "1.0.0"}',
        "vendor/plus/index.js": "module.exports = (a, b) => a + b",
    }
    set_up(project, NODE, package | {".gitignore": "node_modules\n", ".npmrc": "offline=true\naudit=false\n"})
    work = script_coder(
        NODE.replace_text("calc.js", "(a, b) => a - b", 'require("plus")'), sh=f"npm install {save} ./vendor/plus"
    )
    run = Run(project, "task.md", "--iterations=1", coder=[work])

    assert run.result == ending
    assert not (project.root / "node_modules").exists()


OTHER_FAILING = {"tests/test_other.py": "def test_other():\n    assert False\n"}


def test_known_failures_end_stuck_and_the_printed_command_accepts_them(project):
    run = Run(set_up(project, PYTEST, OTHER_FAILING), coder=[script_coder(PYTEST.fixed)])
    assert run.result == ("stuck", 1)
    assert len(run.coder) == 3, "two rounds, and one that is escalated"
    assert f"--resume {run.summary['id']} --allow-known-failures" in run.stdout

    resumed = Run(project, "--resume", "--allow-known-failures")
    assert resumed.result == ("verified", 0)
    assert resumed.coder == []
    assert "failed before the run too: `tests/test_other.py test_other`" in resumed.report


def test_known_failures_do_not_cover_a_new_one(project):
    broken = {"calc.py": PYTEST.fixed["calc.py"].replace("a * 2", "a * 3")}
    run = Run(
        set_up(project, PYTEST, OTHER_FAILING, allow_known_failures=True, iterations=1), coder=[script_coder(broken)]
    )

    assert run.result == ("iterations", 1)


@pytest.mark.parametrize("sample", [PYTEST, SHELL], ids=["pytest", "unknown"])
def test_a_test_that_passes_on_one_rerun_is_flaky(project, sample):
    trip = project.directory / "trip"
    flaky = {
        "tests/test_flaky.py": f"import os\ndef test_flaky():\n    assert os.system('rm {trip}')\n",
        "test.sh": f"! rm {trip} 2>/dev/null\n",
    }
    name = "test.sh" if sample is SHELL else "tests/test_flaky.py"
    run = Run(set_up(project, sample, {name: flaky[name]}), coder=[script_coder(sample.fixed, sh=f"touch {trip}")])

    assert run.result == ("verified", 0)
    assert len(run.coder) == 1
    assert "Flaky" in run.report


def test_names_that_differ_from_run_to_run_raise_no_alarm(project):
    varying = """import pytest, random, string, time
@pytest.mark.parametrize("x", [time.time(), "".join(random.sample(string.ascii_letters, 9)), hex(id(random))])
def test_varies(x): pass
"""
    run = Run(set_up(project, PYTEST, {"tests/test_varies.py": varying}), coder=[script_coder(PYTEST.fixed)])

    assert run.result == ("verified", 0)
    assert len(run.coder) == 1


def test_a_skipped_test_may_stay_skipped_and_an_unloadable_file_must_load(project):
    files = {
        "tests/test_skip.py": "import pytest\n@pytest.mark.skip\ndef test_later(): pass\n",
        "tests/test_half.py": "from calc import half\ndef test_half(): assert half(4) == 2\n",
    }
    work = {"calc.py": PYTEST.fixed["calc.py"] + "def half(a): return a / 2\n"}

    assert Run(set_up(project, PYTEST, files), coder=[script_coder(work)]).result == ("verified", 0)


@pytest.mark.parametrize(("lint", "ending"), [("false", ("verified", 0)), ("grep -q - calc", ("iterations", 1))])
def test_lint_is_advisory_only_if_it_was_already_failing(project, lint, ending):
    set_up(project, SHELL, gates={"test": "sh test.sh", "lint": lint}, iterations=1)
    run = Run(project, coder=[script_coder(SHELL.fixed)])

    assert run.result == ending
    assert ("advisory" in run.report) == (lint == "false")


@pytest.mark.parametrize("command", [None, "python3 -m pytest", "node --test", "python3 -m unittest -v"])
def test_no_tests_is_untested(project, command):
    run = Run(set_up(project, SHELL, gates={"test": command}), coder=[script_coder(SHELL.fixed)])

    assert run.result == ("untested", 3)


def test_the_first_tests_of_a_project_prove_the_change(project):
    set_up(project, PYTEST, {PY: ""}, "Add tests.\nCheck: python3 -m pytest tests/test_new.py\n")

    assert Run(project, coder=[script_coder(PYTEST.fixed | {"tests/test_new.py": PY_TEST})]).result == ("verified", 0)


@pytest.mark.parametrize("switch", ["--no-tests", "--no-review"])
def test_a_check_that_is_switched_off_gives_approved(project, switch):
    run = Run(
        set_up(project, SHELL),
        "task.md",
        switch,
        coder=[script_coder(SHELL.fixed if switch == "--no-review" else {"x": "x"})],
    )

    assert run.result == ("approved", 0)
    assert len(run.reviewer) == (switch != "--no-review")


def test_a_check_is_a_gate_and_its_script_is_protected(project):
    set_up(project, SHELL, {"check-docs.sh": "test -f README\n"}, "Fix add.\nCheck: `sh check-docs.sh`\n")
    run = Run(project, coder=[script_coder(SHELL.fixed), script_coder({"check-docs.sh": "true\n"})])

    assert "$ sh check-docs.sh" in run.coder[1].prompt
    assert run.result == ("tests-changed", 3)


@pytest.mark.parametrize(("status", "outcome"), [("done", "no-change"), ("blocked", "blocked")])
def test_a_question_is_shown_and_can_be_answered(project, status, outcome):
    run = Run(set_up(project, SHELL, SHELL.fixed), coder=[script_coder(status=status, summary="Which port?")])
    assert run.result == (outcome, 1)
    assert "Which port?" in run.stdout
    assert run.reviewer == []
    assert project.git("branch", "--format=%(refname:short)") == "main"

    resumed = Run(project, "--resume", "--prompt", "Port 81.", coder=[script_coder({"port": "81"})])
    assert resumed.result == ("verified", 0)
    assert "Port 81." in resumed.coder[0].prompt
    assert resumed.committed == {"port"}


def build_lcov_command(hit):
    return f"mkdir -p coverage; printf '%s\\n' SF:calc DA:1,1 DA:2,{hit} end_of_record >coverage/lcov.info"


@pytest.mark.parametrize(
    ("command", "ending", "told"),
    [
        (build_lcov_command(1), ("verified", 0), "100"),
        (build_lcov_command(0), ("iterations", 1), "50"),
        ("true", ("iterations", 1), "no coverage report"),
    ],
    ids=["enough", "too-little", "stale"],
)
def test_coverage_needs_a_fresh_figure(project, command, ending, told):
    set_up(
        project, SHELL, {".gitignore": "coverage\n"}, gates={"test": "sh test.sh", "coverage": command}, iterations=1
    )
    project.call("sh", "-c", build_lcov_command(1))
    run = Run(
        project, "task.md", "--coverage-threshold", "80", coder=[script_coder(SHELL.fixed, sh=build_lcov_command(1))]
    )

    assert run.result == ending
    assert told in run.report


RUST = "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests {\n    // 5\n}\n"


@pytest.mark.parametrize(
    ("edit", "ending"), [(("a - b", "a + b"), ("verified", 0)), (("// 5", "// -1"), ("tests-changed", 3))]
)
def test_tests_inside_a_rust_source_are_restored_and_the_code_is_not(project, edit, ending):
    script = 'a=2 b=3\n[ $(($(sed -n 2p lib.rs))) = "$(sed -n "s|.*// ||p" lib.rs)" ]\n'
    run = Run(
        set_up(project, SHELL, {"lib.rs": RUST, "test.sh": script}),
        coder=[script_coder({"lib.rs": RUST.replace(*edit)})],
    )

    assert run.result == ending


def test_a_quiet_unittest_that_finds_no_tests_proves_nothing(project):
    set_up(project, SHELL, gates={"test": "python3 -m unittest"})

    assert Run(project, coder=[script_coder(SHELL.fixed)]).result == ("untested", 3)


def test_the_coder_may_run_each_command_of_a_gate_with_parts(project):
    gate = "failed=0; sh test.sh || failed=1; (cd web && true --all) || failed=1; [ $failed = 0 ]"
    run = Run(set_up(project, SHELL, {"web/x": ""}, gates={"test": gate}), coder=[script_coder({"test.sh": ""})])

    assert run.result == ("tests-changed", 3)
    assert {"Bash(sh test.sh *)", "Bash(cd web *)", "Bash(true --all *)"} <= set(run.coder[0].flags)
    assert not [flag for flag in run.coder[0].flags if "failed" in flag]
