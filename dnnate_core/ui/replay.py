"""The replay of a selected replication."""

from math import isclose

import streamlit as st

from dnnate_core.execution.executor import Job
from dnnate_core.reporting.charts.coverage import build_interval_frame
from dnnate_core.reporting.charts.replay import plot_replay
from dnnate_core.settings import Setting, define_range
from dnnate_core.simulation.options import MAX_REPLICATIONS
from dnnate_core.simulation.replay import Replay, replay_replication
from dnnate_core.simulation.results import CellResult
from dnnate_core.ui import session
from dnnate_core.ui.chart import render_chart
from dnnate_core.ui.form import SettingsForm
from dnnate_core.ui.text import display_errors

REPLAY = Setting(
    "replay", "Replication number", None, "The replication to fit again.", define_range(0, MAX_REPLICATIONS - 1)
)


def render_replay_card(form: SettingsForm, result: CellResult) -> None:
    """Render the replay that `form` has as its setting `REPLAY`, and a field for its number. It fits half a page."""
    with st.card("Look inside one replication", height="content") as card:
        with card.header_extras:
            index = form.render_widget(REPLAY.name, label_visibility="collapsed", placeholder="Number", width=110)
        render_replay(result, index)


def render_replay(result: CellResult, index: int | None) -> None:
    estimates = result.rows.set_index("replication")["estimate"].dropna()
    if index is None or index not in estimates:
        prefix = "" if index is None else f"Replication {index:,} has no estimate here. "
        last_index = result.rows["replication"].max()
        st.caption(f"{prefix}Click an interval, or enter a number from 0 to {last_index:,}, to fit its sample again.")
        return
    truth = result.cell.truth
    interval = build_interval_frame(result.rows, truth).set_index("replication").loc[index]
    verb = ":blue[**covers**]" if interval["low"] <= truth <= interval["high"] else ":orange[**misses**]"
    st.markdown(
        f"Replication {index:,} gives {interval['low']:.3f} to {interval['high']:.3f}, which {verb} the true effect, "
        f"{truth:.3f}."
    )
    with display_errors():
        job = _get_or_submit_job(result, index)
        if job.done():
            _render_result(job.result(), estimates[index])
        else:
            _poll_job(job)


def _get_or_submit_job(result: CellResult, index: int) -> Job:
    task_id, job = st.session_state.get("replay", (None, None))
    if task_id != (result.key, index) or job.cancelled():
        if job:
            job.cancel()
        job = session.submit_local_job(replay_replication, result.cell, index)
        st.session_state["replay"] = (result.key, index), job
    return job


@st.fragment(run_every=0.3)
def _poll_job(job: Job) -> None:
    if job.done():
        st.rerun()
    st.info("Drawing that sample and fitting it again…", icon="spinner")


def _render_result(replay: Replay, stored_estimate: float) -> None:
    estimate = replay.estimate
    steps = plot_replay(replay)
    label = st.segmented_control(
        "Step", list(steps), default=next(iter(steps)), required=True, label_visibility="collapsed"
    )
    st.caption(steps[label].explanation)
    for chart in steps[label].charts:
        render_chart(chart)
    text = f"The stored estimate is {stored_estimate:.5f} and the recomputed one is {estimate.value:.5f}."
    if not isclose(estimate.value, stored_estimate, rel_tol=1e-6):  # Precomputed rows have seven digits.
        text += " The sample is the same, but another processor or library version rounds differently, and training"
        text += " magnifies that."
    st.caption(text)
