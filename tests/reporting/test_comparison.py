"""The comparison of methods on the same samples."""

import numpy as np
import pytest

from dnnate_core.reporting import comparison
from dnnate_core.reporting.charts.comparison import plot_methods
from dnnate_core.simulation.comparison import compare_results
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.results import CellResult
from dnnate_core.simulation.rows import build_rows_frame


def build_result(protocol, errors):
    cell = build_cell(protocol=protocol)
    records = [
        {"replication": index, "failure": None, "estimate": cell.truth + error, "se": 1.0}
        for index, error in enumerate(errors)
    ]
    return CellResult(cell, build_rows_frame(records))


def test_monte_carlo_error_of_the_rmse_difference_matches_its_spread():
    rng, differences = np.random.default_rng(0), []
    for _ in range(60):
        shared, own = rng.normal(size=(2, 200))
        differences.append(compare_results(build_result("ols", shared + 0.5 * own), build_result("lasso", shared)))
    values, errors = ([difference[name] for difference in differences] for name in ("rmse", "rmse_mcse"))
    assert np.mean(values) == pytest.approx(np.sqrt(1.25) - 1, abs=0.015)
    assert np.mean(errors) == pytest.approx(np.std(values), rel=0.25)


def test_ranking_and_differences_use_only_the_shared_samples():
    rng = np.random.default_rng(0)
    errors = np.r_[rng.normal(size=50), np.full(50, 100.0)]
    methods = comparison.label_methods(
        [
            build_result("crossfit", errors),
            build_result("ols", errors[:50] + 3),
            build_result("lasso", -1.0001 * errors[49::-1]),
            build_result("boosting", []),
        ]
    )
    sentence = comparison.describe_comparison(methods)
    assert sentence.startswith("On 50 shared samples, the smallest RMSE is that of cross-fitted networks")
    assert "Monte Carlo error: lasso. Larger: least squares (" in sentence
    table = comparison.build_differences_table(methods, "cross-fitted networks").set_index("Method")
    assert table["Bias"]["least squares"] == "3.0000"
    assert table["Shared samples"].tolist() == ["50", "50", "0"]
    chart = plot_methods({label: result.rows for label, result in methods.items()}, truth=1.0).to_chart()
    assert len(chart.to_dict(validate=True)["datasets"]["points"]) == 200


def test_table_marks_seconds_that_were_not_measured():
    methods = comparison.label_methods([build_result("ols", [0, 1]), build_result("lasso", [])])
    measured, predicted = comparison.build_comparison_table(methods, [0.01234, None])["Seconds"]
    assert (measured, predicted[0]) == ("0.012", "≈")
