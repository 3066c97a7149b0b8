"""The runner's decisions, on an executor whose jobs finish when the test says so."""

import queue
import time

import psutil
import pytest

from dnnate_core.errors import ExecutionError, InputError, StoreError
from dnnate_core.execution.executor import Job, WorkerLostError
from dnnate_core.execution.local import LocalExecutor
from dnnate_core.simulation import runner as runner_module
from dnnate_core.simulation.grid import build_cell, build_grid
from dnnate_core.simulation.quotas import check_quotas
from dnnate_core.simulation.replication import ReplicationRow
from dnnate_core.simulation.runner import MAX_LOST_WORKERS, Runner
from dnnate_core.simulation.storage import claims
from dnnate_core.simulation.storage.database import run_transaction
from dnnate_core.simulation.store import Store

FIRST_CELL, SECOND_CELL = build_cell(seed=1), build_cell(seed=2)


class FakeExecutor:
    slot_count = 1

    def __init__(self):
        self.jobs, self.completed_tasks = queue.Queue(), []

    def submit(self, function, tasks, versions):
        job = Job()
        self.jobs.put((job, tasks))
        return job

    def close(self):
        pass

    def complete_job(self, error=None, before=lambda: None):
        job, tasks = self.jobs.get(timeout=20)
        before()
        self.completed_tasks += [] if error else tasks
        job.complete([ReplicationRow({"estimate": 1.0, "se": 1.0}, None, 0.1) for _ in tasks], error)
        return tasks


@pytest.fixture
def runner():
    with Runner(Store(), FakeExecutor(), LocalExecutor(1)) as runner:
        yield runner


def complete_requests(runner, *requests):
    while len(set(runner.executor.completed_tasks)) < max(request.total_count for request in requests):
        runner.executor.complete_job()
    assert all(request.finished.wait(20) and not request.error for request in requests)


def test_identical_requests_are_computed_once(runner):
    requests = [runner.submit_request(owner, [FIRST_CELL], 40) for owner in ("ann", "bob", "ann")]
    assert requests[0] is requests[2]
    complete_requests(runner, *requests)
    assert sorted(task.replication for task in runner.executor.completed_tasks) == list(range(40))


def test_queued_seconds_include_tasks_in_progress(runner):
    request = runner.submit_request("ann", [FIRST_CELL, SECOND_CELL], 40)

    def assert_queued_seconds():
        remaining = [40 - sum(task.cell == each for task in runner.executor.completed_tasks) for each in request.cells]
        expected = sum(
            request.replication_seconds[each] * count for each, count in zip(request.cells, remaining, strict=True)
        )
        assert runner.predict_queued_seconds("ann") == pytest.approx(expected)

    for error in (None, WorkerLostError("Lost."), None):
        runner.executor.complete_job(error, before=assert_queued_seconds)
    runner.cancel_cells("ann", [FIRST_CELL])
    runner.executor.complete_job(before=assert_queued_seconds)


def test_owner_with_many_large_runs_gets_no_more_turns_than_one_with_a_small_run(runner):
    for seed in range(10, 15):
        runner.submit_request("ann", [build_cell(seed=seed)], 1000)
    runner.submit_request("bob", [SECOND_CELL], 100)
    assert sum(runner.executor.complete_job()[0].cell == SECOND_CELL for _ in range(12)) >= 5


def test_cells_of_a_grid_advance_together(runner):
    cells = build_grid(seed=1, noise=[1, 2, 3])
    runner.submit_request("ann", cells, 100)
    assert {task.cell for _ in range(3) for task in runner.executor.complete_job()} == set(cells)


def test_cancellation_removes_only_the_owners_request(runner):
    ann, bob = (runner.submit_request(owner, [FIRST_CELL], 30) for owner in ("ann", "bob"))
    runner.cancel_cells("eve", [FIRST_CELL])
    runner.cancel_cells("ann", [FIRST_CELL])
    assert ann.finished.is_set()
    assert runner.list_requests() == [bob]
    complete_requests(runner, bob)


def test_deleted_run_does_not_come_back_with_the_chunk_in_progress(runner):
    runner.submit_request("ann", [FIRST_CELL], 100)
    runner.executor.complete_job()
    runner.executor.complete_job(before=lambda: runner.delete_run(runner.store.list_runs()[0].id))
    runner.close()
    assert runner.store.list_runs() == []
    assert runner.store.read_rows(FIRST_CELL.key).empty


