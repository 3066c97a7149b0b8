"""The widgets that choose the roles of the columns, the estimand and the seed."""

from contextlib import suppress

import streamlit as st

from dnnate_core.analysis import example
from dnnate_core.analysis.settings import SEED
from dnnate_core.data.arms import LevelsError, choose_arms
from dnnate_core.data.source import get_source
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.simulation.cell import ESTIMAND
from dnnate_core.ui.fields import render_number_field
from dnnate_core.ui.text import display_errors
from dnnate_core.ui.your_data.covariates import select_covariates
from dnnate_core.ui.your_data.sampling import select_sampling_options
from dnnate_core.ui.your_data.state import AnalysisSession, build_key


def render_roles(state: AnalysisSession) -> bool:
    """Store the visitor's choices in `state`, and return whether they are complete."""
    names, (left, right) = list(state.frame), st.columns(2)
    with left:
        treatment = _select_column("Treatment", names, example.TREATMENT if state.is_example else None)
    with right:
        outcome = _select_column("Outcome", names, example.OUTCOME if state.is_example else None)
    treated = control = None
    if treatment:
        with display_errors():
            treated, control = _select_arms(state, treatment)
    roles = {"treatment": treatment, "outcome": outcome, "treated": treated, "control": control}
    covariates_container = st.container()
    roles |= select_sampling_options([name for name in names if name not in (treatment, outcome)])
    with covariates_container:
        covariates = select_covariates(state, roles) if treatment and outcome else None
    with st.expander("Seed", type="compact"):
        seed = render_number_field(SEED, build_key("seed"), width=150, persist_state="session")
    state.set_options(**roles, covariates=covariates, seed=seed)
    return None not in (treated, control, covariates, seed)


def render_options() -> bool:
    """Render the choice to extrapolate, and return it."""
    with st.popover("Options", type="tertiary"):
        return st.checkbox(
            "Extrapolate to rows that have no comparable rows",
            key=build_key("allow_extrapolation"),
            persist_state="session",
        )


def select_estimand() -> Estimand:
    st.session_state.setdefault(build_key("estimand"), ESTIMAND.default)
    name = st.segmented_control(
        "Effect",
        ESTIMAND.choices,
        format_func=lambda name: ESTIMANDS[name].label,
        required=True,
        key=build_key("estimand"),
        persist_state="session",
        label_visibility="collapsed",
        help="Whom the effect is averaged over: every row, the treated rows, or mostly the rows that could well have "
        "been either treated or not.",
    )
    return ESTIMANDS[str(name)]


def _select_column(label: str, names: list[str], default: str | None) -> str | None:
    index, key = None if default is None else names.index(default), build_key(label)
    return st.selectbox(label, names, index, key=key, persist_state="session", placeholder="Choose a column")


def _select_arms(state: AnalysisSession, treatment: str) -> tuple[str | None, str | None]:
    """Both levels are always displayed. They start empty if the labels are ambiguous."""

    def select_level(label: str, options: list[str], default: str | None) -> str | None:
        index, key = None if default is None else options.index(default), build_key(f"{label} {treatment} {options}")
        return st.selectbox(label, options, index, key=key, persist_state="session")

    levels, inferred_level = state.get_levels(treatment), None
    with suppress(LevelsError):
        inferred_level, _ = choose_arms(
            treatment, levels, None, None, get_source(state.frame).level_codes.get(treatment)
        )
    left, right = st.columns(2)
    with left:
        treated = select_level("Treated level", levels, inferred_level)
    others = [level for level in levels if level != treated]
    with right:
        return treated, select_level("Control level", others, others[0] if len(others) == 1 else None)
