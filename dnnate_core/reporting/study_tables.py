"""Tables of simulation results, formatted for reading."""

from collections.abc import Iterable, Sequence

import pandas as pd

from dnnate_core.reporting.study_text import format_metric, format_verdict, label_cells
from dnnate_core.simulation.metrics import (
    ADJUSTED_METRIC_LABELS,
    ESTIMATOR_LABELS,
    HEADLINE_METRICS,
    METRIC_LABELS,
    Summary,
    is_adjusted,
    summarise_rows,
)
from dnnate_core.simulation.results import CellResult

FIT_MEASURE_LABELS = {
    "mu0_rmse": "Error of the untreated outcome (RMSE)",
    "tau_rmse": "Error of the effect (RMSE)",
    "e_rmse": "Error of the propensity (RMSE)",
    "outcome_training_variance": "Outcome residual variance, training rows",
    "outcome_validation_variance": "Outcome residual variance, held-out rows",
    "propensity_training_variance": "Treatment residual variance, training rows",
    "propensity_validation_variance": "Treatment residual variance, held-out rows",
    "outcome_epoch": "Epoch kept, outcome network",
    "propensity_epoch": "Epoch kept, propensity network",
    "restarts": "Restarts of a network that learnt nothing",
}
DETAILS_GLOSSARY = (
    "The oracle is given the true functions, so it shows the best that a method can do. Empirical SE is the standard "
    "deviation of the estimates, and model SE is the standard error that the method reports. RMSE is the root mean "
    "squared error. The propensity is a row's chance of treatment. An epoch is one pass through the training rows."
)


def format_metric_columns(summary: Summary, names: Iterable[str] = HEADLINE_METRICS) -> dict[str, str]:
    labels = METRIC_LABELS | ADJUSTED_METRIC_LABELS
    return {labels[name]: format_metric(summary, name) for name in names}


def build_results_table(results: Sequence[CellResult]) -> pd.DataFrame:
    """Return each cell's headline metrics and verdict. `paper.tables.build_annotated_table` adds published values."""
    records = []
    names = ["adjusted_coverage", "coverage", "adjusted_bias", "bias", "interval_length"]
    if not any(is_adjusted(result.summary) for result in results):
        names = [name for name in names if name not in ADJUSTED_METRIC_LABELS]
    for label, result in zip(label_cells([result.cell for result in results]), results, strict=True):
        summary = result.summary
        failures = f" ({summary['failed']:,} failed)" if summary["failed"] else ""
        record = {"Cell": label, "Verdict": format_verdict(summary), **format_metric_columns(summary, names)}
        records.append(record | {"Replications": f"{summary['replications']:,}{failures}"})
    return pd.DataFrame(records)


def build_estimators_table(rows: pd.DataFrame, truth: float) -> pd.DataFrame:
    """Return every metric of every estimator, on the same samples."""
    labels = ESTIMATOR_LABELS | ({"naive": "Naive"} if "naive" in rows else {})
    if rows["plugin"].isna().all():  # The protocol has no nuisance fit, so it is not known to be doubly robust.
        labels = {name: label for name, label in labels.items() if name not in ("plugin", "weighting")}
        labels["estimate"] = "This method"
    summaries = {label: summarise_rows(rows, truth, name) for name, label in labels.items()}
    columns = {label: format_metric_columns(summary, METRIC_LABELS) for label, summary in summaries.items()}
    return pd.DataFrame(columns).rename_axis("Measure").reset_index()


def build_networks_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the means over the replications of the measures of the nuisance fit."""
    means = [(label, f"{rows[name].mean():.4g}") for name, label in FIT_MEASURE_LABELS.items() if name in rows]
    return pd.DataFrame(means, columns=["Measure", "Mean"])
