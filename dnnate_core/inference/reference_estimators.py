"""Estimators that are not doubly robust, for comparison."""

from dataclasses import replace

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.covariance import compute_covariance
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import Estimate, NuisancePredictions, Score


def estimate_inverse_weighting(
    data: CausalData, propensity: FloatArray, estimand: Estimand, response: FloatArray | float = 1.0
) -> Estimate:
    """Return the normalised (Hajek) estimate. Its standard error treats `propensity` and `response` as known."""
    weights = estimand.compute_balancing_weights(data.treatment, propensity) / response
    return _compare_weighted_means(data.select_observed(), weights[data.is_observed])


def estimate_naive(data: CausalData, predictions: NuisancePredictions, estimand: Estimand) -> Estimate:
    """Solve the score on the rows that have an outcome, as if they were independent and equally weighted."""
    complete_rows = replace(data.select_observed(), weights=None, cluster_ids=None)
    predictions = NuisancePredictions(predictions.mu0, predictions.tau, predictions.propensity)
    return estimand.compute_score(complete_rows, predictions.select_rows(data.is_observed)).estimate


def estimate_difference_in_means(data: CausalData) -> Estimate:
    """Return the unadjusted difference of the observed outcomes. In a simple sample its error is Welch's."""
    data = data.select_observed()
    if data.weights is not None or data.cluster_ids is not None:
        return _compare_weighted_means(data, np.ones(data.row_count))
    treated, control = (data.outcome[data.treatment == arm] for arm in (1, 0))
    variance = sum(compute_covariance(outcomes - outcomes.mean(), ddof=1).item() for outcomes in (treated, control))
    return Estimate(float(treated.mean() - control.mean()), float(np.sqrt(variance)))


def estimate_plug_in(data: CausalData, predictions: NuisancePredictions, estimand: Estimand) -> float:
    """Return the mean predicted effect. It has no valid standard error."""
    weights = estimand.compute_empirical_weights(data.treatment, predictions.propensity)
    return float(np.average(predictions.tau, weights=weights if data.weights is None else weights * data.weights))


def _compare_weighted_means(data: CausalData, balancing_weights: FloatArray) -> Estimate:
    arm_weights = balancing_weights * data.treatment, balancing_weights * (1 - data.treatment)
    treated, control = (Score.from_data(data, weights * data.outcome, weights) for weights in arm_weights)
    influence = treated.influence - control.influence
    return Estimate.from_influence(treated.value - control.value, influence, data.weights, data.cluster_ids)
