"""The sections that the page and the report show of an analysis. All text is plain, and each front end escapes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from dnnate_core.diagnostics.balance import BALANCE_THRESHOLD
from dnnate_core.diagnostics.model_fit import compute_calibration
from dnnate_core.diagnostics.overlap import compute_propensity_histogram
from dnnate_core.diagnostics.strata import format_value
from dnnate_core.effects.cross_checks import CrossCheck
from dnnate_core.effects.fitted_effect import FittedEffect
from dnnate_core.effects.groups import GroupEffects
from dnnate_core.formatting import format_count, quote_value
from dnnate_core.reporting import analysis_text as text
from dnnate_core.reporting import cross_checks
from dnnate_core.reporting.charts import analysis as charts
from dnnate_core.reporting.charts.coverage import plot_estimate_histogram, plot_t_histogram
from dnnate_core.reporting.study_tables import format_metric_columns
from dnnate_core.reporting.study_text import format_verdict


@dataclass(frozen=True, eq=False)
class Section:
    """`summary` states the result, and `guide` explains how to read the `charts` and the `table`."""

    title: str
    summary: str
    guide: str
    charts: tuple[Any, ...] = ()
    table: pd.DataFrame | None = None


def build_sections(effect: FittedEffect, groupings: Sequence[GroupEffects]) -> list[Section]:
    sections = [build_overlap_section(effect), build_fit_section(effect), build_influence_section(effect)]
    sections += [build_groups_section(effect, groups) for groups in groupings]
    return [*sections, build_confounding_section(effect)]


def build_overlap_section(effect: FittedEffect) -> Section:
    table, propensity, balance = effect.table, effect.predictions.propensity, effect.balance
    histogram = compute_propensity_histogram(table.data.treatment, propensity)
    plots: list[Any] = [charts.plot_overlap(histogram, table.treated_label, table.control_label)]
    is_known = table.data.known_propensity is not None
    source = "known" if is_known else "estimated"
    summary = f"The {source} chance of treatment runs from {propensity.min():.1%} to {propensity.max():.1%}."
    if len(balance):
        plots.append(charts.plot_balance(balance, BALANCE_THRESHOLD))
        before, after = balance["before"].abs(), balance["after"].abs()
        summary += (
            f" The treated and the controls differ by up to {before.max():.2f} standard deviations before weighting, "
            f"and by up to {after.max():.2f} after it, in {quote_value(balance['feature'][after.idxmax()])}."
        )
    low, high = effect.nuisance_fit.propensity_bounds
    clipping = "" if is_known else f"The chances are clipped to between {low:.2%} and {high:.2%}. "
    guide = (
        f"The two arms, treated and control, can be compared where both have rows. {clipping}"
        f"A difference below {BALANCE_THRESHOLD} counts as balanced; the outcome network adjusts for what is left."
    )
    return Section("Overlap and balance", summary, guide, tuple(plots))


def build_fit_section(effect: FittedEffect) -> Section:
    data, predictions, shares = effect.table.data, effect.predictions, effect.held_out_fit
    predicted_outcome = predictions.predict_outcome(data.treatment)
    return Section(
        "Held-out fit",
        f"In rows that they never saw, the networks explain {shares['outcome']:z.0%} of the outcome's variance and "
        f"{shares['treatment']:z.0%} of the treatment's.",
        "Each point is a tenth of the rows, and should lie near the dashed line. A low share is no fault: in an "
        "experiment nothing predicts the treatment.",
        (
            charts.plot_calibration(compute_calibration(data, data.outcome, predicted_outcome), "Outcome"),
            charts.plot_calibration(compute_calibration(data, data.treatment, predictions.propensity), "Treatment"),
        ),
    )


def build_influence_section(effect: FittedEffect) -> Section:
    rows = effect.influential()
    max_shift = rows["shift"].abs().max()
    columns = {
        "Data row": rows["row"].map("{:,}".format),
        "Arm": rows["arm"].astype(str),
        "Outcome": rows["outcome"].map(format_value, na_action="ignore").fillna("missing"),
        "Chance of treatment": rows["propensity"].map("{:.1%}".format),
        "Change in the estimate without it": [text.format_effect(shift, max_shift / 2) for shift in rows["shift"]],
    }
    return Section(
        "Influential rows",
        f"Without any one row, the estimate moves by at most {max_shift / effect.interval.se:.2f} standard errors.",
        "These rows move it most, with the networks left as they are. Look for mistakes in them, but do not drop a row "
        "for being influential.",
        table=pd.DataFrame(columns),
    )


def build_groups_section(effect: FittedEffect, groups: GroupEffects) -> Section:
    title, estimated = f"Effect by {groups.covariate}", groups.table.dropna()
    return Section(
        title,
        text.describe_groups(groups),
        "The dashed line is the effect in the whole table. Of twenty covariates that you try, about one will differ "
        "by chance.",
        (charts.plot_group_effects(estimated, title, effect.interval.estimate),) if len(estimated) else (),
        text.build_groups_table(groups, effect.interval.se),
    )


def build_confounding_section(effect: FittedEffect) -> Section:
    sensitivity, contours = effect.sensitivity, pd.DataFrame(effect.sensitivity.compute_contours())
    contours["label"] = [text.format_effect(bound, effect.interval.se) for bound in contours["bound"]]
    return Section(
        "Hidden confounding",
        text.describe_sensitivity(sensitivity),
        "Each curve is the effect nearest zero that a confounder of that strength could leave, and the point is the "
        "robustness value. No table can show whether such a confounder exists: judge that from what you know of how "
        "the treatment was given.",
        (charts.plot_contours(contours, sensitivity.robustness_value),),
    )


def build_cross_check_section(effect: FittedEffect, checks: Sequence[CrossCheck]) -> Section:
    main = effect.interval
    return Section(
        "Other methods",
        cross_checks.describe_cross_checks(main, checks),
        cross_checks.GUIDE,
        (
            charts.plot_group_effects(
                cross_checks.build_intervals_frame(main, checks), "Effect by method", main.estimate
            ),
        ),
        cross_checks.build_cross_checks_table(main, checks),
    )


def build_coverage_section(rows: pd.DataFrame, summary: Mapping[str, float]) -> Section:
    texts = "Coverage check", text.describe_coverage_check(summary), text.COVERAGE_GUIDE
    if rows["estimate"].isna().all():
        return Section(*texts)
    record = format_metric_columns(summary) | {
        "Verdict": format_verdict(text.count_refusals_as_failures(summary)),
        "Refused": f"{summary['refused']:,} of {format_count(len(rows), 'replication')}",
    }
    plots = tuple(plot(rows, summary["truth"]).to_chart() for plot in (plot_estimate_histogram, plot_t_histogram))
    return Section(*texts, plots, pd.DataFrame([record]))
