"""The list of stored runs, and the actions on the selected one."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from dnnate_core.formatting import format_count
from dnnate_core.paper.headline import FORMATS, build_headline_table
from dnnate_core.reporting.run_tables import describe_run_settings, describe_run_status, format_run_name
from dnnate_core.reporting.study_text import format_verdict
from dnnate_core.simulation.metrics import METRIC_LABELS, Summary, count_successes, select_leading_name
from dnnate_core.simulation.options import REPLICATIONS
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.runs import Run, RunEntry, select_largest_entries
from dnnate_core.ui import session
from dnnate_core.ui.downloads import render_result_downloads
from dnnate_core.ui.fields import render_number_field
from dnnate_core.ui.links import build_run_link
from dnnate_core.ui.results import render_table
from dnnate_core.ui.running import render_run_button
from dnnate_core.ui.server import get_runner
from dnnate_core.ui.text import display_errors, escape_markdown

# Holds a run's id, not its index, so that a new or a deleted run cannot move the selection to another.
SELECTION_KEY = "selected run"
ALL_RUNS = "all"
MAX_NAMED_RUNS = 5


def toggle_selection(run_id: str) -> None:
    st.session_state[SELECTION_KEY] = None if is_selected(run_id) else run_id


def is_selected(run_id: str) -> bool:
    return st.session_state.get(SELECTION_KEY) == run_id


def render_run(run: Run) -> None:
    """Render a run's name and results. A click on the name shows or hides the actions."""
    with st.container(border=True, key=f"card-{run.id}"):
        text_column, figures_column = st.columns([3, 2], vertical_alignment="center")
        with text_column, st.container(gap=None):
            st.button(
                f"**{escape_markdown(format_run_name(run.cells))}**",
                key=f"name {run.id}",
                type="tertiary",
                icon=":material/expand_more:" if is_selected(run.id) else ":material/chevron_right:",
                wrap=True,
                on_click=toggle_selection,
                args=(run.id,),
            )
            _render_details(run)
        with figures_column:
            if _is_running(run):  # The list is not refreshed, so its figures would be out of date.
                st.caption("Its results appear here when it ends or is stopped.")
            else:
                _render_figures([_read_summary(run, entry) for entry in run.entries])
        if is_selected(run.id):
            _render_actions(run)


def render_shared_actions(runs: Sequence[Run]) -> None:
    """Render the exports and the deletion, which apply to any number of runs, in a horizontal container."""
    store, entries = get_runner().store, select_largest_entries((run, entry) for run in runs for entry in run.entries)
    with st.popover("Export", icon=":material/download:"):
        render_result_downloads(lambda: [CellResult.from_run(store, run, entry) for run, entry in entries])
    if st.button("Delete", key=f"delete {hash(tuple(run.id for run in runs))}", icon=":material/delete:"):
        title = "Delete this run?" if len(runs) == 1 else f"Delete these {len(runs):,} runs?"
        st.dialog(title)(_confirm_deletion)(runs)


def _is_running(run: Run) -> bool:
    return any(request.run_id == run.id for request in session.list_requests())


def _render_details(run: Run) -> None:
    lines = filter(None, (describe_run_settings(run.cells), describe_run_status(run, is_running=_is_running(run))))
    st.caption("  \n".join(map(escape_markdown, lines)))


def _read_summary(run: Run, entry: RunEntry) -> Summary:
    cache_key = get_runner().store.path, run.id, run.requested_at, entry.cell.key, entry.completed_count
    return _summarise_entry(run, entry, cache_key)


@st.cache_data(max_entries=5000, show_spinner=False)
def _summarise_entry(_run: Run, _entry: RunEntry, cache_key: tuple) -> Summary:
    """Streamlit hashes only `cache_key`, since the names of the other parameters start with an underscore."""
    return CellResult.from_run(get_runner().store, _run, _entry).summary


def _render_figures(summaries: Sequence[Summary]) -> None:
    """Render each headline metric, or its range over several cells."""
    if not (summaries := [summary for summary in summaries if count_successes(summary)]):
        st.caption("No results.")
        return
    with st.container(gap="xxsmall"):
        with st.container(horizontal=True, gap="small"):
            for name in FORMATS:
                st.markdown(
                    f":small[:gray[{METRIC_LABELS[name]}]]  \n**{_format_range(summaries, name)}**", width="stretch"
                )
        if len(summaries) == 1:
            st.caption(f"Verdict on coverage: {format_verdict(summaries[0])}.")


def _format_range(summaries: Sequence[Summary], name: str) -> str:
    factor, places, unit = FORMATS[name]
    values = [factor * summary[select_leading_name(summary, name)] for summary in summaries]
    return " to ".join(dict.fromkeys(f"{value:z,.{places}f}{unit}" for value in (min(values), max(values))))


def _render_actions(run: Run) -> None:
    with st.container(horizontal=True):
        if (link := build_run_link(run)) and st.button("Open", key=f"open {run.id}", icon=":material/open_in_new:"):
            st.switch_page(link.page, query_params=link.query)
        render_shared_actions([run])
    if cells := run.rebuild_cells():
        largest_count = max(entry.requested_count for entry in run.entries)
        description = "The total number of replications for each combination of settings."
        setting = replace(REPLICATIONS, label="Extend to", default=largest_count, description=description)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            count = render_number_field(setting, f"count {run.id}", width=150)
            render_run_button(cells, count or largest_count, fresh=run.fresh)
    else:
        st.caption("This run cannot be opened or extended here: its design or its method is not available.")
    if len(run.entries) > 1:
        results = [CellResult.from_run(get_runner().store, run, entry) for entry in run.entries]
        render_table(build_headline_table(results), "The results of each combination of settings")


def _confirm_deletion(runs: Sequence[Run]) -> None:
    for run in runs[:MAX_NAMED_RUNS]:
        with st.container(gap=None):
            st.markdown(f"**{escape_markdown(format_run_name(run.cells))}**")
            _render_details(run)
    if len(runs) > MAX_NAMED_RUNS:
        st.markdown(f"And {format_count(len(runs) - MAX_NAMED_RUNS, 'other run')}.")
    st.markdown("This cannot be undone. Replications that come with dnnate, or that another run uses, are kept.")
    with st.container(horizontal=True):
        if st.button("Cancel"):
            st.rerun()
        if st.button("Delete for good", type="primary"):
            with display_errors():
                for run in runs:
                    get_runner().delete_run(run.id)
                st.session_state[SELECTION_KEY] = None
                st.rerun()
