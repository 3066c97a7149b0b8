"""Gradient-boosted trees that start from a linear model, because trees approximate a linear trend poorly."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from dnnate_core.array_types import FloatArray
from dnnate_core.protocols.learners.base import TrainingSet
from dnnate_core.protocols.learners.linear import LinearModel, fit_sparse_linear_model
from dnnate_core.protocols.learners.standardisation import CLIP_LIMIT, Standardiser

TREE_PARAMETERS = {
    "learning_rate": 0.25,
    "max_leaf_nodes": 6,
    "l2_regularization": 20,
    "max_iter": 300,
    "early_stopping": True,
    "n_iter_no_change": 10,
    "tol": 0,  # The default is absolute, so it would depend on the outcome's unit.
}
# Bounds the working response of a row whose predicted probability is near 0 or 1.
MIN_BERNOULLI_VARIANCE = 0.01


@dataclass(frozen=True, eq=False)
class BoostingPredictor:
    """`trees` is None if they did not improve on `linear_model`. They predict in units of `residual_scale`."""

    standardiser: Standardiser
    linear_model: LinearModel
    trees: HistGradientBoostingRegressor | None = None
    residual_scale: float = 1.0

    def predict(self, features: FloatArray) -> FloatArray:
        offset = 0.0 if self.trees is None else self.residual_scale * self.trees.predict(features)
        return self.linear_model.predict(self.standardiser.transform(features).clip(-CLIP_LIMIT, CLIP_LIMIT), offset)


def fit_boosting(training: TrainingSet) -> BoostingPredictor:
    """Fit trees to the residuals of the linear model, and stop when the validation loss stops falling.

    scikit-learn's classifier takes no offset. So for a binary target the trees take one Newton step on the log odds:
    a weighted regression of the working residuals.
    """
    features, weights = training.features, training.weights
    standardiser = Standardiser.fit(features)
    clipped = standardiser.transform(features).clip(-CLIP_LIMIT, CLIP_LIMIT)
    linear_model = fit_sparse_linear_model(replace(training, features=clipped))
    means = linear_model.predict(clipped)
    residuals = training.target - means
    if training.is_binary:
        variances = (means * (1 - means)).clip(MIN_BERNOULLI_VARIANCE)
        residuals, weights = residuals / variances, variances if weights is None else variances * weights
        weights = weights / weights.mean()

    # The trees' gradients are in single precision, which an outcome in extreme units would overflow.
    residual_scale = float(np.abs(residuals).max()) or 1.0
    inner, validation = (
        (features[rows], residuals[rows] / residual_scale, None if weights is None else weights[rows])
        for rows in (~training.is_validation, training.is_validation)
    )
    trees = HistGradientBoostingRegressor(**TREE_PARAMETERS, random_state=training.seed)
    trees.fit(*inner, X_val=validation[0], y_val=validation[1], sample_weight_val=validation[2])
    has_improved = trees.validation_score_[-1] > trees.validation_score_[0]
    return BoostingPredictor(standardiser, linear_model, trees if has_improved else None, residual_scale)
