"""The choice of the most profitable rows within a budget."""

import numpy as np

from dnnate_core.array_types import BoolArray, FloatArray


def allocate_budget(profits: FloatArray, weights: FloatArray, budget: float | None) -> FloatArray:
    """Return each row's probability of treatment: 1 for the highest positive `profits`, up to the share `budget`.

    The rows that tie at the limit share what is left of the budget equally.
    """
    is_profitable = profits > 0
    if budget is None:
        return is_profitable.astype(float)
    groups = np.unique_inverse(-profits).inverse_indices
    masses = np.bincount(groups, weights)
    remainders = budget * weights.sum() - (masses.cumsum() - masses)
    return is_profitable * np.divide(remainders, masses, out=np.zeros(len(masses)), where=masses > 0).clip(0, 1)[groups]


def draw_assignments(probabilities: FloatArray, rng: np.random.Generator) -> BoolArray:
    """Treat the rows with probability 1, and as many of those with a fraction as their sum allows, at random."""
    is_treated = probabilities == 1
    tied_rows = np.flatnonzero((probabilities > 0) & ~is_treated)
    is_treated[rng.permutation(tied_rows)[: int(probabilities[tied_rows].sum() + 1e-9)]] = True
    return is_treated
