"""The power curve."""

import altair as alt
import pandas as pd

from dnnate_core.reporting.charts.style import BLUE, GREY, ORANGE, apply_style, plot_reference_line
from dnnate_core.simulation.power import PowerSolution, approximate_power_curve

HEIGHT = 360
# The axis ends at this multiple of the marked size.
MAX_SIZE_RATIO = 3


def plot_power_curve(solution: PowerSolution) -> alt.LayerChart:
    curve = _encode_curve(solution.curve, solution.n)
    layers = alt.layer(
        curve.mark_line(color=BLUE, strokeWidth=2.5),
        curve.mark_area(color=BLUE, opacity=0.2).encode(y="low:Q", y2="high:Q"),
        plot_reference_line(y=solution.target_power),
        _plot_size(solution.n, solution.power, f"{solution.n:,} rows", ORANGE),
    )
    return apply_style(layers, "The chance of detecting the effect", HEIGHT)


def plot_provisional_curve(n: int, target_power: float) -> alt.LayerChart:
    """Return the curve that theory gives if the size `n` has exactly `target_power`."""
    layers = alt.layer(
        _encode_curve(approximate_power_curve(n, target_power), n).mark_line(color=GREY, strokeDash=[2, 4]),
        plot_reference_line(y=target_power),
        _plot_size(n, target_power, f"{n:,} rows?", GREY),
    )
    return apply_style(layers, "A guess from theory, not yet simulated", HEIGHT)


def _encode_curve(curve: pd.DataFrame, n: int) -> alt.Chart:
    return alt.Chart(curve[curve["n"] <= MAX_SIZE_RATIO * n]).encode(
        x=alt.X("n:Q", title="Rows in the sample").scale(zero=True, nice=False).axis(tickCount=5, format=",d"),
        y=alt.Y("power:Q", title="Power").scale(domain=[0, 1]).axis(format="%", tickCount=5),
        tooltip=[alt.Tooltip("n:Q", title="Rows", format=",.0f"), alt.Tooltip("power:Q", title="Power", format=".1%")],
    )


def _plot_size(n: int, power: float, label: str, colour: str) -> alt.LayerChart:
    point = alt.Chart(pd.DataFrame({"n": [n], "power": power})).encode(x="n:Q", y="power:Q")
    text = point.mark_text(text=label, color=colour, align="left", dx=8, dy=16, fontSize=14, fontWeight="bold")
    return point.mark_circle(color=colour, size=130, opacity=1) + text
