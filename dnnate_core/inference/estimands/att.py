"""The average treatment effect on the treated, E[Y(1) - Y(0) | T = 1]."""

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.estimands.ate import AverageEffect
from dnnate_core.inference.estimands.base import Estimand, build_riesz_moment
from dnnate_core.inference.scores import NuisancePredictions, Score, divide_nonzero


class EffectOnTreated(Estimand):
    name = "att"
    description = "effect on the treated"
    label = "Treated rows"
    sentence_prefix = "Among the treated"
    population_phrase = "of the treated"
    required_arms = (0,)

    def compute_score(self, data: CausalData, predictions: NuisancePredictions) -> Score:
        """The numerator is (T - e (1 - T) / (1 - e)) (Y - mu0), and the denominator is T."""
        treatment, propensity = data.treatment, predictions.propensity
        signed_weights = treatment - divide_nonzero(propensity * (1 - treatment), 1 - propensity)
        differences = predictions.compute_pseudo_outcome(data) - predictions.mu0
        return Score.from_data(data, signed_weights * differences, treatment)

    def compute_target_weights(self, propensity: FloatArray) -> FloatArray:
        return propensity

    def compute_empirical_weights(self, treatment: FloatArray, propensity: FloatArray) -> FloatArray:
        return treatment

    def compute_riesz_representer(self, data: CausalData, propensity: FloatArray) -> FloatArray:
        treated_share = np.average(data.treatment, weights=data.weights)
        return propensity / treated_share * AverageEffect().compute_riesz_representer(data, propensity)

    def compute_riesz_moment(self, data: CausalData, propensity: FloatArray) -> Score:
        treated_share = np.average(data.treatment, weights=data.weights)
        functional = data.treatment / treated_share * (propensity / treated_share) / (propensity * (1 - propensity))
        return build_riesz_moment(data, functional, self.compute_riesz_representer(data, propensity))
