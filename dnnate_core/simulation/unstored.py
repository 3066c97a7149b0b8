"""Replications of cells that may not be stored, because they hold a user's code that declares no version."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait

from dnnate_core.execution.executor import Executor, Job
from dnnate_core.protocols.registry import get_protocol_versions
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.replication import ReplicationRow, Task, run_chunk
from dnnate_core.simulation.request import CHUNK_SECONDS
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.stopping import Precision, RunSize

POLL_SECONDS = 0.25


def run_unstored(
    executor: Executor, cells: Sequence[Cell], size: RunSize, report_completed: Callable[[int], object]
) -> list[CellResult]:
    """Compute each cell up to a count or a precision. `report_completed` gets the size of each completed chunk."""
    rows: dict[Cell, dict[int, ReplicationRow]] = {cell: {} for cell in cells}
    while True:
        results, tasks = [CellResult.from_rows(cell, rows[cell]) for cell in cells], list[Task]()
        for result in results:
            count = size.plan_count(result.cell, result.rows) if isinstance(size, Precision) else size
            tasks += [Task(result.cell, index) for index in range(len(result.rows), count)]
        if not tasks:
            return results
        _compute_rows(executor, deque(sorted(tasks, key=lambda task: task.replication)), rows, report_completed)


def _compute_rows(
    executor: Executor,
    queue: deque[Task],
    rows: dict[Cell, dict[int, ReplicationRow]],
    report_completed: Callable[[int], object],
) -> None:
    """Run the tasks of `queue`, and add their results to `rows`."""
    latest_seconds: dict[Cell, float] = {}
    chunks: dict[Job, list[Task]] = {}
    try:
        while queue or chunks:
            while queue and len(chunks) < (slot_count := executor.slot_count):
                tasks = _pop_chunk(queue, latest_seconds, max_size=len(queue) // slot_count)
                chunks[executor.submit(run_chunk, tasks, get_protocol_versions())] = tasks
            if not chunks:  # A cluster has no workers while they start.
                time.sleep(POLL_SECONDS)
            wait(chunks, POLL_SECONDS, FIRST_COMPLETED)
            for job in [job for job in chunks if job.done()]:
                for (cell, index), row in zip(chunks.pop(job), job.result(), strict=True):
                    rows[cell][index], latest_seconds[cell] = row, row.seconds
                report_completed(len(job.result()))
    finally:
        for job in chunks:
            job.cancel()


def _pop_chunk(queue: deque[Task], latest_seconds: dict[Cell, float], max_size: int) -> list[Task]:
    """Take tasks for about CHUNK_SECONDS. A cell that has no timing yet fills a chunk."""
    chunk: list[Task] = []
    seconds = 0.0
    while not chunk or (len(chunk) < max_size and seconds < CHUNK_SECONDS):
        chunk.append(queue.popleft())
        seconds += latest_seconds.get(chunk[-1].cell, CHUNK_SECONDS)
    return chunk
