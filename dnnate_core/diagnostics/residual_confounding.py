"""Confounding that the networks did not learn, such as a monthly cycle in a date.

The bias of a doubly robust estimate is the mean product of the two networks' errors. Noise is independent between
rows and an error is not, so one row's treatment residual times its neighbours' outcome residuals estimates a part of
that bias: a second-order influence function, with the bins of one feature at a time as its basis.
"""

from collections.abc import Iterator
from math import isqrt

import numpy as np

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.category_codes import may_hold_codes, suggest_categorical
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.findings import Finding, Severity
from dnnate_core.formatting import quote_value
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import Estimate, NuisancePredictions

# Bins of sqrt(row count) rows measure a low-frequency pattern precisely. Fine bins detect a strong high-frequency one.
FINE_BIN_SIZE = 4
WARNING_BIAS, MAX_BIAS = 0.5, 1.5  # In standard errors of the estimate.
MIN_BIAS_Z_SCORE = 5.0


def check_residual_confounding(
    table: PreparedTable, predictions: NuisancePredictions, estimand: Estimand
) -> list[Finding]:
    """Return a finding on the largest significant bias, if it is material. An error's message is a clause."""
    significant = [
        (abs(bias.value), table.feature_sources[feature_index])
        for feature_index, bias in estimate_residual_biases(table.data, predictions, estimand)
        if abs(bias.value) > MIN_BIAS_Z_SCORE * bias.se
    ]
    if not significant:
        return []
    bias, column = max(significant)
    bias /= estimand.compute_score(table.data, predictions).estimate.se
    if bias <= WARNING_BIAS:
        return []
    message = (
        f"the treatment and the outcome both change with {quote_value(column)} faster than the networks could follow, "
        f"which biases the estimate by about {bias:.1f} standard errors. Add a column that names the pattern, such as "
        "a threshold, the month or the day of the week"
    )
    remedies = (suggest_categorical(column),) if may_hold_codes(table.covariate_frame[column]) else ()
    severity = Severity.ERROR
    if bias <= MAX_BIAS:
        severity, message = Severity.WARNING, f"The interval may be too narrow: {message}."
    return [Finding(DiagnosticCode.RESIDUAL_CONFOUNDING, severity, message, (column,), {"bias": bias}, remedies)]


def estimate_residual_biases(
    data: CausalData, predictions: NuisancePredictions, estimand: Estimand
) -> Iterator[tuple[int, Estimate]]:
    """Yield each feature's index with the bias along it, in coarse bins and then in fine ones."""
    # Ties are shuffled, because a table may be sorted by its treatment or its outcome.
    rows = np.random.default_rng(0).permutation(data.row_count)
    weights = data.row_weights / data.row_weights.mean()
    representer = (weights * estimand.compute_riesz_representer(data, predictions.propensity))[rows]
    residuals = predictions.compute_residuals(data)[rows]
    for feature_index, column in enumerate(data.covariates.T):
        order = np.argsort(column[rows])
        factors = representer[order], residuals[order]
        cluster_ids = None if data.cluster_ids is None else data.cluster_ids[rows[order]]
        for bin_size in (isqrt(data.row_count), FINE_BIN_SIZE):
            binned = (values[: len(values) // bin_size * bin_size].reshape(-1, bin_size) for values in factors)
            yield feature_index, _estimate_neighbour_product(*binned, cluster_ids=cluster_ids)


def _estimate_neighbour_product(first: FloatArray, second: FloatArray, *, cluster_ids: IndexArray | None) -> Estimate:
    """The bias is zero if either network is correct. Each case has its own variance, and the larger one is used."""
    terms = [a * (b.sum(axis=1, keepdims=True) - b) / (b.shape[1] - 1) for a, b in ((first, second), (second, first))]
    cluster_ids = None if cluster_ids is None else cluster_ids[: first.size]
    estimates = [Estimate.from_influence(float(term.mean()), term.ravel(), None, cluster_ids) for term in terms]
    return max(estimates, key=lambda estimate: estimate.se)
