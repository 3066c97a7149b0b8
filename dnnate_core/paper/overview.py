"""Which of the paper's cells reproduce and which undercover, as a frame and in words."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

import pandas as pd

from dnnate_core.paper.published import agrees_with_published, get_published_summary
from dnnate_core.paper.tables import format_agreement, format_design_name
from dnnate_core.reporting.study_text import VERDICT_LABELS
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.metrics import (
    METRIC_LABELS,
    CoverageVerdict,
    Summary,
    classify_coverage,
    select_leading_name,
)
from dnnate_core.simulation.results import CellResult


class CoverageSource(StrEnum):
    """The values appear in links."""

    ADJUSTED = "ours"
    COUNTED = "counted"
    PUBLISHED = "published"


def format_cell_id(cell: Cell) -> str:
    """Return the name of a published cell in links."""
    return "{d}-{model}-{propensity}-{architecture}".format_map(cell.settings)


def select_summary(result: CellResult, source: CoverageSource) -> Summary:
    if source is CoverageSource.PUBLISHED:
        return get_published_summary(result.cell)
    if source is CoverageSource.COUNTED:
        return {name: value for name, value in result.summary.items() if not name.startswith("adjusted_")}
    return result.summary


def build_tile_frame(results: Sequence[CellResult], source: CoverageSource) -> pd.DataFrame:
    """Return each cell's coverage from `source` and the verdict on that figure, from the easiest design."""
    records = []
    for result in sorted(results, key=lambda result: (result.cell.settings["model"], result.cell.settings["d"])):
        summary = select_summary(result, source)
        verdict = classify_coverage(summary)
        records.append(
            {
                "id": format_cell_id(result.cell),
                "design": format_design_name(result.cell),
                "architecture": result.cell.settings["architecture"],
                "coverage": summary[select_leading_name(summary, "coverage")],
                "verdict": VERDICT_LABELS[verdict],
                "undercovers": verdict is CoverageVerdict.BELOW,
                "agreement": format_agreement(result),
                "disagrees": not agrees_with_published(result),
            }
        )
    return pd.DataFrame(records)


def describe_tiles(tiles: pd.DataFrame, source: CoverageSource) -> str:
    """Return the numbers of cells that reproduce and that undercover, and what the latter's designs have in common."""
    subject = {
        CoverageSource.ADJUSTED: "the 95% intervals",
        CoverageSource.COUNTED: "the count alone shows that the 95% intervals",
        CoverageSource.PUBLISHED: "the paper's own figure shows that the 95% intervals",
    }[source]
    below = tiles.loc[tiles["undercovers"], "design"]
    text = f"{(~tiles['disagrees']).sum()} of the paper's {len(tiles)} results reproduce. In {len(below) or 'none'}"
    text += f", {subject} clearly miss too often"
    traits = below.str.split(", ").explode().value_counts(sort=False)
    common = traits.index[traits == len(below)]
    return f"{text} (all at {', '.join(common)})." if len(below) > 1 and len(common) else f"{text}."


def name_tiles(tiles: pd.DataFrame, *, with_agreement: bool = False) -> list[str]:
    """Return a line for each design, with its architectures among `tiles`."""
    names = tiles["architecture"].astype(str)
    if with_agreement:
        names += " (" + tiles["agreement"].str.removeprefix("differs in ") + ")"
    groups = names.groupby(tiles["design"], sort=False)
    return [f"{design}: {_format_architectures(members)}" for design, members in groups]


def build_cell_table(result: CellResult) -> pd.DataFrame:
    """Return the headline metrics of one cell from each source."""
    labels = {CoverageSource.PUBLISHED: "Paper", CoverageSource.COUNTED: "Ours", CoverageSource.ADJUSTED: "Adjusted"}
    specs = {"coverage": ".1%", "bias": "z.4f", "interval_length": ".3f"}
    columns = {}
    for source, label in labels.items():
        summary = select_summary(result, source)
        columns[label] = {
            METRIC_LABELS[name]: format(summary[select_leading_name(summary, name)], spec)
            for name, spec in specs.items()
        }
    return pd.DataFrame(columns)


def _format_architectures(names: Iterable[str]) -> str:
    *others, last = names
    return f"architectures {', '.join(others)} and {last}" if others else f"architecture {last}"
