"""What is the effect in my table, and can I trust it?"""

import streamlit as st

from dnnate_core.findings import FindingsError
from dnnate_core.reporting import analysis_sections as sections
from dnnate_core.ui.text import display_errors, escape_markdown
from dnnate_core.ui.warm_up import warm_up_analysis
from dnnate_core.ui.your_data import (
    answer,
    coverage,
    cross_checks,
    exports,
    groups,
    policy,
    reading,
    refusal,
    roles,
    upload,
)
from dnnate_core.ui.your_data.state import build_key, get_state

state = get_state()
reading.update_reading(state)
# Once a fit is requested, the first two steps collapse, so that its result is in view.
if state.fit_job or state.error:
    question = f"the effect of {state.options['treatment']} on {state.options['outcome']} in {state.file_name.strip()}"
    title = f"**Your data:** {escape_markdown(question)}"
else:
    title = "**Your data:** estimate the effect of a treatment from a table"
with st.expander(title, expanded=not (state.fit_job or state.error), icon=":material/edit:"):
    left, right = st.columns(2, gap="medium")
    with left.card("1. Table", border=False):
        upload.render_uploader(state)
    if state.input.error:
        with right:
            reading.render_read_error(state)
        st.stop()
    with right.card("2. Roles", border=False):
        can_fit = roles.render_roles(state) and not state.is_fitted
if state.is_fit_requested and can_fit:
    state.start_fit()
state.is_fit_requested = False

with st.container(horizontal=True, vertical_alignment="center"):
    st.markdown("**3. Answer:** the average effect over", width="content")
    estimand = roles.select_estimand()
    allow_extrapolation = roles.render_options()
    is_fitting = state.fit_job is not None and not state.fit_job.done()
    if is_fitting:
        st.button("Stop", icon=":material/stop:", on_click=state.discard_fit)
    elif not state.is_fitted and st.button(
        "Estimate", type="primary", icon=":material/play_arrow:", disabled=not can_fit
    ):
        state.start_fit()
        st.rerun()

if is_fitting:
    answer.render_progress(state)
    st.stop()
analysis = None
with display_errors():
    try:
        analysis = state.get_analysis(estimand, allow_extrapolation)
    except FindingsError as error:
        refusal.render_refusal(state, error)
if analysis is None:
    with st.card("The table as it was read", icon=":material/table_view:"):
        reading.render_reading(state)
    warm_up_analysis()
    st.stop()

answer.render_headline(analysis)
views = {
    "Overlap": lambda: answer.render_section(sections.build_overlap_section(analysis)),
    "Fit": lambda: answer.render_section(sections.build_fit_section(analysis)),
    "Influence": lambda: answer.render_section(sections.build_influence_section(analysis)),
    "Groups": lambda: groups.render_groups(analysis),
    "Variation": lambda: policy.render_variation(state, analysis),
    "Whom to treat": lambda: policy.render_policies(state, analysis),
    "Confounding": lambda: answer.render_section(sections.build_confounding_section(analysis)),
    "Other methods": lambda: cross_checks.render_cross_checks(analysis),
    "Coverage check": lambda: coverage.render_coverage_check(state, analysis),
    "Table": lambda: reading.render_reading(state),
}
tabs = st.tabs(list(views), key=build_key("view"), on_change="rerun")
for tab, render_view in zip(tabs, views.values(), strict=True):
    if tab.open:
        with tab:
            render_view()
exports.render_exports(state, analysis)
