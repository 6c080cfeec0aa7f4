"""Finding the scripts that a gate's command runs."""

import json

import pytest

from ccl.verification.gate_scripts import find_gate_scripts
from tests.verification.samples import write_files

SCRIPTS = {"all": 'npm run unit && sh "./e2e.sh"', "unit": "node qa/run-tests.js src/a.js", "other": "./ci.sh"}
MAKEFILE = "TOOL := tools/verify.py\nall: build\n\t@python $(TOOL)\nbuild:\n\tsh build.sh\nother:\n\t./ci.sh\n"


@pytest.mark.parametrize(
    ("command", "is_test_gate", "expected"),
    [
        ("./run.sh src/a.py", True, {"run.sh"}),
        ("./run.sh src/a.py", False, set()),
        ("python 'tools/Check_all.py' latest.py", False, {"tools/Check_all.py"}),
        ("npm run all", True, {"package.json", "qa/run-tests.js", "e2e.sh"}),
        ("make all", True, {"Makefile", "tools/verify.py", "build.sh"}),
        ("make undefined", True, set()),
        ("echo all", True, set()),
    ],
)
def test_scripts_of_a_command(tmp_path, command, is_test_gate, expected):
    write_files(tmp_path, {"package.json": json.dumps({"scripts": SCRIPTS}), "Makefile": MAKEFILE})
    assert find_gate_scripts(command, tmp_path, is_test_gate) == expected


@pytest.mark.parametrize("files", [{}, {"package.json": "{"}, {"package.json": "[]"}, {"package.json": "{}"}])
def test_a_missing_or_invalid_manifest_adds_nothing(tmp_path, files):
    write_files(tmp_path, files)
    assert find_gate_scripts("npm run all && make all && ./run.sh", tmp_path, True) == {"run.sh"}
