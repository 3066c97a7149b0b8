"""A registered or formula structural model with its settings applied."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from inspect import signature
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, ndtri

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.designs.base import DataGeneratingProcess, Sample
from dnnate_core.designs.formula.model import build_formula_model
from dnnate_core.designs.formula.setting import DesignSetting, get_design_name, is_formula_text
from dnnate_core.designs.log_odds import solve_effect_offset, solve_offset
from dnnate_core.designs.registry import DESIGN_LABELS, DESIGNS
from dnnate_core.designs.sampling import correlate_noise, drop_outcomes
from dnnate_core.designs.structural_model import StructuralModel
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.estimands.ate import AverageEffect
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.random_streams import RandomStreams, Stream
from dnnate_core.settings import Configurable, declare_setting, define_choices, define_range

if TYPE_CHECKING:
    from scipy.stats.qmc import Sobol

# The settings that a function in the registry may take. `Design` itself applies the others.
MODEL_SETTINGS = ("d", "model", "propensity", "nonlinearity")
# Sobol points for effects without a closed form, evaluated in blocks to bound the memory.
INTEGRATION_BLOCKS, BLOCK_POINTS = 32, 2**13


@dataclass(frozen=True)
class Design(Configurable, DataGeneratingProcess):
    """A registered design or a formula design. Its fields are the design settings of `dnnate_core.simulate`.

    The `name` of a formula design is its TOML text. Keys omit default values, so these defaults never change.

    Example:
        >>> round(Design("sparse").truth("att"), 2)
        1.11
    """

    name: str = declare_setting(
        "paper",
        "Design",
        "How the simulated data is generated, and so what makes the effect hard to estimate.",
        define_choices(DESIGNS),
        name="design",
        kind=DesignSetting,
        choice_labels=DESIGN_LABELS,
    )
    d: int = declare_setting(
        20, "Covariates", "The number of variables to adjust for. The paper uses 20 and 100.", define_range(1, 500)
    )
    model: str = declare_setting(
        "linear",
        "Outcome model",
        "How the outcome and the effect depend on the covariates.",
        define_choices(("linear", "nonlinear")),
    )
    propensity: str = declare_setting(
        "constant",
        "Propensity (chance of treatment)",
        "A row's chance of treatment: a coin toss, or a logistic function of the covariates.",
        define_choices(("constant", "logistic")),
    )
    noise: float = declare_setting(
        1.0, "Noise", "Multiplies the standard deviation of the outcome's noise.", define_range(0.0, 100.0)
    )
    nonlinearity: float = declare_setting(
        1.0, "Nonlinearity", "Multiplies the design's nonlinear terms.", define_range(0.0, 10.0)
    )
    selection: float = declare_setting(
        1.0, "Selection strength", "Multiplies the effect of the covariates on treatment.", define_range(0.0, 10.0)
    )
    share_treated: float | None = declare_setting(
        None,
        "Share treated",
        "Shifts the propensity to treat this share of the population. Without it the design has its own.",
        define_range(0.01, 0.99),
    )
    confounder: float = declare_setting(
        0.0,
        "Hidden confounder",
        "The effect of an unobserved standard normal variable on both the outcome and the log odds of treatment.",
        define_range(0.0, 5.0),
    )
    effect: float | None = declare_setting(
        None,
        "True effect",
        "Shifts every row's effect so that the true average effect is this. Without it the design has its own.",
        define_range(-1e9, 1e9),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.effect is not None:
            _shift_effect(self)  # Raises InputError for an effect that a binary outcome cannot have.

    @property
    def structural_model(self) -> StructuralModel:
        if self.effect is not None:
            return _shift_effect(self)
        return _build_model(self.name, **{name: getattr(self, name) for name in _list_parameters(self.name)})

    @property
    def covariate_count(self) -> int:
        return self.structural_model.covariate_count

    @property
    def is_randomised(self) -> bool:
        return self.structural_model.is_randomised

    @property
    def is_simple_sample(self) -> bool:
        model = self.structural_model
        return not (model.clustering or model.oversampling or model.response)

    @property
    def is_linear(self) -> bool:
        return self.structural_model.is_linear

    def draw(self, row_count: int, streams: RandomStreams) -> Sample:
        model, create_generator = self.structural_model, streams.create_generator
        shape, weights = (row_count, model.uniform_count or model.covariate_count), None
        uniforms: FloatArray = create_generator(Stream.COVARIATES).random(shape)
        unit_ids: IndexArray = np.arange(row_count)  # The units that treatment is assigned to: rows or clusters.
        if model.clustering:
            unit_ids = model.clustering.draw_cluster_ids(row_count, create_generator(Stream.CLUSTERS))
            uniforms = model.clustering.share_covariates(uniforms, unit_ids)
        if model.oversampling:
            uniforms, weights = model.oversampling.apply(uniforms)
        x = model.transform_uniforms(uniforms)
        nuisance = self.compute_nuisance(x, create_generator(Stream.CONFOUNDER).standard_normal(row_count)[unit_ids])
        is_treated = create_generator(Stream.TREATMENT).random(row_count)[unit_ids] < nuisance.propensity
        treatment = is_treated.astype(np.float64)
        mean, rng = nuisance.mu0 + nuisance.tau * treatment, create_generator(Stream.NOISE)
        if model.is_binary:
            outcome: FloatArray = (rng.random(row_count) < mean).astype(np.float64)
        else:
            noise: FloatArray = rng.standard_normal(row_count)
            if model.clustering:
                noise = correlate_noise(noise, unit_ids, model.clustering.noise_correlation, rng)
            outcome = mean + self.noise * model.noise_scale(x, treatment) * noise
        if model.response:
            nuisance = nuisance.with_response(model.response(x, 0), model.response(x, 1))
            outcome = drop_outcomes(outcome, nuisance.predict_response(treatment), streams)
        structure = {"weights": weights, "cluster_ids": unit_ids if model.clustering else None}
        data = CausalData.from_arrays(x, treatment, outcome, is_randomised=model.is_randomised, **structure)
        return Sample(data, nuisance)

    def compute_nuisance(self, x: FloatArray, confounder: FloatArray) -> NuisancePredictions:
        """Return the true nuisance functions at the covariates `x` and the hidden standard normal `confounder`."""
        mu0, tau, log_odds = _evaluate_model(self, x, confounder)
        return NuisancePredictions(mu0, tau, expit(_solve_intercept(self) + log_odds))

    def truth(self, estimand: str = "ate") -> float:
        """Return the true value of the estimand with this name: "ate", "att" or "overlap"."""
        return self.compute_true_effect(ESTIMANDS[estimand])

    def compute_true_effect(self, estimand: Estimand) -> float:
        ate = self.structural_model.ate
        if isinstance(estimand, AverageEffect) and ate is not None:
            return ate
        _, tau, log_odds = _evaluate_population(self)
        effect = np.average(tau, weights=estimand.compute_target_weights(expit(_solve_intercept(self) + log_odds)))
        # The closed form of the unweighted mean cancels most of the integration error.
        return float(effect if ate is None else ate + effect - tau.mean())

    def find_inactive_settings(self) -> Mapping[str, str]:
        model, unused = self.structural_model, set(MODEL_SETTINGS) - set(_list_parameters(self.name))
        inactive = dict.fromkeys(unused, f"the design {get_design_name(self.name)!r} does not take it")
        if model.is_binary:
            inactive["noise"] = "the outcome is binary"
        if model.is_linear:
            inactive["nonlinearity"] = "the model is linear"
        if model.is_randomised:
            inactive["selection"] = "the propensity is constant"
        return inactive


def create_sobol_engine(dimension: int) -> Sobol:
    from scipy.stats.qmc import Sobol  # Slow to import, and the paper's cells do not need it.

    return Sobol(dimension, rng=0, bits=52)


def _find_builder(name: str) -> Callable[..., StructuralModel]:
    return partial(build_formula_model, name) if is_formula_text(name) else DESIGNS[name]


# These caches are outside the instances, so that equal designs share them and a design pickles as its settings.
@lru_cache(maxsize=64)
def _list_parameters(name: str) -> tuple[str, ...]:
    return tuple(signature(_find_builder(name)).parameters)


@lru_cache(maxsize=32)
def _build_model(name: str, **settings: object) -> StructuralModel:
    return _find_builder(name)(**settings)


def _evaluate_model(design: Design, x: FloatArray, confounder: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return mu0, tau, and the log odds of treatment without the intercept."""
    model, shift = design.structural_model, design.confounder * confounder
    mu0, tau = model.mu0(x) + shift, model.tau(x)
    if model.is_binary:
        mu0, tau = expit(mu0), expit(mu0 + tau) - expit(mu0)
    return mu0, tau, design.selection * model.selection(x) + shift


