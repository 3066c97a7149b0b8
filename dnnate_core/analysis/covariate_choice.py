"""The choice of covariates. No test can distinguish a mediator from a confounder, so there is no default."""

from collections.abc import Hashable, Iterable, Mapping
from math import ceil
from typing import Any

import pandas as pd

from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.data.names import deduplicate_names, find_column
from dnnate_core.data.preparation import prepare_table
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.diagnostics.post_treatment import mark_by_name, mark_by_values
from dnnate_core.errors import InputError
from dnnate_core.findings import Finding, Remedy, Severity
from dnnate_core.formatting import format_list, quote_value

MAX_SCREENED_VALUES = 1_000_000
ROLE_OPTIONS = ("treatment", "outcome", "cluster", "weights", "propensity")

type ColumnNames = Iterable[Hashable] | None


def resolve_covariates(
    frame: pd.DataFrame, roles: Mapping[str, Any], covariates: ColumnNames, all_covariates: bool, exclude: ColumnNames
) -> list[str]:
    """Return the names of the chosen covariates. `roles` holds the other keyword arguments of `prepare_table`.

    Raises:
        InputError: The arguments conflict, or name an unknown column.
        RefusalError: No choice was made. It lists the candidates, and marks those that may follow the treatment.
    """
    if covariates is not None and all_covariates:
        raise InputError("Give either covariates or all_covariates, not both.")
    names, candidates = deduplicate_names(frame.columns), list_candidates(frame, roles)
    if covariates is None and not all_covariates and candidates:
        raise RefusalError(_build_question(candidates, mark_candidates(frame, roles)))
    excluded = _find_columns(exclude or (), names)
    chosen = candidates if covariates is None else _find_columns(covariates, names)
    return [name for name in chosen if name not in excluded]


def list_candidates(frame: pd.DataFrame, roles: Mapping[str, Any]) -> list[str]:
    """Return the columns that have no other role."""
    names, assigned = deduplicate_names(frame.columns), set()
    for option in ROLE_OPTIONS:
        try:
            assigned.add(find_column(roles.get(option), names) if _may_name_column(roles.get(option)) else None)
        except InputError:
            continue  # A constant propensity, or an unknown name that `prepare_table` reports.
    return [name for name in names if name not in assigned]


def mark_candidates(frame: pd.DataFrame, roles: Mapping[str, Any]) -> dict[str, str]:
    """Return the candidates that look as if they follow the treatment, each with the reason.

    Raises:
        InputError: The treatment or the outcome is invalid.
    """
    candidates, names = list_candidates(frame, roles), deduplicate_names(frame.columns)
    arm_roles: dict[str, Any] = {option: roles.get(option) for option in ("treatment", "outcome", "treated", "control")}
    subsample = (
        frame
        if frame.size <= MAX_SCREENED_VALUES
        else frame.sample(ceil(MAX_SCREENED_VALUES / len(names)), random_state=0)
    )
    try:
        table = prepare_table(subsample, covariates=candidates, **arm_roles)
    except InputError:
        # A candidate that cannot be parsed must not block the list, because it may not be chosen.
        table = prepare_table(frame, covariates=[], **arm_roles)
    marks = mark_by_name(candidates, table.outcome_name)
    marks |= mark_by_values(table, names, marks)
    return {name: marks[name] for name in candidates if name in marks}


def _may_name_column(value: object) -> bool:
    return value is not None and not isinstance(value, bool | float)


def _find_columns(requested: Iterable[Hashable], names: list[str]) -> list[str]:
    return [find_column(name, names) for name in ([requested] if isinstance(requested, str) else requested)]


def _build_question(candidates: list[str], marks: Mapping[str, str]) -> Finding:
    unmarked = [name for name in candidates if name not in marks]
    lines = [
        "Choose the covariates: the columns that were fixed before the treatment. Adjusting for one that was measured "
        "afterwards can hide the effect, and the data cannot show which those are."
    ]
    if marks:
        lines += ["Marked, because they may follow the treatment:"]
        lines += [f"  {quote_value(name)}: {reason}" for name, reason in marks.items()]
    if unmarked:
        lines.append(f"{'Unmarked, which is no proof' if marks else 'Columns'}: {format_list(unmarked, len(unmarked))}")
    remedies = [
        Remedy("Use every column, if all precede the treatment", {"all_covariates": True}),
        Remedy("Use none, if the treatment was randomised", {"covariates": []}),
    ]
    if unmarked:
        remedies.insert(0, Remedy("Edit this list to the columns that precede it", {"covariates": unmarked}))
    code, values = DiagnosticCode.COVARIATES_NOT_CHOSEN, {"marks": marks}
    return Finding(code, Severity.ERROR, "\n".join(lines), tuple(candidates), values, tuple(remedies))
