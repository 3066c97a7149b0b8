"""The pages disable Altair's validation against the Vega-Lite schema, so these tests validate the charts."""

import numpy as np
import pytest

from dnnate_core.lessons.course import LESSONS
from dnnate_core.paper.overview import CoverageSource, build_tile_frame
from dnnate_core.paper.published import load_published
from dnnate_core.paper.tables import SHORTFALL_LABELS, build_comparison_frame
from dnnate_core.reporting.charts import coverage, tables
from dnnate_core.reporting.charts.heat_map import plot_heat_map
from dnnate_core.reporting.charts.replay import plot_replay
from dnnate_core.reporting.charts.sweep import plot_curves
from dnnate_core.reporting.sweep_tables import build_curves_frame
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.precomputed import count_rows
from dnnate_core.simulation.replay import replay_replication
from dnnate_core.simulation.results import load_precomputed_results
from dnnate_core.simulation.sweep import DEFAULT_VALUES, EXAMPLE_SETTINGS, Sweep

COVERAGE_PLOTS = (
    coverage.plot_estimate_histogram,
    coverage.plot_t_histogram,
    coverage.plot_ranked_intervals,
    coverage.plot_running_coverage,
)
(RESULT,) = load_precomputed_results([build_cell()])


def is_valid(template):
    return all(template.to_chart().to_dict(validate=True)["datasets"].values())


@pytest.mark.parametrize("plot", COVERAGE_PLOTS)
@pytest.mark.parametrize("count", [1, 40, 20_000])
def test_coverage_charts_are_valid_for_any_replication_count(plot, count):
    rows = RESULT.rows.sample(count, replace=True, random_state=0).reset_index(drop=True)
    assert is_valid(plot(rows, RESULT.cell.truth))


def test_t_histogram_marks_exactly_the_intervals_that_missed():
    rows = RESULT.rows.assign(se=RESULT.rows["se"] * np.tile([0.001, 1], 500))
    bins = coverage.plot_t_histogram(rows, RESULT.cell.truth).datasets["bins"]
    missed = (rows["estimate"] - RESULT.cell.truth).abs() > 1.959964 * rows["se"]
    assert bins.groupby("outcome")["count"].sum().to_dict() == {"Covered": (~missed).sum(), "Missed": missed.sum()}


def test_table_sweep_and_lesson_charts_are_valid():
    results = load_precomputed_results(load_published())
    cells = build_comparison_frame(results).assign(name="a design")
    sweeps = [
        Sweep.from_axes(EXAMPLE_SETTINGS, axes)
        for axes in ({"l2": [0, 0.2, 1]}, {"architecture": [1, 2, "8,8"], "model": DEFAULT_VALUES["model"]})
    ]
    results_by_sweep = {
        sweep: load_precomputed_results(cell for cell in sweep.cells if count_rows(cell.key)) for sweep in sweeps
    }
    charts = [
        plot_heat_map(build_tile_frame(results, CoverageSource.COUNTED), "Coverage", "20-linear-constant-1"),
        tables.plot_standard_errors(cells),
        tables.plot_shortfalls(cells, SHORTFALL_LABELS),
        *(plot_curves(sweep, build_curves_frame(sweep, each))["coverage"] for sweep, each in results_by_sweep.items()),
        *(
            chart
            for lesson in LESSONS
            for chart in lesson.plot_result(*load_precomputed_results(lesson.build_cells(lesson.default_state)))
        ),
    ]
    assert all(map(is_valid, charts))


def test_replay_charts_are_valid():
    cell = build_cell(d=3, n=300, architecture=(8, 8), patience=3)
    charts = [chart for step in plot_replay(replay_replication(print, cell, 0)).values() for chart in step.charts]
    assert len(charts) == 5 and all(map(is_valid, charts))
