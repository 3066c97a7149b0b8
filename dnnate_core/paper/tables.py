"""The paper's tables beside the computed results, and the decomposition of a coverage shortfall."""

from collections.abc import Sequence
from statistics import NormalDist

import pandas as pd

from dnnate_core.inference.scores import CRITICAL_VALUE
from dnnate_core.paper.published import (
    CITATION,
    agrees_with_published,
    compare_with_published,
    find_published,
    get_published_summary,
    list_crossfit_cells,
    load_published,
)
from dnnate_core.protocols.paper.architectures import ARCHITECTURES
from dnnate_core.reporting.output import format_frame
from dnnate_core.reporting.study_tables import build_results_table
from dnnate_core.reporting.study_text import VERDICT_LABELS, format_verdict
from dnnate_core.simulation.cell import Cell
from dnnate_core.simulation.metrics import (
    METRIC_LABELS,
    NOMINAL_COVERAGE,
    CoverageVerdict,
    Summary,
    classify_coverage,
    is_adjusted,
    summarise_rows,
)
from dnnate_core.simulation.results import CellResult, build_summary_frame, export_settings, load_precomputed_results

TITLES = {"constant": "Table S.II. Randomised", "logistic": "Table S.III. Observational"}
ARCHITECTURES_TITLE = "Table S.I. Architectures"
ASSIGNMENT_LABELS = {"constant": "randomised", "logistic": "observational"}
DECIMAL_PLACES = {"coverage": 3, "bias": 5, "interval_length": 3}
SHORTFALL_LABELS = {
    "shortfall_se": "Standard error too small",
    "shortfall_bias": "Bias",
    "shortfall_luck": "Luck of the samples",
}


def format_design_name(cell: Cell) -> str:
    settings = cell.settings
    return f"{settings['d']} covariates, {settings['model']}, {ASSIGNMENT_LABELS[settings['propensity']]}"


def format_agreement(result: CellResult) -> str:
    """Describe the comparison of a result that has a published cell."""
    if (names := compare_with_published(result)) is None:
        return VERDICT_LABELS[CoverageVerdict.INSUFFICIENT]
    return f"differs in {' and '.join(METRIC_LABELS[name].lower() for name in names)}" if names else "agrees"


def build_annotated_table(results: Sequence[CellResult]) -> pd.DataFrame:
    """Return the table of results, with the published values of the cells that have them."""
    annotations = [
        {
            "Published": "{bias:.4f}, {interval_length:.3f}, {coverage:.3f}".format_map(published),
            "Agreement": format_agreement(result),
        }
        if (published := find_published(result.cell))
        else {}
        for result in results
    ]
    return build_results_table(results).join(pd.DataFrame(annotations)).fillna("")


def decompose_shortfall(result: CellResult) -> dict[str, float]:
    """Return 95% minus the coverage as a sum of three parts, and the oracle's coverage.

    The sampling part is the adjusted coverage minus the count, or without an adjustment the oracle's shortfall on the
    same samples. The bias part is the coverage that a normal estimate with this spread and standard error would gain
    without its bias. The remainder is attributed to the standard error.
    """
    summary, oracle = result.summary, summarise_rows(result.rows, result.cell.truth, "oracle")

    def compute_normal_coverage(bias: float) -> float:
        errors, half_width = NormalDist(bias, summary["empirical_se"]), CRITICAL_VALUE * summary["model_se"]
        return errors.cdf(half_width) - errors.cdf(-half_width)

    if is_adjusted(summary):
        sampling_part, bias = summary["adjusted_coverage"] - summary["coverage"], summary["adjusted_bias"]
    else:
        sampling_part, bias = NOMINAL_COVERAGE - oracle["coverage"], summary["bias"] - oracle["bias"]
    bias_part = compute_normal_coverage(0) - compute_normal_coverage(bias)
    return {
        "oracle_coverage": oracle["coverage"],
        "shortfall_luck": sampling_part,
        "shortfall_bias": bias_part,
        "shortfall_se": NOMINAL_COVERAGE - summary["coverage"] - sampling_part - bias_part,
    }


def build_comparison_frame(results: Sequence[CellResult]) -> pd.DataFrame:
    """Return a row for each published cell, with its summary, the published values and the shortfall."""
    comparisons = [
        {f"published_{name}": value for name, value in load_published()[result.cell].items()}
        | {"agreement": format_agreement(result), "verdict": format_verdict(result.summary)}
        | decompose_shortfall(result)
        for result in results
    ]
    return build_summary_frame(results).join(pd.DataFrame(comparisons))


def build_export_frame(results: Sequence[CellResult]) -> pd.DataFrame:
    """Return `build_comparison_frame`, followed by the tables' other rows: each design's `crossfit` and oracle."""
    crossfit_results = load_precomputed_results(list_crossfit_cells())
    widths = {str(number): ", ".join(map(str, row)) for number, row in ARCHITECTURES.items()}
    published = build_comparison_frame(results)
    published["hidden_widths"] = published["architecture"].astype(str).map(widths)
    crossfit = build_summary_frame(crossfit_results)
    crossfit["verdict"] = [format_verdict(result.summary) for result in crossfit_results]
    oracle = pd.DataFrame(
        {name: export_settings(cell)[name] for name in ("design", "d", "model", "propensity", "n", "estimand", "seed")}
        | {"protocol": "oracle", **summary}
        for cell, summary in _summarise_oracles([*results, *crossfit_results])
    )
    return pd.concat([frame.convert_dtypes() for frame in (published, crossfit, oracle)], ignore_index=True)


