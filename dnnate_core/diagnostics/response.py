"""Groups whose outcomes are almost all missing. No weighting of the other rows can stand in for them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import bdtr

from dnnate_core.array_types import BoolArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.encoding import MAX_LEVELS
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.diagnostics.leakage import suggest_exclusion
from dnnate_core.diagnostics.strata import format_value, stratify_column
from dnnate_core.findings import Finding, Severity
from dnnate_core.formatting import format_list, quote_value
from dnnate_core.inference.effective_size import compute_design_effect
from dnnate_core.inference.scores import NuisancePredictions

MIN_RESPONSE = 0.1
MAX_P_VALUE = 1e-5  # Against the arm's response rate. Many groups are searched.
# A small group with a response of 20% often shows 10% by chance. So its count must also rule out a response of 25%, or
# of 40% if it has no outcome at all.
REJECTED_RESPONSE, REJECTED_RESPONSE_IF_EMPTY, REJECTION_LEVEL = 0.25, 0.4, 1e-4
# Shares of the population: in a group of one covariate, and with a predicted response below MIN_RESPONSE.
MAX_GROUP_SHARE, MAX_PREDICTED_SHARE = 0.025, 0.1
ADVICE = "Keep to the rows whose outcome could be recorded, or choose another outcome."


def check_response(table: PreparedTable) -> list[Finding]:
    """Return an error if an arm, or an arm's part of a level or a range of a covariate, has almost no outcomes."""
    data = table.data
    if not data.has_missing_outcomes:
        return []
    for arm, label in ((1, table.treated_label), (0, table.control_label)):
        in_arm = data.treatment == arm
        groups = [(np.ones(data.row_count, bool), (), "")] if data.is_observed[in_arm].mean() <= MIN_RESPONSE else []
        for mask, columns, condition in groups or _find_groups(table, in_arm):
            if (share := float(np.average(mask, weights=data.weights))) > MAX_GROUP_SHARE:
                is_observed = data.is_observed[mask & in_arm]
                message = (
                    f"{quote_value(table.outcome_name)} is missing in {np.sum(~is_observed):,} of the "
                    f"{len(is_observed):,} rows with {quote_value(label)} in {quote_value(table.treatment_name)}"
                    f"{condition}, so the effect in such rows is unknown. {ADVICE}"
                )
                finding = Finding(DiagnosticCode.LOW_RESPONSE, Severity.ERROR, message, columns, {"share": share})
                if columns and table.covariate_frame.loc[mask, columns[0]].isna().all():
                    advice = " If that column was measured with the outcome, it is no covariate."
                    finding = replace(finding, message=message + advice, remedies=(suggest_exclusion(columns),))
                return [finding]
    return []


def check_predicted_response(data: CausalData, predictions: NuisancePredictions) -> list[Finding]:
    """Return an error if the response model finds such a group in several covariates."""
    response = np.minimum(*(predictions.predict_response(np.full(data.row_count, arm)) for arm in (0, 1)))
    if (share := float(np.average(response < MIN_RESPONSE, weights=data.weights))) <= MAX_PREDICTED_SHARE:
        return []
    message = f"{share:.0%} of the rows have almost no chance of a recorded outcome in one of the arms. {ADVICE}"
    return [Finding(DiagnosticCode.LOW_RESPONSE, Severity.ERROR, message, values={"share": share})]


def _find_groups(table: PreparedTable, in_arm: BoolArray) -> Iterator[tuple[BoolArray, tuple[str, ...], str]]:
    """Yield the rows, the column and the description of each group with a significantly low response in the arm."""
    data = table.data
    is_observed = data.is_observed[in_arm]
    design_effect = compute_design_effect(data.select_rows(in_arm), is_observed.astype(float))

    def is_low(observed_counts: np.ndarray, sizes: np.ndarray) -> BoolArray:
        result = observed_counts <= MIN_RESPONSE * sizes
        counts, trials = ((each[result] / design_effect).astype(int) for each in (observed_counts, sizes))
        rejected_response = np.where(observed_counts[result] > 0, REJECTED_RESPONSE, REJECTED_RESPONSE_IF_EMPTY)
        is_below_arm = bdtr(counts, trials, is_observed.mean()) < MAX_P_VALUE
        result[result] = is_below_arm & (bdtr(counts, trials, rejected_response) < REJECTION_LEVEL)
        return result

    if np.sum(~is_observed) < MAX_GROUP_SHARE * len(is_observed) / 10:
        return
    for name, column in table.covariate_frame.items():
        strata = stratify_column(column, 10, MAX_LEVELS)
        codes, count = strata.codes[in_arm], len(strata.categories)
        is_flagged = is_low(np.bincount(codes, is_observed, count), np.bincount(codes, minlength=count))
        prefix = f" and {quote_value(name)}"
        yield is_flagged[strata.codes], (name,), f"{prefix} at {format_list(strata.categories[is_flagged], 3)}"
        if isinstance(column.dtype, pd.CategoricalDtype):
            continue
        totals = pd.Series(is_observed).groupby(column.to_numpy()[in_arm]).agg(["sum", "size"])
        for tail, relation, compare in ((totals, "up to", column.le), (totals[::-1], "from", column.ge)):
            if len(limits := tail.index[is_low(*tail.cumsum().to_numpy().T)]):
                yield compare(limits[-1]).to_numpy(), (name,), f"{prefix} {relation} {format_value(limits[-1])}"
