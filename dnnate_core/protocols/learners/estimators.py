"""A user's scikit-learn estimators as a learner."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from dnnate_core.array_types import FloatArray
from dnnate_core.errors import FitError
from dnnate_core.protocols.learners.base import TrainingSet


@dataclass(frozen=True, eq=False)
class EstimatorPredictor:
    estimator: Any
    is_classifier: bool

    def predict(self, features: FloatArray) -> FloatArray:
        if self.is_classifier:
            return self.estimator.predict_proba(features)[:, 1]
        return np.ravel(self.estimator.predict(features))


def fit_estimator(regressor: Any, classifier: Any, training: TrainingSet) -> EstimatorPredictor:
    """Fit a clone of `classifier` to a binary target, or of `regressor`. Each unset `random_state` gets the seed."""
    estimator = clone(classifier if training.is_binary else regressor)
    for name, value in estimator.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: training.seed})
    options = {} if training.weights is None else {_find_weight_parameter(estimator): training.weights}
    estimator.fit(training.features, training.target.astype(int) if training.is_binary else training.target, **options)
    return EstimatorPredictor(estimator, training.is_binary)


def _find_weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, final_step = estimator.steps[-1]
        return f"{name}__{_find_weight_parameter(final_step)}"
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return _find_weight_parameter(estimator.estimator)  # A search passes its fit parameters on.
    if not has_fit_parameter(estimator, "sample_weight"):
        raise FitError(f"The sample has weights, but {type(estimator).__name__}.fit takes no sample_weight.")
    return "sample_weight"
