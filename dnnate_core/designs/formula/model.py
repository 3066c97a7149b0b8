"""The structural model of a formula design. Every evaluation of a formula checks its values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
from scipy.special import logit

from dnnate_core.array_types import BoolArray, FloatArray
from dnnate_core.data.causal_data import OutcomeType
from dnnate_core.designs.formula.distributions import DISTRIBUTIONS, bind_uniforms
from dnnate_core.designs.formula.spec import TREATMENT_NAME, FormulaSpec
from dnnate_core.designs.structural_model import StructuralModel
from dnnate_core.errors import InputError
from dnnate_core.expressions import FUNCTIONS, Expression, Function
from dnnate_core.formatting import format_count

MAX_MAGNITUDE = 1e15  # Squares of larger values overflow the networks' single precision.
PROBE_ROW_COUNT = 2**14
# A study draws millions of rows, so each distribution is also probed at these quantiles, in a few rows each.
TAIL_PROBABILITY, TAIL_ROW_COUNT = 1e-8, 16

type Columns = Mapping[str, FloatArray]


def _keep_inside_unit_interval(function: Function) -> Function:
    bounds = np.finfo(float).tiny, 1 - np.finfo(float).epsneg
    return replace(function, apply=lambda value: np.clip(function.apply(value), *bounds))


# These round to 0 or 1 far in the tails, where their exact values are valid propensities.
_LINK_FUNCTIONS = {name: _keep_inside_unit_interval(FUNCTIONS[name]) for name in ("logistic", "normal_cdf")}


@lru_cache(maxsize=32)
def build_formula_model(toml_text: str) -> StructuralModel:
    """Return the model of a spec, or raise `InputError` if the spec or its values in the probed rows are invalid."""
    spec = FormulaSpec.from_toml(toml_text)
    equations = _Equations(spec)
    uniforms = np.random.default_rng(0).random((PROBE_ROW_COUNT, spec.uniform_count))
    x = equations.transform_uniforms(uniforms)
    # `selection` multiplies only the variation of the log odds, as it does in the built-in designs.
    intercept = float(equations.compute_log_odds(x, link_functions={}).mean())
    equations.check_values(x)
    equations.check_values(equations.transform_uniforms(_build_tail_uniforms(uniforms[:TAIL_ROW_COUNT])))
    is_randomised = not spec.model["propensity"].names
    assignment = "is assigned at random" if is_randomised else "depends on the covariates"
    return StructuralModel(
        description=f"The design has {format_count(len(spec.covariates), 'covariate')} and a {spec.outcome_type} "
        f"outcome. Treatment {assignment}.",
        formulas=(),
        covariate_count=len(spec.covariates),
        uniform_count=spec.uniform_count,
        transform_uniforms=equations.transform_uniforms,
        mu0=partial(equations.evaluate_term, "baseline"),
        tau=partial(equations.evaluate_term, "effect"),
        selection=lambda x: equations.compute_log_odds(x) - intercept,
        intercept=intercept,
        noise_scale=equations.compute_noise_scale,
        is_binary=spec.outcome_type is OutcomeType.BINARY,
        is_randomised=is_randomised,
    )


@dataclass(frozen=True)
class _Equations:
    spec: FormulaSpec

    def transform_uniforms(self, uniforms: FloatArray) -> FloatArray:
        columns: dict[str, FloatArray] = {}
        start, uniform_columns = 0, np.ascontiguousarray(uniforms.T)
        for name, formula in self.spec.covariates.items():
            create_functions = partial(bind_uniforms, formula.calls, uniform_columns[start:])
            columns[name] = _evaluate_finite(formula, columns, len(uniforms), create_functions)
            start += sum(call in DISTRIBUTIONS for call in formula.calls)
        return np.ascontiguousarray(np.array(list(columns.values())).T)

    def evaluate_term(self, key: str, x: FloatArray) -> FloatArray:
        return _evaluate_finite(self.spec.model[key], self._name_columns(x), len(x))

    def compute_log_odds(self, x: FloatArray, link_functions: Mapping[str, Function] = _LINK_FUNCTIONS) -> FloatArray:
        formula, columns = self.spec.model["propensity"], self._name_columns(x)
        propensity = _evaluate_finite(formula, columns, len(x), lambda: link_functions)
        requirement = "be strictly between 0 and 1: use logistic(...) of moderate log odds, or clip(..., 0.01, 0.99)"
        _check_values(formula, columns, propensity, (propensity > 0) & (propensity < 1), requirement)
        return logit(propensity)

    def compute_noise_scale(self, x: FloatArray, treatment: FloatArray) -> FloatArray:
        formula, columns = self.spec.model["noise"], self._name_columns(x) | {TREATMENT_NAME: treatment}
        scale = _evaluate_finite(formula, columns, len(x))
        _check_values(formula, columns, scale, scale >= 0, "be at least 0, since it is a standard deviation")
        return scale

    def check_values(self, x: FloatArray) -> None:
        self.compute_log_odds(x)
        self.evaluate_term("baseline", x)
        self.evaluate_term("effect", x)
        if "noise" in self.spec.model:
            for treatment in (0.0, 1.0):
                self.compute_noise_scale(x, np.full(len(x), treatment))

    def _name_columns(self, x: FloatArray) -> dict[str, FloatArray]:
        return dict(zip(self.spec.covariates, x.T, strict=True))


def _evaluate_finite(
    formula: Expression,
    columns: Columns,
    row_count: int,
    create_functions: Callable[..., Mapping[str, Function]] = dict,
) -> FloatArray:
    """`create_functions` is called for each evaluation, because distributions consume their uniforms."""
    values = formula.evaluate(columns, row_count, create_functions())
    if not (is_finite := np.isfinite(values)).all():
        raise formula.explain_non_finite(columns, int(is_finite.argmin()), create_functions())
    _check_values(formula, columns, values, np.abs(values) <= MAX_MAGNITUDE, f"be within ±{MAX_MAGNITUDE:g}")
    return values


def _check_values(
    formula: Expression, columns: Columns, values: FloatArray, is_valid: BoolArray, requirement: str
) -> None:
    if not is_valid.all():
        index = int(is_valid.argmin())
        raise InputError(
            f"The value of {formula.source.label} is {values[index]:.4g}{formula.describe_row(columns, index)}. "
            f"It must {requirement}."
        )


def _build_tail_uniforms(uniforms: FloatArray) -> FloatArray:
    """Return copies of `uniforms`, each with one column replaced by an extreme quantile."""
    masks, extremes = np.eye(uniforms.shape[1], dtype=bool), (TAIL_PROBABILITY, 1 - TAIL_PROBABILITY)
    return np.vstack([np.where(mask, extreme, uniforms) for mask in masks for extreme in extremes])