def test_lost_chunk_is_retried(runner):
    request = runner.submit_request("ann", [FIRST_CELL], 20)
    lost = runner.executor.complete_job(WorkerLostError("Lost."))
    assert runner.executor.complete_job()[0] == lost[0]
    complete_requests(runner, request)


def test_workers_that_keep_dying_end_the_request_with_advice_and_no_failed_rows(runner):
    request = runner.submit_request("ann", [FIRST_CELL], 20)
    kept = runner.executor.complete_job()
    for _ in range(MAX_LOST_WORKERS):
        runner.executor.complete_job(WorkerLostError("Lost."))
    assert request.finished.wait(20)
    assert isinstance(request.error, ExecutionError)
    assert "smaller n" in str(request.error)
    assert [(run.completed_count, run.failed_count) for run in runner.store.list_runs()] == [(len(kept), 0)]


def test_rows_that_could_not_be_saved_are_saved_on_retry(runner, monkeypatch):
    def raise_disk_full(*_):
        raise StoreError("The disk is full.")

    request = runner.submit_request("ann", [FIRST_CELL], 20)
    with monkeypatch.context() as patch:
        runner.executor.complete_job(before=lambda: patch.setattr(Store, "save_results", raise_disk_full))
        assert request.finished.wait(20)
    assert isinstance(request.error, StoreError)
    complete_requests(runner, runner.submit_request("ann", [FIRST_CELL], 20))
    assert len(runner.executor.completed_tasks) == 20


def test_visitor_cannot_queue_past_the_limits(runner):
    runner.submit_request("ann", [FIRST_CELL], 10_000)
    check_quotas(runner, "bob", [SECOND_CELL], 5000, fresh=False)
    with pytest.raises(InputError, match="each visitor can queue up to 20 min"):
        check_quotas(runner, "ann", [SECOND_CELL], 5000, fresh=False)
    with pytest.raises(InputError, match="one replication can take up to 15 s"):
        check_quotas(runner, "bob", [build_cell(n=10**6, architecture=9)], 1, fresh=False)
    runner.submit_request("crowd", [build_cell(seed=3)], 100_000)
    with pytest.raises(InputError, match="already has"):
        check_quotas(runner, "bob", [SECOND_CELL], 5000, fresh=False)


def test_new_runner_in_the_same_process_resumes_after_a_failed_save(monkeypatch):
    def raise_disk_full(*_):
        raise StoreError("The disk is full.")

    with monkeypatch.context() as patch, Runner(Store(), FakeExecutor(), LocalExecutor(1)) as runner:
        patch.setattr(Store, "save_results", raise_disk_full)
        request = runner.submit_request("ann", [FIRST_CELL], 20)
        runner.executor.complete_job()
        assert request.finished.wait(20)
    with Runner(Store(), FakeExecutor(), LocalExecutor(1)) as runner:
        complete_requests(runner, runner.submit_request("ann", [FIRST_CELL], 20))


def test_request_names_the_process_that_it_waits_for_and_takes_over_when_the_claim_expires(runner):
    def claim_for_parent(expiry_time):
        claim = FIRST_CELL.key, 0, parent.pid, parent.create_time(), expiry_time
        query = "INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?, ?)"
        run_transaction(runner.store.path, lambda db: db.execute(query, claim), write=True)

    parent = psutil.Process().parent()
    claim_for_parent(time.time() + 2 * claims.LEASE_SECONDS)
    request = runner.submit_request("ann", [FIRST_CELL], 1)
    while not request.wait_message:
        assert runner.executor.jobs.empty()
        time.sleep(0.02)
    assert str(parent.pid) in request.wait_message
    claim_for_parent(time.time())
    complete_requests(runner, request)


@pytest.mark.parametrize("is_stalled", [False, True])
def test_claim_is_renewed_until_its_chunk_stalls(runner, monkeypatch, is_stalled):
    def read_expiry_time():
        return run_transaction(runner.store.path, lambda db: db.execute("SELECT expires FROM claims").fetchone())

    monkeypatch.setattr(claims, "LEASE_SECONDS", 0.3)
    monkeypatch.setattr(runner_module, "STALL_SECONDS", -1e6 if is_stalled else 1e6)
    runner.executor.slot_count = 2
    runner.submit_request("ann", [FIRST_CELL], 1)
    runner.executor.jobs.get(timeout=20)
    first_expiry_time, deadline = read_expiry_time(), time.monotonic() + (1 if is_stalled else 20)
    while read_expiry_time() == first_expiry_time and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (read_expiry_time() == first_expiry_time) == is_stalled
    assert runner.executor.jobs.empty()
