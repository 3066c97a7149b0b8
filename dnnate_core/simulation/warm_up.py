"""Warm-up of idle workers, so that the first run of a cell waits for neither imports nor compilation."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from dnnate_core.execution.executor import Executor, ProgressCallback
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.replication import Task, run_tasks

# Skips the settings that a visitor passes through.
DELAY_SECONDS = 1.5
# A browser on this machine may still be drawing the page, so a warm-up then waits for a limited time for idle cores.
MAX_CPU_PERCENT, CPU_SAMPLE_SECONDS, IDLE_WAIT_SECONDS = 30, 0.5, 8.0
# A run waits for a warm-up in progress, so this limits the predicted time of its replications.
MAX_WARM_UP_SECONDS = 2.0
MAX_WORKER_COUNT, MAX_CELL_COUNT = 8, 3
# Replaces a larger n that would take too long. Most compiled code is the same for both.
REDUCED_ROW_COUNT = 4000


class WarmUpScheduler:
    """Runs one discarded replication of the latest cells in each worker of `executor`, unless `is_busy()`."""

    def __init__(self, executor: Executor, is_busy: Callable[[], bool]) -> None:
        self._executor, self._is_busy = executor, is_busy
        self._warm_cells: set[Cell] = set()
        self._timer: threading.Timer | None = None
        self._timer_lock, self._run_lock = threading.Lock(), threading.Lock()

    def schedule_cells(self, cells: Sequence[Cell]) -> None:
        """Warm up for `cells` after DELAY_SECONDS and once the machine is idle, unless this is called again first."""
        with self._timer_lock:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(DELAY_SECONDS, self._warm_up_when_idle, [cells])
            self._timer.daemon = True
            self._timer.start()

    def mark_warm(self, cells: Sequence[Cell]) -> None:
        """Record that the workers run `cells`, so that no warm-up repeats that work."""
        self._warm_cells.update(select_cells(cells))

    def warm_up_cells(self, cells: Sequence[Cell]) -> None:
        """Block until the warm-up ends. Its errors are ignored, since a run reports them."""
        if self._is_busy() or not self._run_lock.acquire(blocking=False):
            return
        try:
            if new_cells := [cell for cell in select_cells(cells) if cell not in self._warm_cells]:
                self._warm_cells.update(new_cells)
                job_count = min(MAX_WORKER_COUNT, self._executor.slot_count)
                jobs = [self._executor.submit(_run_cells, new_cells) for _ in range(job_count)]
                for job in jobs:
                    with suppress(Exception):
                        job.result()
        finally:
            self._run_lock.release()

    def _warm_up_when_idle(self, cells: Sequence[Cell]) -> None:
        deadline = time.monotonic() + IDLE_WAIT_SECONDS
        while self._timer is threading.current_thread():
            is_idle = psutil.cpu_percent(CPU_SAMPLE_SECONDS) <= MAX_CPU_PERCENT
            if is_idle or time.monotonic() >= deadline:
                self.warm_up_cells(cells)
                return


def select_cells(cells: Sequence[Cell]) -> list[Cell]:
    """Return the first few of `cells`, with a smaller n where needed, that fit in MAX_WARM_UP_SECONDS."""
    selected, remaining_seconds = [], MAX_WARM_UP_SECONDS
    for cell in cells[:MAX_CELL_COUNT]:
        for row_count in (cell.n, min(cell.n, REDUCED_ROW_COUNT)):
            seconds = cell.protocol.predict_seconds(cell.workload._replace(row_count=row_count))
            if seconds <= remaining_seconds:
                selected.append(cell.replace(n=row_count, seed=0))
                remaining_seconds -= seconds
                break
    return selected


def _run_cells(_report_progress: ProgressCallback, cells: Sequence[Cell]) -> None:
    list(run_tasks(Task(cell, 0) for cell in cells))
