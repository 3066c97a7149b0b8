"""Differences between the arms in the covariates."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from dnnate_core.array_types import FloatArray
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.diagnostics.leakage import suggest_exclusion
from dnnate_core.findings import Finding, Severity
from dnnate_core.formatting import format_list, format_p_value
from dnnate_core.inference.covariance import compute_covariance
from dnnate_core.inference.estimands.base import Estimand

BALANCE_THRESHOLD = 0.1  # The customary limit for a standardised difference.
IMBALANCE_ERROR_LEVEL, IMBALANCE_WARNING_LEVEL = 0.001, 0.01  # Family-wise, over all covariates.


def compute_balance(table: PreparedTable, propensity: FloatArray, estimand: Estimand) -> pd.DataFrame:
    """Return each feature's standardised difference `before` and `after` weighting, in descending order."""
    is_treated = table.data.treatment == 1
    row_weights = table.data.row_weights
    weights = row_weights * estimand.compute_balancing_weights(table.data.treatment, propensity)
    contrasts = np.array(
        [
            np.where(is_treated, each / each[is_treated].sum(), -each / each[~is_treated].sum())
            for each in (row_weights, weights)
        ]
    )
    records = []
    for name, column in zip(table.feature_names, table.data.covariates.T, strict=True):
        values = column.astype(np.float64)
        treated, control = values[is_treated], values[~is_treated]
        pooled_sd = np.sqrt((treated.var() + control.var()) / 2) or 1.0
        records.append((name, *(contrasts @ values / pooled_sd)))
    frame = pd.DataFrame(records, columns=["feature", "before", "after"]).astype({"before": float, "after": float})
    return frame.iloc[np.argsort(-frame[["before", "after"]].abs().max(axis=1), kind="stable")].reset_index(drop=True)


def check_balance(table: PreparedTable) -> list[Finding]:
    """Test an experiment's covariates against its known propensity. Only a consequence of the treatment can fail."""
    p_values = compute_imbalance_p_values(table)
    p_values = {name: min(1.0, p_value * len(p_values)) for name, p_value in p_values.items()}
    values = {"p_value": min(p_values.values(), default=1.0)}
    p_text = format_p_value(values["p_value"])
    for severity, level in ((Severity.ERROR, IMBALANCE_ERROR_LEVEL), (Severity.WARNING, IMBALANCE_WARNING_LEVEL)):
        if names := [name for name, p_value in p_values.items() if p_value < level]:
            message = (
                f"The arms differ in {format_list(names)} by more than randomisation explains ({p_text}). Such a "
                "column probably follows the treatment, so leave it out of the covariates. If it was fixed before "
                "the treatment, the stated propensity is not how the treatment was assigned."
            )
            remedy = suggest_exclusion(names)
            return [Finding(DiagnosticCode.IMBALANCE, severity, message, tuple(names), values, (remedy,))]
    message = f"The covariates are as balanced as randomisation predicts ({p_text})."
    return [Finding(DiagnosticCode.BALANCE, Severity.NOTE, message, values=values)]


def compute_imbalance_p_values(table: PreparedTable) -> dict[str, float]:
    """Return each covariate's p-value under randomisation: score tests of its features, with Bonferroni's correction.

    Without a known propensity, the null hypothesis is that it is constant.
    """
    data, p_values = table.data, dict[str, list[float]]()
    propensity = (
        np.full(data.row_count, data.treatment.mean()) if data.known_propensity is None else data.known_propensity
    )
    residuals, variances = data.treatment - propensity, propensity * (1 - propensity)
    for source, column in zip(table.feature_sources, data.covariates.T, strict=True):
        feature = np.tanh((column - column.mean(dtype=float)) / (column.std(dtype=float) or 1))  # Bounds outliers.
        feature -= np.average(feature, weights=variances)
        # For a rare level the observed variance can be far too small, and with clusters the binomial one can.
        variance = max(
            compute_covariance(residuals * feature, None, data.cluster_ids).item(),
            compute_covariance(np.sqrt(variances) * feature).item(),
        )
        z_score = abs(np.mean(residuals * feature)) / np.sqrt(variance or 1)
        p_values.setdefault(source, []).append(2 * float(ndtr(-z_score)))
    return {name: min(1.0, len(values) * min(values)) for name, values in p_values.items()}
