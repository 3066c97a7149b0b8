"""The naive intervals of a cell's replications beside those that take its sampling design into account."""

from functools import cache

import altair as alt
import pandas as pd

from dnnate_core.reporting.charts import style
from dnnate_core.reporting.charts.coverage import build_interval_frame, plot_interval_rules
from dnnate_core.reporting.charts.template import ChartTemplate, create_placeholder

MAX_INTERVALS, HEIGHT = 100, 320


def plot_naive_comparison(rows: pd.DataFrame, truth: float) -> list[ChartTemplate]:
    """Return a chart of the first naive intervals and one of the protocol's, on the same scale."""
    naive_rows = rows.assign(estimate=rows["naive"], se=rows["naive_se"])
    panels = {"Naive intervals": naive_rows, "Intervals that allow for the design": rows}
    frames = {title: build_interval_frame(each, truth).head(MAX_INTERVALS) for title, each in panels.items()}
    limits = pd.concat(frames.values())[["low", "high"]]
    extent = pd.DataFrame({"position": [limits.min(axis=None), limits.max(axis=None)]})
    return [
        _build_template(title).bind_data(intervals=frame, extent=extent, truth=style.build_truth_frame(truth))
        for title, frame in frames.items()
    ]


@cache
def _build_template(title: str) -> ChartTemplate:
    rules = plot_interval_rules("0.8 * height").encode(
        x=alt.X("low:Q", title="95% interval").scale(zero=False).axis(tickCount=6),
        x2="high:Q",
        y=alt.Y("replication:Q", title="Replication").axis(tickMinStep=1).scale(padding=8, nice=False),
    )
    extent = create_placeholder("extent").mark_rule(opacity=0).encode(x="position:Q")
    return ChartTemplate.from_chart(style.apply_style(rules + extent + style.plot_truth_line(), title, HEIGHT))
