"""The visitor's identity, requests and local jobs."""

import hashlib
import os
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from dnnate_core.errors import InputError
from dnnate_core.execution.addresses import is_loopback
from dnnate_core.execution.executor import Job
from dnnate_core.execution.local import count_usable_cores
from dnnate_core.simulation.adjustment import MIN_REPLICATIONS
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.metrics import compute_required_replications
from dnnate_core.simulation.quotas import MAX_LOCAL_JOBS, check_quotas
from dnnate_core.simulation.request import Request
from dnnate_core.simulation.stopping import Precision, RunSize
from dnnate_core.simulation.storage.schema import LOCAL_OWNER
from dnnate_core.ui.fields import check_number_fields
from dnnate_core.ui.server import COOKIE, get_runner

_job_owners: dict[Job, str] = {}  # Of the unfinished local jobs.


def is_shared() -> bool:
    """Return whether other people can reach this server."""
    return bool(os.environ.get("DNNATE_SHARED")) or not is_loopback(st.get_option("server.address") or "")


def get_owner() -> str:
    if not is_shared():
        return LOCAL_OWNER
    secret = st.context.cookies.get(COOKIE) or st.session_state.setdefault("visitor", secrets.token_urlsafe())
    return hashlib.sha256(secret.encode()).hexdigest()[:16]


def get_refresh_seconds() -> float:
    """Return the polling interval of a live page. It grows with the number of visitors who have a request."""
    return 1 + len({request.owner for request in get_runner().list_requests()}) // 4


def create_precision(mcse: float) -> Precision:
    """A quota needs a bound, so on a shared server a cell stops where counting a coverage of 95% would reach `mcse`."""
    if is_shared():
        return Precision(mcse, max(MIN_REPLICATIONS, compute_required_replications(mcse)))
    return Precision(mcse)


def submit_request(cells: Sequence[Cell], size: RunSize, *, fresh: bool = False) -> None:
    """Raise `InputError` while a field is invalid, since `cells` and `size` then hold its previous value."""
    check_number_fields()
    if is_shared():
        max_count = size.max_count if isinstance(size, Precision) else size
        check_quotas(get_runner(), get_owner(), cells, max_count, fresh=fresh)
    request = get_runner().submit_request(get_owner(), cells, size, fresh=fresh)
    st.session_state.setdefault("requests", []).append(request)


def list_requests() -> list[Request]:
    """Return all of this visitor's unfinished requests."""
    owner = get_owner()
    return [request for request in get_runner().list_requests() if request.owner == owner]


def cancel_requests() -> None:
    get_runner().cancel_cells(get_owner(), [cell for request in list_requests() for cell in request.cells])


def find_requests(cells: Sequence[Cell]) -> list[Request]:
    """Return this visitor's unfinished requests that include any of `cells`."""
    cell_set = set(cells)
    return [request for request in list_requests() if not cell_set.isdisjoint(request.cells)]


def pop_errors() -> list[Exception]:
    """Return the errors that ended this session's requests, each only once."""
    requests = st.session_state.get("requests", [])
    finished = [request for request in requests if request.finished.is_set()]
    st.session_state["requests"] = [request for request in requests if request not in finished]
    return [request.error for request in finished if request.error]


def count_visitor_slots() -> int:
    """Return the number of jobs among which a visitor's computation may be divided. A shared server allows one."""
    return 1 if is_shared() else min(count_usable_cores(), get_runner().executor.slot_count)


def submit_local_job(function: Callable[..., Any], *arguments: Any) -> Job:
    """Run `function(report_progress, *arguments)` in a worker. Only the job holds the result."""
    if is_shared() and list(_job_owners.values()).count(get_owner()) >= MAX_LOCAL_JOBS:
        raise InputError(
            f"On this shared server each visitor can have {MAX_LOCAL_JOBS} fits under way. Wait, or stop one."
        )
    job = get_runner().submit_local_job(function, *arguments)
    _job_owners[job] = get_owner()
    job.add_done_callback(lambda _: _job_owners.pop(job))
    return job
