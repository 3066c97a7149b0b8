"""Offsets on the log odds that give a required mean probability."""

import numpy as np
from scipy.special import expit, logit

from dnnate_core.array_types import FloatArray
from dnnate_core.errors import InputError

MIN_PROBABILITY = 1e-12


def solve_offset(log_odds: FloatArray, mean_probability: float) -> float:
    """Return the constant that, added to `log_odds`, gives probabilities with the mean `mean_probability`."""
    from scipy.optimize import brentq  # Slow to import, and the paper's cells do not need it.

    bound = max(200, np.abs(log_odds).max() + 10)
    return float(brentq(lambda offset: expit(offset + log_odds).mean() - mean_probability, -bound, bound))


def solve_effect_offset(control_probabilities: FloatArray, treated_probabilities: FloatArray, effect: float) -> float:
    """Return the offset of the treated log odds at which the mean difference of the probabilities is `effect`."""
    control_mean = float(control_probabilities.mean())
    if not 0 < control_mean + effect < 1:
        raise InputError(
            f"effect must be between {-control_mean:.3f} and {1 - control_mean:.3f} in this design, not {effect:g}: "
            f"the outcome is binary, and its probability without treatment is {control_mean:.3f}."
        )
    return solve_offset(logit(treated_probabilities.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)), control_mean + effect)
