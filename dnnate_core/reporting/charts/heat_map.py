"""The heat map of the coverage in the paper's cells."""

from typing import Any

import altair as alt
import pandas as pd

from dnnate_core.reporting.charts.style import BLUE, ORANGE, SELECTION, apply_style
from dnnate_core.reporting.charts.template import ChartTemplate, create_placeholder
from dnnate_core.simulation.metrics import NOMINAL_COVERAGE

UNDERCOVERAGE_MARK, DISAGREEMENT_MARK = "▼", "≠"
TEXT_COLOUR, SELECTION_COLOUR = "#111111", "#0072B2"
# On a phone a design's name takes three lines, so that the tiles are wide enough for their numbers.
IS_NARROW = "windowSize()[0] < 900"
DESIGN_AXIS: dict[str, Any] = {
    "labelExpr": f"{IS_NARROW} ? split(datum.label, ', ') : datum.label",
    "labelOffset": alt.expr(f"{IS_NARROW} ? -11 : 0"),
    "labelLineHeight": 11,
    "labelFontSize": alt.expr(f"{IS_NARROW} ? 11 : 13"),
    "labelLimit": 260,
    "labelOverlap": False,
    "labelFlush": False,
}


def plot_heat_map(tiles: pd.DataFrame, coverage_label: str, selected_id: str) -> ChartTemplate:
    """Plot `paper.overview.build_tile_frame`, with an outline around `selected_id`. A click selects a tile's `id`."""
    x = alt.X("architecture:O", title="Network architecture").axis(labelAngle=0, labelOverlap=False)
    y = alt.Y("design:N", title=None).scale(domain=list(tiles["design"].unique())).axis(**DESIGN_AXIS)
    tooltip = [
        alt.Tooltip("design:N", title="Design"),
        alt.Tooltip("architecture:O", title="Architecture"),
        alt.Tooltip("coverage:Q", title=coverage_label, format=".1%"),
        alt.Tooltip("verdict:N", title="Verdict"),
        alt.Tooltip("agreement:N", title="Ours against the paper's"),
    ]
    base = create_placeholder("tiles").encode(x=x, y=y, tooltip=tooltip)
    domain = [0.89, NOMINAL_COVERAGE, 1]
    scale = alt.Scale(domain=domain, range=[ORANGE, "#F0F0F0", BLUE], interpolate="rgb", clamp=True)

    def plot_text(size: float, **options: Any) -> alt.Chart:
        font_size = alt.expr(f"min({size}, width / 24)")
        return base.mark_text(color=TEXT_COLOUR, fontSize=font_size, cursor="pointer", **options)

    marks = f"trim((datum.undercovers ? '{UNDERCOVERAGE_MARK}' : '') + (datum.disagrees ? ' {DISAGREEMENT_MARK}' : ''))"
    chart = alt.layer(
        base.mark_rect(cursor="pointer", stroke="#FFFFFF", strokeWidth=1)
        .encode(color=alt.Color("coverage:Q", scale=scale, legend=None))
        .add_params(alt.selection_point(SELECTION, fields=["id"], toggle=False, empty=False)),
        plot_text(14, dy=-3).transform_calculate(text="format(100 * datum.coverage, '.1f')").encode(text="text:N"),
        plot_text(13, dy=12, fontWeight="bold").transform_calculate(text=marks).encode(text="text:N"),
        create_placeholder("outline").mark_rect(filled=False, stroke=SELECTION_COLOUR, strokeWidth=4).encode(x=x, y=y),
    )
    template = ChartTemplate.from_chart(apply_style(chart, f"{coverage_label} in percent: orange is under 95", 470))
    return template.bind_data(tiles=tiles, outline=tiles[tiles["id"] == selected_id])
