"""The controls and the result of a coverage check."""

from dataclasses import replace

import streamlit as st

from dnnate_core.analysis.coverage import CoverageResult
from dnnate_core.analysis.result import Analysis
from dnnate_core.analysis.settings import CHECK_COVERAGE
from dnnate_core.reporting.analysis_sections import build_coverage_section
from dnnate_core.reporting.analysis_text import COVERAGE_GUIDE
from dnnate_core.settings import define_range
from dnnate_core.ui import session
from dnnate_core.ui.fields import render_number_field
from dnnate_core.ui.text import display_errors, render_error
from dnnate_core.ui.your_data.answer import render_section
from dnnate_core.ui.your_data.state import AnalysisSession, build_key

DEFAULT_REPLICATIONS, MAX_REPLICATIONS = 50, 500
MAX_TOTAL_ROWS = 2_500_000  # Over all replications, since a check occupies a worker that others may need.


def render_coverage_check(state: AnalysisSession, analysis: Analysis) -> None:
    """Each estimand keeps its own check. One runs at a time, and its progress is displayed under every estimand."""
    running = next(((owner, check) for owner, check in state.coverage_checks.items() if check.is_running), None)
    max_count = min(MAX_REPLICATIONS, MAX_TOTAL_ROWS // analysis.n)
    setting = replace(
        CHECK_COVERAGE,
        name="Replications",
        default=min(DEFAULT_REPLICATIONS, max_count),
        schema=define_range(2, max_count),
    )
    with display_errors(), st.container(horizontal=True, vertical_alignment="bottom"):
        if running:
            st.button("Stop the check", icon=":material/stop:", on_click=running[1].cancel)
        else:
            count = render_number_field(setting, build_key("check count"), width=150)
            is_requested = st.button("Check coverage", icon=":material/play_arrow:")
            st.caption("A replication simulates a table like yours and analyses it again.", width="content")
            if is_requested and count:
                state.start_check(analysis, count)
                st.rerun()

    @st.fragment(run_every=session.get_refresh_seconds() if running else None)
    def refresh_check() -> None:
        if running:
            owner, check = running
            if not check.is_running:
                st.rerun()
            completed, total = check.completed_count, check.replication_count
            st.progress(completed / total, f"{completed:,} of {total:,} replications, {owner.target.description}")
        for error in state.coverage_checks[analysis].errors if analysis in state.coverage_checks else ():
            render_error(error)
        if result := get_coverage_result(state, analysis):
            render_section(build_coverage_section(result.rows, result.summary))
        else:
            st.caption(COVERAGE_GUIDE)

    refresh_check()


def get_coverage_result(state: AnalysisSession, analysis: Analysis) -> CoverageResult | None:
    check = state.coverage_checks.get(analysis)
    return CoverageResult.from_run(check) if check and check.completed_count else None
