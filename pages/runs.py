"""What have I computed, and what is still running?"""

from math import ceil

import streamlit as st

from dnnate_core.formatting import format_count, format_duration
from dnnate_core.reporting.run_tables import filter_runs, format_run_name
from dnnate_core.simulation.storage.schema import LOCAL_OWNER
from dnnate_core.ui import run_list, session
from dnnate_core.ui.server import get_runner
from dnnate_core.ui.text import escape_markdown, render_error

PAGE_SIZE = 10

st.title("Runs")
owner, runner = session.get_owner(), get_runner()
# Before the runs are read, so that a request that finishes in between causes a rerun.
requests = session.list_requests()
for error in session.pop_errors():
    render_error(error)
runs = runner.store.list_runs(None if owner == LOCAL_OWNER else owner)
if not runs:
    st.markdown("Runs that you start are listed here. They are kept, so you can reopen or extend them later.")
    st.page_link("pages/simulate.py", label="Start one on Simulate", icon=":material/casino:")
    st.stop()


@st.fragment(run_every=session.get_refresh_seconds() if requests else None)
def render_requests() -> None:
    for request in requests:
        if request.finished.is_set():
            st.rerun()
        cells, total = request.cells, request.total_count
        completed, seconds = total - request.remaining_count, runner.predict_remaining_seconds(request)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            text = f"{format_run_name(cells)}: {completed:,} of {total:,}, about {format_duration(seconds)} left"
            st.progress(max(0, completed / total), escape_markdown(text))
            if st.button("Stop", key=f"stop {id(request)}", icon=":material/stop:"):
                runner.cancel_cells(owner, cells)
                st.rerun()


st.markdown(
    f"You have {format_count(len(runs), 'run')}. Click a name to open, extend, export or delete that run.",
    help="A replication is one simulated sample with its 95% interval. Coverage is the share of intervals that "
    "contain the true effect, and bias is the mean error. Both are adjusted for luck where that applies.",
)
render_requests()
if len(runs) > 1:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = st.text_input("Search", placeholder="Search, such as: dropout", label_visibility="collapsed")
        runs = filter_runs(runs, query)
        is_selected = run_list.is_selected(run_list.ALL_RUNS)
        st.button(
            "Clear the selection" if is_selected else "Select all",
            key="select all",
            on_click=run_list.toggle_selection,
            args=(run_list.ALL_RUNS,),
        )
    if not runs:
        st.markdown("No run matches this search.")
    elif is_selected:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{format_count(len(runs), 'run')} selected**", width="content")
            run_list.render_shared_actions(runs)

list_container = st.container()
page_count = ceil(len(runs) / PAGE_SIZE)
# An extended run becomes the latest, so a change of the first run returns to the first page.
page = st.pagination(page_count, key=f"page {runs[0].id} {page_count}") if page_count > 1 else 1
with list_container:
    for run in runs[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]:
        run_list.render_run(run)
