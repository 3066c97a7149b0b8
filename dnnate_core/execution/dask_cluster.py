"""Workers on a Dask cluster. Jobs carry all their input and output, so the workers need no shared disk."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from dnnate_core.errors import DnnateError, ExecutionError, InputError
from dnnate_core.execution.executor import Job, WorkerLostError
from dnnate_core.execution.serialisation import deserialise_value, serialise_value

CONNECT_TIMEOUT_SECONDS = 5
# A cluster has no workers while they restart or wait in a batch queue.
NO_WORKER_TIMEOUT_SECONDS = 120
POLL_SECONDS = 2


class DaskExecutor:
    """An `Executor` that submits to the Dask scheduler at `address`. Its jobs report no progress."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("scheduler needs Dask: install dnnate with its 'dask' extra.") from None
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ExecutionError(f"The Dask scheduler at {address!r} cannot be reached: {error}") from None
        self._address = address
        self._thread_count, self._last_poll_time, self._last_worker_time = 0, -float("inf"), time.monotonic()

    @property
    def slot_count(self) -> int:
        """Twice the current number of worker threads, so that each has its next job queued."""
        if (now := time.monotonic()) > self._last_poll_time + POLL_SECONDS:
            try:
                self._thread_count = sum(self._client.nthreads().values())
            except Exception as error:  # Dask has no common class for a closed client and a broken connection.
                raise ExecutionError(f"The connection to the Dask scheduler at {self._address!r} was lost.") from error
            if self._thread_count or now > self._last_poll_time + NO_WORKER_TIMEOUT_SECONDS:
                self._last_worker_time = now
            self._last_poll_time = now
        if now > self._last_worker_time + NO_WORKER_TIMEOUT_SECONDS:
            raise ExecutionError(f"The Dask scheduler at {self._address!r} has no workers.")
        return 2 * self._thread_count

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Job:
        job = Job()
        try:
            payload = serialise_value((function, arguments), "job")
        except ExecutionError as error:
            job.complete(error=error)
            return job
        future = self._client.submit(_run_job, payload, pure=False)
        job.add_done_callback(lambda _: future.release())
        future.add_done_callback(lambda _: _complete_job(job, future))
        return job

    def close(self) -> None:
        self._client.close()


def _run_job(payload: bytes) -> Any:
    function, arguments = deserialise_value(payload, "job")
    return function(lambda _progress: None, *arguments)


def _complete_job(job: Job, future: Any) -> None:
    from distributed import KilledWorker

    try:
        job.complete(future.result())
    except KilledWorker, MemoryError, CancelledError:
        job.complete(error=WorkerLostError("A Dask worker was killed or ran out of memory."))
    except DnnateError as error:
        job.complete(error=error)
    except Exception as error:
        advice = "Check that every worker has this version of dnnate."
        job.complete(error=ExecutionError(f"A Dask worker raised {type(error).__name__}: {error}. {advice}"))
