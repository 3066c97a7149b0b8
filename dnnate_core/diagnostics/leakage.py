"""Covariates that leak the treatment or the outcome. Adjusting for one would remove the effect."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dnnate_core.array_types import BoolArray, FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.encoding import MAX_LEVELS, MIN_LEVEL_ROWS
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.diagnostics.joint_leakage import ROUNDING_TOLERANCE, find_outcome_terms, is_correlated
from dnnate_core.diagnostics.strata import stratify_column
from dnnate_core.findings import Finding, Remedy, Severity
from dnnate_core.formatting import format_list, quote_value

# Thresholds on R-squared. A copy of a balanced binary column with 2.5% of its values flipped has 0.9.
TREATMENT_COPY_R2, BINARY_OUTCOME_COPY_R2, OUTCOME_COPY_R2 = 0.9, 0.95, 0.99
TREATMENT_WARNING_R2, OUTCOME_WARNING_R2 = 0.6, 0.9
# Two equal strata of a complete copy explain 0.75 of the outcome's ranks, and more strata explain more.
MIN_COPY_STRATA_R2 = 0.3
MISSINGNESS_R2, MIN_PURITY = 0.5, 0.99
MAX_SEPARATE_REMEDIES = 5
# Rows that share one outcome are reported if chance would have given this many of them another.
MIN_EXPECTED_EXCEPTIONS = 25
SUBSAMPLE_SIZE = 100_000


def check_leakage(table: PreparedTable) -> list[Finding]:
    """Return an error for every covariate that leaks the treatment or the outcome, and a warning for each near copy."""
    rows = np.flatnonzero(~np.isnan(table.data.outcome))
    rows = rows[_subsample_rows(table.data.treatment[rows])]
    data, covariates = table.data.select_rows(rows), table.covariate_frame.iloc[rows]
    outcome_ranks = data.outcome if data.is_binary else pd.Series(data.outcome).rank().to_numpy()
    findings = [
        finding for _, column in covariates.items() if (finding := _check_column(column, data, outcome_ranks, table))
    ]
    if data.cluster_ids is not None:
        findings = [each for finding in findings if (each := _confirm_on_clusters(finding, data, covariates, table))]
    leaks = [finding.columns[0] for finding in findings if finding.severity is Severity.ERROR]
    if terms := find_outcome_terms(data, table.feature_sources, covariates.drop(columns=leaks)):
        findings = [finding for finding in findings if finding.columns[0] not in terms]
        message = (
            f"The outcome {quote_value(table.outcome_name)} can be calculated from {format_list(terms)}, which leaves "
            "nothing for the treatment to explain. Leave out those that were measured after the treatment."
        )
        remedies = [suggest_exclusion([name]) for name in terms[::-1][:MAX_SEPARATE_REMEDIES]] + [
            suggest_exclusion(terms)
        ]
        findings.append(
            Finding(DiagnosticCode.JOINT_OUTCOME_LEAKAGE, Severity.ERROR, message, terms, {}, tuple(remedies))
        )
    if len(leaks) > 1:
        first = next(index for index, finding in enumerate(findings) if finding.severity is Severity.ERROR)
        findings[first] = replace(findings[first], remedies=(suggest_exclusion(leaks), *findings[first].remedies))
    return findings


def suggest_exclusion(names: Sequence[str]) -> Remedy:
    return Remedy(f"Leave out {format_list(names, 3)}", {"exclude": list(names)})


def _confirm_on_clusters(
    finding: Finding, data: CausalData, covariates: pd.DataFrame, table: PreparedTable
) -> Finding | None:
    """Repeat the check on one row of each arm of each cluster: a cluster's trait can identify it, and so its arm."""
    assert data.cluster_ids is not None
    column = covariates[finding.columns[0]]
    if finding.code is not DiagnosticCode.TREATMENT_LEAKAGE and column.groupby(data.cluster_ids).nunique().max() > 1:
        return finding
    rows = np.unique(np.column_stack([data.cluster_ids, data.treatment]), axis=0, return_index=True)[1]
    data = data.select_rows(rows)
    return _check_column(column.iloc[rows], data, pd.Series(data.outcome).rank().to_numpy(), table)


