"""The model that scores one half of a fold. It holds NumPy arrays, so it needs no TensorFlow."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from dnnate_core.array_types import FloatArray
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.protocols.crossfit.balancing import BalancingModel
from dnnate_core.protocols.crossfit.covariates import CovariateEncoder
from dnnate_core.protocols.crossfit.stacking import StackedModel, StackedPrediction
from dnnate_core.protocols.crossfit.target import OutcomeScaler


@dataclass(frozen=True)
class CrossfitModel:
    """If the propensity was known, there is no model of it, and its prediction is the treated share."""

    encoder: CovariateEncoder
    outcome_scaler: OutcomeScaler
    outcome: StackedModel
    propensity: StackedModel | None = None
    balancing: BalancingModel | None = None

    def predict(self, covariates: FloatArray) -> NuisancePredictions:
        encoded = self.encoder.transform(covariates)
        propensity = self.propensity.predict(encoded) if self.propensity else None
        return self.combine_predictions(self.outcome.predict(encoded), propensity)

    def combine_predictions(
        self, outcome: StackedPrediction, propensity: StackedPrediction | None
    ) -> NuisancePredictions:
        mu0, mu1 = self.outcome_scaler.compute_arm_means(outcome.outputs)
        if propensity is None or self.balancing is None:
            return NuisancePredictions(mu0, mu1 - mu0, np.full(len(mu0), self.outcome_scaler.treated_share))
        return NuisancePredictions(mu0, mu1 - mu0, expit(propensity.outputs[0] + self.balancing.predict(outcome)))
