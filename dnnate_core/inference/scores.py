"""Nuisance predictions, the linear score that they give, and the estimate that solves it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from dnnate_core.array_types import BoolArray, FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.covariance import compute_covariance, compute_degrees_of_freedom

CRITICAL_VALUE = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class NuisancePredictions:
    """For each row: the mean untreated outcome `mu0`, the conditional effect `tau`, and the `propensity`."""

    mu0: FloatArray
    tau: FloatArray
    propensity: FloatArray

    def with_response(self, control_response: FloatArray, treated_response: FloatArray) -> PredictionsWithResponse:
        """Add each row's probability of having an outcome, as a control and if treated."""
        return PredictionsWithResponse(self.mu0, self.tau, self.propensity, control_response, treated_response)

    def select_rows(self, rows: IndexArray | BoolArray) -> Self:
        return replace(self, **{name: values[rows] for name, values in vars(self).items()})

    def predict_outcome(self, treatment: FloatArray) -> FloatArray:
        return self.mu0 + self.tau * treatment

    def predict_response(self, treatment: FloatArray) -> FloatArray:
        """Return each row's probability of having an outcome under `treatment`."""
        return np.ones(len(treatment))

    def compute_pseudo_outcome(self, data: CausalData) -> FloatArray:
        """Return what stands for Y in every score: the outcome itself, unless some are missing."""
        if data.has_missing_outcomes:
            raise ValueError("data has missing outcomes, so the predictions need a response model: see with_response.")
        return data.outcome

    def compute_residuals(self, data: CausalData) -> FloatArray:
        """Return each pseudo-outcome minus its prediction at the observed treatment."""
        return self.compute_pseudo_outcome(data) - self.mu0 - self.tau * data.treatment


@dataclass(frozen=True)
class PredictionsWithResponse(NuisancePredictions):
    """The predictions for a sample with missing outcomes, which are assumed to be missing at random given X and T."""

    control_response: FloatArray
    treated_response: FloatArray

    def predict_response(self, treatment: FloatArray) -> FloatArray:
        return np.where(treatment == 1, self.treated_response, self.control_response)

    def compute_pseudo_outcome(self, data: CausalData) -> FloatArray:
        """Return m + R (Y - m) / q, for the prediction m, the response indicator R and its probability q."""
        predicted = self.predict_outcome(data.treatment)
        residuals = np.where(data.is_observed, data.outcome - predicted, 0)
        return predicted + divide_nonzero(residuals, self.predict_response(data.treatment))


@dataclass(frozen=True)
class Estimate:
    """A point estimate `value`, its standard error `se`, and the 95% interval from `low` to `high`.

    The interval is Student's with `degrees_of_freedom`, which are finite only with clusters or sampling weights.
    """

    value: float
    se: float
    degrees_of_freedom: float = np.inf

    @classmethod
    def from_influence(
        cls, value: float, influence: FloatArray, weights: FloatArray | None, cluster_ids: IndexArray | None
    ) -> Self:
        se = float(np.sqrt(compute_covariance(influence, weights, cluster_ids).item()))
        return cls(value, se, compute_degrees_of_freedom(influence, weights, cluster_ids))

    @property
    def critical_value(self) -> float:
        if self.degrees_of_freedom == np.inf:
            return CRITICAL_VALUE
        from scipy.special import stdtrit  # Slow to import, and simple samples do not need it.

        return float(stdtrit(self.degrees_of_freedom, 0.975))

    @property
    def adjusted_se(self) -> float:
        """The standard error that gives the same interval with the normal quantile (Imbens and Kolesar, 2016)."""
        return self.se * (self.critical_value / CRITICAL_VALUE)

    @property
    def low(self) -> float:
        return self.value - self.critical_value * self.se

    @property
    def high(self) -> float:
        return self.value + self.critical_value * self.se


@dataclass(frozen=True)
class Score:
    """A score that is linear in the effect: the estimate solves mean(weights (numerator - effect denominator)) = 0."""

    numerator: FloatArray
    denominator: FloatArray
    weights: FloatArray | None = None
    cluster_ids: IndexArray | None = None

    @classmethod
    def from_data(cls, data: CausalData, numerator: FloatArray, denominator: FloatArray) -> Self:
        """Construct a score with the weights and the clusters of `data`."""
        return cls(numerator, denominator, data.weights, data.cluster_ids)

    @property
    def value(self) -> float:
        return float(np.average(self.numerator, weights=self.weights) / self.mean_denominator)

    @property
    def mean_denominator(self) -> np.floating:
        return np.average(self.denominator, weights=self.weights)

    @property
    def influence(self) -> FloatArray:
        return (self.numerator - self.value * self.denominator) / self.mean_denominator

    @property
    def estimate(self) -> Estimate:
        return Estimate.from_influence(self.value, self.influence, self.weights, self.cluster_ids)

    def select_rows(self, rows: IndexArray | BoolArray) -> Score:
        weights = None if self.weights is None else self.weights[rows]
        cluster_ids = None if self.cluster_ids is None else self.cluster_ids[rows]
        return Score(self.numerator[rows], self.denominator[rows], weights, cluster_ids)


def aggregate_repeats(estimates: Sequence[Estimate]) -> Estimate:
    """Combine repeated splits as DoubleML does: the median estimate, and the median upper limit of the intervals."""
    value = float(np.median([estimate.value for estimate in estimates]))
    upper_limit = float(np.median([estimate.value + 1.96 * estimate.se for estimate in estimates]))
    degrees_of_freedom = float(np.median([estimate.degrees_of_freedom for estimate in estimates]))
    return Estimate(value, (upper_limit - value) / 1.96, degrees_of_freedom)


def divide_nonzero(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    """Divide, giving 0 where `numerator` is 0: a true propensity can round to 0 or 1 in the arm that ignores it."""
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=numerator != 0)
