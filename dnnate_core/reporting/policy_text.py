"""Conditional effects and policies in plain text."""

import pandas as pd

from dnnate_core.effects.conditional.heterogeneity import Heterogeneity
from dnnate_core.effects.policies.comparison import PolicyComparison
from dnnate_core.effects.policies.options import PolicyName
from dnnate_core.formatting import format_list, format_p_value
from dnnate_core.reporting.analysis_text import format_effect
from dnnate_core.reporting.output import format_table

POLICY_LABELS = {
    PolicyName.NONE: "Treat no one",
    PolicyName.ALL: "Treat everyone",
    PolicyName.LEARNED: "Learnt rule",
    PolicyName.TREE: "Tree",
    PolicyName.RULE: "Your rule",
}
MIN_DRIVER_SHARE = 0.1
VALUES_GUIDE = (
    "Amounts are profits for each row, treated or not, with 95% intervals. The learnt rule treats the rows whose "
    "predicted effect repays the cost, and the tree imitates it with a few questions. Both are learnt from three "
    "quarters of the rows, and their benefit is measured on the rest. A rule of your own is measured on all rows, "
    "so its interval holds only if you chose it before seeing these results."
)


def describe_verdict(comparison: PolicyComparison) -> str:
    return f"{describe_heterogeneity(comparison.heterogeneity)} {describe_recommendation(comparison)}"


def describe_heterogeneity(heterogeneity: Heterogeneity) -> str:
    p_value = format_p_value(heterogeneity.p_value)
    if not heterogeneity.is_detected:
        return f"No variation in the effect is detected ({p_value})."
    drivers = heterogeneity.drivers
    names = drivers["covariate"][(drivers["share"] >= MIN_DRIVER_SHARE) | (drivers.index == 0)]
    return f"The effect varies between rows ({p_value}), mostly with {format_list(names.head(3))}."


def describe_recommendation(comparison: PolicyComparison) -> str:
    values, name, budget = comparison.values, comparison.recommendation, comparison.options.budget
    none, learned = values[PolicyName.NONE], values[PolicyName.LEARNED]
    if name is PolicyName.LEARNED:
        if learned.share_treated == 1:
            return "Treat everyone all the same: every row's predicted effect repays the cost."
        gain = _format_amounts(learned.gain, learned.gain_low, learned.gain_high, learned.gain_se)
        share = f"{learned.share_treated:.0%} of the rows"
        return f"The learnt rule treats {share}, and gains {gain} a row over treating everyone."
    profit = _format_amounts(-none.gain, -none.gain_high, -none.gain_low, none.gain_se)
    advice = "Treat everyone" if name is PolicyName.ALL else "Treat no one"
    if name is PolicyName.ALL and budget is not None and budget < 1:
        advice = "Treat as many rows as the budget allows"
    if none.gain_low < 0 < none.gain_high:
        advice = "Treat everyone or no one, which the data cannot tell apart"
    return f"{advice}: treating a row changes the profit by {profit} on average."


def build_values_table(comparison: PolicyComparison) -> pd.DataFrame:
    values = comparison.values
    se = values[PolicyName.NONE].gain_se
    records = [
        (
            POLICY_LABELS[name],
            "" if name is PolicyName.ALL else _format_amounts(each.gain, each.gain_low, each.gain_high, se),
            f"{each.share_treated:.0%}",
            _format_amounts(each.value, each.low, each.high, se),
        )
        for name, each in values.items()
    ]
    return pd.DataFrame(records, columns=["Policy", "Gain over treating everyone", "Treated", "Profit a row"])


def describe_tree_nodes(comparison: PolicyComparison) -> pd.DataFrame:
    """Return the tree's nodes, with each leaf's `decision` and each node's `details` as text."""
    nodes, se = comparison.tree_nodes, float(comparison.heterogeneity.effect_scores.std())
    se /= len(comparison.heterogeneity.effect_scores) ** 0.5
    return nodes.assign(
        decision=nodes["is_treated"].map({True: "Treat", False: "Do not treat"}).fillna(""),
        details=[
            f"{row.share:.0%} of rows, predicted effect {format_effect(row.effect, se)}" for row in nodes.itertuples()
        ],
    )


def format_summary(comparison: PolicyComparison) -> str:
    lines = [
        f"{'    ' * node.depth}{node.label}{f': {node.decision.lower()}' if node.decision else ''} ({node.details})"
        for node in describe_tree_nodes(comparison).itertuples()
    ]
    verdict = describe_verdict(comparison)
    return "\n\n".join([verdict, format_table(build_values_table(comparison)).rstrip(), "\n".join(lines), VALUES_GUIDE])


def _format_amounts(value: float, low: float, high: float, se: float) -> str:
    return f"{format_effect(value, se)} ({format_effect(low, se)} to {format_effect(high, se)})"
