"""Integer columns that act as categories: adjacent codes are no more alike than distant ones."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.findings import Finding, Remedy, Severity
from dnnate_core.formatting import quote_value

MIN_CODE_COUNT = 12  # The networks' piecewise-linear basis can follow fewer codes as numbers.
MIN_ROWS_PER_CODE = 3
MIN_ROUGH_SHARE = 0.5  # Of the variance between codes. It is 1 for arbitrary codes, and near 0 for a trend or a step.
STRONG_P_VALUE, WEAK_P_VALUE = 1e-4, 0.05


def check_category_codes(table: PreparedTable) -> list[Finding]:
    """Ask about each integer covariate along which both the treatment and the outcome are irregular."""
    findings, data = [], table.data
    is_sampled = ~np.isnan(data.outcome)
    if data.cluster_ids is not None:  # The test needs independent rows.
        is_sampled &= ~pd.Series(data.cluster_ids).duplicated().to_numpy()
    for name, column in table.covariate_frame.items():
        if name in table.read_options.numeric or not may_hold_codes(column):
            continue
        rows = column.notna().to_numpy() & is_sampled
        ids, outcome = pd.factorize(column[rows], sort=True)[0], data.outcome[rows]
        if rows.any() and not data.is_binary:
            outcome = outcome.clip(*np.quantile(outcome, (0.01, 0.99)))
        p_values = [_compute_roughness_p_value(ids, target) for target in (data.treatment[rows], outcome)]
        if min(p_values) < STRONG_P_VALUE and max(p_values) < WEAK_P_VALUE:
            message = (
                f"The {ids.max() + 1:,} numbers in {quote_value(name)} act as category codes: the treatment and the "
                "outcome jump from each code to the next. Read as a quantity, it would leave their confounding in."
            )
            numeric = Remedy(f"Keep {quote_value(name)} as a quantity", {"numeric": [name]})
            remedies = (suggest_categorical(name), numeric)
            findings.append(Finding(DiagnosticCode.CATEGORY_CODES, Severity.ERROR, message, (name,), remedies=remedies))
    return findings


def may_hold_codes(column: pd.Series) -> bool:
    """Return whether `column` holds many distinct integers that recur."""
    if column.dtype.kind != "f" or (column.dropna().iloc[:1000] % 1).any():
        return False
    shares = column.value_counts(normalize=True)
    effective_count = np.exp(-np.sum(shares * np.log(shares)))  # A count such as family size has few common values.
    return bool(effective_count >= MIN_CODE_COUNT and len(shares) * MIN_ROWS_PER_CODE <= column.count())


def suggest_categorical(name: str) -> Remedy:
    return Remedy(f"Read {quote_value(name)} as a category", {"categorical": [name]})


def _compute_roughness_p_value(ids: IndexArray, target: FloatArray) -> float:
    """Test that adjacent codes have equal means (von Neumann's ratio). Return 1 if a trend explains the variation."""
    sizes = np.bincount(ids)
    if not 1 < len(sizes) < len(ids) or not np.ptp(target):
        return 1.0
    means = np.bincount(ids, target) / sizes
    within = max(np.sum((target - means[ids]) ** 2) / (len(ids) - len(sizes)), 1e-12 * target.var())
    precisions = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    squares = precisions * np.diff(means) ** 2
    rough_variance = np.sum(squares - within) / (2 * precisions.sum())
    between_variance = np.sum(sizes * (means - target.mean()) ** 2 - within) / len(ids)
    if rough_variance < MIN_ROUGH_SHARE * between_variance:
        return 1.0
    # Successive differences overlap, which leaves two thirds of their degrees of freedom.
    return float(fdtrc(len(squares) * 2 / 3, len(ids) - len(sizes), squares.mean() / within))
