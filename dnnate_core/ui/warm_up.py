"""The warm-up of this machine's workers while a visitor reads a page."""

from collections.abc import Sequence
from functools import cache

from dnnate_core.analysis.prestart import prestart_fit_workers
from dnnate_core.execution.local import LocalExecutor
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.runner import Runner
from dnnate_core.simulation.warm_up import WarmUpScheduler
from dnnate_core.ui import session
from dnnate_core.ui.server import get_runner, is_serving


def warm_up_simulation(cells: Sequence[Cell]) -> None:
    """Schedule the imports and the compilation that a run of `cells` needs. This returns immediately."""
    if not (is_serving.is_set() and isinstance(get_runner().executor, LocalExecutor)):
        return
    if session.find_requests(cells):
        _get_scheduler(get_runner()).mark_warm(cells)
    elif not session.list_requests():
        _get_scheduler(get_runner()).schedule_cells(cells)


def warm_up_analysis() -> None:
    """Start a worker for the fit of a table. Call this at the end of a page, so that it does not delay the page."""
    if is_serving.is_set():
        prestart_fit_workers(idle_timeout=None)


@cache
def _get_scheduler(runner: Runner) -> WarmUpScheduler:
    return WarmUpScheduler(runner.executor, lambda: bool(runner.list_requests()) or not is_serving.is_set())
