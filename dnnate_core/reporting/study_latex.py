"""A study as LaTeX tables that are ready to paste. They need the booktabs package."""

from collections.abc import Sequence
from math import floor, isfinite, log10

import pandas as pd

from dnnate_core.reporting.latex_escapes import escape_latex
from dnnate_core.reporting.output import format_latex
from dnnate_core.reporting.study_text import find_varying_settings
from dnnate_core.simulation.cell import SETTINGS, Cell
from dnnate_core.simulation.metrics import is_adjusted
from dnnate_core.simulation.results import CellResult

HEADINGS = {"bias": "Bias", "rmse": "RMSE", "interval_length": "Length", "coverage": "Coverage"}
CAPTION_SETTINGS = ("design", "d", "model", "propensity", "n", "protocol", "estimand", "architecture", "seed")
MAX_DECIMAL_PLACES = 6


def format_study_latex(results: Sequence[CellResult]) -> str:
    cells, summaries = [result.cell for result in results], [result.summary for result in results]
    varying = find_varying_settings(cells)
    columns = {
        SETTINGS[name].label: [_format_setting(cell, name) for cell in cells] for name in varying or ["protocol"]
    }
    headings = HEADINGS | ({"adjusted_coverage": "Adjusted"} if any(map(is_adjusted, summaries)) else {})
    for name, heading in headings.items():
        columns[heading] = _format_column([(summary[name], summary[f"{name}_mcse"]) for summary in summaries])
    counts = [f"{summary['replications']:,}" for summary in summaries]
    if len(set(counts)) > 1:
        columns["Replications"] = counts
    if any(summary["failed"] for summary in summaries):
        columns["Failed"] = [f"{summary['failed']:,}" for summary in summaries]

    names = dict.fromkeys([*CAPTION_SETTINGS, *(name for cell in cells for name in cell.nondefault_settings)])
    values = {name: max(_format_setting(cell, name) for cell in cells) for name in names if name not in varying}
    settings = ", ".join(f"{name.replace('_', ' ')} = {value}" for name, value in values.items() if value)
    count = f"{counts[0]} replications" if len(set(counts)) == 1 else "the replications listed"
    adjusted = " Adjusted coverage integrates out the oracle's sampling noise." if "Adjusted" in columns else ""
    caption = (
        f"Performance of 95% intervals over {count}, with {settings}. Monte Carlo standard errors are in brackets."
        f"{adjusted}"
    )
    return wrap_table(pd.DataFrame(columns), caption)


def wrap_table(frame: pd.DataFrame, caption: str) -> str:
    """Return a floating table. `caption` is plain text."""
    opening = [
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escape_latex(caption)}}}",
    ]
    return "\n".join([*opening, format_latex(frame) + r"\end{table}", ""])


def _format_setting(cell: Cell, name: str) -> str:
    if (value := cell.settings[name]) is None:
        return ""
    return f"{value:,}" if name == "n" else SETTINGS[name].format_label(value)


def _format_column(metrics: Sequence[tuple[float, float]]) -> list[str]:
    """Round a column alike: to the first significant digit of its smallest error, or the second if that is a 1."""
    errors = [mcse for _, mcse in metrics if mcse > 0]
    places = min(MAX_DECIMAL_PLACES, max(0, -floor(log10(min(errors) / 2)))) if errors else 3
    return [
        "" if not isfinite(value) else f"{value:z.{places}f}" + (f" ({mcse:.{places}f})" if isfinite(mcse) else "")
        for value, mcse in metrics
    ]
