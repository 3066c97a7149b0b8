"""Converting a table to `CausalData`: a treatment, an outcome and encoded covariates."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.arms import choose_arms, parse_treatment
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.codes import DataCode, create_note
from dnnate_core.data.columns import parse_covariate
from dnnate_core.data.encoding import TableEncoder
from dnnate_core.data.limits import DEFAULT_LIMIT
from dnnate_core.data.names import deduplicate_names, find_column
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.outcome import parse_outcome
from dnnate_core.data.sampling import SamplingOptions
from dnnate_core.data.sentinels import check_sentinels
from dnnate_core.data.source import get_source
from dnnate_core.errors import InputError
from dnnate_core.findings import Finding, FindingsError
from dnnate_core.formatting import format_count, quote_value


@dataclass(frozen=True, eq=False)
class PreparedTable:
    """A table's sample, with the names and labels that describe it."""

    data: CausalData
    encoder: TableEncoder
    treatment_name: str
    outcome_name: str
    outcome_unit: str  # Empty unless the outcome's values carry one.
    event_label: str | None  # The outcome's level that is coded as 1. None unless the outcome is coded as 0 and 1.
    treated_label: str
    control_label: str
    row_indices: IndexArray  # Zero-based, into the original frame.
    covariate_frame: pd.DataFrame  # float64, datetime64 or category columns, neither imputed nor pooled.
    read_options: ReadOptions
    sampling: SamplingOptions
    findings: tuple[Finding, ...]

    @property
    def covariate_names(self) -> tuple[str, ...]:
        return tuple(self.covariate_frame)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.encoder.feature_names

    @property
    def feature_sources(self) -> tuple[str, ...]:
        return self.encoder.feature_sources


def list_levels(frame: pd.DataFrame, column: Hashable) -> list[str]:
    """Return the labels that `prepare_table` accepts as `treated` and `control` when `column` is the treatment."""
    frame = _normalise_frame(frame)
    return list(parse_treatment(frame[find_column(column, list(frame))]).categories)


def prepare_table(
    frame: pd.DataFrame,
    *,
    treatment: Hashable,
    outcome: Hashable,
    covariates: Iterable[Hashable] | None = None,
    treated: object = None,
    control: object = None,
    cluster: Hashable = None,
    weights: Hashable = None,
    propensity: Hashable = None,
    drop_duplicates: bool = False,
) -> PreparedTable:
    """Validate, parse and encode `frame`, without modifying it.

    Args:
        frame: One row for each unit.
        treatment: The name of the treatment column.
        outcome: The name of the outcome column.
        covariates: The names of the covariate columns. None selects all other columns.
        treated: The treated level, or None to infer it.
        control: The control level, or None to infer it.
        cluster: The name of the column of cluster identifiers, or False if the rows are independent.
        weights: The name of the column of sampling weights, or False if there is none.
        propensity: The known probability of treatment, or the name of its column.
        drop_duplicates: Whether to leave out each row that equals an earlier row.

    Raises:
        InputError: A column is absent or cannot serve in its role.
    """
    frame = _normalise_frame(frame)
    treatment, outcome, covariate_names = _resolve_roles(list(frame), treatment, outcome, covariates)
    DEFAULT_LIMIT.check_shape(len(frame), len(covariate_names) + 2)
    source, roles = get_source(frame), {treatment: "treatment", outcome: "outcome"}
    sampling = SamplingOptions.resolve(list(frame), roles, cluster, weights, propensity, drop_duplicates)

    arms = parse_treatment(frame[treatment])
    treated, control = choose_arms(treatment, arms.categories, treated, control, source.level_codes.get(treatment))
    outcome_column, event_label = parse_outcome(frame[outcome])
    outcome_values = outcome_column.values
    row_indices, sampling_findings = sampling.filter_rows(frame, np.flatnonzero((arms == treated) | (arms == control)))
    is_treated = (arms[row_indices] == treated).astype(np.float64)
    outcome_findings = _check_outcome(treatment, outcome, (control, treated), is_treated, outcome_values[row_indices])
    sampling_arrays = sampling.read_arrays(frame, row_indices)
    covariate_names, cluster_findings = sampling.filter_covariates(
        covariate_names, is_treated, sampling_arrays.get("cluster_ids")
    )
    findings = [*source.findings, *outcome_column.findings, *_count_other_rows(treatment, arms, (treated, control))]
    findings += sampling_findings + outcome_findings + cluster_findings

    columns = {name: parse_covariate(frame[name]).select_rows(row_indices) for name in covariate_names}
    FindingsError.raise_on_errors(finding for column in columns.values() for finding in column.findings)
    values = {name: column.values for name, column in columns.items()}
    FindingsError.raise_on_errors(check_sentinels({outcome: outcome_values[row_indices], **values}, source.options))
    covariate_frame = pd.DataFrame(values, index=pd.RangeIndex(len(row_indices)))
    encoder = TableEncoder.fit(covariate_frame)
    for name, column in columns.items():
        if name in encoder.feature_sources:
            findings += column.findings
        if column.invalid_summary:
            message = f"{quote_value(name)} has {column.invalid_summary}. Such values count as missing."
            findings.append(create_note(DataCode.INVALID_VALUES, message, name))
        findings += encoder.column_encoders[name].findings

    return PreparedTable(
        data=CausalData.from_arrays(
            encoder.transform(covariate_frame), is_treated, outcome_values[row_indices], **sampling_arrays
        ),
        encoder=encoder,
        treatment_name=treatment,
        outcome_name=outcome,
        outcome_unit=outcome_column.unit,
        event_label=event_label,
        treated_label=treated,
        control_label=control,
        row_indices=row_indices,
        covariate_frame=covariate_frame[list(dict.fromkeys(encoder.feature_sources))],
        read_options=source.options,
        sampling=sampling,
        findings=tuple(findings),
    )


