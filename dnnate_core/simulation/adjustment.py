"""Coverage and bias by conditional Monte Carlo. docs/adjusted-coverage.md has the derivation and the validation.

An estimate's error is regressed on controls: statistics of the same sample that have a known normal distribution.
Their part of the error is integrated out, so only the remainder adds Monte Carlo noise.
"""

from dataclasses import dataclass
from enum import StrEnum, auto
from math import sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from dnnate_core.array_types import FloatArray
from dnnate_core.inference.scores import CRITICAL_VALUE

MIN_REPLICATIONS = 30
MAX_FAILED_SHARE = 0.05
# The limit on the coefficient of variation of a control's standard error. Above it, a few rows dominate the control.
MAX_SE_VARIATION = 0.2
# In standard errors. A valid adjustment fails one of its checks in fewer than 1 run in 1,000.
CHECK_THRESHOLD = 4.0
# How far one replication of a kind that has not occurred yet can differ in its probability of covering.
UNSEEN_DEVIATION, COLLAPSE_DEVIATION = 0.1, 0.6
HUBER_THRESHOLD, HUBER_ITERATIONS = 1.5, 8
MAD_TO_SD = 1.4826
# A spread below this share of the oracle's standard error is rounding error.
RELATIVE_TOLERANCE = 1e-4


class AdjustmentStatus(StrEnum):
    """`APPLIED`, or the reason why only the count is given."""

    APPLIED = auto()
    TOO_FEW_REPLICATIONS = auto()
    TOO_MANY_FAILURES = auto()
    NO_ORACLE = auto()
    UNSTABLE_ORACLE = auto()
    MISCALIBRATED_ORACLE = auto()
    DISAGREES_WITH_COUNT = auto()
    NO_GAIN = auto()


@dataclass(frozen=True, eq=False)
class AdjustedMean:
    """An adjusted metric.

    Attributes:
        value: The estimate.
        influence: Each replication's influence on `value`, including its influence through the slopes.
        extra_variance: The Monte Carlo variance that `influence` cannot show.
    """

    value: float
    influence: FloatArray
    extra_variance: float

    @property
    def mcse(self) -> float:
        return sqrt(self.influence.var(ddof=1) / len(self.influence) + self.extra_variance)


class Adjustment(NamedTuple):
    """`metrics` has the keys `coverage` and `bias` if `status` is `APPLIED`, and is empty otherwise."""

    status: AdjustmentStatus
    metrics: dict[str, AdjustedMean]


class _Control(NamedTuple):
    """A statistic with mean zero, and its standard error, in each replication."""

    values: FloatArray
    standard_errors: FloatArray

    @property
    def se_variation(self) -> float:
        return float(self.standard_errors.std() / self.standard_errors.mean())

    def find_defect(self, tolerance: float) -> AdjustmentStatus | None:
        """Return the reason why the studentised values cannot be taken as standard normal, if there is one."""
        if not (np.isfinite(self).all() and self.standard_errors.min() > tolerance):
            return AdjustmentStatus.NO_ORACLE
        if self.se_variation > MAX_SE_VARIATION:
            return AdjustmentStatus.UNSTABLE_ORACLE
        t_statistics = self.values / self.standard_errors
        # The second term allows for the moments of a t statistic in a finite sample.
        limit = CHECK_THRESHOLD / sqrt(len(t_statistics)) + self.se_variation
        if abs(t_statistics.mean()) > limit or abs(np.log(np.mean(t_statistics**2))) > sqrt(2) * limit:
            return AdjustmentStatus.MISCALIBRATED_ORACLE
        return None


