"""Performance measures and their Monte Carlo standard errors, after Morris, White and Crowther (2019)."""

from collections.abc import Mapping
from enum import Enum, auto
from math import ceil, isfinite, nan, sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dnnate_core.array_types import FloatArray
from dnnate_core.inference.scores import CRITICAL_VALUE
from dnnate_core.simulation.adjustment import AdjustedMean, compute_adjustment

NOMINAL_COVERAGE = 0.95
# A coverage this close to the nominal one counts as nominal.
COVERAGE_TOLERANCE = 0.01
# With fewer replications, even a coverage of 80% often goes undetected.
MIN_VERDICT_REPLICATIONS = 30
METRIC_LABELS = {
    "bias": "Bias",
    "interval_length": "Interval length",
    "coverage": "Coverage",
    "empirical_se": "Empirical SE",
    "model_se": "Model SE",
    "model_se_error": "Error of model SE (%)",
    "mse": "Mean squared error",
    "rmse": "Root mean squared error",
    "centred_coverage": "Coverage of the mean estimate",
    "power": "Power",
}
ADJUSTED_METRIC_LABELS = {"adjusted_coverage": "Adjusted coverage", "adjusted_bias": "Adjusted bias"}
HEADLINE_METRICS = ("bias", "interval_length", "coverage")
# By the column of a replication that holds each estimator's estimate.
ESTIMATOR_LABELS = {
    "estimate": "Doubly robust",
    "difference": "Difference in means",
    "plugin": "Plug-in",
    "weighting": "Inverse weighting",
    "oracle": "Oracle",
}

type Summary = Mapping[str, Any]


class Metric(NamedTuple):
    value: float
    mcse: float


class CoverageVerdict(Enum):
    """Where the 95% Monte Carlo interval of a coverage lies, against 95% plus or minus `COVERAGE_TOLERANCE`."""

    INSUFFICIENT = auto()
    UNDECIDED = auto()
    BELOW = auto()
    NOMINAL = auto()
    ABOVE = auto()


def extract_estimates(rows: pd.DataFrame, estimator: str = "estimate") -> tuple[FloatArray, FloatArray]:
    """Return the estimates and standard errors of the replications that did not fail. The plug-in's errors are NaN."""
    estimates, se_column = rows[estimator].to_numpy(float), "se" if estimator == "estimate" else f"{estimator}_se"
    standard_errors = rows[se_column].to_numpy(float) if se_column in rows else np.full(len(rows), nan)
    return estimates[~np.isnan(estimates)], standard_errors[~np.isnan(estimates)]


def compute_hits(estimates: FloatArray, standard_errors: FloatArray, target: float) -> FloatArray:
    """Return 1 where the interval contains `target`, 0 where it does not, and NaN where either is unknown."""
    return np.where(
        np.isnan(standard_errors + target), nan, np.abs(estimates - target) <= CRITICAL_VALUE * standard_errors
    )


def compute_metrics(rows: pd.DataFrame, truth: float, estimator: str = "estimate") -> dict[str, Metric]:
    estimates, standard_errors = extract_estimates(rows, estimator)
    if not (count := len(estimates)):
        return dict.fromkeys(METRIC_LABELS, Metric(nan, nan))
    errors, empirical_se, model_se = estimates - truth, _compute_sd(estimates), np.sqrt(np.mean(standard_errors**2))
    with np.errstate(divide="ignore", invalid="ignore"):
        empirical_relative_error = 1 / np.sqrt(2 * (count - 1))
        model_relative_error = _compute_sd(standard_errors**2) / (2 * sqrt(count) * model_se**2)
        ratio = 100 * model_se / empirical_se
        mse = _estimate_mean(errors**2)
        metrics = {
            "bias": _estimate_mean(errors),
            "interval_length": _estimate_mean(2 * CRITICAL_VALUE * standard_errors),
            "coverage": _estimate_proportion(compute_hits(estimates, standard_errors, truth)),
            "empirical_se": (empirical_se, empirical_se * empirical_relative_error),
            "model_se": (model_se, model_se * model_relative_error),
            "model_se_error": (ratio - 100, ratio * np.hypot(model_relative_error, empirical_relative_error)),
            "mse": mse,
            "rmse": (np.sqrt(mse.value), mse.mcse / (2 * np.sqrt(mse.value))),
            "centred_coverage": _estimate_proportion(compute_hits(estimates, standard_errors, float(estimates.mean()))),
            "power": _estimate_proportion(1 - compute_hits(estimates, standard_errors, 0.0)),
        }
    return {name: Metric(float(value), float(mcse)) for name, (value, mcse) in metrics.items()}


