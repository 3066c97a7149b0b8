import pytest

from dnnate_core import InputError
from dnnate_core.reporting.charts.study import plot_study
from dnnate_core.reporting.charts.sweep import plot_curves
from dnnate_core.reporting.paired_differences import build_paired_table, infer_sweep
from dnnate_core.reporting.sweep_tables import build_curves_frame
from dnnate_core.reporting.sweep_text import describe_sweep, describe_sweep_status
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.results import CellResult, load_precomputed_results
from dnnate_core.simulation.sweep import DEFAULT_VALUES, EXAMPLE_SETTINGS, Sweep


def test_points_of_a_sweep_are_ordinary_cells():
    sweep = Sweep.from_axes({"d": 5, "share_treated": None}, {"width": [5, 20], "protocol": ["paper", "crossfit"]})
    assert len(sweep.points) == 4
    assert sweep.cells == [build_cell(d=5, width=5), build_cell(d=5, protocol="crossfit"), build_cell(d=5, width=20)]


@pytest.mark.parametrize("name", DEFAULT_VALUES)
def test_every_default_value_makes_a_cell_of_its_own(name):
    sweep = Sweep.from_axes({"model": "nonlinear", "propensity": "logistic"}, {name: DEFAULT_VALUES[name]})
    assert len(sweep.cells) == len(DEFAULT_VALUES[name])


def test_sweep_that_could_show_nothing_or_is_too_large_is_rejected():
    with pytest.raises(InputError, match="selection has no effect"):
        Sweep.from_axes({}, {"selection": [0, 1]})
    with pytest.raises(InputError, match="up to 30 points"):
        Sweep.from_axes({}, {"d": range(1, 9), "seed": range(4)})


def test_description_reports_only_significant_changes():
    sweep = Sweep.from_axes(EXAMPLE_SETTINGS, {"l2": DEFAULT_VALUES["l2"]})
    results = load_precomputed_results(sweep.cells)
    (line,) = describe_sweep(sweep, results)
    first, last = (result.summary["interval_length"] for result in (results[0], results[-1]))
    assert f"interval length goes from {first:.3f} to {last:.3f}" in line
    unchanged = [CellResult(result.cell, results[0].rows) for result in results]
    assert describe_sweep(sweep, unchanged)[0].count("no clear change") == 3


@pytest.mark.parametrize(
    ("name", "values"),
    [("dropout", [0, 0.5, 0.2]), ("n", [2000, 10_000, 500]), ("width", [20, 80, 5]), ("architecture", ["30,30", 2, 1])],
)
def test_sweep_is_ordered_whatever_the_order_of_its_values(name, values):
    expected_cells = [build_cell(**{name: values[index]}) for index in ((0, 2, 1) if name == "dropout" else (2, 0, 1))]
    assert Sweep.from_axes({}, {name: values}).cells == expected_cells
    assert infer_sweep([build_cell(**{name: value}) for value in values]).cells == expected_cells


def test_description_spans_the_smallest_and_the_largest_value():
    sweep = Sweep.from_axes(EXAMPLE_SETTINGS, {"l2": [0.1, 1, 0, 0.3]})
    results = load_precomputed_results(sweep.cells)
    assert "from 0 to 1," in describe_sweep(sweep, results)[0]
    assert "L2 penalty is 0.3 or 1 (2 of 4 points)" in describe_sweep_status(sweep, results)


def test_description_of_choices_compares_their_extremes():
    sweep = Sweep.from_axes({"design": "sparse"}, {"protocol": ["ols", "crossfit", "boosting"]})
    rows = load_precomputed_results([build_cell(design="sparse", protocol="crossfit")])[0].rows
    rows = rows.sample(60, replace=True, random_state=0).assign(replication=range(60)).reset_index(drop=True)
    results = [CellResult(cell, rows.assign(se=rows["se"] * k)) for cell, k in zip(sweep.cells, (2, 3, 1), strict=True)]
    _, longest, shortest = (point.label for point in sweep.points)
    line = describe_sweep(sweep, results)[0].partition("interval length")[2]
    assert line.index(shortest) < line.index(longest)


def test_point_without_results_splits_the_curve():
    sweep = Sweep.from_axes(EXAMPLE_SETTINGS, {"dropout": [0, 0.1, 0.2, 0.25, 0.5]})
    results = load_precomputed_results([point.cell for point in sweep.points if point.value != 0.2])
    chart = plot_curves(sweep, build_curves_frame(sweep, results))["coverage"]
    assert chart.datasets["points"].groupby("segment")["setting"].agg(list).tolist() == [[0, 0.1], [0.25, 0.5]]
    assert chart.datasets["missing"]["setting"].tolist() == [0.2]
    assert "1 of 5 points" in describe_sweep_status(sweep, results)


def test_study_of_a_network_setting_is_an_ordered_sweep():
    results = load_precomputed_results(build_cell(**EXAMPLE_SETTINGS, dropout=value) for value in (0.5, 0, 0.1))
    assert plot_study(results)["coverage"].datasets["points"]["setting"].tolist() == [0, 0.1, 0.5]
    assert set(build_paired_table(results)["Minus"]) == {"dropout 0.0"}