def compute_adjustment(rows: pd.DataFrame, truth: float, *, may_collapse: bool = False) -> Adjustment:
    """Estimate a cell's coverage and bias with the sampling noise of the controls integrated out.

    Args:
        rows: The cell's replications. Those that failed are excluded.
        truth: The true effect.
        may_collapse: Whether the protocol keeps a fit that predicts a constant. Such fits are rare and far off, so
            the Monte Carlo errors allow for one that has not occurred yet.

    Returns:
        The adjusted metrics, or the reason why there are none.

    Example:
        >>> adjustment = compute_adjustment(result.rows, result.cell.truth)
        >>> adjustment.metrics["coverage"].mcse < result.summary["coverage_mcse"]
        True
    """
    succeeded = rows["estimate"].notna().to_numpy()
    count = int(succeeded.sum())
    if count < MIN_REPLICATIONS:
        return Adjustment(AdjustmentStatus.TOO_FEW_REPLICATIONS, {})
    if count < (1 - MAX_FAILED_SHARE) * len(rows):
        return Adjustment(AdjustmentStatus.TOO_MANY_FAILURES, {})

    def read_column(name: str) -> FloatArray:
        return rows[name].to_numpy(float)[succeeded] if name in rows else np.full(count, np.nan)

    errors, half_widths = read_column("estimate") - truth, CRITICAL_VALUE * read_column("se")
    oracle = _Control(read_column("oracle") - truth, read_column("oracle_se"))
    # Without noise or effect heterogeneity, the oracle's standard error is rounding error beside the estimate's.
    if defect := oracle.find_defect(RELATIVE_TOLERANCE**2 * float(np.median(half_widths))):
        return Adjustment(defect, {})
    tolerance = RELATIVE_TOLERANCE * float(oracle.standard_errors.mean())
    curvature = _Control(read_column("curvature"), read_column("curvature_se"))
    controls = [oracle] if curvature.find_defect(tolerance) else [oracle, curvature]

    # A t statistic is only nearly normal: the error in its tail probability is of this order.
    approximation_error = oracle.se_variation**2 / 2
    if approximation_error > sqrt(0.95 * 0.05 / count):
        return Adjustment(AdjustmentStatus.NO_GAIN, {})

    coverage, bias, probabilities = _integrate_controls(errors, half_widths, controls, tolerance)
    hit_count, expected_hit_count = np.sum(np.abs(errors) <= half_widths), probabilities.sum()
    hit_variance = np.sum(probabilities * (1 - probabilities)) + (count * approximation_error) ** 2
    if not abs(hit_count - expected_hit_count) <= CHECK_THRESHOLD * sqrt(hit_variance) + 1:
        return Adjustment(AdjustmentStatus.DISAGREES_WITH_COUNT, {})

    coverage_variance = coverage.extra_variance + approximation_error**2 + (UNSEEN_DEVIATION / count) ** 2
    bias_variance = 0.0
    if may_collapse:
        # A collapsed fit gives about the difference in means.
        coverage_variance += (COLLAPSE_DEVIATION / count) ** 2
        bias_variance = float(np.mean((read_column("difference") - read_column("oracle")) ** 2)) / count**2
    metrics = {
        "coverage": AdjustedMean(coverage.value, coverage.influence, coverage_variance),
        "bias": AdjustedMean(bias.value, bias.influence, bias_variance),
    }
    return Adjustment(AdjustmentStatus.APPLIED, metrics)


def _integrate_controls(
    errors: FloatArray, half_widths: FloatArray, controls: list[_Control], tolerance: float
) -> tuple[AdjustedMean, AdjustedMean, FloatArray]:
    """Return the adjusted coverage and bias, and each replication's probability of covering given its remainder."""
    values, standard_errors = np.transpose(controls, (1, 2, 0))  # Each is replications x controls.
    count, control_count = values.shape
    slopes, slope_influence = _fit_robust_slopes(errors, values, tolerance)
    remainders = errors - values @ slopes
    scales = np.maximum(np.sqrt(standard_errors**2 @ slopes**2), tolerance)
    limits = (np.array([-half_widths, half_widths]) - remainders) / scales
    probabilities = ndtr(limits[1]) - ndtr(limits[0])

    densities = np.exp(-(limits**2) / 2) / (sqrt(2 * np.pi) * scales)
    shift_derivatives = densities[1] - densities[0]
    scale_derivatives = limits[0] * densities[0] - limits[1] * densities[1]
    slope_gradient = (shift_derivatives @ values + (scale_derivatives / scales) @ standard_errors**2 * slopes) / count

    # A run without a large remainder overstates the coverage and understates its error, so one is allowed for.
    large_remainder = abs(remainders.mean()) + 3 * remainders.std()
    low, high = ndtr((np.array([-1, 1]) * half_widths.mean() - large_remainder) / scales.mean())
    tail_variance = ((probabilities.mean() - (high - low)) / count) ** 2
    # The variance of a t distribution, for the noise in the estimated Monte Carlo error.
    inflation = sqrt(count / (count - control_count - 3))
    coverage_influence = inflation * (probabilities + slope_influence @ slope_gradient)
    bias_influence = inflation * (remainders - slope_influence @ values.mean(axis=0))
    return (
        AdjustedMean(float(probabilities.mean()), coverage_influence, float(tail_variance)),
        AdjustedMean(float(remainders.mean()), bias_influence, 0.0),
        probabilities,
    )


def _fit_robust_slopes(errors: FloatArray, controls: FloatArray, tolerance: float) -> tuple[FloatArray, FloatArray]:
    """Regress `errors` on `controls` and an intercept under the pseudo-Huber loss.

    Returns:
        The slopes, and the influence of each replication on them by the one-step jackknife.
    """
    regressors = np.column_stack([np.ones(len(errors)), controls])
    weights = np.ones(len(errors))
    for _ in range(HUBER_ITERATIONS):
        weighted = regressors.T * weights
        coefficients = np.linalg.solve(weighted @ regressors, weighted @ errors)
        residuals = errors - regressors @ coefficients
        scale = max(MAD_TO_SD * np.median(np.abs(residuals)), tolerance)
        weights = 1 / np.hypot(1, residuals / (HUBER_THRESHOLD * scale))
    second_derivatives = weights**3
    directions = np.linalg.solve((regressors.T * second_derivatives) @ regressors, regressors.T).T
    leverages = second_derivatives * np.sum(directions * regressors, axis=1)
    changes = directions[:, 1:] * (weights * residuals / (1 - leverages))[:, None]
    return coefficients[1:], len(errors) * changes
