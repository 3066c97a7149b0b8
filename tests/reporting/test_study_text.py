from math import nan
from xml.etree import ElementTree

import pandas as pd
import pytest

from dnnate_core.reporting.network_diagram import HEIGHT, WIDTH, draw_network
from dnnate_core.reporting.study_text import collect_warnings, format_with_error
from dnnate_core.simulation.grid import build_grid
from dnnate_core.simulation.results import CellResult


@pytest.mark.parametrize(
    ("value", "mcse", "expected"),
    [
        (0.07864, 0.0006, ["0.0786", "0.0006"]),
        (0.07864, 0.00004, ["0.07864", "0.00004"]),
        (1.0, 0.0, ["1.0000"]),
        (1.0, 1e-17, ["1.0000"]),
        (1.0, nan, ["1.0000"]),
        (nan, nan, []),
    ],
)
def test_format_with_error_never_shows_a_zero_error(value, mcse, expected):
    assert format_with_error(value, mcse, 4) == expected


def test_collect_warnings_sums_the_restarts_of_all_cells():
    rows = pd.DataFrame({"failure": None, "restarts": [0, 2, 1], "dead": 0})
    (line,) = collect_warnings([CellResult(cell, rows) for cell in build_grid(architecture=[1, 4, 7])])
    assert "6 of 9" in line


@pytest.mark.parametrize(("covariate_count", "widths"), [(1, (1,)), (20, (20, 15, 5)), (500, (1024,) * 12)])
def test_draw_network_labels_every_layer_within_the_canvas(covariate_count, widths):
    root = ElementTree.fromstring(draw_network(covariate_count, widths))
    assert [int(text.text) for text in root.findall("{*}text") if text.text.isdigit()] == [covariate_count, *widths]
    nodes = [(float(node.get("cx")), float(node.get("cy"))) for node in root.findall("{*}circle")]
    assert len(nodes) > len(widths) and all(0 < x < WIDTH and 0 < y < HEIGHT for x, y in nodes)
