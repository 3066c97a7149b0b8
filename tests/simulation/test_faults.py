"""Fault injection into real commands and workers. No replication may be lost or duplicated, and no process leaked."""

import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

from dnnate_core import simulate
from dnnate_core.reporting import study_text
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.runner import Runner
from dnnate_core.simulation.store import Store

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="These faults are made with POSIX signals and limits")
COUNT = 200


@pytest.fixture(scope="module")
def reference():
    return {}


@pytest.fixture
def assert_resumes(fast_settings, reference, tmp_path, monkeypatch):
    """Complete the run, and compare it with an uninterrupted one."""

    def compare_with_reference():
        resumed = simulate(**fast_settings, replications=COUNT).replications
        if not reference:
            monkeypatch.setenv("DNNATE_HOME", str(tmp_path / "reference"))
            reference["rows"] = simulate(**fast_settings, replications=COUNT).replications
        pd.testing.assert_frame_equal(resumed, reference["rows"], check_exact=True)

    return compare_with_reference


def start_command(settings, prelude=""):
    argv = [*study_text.format_command(settings, COUNT).split()[1:], "--workers", "1"]
    program = f"{prelude}\nfrom dnnate_core.cli import main\nraise SystemExit(main({argv}))"
    return psutil.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def count_stored(settings):
    return len(Store().read_rows(build_cell(**settings).key))


def wait_for_rows(process, settings):
    while not count_stored(settings):
        assert process.poll() is None
        time.sleep(0.02)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (9, -9)])
def test_command_that_is_stopped_or_killed_resumes(fast_settings, assert_resumes, number, status):
    # A shell that runs the tests in the background passes on an ignored SIGINT.
    process = start_command(fast_settings, "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)")
    wait_for_rows(process, fast_settings)
    workers, before = process.children(), count_stored(fast_settings)
    process.send_signal(number)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in errors) == (status, False)
    _, alive = psutil.wait_procs(workers, timeout=5)
    assert workers
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    assert before <= count_stored(fast_settings) < COUNT
    assert_resumes()


def test_killed_worker_loses_no_replication(fast_settings, assert_resumes):
    process = start_command(fast_settings)
    wait_for_rows(process, fast_settings)
    process.children()[0].kill()
    process.communicate(timeout=120)
    assert (process.returncode, count_stored(fast_settings)) == (0, COUNT)
    assert_resumes()


def test_two_commands_and_the_dashboards_runner_share_one_cell(fast_settings, assert_resumes):
    commands = [start_command(fast_settings), start_command(fast_settings)]
    wait_for_rows(commands[0], fast_settings)
    with Runner.open(1) as dashboard:
        assert dashboard.submit_request("visitor", [build_cell(**fast_settings)], COUNT).finished.wait(120)
    first, second = (command.communicate(timeout=120)[0] for command in commands)
    assert first == second != ""
    assert_resumes()


def test_full_disk_gives_one_message_and_keeps_what_was_saved(fast_settings, assert_resumes):
    simulate(**fast_settings, replications=20)
    limit = Store().path.stat().st_size + 30_000
    process = start_command(
        fast_settings, f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    )
    _, errors = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in errors) == (1, False)
    assert "free space" in errors
    assert 20 <= count_stored(fast_settings) < COUNT
    assert_resumes()


def test_read_only_store_can_be_read_and_refuses_new_work(fast_settings, home):
    simulate(**fast_settings, replications=COUNT)
    # Root ignores permissions, so there the command drops its capabilities first.
    drop_capabilities = (
        "import ctypes, os\n"
        "if os.geteuid() == 0: ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522), (ctypes.c_uint32 * 6)())"
    )
    Store().path.chmod(0o444)
    home.chmod(0o555)
    reader, writer = (
        start_command(fast_settings, drop_capabilities),
        start_command(fast_settings | {"seed": 1}, drop_capabilities),
    )
    assert "Coverage" in reader.communicate(timeout=60)[0]
    assert "cannot be written" in writer.communicate(timeout=60)[1]
    assert (reader.returncode, writer.returncode) == (0, 1)
