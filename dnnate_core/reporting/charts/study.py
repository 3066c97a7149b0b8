"""The charts that the pages show of a study, chosen by what its cells vary."""

from collections.abc import Sequence

from dnnate_core.reporting.charts import coverage
from dnnate_core.reporting.charts.comparison import plot_methods
from dnnate_core.reporting.charts.sweep import plot_curves
from dnnate_core.reporting.charts.template import ChartTemplate
from dnnate_core.reporting.comparison import label_methods
from dnnate_core.reporting.paired_differences import differ_only_in_method, infer_sweep
from dnnate_core.reporting.sweep_tables import build_curves_frame
from dnnate_core.simulation.results import CellResult


def plot_study(results: Sequence[CellResult]) -> dict[str, ChartTemplate]:
    """Return by name the four charts of one cell, the estimates of several methods, or the curves of a sweep."""
    cells = [result.cell for result in results]
    if not (results := [result for result in results if result.rows["estimate"].notna().any()]):
        return {}
    rows, truth = results[0].rows, results[0].cell.truth
    if len(results) == 1:
        return {
            "estimates": coverage.plot_estimate_histogram(rows, truth),
            "t_statistics": coverage.plot_t_histogram(rows, truth),
            "intervals": coverage.plot_ranked_intervals(rows, truth),
            "running_coverage": coverage.plot_running_coverage(rows, truth),
        }
    if differ_only_in_method(results):
        return {"methods": plot_methods({label: each.rows for label, each in label_methods(results).items()}, truth)}
    sweep = infer_sweep(cells)
    return plot_curves(sweep, build_curves_frame(sweep, results))
