"""The table as it was read, and the widgets that correct the reading.

Each option's value is kept at `build_key(keyword)`, where a remedy can also set it. Its widget only displays and
edits that value, so the value remains while the widget is not rendered.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

import pandas as pd
import streamlit as st

from dnnate_core.analysis.command import join_names, split_names
from dnnate_core.data.options import DateOrder, DecimalMark, HiddenRows, ReadOptions, TimeFormat
from dnnate_core.data.reading import OPTION_FORMATS
from dnnate_core.data.source import SourceFormat, get_source
from dnnate_core.findings import FindingsError
from dnnate_core.ui.text import escape_markdown, render_error
from dnnate_core.ui.your_data.refusal import render_remedies
from dnnate_core.ui.your_data.state import AnalysisSession, build_key

PREVIEW_COLUMNS = 100
DESCRIPTIONS = {option.name: option.metadata["description"] for option in fields(ReadOptions)}
SEPARATORS = {",": "Comma", ";": "Semicolon", "tab": "Tab", "|": "Bar", ":": "Colon", "space": "Spaces"}
CHOICES: dict[str, tuple[str, Mapping[Any, str]]] = {
    "hidden_rows": ("Hidden rows", {HiddenRows.INCLUDE: "Use them", HiddenRows.EXCLUDE: "Leave them out"}),
    "separator": ("Separator", SEPARATORS),
    "decimal": ("Decimal mark", {DecimalMark.POINT: "Point: 1,234.5", DecimalMark.COMMA: "Comma: 1.234,5"}),
    "date_order": ("Dates", {DateOrder.DAY_FIRST: "Day first", DateOrder.MONTH_FIRST: "Month first"}),
    "time_format": ("Times such as 1:30", {TimeFormat.HOURS: "Hours, minutes", TimeFormat.MINUTES: "Minutes, seconds"}),
}


def update_reading(state: AnalysisSession) -> None:
    """Read the file again if an option has changed. Call it before anything uses `state.frame`."""
    outcome = st.session_state.get(build_key("Outcome"))
    if outcome != state.options.get("outcome", outcome):  # An event is a level of one outcome.
        st.session_state.pop(build_key("event"), None)
    keywords = {name: value for name in DESCRIPTIONS if (value := st.session_state.get(build_key(name)))}
    if keywords != state.input.keywords:
        state.set_input(replace(state.input, keywords=keywords))


def render_read_error(state: AnalysisSession) -> None:
    """Render why the file was not read, with the options that may resolve it."""
    error = state.input.error
    if isinstance(error, FindingsError):
        st.warning(escape_markdown(error.message), icon=":material/help:", title="How should the file be read?")
        render_remedies(state, error.findings)
    elif error:
        render_error(error)
    if state.input.format:
        with st.expander("Reading options", icon=":material/tune:", key=build_key("reading options")):
            _render_file_options(state)
            _render_column_options(state)


def render_reading(state: AnalysisSession) -> None:
    """Render each column's type, values and missing count, the first rows, and the options."""
    summaries = list(state.input.summaries.values())
    if notes := get_source(state.frame).findings:
        st.caption(escape_markdown(" ".join(note.message for note in notes)))
    description = pd.DataFrame(
        {
            "Column": [summary.name for summary in summaries],
            "Type": [summary.type.value for summary in summaries],
            "Range or levels": [summary.description for summary in summaries],
            "Missing": [summary.missing_count for summary in summaries],
        }
    )
    head = pd.DataFrame({summary.name: summary.head for summary in summaries[:PREVIEW_COLUMNS]})
    height = 38 + 35 * min(max(len(summaries), 5), 9)
    left, right = st.columns(2)
    left.dataframe(description, hide_index=True, height=height, alt="Each column as it was read")
    right.dataframe(head, hide_index=True, height=height, placeholder="", alt="The first rows as they were read")
    if not state.error and (questions := [question for summary in summaries for question in summary.questions]):
        messages = "\n\n".join(escape_markdown(question.message) for question in questions[:5])
        st.info(messages, icon=":material/help:", title="To decide before these columns are used")
    _render_column_options(state)
    with st.expander("Reading options", icon=":material/tune:", key=build_key("reading options")):
        _render_file_options(state)


def _render_column_options(state: AnalysisSession) -> None:
    outcome = state.input.summaries.get(state.options.get("outcome") or "")
    event = st.session_state.get(build_key("event"))
    levels = outcome.binary_levels if outcome else ()
    containers = st.columns(4 if levels or event else 3)
    for container, name, label in zip(containers, ("categorical", "numeric"), ("categories", "numbers"), strict=False):
        chosen = st.session_state.get(build_key(name)) or []
        names = list(dict.fromkeys([*state.frame, *chosen]))
        container.multiselect(f"Read as {label}", names, placeholder="Choose columns", **_bind_option(name, chosen))
    missing = join_names(st.session_state.get(build_key("missing")) or [])
    containers[2].text_input(
        "Missing-value codes", placeholder="Such as -99", **_bind_option("missing", missing, split_names)
    )
    if levels or event:
        with containers[3]:
            _select_option("event", "Outcome level that counts as 1", {level: level for level in levels})


def _render_file_options(state: AnalysisSession) -> None:
    source = get_source(state.frame)

    def is_applicable(name: str) -> bool:
        return state.input.format in OPTION_FORMATS.get(name, SourceFormat)

    with st.container(horizontal=True):
        if is_applicable("sheet"):
            sheets = {name: name for name in source.sheet_names}
            _select_option("sheet", "Sheet", sheets, source.options.sheet or next(iter(sheets), None), width=180)
        for name, label in {"header_row": "Header row", "skip_rows": "Rows to skip", "encoding": "Encoding"}.items():
            if is_applicable(name):
                value = st.session_state.get(build_key(name)) or ""
                text = join_names(value) if isinstance(value, list) else str(value)
                placeholder, parse = str(source.inferred.get(name, "")), split_names if name == "skip_rows" else None
                st.text_input(label, placeholder=placeholder, width=180, **_bind_option(name, text, parse))
        for name, (label, choices) in CHOICES.items():
            if is_applicable(name):
                inferred = source.decimal_mark if name == "decimal" else source.inferred.get(name)
                _select_option(name, label, choices, inferred, width=180)


def _select_option(name: str, label: str, choices: Mapping[Any, str], inferred: Any = None, **layout: Any) -> None:
    """Render a clearable choice. While it is empty, it displays the `inferred` value."""
    value = st.session_state.get(build_key(name))
    labels = {**({value: str(value)} if value else {}), **choices}
    placeholder = labels.get(inferred, "Automatic")
    arguments = _bind_option(name, value) | layout
    st.selectbox(label, list(labels), None, labels.__getitem__, placeholder=placeholder, **arguments)


def _bind_option(name: str, displayed_value: Any, parse: Callable[[Any], Any] | None = None) -> dict[str, Any]:
    """Return the arguments of a widget that shows `displayed_value`, and stores an edit as the option `name`."""
    option_key, widget_key = build_key(name), build_key(f"{name} widget")

    def store_value() -> None:
        value = st.session_state[widget_key]
        st.session_state[option_key] = parse(value) if parse else value

    st.session_state[widget_key] = displayed_value
    return {"key": widget_key, "on_change": store_value, "help": escape_markdown(DESCRIPTIONS[name])}
