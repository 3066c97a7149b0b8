"""The comparison of several protocols on the same samples."""

from collections.abc import Sequence

import streamlit as st

from dnnate_core.protocols.rivals import RIVAL_NAMES
from dnnate_core.reporting import comparison
from dnnate_core.reporting.charts.comparison import plot_methods
from dnnate_core.settings import Setting, define_range
from dnnate_core.simulation.comparison import read_measured_seconds
from dnnate_core.simulation.grid import MAX_CELLS
from dnnate_core.simulation.results import CellResult
from dnnate_core.ui.chart import render_chart
from dnnate_core.ui.form import SettingsForm
from dnnate_core.ui.results import ERROR_EXPLANATION, render_table
from dnnate_core.ui.server import get_runner
from dnnate_core.ui.text import escape_markdown

REFERENCE = Setting("reference", "Paired differences from", 1, "The method to subtract.", define_range(1, MAX_CELLS))


def render_rivals_toggle(form: SettingsForm) -> None:
    """Render a toggle that adds all the rivals to the form's protocols, or removes them."""
    key, protocols = "compare with rivals", form["protocol"]

    def update_protocols() -> None:
        others = [name for name in protocols if name not in RIVAL_NAMES]
        form.values["protocol"] = [*others, *RIVAL_NAMES] if st.session_state[key] else others or protocols[:1]

    st.session_state[key] = set(RIVAL_NAMES) <= set(protocols)
    description = "Adds least squares, the lasso and boosting, on the same samples."
    st.toggle("Compare with other methods", key=key, help=description, on_change=update_protocols)


def render_comparison(form: SettingsForm, results: Sequence[CellResult]) -> None:
    """Compare the methods. `form` keeps the setting `REFERENCE`."""
    methods = comparison.label_methods(results)
    st.markdown(escape_markdown(comparison.describe_comparison(methods)))
    render_chart(plot_methods({label: result.rows for label, result in methods.items()}, results[0].cell.truth))
    render_comparison_table(results)
    labels = dict(enumerate(methods, start=1))
    reference_label = labels[
        form.render_widget(REFERENCE.name, choices=list(labels), format_func=labels.get, width=300)
    ]
    render_table(comparison.build_differences_table(methods, reference_label), "Each method minus the chosen one")
    st.caption("A difference compares two methods sample by sample, so most of the samples' luck cancels.")


def render_comparison_table(results: Sequence[CellResult]) -> None:
    timings = [read_measured_seconds(get_runner().store, result.cell) for result in results]
    table = comparison.build_comparison_table(comparison.label_methods(results), timings)
    render_table(table, "Bias, RMSE, interval length, coverage and seconds of each method")
    st.caption(
        f"RMSE is the root mean squared error. {ERROR_EXPLANATION} Bias and coverage are adjusted for luck where that "
        "applies. Seconds are for one sample on the machine that computed it; ≈ marks a prediction."
    )
