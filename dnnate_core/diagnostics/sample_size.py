"""Whether the arms are large enough for a normal interval. benchmarks/refusals.py measures these rules."""

from dataclasses import replace

import numpy as np

from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.findings import Finding, Severity
from dnnate_core.formatting import format_count, quote_value
from dnnate_core.inference.effective_size import compute_design_effect

MIN_ARM_SIZE = 15
MIN_EXPECTED_EVENTS = 5
MIN_ARM_CLUSTERS, MIN_CLUSTERS = 5, 10
MAX_CLUSTER_SHARE = 0.5  # Of an arm.


def check_arms(table: PreparedTable) -> list[Finding]:
    """Return an error if an arm is too small, or if the outcome is constant within each arm."""
    data = table.data.select_observed()
    if finding := check_cluster_count(data):
        name = table.sampling.cluster
        message = (
            f"With {format_count(finding.values['treated_count'], 'treated cluster')} and "
            f"{format_count(finding.values['control_count'], 'control cluster')} in {quote_value(name)}, no interval "
            f"is valid: {finding.message}. More rows in the same clusters do not help."
        )
        return [replace(finding, message=message, columns=(str(name),))]
    if finding := check_sample_size(data):
        message = (
            f"With {finding.values['treated_count']:,} treated ({quote_value(table.treated_label)}) and "
            f"{format_count(finding.values['control_count'], 'control')} ({quote_value(table.control_label)}), there "
            f"are too few rows for an interval: {finding.message}. Add rows to the smaller arm, or compare broader "
            "levels."
        )
        return [replace(finding, message=message, columns=(table.treatment_name,))]
    if any(np.ptp(data.outcome[data.treatment == arm]) for arm in (0, 1)):
        return []
    message = (
        f"{quote_value(table.outcome_name)} has one value in each arm, so it is a copy of the treatment. Choose "
        "another outcome."
    )
    return [Finding(DiagnosticCode.OUTCOME_COPIES_TREATMENT, Severity.ERROR, message, (table.outcome_name,))]


def check_cluster_count(data: CausalData) -> Finding | None:
    """Return an error if an arm has too few clusters with an outcome, or one dominates it. Its message is a clause."""
    if (data := data.select_observed()).cluster_ids is None:
        return None
    arm_totals = [np.bincount(data.cluster_ids, data.row_weights * (data.treatment == arm)) for arm in (1, 0)]
    treated_count, control_count = (int(np.count_nonzero(totals)) for totals in arm_totals)
    if min(treated_count, control_count) < MIN_ARM_CLUSTERS or np.count_nonzero(sum(arm_totals)) < MIN_CLUSTERS:
        clause = f"at least {MIN_ARM_CLUSTERS} clusters are needed in each arm, and {MIN_CLUSTERS} in all"
    elif (share := max(totals.max() / totals.sum() for totals in arm_totals)) > MAX_CLUSTER_SHARE:
        clause = f"one cluster makes up {share:.0%} of an arm, and the limit is {MAX_CLUSTER_SHARE:.0%}"
    else:
        return None
    counts = {"treated_count": treated_count, "control_count": control_count}
    return Finding(DiagnosticCode.FEW_CLUSTERS, Severity.ERROR, clause, values=counts)


def check_sample_size(data: CausalData) -> Finding | None:
    """Return an error if an arm has too few rows with an outcome, or too few events. Its message is a clause."""
    data = data.select_observed()
    treated_count = int(data.treatment.sum())
    counts = {"treated_count": treated_count, "control_count": data.row_count - treated_count}
    if (arm_size := min(counts.values())) < MIN_ARM_SIZE:
        clause = f"each arm needs at least {MIN_ARM_SIZE} rows"
        return Finding(DiagnosticCode.SMALL_ARM, Severity.ERROR, clause, values=counts)
    if data.weights is not None:
        arms = [replace(data, cluster_ids=None).select_rows(data.treatment == arm) for arm in (0, 1)]
        arm_size = int(min(arm.row_count / compute_design_effect(arm, arm.outcome) for arm in arms))
        if arm_size < MIN_ARM_SIZE:
            clause = f"the weights leave an arm with an effective size of {arm_size}, and it needs {MIN_ARM_SIZE}"
            return Finding(DiagnosticCode.SMALL_ARM, Severity.ERROR, clause, values=counts)
    event_share = np.mean(data.outcome == data.outcome.max())
    if data.is_binary and (event_count := arm_size * min(event_share, 1 - event_share)) < MIN_EXPECTED_EVENTS:
        clause = f"an arm would hold {event_count:.1f} cases of the rarer outcome, and needs {MIN_EXPECTED_EVENTS}"
        return Finding(DiagnosticCode.RARE_OUTCOME, Severity.ERROR, clause, values=counts)
    return None
