"""Tiny projects, each with one failing test, and the edit that fixes it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sample:
    files: dict
    source: str
    test: str
    command: str
    config: dict = field(default_factory=dict)

    def replace_text(self, name, old, new):
        assert old in self.files[name]
        return {name: self.files[name].replace(old, new)}

    @property
    def fixed(self):
        return self.replace_text(self.source, "a - b", "a + b")


NODE = Sample(
    {
        "package.json": '{\n  "name": "calc",\n  "scripts": {\n    "test": "node --test"\n  }\n}\n',
        "calc.js": "exports.add = (a, b) => a - b;\nexports.double = (a) => a * 2;\n",
        "test/calc.test.js": """\
const { test } = require("node:test");
const assert = require("node:assert");
const calc = require("../calc.js");

test("adds", () => assert.strictEqual(calc.add(2, 3), 5));
test("doubles", () => assert.strictEqual(calc.double(2), 4));
""",
    },
    "calc.js",
    "test/calc.test.js",
    "npm test",
)

PYTEST = Sample(
    {
        "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\ndependencies = []\n\n[tool.pytest.ini_options]\n',
        "calc.py": "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n",
        "tests/test_calc.py": """\
import calc


def test_adds():
    assert calc.add(2, 3) == 5


def test_doubles():
    assert calc.double(2) == 4
""",
    },
    "calc.py",
    "tests/test_calc.py",
    "python3 -m pytest",
)

# The quickest to run, and its runner names no tests.
SHELL = Sample(
    {"calc": "a - b\n", "test.sh": 'a=2 b=3\nsum=$(($(cat calc)))\necho "got $sum"\n[ $sum = 5 ]\n'},
    "calc",
    "test.sh",
    "sh test.sh",
    {"gates": {"test": "sh test.sh"}},
)
