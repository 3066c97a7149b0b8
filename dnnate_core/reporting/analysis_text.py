"""An analysis in plain text, with each effect rounded to its precision."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from dnnate_core.data.preparation import PreparedTable
from dnnate_core.data.tokens import BOOLEAN_TOKENS
from dnnate_core.effects.fitted_effect import FittedEffect, Interval, clip_interval
from dnnate_core.effects.groups import GroupEffects
from dnnate_core.formatting import format_count, format_p_value
from dnnate_core.inference.confounding import Sensitivity
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.reporting.assumptions import list_assumptions
from dnnate_core.reporting.output import format_table
from dnnate_core.reporting.study_text import describe_coverage

COVARIATE_TIMING_NOTE = (
    "Each covariate must have been fixed before the treatment: one measured afterwards can hide the effect."
)
COVERAGE_GUIDE = (
    "The check keeps your rows, draws new treatments and outcomes from the fitted models with your estimate as a "
    "constant effect, and repeats the whole analysis on each draw. It can show that intervals fail on a table of "
    "this size, overlap and noise. It cannot show that your estimate is right: the simulation has no unmeasured "
    "confounder, no dependence between rows outside the stated clusters, and only the patterns that the networks "
    "were able to learn."
)


def format_effect(value: float, se: float) -> str:
    """Round `value` to the second significant digit of its interval's half-width, and at least to an integer."""
    scale = 2 * se or abs(value) or 1
    decimals = max(0, 1 - math.floor(math.log10(scale)))
    return f"{round(value, decimals) + 0.0:,.{decimals}f}" if decimals <= 8 and abs(value) < 1e15 else f"{value:.4g}"


def format_interval(interval: Interval, se: float) -> str:
    """Return "estimate (low to high)", rounded to the precision `se`."""
    limits = interval.estimate, interval.ci_low, interval.ci_high
    return "{} ({} to {})".format(*(format_effect(value, se) for value in limits))


def describe_population(table: PreparedTable, estimand: Estimand) -> str:
    """Return the phrase that opens a sentence and says whose effect it states."""
    weights = table.sampling.weights
    phrase = f"{estimand.sentence_prefix} in {f'the population that {weights} represents' if weights else 'this table'}"
    return f"{phrase}, including rows with no outcome" if table.data.has_missing_outcomes else phrase


def describe_effect(table: PreparedTable, interval: Interval, estimand: Estimand) -> str:
    verb = "lowers" if interval.ci_high < 0 else "raises" if interval.ci_low > 0 else "changes"
    scale = 1 if table.event_label is None else 100
    factor = -scale if interval.ci_high < 0 else scale  # "Lowers by" takes a positive amount.
    amounts = sorted(factor * amount for amount in (interval.ci_low, interval.estimate, interval.ci_high))
    low, value, high = (format_effect(amount, scale * interval.se) for amount in amounts)
    if table.event_label is None:
        change = f"{table.outcome_name}{f' ({table.outcome_unit})' if table.outcome_unit else ''} by {value}"
    else:
        change = f"the chance that {table.outcome_name} is {table.event_label} by {value} percentage points"
    suffix = ", which includes no effect" if interval.ci_low <= 0 <= interval.ci_high else ""
    labels = [table.treated_label, table.control_label]
    # Labels such as 1, yes or B are meaningless without the name of their column.
    if any(label.lower() in BOOLEAN_TOKENS or sum(map(str.isalpha, label)) < 2 for label in labels):
        labels = [f"{table.treatment_name} = {label}" for label in labels]
    subject = f"{describe_population(table, estimand)}, {' against '.join(labels)}"
    return f"{subject} {verb} {change}, 95% interval {low} to {high}{suffix}."


def describe_result(effect: FittedEffect) -> str:
    """Return the estimate in words, with the share of the population to which it is extrapolated."""
    sentence = describe_effect(effect.table, effect.interval, effect.target)
    if not effect.extrapolated_share:
        return sentence
    share = f"{effect.extrapolated_share:.0%} {effect.target.population_phrase}"
    return f"{sentence} This is extrapolated: {share} have no comparable rows in the other arm."


def format_key_figures(effect: FittedEffect) -> dict[str, str]:
    """Return the estimate, the unadjusted difference, the standard error and the row counts, by label."""
    data, se = effect.table.data, effect.interval.se
    treated_count = int(data.treatment.sum())
    detail = f"{treated_count:,} treated, {data.row_count - treated_count:,} control"
    if data.cluster_ids is not None:
        detail += f", {format_count(len(np.unique(data.cluster_ids)), 'cluster')}"
    return {
        effect.target.description.capitalize(): format_interval(effect.interval, se),
        "Unadjusted difference": format_interval(clip_interval(effect.unadjusted, effect.table), se),
        "Standard error": format_effect(se, se / 2),
        "Rows": f"{data.row_count:,} ({detail})",
    }


def describe_sensitivity(sensitivity: Sensitivity) -> str:
    share = sensitivity.interval_robustness_value
    ending = f"At {share:.1%} the interval would include zero." if share else "The interval includes zero already."
    return (
        f"The robustness value is {sensitivity.robustness_value:.1%}: to erase the effect, a confounder would have to "
        f"explain that share of what the covariates leave unexplained in both the outcome and the treatment. {ending}"
    )


def describe_groups(groups: GroupEffects) -> str:
    if groups.p_value is None:
        return f"Fewer than two groups of {groups.covariate} have enough comparable rows, so none are compared."
    p_value = format_p_value(groups.p_value)
    conclusion = "The effect differs" if groups.p_value < 0.05 else "There is no clear sign that the effect differs"
    return f"{conclusion} by {groups.covariate} (Wald test of equal effects, {p_value})."


def build_groups_table(groups: GroupEffects, se: float) -> pd.DataFrame:
    records = [
        (
            row.group,
            f"{row.n:,}",
            f"{row.n_treated:,}",
            f"withheld: {row.withheld}" if row.withheld else format_interval(row, se),
        )
        for row in groups.table.itertuples()
    ]
    return pd.DataFrame(records, columns=["Group", "Rows", "Treated", "Effect (95% interval)"])


def count_refusals_as_failures(summary: Mapping[str, float]) -> dict[str, float]:
    """Convert the summary of a coverage check to that of a study."""
    return {**summary, "failed": summary["failed"] + summary["refused"]}


def describe_coverage_check(summary: Mapping[str, float]) -> str:
    failed = f" and {summary['failed']:,} failed" if summary["failed"] else ""
    counts = f"Of {format_count(int(summary['replications']), 'replication')}, {summary['refused']:,} were refused"
    return f"{describe_coverage(count_refusals_as_failures(summary))} {counts}{failed}."


def format_summary(
    effect: FittedEffect, cross_checks: str, groupings: Iterable[GroupEffects], coverage: Mapping[str, float] | None
) -> str:
    paragraphs = [
        describe_result(effect),
        "\n".join(f"{label:<23}{value}" for label, value in format_key_figures(effect).items()),
        cross_checks,
        describe_sensitivity(effect.sensitivity),
    ]
    for groups in groupings:
        paragraphs += [describe_groups(groups), format_table(build_groups_table(groups, effect.interval.se)).rstrip()]
    if coverage:
        paragraphs.append(f"{describe_coverage_check(coverage)} {COVERAGE_GUIDE}")
    paragraphs.append("\n- ".join(["Assumptions:", *list_assumptions(effect).values()]))
    return "\n\n".join(paragraphs)
