import numpy as np
import pandas as pd

from dnnate_core import simulate
from dnnate_core.simulation.adjustment import compute_adjustment
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.metrics import summarise_rows
from dnnate_core.simulation.rows import build_rows_frame
from dnnate_core.simulation.stopping import Precision
from tests.normal_rows import Z, compute_true_coverage, draw_rows


def test_precision_stops_at_the_same_count_however_many_rows_are_stored():
    cell, precision = build_cell(), Precision(0.007)
    rows = draw_rows(8, 1000, truth=cell.truth)
    count = precision.plan_count(cell, rows)
    assert 30 < count < 200
    assert summarise_rows(rows.head(count), cell.truth)["adjusted_coverage_mcse"] <= 0.007
    checkpoints = [precision.plan_count(cell, build_rows_frame([]))]
    while (planned := precision.plan_count(cell, rows.head(checkpoints[-1]))) != checkpoints[-1]:
        checkpoints.append(planned)
    assert (checkpoints[0], checkpoints[-1]) == (30, count)
    assert precision.plan_count(cell, rows.drop(5)) == 30
    assert Precision(0.007, max_count=35).plan_count(cell, rows) == 35


def test_precision_uses_the_count_without_an_oracle_and_does_not_stop_for_lack_of_misses():
    cell = build_cell()
    rows = draw_rows(9, 2000, truth=cell.truth).drop(columns="oracle")
    count = Precision(0.01).plan_count(cell, rows)
    assert 0.008 < summarise_rows(rows.head(count), cell.truth)["coverage_mcse"] <= 0.01
    assert Precision(0.01).plan_count(cell, rows.assign(se=100.0)) > 130


def test_precision_stops_at_the_floor_if_every_replication_fails():
    assert Precision(0.01).plan_count(build_cell(), draw_rows(0, 100).assign(estimate=np.nan)) == 30


def test_precision_leaves_the_monte_carlo_interval_valid():
    cell, hits = build_cell(), []
    for seed in range(200):
        rows = draw_rows(seed, 300, truth=cell.truth)
        coverage = compute_adjustment(rows.head(Precision(0.01).plan_count(cell, rows)), cell.truth).metrics["coverage"]
        hits.append(abs(coverage.value - compute_true_coverage()) <= Z * coverage.mcse)
    assert np.mean(hits) >= 0.92


def test_precision_gives_each_precomputed_cell_its_own_count():
    summary = simulate(d=100, model=["linear", "nonlinear"], architecture=3, precision=0.007, workers=1).summary
    assert (summary["adjusted_coverage_mcse"] <= 0.007).all()
    assert summary["replications"][0] < 100 < summary["replications"][1] < 500


def test_precision_run_stops_at_the_same_count_from_an_empty_and_from_a_full_store():
    settings = {"protocol": "ols", "design": "confounded", "n": 200, "workers": 1, "progress": False}
    first = simulate(precision=0.012, **settings).summary
    simulate(replications=300, **settings)
    pd.testing.assert_frame_equal(simulate(precision=0.012, **settings).summary, first)
    assert 30 < first["replications"].item() < 300
    assert first["adjusted_coverage_mcse"].item() <= 0.012


def test_precision_extends_a_cell_that_is_not_stored():
    def estimate_noise(data, rng):
        return data.outcome[:20].mean(), 1.0

    summary = simulate(protocol=estimate_noise, n=100, precision=0.04, workers=1, progress=False).summary
    assert summary["replications"].item() > 30
    assert summary["adjusted_coverage_mcse"].fillna(summary["coverage_mcse"]).item() <= 0.04
