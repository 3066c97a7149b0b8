"""The style and the shared layers of all charts. The colours are Okabe and Ito's, legible in light and dark themes."""

from typing import Any

import altair as alt
import pandas as pd

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.reporting.charts.template import create_placeholder

BLUE, ORANGE, GREEN, PURPLE, YELLOW, SKY = "#2A85C4", "#E0660F", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
GREY = "#858B96"
SERIES_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, YELLOW, SKY)
DEFAULT_HEIGHT = 340
DASHED: dict[str, Any] = {"color": GREY, "strokeDash": [6, 4], "strokeWidth": 2}
# The name of the selection parameter of every chart that can be clicked.
SELECTION = "selected"


def apply_style(chart: Any, title: str, height: int = DEFAULT_HEIGHT) -> Any:
    """Set the title, the height, font sizes that suit a projector, and the legend's position under the plot."""
    return (
        chart.properties(title=title, height=height, padding={"top": 8, "bottom": 16, "left": 4, "right": 12})
        .configure_axis(labelFontSize=13, titleFontSize=14)
        .configure_legend(labelFontSize=13, titleFontSize=13, orient="bottom", labelLimit=300)
        .configure_title(fontSize=15, anchor="start")
    )


def encode_colours(field: str, palette: dict[str, str], title: str | None = None) -> alt.Color:
    return alt.Color(f"{field}:N", title=title).scale(domain=list(palette), range=list(palette.values()))


def plot_reference_line(**position: float) -> alt.Chart:
    """Return a dashed rule at the given `x` or `y`."""
    data = alt.InlineData(values=[{"position": value} for value in position.values()])
    return alt.Chart(data).mark_rule(**DASHED).encode(**dict.fromkeys(position, "position:Q"))


def plot_truth_line() -> alt.LayerChart:
    """Return a labelled rule for the dataset `truth`, which `build_truth_frame` builds."""
    line = create_placeholder("truth").mark_rule(**DASHED).encode(x="position:Q")
    return line + line.mark_text(color=GREY, y=0, dy=-8, fontSize=13).encode(text="label:N")


def build_truth_frame(truth: float) -> pd.DataFrame:
    return pd.DataFrame({"position": [truth], "label": f"True effect {truth:.4g}"})


def compute_jitter(indices: pd.Series) -> pd.Series:
    """Multiples of the golden ratio are evenly spread, and a point keeps its position when others are added."""
    return indices * 0.618034 % 1


def plot_diagonal(frame: pd.DataFrame) -> alt.Chart:
    """Return the dashed line y = x across the range of the frame's values."""
    endpoints = pd.DataFrame({"position": [frame.min(axis=None), frame.max(axis=None)]})
    return alt.Chart(endpoints).mark_line(**DASHED).encode(x="position:Q", y="position:Q")


def plot_histogram(x_title: str, y_title: str) -> alt.Chart:
    """Return the bars of the dataset `bins`, which `build_bin_frame` builds. Altair serialises at most 5,000 rows."""
    return (
        create_placeholder("bins")
        .mark_bar(color=BLUE, binSpacing=1)
        .encode(
            x=alt.X("low:Q", title=x_title, bin="binned").scale(zero=False).axis(tickCount=7, format="~g"),
            x2="high:Q",
            y=alt.Y("count:Q", title=y_title).axis(tickMinStep=1).stack(None),
            tooltip=[alt.Tooltip("low:Q", format=".4g"), alt.Tooltip("high:Q", format=".4g"), "count:Q"],
        )
    )


def build_bin_frame(counts: FloatArray | IndexArray, edges: FloatArray) -> pd.DataFrame:
    return pd.DataFrame({"low": edges[:-1], "high": edges[1:], "count": counts})
