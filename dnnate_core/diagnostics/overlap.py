"""Whether the target population has comparable rows in each arm. benchmarks/refusals.py measures these rules."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dnnate_core.array_types import BoolArray, FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.diagnostics.empty_regions import find_largest_empty_region
from dnnate_core.findings import Finding, Severity
from dnnate_core.formatting import format_list
from dnnate_core.inference.effective_size import compute_design_effect, compute_effective_arm_size
from dnnate_core.inference.estimands.base import Estimand

# The outcome in a region without an arm is extrapolated. More rows shrink the interval, but not that error, so the
# limit on the region's share is also EMPTY_SHARE_SCALE / sqrt(row count).
MAX_EMPTY_SHARE, EMPTY_SHARE_SCALE = 0.1, 3.0
# Clipping biases the estimate, and a shorter interval tolerates less bias. The limit on the share of clipped rows is
# CLIPPED_SHARE_SCALE divided by the fourth root of the smaller arm's size.
CLIPPED_SHARE_SCALE, CLIPPED_SHARE_WARNING = 0.7, 0.05
BOUND_TOLERANCE = 1.1  # A mean over repeats lies slightly inside the clipping bound.
RANGE_PADDING = 1.2  # The histogram's range, relative to the largest probability of the rarer arm.


def check_overlap(
    table: PreparedTable, propensity: FloatArray, bounds: tuple[float, float], estimand: Estimand
) -> list[Finding]:
    """Return one error, or any warnings. `propensity` was clipped to `bounds`. An error's message is a clause."""
    data, findings = table.data, []
    weights = _compute_population_weights(data, propensity, estimand)
    max_share = min(MAX_EMPTY_SHARE, EMPTY_SHARE_SCALE / np.sqrt(data.row_count))
    for arm in estimand.required_arms if estimand.requires_overlap else ():
        if region := find_largest_empty_region(table.covariate_frame, data, arm):
            share = float(weights[region.mask].sum())
            message = f"The effect is extrapolated in part: {region.description}."
            finding = Finding(
                DiagnosticCode.EMPTY_REGION, Severity.WARNING, message, (region.column,), {"share": share}
            )
            if share > max_share:
                clause = f"{region.description}, so those rows have nothing to be compared with"
                return [replace(finding, severity=Severity.ERROR, message=clause)]
            if share > max_share / 4:
                findings.append(finding)
    clipped = check_clipped_share(data, propensity, bounds, estimand)
    if clipped and clipped.severity is Severity.ERROR:
        columns = _find_imbalanced_covariates(table)
        clause = f"{clipped.message}. The arms differ most in {format_list(columns)}"
        return [replace(clipped, message=clause, columns=columns)]
    if clipped and not findings:
        return [replace(clipped, message=f"Overlap is thin: {clipped.message}.")]
    return findings


def check_clipped_share(
    data: CausalData, propensity: FloatArray, bounds: tuple[float, float], estimand: Estimand
) -> Finding | None:
    """Return a finding if much of the target population has a propensity at `bounds`. Its message is a clause."""
    weights = _compute_population_weights(data, propensity, estimand)
    share, arm = max(
        (float(weights[_is_clipped(propensity, bounds, arm)].sum()), arm) for arm in estimand.required_arms
    )
    max_share = CLIPPED_SHARE_SCALE * compute_effective_arm_size(data) ** -0.25
    # Few clusters or unequal weights make the propensity noisy and its bounds narrow, so more rows reach them.
    if share <= min(max_share, CLIPPED_SHARE_WARNING * np.sqrt(compute_design_effect(data, data.treatment))):
        return None
    clause = (
        f"{share:.0%} {estimand.population_phrase} have almost no chance of being {'treated' if arm else 'controls'}"
    )
    severity = Severity.ERROR if share > max_share else Severity.WARNING
    return Finding(DiagnosticCode.POOR_OVERLAP, severity, clause, values={"share": share})


def compute_extrapolated_share(
    table: PreparedTable, propensity: FloatArray, bounds: tuple[float, float], estimand: Estimand
) -> float:
    """Return the share of the target population that has a clipped propensity or lies in a region without an arm."""
    is_extrapolated = np.zeros(table.data.row_count, dtype=bool)
    for arm in estimand.required_arms:
        is_extrapolated |= _is_clipped(propensity, bounds, arm)
        if region := find_largest_empty_region(table.covariate_frame, table.data, arm):
            is_extrapolated |= region.mask
    return float(_compute_population_weights(table.data, propensity, estimand)[is_extrapolated].sum())


def compute_propensity_histogram(treatment: FloatArray, propensity: FloatArray, bin_count: int = 40) -> pd.DataFrame:
    """The bins span only the occupied part of 0 to 1, so that they resolve the propensities of a rare arm."""
    low, high = 1 - RANGE_PADDING * (1 - propensity.min()), RANGE_PADDING * propensity.max()
    edges = np.linspace(max(0.0, float(low)), min(1.0, float(high)), bin_count + 1)
    counts = {
        arm: np.histogram(propensity[treatment == code], edges)[0] for arm, code in (("treated", 1), ("control", 0))
    }
    return pd.concat(
        pd.DataFrame({"arm": arm, "low": edges[:-1], "high": edges[1:], "rows": rows, "share": rows / rows.sum()})
        for arm, rows in counts.items()
    ).reset_index(drop=True)


def _is_clipped(propensity: FloatArray, bounds: tuple[float, float], arm: int) -> BoolArray:
    """Return whether each row's probability of `arm` is at its lower bound."""
    return (propensity / bounds[0] if arm else (1 - propensity) / (1 - bounds[1])) < BOUND_TOLERANCE


def _compute_population_weights(data: CausalData, propensity: FloatArray, estimand: Estimand) -> FloatArray:
    weights = data.row_weights * estimand.compute_empirical_weights(data.treatment, propensity)
    return weights / weights.sum()


def _find_imbalanced_covariates(table: PreparedTable) -> tuple[str, ...]:
    """Return up to three covariates whose correlation with the treatment is at least half of the largest."""
    correlations: dict[str, float] = {}
    for source, column in zip(table.feature_sources, table.data.covariates.T, strict=True):
        if column.std() > 0:
            correlation = abs(float(np.corrcoef(column, table.data.treatment)[0, 1]))
            correlations[source] = max(correlations.get(source, 0.0), correlation)
    largest = sorted(correlations, key=correlations.__getitem__, reverse=True)[:3]
    return tuple(name for name in largest if correlations[name] >= correlations[largest[0]] / 2)
