"""A correction of the propensity that balances the terms of the outcome model on the training rows.

Both models shrink a confounder's contribution, and the product of their errors is bias. With the terms balanced, the
estimate hardly depends on how much the outcome model shrank each.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.protocols.crossfit.ridge import DIFFUSE_VARIANCE, fit_offset_logistic
from dnnate_core.protocols.crossfit.stacking import StackedPrediction
from dnnate_core.protocols.crossfit.target import Target

# Scales the terms so that the ridge's diffuse prior on their coefficients has a standard deviation of 1.5.
TERM_SCALE = 1.5 / DIFFUSE_VARIANCE**0.5


@dataclass(frozen=True)
class BalancingModel:
    component_means: FloatArray
    interacting_components: IndexArray  # The products of each pair of these components are terms too.
    term_means: FloatArray
    coefficients: FloatArray

    @classmethod
    def fit(
        cls,
        outcome: StackedPrediction,
        log_odds: FloatArray,
        target: Target,
        training: slice | IndexArray,
        interacting_count: int,
    ) -> BalancingModel:
        """The `interacting_count` components with the most variance are those whose interactions are most likely."""
        means = outcome.components[:, training].mean(axis=1, keepdims=True)
        order = np.argsort(-(outcome.components - means)[:, training].std(axis=1), kind="stable")
        model = cls(means, order[:interacting_count], np.empty(0), np.empty(0))
        terms = model._build_terms(outcome)
        model = replace(model, term_means=terms[:, training].mean(axis=1, keepdims=True))
        features, target = model._build_features(terms)[training], target[training]
        coefficients = fit_offset_logistic(log_odds[training], features, target.values, target.weights)
        return replace(model, coefficients=coefficients)

    def predict(self, outcome: StackedPrediction) -> FloatArray:
        """Return the correction of each row's log odds."""
        return self._build_features(self._build_terms(outcome)) @ self.coefficients

    def _build_terms(self, outcome: StackedPrediction) -> FloatArray:
        centred = (outcome.components - self.component_means)[self.interacting_components]
        products = [first * second for first, second in combinations(centred, 2)]
        return np.vstack([outcome.components, outcome.linear_remainder, *products, outcome.network_means])

    def _build_features(self, terms: FloatArray) -> FloatArray:
        return np.vstack([np.ones(terms.shape[1]), TERM_SCALE * (terms - self.term_means)]).T
