"""The dialog in which a visitor writes a formula design. The page keeps its design until the draft is applied."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from dnnate_core.data.causal_data import OutcomeType
from dnnate_core.designs.design import Design
from dnnate_core.designs.formula.setting import is_formula_text
from dnnate_core.designs.formula.spec import MAX_COVARIATES, MAX_NAME_LENGTH, FormulaSpec, decode_spec_file
from dnnate_core.designs.formula.templates import TEMPLATES
from dnnate_core.errors import InputError
from dnnate_core.expressions import FUNCTIONS, ExpressionError
from dnnate_core.simulation.design_preview import build_preview
from dnnate_core.ui.design_editor.draft import DesignDraft
from dnnate_core.ui.design_editor.preview import render_preview
from dnnate_core.ui.downloads import render_download
from dnnate_core.ui.text import display_errors, render_error

DRAFT_KEY, SOURCE_KEY, OPEN_KEY, ERROR_KEY = "editor.draft", "editor.source", "editor.is_open", "editor.error"
FORMULA_LABELS = {
    OutcomeType.CONTINUOUS: {
        "propensity": "Propensity: the probability of treatment",
        "baseline": "Baseline: the mean outcome without treatment",
        "effect": "Effect of treatment",
        "noise": "Noise: its standard deviation",
    },
    OutcomeType.BINARY: {
        "propensity": "Propensity: the probability of treatment",
        "baseline": "Baseline: the log odds without treatment",
        "effect": "Effect of treatment on the log odds",
    },
}
SYNTAX_HELP = f"""
**Distributions**, for covariates: `normal(mean, sd)`, `uniform(low, high)`, `bernoulli(p)`, `categorical(p0, p1, ...)`,
`lognormal(mean_log, sd_log)`, `exponential(mean)`, `student_t(df)`, `gamma(shape, scale)`, `beta(a, b)`,
`poisson(mean)`, `binomial(n, p)`. A covariate may use those above it.

**Operators**: `+ - * / ^`, comparisons, `and`, `or`, `not`. A condition such as `(age > 50)` is 1 or 0.

**Functions**: {", ".join(f"`{name}`" for name in FUNCTIONS)}.

The noise may also use `treatment`.
"""


def render_editor_button(design: str, apply_design: Callable[[str], None]) -> None:
    """Render the button that opens the editor on `design`. `apply_design` receives the canonical TOML."""
    label = "Edit this design" if is_formula_text(design) else "Write your own design"
    st.button(label, key="editor.open", icon=":material/edit:", on_click=_open_editor, args=(design,), width="stretch")
    if st.session_state.get(OPEN_KEY):
        _render_dialog(apply_design)


def _open_editor(design: str) -> None:
    """A draft that was closed without being applied is kept, unless the page now has another formula design."""
    state = st.session_state
    if is_formula_text(design) and design != state.get(SOURCE_KEY):
        state[DRAFT_KEY], state[SOURCE_KEY] = DesignDraft.from_toml(design), design
    elif DRAFT_KEY not in state:
        state[DRAFT_KEY] = DesignDraft.from_toml(next(iter(TEMPLATES.values())))
    state[OPEN_KEY] = True


def _close_editor() -> None:
    st.session_state[OPEN_KEY] = False


def _load_template() -> None:
    st.session_state[DRAFT_KEY] = DesignDraft.from_toml(TEMPLATES[st.session_state["editor.template"]])
    st.session_state["editor.template"] = None


def _load_upload(key: str) -> None:
    if upload := st.session_state[key]:
        try:
            st.session_state[DRAFT_KEY] = DesignDraft.from_toml(decode_spec_file(upload.getvalue()))
        except InputError as error:
            st.session_state[ERROR_KEY] = InputError(f"The file was not loaded. {error}")


@st.dialog("Your design", width="large", on_dismiss=_close_editor)
def _render_dialog(apply_design: Callable[[str], None]) -> None:
    draft: DesignDraft = st.session_state[DRAFT_KEY]
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    with toolbar:
        _render_sources(draft)
    with st.container():  # A constant position keeps the fields below it mounted.
        if error := st.session_state.pop(ERROR_KEY, None):
            render_error(error)
    fields_column, preview_column = st.columns((5, 6), gap="medium")
    with fields_column:
        _render_fields(draft)
    with preview_column:
        spec = _render_feedback(draft)
    with toolbar:
        if spec:
            render_download("Download TOML", "design.toml", spec.format_toml)
        is_applied = st.button("Use this design", key="editor.apply", type="primary", disabled=not spec)
    if spec and is_applied:
        with toolbar, display_errors():
            text = spec.format_toml()
            Design(text).truth()  # It checks more rows than the preview does.
            apply_design(text)
            st.session_state[SOURCE_KEY] = text
            _close_editor()
            st.rerun()


def _render_sources(draft: DesignDraft) -> None:
    st.selectbox(
        "Template",
        list(TEMPLATES),
        None,
        key="editor.template",
        placeholder="Start from a template",
        label_visibility="collapsed",
        on_change=_load_template,
        width=240,
    )
    with st.popover("Upload TOML", icon=":material/upload:"):
        key = f"editor.upload.{draft.widget_id}"
        st.file_uploader("A design's file", "toml", key=key, max_upload_size=1, on_change=_load_upload, args=(key,))
    st.popover("Syntax", icon=":material/help:").markdown(SYNTAX_HELP)


def _render_fields(draft: DesignDraft) -> None:
    with st.container(horizontal=True):
        draft.name = _render_text_input("Name", draft.name, f"name.{draft.widget_id}", max_chars=MAX_NAME_LENGTH)
        key = f"editor.outcome.{draft.widget_id}"
        outcome_types = [member.value for member in OutcomeType]
        st.segmented_control("Outcome", outcome_types, default=draft.outcome_type.value, key=key, required=True)
        draft.outcome_type = OutcomeType(st.session_state[key])
    with st.container(gap="xsmall"):
        with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
            st.markdown("**Covariates**", width="content")
            st.button(
                "Add a covariate",
                key="editor.add",
                type="tertiary",
                icon=":material/add:",
                on_click=draft.append_covariate,
                disabled=len(draft.covariates) >= MAX_COVARIATES,
            )
        for number, covariate in enumerate(draft.covariates, 1):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
                label, key = f"Covariate {number}", covariate.widget_id
                covariate.name = _render_text_input(
                    f"{label}: name", covariate.name, f"covariate.{key}", label_visibility="collapsed", width=110
                )
                covariate.formula = _render_text_input(
                    f"{label}: distribution", covariate.formula, f"distribution.{key}", label_visibility="collapsed"
                )
                st.button(
                    "Remove",
                    key=f"editor.remove.{key}",
                    type="tertiary",
                    on_click=draft.remove_covariate,
                    args=(covariate,),
                )
    for name, label in FORMULA_LABELS[draft.outcome_type].items():
        draft.model[name] = _render_text_input(label, draft.model[name], f"{name}.{draft.widget_id}")


def _render_text_input(label: str, initial_text: str, key: str, **options: Any) -> str:
    return st.text_input(label, initial_text, key=f"editor.{key}", live=True, autocomplete="off", **options)


def _render_feedback(draft: DesignDraft) -> FormulaSpec | None:
    """Render the preview and return the spec, or render the error and return None."""
    try:
        spec = draft.build_spec()
        render_preview(build_preview(spec))
    except InputError as error:
        render_error(error)
        if isinstance(error, ExpressionError):
            st.code(error.format_pointer(), language=None)
        return None
    return spec
