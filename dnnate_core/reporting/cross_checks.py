"""The cross-checks of an analysis in words and as a table."""

from collections.abc import Sequence

import pandas as pd

from dnnate_core.effects.cross_checks import CrossCheck
from dnnate_core.effects.fitted_effect import Interval
from dnnate_core.reporting.analysis_text import format_effect, format_interval

MAIN_LABEL = "Networks"
PROTOCOL_LABELS = {"ols": "Least squares", "lasso": "Lasso", "boosting": "Boosting"}
# In units of the larger standard error. Estimates from the same rows are correlated, so chance rarely exceeds it.
MAX_AGREEING_DISTANCE = 2
GUIDE = (
    "Each method estimates the same effect from the same rows and covariates. Least squares assumes that the outcome "
    "is linear in them, so it is the first to drift when it is not. Agreement says nothing about a hidden confounder. "
    "Report the method that you chose beforehand, and not the result that you like best."
)


def label_check(check: CrossCheck) -> str:
    return PROTOCOL_LABELS.get(check.protocol, check.protocol)


def describe_cross_checks(main: Interval, checks: Sequence[CrossCheck]) -> str:
    """Return a sentence for each check, which says whether it agrees with the `main` estimate."""
    sentences = []
    for check in checks:
        if not (interval := check.interval):
            sentences.append(f"{label_check(check)} gives no estimate. {str(check.failure).splitlines()[0]}")
            continue
        agrees = abs(interval.estimate - main.estimate) <= MAX_AGREEING_DISTANCE * max(interval.se, main.se)
        conclusion = "which agrees" if agrees else f"over {MAX_AGREEING_DISTANCE} standard errors away"
        sentences.append(f"{label_check(check)} gives {format_interval(interval, main.se)}, {conclusion}.")
    return " ".join(sentences)


def build_intervals_frame(main: Interval, checks: Sequence[CrossCheck]) -> pd.DataFrame:
    """Return the main interval and each check's, with the method's label in the column `group`."""
    intervals = [(MAIN_LABEL, main), *((label_check(check), check.interval) for check in checks)]
    return pd.DataFrame([{"group": label, **interval._asdict()} for label, interval in intervals if interval])


def build_cross_checks_table(main: Interval, checks: Sequence[CrossCheck]) -> pd.DataFrame:
    records = [
        (row.group, format_interval(row, main.se), format_effect(row.se, main.se / 2))
        for row in build_intervals_frame(main, checks).itertuples()
    ]
    return pd.DataFrame(records, columns=["Method", "Effect (95% interval)", "Standard error"])
