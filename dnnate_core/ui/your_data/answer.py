"""The progress of a fit, its estimate, and the sections that assess it."""

from itertools import batched

import streamlit as st

from dnnate_core.analysis.result import Analysis
from dnnate_core.findings import Severity
from dnnate_core.formatting import format_count, format_list
from dnnate_core.reporting.analysis_sections import Section
from dnnate_core.reporting.analysis_text import format_key_figures
from dnnate_core.reporting.cross_checks import describe_cross_checks
from dnnate_core.ui import session
from dnnate_core.ui.chart import render_chart
from dnnate_core.ui.results import render_table
from dnnate_core.ui.text import escape_markdown
from dnnate_core.ui.your_data.refusal import render_remedies
from dnnate_core.ui.your_data.state import AnalysisSession, get_state

MAX_LISTED_COVARIATES = 12


def render_progress(state: AnalysisSession) -> None:
    @st.fragment(run_every=session.get_refresh_seconds() / 2)
    def refresh_progress() -> None:
        if not state.fit_job or state.fit_job.done():
            st.rerun()
        fraction = state.fit_job.progress or 0.0
        st.progress(fraction, f"Fitting the networks: {fraction:.0%}" if fraction else "Starting the networks")

    refresh_progress()


def render_headline(analysis: Analysis) -> None:
    warnings = [finding.message for finding in analysis.findings if finding.severity is not Severity.NOTE]
    notes = [finding.message for finding in analysis.findings if finding.severity is Severity.NOTE]
    st.subheader(escape_markdown(analysis.sentence), anchor=False)
    if warnings:
        st.warning("\n\n".join(map(escape_markdown, warnings)), icon=":material/warning:")
        render_remedies(get_state(), (each for each in analysis.findings if each.severity is Severity.WARNING))
    figures, details = st.columns([3, 2], gap="medium")
    with figures.grid(4, min_column_width=140):
        for label, figure in format_key_figures(analysis).items():
            value, _, detail = figure.removesuffix(")").partition(" (")
            st.metric(label, escape_markdown(value), delta_description=escape_markdown(detail) or None)
    with details.container(gap="xxsmall"):
        cross_checks = describe_cross_checks(analysis.interval, analysis.cross_checks)
        covariates = format_list(analysis.covariates, MAX_LISTED_COVARIATES)
        st.caption(escape_markdown(f"Adjusted for {covariates or 'nothing'}. {cross_checks}"))
        with st.expander("Assumptions", type="compact"):
            st.markdown("\n".join(f"- {escape_markdown(text)}" for text in analysis.assumptions.values()))
        if notes:
            with st.expander(f"{format_count(len(notes), 'note')} on the table", type="compact"):
                st.markdown("\n".join(f"- {escape_markdown(note)}" for note in notes))


def render_section(section: Section) -> None:
    st.markdown(escape_markdown(section.summary))
    for charts in batched(section.charts, 2, strict=False):
        columns = st.columns(2, gap="medium")
        for column, chart in zip(columns, charts, strict=False):
            with column:
                render_chart(chart)
    with columns[1] if len(section.charts) % 2 else st.container():
        if section.table is not None:
            render_table(section.table, section.title)
        st.caption(escape_markdown(section.guide))
