"""Charts as PNG, SVG and PDF files."""

import re
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import vl_convert

from dnnate_core.errors import InputError
from dnnate_core.reporting.charts.template import ChartTemplate
from dnnate_core.reporting.image_formats import get_image_format

CHART_WIDTH, COLUMN_COUNT, PNG_SCALE = 400, 2, 3
# The pages count a chart's title, axes and legend in its height, and a file adds them to it.
MARGIN_HEIGHT = 80


def render_svg(chart: Any) -> str:
    """Render a template or an Altair chart."""
    chart = chart.to_chart() if isinstance(chart, ChartTemplate) else chart
    spec = chart.properties(width=CHART_WIDTH, autosize="pad", height=chart.height - MARGIN_HEIGHT).to_dict()
    return vl_convert.vegalite_to_svg(spec)


def compose_svg(charts: Sequence[Any]) -> str:
    """Return one image with the charts in a grid. Vega-Lite cannot concatenate charts that reuse a dataset's name."""
    images = [render_svg(chart) for chart in charts]
    sizes = [[float(re.findall(rf' {side}="([\d.]+)"', image)[0]) for side in ("width", "height")] for image in images]
    column_width, top, parts = max(width for width, _ in sizes), 0.0, []
    for row in batched(range(len(images)), COLUMN_COUNT, strict=False):
        for column, index in enumerate(row):
            image = re.sub(r'( id="|url\(#)', rf"\1chart{index}-", images[index])
            parts.append(f'<g transform="translate({column * column_width},{top})">{image}</g>')
        top += max(sizes[index][1] for index in row)
    size = f'width="{column_width * min(COLUMN_COUNT, len(images))}" height="{top}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}><rect {size} fill="white"/>{"".join(parts)}</svg>'


def save_charts(charts: Sequence[Any], path: str | Path) -> None:
    """Write the charts as one image, in the format that the suffix of `path` names."""
    image_format = get_image_format(path)
    if not charts:
        raise InputError("There is nothing to plot: no replication has given an estimate.")
    svg = compose_svg(charts)
    if image_format == "png":
        content = vl_convert.svg_to_png(svg, PNG_SCALE)
    else:
        content = vl_convert.svg_to_pdf(svg) if image_format == "pdf" else svg.encode()
    try:
        Path(path).expanduser().write_bytes(content)
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path} cannot be written: {error}.") from error
