"""The distributions of covariates. Each is a quantile function, so the same formulas serve draws and integration."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from dnnate_core.array_types import FloatArray
from dnnate_core.expressions import Function

# The time of the special functions grows with their parameters.
MAX_PARAMETER = 1000


def _check_range(name: str, values: Any, minimum: float, maximum: float = np.inf) -> None:
    values = np.atleast_1d(values)
    if (invalid := values[~((values >= minimum) & (values <= maximum))]).size:
        expected = f"at least {minimum:g}" if maximum == np.inf else f"from {minimum:g} to {maximum:g}"
        raise ValueError(f"{name} must be {expected}, but it can be {invalid[0]:.4g}.")


def _search_quantile(cdf: Callable[..., FloatArray], u: FloatArray, guess: FloatArray, *parameters: Any) -> FloatArray:
    """Return the smallest count at which `cdf` reaches `u`. It is several times faster than SciPy's root search."""
    counts, all_rows = np.maximum(0, np.round(guess)), np.arange(len(u))
    columns = [np.broadcast_to(parameter, u.shape) for parameter in parameters]
    rows = all_rows
    while (rows := rows[cdf(counts[rows], *(column[rows] for column in columns)) < u[rows]]).size:
        counts[rows] += 1
    rows = all_rows[counts > 0]
    while (rows := rows[cdf(counts[rows] - 1, *(column[rows] for column in columns)) >= u[rows]]).size:
        counts[rows] -= 1
        rows = rows[counts[rows] > 0]
    return counts


def _transform_normal(u: FloatArray, mean: Any, sd: Any) -> FloatArray:
    _check_range("the standard deviation", sd, 0)
    return mean + sd * special.ndtri(u)


def _transform_uniform(u: FloatArray, low: Any, high: Any) -> FloatArray:
    _check_range("the maximum minus the minimum", high - low, 0)
    return low + (high - low) * u


def _transform_bernoulli(u: FloatArray, probability: Any) -> FloatArray:
    _check_range("the probability", probability, 0, 1)
    return (u < probability).astype(np.float64)


def _transform_categorical(u: FloatArray, *probabilities: Any) -> FloatArray:
    table = np.column_stack(np.broadcast_arrays(*probabilities))
    _check_range("each probability", table, 0, 1)
    _check_range("the sum of the probabilities", table.sum(axis=1), 0.99, 1.01)
    thresholds = table.cumsum(axis=1)[:, :-1] / table.sum(axis=1, keepdims=True)
    return (u[:, None] >= thresholds).sum(axis=1, dtype=np.float64)


def _transform_exponential(u: FloatArray, mean: Any) -> FloatArray:
    _check_range("the mean", mean, 0)
    return -mean * np.log1p(-u)


def _transform_student_t(u: FloatArray, degrees_of_freedom: Any) -> FloatArray:
    _check_range("the degrees of freedom", degrees_of_freedom, 2, MAX_PARAMETER)
    return special.stdtrit(degrees_of_freedom, u)


def _transform_gamma(u: FloatArray, shape: Any, scale: Any) -> FloatArray:
    _check_range("the shape", shape, 0.1, MAX_PARAMETER)
    _check_range("the scale", scale, 0)
    return scale * special.gammaincinv(shape, u)


def _transform_beta(u: FloatArray, a: Any, b: Any) -> FloatArray:
    _check_range("the first shape", a, 0.1, MAX_PARAMETER)
    _check_range("the second shape", b, 0.1, MAX_PARAMETER)
    return special.betaincinv(a, b, u)


def _transform_poisson(u: FloatArray, mean: Any) -> FloatArray:
    _check_range("the mean", mean, 0, MAX_PARAMETER)
    return _search_quantile(special.pdtr, u, mean + np.sqrt(mean) * special.ndtri(u), mean)


def _transform_binomial(u: FloatArray, trial_count: Any, probability: Any) -> FloatArray:
    _check_range("the number of trials", trial_count, 0, MAX_PARAMETER)
    _check_range("the probability", probability, 0, 1)
    if np.any(trial_count % 1):
        raise ValueError("the number of trials must be a whole number.")
    mean = trial_count * probability
    guess = np.minimum(trial_count, mean + np.sqrt(mean * (1 - probability)) * special.ndtri(u))
    return _search_quantile(special.bdtr, u, guess, trial_count.astype(int), probability)


_ONE, _TWO = range(1, 2), range(2, 3)
# Each takes a column of uniforms before its parameters, which `bind_uniforms` supplies.
DISTRIBUTIONS = {
    "normal": Function(_transform_normal, _TWO, 8),
    "uniform": Function(_transform_uniform, _TWO, 4),
    "bernoulli": Function(_transform_bernoulli, _ONE, 4),
    "categorical": Function(_transform_categorical, range(2, 21), 20),
    "lognormal": Function(lambda u, mean, sd: np.exp(_transform_normal(u, mean, sd)), _TWO, 10),
    "exponential": Function(_transform_exponential, _ONE, 6),
    "student_t": Function(_transform_student_t, _ONE, 90),
    "gamma": Function(_transform_gamma, _TWO, 150),
    "beta": Function(_transform_beta, _TWO, 150),
    "poisson": Function(_transform_poisson, _ONE, 100),
    "binomial": Function(_transform_binomial, _TWO, 100),
}


def bind_uniforms(names: Iterable[str], uniforms: FloatArray) -> dict[str, Function]:
    """Return the distributions among `names` as functions of their parameters. Each call uses a row of `uniforms`."""
    rows = iter(uniforms)

    def draw_values(transform: Callable[..., FloatArray], *parameters: Any) -> FloatArray:
        return transform(next(rows), *parameters)

    entries = {name: DISTRIBUTIONS[name] for name in names if name in DISTRIBUTIONS}
    return {name: replace(entry, apply=partial(draw_values, entry.apply)) for name, entry in entries.items()}
