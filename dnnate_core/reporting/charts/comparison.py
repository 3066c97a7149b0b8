"""The estimates of several methods on one axis."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import cycle

import altair as alt
import pandas as pd

from dnnate_core.reporting.charts import style
from dnnate_core.reporting.charts.template import ChartTemplate, create_placeholder

MAX_POINTS_PER_METHOD = 400
ROW_HEIGHT, MARGIN_HEIGHT = 44, 130


def plot_methods(rows_by_label: Mapping[str, pd.DataFrame], truth: float) -> ChartTemplate:
    """Return a strip plot of each method's first estimates, with a mark at the mean of all of them."""
    estimates = {label: rows[["replication", "estimate"]].dropna() for label, rows in rows_by_label.items()}
    points = pd.concat([rows.head(MAX_POINTS_PER_METHOD).assign(method=label) for label, rows in estimates.items()])
    points["jitter"] = style.compute_jitter(points.pop("replication"))
    means = pd.DataFrame(
        {"method": list(estimates), "estimate": [rows["estimate"].mean() for rows in estimates.values()]}
    )
    template = _build_template(tuple(estimates))
    return template.bind_data(points=points, means=means.dropna(), truth=style.build_truth_frame(truth))


@lru_cache(maxsize=32)
def _build_template(labels: tuple[str, ...]) -> ChartTemplate:
    x = alt.X("estimate:Q", title="Estimated effect").scale(zero=False).axis(tickCount=8)
    y = alt.Y("method:N", title=None).scale(domain=list(labels), paddingInner=0.35).axis(labelLimit=160)
    colour = style.encode_colours("method", dict(zip(labels, cycle(style.SERIES_COLOURS)))).legend(None)
    points = create_placeholder("points").mark_circle(size=36, opacity=0.5)
    means = create_placeholder("means").mark_tick(color=style.GREY, thickness=4, opacity=1, size=ROW_HEIGHT - 10)
    layers = (
        points.encode(x=x, y=y, yOffset="jitter:Q", color=colour),
        means.encode(x=x, y=y, tooltip=["method:N", alt.Tooltip("estimate:Q", title="mean", format=".4g")]),
        style.plot_truth_line(),
    )
    title, height = "A dot for each sample, a bar at the mean", MARGIN_HEIGHT + ROW_HEIGHT * len(labels)
    return ChartTemplate.from_chart(style.apply_style(alt.layer(*layers), title, height))
