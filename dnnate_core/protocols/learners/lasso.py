"""The lasso on linear splines of the covariates, and their pairwise products."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.protocols.learners.base import TrainingSet
from dnnate_core.protocols.learners.linear import LinearModel, fit_sparse_linear_model
from dnnate_core.protocols.learners.standardisation import CLIP_LIMIT, Standardiser

MAX_INTERACTED_COLUMNS = 20
KNOT_QUANTILES = (0.25, 0.5, 0.75)
# A smaller feature has a larger penalty, so the many derived terms need more evidence than the covariates.
PRODUCT_SCALE, SPLINE_SCALE = 0.5, 0.7


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """Terms of the standardised covariates z, which are clipped to CLIP_LIMIT.

    Attributes:
        standardiser: Computes z.
        interacted_columns: The columns that are multiplied in pairs.
        spline_columns: The columns that get the terms |z - knot|, which span a linear spline.
        knots: A matrix of knots x `spline_columns`.
        tail_columns: The columns that get a term for the part that clipping removes.
    """

    standardiser: Standardiser
    interacted_columns: IndexArray
    spline_columns: IndexArray
    knots: FloatArray
    tail_columns: IndexArray

    @classmethod
    def fit(cls, covariates: FloatArray, target: FloatArray) -> Self:
        """Pair the columns that are most correlated with `target`, and give a spline to each with over two values."""
        standardiser = Standardiser.fit(covariates)
        standardised = standardiser.transform(covariates).astype(np.float32)
        covariances = ((target - target.mean()) / target.std()).astype(np.float32) @ standardised
        interacted_columns = np.sort(np.argsort(-np.abs(covariances), kind="stable")[:MAX_INTERACTED_COLUMNS])
        ordered = np.sort(standardised, axis=0)
        spline_columns = np.flatnonzero(np.count_nonzero(np.diff(ordered, axis=0), axis=0) > 1)
        knots = ordered[[int(quantile * len(ordered)) for quantile in KNOT_QUANTILES]][:, spline_columns]
        tail_columns = np.flatnonzero(np.maximum(-ordered[0], ordered[-1]) > CLIP_LIMIT)
        return cls(standardiser, interacted_columns, spline_columns, knots, tail_columns)

    def transform(self, covariates: FloatArray) -> FloatArray:
        # Single precision halves the time of the Gram matrix.
        standardised = self.standardiser.transform(covariates).astype(np.float32)
        clipped = standardised.clip(-CLIP_LIMIT, CLIP_LIMIT)
        factors, splined = (clipped.take(columns, axis=1) for columns in (self.interacted_columns, self.spline_columns))
        left, right = np.triu_indices(factors.shape[1], 1)
        products = (PRODUCT_SCALE * factors).take(left, axis=1) * factors.take(right, axis=1)
        splines = [SPLINE_SCALE * np.abs(splined - knots) for knots in self.knots]
        return np.hstack([clipped, products, *splines, (standardised - clipped).take(self.tail_columns, axis=1)])


@dataclass(frozen=True, eq=False)
class LassoPredictor:
    basis: SplineBasis
    model: LinearModel

    def predict(self, features: FloatArray) -> FloatArray:
        return self.model.predict(self.basis.transform(features))


def fit_lasso(training: TrainingSet) -> LassoPredictor:
    basis = SplineBasis.fit(training.features, training.target)
    expanded = replace(training, features=basis.transform(training.features))
    return LassoPredictor(basis, fit_sparse_linear_model(expanded))
