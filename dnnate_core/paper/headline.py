"""The coverage, the bias and the interval length of results, beside the published values where a cell has them."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from dnnate_core.formatting import capitalise_first
from dnnate_core.paper.published import compare_with_published, find_published
from dnnate_core.reporting.study_text import format_verdict, format_with_error, label_cells
from dnnate_core.simulation.metrics import METRIC_LABELS, select_leading_name
from dnnate_core.simulation.results import CellResult

# The factor, the decimal places and the unit of each metric.
FORMATS = {"coverage": (100, 1, "%"), "bias": (1, 4, ""), "interval_length": (1, 3, "")}


class HeadlineFigure(NamedTuple):
    """One metric. A text is empty if it does not apply."""

    value: str
    error: str
    published: str
    agreement: str
    is_different: bool


def build_headline_figures(result: CellResult) -> dict[str, HeadlineFigure]:
    """Return the figures by metric name. Coverage and bias are adjusted where that applies."""
    summary, published, disagreements = result.summary, find_published(result.cell), compare_with_published(result)
    figures = {}
    for name, (factor, places, unit) in FORMATS.items():
        leading_name = select_leading_name(summary, name)
        texts = format_with_error(factor * summary[leading_name], factor * summary[f"{leading_name}_mcse"], places)
        agreement = "" if disagreements is None else "differs" if name in disagreements else "agrees"
        figures[name] = HeadlineFigure(
            value=texts[0] + unit if texts else "",
            error=f"± {texts[1]}" if len(texts) > 1 else "",
            published=f"{factor * published[name]:z.{places}f}{unit}" if published else "",
            agreement=agreement,
            is_different=name in (disagreements or ()),
        )
    return figures


def build_headline_table(results: Sequence[CellResult]) -> pd.DataFrame:
    """Return a row for each result. Coverage comes first, so that a narrow screen shows it."""
    records = []
    for label, result in zip(label_cells([result.cell for result in results]), results, strict=True):
        figures, summary = build_headline_figures(result), result.summary
        texts = {METRIC_LABELS[name]: f"{figure.value} {figure.error}".strip() for name, figure in figures.items()}
        coverage, differing = figures["coverage"], compare_with_published(result)
        agreement = ", ".join(METRIC_LABELS[name].split()[-1].lower() for name in differing or ())
        failures = f" ({summary['failed']:,} failed)" if summary["failed"] else ""
        records.append(
            {
                "Settings": capitalise_first(label),
                "Coverage": texts.pop("Coverage"),
                "Published": coverage.published,
                "Verdict": format_verdict(summary),
                **texts,
                "Agreement": f"differs in {agreement}" if differing else coverage.agreement,
                "Samples": f"{summary['replications']:,}{failures}",
            }
        )
    frame = pd.DataFrame(records)
    return frame.drop(columns=[name for name in ("Published", "Agreement") if (frame[name] == "").all()])
