"""The tables and the conclusion of a comparison of methods on the same samples."""

from collections.abc import Mapping, Sequence

import pandas as pd

from dnnate_core.formatting import format_count
from dnnate_core.inference.scores import CRITICAL_VALUE
from dnnate_core.reporting.study_text import format_metric, label_cells
from dnnate_core.simulation.comparison import compare_results, find_common_replications, select_common_replications
from dnnate_core.simulation.metrics import CoverageVerdict, Summary, classify_coverage, select_leading_name
from dnnate_core.simulation.results import CellResult

MIN_COMPARED_REPLICATIONS = 10
COLUMN_LABELS = {"coverage": "Coverage", "rmse": "RMSE", "bias": "Bias", "interval_length": "Length"}

type Methods = Mapping[str, CellResult]


def label_methods(results: Sequence[CellResult]) -> Methods:
    """Return `results`, which differ only in their method, by label."""
    labels = label_cells([result.cell for result in results])
    return dict(zip(labels, results, strict=True))


def build_comparison_table(methods: Methods, timings: Sequence[float | None]) -> pd.DataFrame:
    """`timings` has each method's measured seconds per replication. A method without one shows its approximation."""
    records = []
    for (label, result), seconds in zip(methods.items(), timings, strict=True):
        summary, cell = result.summary, result.cell
        failures = f" ({summary['failed']:,} failed)" if summary["failed"] else ""
        timing = (
            _format_seconds(seconds)
            if seconds
            else f"≈ {_format_seconds(cell.protocol.predict_seconds(cell.workload))}"
        )
        counts = {"Seconds": timing, "Samples": f"{summary['replications']:,}{failures}"}
        records.append({"Method": label} | _format_metrics(summary) | counts)
    return pd.DataFrame(records)


def build_differences_table(methods: Methods, reference_label: str) -> pd.DataFrame:
    """Return each other method's metrics minus those of the method `reference_label`."""
    reference = methods[reference_label]
    records = [
        {"Method": label}
        | _format_metrics(compare_results(*select_common_replications(result, reference)))
        | {"Shared samples": f"{len(find_common_replications(result, reference)):,}"}
        for label, result in methods.items()
        if label != reference_label
    ]
    return pd.DataFrame(records)


def describe_comparison(methods: Methods) -> str:
    """Name the method with the smallest RMSE, those that are clearly worse, and those that cover too little."""
    methods = {label: result for label, result in methods.items() if result.rows["estimate"].notna().any()}
    sample_count = len(find_common_replications(*methods.values())) if len(methods) > 1 else 0
    if sample_count < MIN_COMPARED_REPLICATIONS:
        return f"The methods share {format_count(sample_count, 'sample')}, which is too few to rank them."
    shared = dict(zip(methods, select_common_replications(*methods.values()), strict=True))
    rmses = {label: result.summary["rmse"] for label, result in shared.items()}
    best, *others = sorted(rmses, key=rmses.__getitem__)
    worse, tied = [], []
    for label in others:
        difference = compare_results(shared[label], shared[best])
        if difference["rmse"] > CRITICAL_VALUE * difference["rmse_mcse"]:
            worse.append(f"{label} ({rmses[label]:.3g})")
        else:
            tied.append(label)
    below = [label for label, result in methods.items() if classify_coverage(result.summary) is CoverageVerdict.BELOW]
    groups = {"Tied within Monte Carlo error": tied, "Larger": worse, "Coverage short of 95%": below}
    sentences = [f"{heading}: {'; '.join(labels)}." for heading, labels in groups.items() if labels]
    return " ".join(
        [f"On {sample_count:,} shared samples, the smallest RMSE is that of {best}, {rmses[best]:.3g}.", *sentences]
    )


def _format_metrics(summary: Summary) -> dict[str, str]:
    return {label: format_metric(summary, select_leading_name(summary, name)) for name, label in COLUMN_LABELS.items()}


def _format_seconds(seconds: float) -> str:
    return f"{seconds:.2g}" if seconds < 10 else f"{seconds:,.0f}"
