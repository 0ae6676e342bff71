import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from support.workspace import Workspace

# The tests run side by side, where threads only spin. It also reaches the commands that they start.
os.environ["OMP_NUM_THREADS"] = "1"
threadpool_limits(1)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def here(tmp_path):
    """An empty working directory. Nothing may be left running in it."""
    workspace = Workspace(tmp_path)
    yield workspace
    for process in workspace.processes():
        process.kill()


@pytest.fixture
def matrix_free(monkeypatch):
    """No matrix is drawn in full for being small, so that quick tests reach the other samplers."""
    monkeypatch.setattr("ampsweep.operators.dense._SMALL_BYTES", 0)


def pytest_collection_modifyitems(items):
    """The workflow's tests wait a lot, so they start first and others fill their gaps."""
    items.sort(key=lambda item: item.path.parent.name != "pipeline")
