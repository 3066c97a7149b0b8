"""The overlap effect, which weights each row by e (1 - e) (Li, Morgan and Zaslavsky, 2018)."""

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import NuisancePredictions, Score


class OverlapEffect(Estimand):
    name = "overlap"
    description = "overlap effect"
    label = "Comparable rows"
    sentence_prefix = "Where the arms overlap"
    population_phrase = "of the weight is on rows that"
    requires_overlap = False

    def compute_score(self, data: CausalData, predictions: NuisancePredictions) -> Score:
        """The regression of v = Y - mu0 - e tau on u = T - e."""
        treatment_residuals, outcome_residuals = _partial_out(data, predictions)
        return Score.from_data(data, treatment_residuals * outcome_residuals, treatment_residuals**2)

    def compute_target_weights(self, propensity: FloatArray) -> FloatArray:
        return propensity * (1 - propensity)

    def compute_riesz_representer(self, data: CausalData, propensity: FloatArray) -> FloatArray:
        residuals = data.treatment - propensity
        return residuals / np.average(residuals**2, weights=data.weights)

    def compute_riesz_moment(self, data: CausalData, propensity: FloatArray) -> Score:
        return Score.from_data(data, np.ones(data.row_count), (data.treatment - propensity) ** 2)

    def compute_squared_residuals(self, data: CausalData, predictions: NuisancePredictions) -> FloatArray:
        treatment_residuals, outcome_residuals = _partial_out(data, predictions)
        residuals = outcome_residuals - self.compute_score(data, predictions).value * treatment_residuals
        # The pseudo-outcome inflates the outcome model's squared residual, and no other term.
        inflation = predictions.compute_residuals(data) ** 2 - super().compute_squared_residuals(data, predictions)
        return residuals**2 - inflation


def _partial_out(data: CausalData, predictions: NuisancePredictions) -> tuple[FloatArray, FloatArray]:
    """Return the treatment and the outcome, each minus its conditional mean given the covariates."""
    propensity, outcome = predictions.propensity, predictions.compute_pseudo_outcome(data)
    return data.treatment - propensity, outcome - predictions.mu0 - propensity * predictions.tau
