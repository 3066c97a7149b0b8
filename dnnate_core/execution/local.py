"""Single-threaded worker processes on this machine.

They are plain subprocesses: TensorFlow is not safe to fork, and `multiprocessing` would run the user's script again.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from typing import IO, Any

import psutil

from dnnate_core.execution.executor import Job, WorkerLostError
from dnnate_core.execution.serialisation import deserialise_value, serialise_value

SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# The approximate memory of a worker that holds TensorFlow and a sample of the paper's size.
WORKER_BYTES = 2**30
# Long enough for consecutive calls in a script or a notebook to reuse their workers.
IDLE_TIMEOUT_SECONDS = 30.0
STDERR_TAIL_BYTES = 1000
EXIT_TIMEOUT_SECONDS = 5.0


def count_usable_cores() -> int:
    """Return the number of workers for which this process has both cores and memory."""
    return max(1, min(os.process_cpu_count() or 1, psutil.virtual_memory().total // WORKER_BYTES))


class _Worker:
    def __init__(self, *module_names: str) -> None:
        python_path = os.pathsep.join(map(os.path.abspath, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "dnnate_core.execution.worker", str(os.getpid()), *module_names],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | SINGLE_THREAD_ENVIRONMENT | {"PYTHONPATH": python_path},
            process_group=0,  # The parent handles Ctrl-C.
        )
        self.idle_timer: threading.Timer | None = None
        self._stderr_tail = b""
        self._stderr_reader = threading.Thread(target=self._read_stderr, args=(self.process.stderr,), daemon=True)
        self._stderr_reader.start()
        self._startup_reader = threading.Thread(target=self._wait_for_startup, daemon=True)
        self._startup_reader.start()

    @property
    def is_starting(self) -> bool:
        return self._startup_reader.is_alive()

    def run_job(self, job: Job, payload: bytes) -> tuple[str, bytes]:
        """Send `payload`, update `job.progress`, and return the kind and the payload of the final reply."""
        assert self.process.stdin and self.process.stdout
        self._stderr_tail = b""  # An earlier job may belong to another user.
        try:
            pickle.dump(payload, self.process.stdin)
            self.process.stdin.flush()
            self._startup_reader.join()
            while (reply := pickle.load(self.process.stdout))[0] == "progress":
                job.progress = deserialise_value(reply[1], "job's progress")
        except EOFError, OSError, pickle.UnpicklingError:  # On Windows a closed pipe raises OSError(EINVAL).
            raise WorkerLostError(self._describe_exit()) from None
        return reply

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        self.kill()
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with suppress(OSError):
                pipe.close()

    def _wait_for_startup(self) -> None:
        assert self.process.stdout
        with suppress(OSError, ValueError):  # The worker was closed.
            self.process.stdout.read(1)

    def _read_stderr(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                self._stderr_tail = (self._stderr_tail + chunk)[-STDERR_TAIL_BYTES:]

    def _describe_exit(self) -> str:
        self._stderr_reader.join(EXIT_TIMEOUT_SECONDS)
        message = "A worker crashed, was killed or ran out of memory."
        if stderr := self._stderr_tail.decode(errors="replace").strip():
            message += f" Its standard error ends with:\n{stderr}"
        return message


# Shared by every executor in this process.
_idle_workers: list[_Worker] = []
_lock = threading.Lock()


def count_idle_workers() -> int:
    """Return the number of workers that could begin a job at once."""
    return sum(not worker.is_starting for worker in list(_idle_workers))


def prestart_workers(*module_names: str, count: int = 1, idle_timeout: float | None = IDLE_TIMEOUT_SECONDS) -> None:
    """Start workers until `count` are idle. They import `module_names` while this process prepares their jobs."""
    for _ in range(count - len(_idle_workers)):
        _release_worker(_Worker(*module_names), idle_timeout)


def _acquire_worker() -> _Worker:
    with _lock:
        while _idle_workers:
            # The most recently used worker has the most compiled code.
            worker = min(reversed(_idle_workers), key=attrgetter("is_starting"))
            _idle_workers.remove(worker)
            if worker.idle_timer:
                worker.idle_timer.cancel()
            if worker.process.poll() is None:
                return worker
            worker.close()
    return _Worker()


def _release_worker(worker: _Worker, idle_timeout: float | None) -> None:
    with _lock:
        _idle_workers.append(worker)
        if idle_timeout is not None:
            worker.idle_timer = threading.Timer(idle_timeout, terminate_idle_workers, [worker])
            worker.idle_timer.daemon = True
            worker.idle_timer.start()


@atexit.register
def terminate_idle_workers(only: _Worker | None = None) -> None:
    """Terminate every idle worker, or the worker `only` if it is idle."""
    with _lock:
        for worker in [worker for worker in _idle_workers if only in (None, worker)]:
            _idle_workers.remove(worker)
            worker.close()


class LocalExecutor:
    """An `Executor` whose workers start on demand and exit with this process.

    Args:
        slot_count: The maximum number of concurrent jobs. The default is `count_usable_cores()`.
        idle_timeout: The seconds after which an idle worker is terminated, or None to keep it.
    """

    def __init__(self, slot_count: int | None = None, idle_timeout: float | None = IDLE_TIMEOUT_SECONDS) -> None:
        self.slot_count = slot_count or count_usable_cores()
        self._idle_timeout = idle_timeout
        self._free_slots = threading.Semaphore(self.slot_count)
        self._jobs: set[Job] = set()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Job:
        job = Job()
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        threading.Thread(target=self._complete_job, args=(job, (function, arguments)), daemon=True).start()
        return job

    def close(self) -> None:
        for job in list(self._jobs):
            job.cancel()

    def _complete_job(self, job: Job, call: tuple) -> None:
        with self._free_slots:
            if job.done():
                return
            try:
                kind, payload = self._run_in_worker(job, serialise_value(call, "job"))
                value = deserialise_value(payload, f"job's {kind}")
            except Exception as error:
                kind, value = "error", error
        job.complete(**{kind: value})

    def _run_in_worker(self, job: Job, payload: bytes) -> tuple[str, bytes]:
        worker, is_running = _acquire_worker(), True

        def kill_if_running(_: object) -> None:
            with _lock:
                if is_running:
                    worker.kill()

        job.add_done_callback(kill_if_running)
        try:
            reply = worker.run_job(job, payload)
        except BaseException:
            worker.close()
            raise
        finally:
            with _lock:
                is_running = False
        _release_worker(worker, self._idle_timeout)
        return reply