def _normalise_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with distinct string column names."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The table must be a pandas DataFrame, not a {type(frame).__name__}.")
    if frame.empty:
        raise InputError("The table is empty. It needs one row a unit, with a treatment and an outcome.")
    return frame.set_axis(deduplicate_names(frame.columns), axis="columns")


def _resolve_roles(
    names: list[str], treatment: Hashable, outcome: Hashable, covariates: Iterable[Hashable] | None
) -> tuple[str, str, list[str]]:
    treatment, outcome = find_column(treatment, names), find_column(outcome, names)
    if treatment == outcome:
        raise InputError(f"{quote_value(treatment)} cannot be both the treatment and the outcome. Choose two columns.")
    if covariates is None:
        return treatment, outcome, [name for name in names if name not in (treatment, outcome)]
    requested = [covariates] if isinstance(covariates, str) else covariates
    covariate_names = list(dict.fromkeys(find_column(name, names) for name in requested))
    for role, name in (("treatment", treatment), ("outcome", outcome)):
        if name in covariate_names:
            raise InputError(f"{quote_value(name)} is the {role}. Take it out of the covariates.")
    return treatment, outcome, covariate_names


def _check_outcome(
    treatment: str, outcome: str, labels: tuple[str, str], is_treated: FloatArray, values: FloatArray
) -> list[Finding]:
    """Raise `InputError` unless the outcome varies and both arms have one. Return a note on any that are missing."""
    is_missing, quoted_outcome = np.isnan(values), quote_value(outcome)
    for arm, label in enumerate(labels):
        if is_missing[is_treated == arm].all():
            raise InputError(
                f"No row with {quote_value(label)} in {quote_value(treatment)} has a value of {quoted_outcome}. "
                "Choose an outcome that was recorded in both arms."
            )
    if np.nanmin(values) == np.nanmax(values):
        raise InputError(f"The outcome {quoted_outcome} is the same in every row. Choose an outcome that varies.")
    if not (row_count := int(is_missing.sum())):
        return []
    treated_count = int(is_treated[is_missing].sum())
    message = (
        f"{quoted_outcome} is missing in {format_count(row_count, 'row')} ({treated_count:,} treated, "
        f"{row_count - treated_count:,} control). Such rows stay in the population, and similar rows with an outcome "
        "are weighted to represent them, which assumes that outcomes are missing at random given the covariates."
    )
    return [create_note(DataCode.MISSING_OUTCOME, message, row_count=row_count)]


def _count_other_rows(treatment: str, arms: pd.Categorical, labels: tuple[str, str]) -> list[Finding]:
    """Return notes on the rows that are in neither arm."""
    exclusions = {
        DataCode.MISSING_TREATMENT: ("with no value", arms.isna()),
        DataCode.OTHER_TREATMENT_LEVELS: ("at other levels", arms.notna() & ~arms.isin(labels)),
    }
    return [
        create_note(
            code,
            f"Left out: {format_count(row_count, 'row')} {reason} of {quote_value(treatment)}.",
            row_count=row_count,
        )
        for code, (reason, mask) in exclusions.items()
        if (row_count := int(mask.sum()))
    ]
