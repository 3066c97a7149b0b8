"""Charts of all the paper's cells. `cells` is their comparison frame, with each design's `name` added."""

import altair as alt
import pandas as pd

from dnnate_core.reporting.charts import style
from dnnate_core.reporting.charts.style import BLUE, GREY, ORANGE, PURPLE, apply_style, encode_colours
from dnnate_core.reporting.charts.template import ChartTemplate


def plot_standard_errors(cells: pd.DataFrame) -> ChartTemplate:
    frame = cells[["name", "architecture", "model_se", "empirical_se", "coverage"]].assign(
        group=cells["d"].astype(str) + " covariates, " + cells["model"]
    )
    palette = dict(zip(frame["group"].unique(), (GREY, PURPLE, BLUE, ORANGE), strict=False))
    points = alt.Chart(frame).mark_point(filled=True, size=70)
    points = points.encode(
        x=alt.X("empirical_se:Q", title="True spread of the estimates").scale(zero=False),
        y=alt.Y("model_se:Q", title="Reported standard error").scale(zero=False),
        color=encode_colours("group", palette).legend(columns=alt.expr("width < 400 ? 1 : 2")),
        tooltip=[
            alt.Tooltip("name:N", title="Design"),
            alt.Tooltip("architecture:O", title="Architecture"),
            alt.Tooltip("coverage:Q", title="Counted coverage", format=".1%"),
        ],
    )
    chart = style.plot_diagonal(frame[["model_se", "empirical_se"]]) + points
    return ChartTemplate.from_chart(apply_style(chart, "Under the line, the error is understated", 380))


def plot_shortfalls(cells: pd.DataFrame, cause_labels: dict[str, str]) -> ChartTemplate:
    """Return stacked bars of the three columns in `cause_labels`, for the `cells` of one design."""
    frame = cells.melt("architecture", list(cause_labels), "cause", "part").replace({"cause": cause_labels})
    palette = dict(zip(cause_labels.values(), (ORANGE, BLUE, GREY), strict=True))
    bars = alt.Chart(frame).mark_bar()
    bars = bars.encode(
        x=alt.X("architecture:O", title="Architecture").axis(labelAngle=0),
        y=alt.Y("part:Q", title="95% less the counted coverage").axis(format=".1%"),
        color=encode_colours("cause", palette).legend(columns=2),
        tooltip=[alt.Tooltip("cause:N", title="Cause"), alt.Tooltip("part:Q", title="Shortfall", format=".1%")],
    )
    chart = bars + style.plot_reference_line(y=0)
    return ChartTemplate.from_chart(apply_style(chart, cells["name"].iloc[0], 380))
