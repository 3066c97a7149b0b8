"""A drawing of the outcome network as SVG. Its colours are legible in light and dark themes."""

from collections.abc import Sequence
from itertools import pairwise, product
from math import sqrt

from dnnate_core.reporting.charts.style import BLUE, GREY, ORANGE

WIDTH, HEIGHT, LEFT_MARGIN, RIGHT_MARGIN = 300, 170, 34, 70
CENTRE_Y, COLUMN_HEIGHT, NODE_SPACING, MAX_NODES = 68, 120, 24, 9
OUTPUT_LABELS = ("baseline", "effect")


def draw_network(covariate_count: int, widths: Sequence[int]) -> str:
    """Return an SVG document with a column for each layer, labelled with its size.

    A column has about as many nodes as the square root of its size, so that wide layers stay legible.
    """
    sizes = [covariate_count, *widths]
    spacing = (WIDTH - LEFT_MARGIN - RIGHT_MARGIN) / len(sizes)
    layers = [_position_nodes(LEFT_MARGIN + index * spacing, size) for index, size in enumerate(sizes)]
    outputs: list[tuple[float, float]] = [
        (WIDTH - RIGHT_MARGIN, CENTRE_Y + offset) for offset in (-NODE_SPACING / 2, NODE_SPACING / 2)
    ]
    edges = "".join(
        f"M{x1:.1f} {y1}L{x2:.1f} {y2}"
        for sources, targets in pairwise([*layers, outputs])
        for (x1, y1), (x2, y2) in product(sources, targets)
    )
    elements = [f'<path d="{edges}" stroke="{GREY}" stroke-opacity="0.4" stroke-width="0.6"/>']
    for nodes, colour in zip([*layers, outputs], [GREY, *[BLUE] * len(widths), ORANGE], strict=True):
        elements += [f'<circle cx="{x:.1f}" cy="{y}" r="5" fill="{colour}"/>' for x, y in nodes]
    size_font = min(13.0, 1.7 * spacing / len(str(max(sizes))) - 1)
    for nodes, size in zip(layers, sizes, strict=True):
        elements.append(_draw_label(nodes[0][0], HEIGHT - 21, size, font_size=size_font))
    elements.append(_draw_label(LEFT_MARGIN, HEIGHT - 4, "covariates"))
    elements.append(_draw_label((LEFT_MARGIN + WIDTH - RIGHT_MARGIN) / 2, HEIGHT - 4, "hidden units"))
    for (x, y), label in zip(outputs, OUTPUT_LABELS, strict=True):
        elements.append(_draw_label(x + 10, y + 4, label, anchor="start"))
    attributes = f'viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}>{"".join(elements)}</svg>'


def _position_nodes(x: float, size: int) -> list[tuple[float, float]]:
    count = min(size, MAX_NODES, round(sqrt(size)) + 1)
    spacing = min(NODE_SPACING, COLUMN_HEIGHT // max(1, count - 1))
    return [(x, CENTRE_Y + (index - (count - 1) / 2) * spacing) for index in range(count)]


def _draw_label(x: float, y: float, text: object, anchor: str = "middle", font_size: float = 13) -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" font-size="{font_size:.1f}" fill="{GREY}">{text}</text>'
