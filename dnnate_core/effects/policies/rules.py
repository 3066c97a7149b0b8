"""Policies that the user gives."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dnnate_core.array_types import FloatArray
from dnnate_core.errors import InputError
from dnnate_core.expressions import parse_expression

type Rule = str | bool | Callable[[pd.DataFrame], ArrayLike]


def apply_rule(rule: Rule, frame: pd.DataFrame) -> FloatArray:
    """Return 1 in the rows of parsed covariates where `rule` holds, and 0 elsewhere, also where it is undefined.

    Args:
        rule: An expression, a function of the frame, or True or False for all rows.
        frame: The covariates. A rule sees no other column, since those may follow the treatment.

    Raises:
        InputError: The rule is invalid, or does not give true or false for each row.
    """
    if isinstance(rule, str):
        values = parse_expression(rule, list(frame), "the rule").evaluate(frame, len(frame))
    elif isinstance(rule, bool):
        values = np.full(len(frame), float(rule))
    elif callable(rule):
        values = np.asarray(rule(frame.copy()), float)
    else:
        raise InputError(
            f"rule must be an expression, a function of the covariates or a bool, not {type(rule).__name__}."
        )
    if values.shape != (len(frame),) or not np.isin(values[~np.isnan(values)], (0, 1)).all():
        raise InputError("The rule must be true or false for each row. Write a condition, such as age > 50.")
    return np.nan_to_num(values)