def flatten_metrics(metrics: Mapping[str, Metric]) -> dict[str, float]:
    values = {name: metric.value for name, metric in metrics.items()}
    return values | {f"{name}_mcse": metric.mcse for name, metric in metrics.items()}


def summarise_rows(
    rows: pd.DataFrame, truth: float, estimator: str = "estimate", *, may_collapse: bool = False
) -> dict[str, Any]:
    """Return one flat record. `replications` includes the failures, and the metrics exclude them.

    That of the protocol's own estimate also has the adjusted metrics, which are NaN unless the status `adjustment` is
    `APPLIED`. `may_collapse` is passed to `compute_adjustment`.
    """
    counts = {"replications": len(rows), "failed": int(rows["estimate"].isna().sum()), "truth": truth}
    metrics = compute_metrics(rows, truth, estimator)
    if estimator != "estimate":
        return counts | flatten_metrics(metrics)
    adjustment = compute_adjustment(rows, truth, may_collapse=may_collapse)
    metrics |= dict.fromkeys(ADJUSTED_METRIC_LABELS, Metric(nan, nan))
    metrics |= {f"adjusted_{name}": Metric(metric.value, metric.mcse) for name, metric in adjustment.metrics.items()}
    return counts | flatten_metrics(metrics) | {"adjustment": adjustment.status}


def is_adjusted(summary: Summary, name: str = "coverage") -> bool:
    return isfinite(summary.get(f"adjusted_{name}", nan))


def select_leading_name(summary: Summary, name: str) -> str:
    """Return the name of the adjusted version of the metric `name` if `summary` has one, and otherwise `name`."""
    return f"adjusted_{name}" if is_adjusted(summary, name) else name


def count_successes(summary: Summary) -> int:
    return int(summary["replications"] - summary["failed"])


def compute_paired_differences(
    rows: pd.DataFrame,
    truth: float,
    reference_rows: pd.DataFrame,
    reference_truth: float,
    *,
    may_collapse: tuple[bool, bool] = (False, False),
) -> dict[str, Metric]:
    """Return one cell's headline metrics and RMSE minus another's, over the replications that succeeded in both.

    An adjusted difference is instead between the figures that the two cells lead with, each from all its replications,
    since cells that ran to a precision can have few in common. It is NaN if neither cell has an adjustment.
    `may_collapse` has each cell's flag.
    """
    frames = [frame[frame["estimate"].notna()] for frame in (rows, reference_rows)]
    common_indices = np.intersect1d(*(frame["replication"] for frame in frames))
    adjustments = [
        compute_adjustment(*arguments, may_collapse=flag).metrics
        for *arguments, flag in zip((rows, reference_rows), (truth, reference_truth), may_collapse, strict=True)
    ]
    paired_terms, leading = [], []
    for frame, target, adjusted in zip(frames, (truth, reference_truth), adjustments, strict=True):
        estimates, standard_errors = extract_estimates(frame)
        errors, hits = estimates - target, compute_hits(estimates, standard_errors, target)
        is_common = frame["replication"].isin(common_indices).to_numpy()
        paired_terms.append(np.array([errors, 2 * CRITICAL_VALUE * standard_errors, hits])[:, is_common])
        if any(adjustments) and len(frame) > 1:
            terms = {"coverage": hits, "bias": errors}
            counted = {name: AdjustedMean(float(values.mean()), values, 0) for name, values in terms.items()}
            leading.append(adjusted or counted)
    differences = dict(zip(HEADLINE_METRICS, map(_estimate_mean, paired_terms[0] - paired_terms[1]), strict=True))
    differences["rmse"] = _compute_rmse_difference(paired_terms[0][0], paired_terms[1][0])
    differences |= dict.fromkeys(ADJUSTED_METRIC_LABELS, Metric(nan, nan))
    if len(leading) == len(frames):
        for name in leading[0]:
            pairs = [(metrics[name], frame["replication"]) for metrics, frame in zip(leading, frames, strict=True)]
            differences[f"adjusted_{name}"] = _subtract_means(*pairs)
    return differences


