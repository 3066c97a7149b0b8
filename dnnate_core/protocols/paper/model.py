"""The fitted model of the paper's protocol. It is apart from `training`, so that unpickling it needs no TensorFlow."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from dnnate_core.array_types import FloatArray
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.networks.trained_network import TrainedNetwork


@dataclass(frozen=True)
class PaperModel:
    outcome: TrainedNetwork
    propensity: TrainedNetwork | float  # A constant if the treatment is randomised.

    def predict(self, covariates: FloatArray) -> NuisancePredictions:
        tau, mu0 = self.outcome.predict(covariates)
        if isinstance(self.propensity, TrainedNetwork):
            return NuisancePredictions(mu0, tau, expit(self.propensity.predict(covariates)[0]))
        return NuisancePredictions(mu0, tau, np.full(len(covariates), self.propensity))
