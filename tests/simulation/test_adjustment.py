import numpy as np
import pytest
from scipy import stats

from dnnate_core.random_streams import RandomStreams
from dnnate_core.simulation import precomputed
from dnnate_core.simulation.adjustment import AdjustmentStatus, compute_adjustment
from dnnate_core.simulation.curvature import estimate_curvature
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.metrics import compute_paired_differences, summarise_rows
from tests.normal_rows import Z, compute_true_coverage, draw_rows


@pytest.mark.parametrize(
    "model", [{}, {"slope": 0.6, "se": 0.7}, {"curvature": 1.5, "noise": 0.6, "se": 1.7}, {"bias": 2.0}], ids=str
)
def test_adjusted_intervals_contain_the_true_coverage_and_bias(model):
    truths = {"coverage": compute_true_coverage(**model), "bias": model.get("bias", 0.1)}
    studies = [compute_adjustment(draw_rows(seed, 30, **model), 0).metrics for seed in range(400)]
    assert sum(map(bool, studies)) >= 398
    for name, truth in truths.items():
        values, mcses = np.transpose([(study[name].value, study[name].mcse) for study in studies if study])
        assert 0.92 <= np.mean(np.abs(values - truth) <= Z * mcses) < 1, name
        assert values.mean() == pytest.approx(truth, abs=0.2 * values.std()), name
    count_variance = truths["coverage"] * (1 - truths["coverage"]) / 30
    assert np.var([study["coverage"].value for study in studies if study]) < count_variance / 4


def test_adjusted_mcse_matches_the_exact_jackknife():
    rows = draw_rows(0, 200, curvature=0.8, noise=0.5)
    metrics = compute_adjustment(rows, 0).metrics
    studies = [compute_adjustment(rows.drop(index), 0).metrics for index in rows.index]
    for name, metric in metrics.items():
        expected = np.sqrt(199 * np.var([study[name].value for study in studies]))
        assert metric.mcse == pytest.approx(expected, rel=0.06), name


def test_adjustment_uses_the_curvature_only_if_every_row_has_it():
    rows = draw_rows(1, 400, curvature=1.5, noise=0.4, se=1.8)
    partial = rows.assign(curvature=rows["curvature"].mask(rows.index < 10))
    full, without, mixed = (
        compute_adjustment(frame, 0).metrics["coverage"] for frame in (rows, rows.drop(columns="curvature"), partial)
    )
    assert full.mcse < without.mcse / 2
    assert (mixed.value, mixed.mcse) == (without.value, without.mcse)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_adjustment_does_not_depend_on_the_unit_of_the_outcome(scale):
    rows = draw_rows(2, 60, curvature=1.0)
    expected, actual = (compute_adjustment(frame, 0).metrics["coverage"] for frame in (rows, rows * scale))
    assert (actual.value, actual.mcse) == pytest.approx((expected.value, expected.mcse))


@pytest.mark.parametrize(("slope", "expected"), [(1.0, 0.95), (0.0, 1.0)])
def test_adjustment_handles_an_estimate_without_a_remainder(slope, expected):
    metrics = compute_adjustment(draw_rows(3, 50, slope=slope, noise=0, bias=0), 0).metrics
    assert metrics["coverage"].value == pytest.approx(expected)


def test_adjusted_mcse_allows_for_a_collapse_that_has_not_occurred():
    rows = draw_rows(4, 30, noise=0.1)
    plain, guarded = (compute_adjustment(rows, 0, may_collapse=flag).metrics for flag in (False, True))
    for name in plain:
        assert guarded[name].value == plain[name].value
        assert guarded[name].mcse > 2 * plain[name].mcse
    assert build_cell(l2=0.1).protocol.may_collapse
    assert not build_cell().protocol.may_collapse


