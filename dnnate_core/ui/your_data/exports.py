"""The downloads and the command of an analysis."""

from dataclasses import replace

import streamlit as st

from dnnate_core.analysis.result import Analysis
from dnnate_core.reporting.output import format_csv
from dnnate_core.ui.downloads import render_download
from dnnate_core.ui.your_data.coverage import get_coverage_result
from dnnate_core.ui.your_data.cross_checks import add_cross_checks
from dnnate_core.ui.your_data.groups import compute_selected_groupings
from dnnate_core.ui.your_data.policy import find_requested_policy
from dnnate_core.ui.your_data.state import AnalysisSession


def render_exports(state: AnalysisSession, analysis: Analysis) -> None:
    """The report and the command include the groups, the policy and the checks that the visitor requested."""
    policy = find_requested_policy(state, analysis)
    analysis = replace(
        add_cross_checks(analysis),
        groupings=compute_selected_groupings(analysis),
        coverage=get_coverage_result(state, analysis),
        file_name=state.file_name,
    )
    with st.container(horizontal=True):
        render_download("Report", "report.html", lambda: analysis.report(policy=policy))
        render_download("Scores CSV", "scores.csv", lambda: format_csv(analysis.scores))
        if state.is_example:
            render_download("Example table", "example.csv", lambda: format_csv(state.frame))
    st.caption("A row's score is its own noisy estimate of the effect. The estimate is the average of the scores.")
    with st.expander("Command that repeats this"):
        st.code(analysis.command(policy=policy), language="bash", wrap_lines=True)
