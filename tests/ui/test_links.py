import pytest

from dnnate_core.simulation.grid import build_grid
from dnnate_core.simulation.store import Store
from dnnate_core.ui.links import build_run_link
from tests.stored_runs import record_run


def build_link(**settings):
    record_run(Store(), dict.fromkeys(build_grid(**settings), 7))
    return build_run_link(*Store().list_runs())


@pytest.mark.parametrize(
    ("settings", "page", "expected"),
    [
        ({"architecture": [2, (8, 8)]}, "simulate", {"architecture": ["2", "8,8"], "replications": ["7"]}),
        ({"l2": [0, 1]}, "sensitivity", {"vary": ["l2"], "l2_values": ["0.0", "1.0"], "by": ["nothing"]}),
        ({"d": [2, 3], "n": [50, 60, 70]}, "sensitivity", {"vary": ["n"], "by": ["d"], "d_values": ["2", "3"]}),
    ],
)
def test_run_link_opens_all_cells_together(settings, page, expected):
    link = build_link(**settings)
    assert link.page == f"pages/{page}.py"
    assert {name: link.query[name] for name in expected} == expected


def test_run_link_is_none_for_a_grid_that_no_page_shows():
    assert build_link(d=[2, 3], n=[50, 60], noise=[1, 2]) is None
