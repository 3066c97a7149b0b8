import os

# Before NumPy loads. Its threads would compete with the workers and with the other test process.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Give every test its own empty store."""
    monkeypatch.setenv("DNNATE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def fast_settings():
    """Settings whose replications take some milliseconds."""
    return {"d": 3, "n": 300, "architecture": (8, 8), "patience": 3}
