"""Replications that are kept in memory and never stored, for cells that contain private data."""

from collections.abc import Callable, Sequence

from dnnate_core.execution.executor import Job, ProgressCallback, list_errors
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.replication import Task, run_tasks
from dnnate_core.simulation.results import CellResult


class InMemoryRun:
    """The replications `indices` of `cell`, divided among `job_count` jobs. The results do not depend on that count."""

    def __init__(self, submit: Callable[..., Job], cell: Cell, indices: Sequence[int], job_count: int = 1) -> None:
        self.cell, self.replication_count = cell, len(indices)
        partitions = [indices[offset::job_count] for offset in range(min(job_count, len(indices)))]
        self.jobs = [submit(_run_replications, cell, partition) for partition in partitions]

    @property
    def completed_count(self) -> int:
        return sum(len(job.progress or ()) for job in self.jobs)

    @property
    def is_running(self) -> bool:
        return not all(job.done() for job in self.jobs)

    @property
    def errors(self) -> list[Exception]:
        """The exceptions that ended jobs. A failed replication is a row, and not one of these."""
        return list_errors(self.jobs)

    def cancel(self) -> None:
        for job in self.jobs:
            job.cancel()

    def get_result(self) -> CellResult:
        """Return the replications that have completed so far."""
        return CellResult.from_rows(self.cell, {index: row for job in self.jobs for index, row in job.progress or ()})


def _run_replications(report_progress: ProgressCallback, cell: Cell, indices: Sequence[int]) -> None:
    """Send the rows as progress, so that a cancelled run keeps those that are complete."""
    rows = []
    for index, row in zip(indices, run_tasks(Task(cell, index) for index in indices), strict=True):
        rows.append((index, row))
        report_progress(rows)
