"""The value of a policy: its mean profit for each row of the population."""

from dataclasses import dataclass

import numpy as np

from dnnate_core.array_types import BoolArray, FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.covariance import compute_covariance, compute_degrees_of_freedom
from dnnate_core.inference.scores import Estimate


@dataclass(frozen=True)
class PolicyValue:
    """The evaluation of one policy. The amounts are profits for each row of the population.

    Attributes:
        name: "none", "all", "learned", "tree" or "rule".
        share_treated: The share of the population that the policy treats.
        value: The mean profit under the policy, with its standard error `se` and its interval from `low` to `high`.
        gain: The paired difference from treating all, with `gain_se`, `gain_low` and `gain_high`.
    """

    name: str
    share_treated: float
    value: float
    se: float
    low: float
    high: float
    gain: float
    gain_se: float
    gain_low: float
    gain_high: float


def compute_policy_value(
    name: str,
    data: CausalData,
    assignments: FloatArray,
    control_profits: FloatArray,
    added_profits: FloatArray,
    is_held_out: BoolArray | None = None,
) -> PolicyValue:
    """Estimate E[control_profits + assignments added_profits], and its difference from treating all.

    The mean of a product is the product of the means plus the covariance. Learning can inflate only the covariance,
    the benefit of targeting, so only that is restricted to the held-out rows. With all rows this is the plain mean.

    Args:
        name: The policy's name.
        data: The sample, for its weights and clusters.
        assignments: Each row's probability of treatment under the policy.
        control_profits: The score of each row's profit without treatment.
        added_profits: The score of what treatment adds to each row's profit.
        is_held_out: The rows that played no part in learning the policy. None if it was not learnt from `data`.
    """
    weights = data.row_weights
    held_out_weights = weights if is_held_out is None else weights * is_held_out
    share, control_mean, added_mean = (
        float(np.average(values, weights=weights)) for values in (assignments, control_profits, added_profits)
    )
    targeting_gain = float(np.cov(assignments, added_profits, aweights=held_out_weights, ddof=0)[0, 1])
    if assignments.min() == assignments.max():
        targeting_gain = 0.0  # Not rounding error.
    targeting_influence = (assignments - share) * (added_profits - added_mean)
    targeting_influence -= np.average(targeting_influence, weights=weights)
    # All rows estimate the variance, which is stabler, but only the held-out rows average the covariance's noise away.
    extra_variance_ratio = float(weights.sum() / held_out_weights.sum()) - 1
    extra_variance = (
        extra_variance_ratio * compute_covariance(targeting_influence, data.weights, data.cluster_ids).item()
    )

    def estimate_mean(value: float, profits: FloatArray) -> Estimate:
        influence = profits - np.average(profits, weights=weights)
        variance = compute_covariance(influence, data.weights, data.cluster_ids).item() + extra_variance
        return Estimate(value, variance**0.5, compute_degrees_of_freedom(influence, data.weights, data.cluster_ids))

    value = estimate_mean(
        control_mean + share * added_mean + targeting_gain, control_profits + assignments * added_profits
    )
    gain = estimate_mean((share - 1) * added_mean + targeting_gain, (assignments - 1) * added_profits)
    return PolicyValue(
        name, share, value.value, value.se, value.low, value.high, gain.value, gain.se, gain.low, gain.high
    )
