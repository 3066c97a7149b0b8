"""How far an unmeasured confounder could move the estimate (Chernozhukov, Cinelli, Newey, Sharma and Syrgkanis, 2022).

The confounder explains a share `cf_y` of the outcome's residual variance and `cf_d` of the Riesz representer's, and
the two errors are taken to be perfectly correlated, which is the worst case.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq

from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.covariance import compute_covariance
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import NuisancePredictions, Score, aggregate_repeats

MAX_STRENGTH = 1e4


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """Bounds on an effect under hidden confounding. Each array has one entry for each repeat of the split.

    Attributes:
        estimates: The estimates of the effect.
        scales: sqrt(sigma^2 nu^2), the bias for each unit of confounding strength.
        covariances: The 2 x 2 covariance matrices of the estimate and the scale.
        critical_value: The number of standard errors from the estimate to a limit of its 95% interval.
    """

    estimates: FloatArray
    scales: FloatArray
    covariances: FloatArray
    critical_value: float

    @classmethod
    def from_predictions(cls, data: CausalData, repeats: Sequence[NuisancePredictions], estimand: Estimand) -> Self:
        elements = (_compute_elements(data, each, estimand) for each in repeats)
        estimates, scales, covariances = map(np.array, zip(*elements, strict=True))
        effect = aggregate_repeats([estimand.compute_score(data, each).estimate for each in repeats])
        return cls(estimates, scales, covariances, effect.critical_value)

    def bounds(self, cf_y: float, cf_d: float) -> tuple[float, float]:
        """Return the minimum and the maximum effect under a confounder that explains the shares `cf_y` and `cf_d`."""
        strength = np.sqrt(cf_y * cf_d / (1 - cf_d))
        return self._compute_bound(strength, -1), self._compute_bound(strength, 1)

    @property
    def robustness_value(self) -> float:
        """The share cf_y = cf_d at which the effect could be zero."""
        return _convert_strength_to_share(self._solve_strength(0))

    @property
    def interval_robustness_value(self) -> float:
        """The share cf_y = cf_d at which the 95% interval could include zero."""
        return _convert_strength_to_share(self._solve_strength(0, self.critical_value))

    def compute_contours(self, point_count: int = 60) -> list[dict[str, float]]:
        """Return points (`cf_d`, `cf_y`) on curves of a constant `bound`, from near the estimate to beyond zero."""
        estimate, robustness = float(np.median(self.estimates)), self.robustness_value
        max_share = max(0.05, min(2 * robustness, (1 + robustness) / 2))
        step = self._sign_towards_zero * max(abs(estimate), max_share / 2 * float(np.median(self.scales))) / 3
        steps_to_zero = round(abs(estimate / step))
        points = []
        for bound in step * np.arange(1 - steps_to_zero, 6 - steps_to_zero) + 0.0:
            squared = self._solve_strength(bound) ** 2
            if 0 < (min_share := squared / (squared + max_share)) < max_share:
                shares = np.geomspace(min_share, max_share, point_count)
                points += [{"bound": bound, "cf_d": cf_d, "cf_y": squared * (1 - cf_d) / cf_d} for cf_d in shares]
        return points

    @property
    def _sign_towards_zero(self) -> int:
        return -1 if np.median(self.estimates) > 0 else 1

    def _compute_bound(self, strength: float, sign: int, critical_value: float = 0) -> float:
        gradient = np.array([1, sign * strength])
        se = np.sqrt(self.covariances @ gradient @ gradient)
        return float(np.median(self.estimates + sign * (strength * self.scales + critical_value * se)))

    def _solve_strength(self, bound: float, critical_value: float = 0) -> float:
        """Return the smallest confounding strength at which the limit nearer zero reaches `bound`."""

        def compute_excess(strength: float) -> float:
            sign = self._sign_towards_zero
            return sign * (self._compute_bound(strength, sign, critical_value) - bound)

        if compute_excess(0) >= 0:
            return 0.0
        return float(brentq(compute_excess, 0, MAX_STRENGTH)) if compute_excess(MAX_STRENGTH) > 0 else MAX_STRENGTH


def _convert_strength_to_share(strength: float) -> float:
    return float((np.sqrt(strength**4 + 4 * strength**2) - strength**2) / 2)


def _compute_elements(
    data: CausalData, predictions: NuisancePredictions, estimand: Estimand
) -> tuple[float, float, FloatArray]:
    """Return the estimate, sqrt(sigma^2 nu^2), and their covariance matrix."""
    effect = estimand.compute_score(data, predictions)
    sigma2 = Score.from_data(data, estimand.compute_squared_residuals(data, predictions), np.ones(data.row_count))
    nu2 = estimand.compute_riesz_moment(data, predictions.propensity)
    scale = float(np.sqrt(sigma2.value * nu2.value))
    scale_influence = (sigma2.value * nu2.influence + nu2.value * sigma2.influence) / (2 * scale)
    influence = np.stack([effect.influence, scale_influence])
    return effect.value, scale, compute_covariance(influence, data.weights, data.cluster_ids)
