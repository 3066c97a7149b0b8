"""The search for a sample size on a page. It advances while the page is open, and resumes from the store."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dnnate_core.formatting import format_duration
from dnnate_core.reporting import power_text
from dnnate_core.reporting.charts.power import plot_power_curve, plot_provisional_curve
from dnnate_core.reporting.output import format_csv
from dnnate_core.reporting.study_text import format_power_command
from dnnate_core.simulation.cell import SAMPLE_SIZE, Cell
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.power import PowerSolution, PowerStep, search_sample_size
from dnnate_core.ui import session
from dnnate_core.ui.chart import render_chart
from dnnate_core.ui.downloads import render_download
from dnnate_core.ui.running import read_results, render_live_results
from dnnate_core.ui.server import get_runner
from dnnate_core.ui.text import escape_markdown
from dnnate_core.ui.warm_up import warm_up_simulation

STATE_KEY = "sample size search"
DEFINITIONS = (
    "Power is the chance that the 95% interval excludes zero. It is measured on replications, that is, simulated "
    "samples, and a Monte Carlo interval shows how far other samples could move a figure."
)


@dataclass
class _Search:
    cell: Cell
    target_power: float
    is_started: bool = False
    submitted_step: PowerStep | None = None
    solution: PowerSolution | None = None


def render_sample_size(settings: Mapping[str, Any], target_power: float, controls: DeltaGenerator) -> None:
    """Render the solution, or the search for it. Its button is added to the horizontal container `controls`."""
    if not settings["effect"]:
        st.info("No number of rows detects an effect of zero. Enter the smallest effect that would matter to you.")
        render_live_results([], 1, lambda *_: None)  # The progress of runs with other settings.
        return
    cell, search = build_cell(**settings), st.session_state.get(STATE_KEY)
    if search is None or (search.cell, search.target_power) != (cell, target_power):
        search = st.session_state[STATE_KEY] = _Search(cell, target_power)
    outcome = search.solution or _replay_search(search)
    if isinstance(outcome, PowerStep):
        _render_step(search, outcome, controls)
        return
    search.solution = outcome
    render_live_results([], 1, lambda *_: None)  # The progress of runs with other settings.
    st.markdown(f"**{escape_markdown(power_text.describe_sample_size(outcome))}**")
    if warning := power_text.describe_invalid_test(outcome):
        st.warning(escape_markdown(warning), icon=":material/warning:")
    render_chart(plot_power_curve(outcome))
    st.caption(f"{escape_markdown(power_text.describe_power_method(outcome))} {DEFINITIONS}")
    st.code(format_power_command(settings, target_power), language="bash", wrap_lines=True)
    render_download("Power curve CSV", "power.csv", lambda: format_csv(outcome.curve))


def _replay_search(search: _Search) -> PowerStep | PowerSolution:
    """Return the solution, or the first step whose replications are not all stored."""
    steps = search_sample_size(search.cell, search.target_power)
    try:
        step = next(steps)
        while len((result := read_results([step.cell], step.replication_count)[0]).rows) == step.replication_count:
            step = steps.send(result)
    except StopIteration as end:
        return end.value
    return step


def _render_step(search: _Search, step: PowerStep, controls: DeltaGenerator) -> None:
    if not session.find_requests([step.cell]):
        if search.submitted_step == step:  # It was stopped, or it failed.
            search.is_started = False
        if search.is_started or controls.button("Find the sample size", type="primary", icon=":material/play_arrow:"):
            search.is_started, search.submitted_step = True, step
            session.submit_request([step.cell], step.replication_count)
            st.rerun()
        seconds = get_runner().predict_run_seconds({step.cell: range(step.replication_count)})
        controls.caption(f"This step takes about {format_duration(seconds)}.", width="content")
    warm_up_simulation([step.cell])
    assert SAMPLE_SIZE.bounds
    is_minimum = step.cell.n == SAMPLE_SIZE.bounds[0]
    guess = f"{step.cell.n:,} rows or fewer" if is_minimum else f"about {step.cell.n:,} rows"
    st.markdown(
        f"**The best guess so far is {guess}.** Fitting the chosen method to {step.replication_count} simulated "
        "samples of that size will confirm or correct it."
    )
    render_live_results([step.cell], step.replication_count, lambda *_: None)
    if not is_minimum:
        render_chart(plot_provisional_curve(step.cell.n, search.target_power))
    st.caption(DEFINITIONS)