def build_shortfall_table(comparison: pd.DataFrame) -> pd.DataFrame:
    """Format one design's rows of `build_comparison_frame`."""
    columns = {
        "architecture": ("Architecture", "{}"),
        "adjusted_coverage": ("Adjusted coverage", "{:.1%}"),
        "coverage": ("Counted coverage", "{:.1%}"),
        "oracle_coverage": ("Oracle's coverage", "{:.1%}"),
        "model_se": ("Reported standard error", "{:.4f}"),
        "empirical_se": ("True spread", "{:.4f}"),
    } | {name: (label, "{:+z.1%}") for name, label in SHORTFALL_LABELS.items()}
    return pd.DataFrame({label: comparison[name].map(template.format) for name, (label, template) in columns.items()})


def build_architectures_table() -> pd.DataFrame:
    widths = [", ".join(map(str, widths)) for widths in ARCHITECTURES.values()]
    return pd.DataFrame({"Architecture": ARCHITECTURES.keys(), "Hidden widths": widths})


def build_paper_table(results: Sequence[CellResult], propensity: str) -> pd.DataFrame:
    """Return the paper's layout: a row for each model and architecture, and columns for each d.

    Published values are in brackets. Each model ends with `crossfit`, if it is among the results, and the oracle.
    """
    rows: dict[tuple[str, str], dict[str, str]] = {}

    def add_columns(cell: Cell, method: str, summary: Summary, published: Summary | None, verdict: str) -> None:
        model, d = cell.settings["model"], cell.settings["d"]
        row = rows.setdefault((model, method), {"Model": model, "Architecture": method})
        for name, places in DECIMAL_PLACES.items():
            spec = f"z.{places}f"
            suffix = f" ({published[name]:{spec}})" if published else ""
            row[f"{METRIC_LABELS[name].split()[-1].capitalize()}, d = {d}"] = f"{summary[name]:{spec}}{suffix}"
        row[f"Adjusted, d = {d}"] = f"{summary['adjusted_coverage']:.3f}" if is_adjusted(summary) else ""
        row[f"Verdict, d = {d}"] = f"{verdict}, R = {summary['replications']:,}"

    selected = [result for result in results if result.cell.settings["propensity"] == propensity and len(result.rows)]
    for result in sorted(selected, key=lambda result: result.cell.design.covariate_count):
        cell, published = result.cell, find_published(result.cell)
        verdict = format_verdict(result.summary)
        if published:
            verdict = f"{format_agreement(result)}; {verdict}"
        add_columns(cell, str(cell.settings["architecture"] or "cross-fitted"), result.summary, published, verdict)
    for cell, oracle in _summarise_oracles(selected):
        add_columns(cell, "oracle", oracle, None, "true models")
    return pd.DataFrame([rows[name] for name in sorted(rows)]).fillna("")


def build_agreement_table(results: Sequence[CellResult]) -> pd.DataFrame:
    """Return, for each design, the number of cells that agree with the paper and that have each verdict."""
    verdicts = CoverageVerdict.NOMINAL, CoverageVerdict.BELOW, CoverageVerdict.UNDECIDED
    cells = pd.DataFrame(
        {
            "Design": format_design_name(result.cell),
            "Agree": agrees_with_published(result),
            "Out of": 1,
            **{
                VERDICT_LABELS[verdict].capitalize(): classify_coverage(result.summary) is verdict
                for verdict in verdicts
            },
            "Short in the paper": classify_coverage(get_published_summary(result.cell)) is CoverageVerdict.BELOW,
        }
        for result in results
    )
    return cells.groupby("Design", sort=False).sum().reset_index()


def build_all_tables(results: Sequence[CellResult]) -> dict[str, pd.DataFrame]:
    """Return the tables by title."""
    extended_results = [*results, *load_precomputed_results(list_crossfit_cells())]
    tables = {ARCHITECTURES_TITLE: build_architectures_table()}
    tables |= {title: build_paper_table(extended_results, propensity) for propensity, title in TITLES.items()}
    return tables | {"Agreement by design": build_agreement_table(results)}


def format_document(results: Sequence[CellResult], output_format: str, *, with_shortfalls: bool = False) -> str:
    """Return all the tables as plain text or as LaTeX. `with_shortfalls` adds each design's shortfall table."""
    prefix = "% " if output_format == "latex" else ""
    tables = build_all_tables(results)
    if with_shortfalls:
        names = pd.Series([format_design_name(result.cell) for result in results])
        for name, comparison in build_comparison_frame(results).groupby(names, sort=False):
            tables[f"Shortfall by cause: {name}"] = build_shortfall_table(comparison)
    sections = [f"{prefix}{title}\n{format_frame(frame, output_format)}" for title, frame in tables.items()]
    return "\n".join([*sections, f"{prefix}R is the number of replications. Values in brackets are from {CITATION}.\n"])


def _summarise_oracles(results: Sequence[CellResult]) -> list[tuple[Cell, Summary]]:
    """A design's cells share their samples, so its longest run has all of the oracle's replications."""
    longest = {result.cell.design: result for result in sorted(results, key=lambda result: len(result.rows))}
    return [(result.cell, summarise_rows(result.rows, result.cell.truth, "oracle")) for result in longest.values()]
