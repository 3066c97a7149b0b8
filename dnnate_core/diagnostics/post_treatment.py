"""Heuristics for columns that may have been measured after the treatment. They guide a choice, and decide nothing."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.balance import compute_imbalance_p_values
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.diagnostics.joint_leakage import fit_least_squares, standardise
from dnnate_core.diagnostics.leakage import check_leakage, suggest_exclusion
from dnnate_core.diagnostics.model_fit import compute_explained_variance
from dnnate_core.findings import Finding, Severity
from dnnate_core.formatting import format_list, quote_value
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import NuisancePredictions

POST_TREATMENT_WORDS = re.compile(r"(?<![a-z])(after|post(?![^a-z]*code)|follow.?up|endline|final|death|died)(?![a-z])")
YEAR_PATTERN = re.compile(r"(?<!\d)(?:\d\d|19\d\d|20\d\d)(?!\d)")
LEAKAGE_REASONS = {
    DiagnosticCode.TREATMENT_LEAKAGE: "it explains most of the treatment",
    DiagnosticCode.OUTCOME_LEAKAGE: "it reveals much of the outcome",
    DiagnosticCode.MISSINGNESS_LEAKAGE: "whether it is missing reveals the outcome",
    DiagnosticCode.JOINT_OUTCOME_LEAKAGE: "with other columns, it reveals the outcome",
}
DETERMINED_R2 = 0.97
MIN_BALANCED_COLUMNS = 2
MEDIATOR_CORRELATION, MAX_DIRECT_SHARE = 0.5, 0.25
BALANCED_P_VALUE, IMBALANCED_P_VALUE = 0.01, 1e-4


def check_covariate_names(table: PreparedTable) -> list[Finding]:
    """Warn of covariates in use whose names suggest that they follow the treatment."""
    if not (names := list(mark_by_name(table.covariate_names, table.outcome_name))):
        return []
    message = f"By name, {format_list(names)} may follow the treatment. Keep only what was fixed before it."
    remedies = (suggest_exclusion(names),)
    return [Finding(DiagnosticCode.POST_TREATMENT_NAME, Severity.WARNING, message, tuple(names), remedies=remedies)]


def check_determined_outcome(
    table: PreparedTable, predictions: NuisancePredictions, estimand: Estimand
) -> list[Finding]:
    """Warn if the fit predicts the outcome almost exactly and finds no effect, as it would under any joint leak."""
    r2 = compute_explained_variance(table.data, predictions)["outcome"]
    estimate = estimand.compute_score(table.data, predictions).estimate
    if r2 < DETERMINED_R2 or not estimate.low <= 0 <= estimate.high:
        return []
    message = (
        f"The covariates together explain {r2:.1%} of {quote_value(table.outcome_name)}, and the treatment adds "
        "nothing. If any was measured after the treatment, it hides the effect."
    )
    return [Finding(DiagnosticCode.DETERMINED_OUTCOME, Severity.WARNING, message, values={"r2": r2})]


def mark_by_name(names: Sequence[str], outcome_name: str) -> dict[str, str]:
    """Return the names that contain a word such as "after", or the latest year in `outcome_name`, with the reason."""
    year, marks = max(YEAR_PATTERN.findall(outcome_name), key=int, default=None), {}
    for name in names:
        if match := POST_TREATMENT_WORDS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()):
            marks[name] = f'its name contains "{match[0]}"'
        elif year in YEAR_PATTERN.findall(name):
            marks[name] = f"its name contains {year}, as the outcome's does"
    return marks


def mark_by_values(table: PreparedTable, column_order: Sequence[str], marked: Collection[str]) -> dict[str, str]:
    """Return the covariates whose values suggest that they follow the treatment, with the reason.

    Confounders differ between the arms too, and a user may drop what is marked. So imbalance alone marks nothing.
    """
    reason = "it follows the treatment's column and differs between the arms, as no column before that does"
    marks = dict.fromkeys(_find_late_imbalance(table, column_order), reason)
    reason = "it alone differs greatly between the arms, and removes the effect: a mediator, or a strong confounder"
    marks |= dict.fromkeys(_find_mediator(table), reason)
    for finding in check_leakage(table):
        # One term of a joint leak may be a valid baseline, so the terms that are `marked` already are preferred.
        for name in [name for name in finding.columns if name in marked] or finding.columns:
            marks[name] = LEAKAGE_REASONS[DiagnosticCode(finding.code)]
    return marks


def _find_late_imbalance(table: PreparedTable, column_order: Sequence[str]) -> list[str]:
    """Return the imbalanced columns to the right of the treatment, if those to its left look randomised."""
    p_values, index = compute_imbalance_p_values(table), column_order.index(table.treatment_name)
    earlier = [p_values[name] for name in column_order[:index] if name in p_values]
    if len(earlier) < MIN_BALANCED_COLUMNS or min(earlier) * len(earlier) < BALANCED_P_VALUE:
        return []
    return [name for name in column_order[index:] if p_values.get(name, 1) < IMBALANCED_P_VALUE]


def _find_mediator(table: PreparedTable) -> list[str]:
    """Return the only covariate that is strongly correlated with the treatment, if it removes the linear effect."""
    data, sources = table.data.select_rows(~np.isnan(table.data.outcome)), np.array(table.feature_sources)
    features, treatment = standardise(data.covariates.astype(float)), standardise(data.treatment)
    suspects = set(sources[abs(treatment @ features) / data.row_count > MEDIATOR_CORRELATION].tolist())
    if len(suspects) != 1:
        return []
    total, direct = (
        fit_least_squares(np.column_stack([treatment, features[:, mask]]), standardise(data.outcome))[0][0]
        for mask in (~np.isin(sources, list(suspects)), slice(None))
    )
    return list(suspects) if abs(direct) < MAX_DIRECT_SHARE * abs(total) else []
