import os

import pytest


@pytest.fixture(autouse=True)
def isolate_environment(tmp_path, monkeypatch):
    """Hide the developer's own config file and `CCL_*` variables."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    for variable in [name for name in os.environ if name.startswith("CCL_")]:
        monkeypatch.delenv(variable)
