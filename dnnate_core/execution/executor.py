"""The common interface of local workers and clusters."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, Protocol

from dnnate_core.errors import ExecutionError

type ProgressCallback = Callable[[Any], None]


class WorkerLostError(ExecutionError):
    """A worker died or ran out of memory. A retry of the same job may succeed."""


class Job(Future):
    """A future that holds the last reported `progress`, and that `cancel` stops even while it runs."""

    progress: Any = None

    def complete(self, result: Any = None, error: BaseException | None = None) -> None:
        """Set `error` if it is given, and otherwise `result`. A cancelled job is left unchanged."""
        with suppress(InvalidStateError):
            if error is None:
                self.set_result(result)
            else:
                self.set_exception(error)


class Executor(Protocol):
    @property
    def slot_count(self) -> int:
        """The number of concurrent jobs that keeps every worker busy."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Job:
        """Run `function(report_progress, *arguments)` in a worker. `report_progress` accepts any picklable value."""

    def close(self) -> None:
        """Cancel every job."""


def list_errors(jobs: Iterable[Job]) -> list[Exception]:
    """Return the exceptions that ended any of `jobs`. A cancellation is not one."""
    exceptions = [job.exception() for job in jobs if job.done() and not job.cancelled()]
    return [error for error in exceptions if isinstance(error, Exception)]


def compute_mean_progress(jobs: Sequence[Job]) -> float:
    """Return the completed fraction of `jobs`, each of which reports its own as its progress."""
    return sum(job.progress or 0 for job in jobs) / len(jobs)
