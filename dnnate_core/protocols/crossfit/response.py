"""The response model: the probability that a row's outcome is observed, given its covariates and its arm.

It is the additive model with the correction that balances the outcome model's terms, networks included, in each arm.
That removes the bias in the directions that matter, and trains no further network.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import expit

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.protocols.crossfit.additive import fit_additive_model
from dnnate_core.protocols.crossfit.balancing import BalancingModel
from dnnate_core.protocols.crossfit.covariates import EncodedCovariates
from dnnate_core.protocols.crossfit.folds import Fold
from dnnate_core.protocols.crossfit.network_configs import GATED_COLUMN_COUNT
from dnnate_core.protocols.crossfit.stacking import StackedPrediction
from dnnate_core.protocols.crossfit.target import Target


def compute_response_floor(data: CausalData, arm: int) -> float:
    """Return the lower bound of the response probabilities in `arm`, by the rule that clips the propensity."""
    is_observed = data.is_observed[data.treatment == arm]
    return float(is_observed.mean()) / max(2.0, sqrt(np.count_nonzero(is_observed) / 2))


@dataclass(frozen=True)
class ResponseModel:
    """The model of one fold. Its arrays cover the fold's rows, and its tuples hold one entry for each arm."""

    target: Target
    log_odds: tuple[FloatArray, ...]  # Of the additive model.
    training_rows: tuple[IndexArray, ...]
    floors: tuple[float, ...]

    @classmethod
    def fit(cls, data: CausalData, covariates: EncodedCovariates, fold: Fold) -> ResponseModel:
        """Fit the training rows. `covariates` are those of the fold's rows."""
        target, training = Target.from_response(data, fold.rows), np.arange(len(fold.rows))[fold.training]
        additive_model, _ = fit_additive_model(covariates[training], target[training], GATED_COLUMN_COUNT)
        effect, mean = additive_model.predict(covariates)
        return cls(
            target,
            tuple(mean + effect * (arm - data.treatment.mean()) for arm in (0, 1)),
            tuple(training[data.treatment[fold.rows[training]] == arm] for arm in (0, 1)),
            tuple(compute_response_floor(data, arm) for arm in (0, 1)),
        )

    def predict(self, outcome: StackedPrediction) -> list[FloatArray]:
        """Return the probabilities of the fold's rows in each arm, balanced on the terms of `outcome`."""
        probabilities = []
        for log_odds, rows, floor in zip(self.log_odds, self.training_rows, self.floors, strict=True):
            balancing = BalancingModel.fit(outcome, log_odds, self.target, rows, interacting_count=0)
            probabilities.append(expit(log_odds + balancing.predict(outcome)).clip(floor))
        return probabilities
