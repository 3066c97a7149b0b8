"""The structural equations of a design."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.designs.sampling import Clustering, Oversampling

type CovariateFunction = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True)
class StructuralModel:
    """Y = mu0(X) + tau(X) T + noise_scale(X, T) N(0, 1), with P(T = 1 | X) = logistic(intercept + selection(X)).

    For a binary outcome, mu0 + tau T is the log odds that Y is 1.
    """

    description: str
    formulas: tuple[str, ...]  # LaTeX.
    covariate_count: int
    mu0: CovariateFunction
    tau: CovariateFunction
    selection: CovariateFunction
    intercept: float = 0.0
    transform_uniforms: CovariateFunction = lambda uniforms: uniforms  # Independent uniforms in, covariates out.
    uniform_count: int | None = None  # The columns that `transform_uniforms` takes. None means `covariate_count`.
    noise_scale: Callable[[FloatArray, FloatArray], FloatArray] = lambda x, treatment: np.ones(len(x))
    is_binary: bool = False
    is_linear: bool = False
    is_randomised: bool = False
    ate: float | None = None  # The closed form. None means numerical integration.
    clustering: Clustering | None = None
    oversampling: Oversampling | None = None
    response: Callable[[FloatArray, int], FloatArray] | None = None  # P(Y is observed), given X and the arm.
