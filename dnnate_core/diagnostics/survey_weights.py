"""Columns whose names say that they are sampling weights. No test on the values can tell."""

import re

import pandas as pd

from dnnate_core.data.columns import parse_column
from dnnate_core.data.names import split_words
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.findings import Finding, Remedy, Severity
from dnnate_core.formatting import format_list, quote_value

MAX_SUGGESTIONS = 3
# The patterns match a name's words, joined without spaces. "weight", "wt" and "final weight" may be of a body.
_KIND = (
    r"(sampling|sample|samp|smpl|survey|svy|design|probability|prob|selection|inclusion|expansion|population|pop|raking"
    r"|raked|rake|calibration|calibrated|poststrat|poststratification|poststratified|nonresponse|analysis|analytic"
    r"|household|hh|person|respondent|panel|longitudinal|crosssectional)"
)
_WEIGHT = r"(weights?|wghts?|wgts?|wts?)"
_SURVEY_WEIGHT_PATTERN = re.compile(
    rf"(final|base)?{_KIND}(final)?{_WEIGHT}(final)?\d*|{_WEIGHT}{_KIND}\d*|.*(sampling|survey){_WEIGHT}.*"
    # Stata's term, and the names in CPS, ACS, NHANES, NHIS, BRFSS, GSS and ESS files.
    r"|pweights?|pwt|finalwg?t|fnlwgt|perwt|asecwt|wtfinl|pwgtp|wgtp|wt(int|mec)(\dyr|prp)|wtfaa?|llcpwt|wtss(all|nr|ps)?"
    r"|pspwght|dweight|anweight"
)


def check_weight_columns(frame: pd.DataFrame, table: PreparedTable) -> list[Finding]:
    """Return a question if a column of `frame` looks like sampling weights that are not all equal."""
    others = (name for name in frame if name not in (table.treatment_name, table.outcome_name))
    names = [name for name in others if has_survey_weight_name(name) and _may_hold_weights(frame[name])]
    if not names:
        return []
    message = (
        f"By name, {format_list(names, MAX_SUGGESTIONS)} may hold sampling weights. With them the estimate is the "
        "effect in the population, and without them the effect in these rows, which can be far from it."
    )
    remedies = [Remedy(f"Weight by {quote_value(name)}", {"weights": name}) for name in names[:MAX_SUGGESTIONS]]
    remedies.append(Remedy("Give the effect in these rows", {"weights": False}))
    return [Finding(DiagnosticCode.WEIGHTS_NOT_CHOSEN, Severity.ERROR, message, tuple(names), {}, tuple(remedies))]


def has_survey_weight_name(name: str) -> bool:
    return bool(_SURVEY_WEIGHT_PATTERN.fullmatch("".join(split_words(name))))


def _may_hold_weights(column: pd.Series) -> bool:
    parsed = parse_column(column)
    values = pd.Series(parsed.values)
    return not parsed.unit and values.dtype.kind == "f" and 0 <= values.min() < values.max()
