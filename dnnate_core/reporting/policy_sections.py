"""The sections that the page and the report show of conditional effects and policies."""

from typing import Any

import pandas as pd

from dnnate_core.effects.conditional.heterogeneity import Heterogeneity
from dnnate_core.effects.policies.comparison import PolicyComparison
from dnnate_core.reporting import policy_text as text
from dnnate_core.reporting.analysis_sections import Section
from dnnate_core.reporting.charts import policy as charts


def build_policy_sections(comparison: PolicyComparison) -> list[Section]:
    return [build_heterogeneity_section(comparison.heterogeneity), build_policy_section(comparison)]


def build_heterogeneity_section(heterogeneity: Heterogeneity) -> Section:
    summary = text.describe_heterogeneity(heterogeneity)
    plots: list[Any] = [
        charts.plot_realised_effects(heterogeneity.calibration),
        charts.plot_targeting_curve(heterogeneity.targeting_curve),
        charts.plot_effect_distribution(heterogeneity.effects, heterogeneity.table.data.row_weights),
    ]
    if heterogeneity.is_detected:
        plots.append(charts.plot_drivers(heterogeneity.drivers))
    else:
        summary += " Any differences between the predictions may be noise, so treat everyone or no one."
    guide = (
        "The test and the first two charts use predictions by models that never saw the row. If the predictions rank "
        "the rows well, the realised effects rise from left to right, and the curve's 95% band lies above zero. A "
        "covariate can predict the effect without causing it."
    )
    return Section("Does the effect vary?", summary, guide, tuple(plots))


def build_policy_section(comparison: PolicyComparison) -> Section:
    options = comparison.options
    gains = pd.DataFrame(
        [
            (text.POLICY_LABELS[name], each.gain, each.gain_low, each.gain_high)
            for name, each in comparison.values.items()
        ],
        columns=["policy", "gain", "gain_low", "gain_high"],
    )
    budget = "" if options.budget is None else f" The learnt rule and the tree treat at most {options.budget:.0%}."
    rule = f" Your rule is: {comparison.rule}." if isinstance(comparison.rule, str) else ""
    terms = f"A unit of the outcome is worth {options.margin:g}, and a treatment costs {options.cost:g}.{budget}{rule}"
    return Section(
        "What is a rule worth?",
        text.describe_recommendation(comparison),
        f"{terms} {text.VALUES_GUIDE}",
        (charts.plot_policy_gains(gains), charts.plot_tree(text.describe_tree_nodes(comparison))),
        text.build_values_table(comparison),
    )