@pytest.mark.parametrize(
    ("expected", "change"),
    [
        (AdjustmentStatus.TOO_FEW_REPLICATIONS, lambda rows: rows.head(29)),
        (AdjustmentStatus.TOO_MANY_FAILURES, lambda rows: rows.assign(estimate=rows["estimate"].mask(rows.index < 99))),
        (AdjustmentStatus.NO_ORACLE, lambda rows: rows.drop(columns=["oracle", "oracle_se"])),
        (AdjustmentStatus.NO_ORACLE, lambda rows: rows.assign(oracle=rows["oracle"].mask(rows.index == 3))),
        (AdjustmentStatus.NO_ORACLE, lambda rows: rows.assign(oracle=0.0, oracle_se=1e-17)),
        (AdjustmentStatus.UNSTABLE_ORACLE, lambda rows: rows.assign(oracle_se=np.exp(rows["curvature"]))),
        # As with clustered rows and a standard error that ignores the clusters.
        (AdjustmentStatus.MISCALIBRATED_ORACLE, lambda rows: rows.assign(oracle_se=0.7)),
        (AdjustmentStatus.MISCALIBRATED_ORACLE, lambda rows: rows.assign(oracle=rows["oracle"] + 0.3)),
        # The standard error grows with the error, so every interval covers.
        (AdjustmentStatus.DISAGREES_WITH_COUNT, lambda rows: rows.assign(se=rows["estimate"].abs())),
        (AdjustmentStatus.NO_GAIN, lambda rows: rows.assign(oracle_se=1 + 0.15 * np.sign(rows["curvature"]))),
    ],
)
def test_summary_has_a_reason_and_no_adjusted_figures_where_the_method_does_not_apply(expected, change):
    summary = summarise_rows(change(draw_rows(5, 1000)), 0)
    assert summary["adjustment"] is expected
    assert np.isnan([summary[f"adjusted_{name}"] for name in ("coverage", "coverage_mcse", "bias", "bias_mcse")]).all()
    assert np.isfinite(summary["coverage"])


def test_adjustment_excludes_occasional_failures():
    rows = draw_rows(6, 100)
    failed = rows.mask(rows["replication"] < 3, axis=0)
    assert summarise_rows(failed, 0)["adjusted_coverage"] == summarise_rows(rows.iloc[3:], 0)["adjusted_coverage"]


def test_adjustment_is_refused_under_poor_overlap():
    cell = build_cell(design="confounded", n=2000, selection=3)
    assert compute_adjustment(precomputed.load_rows(cell.key), cell.truth).status is AdjustmentStatus.UNSTABLE_ORACLE


def test_paired_adjusted_difference_detects_a_loss_that_the_count_cannot():
    differences = compute_paired_differences(draw_rows(7, 100, se=0.93), 0, draw_rows(7, 100), 0)
    value, mcse = differences["adjusted_coverage"]
    assert value == pytest.approx(compute_true_coverage(se=0.93) - compute_true_coverage(), abs=Z * mcse)
    assert value < -4 * mcse
    assert differences["coverage"].mcse > 3 * mcse


@pytest.mark.parametrize("dropped_columns", [[], ["oracle"]], ids=["adjusted", "counted"])
def test_paired_adjusted_difference_uses_all_replications_of_cells_with_unequal_counts(dropped_columns):
    differences = []
    for seed in range(150):
        rows, reference = draw_rows(seed, 300, se=0.8).drop(columns=dropped_columns), draw_rows(seed, 300).head(60)
        differences.append(compute_paired_differences(rows, 0, reference, 0)["adjusted_coverage"])
    values, mcses = np.transpose(differences)
    assert values.mean() == pytest.approx(compute_true_coverage(se=0.8) - compute_true_coverage(), abs=0.005)
    # The allowances for replications that have not occurred make the error conservative.
    assert 0.9 < mcses.mean() / values.std() < 1.4


@pytest.mark.parametrize("estimand", ["ate", "att", "overlap"])
def test_curvature_is_standard_normal_and_uncorrelated_with_the_oracle(estimand):
    cell, records = build_cell(design="sparse", n=300, estimand=estimand), []
    for index in range(300):
        sample = cell.design.draw(cell.n, RandomStreams(0, index))
        curvature = estimate_curvature(sample.data, sample.true_nuisance, cell.estimand)
        oracle = cell.estimand.compute_score(sample.data, sample.true_nuisance).value
        records.append((curvature.value / curvature.se, oracle))
    t_statistics, oracles = np.transpose(records)
    assert stats.kstest(t_statistics, "norm").pvalue > 0.001
    assert stats.pearsonr(t_statistics, oracles).pvalue > 0.001
