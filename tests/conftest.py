import signal
from collections import Counter

import pytest
from hypothesis import settings

from tests.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")
# A shell starts a background job with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def project(tmp_path):
    """An empty git repository."""
    return Project(tmp_path)


# Slow tests of faults and of the edges of a feature.
THOROUGH_MODULES = """bench branches commits config_command doctor engine_runs environments export
    flow_files launcher lifecycle live_view merging plan_faults planning pod portability progress
    properties providers pull_request release_records resume shims steer terminal undo uninstall
    upgrade_from_release watch workflow workspace""".split()  # noqa: SIM905


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A run of the loop takes seconds, so `make test` leaves those modules out, and four in five rows of a table."""
    rows = Counter()
    for item in items:
        starts_runs = hasattr(item.module, "Run") or hasattr(item.module, "RealRun")
        if item.path.stem.removeprefix("test_") in THOROUGH_MODULES or (starts_runs and rows[item.function] % 5):
            item.add_marker("thorough")
        rows[item.function] += 1
