"""Work that cells share, and work that is done before a run."""

from queue import SimpleQueue

import pytest

from dnnate_core.execution.executor import Job
from dnnate_core.protocols.paper.protocol import PaperProtocol
from dnnate_core.simulation import warm_up
from dnnate_core.simulation.grid import build_cell, build_grid
from dnnate_core.simulation.replication import Task, run_tasks
from dnnate_core.simulation.request import Request


class RecordingExecutor:
    slot_count = 2

    def __init__(self):
        self.arguments = []

    def submit(self, _function, *arguments):
        self.arguments.append(arguments)
        (job := Job()).complete(error=RuntimeError("A failed warm-up is ignored."))
        return job


def test_estimands_share_one_fit_and_get_same_rows_as_alone(fast_settings, monkeypatch):
    cells = build_grid(estimand=["ate", "att", "overlap"], **fast_settings)
    tasks = [Task(cell, index) for index in range(2) for cell in cells]
    expected = [next(run_tasks([task])).measures for task in tasks]
    calls, fit = [], PaperProtocol.fit
    monkeypatch.setattr(PaperProtocol, "fit", lambda *arguments: calls.append(arguments) or fit(*arguments))
    assert [row.measures for row in run_tasks(tasks)] == expected
    assert len(calls) == 2


def test_chunk_holds_all_estimands_of_one_fit_however_slow():
    cells = [build_cell(estimand=name, architecture=number) for name in ("ate", "att") for number in (1, 2)]
    request = Request("run", "owner", dict.fromkeys(cells, 1), False, replication_seconds=dict.fromkeys(cells, 1e3))
    request.fill_queue({cell: [0] for cell in cells})
    assert [[task.cell for task in request.pop_chunk(8)] for _ in range(2)] == [cells[::2], cells[1::2]]


@pytest.mark.parametrize(
    ("settings", "expected_sizes"),
    [({}, [10_000]), ({"n": 1_000_000}, [warm_up.REDUCED_ROW_COUNT]), ({"architecture": (1024,) * 4}, [])],
)
def test_warm_up_reduces_or_skips_slow_cells(settings, expected_sizes):
    assert [cell.n for cell in warm_up.select_cells([build_cell(**settings)])] == expected_sizes


def test_warm_up_runs_once_in_each_worker_and_not_during_a_run():
    executor, is_busy = RecordingExecutor(), True
    scheduler = warm_up.WarmUpScheduler(executor, lambda: is_busy)
    scheduler.warm_up_cells([build_cell()])
    assert not executor.arguments
    is_busy = False
    for seed in (1, 2):
        scheduler.warm_up_cells([build_cell(seed=seed)])
    assert executor.arguments == [([build_cell(seed=0)],)] * 2


@pytest.mark.parametrize(("wait_seconds", "unread_percents"), [(60, []), (0, [90, 5])])
def test_warm_up_waits_a_limited_time_for_an_idle_machine(monkeypatch, wait_seconds, unread_percents):
    percents, started = [90, 90, 5], SimpleQueue()
    monkeypatch.setattr(warm_up, "DELAY_SECONDS", 0)
    monkeypatch.setattr(warm_up, "IDLE_WAIT_SECONDS", wait_seconds)
    monkeypatch.setattr(warm_up.psutil, "cpu_percent", lambda _: percents.pop(0))
    scheduler = warm_up.WarmUpScheduler(RecordingExecutor(), lambda: started.put(list(percents)))
    scheduler.schedule_cells([build_cell()])
    assert started.get(timeout=30) == unread_percents


def test_warm_up_skips_cells_that_the_workers_have_run():
    scheduler = warm_up.WarmUpScheduler(executor := RecordingExecutor(), lambda: False)
    scheduler.mark_warm([build_cell(seed=1)])
    scheduler.warm_up_cells([build_cell(seed=2), build_cell(d=5)])
    assert executor.arguments == [([build_cell(d=5)],)] * 2