@lru_cache(maxsize=32)
def _evaluate_population(design: Design) -> FloatArray:
    """Return the three results of `_evaluate_model` at the Sobol points."""
    model = design.structural_model
    sobol = create_sobol_engine((model.uniform_count or model.covariate_count) + 1)
    blocks = (sobol.random(BLOCK_POINTS) for _ in range(INTEGRATION_BLOCKS))
    values = [_evaluate_model(design, model.transform_uniforms(u[:, :-1]), ndtri(u[:, -1])) for u in blocks]
    return np.concatenate(values, axis=1)


@lru_cache(maxsize=32)
def _shift_effect(design: Design) -> StructuralModel:
    """Return the design's model with the constant added to tau that makes `design.effect` the average effect."""
    assert design.effect is not None
    base = replace(design, effect=None)
    model = base.structural_model
    if model.is_binary:
        mu0, tau, _ = _evaluate_population(base)
        shift = solve_effect_offset(mu0, mu0 + tau, design.effect)
    else:
        shift = design.effect - base.truth()
    return replace(model, tau=lambda x: model.tau(x) + shift, ate=design.effect)


@lru_cache(maxsize=32)
def _solve_intercept(design: Design) -> float:
    if (share_treated := design.share_treated) is None:
        return design.structural_model.intercept
    return solve_offset(_evaluate_population(design)[2], share_treated)
