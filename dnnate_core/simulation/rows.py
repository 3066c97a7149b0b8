"""The frame that holds a cell's replications."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

# Every frame has these, even when it is empty or all its replications failed.
ESTIMATE_COLUMNS = (
    *("estimate", "se", "plugin", "difference", "difference_se"),
    *("weighting", "weighting_se", "oracle", "oracle_se"),
)
EMPTY_ROWS = pd.DataFrame({"replication": [], "failure": []})


def build_rows_frame(records: Sequence[Mapping[str, Any]], leading_rows: pd.DataFrame = EMPTY_ROWS) -> pd.DataFrame:
    """Return `leading_rows` followed by `records`, with the columns `replication`, the measures and `failure`."""
    rows = leading_rows
    if records:
        rows = pd.concat([rows, pd.DataFrame(records)], ignore_index=True) if len(rows) else pd.DataFrame(records)
    names = [*ESTIMATE_COLUMNS, *sorted(set(rows.columns) - {"replication", *ESTIMATE_COLUMNS, "failure"})]
    frame = pd.DataFrame(rows.reindex(columns=names).to_numpy(float), columns=names)
    frame.insert(0, "replication", rows["replication"].to_numpy(int))
    frame["failure"] = rows["failure"].astype("str").array
    return frame
