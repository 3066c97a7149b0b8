"""Whether the effect varies, and what each way of choosing whom to treat is worth."""

from contextlib import suppress

import streamlit as st

from dnnate_core.analysis.policy import PolicyResult
from dnnate_core.analysis.result import Analysis
from dnnate_core.effects.policies.options import PolicyOptions
from dnnate_core.errors import DnnateError
from dnnate_core.findings import FindingsError
from dnnate_core.reporting.policy_sections import build_heterogeneity_section, build_policy_section
from dnnate_core.ui.fields import render_number_field
from dnnate_core.ui.text import display_errors
from dnnate_core.ui.your_data.answer import render_section
from dnnate_core.ui.your_data.new_rows import render_new_rows
from dnnate_core.ui.your_data.refusal import render_refusal
from dnnate_core.ui.your_data.state import AnalysisSession, build_key

RULE_HELP = (
    "A condition on the covariates, such as `age > 50 and region in ['North', 'East']`. Put a name that holds a space "
    "in backticks. Its interval is valid if you chose it without looking at the outcomes."
)


def render_variation(state: AnalysisSession, analysis: Analysis) -> None:
    if _fit_heterogeneity(state, analysis):
        render_section(build_heterogeneity_section(analysis.heterogeneity))


def render_policies(state: AnalysisSession, analysis: Analysis) -> None:
    if not _fit_heterogeneity(state, analysis):
        return
    with st.container(horizontal=True):
        values = {
            name: render_number_field(setting, build_key(name), width=130, persist_state="session")
            for name, setting in PolicyOptions.get_settings().items()
        }
        rule = st.text_input(
            "Your own rule", key=build_key("rule"), persist_state="session", help=RULE_HELP, placeholder="A condition"
        )
    # An invalid field gives None, as an empty budget does. It has displayed its own error.
    if any(value is None and st.session_state[build_key(name)].strip() for name, value in values.items()):
        return
    state.policy_arguments = values | {"rule": rule.strip() or None}
    with display_errors():
        policy = state.get_policy(analysis)
        render_section(build_policy_section(policy))
        render_new_rows(policy)


def find_requested_policy(state: AnalysisSession, analysis: Analysis) -> PolicyResult | None:
    """Return the policy if the visitor has opened one of its views for this analysis, and its arguments are valid."""
    if analysis in state.policies:
        with suppress(DnnateError):
            return state.get_policy(analysis)
    return None


def _fit_heterogeneity(state: AnalysisSession, analysis: Analysis) -> bool:
    """Fit the model of conditional effects once. Render the cause and return False if that is refused."""
    with display_errors():
        try:
            with st.spinner("Looking for differences in the effect"):
                state.policies.setdefault(analysis, analysis.learn_policy())
            return True
        except FindingsError as error:
            render_refusal(state, error)
    return False
