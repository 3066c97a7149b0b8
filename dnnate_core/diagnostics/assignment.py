"""Whether the treatment was assigned as the options say: with the known propensity, and not by a cluster's traits."""

import numpy as np

from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.findings import Finding, Remedy, Severity
from dnnate_core.formatting import quote_value
from dnnate_core.inference.effective_size import compute_cluster_means
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import NuisancePredictions, Score

MAX_SHARE_Z_SCORE = 4.0
MIN_MIXED_SHARE = 0.5  # Of the rows, in clusters that have both arms.
MIN_BIAS_HALF_WIDTHS, MAX_BIAS = 1.5, 1.0  # Of the bias's own 95% interval; in standard errors of the estimate.


def check_known_propensity(table: PreparedTable) -> list[Finding]:
    """Return an error if the share of treated rows contradicts the known propensity."""
    data = table.data
    if (propensity := data.known_propensity) is None:
        return []
    excess = Score.from_data(data, data.treatment - propensity, np.ones(data.row_count)).estimate
    if abs(excess.value) <= MAX_SHARE_Z_SCORE * excess.adjusted_se:
        return []
    actual, expected = (np.average(values, weights=data.weights) for values in (data.treatment, propensity))
    message = (
        f"The propensity says that {expected:.1%} of the rows are treated, but {actual:.1%} are, which chance does not "
        f"explain. Give the probability of {quote_value(table.treated_label)} among the rows that have it or "
        f"{quote_value(table.control_label)}."
    )
    remedy = Remedy("Estimate the propensity", {"propensity": None})
    return [Finding(DiagnosticCode.PROPENSITY_MISMATCH, Severity.ERROR, message, remedies=(remedy,))]


def check_cluster_confounding(
    table: PreparedTable, predictions: NuisancePredictions, estimand: Estimand
) -> list[Finding]:
    """Return an error if clusters with more treated rows differ in the outcome for another reason than the treatment.

    A cluster's identity is no covariate, so the models miss such a difference. Where clusters hold both arms, one
    row's Riesz representer times the mean outcome residual of the other rows of its cluster estimates the bias.
    """
    data, name = table.data, table.sampling.cluster
    if (cluster_ids := data.cluster_ids) is None or data.known_propensity is not None or not name:
        return []
    if np.mean(compute_cluster_means(data.treatment, cluster_ids) % 1 > 0) < MIN_MIXED_SHARE:
        return []
    residuals, other_counts = predictions.compute_residuals(data), np.bincount(cluster_ids)[cluster_ids] - 1
    other_means = (np.bincount(cluster_ids, residuals)[cluster_ids] - residuals) / other_counts.clip(1)
    terms = estimand.compute_riesz_representer(data, predictions.propensity) * other_means
    bias = Score.from_data(data, terms, np.ones(data.row_count)).estimate
    relative_bias = abs(bias.value) / estimand.compute_score(data, predictions).estimate.se
    if abs(bias.value) <= MIN_BIAS_HALF_WIDTHS * (bias.high - bias.value) or relative_bias <= MAX_BIAS:
        return []
    message = (
        f"The levels of {quote_value(name)} that have more treated rows also differ in the outcome, beyond what the "
        f"covariates explain. That biases the estimate by about {relative_bias:.1f} standard errors. Add covariates "
        "that describe the clusters, or adjust for the column instead of clustering by it."
    )
    covariates = {"covariates": [*table.covariate_names, name], "all_covariates": None, "categorical": [name]}
    remedy = Remedy(f"Adjust for {quote_value(name)}", {"cluster": False, **covariates})
    return [Finding(DiagnosticCode.CLUSTER_CONFOUNDING, Severity.ERROR, message, (name,), {}, (remedy,))]
