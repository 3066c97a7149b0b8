"""A refusal, with buttons for its remedies."""

from collections.abc import Iterable

import streamlit as st

from dnnate_core.analysis.command import apply_remedy
from dnnate_core.findings import Finding, FindingsError, Remedy, collect_remedies
from dnnate_core.ui.text import escape_markdown
from dnnate_core.ui.your_data.state import AnalysisSession, build_key


def render_refusal(state: AnalysisSession, error: FindingsError) -> None:
    messages = "\n\n".join(escape_markdown(finding.message) for finding in error.findings)
    st.warning(messages, icon=":material/front_hand:", title="No estimate is given")
    render_remedies(state, error.findings)


def render_remedies(state: AnalysisSession, findings: Iterable[Finding]) -> None:
    with st.container(horizontal=True):
        for remedy in collect_remedies(findings):
            st.button(escape_markdown(remedy.label), on_click=_apply_to_widgets, args=(state, remedy))


def _apply_to_widgets(state: AnalysisSession, remedy: Remedy) -> None:
    """Each option's widget has the key `build_key(keyword)`, and holds the value that the API takes."""
    options = {name: st.session_state.get(build_key(name)) for name in ("covariates", *remedy.options)}
    for name, value in apply_remedy(options, remedy).items():
        if value is not options[name]:
            st.session_state[build_key(name)] = value
    state.is_fit_requested = True
