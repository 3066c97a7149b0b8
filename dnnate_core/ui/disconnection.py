"""The cancellation of jobs whose browser tab has gone, since their results are then unreachable."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait

from dnnate_core.errors import ExecutionError
from dnnate_core.execution.executor import Job
from dnnate_core.ui.streamlit_internals import create_connection_check

# A closed tab cannot be told from a network outage, so a job outlasts a disconnection of this length.
DISCONNECT_TIMEOUT_SECONDS = 30.0
POLL_SECONDS = 1.0


def stop_on_disconnect(jobs: Sequence[Job]) -> None:
    """End `jobs` with an error once the current session has been disconnected for `DISCONNECT_TIMEOUT_SECONDS`."""
    threading.Thread(target=watch_connection, args=(jobs, create_connection_check()), daemon=True).start()


def watch_connection(jobs: Sequence[Job], is_connected: Callable[[], bool]) -> None:
    last_connected_time = time.monotonic()
    while wait([job for job in jobs if not job.done()], POLL_SECONDS).not_done:
        if is_connected():
            last_connected_time = time.monotonic()
        elif time.monotonic() >= last_connected_time + DISCONNECT_TIMEOUT_SECONDS:
            message = f"The work was stopped, because the connection was lost for {DISCONNECT_TIMEOUT_SECONDS:g} s."
            for job in jobs:
                job.complete(error=ExecutionError(message))
