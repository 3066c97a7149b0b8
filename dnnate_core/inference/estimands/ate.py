"""The average treatment effect, E[Y(1) - Y(0)]."""

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.estimands.base import Estimand, build_riesz_moment
from dnnate_core.inference.scores import NuisancePredictions, Score, divide_nonzero


class AverageEffect(Estimand):
    name = "ate"
    description = "average effect"
    label = "All rows"
    sentence_prefix = "On average"
    population_phrase = "of the rows"

    def compute_score(self, data: CausalData, predictions: NuisancePredictions) -> Score:
        """The AIPW score: tau + (T / e - (1 - T) / (1 - e)) (Y - mu0 - tau T)."""
        correction = self.compute_riesz_representer(data, predictions.propensity) * predictions.compute_residuals(data)
        return Score.from_data(data, predictions.tau + correction, np.ones(data.row_count))

    def compute_target_weights(self, propensity: FloatArray) -> FloatArray:
        return np.ones(len(propensity))

    def compute_riesz_representer(self, data: CausalData, propensity: FloatArray) -> FloatArray:
        return divide_nonzero(data.treatment, propensity) - divide_nonzero(1 - data.treatment, 1 - propensity)

    def compute_riesz_moment(self, data: CausalData, propensity: FloatArray) -> Score:
        functional = 1 / (propensity * (1 - propensity))
        return build_riesz_moment(data, functional, self.compute_riesz_representer(data, propensity))