def compute_wilson_interval(proportion: FloatArray | float, count: FloatArray | int) -> tuple[FloatArray, FloatArray]:
    shrinkage = CRITICAL_VALUE**2 / np.asarray(count)
    centre = (proportion + shrinkage / 2) / (1 + shrinkage)
    half_width = np.sqrt(shrinkage * proportion * (1 - proportion) + shrinkage**2 / 4) / (1 + shrinkage)
    return centre - half_width, centre + half_width


def compute_acceptance_band(count: FloatArray | int) -> tuple[FloatArray, FloatArray]:
    """Return the range that holds a valid interval's coverage in at least 95% of studies with `count` replications.

    The quantiles are exact: the normal approximation would reject a valid interval far too often in a short run.
    """
    from scipy.special import bdtrik

    return tuple(np.ceil(bdtrik(tail, count, NOMINAL_COVERAGE)) / count for tail in (0.025, 0.975))


def compute_coverage_interval(summary: Summary) -> tuple[float, float]:
    """Return the 95% Monte Carlo interval of the adjusted coverage, or the count's Wilson interval if there is none."""
    if is_adjusted(summary):
        value, half_width = summary["adjusted_coverage"], CRITICAL_VALUE * summary["adjusted_coverage_mcse"]
        low, high = value - half_width, value + half_width
    else:
        low, high = compute_wilson_interval(summary["coverage"], count_successes(summary))
    return max(0.0, float(low)), min(1.0, float(high))


def classify_coverage(summary: Summary) -> CoverageVerdict:
    if count_successes(summary) < MIN_VERDICT_REPLICATIONS:
        return CoverageVerdict.INSUFFICIENT
    low, high = compute_coverage_interval(summary)
    minimum, maximum = NOMINAL_COVERAGE - COVERAGE_TOLERANCE, NOMINAL_COVERAGE + COVERAGE_TOLERANCE
    if high < minimum:
        return CoverageVerdict.BELOW
    if low > maximum:
        return CoverageVerdict.ABOVE
    return CoverageVerdict.NOMINAL if minimum <= low and high <= maximum else CoverageVerdict.UNDECIDED


def compute_required_replications(precision: float) -> int:
    """Return the count at which a coverage near 95% has the Monte Carlo standard error `precision`."""
    return ceil(round(NOMINAL_COVERAGE * (1 - NOMINAL_COVERAGE) / precision**2, 6))


def _subtract_means(*pairs: tuple[AdjustedMean, pd.Series]) -> Metric:
    """Subtract the second mean from the first. Each comes with its replications' indices, which may partly overlap."""
    (first, _), (second, _) = pairs
    first_terms, second_terms = (
        pd.Series(mean.influence - mean.influence.mean(), indices.to_numpy()) / sqrt(len(indices) * (len(indices) - 1))
        for mean, indices in pairs
    )
    variance = (first_terms.sub(second_terms, fill_value=0) ** 2).sum() + first.extra_variance + second.extra_variance
    return Metric(float(first.value - second.value), sqrt(variance))


def _compute_rmse_difference(errors: FloatArray, reference_errors: FloatArray) -> Metric:
    """By the delta method, a squared error adds its value over twice the RMSE to the RMSE's sampling error."""
    if not len(errors):
        return Metric(nan, nan)
    squares = np.square([errors, reference_errors])
    rmses = np.sqrt(squares.mean(axis=1, keepdims=True))
    terms = np.divide(squares, 2 * rmses, out=np.zeros_like(squares), where=rmses > 0)
    return Metric((rmses[0] - rmses[1]).item(), _estimate_mean(terms[0] - terms[1]).mcse)


def _compute_sd(values: FloatArray) -> np.floating:
    return values.std(ddof=1) if len(values) > 1 else np.float64(nan)


def _estimate_mean(values: FloatArray) -> Metric:
    if not len(values):
        return Metric(nan, nan)
    return Metric(float(values.mean()), float(_compute_sd(values) / sqrt(len(values))))


def _estimate_proportion(hits: FloatArray) -> Metric:
    proportion = float(hits.mean())
    return Metric(proportion, sqrt(proportion * (1 - proportion) / len(hits)))
