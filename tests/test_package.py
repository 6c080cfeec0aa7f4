"""What is shipped: the wheel, and the generated reference."""

import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from tests import reference
from tests.samples import NODE

CHECKOUT = Path(__file__).parents[1]


def test_the_wheel_scaffolds_what_the_checkout_does(project):
    [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=str(project.directory), versions=["standard"])
    site = project.directory / "site"
    zipfile.ZipFile(wheel).extractall(site)
    env = {"PYTHONPATH": str(site)}
    assert project.call(sys.executable, "-c", "import ccl; print(ccl.__file__)", env=env).stdout.startswith(str(site))

    project.commit(NODE.files).ccl("init", "--no-interactive")
    project.commit().git("rm", "-rq", ".claude", ".claudeignore", "CLAUDE.md", "scripts")
    assert project.call(sys.executable, "-m", "ccl", "init", "--no-interactive", env=env).returncode == 0
    project.git("add", "-A")
    assert project.git("status", "--porcelain") == ""


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.render_page(), "run `make docs`"
