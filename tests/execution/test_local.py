import errno
import os
import subprocess
import sys
import threading
import time

import psutil
import pytest

from dnnate_core.errors import ExecutionError, InputError
from dnnate_core.execution import local
from dnnate_core.execution.executor import WorkerLostError
from dnnate_core.execution.local import LocalExecutor

# The jobs are lambdas, which cloudpickle sends by value, so a worker does not import this module.


class FailsToUnpickle:
    def __reduce__(self):
        return __import__, ("missing_module",)


def run_job(function, *arguments, **options):
    return LocalExecutor(1, **options).submit(function, *arguments).result(60)


def test_worker_is_reused_after_job_that_prints():
    first_pid = run_job(lambda _: print("x" * 200_000, flush=True) or os.getpid())
    assert run_job(lambda _: os.getpid()) == first_pid != os.getpid()


def test_prestarted_worker_has_imported_modules_and_takes_next_job():
    local.terminate_idle_workers()
    local.prestart_workers("missing_module", "colorsys")
    assert run_job(lambda _: "colorsys" in sys.modules)


def test_starting_worker_is_not_idle_and_is_the_last_choice(tmp_path, monkeypatch):
    local.terminate_idle_workers()
    (tmp_path / "slow_module.py").write_text("import time; time.sleep(600)")
    monkeypatch.syspath_prepend(tmp_path)
    warm_pid = run_job(lambda _: os.getpid())
    local.prestart_workers("slow_module", count=2)
    assert local.count_idle_workers() == 1
    assert run_job(lambda _: os.getpid()) == warm_pid
    local.terminate_idle_workers()


def test_cancel_terminates_worker():
    job = LocalExecutor(1).submit(lambda report_progress: report_progress(os.getpid()) or time.sleep(600))
    while job.progress is None:
        time.sleep(0.01)
    assert job.cancel()
    assert not psutil.pid_exists(job.progress)


def test_idle_worker_exits_after_timeout():
    local.terminate_idle_workers()
    process = psutil.Process(run_job(lambda _: os.getpid(), idle_timeout=0.5))
    process.wait(30)
    assert not process.is_running()


@pytest.mark.parametrize(
    ("function", "error_type", "pattern"),
    [
        (lambda _: bytearray(2**60), WorkerLostError, "MemoryError"),
        (lambda _: os._exit(9), WorkerLostError, "killed"),
        (lambda _: 1 / 0, ExecutionError, "ZeroDivisionError"),
        (lambda _: (_ for _ in ()).throw(InputError("d must be")), InputError, "d must be"),
        (threading.Lock(), ExecutionError, "job cannot be pickled"),
        (FailsToUnpickle(), ExecutionError, "job cannot be unpickled.*missing_module"),
        (lambda _: threading.Lock(), ExecutionError, "result cannot be pickled"),
    ],
)
def test_job_error_reaches_caller_and_next_job_runs(function, error_type, pattern):
    with pytest.raises(error_type, match=pattern) as raised:
        run_job(function)
    assert raised.type is error_type
    assert run_job(lambda _, factor: 6 * factor, 7) == 42


def test_worker_lost_error_has_bounded_tail_of_standard_error():
    with pytest.raises(WorkerLostError, match=r"x+ fatal$") as raised:
        run_job(lambda _: os.write(2, b"x" * 50_000 + b" fatal") and os._exit(1))
    assert len(str(raised.value)) < 2 * local.STDERR_TAIL_BYTES


def test_closed_pipe_on_windows_raises_worker_lost_error(monkeypatch):
    def write_to_closed_pipe(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(local.pickle, "dump", write_to_closed_pipe)
    monkeypatch.setattr(local, "EXIT_TIMEOUT_SECONDS", 0)
    with pytest.raises(WorkerLostError):
        run_job(lambda _: None)


def test_busy_worker_exits_when_parent_is_killed():
    script = (
        "import os, time; from dnnate_core.execution.local import LocalExecutor\n"
        "job = LocalExecutor(1).submit(lambda report: report(os.getpid()) or time.sleep(600))\n"
        "while job.progress is None: time.sleep(0.01)\n"
        "print(job.progress, flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        deadline = time.monotonic() + 30
        with pytest.raises(psutil.NoSuchProcess):
            while time.monotonic() < deadline:
                if worker.status() == psutil.STATUS_ZOMBIE:
                    raise psutil.ZombieProcess(worker.pid)
                time.sleep(0.05)
