"""Covariates that determine the outcome together, as two measurements determine their change."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.dates import convert_to_days

FORMULA_R2, CLASSIFIER_R2 = 0.9999, 0.9
ROUNDING_TOLERANCE = 1e-6
MAX_ROWS, MAX_PAIR_ROWS, MIN_PAIR_ROWS = 10_000, 1000, 40
MAX_PAIRED_COLUMNS, MAX_CLASSIFIER_FEATURES = 30, 12
MIN_CLASS_ROWS = 15
NEWTON_STEPS = 20


def find_outcome_terms(data: CausalData, feature_sources: Sequence[str], covariates: pd.DataFrame) -> tuple[str, ...]:
    """Return the columns of `covariates` from which the outcome can be calculated, or nothing.

    `data.covariates` holds their features, and `feature_sources` names each feature's column.
    """
    step = max(1, data.row_count // MAX_ROWS)
    data, covariates = data.select_rows(np.arange(0, data.row_count, step)), covariates.iloc[::step]
    is_usable = (data.covariates.std(axis=0) > 0) & np.isin(feature_sources, covariates.columns)
    if not is_usable.any() or not np.ptp(data.outcome):
        return ()
    features, sources = standardise(data.covariates[:, is_usable].astype(float)), np.array(feature_sources)[is_usable]
    target = standardise(data.outcome)
    coefficients, residuals = fit_least_squares(features, target)
    if data.row_count >= 2 * len(sources) and _is_formula(residuals, data.treatment):
        return tuple(dict.fromkeys(sources[abs(coefficients) > 0.02].tolist()))
    leading = np.argsort(-abs(coefficients), kind="stable")
    if data.is_binary:
        leading = leading[:MAX_CLASSIFIER_FEATURES]
        terms = _find_classifier_terms(features[:, leading], data.outcome == data.outcome.max(), data.treatment)
        return tuple(name for name in covariates if name in sources[leading[terms]])
    numeric = [name for name in dict.fromkeys(sources[leading].tolist()) if covariates[name].dtype.kind in "fM"]
    return _find_pair_terms(covariates[[name for name in covariates if name in numeric[:MAX_PAIRED_COLUMNS]]], data)


def is_correlated(first: FloatArray, second: FloatArray) -> bool:
    """Return whether the correlation exceeds both chance and what slight nonlinearity in a copy could cause."""
    return bool(second.std() and abs(np.corrcoef(first, second)[0, 1]) > 0.1 + 3 / np.sqrt(len(first)))


def _find_pair_terms(covariates: pd.DataFrame, data: CausalData) -> tuple[str, ...]:
    """Search sums, products and ratios of two columns, on the rows where both are recorded."""
    columns = {
        name: (convert_to_days(column) if column.dtype.kind == "M" else column).to_numpy()
        for name, column in covariates.items()
    }
    for names in combinations(columns, 2):
        rows = np.flatnonzero(~np.isnan(columns[names[0]] + columns[names[1]]))
        rows = rows[:: max(1, len(rows) // MAX_PAIR_ROWS)]
        first, second, outcome = columns[names[0]][rows], columns[names[1]][rows], data.outcome[rows]
        if len(np.unique(outcome)) < MIN_PAIR_ROWS / 2:
            continue
        terms = [first, second, first * second]
        terms += [
            top / bottom**power
            for top, bottom in ((first, second), (second, first))
            for power in (1, 2)
            if bottom.all()
        ]
        _, residuals = fit_least_squares(standardise(np.column_stack(terms)), standardise(outcome))
        if _is_formula(residuals, data.treatment[rows]):
            return names
    return ()


def _find_classifier_terms(features: FloatArray, is_event: np.ndarray, treatment: FloatArray) -> np.ndarray:
    """Return a mask of the features that classify held-out rows almost perfectly, as the parts of a composite do."""
    no_terms, training, held_out = np.zeros(features.shape[1], dtype=bool), slice(0, None, 2), slice(1, None, 2)
    if min(np.bincount(is_event[rows], minlength=2).min() for rows in (training, held_out)) < MIN_CLASS_ROWS:
        return no_terms
    regressors, weights = np.column_stack([np.ones(len(features)), features]), np.zeros(features.shape[1] + 1)
    inputs, penalty = regressors[training], 0.01
    for _ in range(NEWTON_STEPS):
        probability = expit(inputs @ weights)
        hessian = inputs.T * (probability * (1 - probability)) @ inputs + penalty * np.eye(len(weights))
        weights += np.linalg.solve(hessian, inputs.T @ (is_event[training] - probability) - penalty * weights)
    residuals = (is_event - expit(regressors @ weights))[held_out]
    if np.mean(residuals**2) > (1 - CLASSIFIER_R2) * is_event.var() or is_correlated(residuals, treatment[held_out]):
        return no_terms
    return abs(weights[1:]) > 0.2 * abs(weights[1:]).max()


def _is_formula(residuals: FloatArray, treatment: FloatArray) -> bool:
    """The residuals of a strong baseline are small too, but they contain the effect of the treatment."""
    if (unexplained := residuals.var()) >= 1 - FORMULA_R2:
        return False
    return bool(unexplained <= ROUNDING_TOLERANCE**2 or not is_correlated(residuals, treatment))


def fit_least_squares(features: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the coefficients and the residuals. A tiny ridge penalty admits collinear features."""
    ridge = 1e-9 * len(features) * np.eye(features.shape[1])
    coefficients = np.linalg.solve(features.T @ features + ridge, features.T @ target)
    return coefficients, target - features @ coefficients


def standardise(values: FloatArray) -> FloatArray:
    return (values - values.mean(axis=0)) / np.where((sd := values.std(axis=0)) > 0, sd, np.inf)
