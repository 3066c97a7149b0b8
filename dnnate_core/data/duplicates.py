"""Rows that repeat each other."""

import numpy as np
import pandas as pd

from dnnate_core.array_types import IndexArray
from dnnate_core.data.names import has_identifier_name


def group_equal_rows(frame: pd.DataFrame) -> IndexArray:
    """Return, for each row, the index of the first row that equals it. A column of row numbers is not compared."""
    row_indices = np.arange(len(frame))
    candidates, group_ids = row_indices, np.zeros(len(frame), np.int64)
    for name, column in frame.items():
        if has_identifier_name(str(name)) and not pd.Series(factorise_column(column)).duplicated().any():
            continue
        # Only rows that still have an equal are compared further, so a table of distinct rows ends the loop early.
        group_ids = pd.factorize(group_ids * (len(frame) + 1) + factorise_column(column.iloc[candidates]) + 1)[0]
        has_equal = np.bincount(group_ids)[group_ids] > 1
        candidates, group_ids = candidates[has_equal], group_ids[has_equal]
        if not len(candidates):
            break
    first_indices = row_indices.copy()
    first_indices[candidates] = pd.Series(candidates).groupby(group_ids).transform("min")
    return first_indices


def factorise_column(column: pd.Series) -> IndexArray:
    """Return a code for each distinct value, and -1 for a missing one. Text is compared without surrounding spaces."""
    if column.dtype.kind in "biufmM":
        return pd.factorize(column)[0]
    text = column.astype("str").str.strip()
    return pd.factorize(text.mask(text == ""))[0]
