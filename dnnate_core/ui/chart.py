"""The rendering of charts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import altair as alt
import streamlit as st

from dnnate_core.reporting.charts.style import SELECTION
from dnnate_core.reporting.charts.template import ChartTemplate


def disable_schema_validation() -> None:
    """Stop Altair from validating each object on construction, which takes longer than the rest of a page.

    The tests validate the finished charts. This is the only use of a private Altair interface.
    """
    alt.utils.schemapi.disable_debug_mode()


disable_schema_validation()


def render_chart(
    chart: Any,
    *,
    key: str | None = None,
    selected_field: str | None = None,
    on_select: Callable[[], None] | None = None,
) -> Any:
    """Render a template or an Altair chart. With `selected_field`, return that field of the clicked mark."""
    spec = (chart if isinstance(chart, ChartTemplate) else ChartTemplate.from_chart(chart)).to_spec()
    spec["config"].pop("view", None)  # Altair's fixed default size.
    if not selected_field:
        st.vega_lite_chart(spec=spec, width="stretch", alt=spec["title"])
        return None
    event = st.vega_lite_chart(spec=spec, width="stretch", key=key, on_select=on_select or "rerun", alt=spec["title"])
    return get_selected_value(event, selected_field)


def get_selected_value(event: Mapping[str, Any], field: str) -> Any:
    """Return the `field` of the mark that a chart's selection `event` holds, or None."""
    return next((point[field] for point in event["selection"].get(SELECTION, ())), None)


def render_chart_row(charts: Iterable[Any], column_count: int) -> None:
    for column, chart in zip(st.columns(column_count), charts, strict=False):
        with column:
            render_chart(chart)
