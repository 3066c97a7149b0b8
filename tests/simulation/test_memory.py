import time
from types import SimpleNamespace

import psutil
import pytest

from dnnate_core import InputError, simulate
from dnnate_core.execution.executor import Job
from dnnate_core.execution.local import LocalExecutor
from dnnate_core.simulation.api import run_cells
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.memory import check_memory
from dnnate_core.simulation.runner import Runner
from dnnate_core.simulation.store import Store

LARGE_NETWORK = {"n": 10**6, "width": 1024, "depth": 12}


@pytest.fixture(autouse=True)
def limit_memory(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=16e9))


class IdleExecutor(LocalExecutor):
    def __init__(self, error=None):
        super().__init__(8)
        self.jobs, self.error = [], error

    def submit(self, *_):
        if self.error:
            time.sleep(0.5)
            raise self.error
        self.jobs.append(Job())
        return self.jobs[-1]


def test_replication_that_cannot_fit_is_refused_before_any_work():
    with pytest.raises(InputError, match=r"about 57 GB of memory, and this machine has 16 GB"):
        simulate(**LARGE_NETWORK, batch_size=500_000)
    assert Store().list_runs() == []
    check_memory([build_cell(**LARGE_NETWORK, batch_size=batch_size) for batch_size in (128, 10**6)])


def test_large_replications_use_only_the_workers_that_fit():
    with Runner(Store(), IdleExecutor(), LocalExecutor(1)) as runner:
        runner.submit_request("owner", [build_cell(**LARGE_NETWORK, batch_size=50_000)], 8)
        while not runner.executor.jobs:
            time.sleep(0.01)
        runner.predict_queued_seconds()  # Waits for the lock, and so for the end of the dispatch.
        assert len(runner.executor.jobs) == 2


def test_long_run_announces_its_time(capsys):
    with Runner(Store(), IdleExecutor(InputError("Stop.")), LocalExecutor(1)) as runner, pytest.raises(InputError):
        run_cells(runner, [build_cell(**LARGE_NETWORK)], 1)
    assert " h. If you stop" in capsys.readouterr().err
