"""The naive interval beside the right one, for a design with clusters, sampling weights or missing outcomes."""

import streamlit as st

from dnnate_core.designs.registry import COMPLEX_SAMPLE_DESIGNS
from dnnate_core.reporting.charts.naive_interval import plot_naive_comparison
from dnnate_core.reporting.naive_text import describe_naive_coverage
from dnnate_core.simulation.results import CellResult
from dnnate_core.ui.chart import render_chart_row
from dnnate_core.ui.form import SettingsForm


def check_sample_type(form: SettingsForm) -> None:
    """If the paper's protocol would refuse the design, offer the remedy and stop the page."""
    if form["design"] in COMPLEX_SAMPLE_DESIGNS and "paper" in form["protocol"]:
        protocols = list(dict.fromkeys("crossfit" if name == "paper" else name for name in form["protocol"]))
        st.info(
            "The paper's network needs independent, equally weighted and complete rows, which this design does not "
            "have. Cross-fitted networks allow for clusters, sampling weights and missing outcomes."
        )
        st.button("Use cross-fitted networks", type="primary", on_click=form.set_value, args=("protocol", protocols))
        st.stop()


def render_naive_comparison(result: CellResult) -> None:
    """Render nothing if the replications have no naive estimate."""
    if description := describe_naive_coverage(result):
        st.markdown(description)
        render_chart_row(plot_naive_comparison(result.rows, result.cell.truth), 2)
