"""The coordinator. It schedules requests round robin, sends chunks to an executor, and alone writes results."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from dnnate_core.errors import ExecutionError, InputError, StoreError
from dnnate_core.execution.dask_cluster import DaskExecutor
from dnnate_core.execution.executor import Executor, Job, WorkerLostError
from dnnate_core.execution.local import IDLE_TIMEOUT_SECONDS, LocalExecutor, count_idle_workers, count_usable_cores
from dnnate_core.protocols.registry import get_protocol_versions
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.cost import STARTUP_SECONDS, predict_core_seconds, predict_replication_seconds
from dnnate_core.simulation.memory import check_memory, count_fitting_workers
from dnnate_core.simulation.options import REPLICATIONS, WORKERS
from dnnate_core.simulation.replication import Task, run_chunk
from dnnate_core.simulation.request import Request
from dnnate_core.simulation.stopping import Precision, RunSize, plan_counts
from dnnate_core.simulation.storage import claims
from dnnate_core.simulation.storage.schema import compute_run_id
from dnnate_core.simulation.store import Store

MAX_TASKS = 1_000_000
MAX_LOST_WORKERS = 6
SPARE_SLOTS = 2
# The interval of checks for tasks that other processes have completed or abandoned.
POLL_SECONDS = 0.25
# A chunk that no request needs may run this long, since cancelling it terminates a warm worker.
GRACE_SECONDS = 5.0
# A chunk counts as stalled, and its claims expire, after this many seconds plus this multiple of its predicted time.
STALL_SECONDS, STALL_FACTOR = 60.0, 10


@dataclass(eq=False)
class _Chunk:
    request: Request
    tasks: list[Task]
    job: Job
    start_time: float
    stall_time: float


class Runner:
    def __init__(self, store: Store, executor: Executor, local_executor: LocalExecutor) -> None:
        self.store, self.executor, self._local_executor = store, executor, local_executor
        self._requests: list[Request] = []  # In scheduling order.
        self._chunks: list[_Chunk] = []
        self._renewal_time = 0.0
        self._lock, self._wakeup, self._is_closed = threading.RLock(), threading.Event(), False
        self._thread = threading.Thread(target=self._run_loop, name="dnnate runner", daemon=True)
        self._thread.start()

    @classmethod
    def open(cls, workers: int | str | None = None, scheduler: str | None = None, *, keep_warm: bool = False) -> Self:
        slot_count = count_usable_cores() if workers is None else WORKERS.parse(workers)
        idle_timeout = None if keep_warm else IDLE_TIMEOUT_SECONDS
        executor = DaskExecutor(scheduler) if scheduler else LocalExecutor(slot_count, idle_timeout)
        # Local jobs can be long, so they have their own slots, with spare ones for short jobs.
        return cls(Store(), executor, LocalExecutor(slot_count + SPARE_SLOTS, idle_timeout))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit_request(self, owner: str, cells: Sequence[Cell], size: RunSize, *, fresh: bool = False) -> Request:
        """Start computing the missing replications of each cell, up to a count or until it reaches a precision."""
        if isinstance(size, Precision):
            count, precision = 0, replace(size, max_count=min(size.max_count, MAX_TASKS // len(cells)))
        else:
            count, precision = REPLICATIONS.parse(size), None
        if count * len(cells) > MAX_TASKS:
            raise InputError(f"Cells times replications can be up to {MAX_TASKS:,}, not {count * len(cells):,}.")
        run_id = compute_run_id(owner, {cell.key for cell in cells}, fresh)
        request = Request(run_id, owner, dict.fromkeys(cells, count), fresh, precision)
        self._refill_queue(request)
        if isinstance(self.executor, LocalExecutor):
            check_memory(list(request.queued_counts))
        try:
            self._record_run(request)
        except StoreError:
            if request.remaining_count:
                raise
        if not request.remaining_count:
            request.finished.set()
            return request
        with self._lock:
            for other in self._requests:
                if (other.run_id, other.counts, other.precision) == (run_id, request.counts, precision):
                    return other
            self._requests.insert(0, request)
        self._wakeup.set()
        return request

    def list_requests(self) -> list[Request]:
        """Return the requests that are in progress."""
        return list(self._requests)

    def predict_run_seconds(self, indices_by_cell: Mapping[Cell, Sized]) -> float:
        """Return the wall-clock time of these replications on otherwise idle workers."""
        slot_count = self._count_slots(cell for cell, indices in indices_by_cell.items() if indices)
        worker_count = max(1, min(sum(map(len, indices_by_cell.values())), slot_count))
        seconds = predict_core_seconds(self.store, indices_by_cell) / worker_count
        return seconds if count_idle_workers() else seconds + STARTUP_SECONDS

    def predict_remaining_seconds(self, request: Request) -> float:
        """Under round robin, another request delays this one by the smaller of their two amounts of work."""
        with self._lock:
            own_seconds = request.predict_core_seconds()
            core_seconds = sum(min(own_seconds, other.predict_core_seconds()) for other in self._requests)
            return core_seconds / max(1, len(self._chunks))

    def predict_queued_seconds(self, owner: str | None = None) -> float:
        """Return the core-seconds that `owner` has queued, or that all owners have if it is None."""
        with self._lock:
            return sum(request.predict_core_seconds() for request in self._requests if owner in (None, request.owner))

    def cancel_cells(self, owner: str, cells: Iterable[Cell]) -> None:
        """Remove `cells` from the requests of `owner`. Their computation continues if another owner requested them."""
        cancelled_cells = set(cells)
        with self._lock:
            for request in self.list_requests():
                if request.owner == owner:
                    request.remove_cells(cancelled_cells)
                    if not request.cells:
                        self._finish_request(request)

    def delete_run(self, run_id: str) -> None:
        """Cancel and delete a run. The rows of a cell remain while another run has that cell."""
        with self._lock:
            for request in self.list_requests():
                if request.run_id == run_id:
                    self._finish_request(request)
            # Otherwise a chunk in progress would store rows after the deletion.
            self._cancel_orphaned_chunks(grace_seconds=0)
            self._save_completed_chunks()
            self.store.delete_run(run_id)

    def submit_local_job(self, function: Callable[..., Any], *arguments: Any) -> Job:
        """Run `function(report_progress, *arguments)` on this machine. Its input and its result stay in memory."""
        return self._local_executor.submit(function, *arguments)

    def close(self) -> None:
        self._is_closed = True
        self._wakeup.set()
        self._thread.join()
        self._local_executor.close()
        for chunk in self._chunks:
            chunk.job.cancel()
        self.executor.close()
        with suppress(StoreError):
            self._save_completed_chunks()
        for request in self.list_requests():
            self._finish_request(request)

    def _run_loop(self) -> None:
        while not self._is_closed:
            self._wakeup.wait(POLL_SECONDS if self._requests or self._chunks else None)
            self._wakeup.clear()
            with self._lock:
                try:
                    self._cancel_orphaned_chunks(GRACE_SECONDS)
                    self._save_completed_chunks()
                    self._renew_claims()
                    self._update_requests()
                    self._dispatch_chunks()
                except Exception as error:  # The store or the cluster failed, and every waiter must be notified.
                    for request in self.list_requests():
                        self._finish_request(request, error)

    def _cancel_orphaned_chunks(self, grace_seconds: float) -> None:
        requested_cells = {cell for request in self._requests for cell in request.cells}
        for chunk in self._chunks:
            is_orphaned = requested_cells.isdisjoint(task.cell for task in chunk.tasks)
            if is_orphaned and time.monotonic() >= chunk.start_time + grace_seconds:
                chunk.job.cancel()

    def _save_completed_chunks(self) -> None:
        """A chunk that cannot be saved stays in the list, and is retried."""
        for chunk in list(self._chunks):
            job, request = chunk.job, chunk.request
            if not job.done():
                continue
            error = None if job.cancelled() else job.exception()
            rows = [] if job.cancelled() or error else job.result()
            self.store.save_results(chunk.tasks, rows)
            self._chunks.remove(chunk)
            for task, row in zip(chunk.tasks, rows, strict=False):
                # The cap limits the effect of a replication that compiled on the moving average.
                average = request.replication_seconds[task.cell]
                request.replication_seconds[task.cell] += 0.2 * (min(row.seconds, 3 * average) - average)
            request.lost_worker_count = request.lost_worker_count + 1 if isinstance(error, WorkerLostError) else 0
            if request.lost_worker_count >= MAX_LOST_WORKERS:
                message = (
                    f"{error} That happened {MAX_LOST_WORKERS} times in a row. Completed replications are kept. "
                    "Try fewer workers, a smaller n or a narrower network."
                )
                self._finish_request(request, ExecutionError(message))
            elif isinstance(error, Exception) and not request.lost_worker_count:
                self._finish_request(request, error)

    def _renew_claims(self) -> None:
        if self._chunks and (now := time.monotonic()) >= self._renewal_time:
            self.store.claim_tasks([task for chunk in self._chunks if now < chunk.stall_time for task in chunk.tasks])
            self._renewal_time = now + claims.LEASE_SECONDS / 3

    def _update_requests(self) -> None:
        """Requeue abandoned tasks, and finish the requests that are complete."""
        for request in self.list_requests():
            if request.in_progress:
                pending = self.store.find_pending(request.in_progress)
                running, abandoned = self._split_running(pending.unclaimed)
                request.in_progress = pending.claimed + running
                request.requeue_tasks(abandoned)
                request.blocking_pids = set() if running or request.queue else pending.holder_pids
            # The store is authoritative, since rows can be deleted or corrupted while a request runs.
            if not request.remaining_count:
                expected_counts = dict(request.counts)
                self._refill_queue(request)
                if any(index < expected_counts[cell] for cell, index in request.queue):
                    self.store.verify_file()  # A damaged index could hide the same rows forever.
                if request.remaining_count or request.counts != expected_counts:
                    self._record_run(request)
                if not request.remaining_count:
                    self._finish_request(request)

    def _split_running(self, tasks: list[Task]) -> tuple[list[Task], list[Task]]:
        """Return the `tasks` that are in this runner's chunks, and the others."""
        running = {task for chunk in self._chunks for task in chunk.tasks}
        return [task for task in tasks if task in running], [task for task in tasks if task not in running]

    def _dispatch_chunks(self) -> None:
        while self._requests and not self._is_closed and len(self._chunks) < (slot_count := self.executor.slot_count):
            request = next((request for request in self._requests if request.queue), None)
            if request is None:
                return
            running_cells = [task.cell for chunk in self._chunks for task in chunk.tasks]
            if len(self._chunks) >= self._count_slots([*running_cells, *request.queued_counts]):
                return
            tasks = request.pop_chunk(slot_count)
            request.in_progress += tasks
            if claimed := self.store.claim_tasks(self._split_running(tasks)[1]):
                self._submit_chunk(request, claimed)

    def _count_slots(self, cells: Iterable[Cell]) -> int:
        """Return the number of chunks of `cells` that may run at once. A cluster manages its own memory."""
        if not isinstance(self.executor, LocalExecutor):
            return self.executor.slot_count
        return min(self.executor.slot_count, max(1, count_fitting_workers(cells)))

    def _submit_chunk(self, request: Request, tasks: list[Task]) -> None:
        try:
            job = self.executor.submit(run_chunk, tasks, get_protocol_versions())
        except Exception:
            self.store.save_results(tasks, [])
            raise
        job.add_done_callback(lambda _: self._wakeup.set())
        now, seconds = time.monotonic(), sum(request.replication_seconds[task.cell] for task in tasks)
        self._chunks.append(_Chunk(request, tasks, job, now, now + STALL_SECONDS + STALL_FACTOR * seconds))
        # Round robin over the owners, and over each owner's requests.
        self._requests = sorted(self._requests, key=lambda other: (other.owner == request.owner, other is request))

    def _record_run(self, request: Request) -> None:
        self.store.record_run(request.run_id, request.owner, request.counts, fresh=request.fresh)

    def _refill_queue(self, request: Request) -> None:
        if request.precision:
            request.counts = plan_counts(self.store, request.cells, request.precision, fresh=request.fresh)
        request.fill_queue(self.store.find_missing(request.counts, fresh=request.fresh))
        for cell in request.queued_counts:
            request.replication_seconds[cell] = predict_replication_seconds(self.store, cell)

    def _finish_request(self, request: Request, error: Exception | None = None) -> None:
        if request in self._requests:
            self._requests.remove(request)
            request.error = error
            request.finished.set()
