"""The controls and the progress of a run."""

from collections import Counter
from collections.abc import Callable, Sequence

import streamlit as st

from dnnate_core.errors import DnnateError
from dnnate_core.formatting import format_count, format_duration
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.request import Request
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.stopping import Precision, RunSize, plan_counts
from dnnate_core.ui import session
from dnnate_core.ui.fields import check_number_fields
from dnnate_core.ui.server import get_runner
from dnnate_core.ui.text import display_errors, render_error
from dnnate_core.ui.warm_up import warm_up_simulation

ERROR_KEY = "run error"


def render_run_button(
    cells: Sequence[Cell], size: RunSize, *, fresh: bool = False, randomise_seed: Callable[[], int] | None = None
) -> None:
    """Render Run with the predicted time. Call this in a horizontal container, before `render_live_results`.

    The button is never disabled and keeps its key: the click that leaves an edited field must reach it.

    Args:
        cells: The cells to compute.
        size: The number of replications of each, or their precision.
        fresh: Whether to ignore the precomputed replications.
        randomise_seed: Sets and returns a new seed. With it, the button draws new samples once all are computed.
    """
    runner = get_runner()
    missing = runner.store.find_missing(_plan_counts(cells, size, fresh), fresh=fresh)
    missing_count = sum(map(len, missing.values()))
    is_requested = all(_is_requested(cell, size, fresh) for cell, indices in missing.items() if indices)
    offers_new_samples = bool(randomise_seed) and not missing_count
    if st.button(
        "Run on new samples" if offers_new_samples else "Run",
        key="run",
        type="primary" if offers_new_samples or not is_requested else "secondary",
        icon=":material/play_arrow:",
        width=200 if randomise_seed else "content",
    ):
        try:
            check_number_fields()
            if randomise_seed and offers_new_samples:
                seed = randomise_seed()
                session.submit_request([cell.replace(seed=seed) for cell in cells], size, fresh=fresh)
            elif not is_requested:
                session.submit_request(cells, size, fresh=fresh)
        except DnnateError as error:
            st.session_state[ERROR_KEY] = error
        st.rerun()
    warm_up_simulation(cells)
    if not is_requested:
        duration = format_duration(runner.predict_run_seconds(missing))
        prefix = "At least " if isinstance(size, Precision) else ""
        st.caption(f"{prefix}{missing_count:,} to compute, in about {duration}.", width="content")
    elif offers_new_samples and isinstance(size, int):
        seconds = runner.predict_run_seconds(dict.fromkeys(cells, range(size)))
        st.caption(f"All computed already.  \nNew samples take about {format_duration(seconds)}.", width="content")
    else:
        st.caption("Running." if missing_count else "All computed already.", width="content")
    if refusal := st.session_state.pop(ERROR_KEY, None):
        render_error(refusal, title="Nothing was started")


def _is_requested(cell: Cell, size: RunSize, fresh: bool) -> bool:
    requests = [request for request in session.find_requests([cell]) if request.fresh == fresh]
    if isinstance(size, Precision):
        return any(request.precision and request.precision.mcse <= size.mcse for request in requests)
    return any(request.counts.get(cell, 0) >= size for request in requests)


def read_results(cells: Sequence[Cell], size: RunSize, *, fresh: bool = False) -> list[CellResult]:
    return _read_counts(plan_counts(get_runner().store, cells, size, fresh=fresh), fresh)


def _plan_counts(cells: Sequence[Cell], size: RunSize, fresh: bool) -> dict[Cell, int]:
    """A running request has planned its counts already, which saves a live page from repeating that."""
    for request in session.find_requests(cells):
        if (request.cells, request.precision, request.fresh) == (list(cells), size, fresh):
            return dict(request.counts)
    return plan_counts(get_runner().store, cells, size, fresh=fresh)


def _read_counts(counts: dict[Cell, int], fresh: bool) -> list[CellResult]:
    return [CellResult.from_store(get_runner().store, cell, count, fresh=fresh) for cell, count in counts.items()]


def render_live_results(
    cells: Sequence[Cell], size: RunSize, render: Callable[[list[CellResult], bool], None], *, fresh: bool = False
) -> None:
    """Call `render(results, is_running)` with the stored results, and again as they grow.

    The progress bar and Stop above them cover all of the visitor's runs, whatever settings the page now shows.
    """
    requests, is_running = session.list_requests(), bool(session.find_requests(cells))

    def render_results() -> None:
        with display_errors():
            render(_read_counts(_plan_counts(cells, size, fresh), fresh), is_running)

    def refresh_progress() -> None:
        if set(session.list_requests()) != set(requests):
            st.rerun()
        _render_progress(requests, cells)
        if is_running:
            render_results()

    for error in session.pop_errors():
        render_error(error)
    if requests:
        st.fragment(refresh_progress, run_every=session.get_refresh_seconds())()
    # Outside a fragment, a widget among the results reruns the whole page, which keeps its links current.
    if not (requests and is_running):
        render_results()


def _render_progress(requests: Sequence[Request], shown_cells: Sequence[Cell]) -> None:
    completed, total = _count_progress(requests)
    duration = format_duration(max(map(get_runner().predict_remaining_seconds, requests)))
    text = f"{completed:,} of {total:,} replications, about {duration} left"
    if other_count := sum(not set(request.cells) <= set(shown_cells) for request in requests):
        text += f", including {format_count(other_count, 'run')} with other settings"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(completed / max(1, total), text)
        st.button("Stop", key="stop", icon=":material/stop:", on_click=session.cancel_requests)
    if message := next(filter(None, (request.wait_message for request in requests)), None):
        st.caption(message)


def _count_progress(requests: Sequence[Request]) -> tuple[int, int]:
    """Return the completed and the requested replications. A cell in several requests counts once, at its largest."""
    progress: dict[tuple[Cell, bool], tuple[int, int]] = {}
    for request in requests:
        in_progress = Counter(task.cell for task in list(request.in_progress))
        for cell, count in request.counts.items():
            completed = max(0, count - request.queued_counts[cell] - in_progress[cell])
            progress[cell, request.fresh] = max(progress.get((cell, request.fresh), (0, 0)), (count, completed))
    return sum(completed for _, completed in progress.values()), sum(count for count, _ in progress.values())
