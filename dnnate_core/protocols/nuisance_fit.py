"""Fitted nuisance functions: their predictions on the sample, and the models that predict other rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import Estimate, NuisancePredictions, aggregate_repeats


class NuisanceModel(Protocol):
    """A fitted model. It can be pickled without TensorFlow, but `predict` may import it: call that in a worker."""

    def predict(self, covariates: FloatArray) -> NuisancePredictions:
        """Predict new rows. The propensity is not clipped."""


@dataclass(frozen=True, eq=False)
class NuisanceFit:
    """The result of fitting the nuisance functions to one sample.

    Attributes:
        repeats: The predictions of every row, for each repeat of the split. Cross-fitted predictions are held out.
        propensity_bounds: The range to which the propensities were clipped.
        fold_ids: For each repeat, the index in that repeat's `models` of the model that predicted each row.
        models: For each repeat, the fitted models.
        measures: Statistics of the training, under their column names in the store.
        validation_losses: The validation loss by epoch, for the tasks "outcome" and "propensity".
    """

    repeats: tuple[NuisancePredictions, ...]
    propensity_bounds: tuple[float, float] = (0.0, 1.0)
    fold_ids: tuple[IndexArray, ...] = ()
    models: tuple[tuple[NuisanceModel, ...], ...] = ()
    measures: dict[str, float] = field(default_factory=dict)
    validation_losses: dict[str, FloatArray] = field(default_factory=dict)

    @property
    def mean_predictions(self) -> NuisancePredictions:
        """The mean over the repeats, which has less noise than any one split."""
        return _average_predictions(self.repeats)

    def estimate_effect(self, data: CausalData, estimand: Estimand) -> Estimate:
        """Solve the estimand's score on the fitted sample `data`, and aggregate the repeats."""
        return aggregate_repeats([estimand.compute_score(data, predictions).estimate for predictions in self.repeats])

    def predict(self, covariates: FloatArray) -> NuisancePredictions:
        """Return the mean prediction of all models for new rows, with the propensity clipped."""
        mean = _average_predictions([model.predict(covariates) for models in self.models for model in models])
        return replace(mean, propensity=mean.propensity.clip(*self.propensity_bounds))


def _average_predictions(predictions: Sequence[NuisancePredictions]) -> NuisancePredictions:
    names = vars(predictions[0])
    return replace(
        predictions[0], **{name: np.mean([vars(each)[name] for each in predictions], axis=0) for name in names}
    )
