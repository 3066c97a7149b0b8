"""The options of a design selector: the built-in designs, and the formula designs that this session has seen."""

from collections.abc import Iterable

import streamlit as st

from dnnate_core.designs.formula.setting import is_formula_text
from dnnate_core.designs.registry import DESIGNS

MAX_RECENT_DESIGNS = 8


def collect_design_options(selected: Iterable[str]) -> list[str]:
    """Return options that include `selected`, and record its formula designs for the other pages."""
    recent = st.session_state.get("recent formula designs", [])[-MAX_RECENT_DESIGNS:]
    recent = list(dict.fromkeys([*recent, *filter(is_formula_text, selected)]))
    st.session_state["recent formula designs"] = recent
    return [*DESIGNS, *recent]
