"""Restoring the part of a file that selects or judges tests."""

import json
import tomllib

import pytest

from ccl.verification.test_config import have_doctests_changed, restore_test_config

PROJECT = '[project]\ndependencies = ["a"]\n'
NEW_PROJECT = '[project]\ndependencies = ["a", "b"]\n'
PYTEST = '[tool.pytest.ini_options]\naddopts = "-q"\n'
NEW_PYTEST = '[tool.pytest.ini_options]\naddopts = "-k none"\n'
OPTIONS = "[options]\ninstall_requires = \n    a\n    b\n"
RUST_TESTS = "#[cfg(test)]\nmod tests {\n    fn a() {\n    }\n}\n"
DOCTEST = 'def f():\n    """\n    >>> f()\n    1\n    """\n    return 0\n'
RUST_DOCTEST = "/// Text.\n/// ```\n/// assert!(f());\n/// ```\nfn f() {}\n"


def restore_text(path, original, current):
    restored = restore_test_config(path, *(None if text is None else text.encode() for text in (original, current)))
    return restored.decode() if isinstance(restored, bytes) else restored


@pytest.mark.parametrize(
    ("path", "original", "current"),
    [
        ("tox.ini", "a", "a"),
        ("pyproject.toml", PROJECT + PYTEST, NEW_PROJECT + PYTEST),
        ("pyproject.toml", PROJECT + PYTEST, f"{PYTEST}# A comment\n{PROJECT}"),
        ("pyproject.toml", PROJECT, PROJECT + "[tool.ruff.lint]\na = 1\n[[tool.mypy.overrides]]\nb = 2\n"),
        ("pyproject.toml", "[tool.ruff]\na = 1\n", '[dependency-groups]\ndev = ["a"]\n'),
        ("pyproject.toml", None, PROJECT),
        ("packages/new/pyproject.toml", None, NEW_PYTEST),
        ("Cargo.toml", '[dependencies]\na = "1"\n', '[dependencies]\na = { version = "2" }\n[[bin]]\nname = "b"\n'),
        ("Cargo.toml", "", "[target.'cfg(any(unix, windows))'.dev-dependencies]\na = \"1\"\n"),
        ("setup.cfg", "[tool:pytest]\naddopts = -q\n", OPTIONS + "[tool:pytest]\naddopts = -q\n"),
        ("package.json", '{"version": "1"}', '{"version": "2", "devDependencies": {"a": "1"}}'),
        ("package.json", '{"scripts": {"test": "a"}}', '{"scripts": {"test": "a", "lint": "b"}}'),
        ("src/lib.rs", "fn a() {}\n" + RUST_TESTS, "fn b() {}\n" + RUST_TESTS),
        ("src/lib.rs", "#[cfg(test)]\nuse a;\nfn a() {}\n", "#[cfg(test)]\nuse a;\nfn b() {}\n"),
        ("src/lib.rs", RUST_TESTS, None),
        ("calc.py", DOCTEST, DOCTEST.replace("0", "1")),
        ("calc.js", "if (import.meta.vitest) {}", ""),
    ],
)
def test_changes_that_do_not_affect_tests(path, original, current):
    assert restore_text(path, original, current) is False


@pytest.mark.parametrize(
    ("path", "original", "current"),
    [
        ("tox.ini", "a", "b"),
        ("tox.ini", "", "b"),
        ("tox.ini", "a", None),
        ("pytest.ini", None, "b"),
        ("pyproject.toml", PROJECT, None),
        ("pyproject.toml", PROJECT, "[project"),
        ("setup.cfg", OPTIONS, "no section"),
        ("package.json", "{}", "{"),
        ("package.json", "{}", "[]"),
        ("package.json", "{}", '{"scripts": "a"}'),
    ],
)
def test_files_that_are_restored_whole(path, original, current):
    assert restore_text(path, original, current) == original


@pytest.mark.parametrize(
    ("original", "current", "expected"),
    [
        (PROJECT + PYTEST, NEW_PROJECT + NEW_PYTEST, NEW_PROJECT + PYTEST),
        (PROJECT + PYTEST, NEW_PROJECT, NEW_PROJECT + PYTEST),
        (None, PROJECT + NEW_PYTEST, PROJECT),
        (PROJECT, PROJECT + "[tool.pytest.ini_options]\n", PROJECT),
        (PROJECT, NEW_PROJECT + '[project.entry-points.pytest11]\na = "b"\n', NEW_PROJECT),
        (PROJECT, NEW_PROJECT + 'entry-points.pytest11.a = "b"\n', NEW_PROJECT),
        (PROJECT, PROJECT + '["tool".pytest.ini_options] # dependencies\naddopts = "-k none"\n', PROJECT),
        ('[[test]]\nname = "a"\n', '[[test]]\nname = "a"\nharness = false\n', '[[test]]\nname = "a"\n'),
    ],
)
def test_toml_keeps_new_dependencies_and_restores_test_sections(original, current, expected):
    assert tomllib.loads(restore_text("pyproject.toml", original, current)) == tomllib.loads(expected)


@pytest.mark.parametrize(
    ("original", "current", "expected"),
    [
        (
            {"scripts": {"test": "a"}},
            {"scripts": {"test": "true", "lint": "b"}, "dependencies": {"c": "1"}},
            {"scripts": {"test": "a", "lint": "b"}, "dependencies": {"c": "1"}},
        ),
        ({"scripts": {"test": "a"}}, {"scripts": {"test": "a", "pretest": "b"}}, {"scripts": {"test": "a"}}),
        ({"name": "a"}, {"jest": {"testMatch": []}}, {}),
    ],
)
def test_package_json_keeps_new_dependencies_and_explicit_scripts(original, current, expected):
    assert json.loads(restore_text("web/package.json", json.dumps(original), json.dumps(current))) == expected


@pytest.mark.parametrize(
    ("path", "original", "current", "expected"),
    [
        (
            "setup.cfg",
            "[tool:pytest]\naddopts = -q\n",
            OPTIONS + "[tool:pytest]\naddopts = -k none\n",
            OPTIONS + "\n[tool:pytest]\naddopts = -q\n",
        ),
        ("setup.cfg", "", OPTIONS + "[options.entry_points]\npytest11 = a\n", OPTIONS),
        ("a.rs", "fn a() {}\n" + RUST_TESTS, "fn b() {}\n", "fn b() {}\n" + RUST_TESTS),
        ("a.rs", None, RUST_TESTS + "fn b() {}\n", "fn b() {}\n"),
    ],
)
def test_ini_and_rust_restore_only_the_tests(path, original, current, expected):
    assert restore_text(path, original, current) == expected


@pytest.mark.parametrize(
    ("original", "current", "expected"),
    [
        (DOCTEST, DOCTEST.replace("return 0", "return 1"), False),
        (DOCTEST, DOCTEST.replace("    1\n", "    1\n    >>> f() + 1\n    2\n"), False),
        (DOCTEST, DOCTEST.replace("    ", "\t").replace("\n", "\r\n"), False),
        (DOCTEST, DOCTEST.replace("    1\n", "    0\n"), True),
        (DOCTEST, DOCTEST.replace(">>> f()", ">>> f()  # doctest: +SKIP"), True),
        (DOCTEST * 2, DOCTEST, True),
        (RUST_DOCTEST, RUST_DOCTEST.replace("Text", "Other text"), False),
        (RUST_DOCTEST, RUST_DOCTEST.replace("f());", "true);"), True),
    ],
)
def test_doctest_changes(original, current, expected):
    assert have_doctests_changed(original.encode(), current.encode()) is expected
