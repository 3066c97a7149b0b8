import io
import os
import shlex
import socket
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import streamlit.web.cli

from dnnate_core.analysis.example import generate_example_table
from dnnate_core.cli import main
from dnnate_core.execution import dask_cluster
from dnnate_core.execution.executor import Job
from dnnate_core.simulation import runner
from dnnate_core.simulation.replication import ReplicationRow, draw_sample
from dnnate_core.simulation.store import Store


class FakeCluster:
    """Returns the oracle's estimate for each task, so that a documented scheduler address is never contacted."""

    slot_count = 1

    def __init__(self, address):
        assert address.startswith("tcp://")

    def submit(self, function, tasks, *arguments):
        job = Job()
        estimates = []
        for cell, index in tasks:
            sample = draw_sample(cell, index)
            estimates.append(cell.estimand.compute_score(sample.data, sample.true_nuisance).estimate)
        job.complete([ReplicationRow({"estimate": each.value, "se": each.se}, None, 0.1) for each in estimates])
        return job

    def close(self):
        pass


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    """Run a `dnnate` command line in a directory that has the example table. No server or cluster is started."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())  # `dnnate app` sets variables.
    monkeypatch.setattr(socket, "create_server", MagicMock())
    monkeypatch.setattr(streamlit.web.cli, "main", MagicMock())
    for module in (runner, dask_cluster):
        monkeypatch.setattr(module, "DaskExecutor", FakeCluster)
    table = generate_example_table()
    table.to_csv("customers.csv", index=False)
    table.drop(columns=["contact", "spend"]).head(50).to_csv("new_customers.csv", index=False)

    def run_line(line):
        arguments, output_name = shlex.split(line, comments=True)[1:], None
        if arguments[-2:-1] == [">"]:
            *arguments, _, output_name = arguments
        arguments = [Store().list_runs()[0].entries[0].cell.key if word == "KEY" else word for word in arguments]
        with redirect_stdout(io.StringIO()) as output:
            assert main(arguments) == 0, line
        if output_name:
            Path(output_name).write_text(output.getvalue(), encoding="utf-8")

    return run_line
