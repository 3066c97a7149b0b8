"""Running cells to completion, with a progress bar, for the API and the commands."""

import sys
from collections.abc import Sequence

from tqdm import tqdm

from dnnate_core.errors import InputError
from dnnate_core.formatting import format_count, format_duration
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.options import PRECISION, REPLICATIONS
from dnnate_core.simulation.request import Request
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.runner import Runner
from dnnate_core.simulation.stopping import Precision, RunSize
from dnnate_core.simulation.storage.schema import LOCAL_OWNER
from dnnate_core.simulation.unstored import run_unstored

# A run that is predicted to take longer is announced with its time.
LONG_RUN_SECONDS = 30


def resolve_size(replications: int | None, precision: float | None) -> RunSize:
    if precision is None:
        return REPLICATIONS.default if replications is None else REPLICATIONS.parse(replications)
    if replications is not None:
        raise InputError("Give replications or precision, not both.")
    return Precision(PRECISION.parse(precision))


def run_cells(
    runner: Runner, cells: Sequence[Cell], size: RunSize, *, fresh: bool = False, progress: bool = True
) -> list[CellResult]:
    """Block until each cell has a count of replications or has reached a precision, and return the replications."""
    results = {}
    if storable_cells := [cell for cell in cells if cell.is_storable]:
        request = runner.submit_request(LOCAL_OWNER, storable_cells, size, fresh=fresh)
        _wait_for_request(runner, request, progress)
        for cell, count in request.counts.items():
            results[cell] = CellResult.from_store(runner.store, cell, count, fresh=fresh)
    if other_cells := [cell for cell in cells if not cell.is_storable]:
        with _create_progress_bar(None if isinstance(size, Precision) else size * len(other_cells), 0, progress) as bar:
            results |= {result.cell: result for result in run_unstored(runner.executor, other_cells, size, bar.update)}
    return [results[cell] for cell in cells]


def _wait_for_request(runner: Runner, request: Request, progress: bool) -> None:
    if not request.finished.is_set():
        seconds = runner.predict_run_seconds(runner.store.find_missing(request.counts, fresh=request.fresh))
        if progress and seconds > LONG_RUN_SECONDS:
            work = f"{format_count(request.remaining_count, 'replication')} will take about {format_duration(seconds)}"
            print(f"dnnate: {work}. If you stop the run, it resumes when repeated.", file=sys.stderr)
        total, has_announced_wait = request.total_count, False
        with _create_progress_bar(total, total - request.remaining_count, progress) as bar:
            while not request.finished.wait(0.1):
                bar.total = request.total_count  # It grows until a precision is reached.
                bar.update(max(0, bar.total - request.remaining_count - bar.n))
                if not has_announced_wait and (message := request.wait_message):
                    bar.write(f"dnnate: {message}", file=sys.stderr)
                    has_announced_wait = True
            bar.total = request.total_count
            bar.update(bar.total - request.remaining_count - bar.n)
    if request.error:
        raise request.error


def _create_progress_bar(total: int | None, initial: int, progress: bool) -> tqdm:
    # A log file gets an occasional line instead of a bar that is redrawn.
    interval = 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10
    return tqdm(total=total, initial=initial, unit=" replications", disable=not progress, mininterval=interval)
