"""The components that show a cell and its replications."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from dnnate_core.designs.design import Design
from dnnate_core.designs.formula.setting import get_design_name, is_formula_text
from dnnate_core.paper.headline import build_headline_figures, build_headline_table
from dnnate_core.paper.published import find_published
from dnnate_core.reporting import study_tables, study_text
from dnnate_core.reporting.adjustment_text import explain_adjustment
from dnnate_core.reporting.charts import coverage
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.metrics import CoverageVerdict, classify_coverage, is_adjusted
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.stopping import RunSize
from dnnate_core.ui.chart import render_chart_row
from dnnate_core.ui.text import escape_markdown

# The settings that a design's formulas do not show.
MODIFIER_SETTINGS = ("noise", "nonlinearity", "selection", "share_treated", "confounder")
HEADLINE_DESCRIPTIONS = {
    "coverage": ("Coverage", "The share of 95% intervals that contain the true effect. It should be 95%."),
    "bias": ("Bias", "The mean estimate minus the true effect. It should be near zero."),
    "interval_length": ("Interval length", "The mean length of the 95% interval. If it covers, shorter is better."),
}
ERROR_EXPLANATION = "± is the simulation's own standard error, which shrinks with more replications."
VERDICT_STYLES = {CoverageVerdict.NOMINAL: ("green", "check_circle"), CoverageVerdict.BELOW: ("red", "error")}


def render_table(frame: pd.DataFrame, alt: str) -> None:
    """Render the values as plain text, with no vertical scrolling."""
    st.dataframe(frame, hide_index=True, height="content", alt=alt)


def render_answer(result: CellResult) -> None:
    """Say in one sentence whether the intervals are valid."""
    verdict, evidence = study_text.describe_answer(result.summary)
    colour, icon = VERDICT_STYLES.get(classify_coverage(result.summary), ("gray", "info"))
    st.markdown(f":{colour}[:material/{icon}:] **{verdict}:** {evidence}")


def render_headline(result: CellResult) -> None:
    """Render coverage, bias and interval length as large figures, each with its published value if it has one."""
    with st.grid(3, min_column_width=200):
        for name, figure in build_headline_figures(result).items():
            label, description = HEADLINE_DESCRIPTIONS[name]
            st.metric(
                f"{label}, adjusted for luck" if is_adjusted(result.summary, name) else label,
                f"{figure.value} :small[:gray[{figure.error}]]" if figure.error else figure.value or None,
                f"Published: {figure.published}" if figure.published else None,
                "orange" if figure.is_different else "off",
                delta_arrow="off",
                delta_description=figure.agreement or None,
                help=f"{description} {ERROR_EXPLANATION}",
                border=True,
            )


def render_summaries(results: Sequence[CellResult]) -> None:
    render_table(build_headline_table(results), "Coverage, bias and interval length for each combination of settings")
    caption = f"{ERROR_EXPLANATION} Coverage and bias are adjusted for luck where that applies."
    if any(find_published(result.cell) for result in results):
        caption += " Published is the paper's coverage. Agreement also compares its bias and length."
    st.caption(caption)


def render_adjustment_note(results: Sequence[CellResult]) -> None:
    st.caption(f"{ERROR_EXPLANATION} {explain_adjustment([result.summary for result in results])}")


def render_histograms(rows: pd.DataFrame, truth: float) -> None:
    render_chart_row([coverage.plot_estimate_histogram(rows, truth), coverage.plot_t_histogram(rows, truth)], 2)


def render_details(rows: pd.DataFrame, truth: float, *, key: str) -> None:
    if expander := _render_lazy_expander("All measures, and other estimators on the same samples", key):
        with expander:
            estimators = study_tables.build_estimators_table(rows, truth)
            render_table(estimators, "Every performance measure of every estimator")
            if len(fit_measures := study_tables.build_networks_table(rows)):
                render_table(fit_measures, "How well the models fitted")
            st.caption(study_tables.DETAILS_GLOSSARY)


def render_warnings(results: Sequence[CellResult]) -> None:
    if lines := study_text.collect_warnings(results):
        has_failures = any(result.failure_counts for result in results)
        (st.warning if has_failures else st.caption)("  \n".join(map(escape_markdown, lines)))


def render_reproduction(settings: Mapping[str, Any], size: RunSize, link: str, *, fresh: bool = False) -> None:
    if expander := _render_lazy_expander("Link, command and Python that repeat this", "reproduction"):
        expander.code(link, language=None, wrap_lines=True)
        expander.code(study_text.format_command(settings, size, fresh=fresh), language="bash", wrap_lines=True)
        expander.code(study_text.format_python(settings, size, fresh=fresh), wrap_lines=True)


def describe_design(cell: Cell) -> str:
    """Return Markdown that describes a registered design or a formula design, with its true effect."""
    assert isinstance(cell.design, Design)
    text = cell.design.structural_model.description
    if is_formula_text(cell.design.name):
        text = f"{escape_markdown(get_design_name(cell.design.name))}. {text}"
    if names := [name for name in cell.nondefault_settings if name in MODIFIER_SETTINGS]:
        text += escape_markdown(f" Changed from the formulas: {study_text.describe_cell(cell, names)}.")
    return f"{text} The true {cell.estimand.description} is **{cell.truth:.4f}**."


def render_design(cell: Cell) -> None:
    st.markdown(describe_design(cell))
    render_formulas(cell, type="compact")


def render_formulas(cell: Cell, **options: Any) -> None:
    """Render the design's formulas in an expander, with the keyword arguments `options` of `st.expander`."""
    assert isinstance(cell.design, Design)
    if expander := _render_lazy_expander("Formulas that generate the data", "formulas", **options):
        if is_formula_text(cell.design.name):
            expander.code(cell.design.name, language="toml", wrap_lines=True)
        for formula in cell.design.structural_model.formulas:
            expander.latex(formula)


def _render_lazy_expander(label: str, key: str, **options: Any) -> Any:
    """Return the expander if it is open, and otherwise None. Filling a closed one costs time and script downloads."""
    expander = st.expander(label, key=key, on_change="rerun", **options)
    return expander if expander.open else None
