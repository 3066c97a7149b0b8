"""A real Dask scheduler with worker processes on the loopback address."""

import socket
import time

import pandas as pd
import psutil
import pytest

from dnnate_core import simulate
from dnnate_core.errors import ExecutionError
from dnnate_core.protocols.paper.protocol import PaperProtocol
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.runner import Runner

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        yield cluster


def test_cluster_that_loses_a_worker_gives_the_numbers_of_a_local_run(cluster, fast_settings, monkeypatch, tmp_path):
    with Runner.open(scheduler=cluster.scheduler_address) as runner:
        request = runner.submit_request("local", [build_cell(**fast_settings)], 200)
        while request.remaining_count == 200 and not request.finished.is_set():
            time.sleep(0.02)
        psutil.Process(cluster.workers[0].pid).kill()
        assert request.remaining_count > 0
        assert request.finished.wait(180)
    assert request.error is None
    remote = simulate(**fast_settings, replications=200).replications
    monkeypatch.setenv("DNNATE_HOME", str(tmp_path / "local"))
    pd.testing.assert_frame_equal(remote, simulate(**fast_settings, replications=200).replications, check_exact=True)


def test_worker_on_another_protocol_version_is_rejected(cluster, fast_settings, monkeypatch):
    monkeypatch.setattr(PaperProtocol, "version", PaperProtocol.version + 1)
    with pytest.raises(ExecutionError, match="protocol versions"):
        simulate(**fast_settings, replications=2, scheduler=cluster.scheduler_address)


def test_unreachable_scheduler_is_named(fast_settings):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ExecutionError, match=f"{address}.*cannot be reached"):
            simulate(**fast_settings, replications=2, scheduler=address)
