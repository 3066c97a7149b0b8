"""Designs for studying conditional effects. They differ only in tau, and its average is 1 in each."""

import numpy as np
from scipy.special import ndtri

from dnnate_core.array_types import FloatArray
from dnnate_core.designs.builtin import OUTCOME_FORMULA
from dnnate_core.designs.structural_model import CovariateFunction, StructuralModel


def build_thresholds_model(nonlinearity: float) -> StructuralModel:
    return _build_model(
        "The effect jumps at a threshold of one covariate, and drops at a threshold of another.",
        r"\tau(x) = 0.7 + 1.5 \cdot 1[x_1 > 0.6] - 1[x_2 < 0.3]",
        lambda x: 0.7 + 1.5 * (x[:, 0] > 0.6) - (x[:, 1] < 0.3),
        nonlinearity,
    )


def build_interactions_model(nonlinearity: float) -> StructuralModel:
    return _build_model(
        "The effect is large only where two conditions hold together, and has a slope in one group.",
        r"\tau(x) = 0.52 + 2 \cdot 1[x_1 > 0.4]\,x_9 + 2\,(x_2 - 0.5)\,x_{10}",
        lambda x: 0.52 + 2 * (x[:, 0] > 0.4) * x[:, 8] + 2 * (x[:, 1] - 0.5) * x[:, 9],
        nonlinearity,
    )


def build_homogeneous_model(nonlinearity: float) -> StructuralModel:
    return _build_model("The effect is the same in every row.", r"\tau(x) = 1", lambda x: np.ones(len(x)), nonlinearity)


def _build_model(description: str, tau_formula: str, tau: CovariateFunction, nonlinearity: float) -> StructuralModel:
    def transform_uniforms(u: FloatArray) -> FloatArray:
        return np.hstack([u[:, :4], np.exp(ndtri(u[:, 4:8])), u[:, 8:] < 0.4])

    return StructuralModel(
        description=f"There are 12 covariates: 4 uniform, 4 skewed and 4 yes/no. {description}",
        formulas=(
            r"X_{1:4} \sim U(0,1), \quad X_{5:8} \sim \text{lognormal}, \quad X_{9:12} \sim \text{Bernoulli}(0.4)",
            OUTCOME_FORMULA,
            r"\mu_0(x) = 2x_1 + x_3 + x_9 + \log x_5 + 2x_2x_3",
            tau_formula,
            r"p(x) = \text{logistic}(x_1 + 0.4 \log x_5 + 0.5x_9 - 0.7)",
        ),
        covariate_count=12,
        transform_uniforms=transform_uniforms,
        mu0=lambda x: 2 * x[:, 0] + x[:, 2] + x[:, 8] + nonlinearity * (np.log(x[:, 4]) + 2 * x[:, 1] * x[:, 2]),
        tau=tau,
        selection=lambda x: x[:, 0] + 0.4 * np.log(x[:, 4]) + 0.5 * x[:, 8],
        intercept=-0.7,
        ate=1.0,
    )
