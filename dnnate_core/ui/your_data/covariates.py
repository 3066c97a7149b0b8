"""The widgets that choose the covariates."""

from typing import Any

import streamlit as st

from dnnate_core.analysis.covariate_choice import list_candidates
from dnnate_core.reporting.analysis_text import COVARIATE_TIMING_NOTE
from dnnate_core.ui.text import escape_markdown
from dnnate_core.ui.your_data.state import AnalysisSession, build_key

MAX_WRAPPED_CHIPS = 15


def select_covariates(state: AnalysisSession, roles: dict[str, Any]) -> list[str] | None:
    """Return the chosen covariates, or None until the visitor has chosen some or has declared that there are none."""
    key, none_key = build_key("covariates"), build_key("no_covariates")
    candidates = list_candidates(state.frame, roles)
    marks = {} if state.is_example else state.get_marks(roles)
    previous = st.session_state.get(key, candidates if state.is_example else [])
    st.session_state[key] = covariates = [name for name in previous if name in candidates]

    def render_shortcut(label: str, names: list[str]) -> None:
        st.button(label, type="tertiary", on_click=st.session_state.update, args=({key: names},))

    st.multiselect(
        "Covariates: which columns were fixed before the treatment?",
        candidates,
        format_func=lambda name: f"⚠ {name}" if name in marks else name,
        key=key,
        help=COVARIATE_TIMING_NOTE,
        placeholder="Choose columns, or type to search",
        wrap=len(covariates) <= MAX_WRAPPED_CHIPS,
        persist_state="session",
    )
    is_none_declared = not candidates
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{len(covariates):,} of {len(candidates):,} chosen", width="content")
        if len(covariates) < len(candidates):
            render_shortcut("Select all", candidates)
        if 0 < len(marks) < len(candidates):
            render_shortcut("Select unmarked", [name for name in candidates if name not in marks])
        if candidates and not covariates:
            is_none_declared = st.checkbox("None", key=none_key, persist_state="session", help="For an experiment.")
    if marks:
        with st.expander(f"⚠ {len(marks):,} marked: may follow the treatment", type="compact"):
            st.markdown("\n".join(f"- {escape_markdown(f'{name}: {reason}')}" for name, reason in marks.items()))
    return covariates if covariates or is_none_declared else None
