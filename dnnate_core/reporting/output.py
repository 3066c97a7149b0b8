"""Serialisation of frames. Text is escaped, so that neither a spreadsheet nor LaTeX executes it."""

import json
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from dnnate_core.reporting.latex_escapes import escape_latex

# A spreadsheet reads a field that starts like this as a formula, unless the field is only a number or only signs.
FORMULA_PREFIX = re.compile(r"(?!(?:[-+](?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?%?|[-+]+)\Z)\s*[=+\-@]|[\t\r]")


def format_csv(frame: pd.DataFrame) -> str:
    escaped = frame.rename(columns=_escape_formula)
    for position, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            escaped.isetitem(position, column.astype(object).map(_escape_formula))
    return escaped.to_csv(index=False, lineterminator="\n")


def format_json(frame: pd.DataFrame) -> str:
    """Return a list with an object for each row. Numbers keep every digit, and what is missing or infinite is null."""
    finite = frame.astype(object).where(frame.notna() & ~frame.isin([float("inf"), -float("inf")]), None)
    return json.dumps(finite.to_dict("records"), indent=2, allow_nan=False) + "\n"


def format_latex(frame: pd.DataFrame) -> str:
    """Return a tabular environment that needs the booktabs package."""
    header, *body = (
        " & ".join(map(escape_latex, row)) + r" \\"
        for row in (map(str, frame.columns), *_convert_to_text(frame).to_numpy())
    )
    columns = "l" + "r" * (frame.shape[1] - 1)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def format_table(frame: pd.DataFrame) -> str:
    return _convert_to_text(frame).to_string(index=False) + "\n"


FORMATTERS: dict[str, Callable[[pd.DataFrame], str]] = {
    "table": format_table,
    "json": format_json,
    "csv": format_csv,
    "latex": format_latex,
}


def format_frame(frame: pd.DataFrame, output_format: str) -> str:
    return FORMATTERS[output_format](frame)


def _escape_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and FORMULA_PREFIX.match(value) else value


def _convert_to_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).map(lambda v: "" if pd.isna(v) else f"{v:.6g}" if isinstance(v, float) else str(v))
