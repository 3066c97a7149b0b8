"""The options that say how a table's rows were sampled and assigned: clusters, weights and a known propensity."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from dnnate_core.array_types import BoolArray, FloatArray, IndexArray
from dnnate_core.data.codes import DataCode, create_note
from dnnate_core.data.columns import parse_column
from dnnate_core.data.duplicates import factorise_column, group_equal_rows
from dnnate_core.data.names import find_column
from dnnate_core.errors import InputError
from dnnate_core.findings import Finding, FindingsError, Remedy, Severity
from dnnate_core.formatting import format_count, quote_value

type ColumnChoice = str | Literal[False] | None


@dataclass(frozen=True)
class SamplingOptions:
    """Construct it with `resolve`. For a column, False declares that there is none, and None leaves that open.

    Attributes:
        cluster: The column that identifies each row's cluster.
        weights: The column of sampling weights.
        propensity: The known probability of treatment, or the column that holds it.
        drop_duplicates: Whether a row that equals an earlier row is left out.
    """

    cluster: ColumnChoice = None
    weights: ColumnChoice = None
    propensity: str | float | None = None
    drop_duplicates: bool = False

    @classmethod
    def resolve(
        cls,
        names: list[str],
        roles: dict[str, str],
        cluster: Hashable,
        weights: Hashable,
        propensity: Hashable,
        drop_duplicates: bool,
    ) -> SamplingOptions:
        """Look up the columns in `names`. `roles` gives the role of each column that has one already.

        Raises:
            InputError: A column is absent or has two roles, or `propensity` is not a probability.
        """
        options = cls(
            _resolve_column("cluster", cluster, names),
            _resolve_column("weights", weights, names),
            _resolve_propensity(propensity, names),
            bool(drop_duplicates),
        )
        roles = dict(roles)
        for role, name in vars(options).items():
            if isinstance(name, str) and roles.setdefault(name, role) != role:
                raise InputError(f"{quote_value(name)} cannot be both the {roles[name]} and the {role}.")
        return options

    def to_keywords(self) -> dict[str, Any]:
        """Return the keyword arguments of `dnnate_core.estimate` that differ from their defaults."""
        return {name: value for name, value in vars(self).items() if value is not getattr(SamplingOptions, name)}

    def filter_rows(self, frame: pd.DataFrame, row_indices: IndexArray) -> tuple[IndexArray, list[Finding]]:
        """Return `row_indices` without dropped duplicates and rows of zero weight, and notes that count those."""
        exclusions = {}
        if self.drop_duplicates:
            is_copy = group_equal_rows(frame)[row_indices] != row_indices
            exclusions[DataCode.DUPLICATE_ROWS] = "equal to an earlier row", is_copy
        if self.weights:
            exclusions[DataCode.ZERO_WEIGHT] = (
                "with a weight of 0",
                _read_weights(frame[self.weights], row_indices) == 0,
            )
        is_excluded, findings = np.zeros(len(row_indices), bool), []
        for code, (reason, mask) in exclusions.items():
            if row_count := int(np.sum(mask & ~is_excluded)):
                message = f"Left out: {format_count(row_count, 'row')} {reason}."
                findings.append(create_note(code, message, row_count=row_count))
            is_excluded |= mask
        return row_indices[~is_excluded], findings

    def read_arrays(self, frame: pd.DataFrame, row_indices: IndexArray) -> dict[str, np.ndarray]:
        """Return the optional arrays of `CausalData` for the rows `row_indices`, or raise `InputError`."""
        arrays: dict[str, np.ndarray] = {}
        if self.cluster:
            arrays["cluster_ids"] = _read_cluster_ids(frame[self.cluster], row_indices)
        if self.weights:
            weights = _read_weights(frame[self.weights], row_indices)
            arrays["weights"] = weights / weights.max()  # Their scale has no effect, but their squares could overflow.
        if isinstance(self.propensity, str):
            arrays["known_propensity"] = _read_propensities(frame[self.propensity], row_indices)
        elif self.propensity:
            arrays["known_propensity"] = np.full(len(row_indices), self.propensity)
        return arrays

    def filter_covariates(
        self, names: list[str], treatment: FloatArray, cluster_ids: IndexArray | None
    ) -> tuple[list[str], list[Finding]]:
        """Return `names` without the cluster's column, and a note if it was among them.

        Raises:
            FindingsError: It was, and the treatment varies within clusters, so leaving it out could leave confounding.
        """
        if cluster_ids is None or not self.cluster or self.cluster not in names:
            return names, []
        cause = f"{quote_value(self.cluster)} identifies the clusters, so it cannot be a covariate"
        if np.isin(cluster_ids[treatment == 1], cluster_ids[treatment == 0]).any():
            message = f"{cause}: a cluster is scored by models that never saw it. Choose one of the two roles."
            remedies = (
                Remedy("Keep it as the cluster", {"exclude": [self.cluster]}),
                Remedy("Keep it as a covariate", {"cluster": False}),
            )
            code = DataCode.CLUSTER_AS_COVARIATE
            raise FindingsError(Finding(code, Severity.ERROR, message, (self.cluster,), remedies=remedies))
        note = create_note(DataCode.CLUSTER_AS_COVARIATE, f"{cause}, and is set aside.", self.cluster)
        return [name for name in names if name != self.cluster], [note]


def _resolve_column(option: str, value: Hashable, names: list[str]) -> ColumnChoice:
    if value is None or value is False:
        return value
    if value is True or not isinstance(value, str | Real | tuple):
        raise InputError(f"{option} must be the name of a column or False, not a {type(value).__name__}.")
    return find_column(value, names)


def _resolve_propensity(value: Any, names: list[str]) -> str | float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise InputError(f"propensity must be a number or the name of a column, not a {type(value).__name__}.")
    try:
        probability = float(value)
    except ValueError:
        return find_column(value, names)
    if 0 < probability < 1:
        return probability
    if str(value) in names:
        return str(value)
    raise InputError(f"propensity must be a column, or a number strictly between 0 and 1, not {value}.")


def _read_cluster_ids(column: pd.Series, row_indices: IndexArray) -> IndexArray:
    cluster_ids = factorise_column(column.iloc[row_indices])
    _require_rows(cluster_ids >= 0, row_indices, f"The cluster {quote_value(column.name)} must have a value")
    return cluster_ids


def _read_weights(column: pd.Series, row_indices: IndexArray) -> FloatArray:
    weights, subject = _read_numbers(column)[row_indices], f"The weights {quote_value(column.name)}"
    _require_rows(weights >= 0, row_indices, f"{subject} must hold a finite number of 0 or more")
    if not weights.any():
        raise InputError(f"{subject} are 0 in every row.")
    return weights


def _read_propensities(column: pd.Series, row_indices: IndexArray) -> FloatArray:
    values = _read_numbers(column)[row_indices]
    requirement = f"The propensity {quote_value(column.name)} must hold a number strictly between 0 and 1"
    _require_rows((values > 0) & (values < 1), row_indices, requirement)
    return values


def _read_numbers(column: pd.Series) -> FloatArray:
    """Return NaN for each value that is not a finite number."""
    parsed = parse_column(column)
    FindingsError.raise_on_errors(parsed.findings)
    if isinstance(parsed.values, pd.Categorical) or parsed.values.dtype.kind != "f":
        return np.full(len(column), np.nan)
    return parsed.values / 100 if parsed.unit == "%" else parsed.values


def _require_rows(is_valid: BoolArray, row_indices: IndexArray, requirement: str) -> None:
    if not is_valid.all():
        raise InputError(
            f"{requirement} in every row. That fails in {format_count(int(np.sum(~is_valid)), 'row')}, starting at "
            f"data row {row_indices[~is_valid][0] + 1:,}."
        )
