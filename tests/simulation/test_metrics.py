import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dnnate_core.simulation.metrics import (
    METRIC_LABELS,
    CoverageVerdict,
    classify_coverage,
    compute_acceptance_band,
    compute_metrics,
    compute_paired_differences,
    compute_required_replications,
    compute_wilson_interval,
    summarise_rows,
)


def draw_rows(rng, count, bias=0.0, spread=1.0):
    standard_errors = np.sqrt(rng.chisquare(50, count) / 50)
    return pd.DataFrame(
        {"replication": range(count), "estimate": rng.normal(2 + bias, spread, count), "se": standard_errors}
    )


def test_measures_have_their_theoretical_values():
    rows = draw_rows(np.random.default_rng(0), 400_000, bias=0.5, spread=1.25).assign(se=1.0)
    z, errors = stats.norm.ppf(0.975), stats.norm(0.5, 1.25)
    expected = {
        "bias": 0.5,
        "interval_length": 2 * z,
        "coverage": errors.cdf(z) - errors.cdf(-z),
        "empirical_se": 1.25,
        "model_se": 1,
        "model_se_error": -20,
        "mse": 0.5**2 + 1.25**2,
        "rmse": np.hypot(0.5, 1.25),
        "centred_coverage": 2 * stats.norm.cdf(z / 1.25) - 1,
        "power": errors.sf(z - 2) + errors.cdf(-z - 2),
    }
    for name, (value, mcse) in compute_metrics(rows, 2).items():
        assert value == pytest.approx(expected[name], abs=4 * mcse + 1e-9), name


def test_monte_carlo_errors_match_the_spread_over_repeated_studies():
    rng = np.random.default_rng(1)
    studies = [compute_metrics(draw_rows(rng, 400, bias=0.3), 2) for _ in range(600)]
    for name in METRIC_LABELS:
        values, errors = np.transpose([measures[name] for measures in studies])
        assert errors.mean() == pytest.approx(values.std(), rel=0.1), name


def test_failures_are_counted_and_left_out_of_the_measures():
    rows = pd.DataFrame({"estimate": [1.0, np.nan, 3.0], "se": [1.0, np.nan, 0.1]})
    summary = summarise_rows(rows, 2)
    assert [summary[name] for name in ("replications", "failed", "bias", "coverage")] == [3, 1, 0, 0.5]
    assert np.isnan(summarise_rows(rows.iloc[[1]], 2)["coverage"])


def test_plug_in_has_a_bias_but_no_coverage():
    summary = summarise_rows(pd.DataFrame({"estimate": [0.0, 0.0], "plugin": [1.0, 2.0]}), 1, "plugin")
    assert summary["bias"] == 0.5
    assert np.isnan(summary["coverage"])


@pytest.mark.parametrize("count", [1, 10, 37, 200, 1000])
def test_intervals_for_shares_agree_with_scipy(count):
    hits = round(0.9 * count)
    assert compute_wilson_interval(hits / count, count) == pytest.approx(
        stats.binomtest(hits, count).proportion_ci(method="wilson")
    )
    assert np.multiply(compute_acceptance_band(count), count) == pytest.approx(stats.binom.interval(0.95, count, 0.95))


def test_verdict_respects_monte_carlo_error():
    def classify(coverage, count):
        return classify_coverage({"coverage": coverage, "replications": count, "failed": 0})

    assert classify(0.92, 100) is CoverageVerdict.UNDECIDED
    assert classify(0.92, 1000) is CoverageVerdict.BELOW
    assert classify(0.98, 1000) is CoverageVerdict.ABOVE
    assert classify(0.947, 10_000) is CoverageVerdict.NOMINAL
    assert classify(1.0, 5) is CoverageVerdict.INSUFFICIENT


@pytest.mark.parametrize(
    ("adjusted_coverage", "mcse", "expected"),
    [
        (0.947, 0.001, CoverageVerdict.NOMINAL),
        (0.947, 0.005, CoverageVerdict.UNDECIDED),
        (0.93, 0.004, CoverageVerdict.BELOW),
        (0.97, 0.004, CoverageVerdict.ABOVE),
    ],
)
def test_verdict_uses_the_adjusted_coverage_instead_of_the_count(adjusted_coverage, mcse, expected):
    summary = {"coverage": 0.92, "replications": 1000, "failed": 0}
    summary |= {"adjusted_coverage": adjusted_coverage, "adjusted_coverage_mcse": mcse}
    assert classify_coverage(summary) is expected


def test_pairing_shrinks_the_error_of_a_difference_and_skips_unmatched_rows():
    base = draw_rows(np.random.default_rng(2), 100)
    shifted = base.assign(estimate=base["estimate"] + 0.1).drop(index=[3, 50])
    difference = compute_paired_differences(shifted, 2, base, 2)["bias"]
    assert difference.value == pytest.approx(0.1)
    assert difference.mcse < 1e-9 < compute_metrics(base, 2)["bias"].mcse


def test_precision_becomes_a_count():
    assert compute_required_replications(0.01) == 475