def _check_column(
    column: pd.Series, data: CausalData, outcome_ranks: FloatArray, table: PreparedTable
) -> Finding | None:
    name, outcome = str(column.name), quote_value(table.outcome_name)

    def report(code: DiagnosticCode, severity: Severity, predicate: str) -> Finding:
        return Finding(code, severity, f"{quote_value(name)} {predicate}", (name,), {}, (suggest_exclusion([name]),))

    codes = stratify_column(column, min(20, data.row_count // 10), MAX_LEVELS).codes
    treatment_r2, outcome_r2 = (_compute_r2(column, codes, target) for target in (data.treatment, outcome_ranks))
    if isinstance(column.dtype, pd.CategoricalDtype):  # Small levels are pooled in `codes`, but can fix the treatment.
        treatment_r2 = max(treatment_r2, _compute_level_r2(column, data.treatment))
    if treatment_r2 >= TREATMENT_COPY_R2:
        return report(
            DiagnosticCode.TREATMENT_LEAKAGE,
            Severity.ERROR,
            f"fixes the treatment {quote_value(table.treatment_name)}, so no rows are comparable. Leave it out of the "
            "covariates. If it decided who was treated, adjustment cannot find the effect in this table.",
        )
    if _is_outcome_copy(column, codes, outcome_r2, data):
        predicate = f"leaks the outcome {outcome}, so it would hide any effect. Leave it out of the covariates."
        if not data.is_binary:
            predicate += " If it is the outcome's value before the treatment, analyse the change instead."
        return report(DiagnosticCode.OUTCOME_LEAKAGE, Severity.ERROR, predicate)
    if _compute_missingness_r2(column, data.outcome) >= MISSINGNESS_R2:
        predicate = f"leaks the outcome {outcome} by whether it is missing. Leave it out of the covariates."
        return report(DiagnosticCode.MISSINGNESS_LEAKAGE, Severity.ERROR, predicate)
    if treatment_r2 >= TREATMENT_WARNING_R2:
        code, predicate = DiagnosticCode.TREATMENT_LEAKAGE, f"alone explains {treatment_r2:.0%} of the treatment"
    elif outcome_r2 >= OUTCOME_WARNING_R2:
        code, predicate = DiagnosticCode.OUTCOME_LEAKAGE, f"alone explains {outcome_r2:.0%} of the outcome"
    elif _has_constant_stratum(column, data.outcome):
        code, predicate = DiagnosticCode.OUTCOME_LEAKAGE, f"has a value at which {outcome} never varies"
    else:
        return None
    return report(code, Severity.WARNING, f"{predicate}. Keep it only if it was fixed before the treatment.")


def _compute_level_r2(column: pd.Series, treatment: FloatArray) -> float:
    """Return the adjusted R-squared on all levels, among those that recur. It is 0 if they hold few of the rows."""
    ids = column.cat.codes.to_numpy(np.intp) + 1
    recurs = np.bincount(ids)[ids] > 1
    return _compute_r2(column, ids[recurs], treatment[recurs]) if recurs.mean() >= 0.5 else 0.0


def _compute_missingness_r2(column: pd.Series, outcome: FloatArray) -> float:
    """Return how well missingness predicts an outcome value, if the missing or the recorded rows leave no doubt."""
    is_missing, r2 = column.isna().to_numpy(), 0.0
    if min(is_missing.sum(), (~is_missing).sum()) < 2 * MIN_LEVEL_ROWS or not np.ptp(outcome):
        return r2
    for mask in (is_missing, ~is_missing):
        has_value = outcome == np.quantile(outcome[mask], 0.5, method="lower")
        if max(has_value[mask].mean(), 1 - has_value[~mask].mean()) >= MIN_PURITY:
            r2 = max(r2, float(np.corrcoef(mask, has_value)[0, 1]) ** 2)
    return r2


def _has_constant_stratum(column: pd.Series, outcome: FloatArray) -> bool:
    """Return whether the outcome is constant at the column's most frequent value, or away from it, beyond chance."""
    ids = pd.factorize(column, use_na_sentinel=False)[0]
    is_mode = ids == np.bincount(ids).argmax()
    return any(
        not np.ptp(outcome[mask]) and mask.sum() * np.mean(outcome != outcome[mask][0]) >= MIN_EXPECTED_EXCEPTIONS
        for mask in (is_mode, ~is_mode)
        if mask.any()
    )


def _subsample_rows(treatment: FloatArray) -> IndexArray:
    """Return every row of a small table, and every k-th row of each arm of a large one."""
    arms = [np.flatnonzero(treatment == arm) for arm in (0, 1)]
    step = max(1, min(len(treatment) // SUBSAMPLE_SIZE, min(map(len, arms)) // 200))
    return np.concatenate([arm[::step] for arm in arms])


def _compute_r2(column: pd.Series, codes: IndexArray, target: FloatArray) -> float:
    """Return the adjusted R-squared of `target` on the strata `codes`, which are split again at the best threshold."""
    if target.min() == target.max():
        return 0.0
    if not isinstance(column.dtype, pd.CategoricalDtype):
        codes = 2 * codes.astype(np.intp) + _split_at_best_threshold(column, target)
    counts, sums = np.bincount(codes), np.bincount(codes, target)
    residual_sum = np.sum((target - (sums / np.maximum(counts, 1))[codes]) ** 2)
    return float(1 - residual_sum / (len(target) - np.count_nonzero(counts)) / target.var(ddof=1))


def _split_at_best_threshold(column: pd.Series, target: FloatArray) -> BoolArray:
    is_observed = column.notna().to_numpy()
    values, codes, counts = np.unique(column.to_numpy()[is_observed], return_inverse=True, return_counts=True)
    if len(values) < 2:
        return np.zeros(len(column), dtype=bool)
    left_counts, centred = np.cumsum(counts)[:-1], target[is_observed] - target[is_observed].mean()
    gains = np.cumsum(np.bincount(codes, centred))[:-1] ** 2 / left_counts / (len(codes) - left_counts)
    return (column > values[gains.argmax()]).to_numpy()


def _is_outcome_copy(column: pd.Series, codes: IndexArray, r2: float, data: CausalData) -> bool:
    """A baseline may predict the outcome as well as a copy does. Unlike a copy, it does not contain the effect."""
    treatment, outcome, is_observed = data.treatment, data.outcome, column.notna().to_numpy()
    if data.is_binary:
        return r2 >= BINARY_OUTCOME_COPY_R2 and not _is_baseline(
            pd.Series(outcome).groupby(codes).transform("mean"), treatment, outcome
        )
    if _is_binned_outcome(outcome[is_observed], codes[is_observed]):
        return True
    if isinstance(column.dtype, pd.CategoricalDtype) or is_observed.mean() < 0.5 or column.nunique() < 2:
        return False
    if is_observed.all() and r2 < MIN_COPY_STRATA_R2:  # Ranking is the slowest step of the check.
        return False
    ranks, outcome_ranks = column[is_observed].rank().to_numpy(), pd.Series(outcome[is_observed]).rank().to_numpy()
    if outcome_ranks.min() == outcome_ranks.max() or np.corrcoef(ranks, outcome_ranks)[0, 1] ** 2 < OUTCOME_COPY_R2:
        return False
    return not _is_baseline(ranks, treatment[is_observed], outcome_ranks)


def _is_baseline(values: FloatArray, treatment: FloatArray, outcome: FloatArray) -> bool:
    """Return whether the treatment predicts `values` given the outcome, which it cannot for a noisy copy."""
    targets = np.column_stack([values, treatment])
    regressors = np.column_stack([np.ones(len(outcome)), outcome - outcome.mean()])
    residuals = targets - regressors @ np.linalg.lstsq(regressors, targets)[0]
    if (residuals.std(axis=0) <= ROUNDING_TOLERANCE * targets.std(axis=0)).any():
        return False
    return is_correlated(*residuals.T)


def _is_binned_outcome(outcome: FloatArray, codes: IndexArray) -> bool:
    """Return whether the strata are adjacent bins of the outcome, such as grades, and not well-separated clusters."""
    bins = pd.Series(outcome).groupby(codes).agg(["min", "max", "size"]).sort_values("min")
    if (bins["size"] >= 2 * MIN_LEVEL_ROWS).sum() < 2:
        return False
    gaps_between = bins["min"].to_numpy()[1:] - bins["max"].to_numpy()[:-1]
    if not (gaps_between > 0).all():
        return False
    values = np.unique(outcome)
    gaps_within = np.diff(values)[~np.isin(values[:-1], bins["max"])]
    max_gap = gaps_within.max() if len(gaps_within) else np.inf
    return bool(np.median(gaps_between) <= max_gap)
