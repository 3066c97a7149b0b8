import time

import pytest

from dnnate_core.errors import ExecutionError
from dnnate_core.execution.executor import Job
from dnnate_core.ui import disconnection


@pytest.mark.parametrize(("outage_seconds", "is_stopped"), [(1, False), (29, False), (31, True)])
def test_job_is_stopped_with_a_message_only_after_a_long_outage(monkeypatch, outage_seconds, is_stopped):
    job, states = Job(), ([False] * outage_seconds + [True]) * 2

    def is_connected():
        if not states:
            job.complete("result")
        return states.pop(0) if states else True

    monkeypatch.setattr(disconnection, "POLL_SECONDS", 0)
    monkeypatch.setattr(time, "monotonic", lambda: -len(states))
    disconnection.watch_connection([job], is_connected)
    assert isinstance(job.exception(), ExecutionError) == is_stopped
