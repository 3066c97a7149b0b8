"""A stacked model of one target: an additive model plus a weighted sum of networks that predict its residuals."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dnnate_core.array_types import FloatArray
from dnnate_core.networks.trained_network import TrainedNetwork
from dnnate_core.protocols.crossfit.additive import AdditiveModel
from dnnate_core.protocols.crossfit.basis import PiecewiseLinearBasis
from dnnate_core.protocols.crossfit.covariates import EncodedCovariates
from dnnate_core.protocols.crossfit.ridge import compute_deviances

WEIGHT_GRID = np.linspace(0, 1, 11)


class StackedPrediction(NamedTuple):
    """The arrays have one column for each row. The parts of the mean are unweighted, in units of the residual scale."""

    outputs: FloatArray
    components: FloatArray  # Of the additive model's nonlinear columns.
    linear_remainder: FloatArray  # The rest of the additive model.
    network_means: FloatArray


@dataclass(frozen=True)
class StackedModel:
    additive_model: AdditiveModel
    gated_basis: PiecewiseLinearBasis
    networks: tuple[TrainedNetwork, ...]  # A gated network's inputs are `gated_basis`, and any other's are all columns.
    network_weights: FloatArray
    residual_scale: float

    def predict(self, covariates: EncodedCovariates, network_outputs: FloatArray | None = None) -> StackedPrediction:
        """Predict `covariates`. `network_outputs` of networks x outputs x rows avoids evaluating the networks again."""
        if network_outputs is None:
            features = self.gated_basis.transform(covariates)
            network_outputs = np.array(
                [each.predict(features if each.config.gate_width else covariates.values) for each in self.networks]
            )
        additive_outputs, scale = self.additive_model.predict(covariates), self.residual_scale
        components = self.additive_model.predict_components(covariates)
        outputs = additive_outputs + scale * np.tensordot(self.network_weights, network_outputs, 1)
        remainder = additive_outputs[-1] - components.sum(axis=0)
        return StackedPrediction(outputs, components / scale, remainder / scale, network_outputs[:, -1])


def estimate_stacking_weights(
    offset: FloatArray, predictors: FloatArray, target: FloatArray, row_weights: FloatArray, *, is_binary: bool
) -> FloatArray:
    """Return the posterior mean of weights that sum to at most one. Unlike the optimum, it is stable on few rows."""
    grid = np.array([weights for weights in product(WEIGHT_GRID, repeat=len(predictors)) if sum(weights) < 1.001])
    deviances = (row_weights * compute_deviances(offset + grid @ predictors, target, is_binary)).sum(axis=1)
    if not is_binary:
        deviances = row_weights.sum() * np.log(deviances + 1e-30)
    return softmax(-deviances / 2) @ grid
