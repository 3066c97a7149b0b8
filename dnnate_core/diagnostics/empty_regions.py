"""Parts of one covariate's range in which an arm has no rows. The search uses no model, so no model can mask them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from dnnate_core.array_types import BoolArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.diagnostics.strata import format_value
from dnnate_core.formatting import format_list, quote_value
from dnnate_core.inference.effective_size import compute_design_effect

# At the arm's overall share, a region must be expected to hold this many of its rows, so that zero is significant.
MIN_EXPECTED_ROWS = 12


@dataclass(frozen=True, eq=False)
class EmptyRegion:
    column: str
    mask: BoolArray
    description: str


def find_largest_empty_region(covariates: pd.DataFrame, data: CausalData, arm: int) -> EmptyRegion | None:
    in_arm = data.treatment == arm
    # Where clusters are treated whole, a region must be expected to hold that many clusters.
    design_effect = compute_design_effect(replace(data, weights=None), data.treatment)
    min_size, largest = MIN_EXPECTED_ROWS * design_effect / in_arm.mean(), None
    for name, column in covariates.items():
        for mask, condition in _find_empty_parts(column, in_arm, min_size):
            if mask.sum() >= (largest.mask.sum() if largest else min_size):
                predicate = "is treated" if arm else "is a control"
                description = f"none of the {mask.sum():,} rows with {quote_value(name)} {condition} {predicate}"
                largest = EmptyRegion(name, mask, description)
    return largest


def _find_empty_parts(column: pd.Series, in_arm: BoolArray, min_size: float) -> Iterator[tuple[BoolArray, str]]:
    is_missing, arm_values = column.isna().to_numpy(), column[in_arm].dropna()
    if not is_missing[in_arm].any():
        yield is_missing, "missing"
    if isinstance(column.dtype, pd.CategoricalDtype):
        counts = column.value_counts()
        # Among many small levels some lack an arm by chance, so each level must be significant by itself.
        levels = counts.index[(counts >= min_size * 0.6) & ~counts.index.isin(arm_values.unique())]
        relation = "equal to one of" if len(levels) > 1 else "equal to"
        yield column.isin(levels).to_numpy(), f"{relation} {format_list(levels, 5)}"
    elif len(arm_values):
        low, high = arm_values.min(), arm_values.max()
        for mask, relation, limit in ((column < low, "below", low), (column > high, "above", high)):
            if column[mask].nunique() == 1:
                relation, limit = "equal to", column[mask].iloc[0]
            yield mask.to_numpy(), f"{relation} {format_value(limit)}"
