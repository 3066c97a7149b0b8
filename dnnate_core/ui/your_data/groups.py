"""The effects by group."""

import streamlit as st

from dnnate_core.analysis.result import Analysis
from dnnate_core.analysis.settings import QUANTILES
from dnnate_core.effects.groups import GroupEffects
from dnnate_core.reporting.analysis_sections import build_groups_section
from dnnate_core.ui.your_data.answer import render_section
from dnnate_core.ui.your_data.state import build_key


def render_groups(analysis: Analysis) -> None:
    assert QUANTILES.bounds
    with st.container(horizontal=True):
        names = st.multiselect(
            "Group by",
            analysis.covariates,
            key=build_key("by"),
            persist_state="session",
            placeholder="Choose covariates",
        )
        if any(analysis.table.covariate_frame[name].dtype != "category" for name in names):
            st.selectbox(
                "Groups of a number",
                sizes := range(QUANTILES.bounds[0], QUANTILES.bounds[1] + 1),
                sizes.index(QUANTILES.default),
                key=build_key("quantiles"),
                persist_state="session",
                help=QUANTILES.description,
                width=170,
            )
    if not names:
        st.caption("Compare the effect between a covariate's values. The report holds each covariate that you choose.")
    for groups in reversed(compute_selected_groupings(analysis)):
        render_section(build_groups_section(analysis, groups))


def compute_selected_groupings(analysis: Analysis) -> tuple[GroupEffects, ...]:
    quantiles = st.session_state.get(build_key("quantiles"), QUANTILES.default)
    names = st.session_state.get(build_key("by"), ())
    return tuple(analysis.by(name, quantiles) for name in names if name in analysis.covariates)
