"""The built-in designs beyond the paper's. `nonlinearity` multiplies the nonlinear terms of each."""

import numpy as np
from scipy.special import ndtri, stdtrit

from dnnate_core.array_types import FloatArray
from dnnate_core.designs.structural_model import StructuralModel

OUTCOME_FORMULA = r"Y = \mu_0(X) + \tau(X)\,T + N(0,1)"


def build_confounded_model(nonlinearity: float) -> StructuralModel:
    return StructuralModel(
        description="There are 5 uniform covariates. The first three raise both the outcome and the chance of "
        "treatment, so the treated would have done better even without it.",
        formulas=(
            r"X \sim U(0,1)^5, \quad T \sim \text{Bernoulli}(p(X))",
            OUTCOME_FORMULA,
            r"\mu_0(x) = 3x_1 + 2x_2 + 2x_3 + x_4 + 2x_1x_2",
            r"\tau(x) = 0.5 + x_1",
            r"p(x) = \text{logistic}(2x_1 + 2x_2 + 2x_3 - 3)",
        ),
        covariate_count=5,
        mu0=lambda x: x[:, :4] @ (3, 2, 2, 1) + nonlinearity * 2 * x[:, 0] * x[:, 1],
        tau=lambda x: 0.5 + x[:, 0],
        selection=lambda x: 2 * x[:, :3].sum(axis=1) - 3,
        ate=1.0,
    )


def build_skewed_model(nonlinearity: float) -> StructuralModel:
    def transform_uniforms(u: FloatArray) -> FloatArray:
        income, shock, visits = np.exp(ndtri(u[:, 0])), stdtrit(3, u[:, 1]), np.floor(-2 * np.log1p(-u[:, 2]))
        region = np.digitize(u[:, 3], (0.5, 0.8, 0.95))
        return np.column_stack([income, shock, visits, np.eye(4)[region], np.exp(ndtri(u[:, 7:]))])

    return StructuralModel(
        description="There are 10 covariates like a survey's: a skewed income, a heavy-tailed shock, a count, a "
        "category of four levels, and three skewed columns that do not matter.",
        formulas=(
            r"X_1, X_8, X_9, X_{10} \sim \text{lognormal}, \quad X_2 \sim t_3",
            r"X_3 = \lfloor \text{exponential of mean } 2 \rfloor",
            r"X_{4:7} \sim \text{Multinomial}(0.5, 0.3, 0.15, 0.05)",
            OUTCOME_FORMULA,
            r"\mu_0(x) = 0.3x_1 + 0.3x_2 + 0.2x_3 + x_5 - x_6 + 2x_7 + \log x_1 + \tanh x_2",
            r"\tau(x) = 0.7 + x_5 + 0.3 \log x_1",
            r"p(x) = \text{logistic}(0.5 \log x_1 + 0.5 \tanh x_2 + 0.5x_5 - 0.5x_6 - 0.3)",
        ),
        covariate_count=10,
        transform_uniforms=transform_uniforms,
        mu0=lambda x: x[:, :7] @ (0.3, 0.3, 0.2, 0, 1, -1, 2) + nonlinearity * (np.log(x[:, 0]) + np.tanh(x[:, 1])),
        tau=lambda x: 0.7 + x[:, 4] + nonlinearity * 0.3 * np.log(x[:, 0]),
        selection=lambda x: 0.5 * (np.log(x[:, 0]) + np.tanh(x[:, 1]) + x[:, 4] - x[:, 5]),
        intercept=-0.3,
        ate=1.0,
    )


def build_sparse_model(nonlinearity: float) -> StructuralModel:
    def compute_mu0(x: FloatArray) -> FloatArray:
        step, interaction = x[:, 0] > 0.6, (x[:, 1] > 0.45) & (x[:, 2] > 0.3)
        return x[:, 3] + nonlinearity * (2 * step + 2 * interaction + np.sin(2 * np.pi * x[:, 3]))

    return StructuralModel(
        description="There are 30 uniform covariates, and only four matter. They act on the outcome and on treatment "
        "through thresholds, an interaction and a wave.",
        formulas=(
            r"X \sim U(0,1)^{30}, \quad s = 1[x_1 > 0.6], \quad c = 1[x_2 > 0.45,\ x_3 > 0.3]",
            OUTCOME_FORMULA,
            r"\mu_0(x) = x_4 + 2s + 2c + \sin 2\pi x_4",
            r"\tau(x) = 0.6 + s",
            r"p(x) = \text{logistic}(s + c + x_4 - 1.3)",
        ),
        covariate_count=30,
        mu0=compute_mu0,
        tau=lambda x: 0.6 + nonlinearity * (x[:, 0] > 0.6),
        selection=lambda x: x[:, 3] + (x[:, 0] > 0.6) + ((x[:, 1] > 0.45) & (x[:, 2] > 0.3)),
        intercept=-1.3,
        ate=0.6 + 0.4 * nonlinearity,
    )


def build_mixed_model(nonlinearity: float) -> StructuralModel:
    def transform_uniforms(u: FloatArray) -> FloatArray:
        return np.hstack([np.exp(ndtri(u[:, :20])), ndtri(u[:, 20:40]), u[:, 40:] < 0.3])

    def compute_mu0(x: FloatArray) -> FloatArray:
        nonlinear_terms = 2 * (x[:, 0] > 1.5) + np.log(x[:, 1]) * x[:, 40] + 1.5 * np.abs(x[:, 20])
        return 0.5 * x[:, 21] + x[:, 41] + nonlinearity * nonlinear_terms

    def compute_selection(x: FloatArray) -> FloatArray:
        return (x[:, 0] > 1.5) + 0.8 * (np.abs(x[:, 20]) > 1) + 0.6 * (x[:, 1] > 1) * x[:, 40] + 0.3 * x[:, 21]

    return StructuralModel(
        description="There are 60 covariates: 20 skewed, 20 normal and 20 yes/no. Only six matter, through "
        "thresholds, a kink and an interaction.",
        formulas=(
            r"X_{1:20} \sim \text{lognormal}, \quad X_{21:40} \sim N(0,1), \quad X_{41:60} \sim \text{Bernoulli}(0.3)",
            OUTCOME_FORMULA,
            r"\mu_0(x) = 0.5x_{22} + x_{42} + 2 \cdot 1[x_1 > 1.5] + x_{41} \log x_2 + 1.5|x_{21}|",
            r"\tau(x) = 0.85 + x_{42} 1[x_{22} > 0]",
            r"r(x) = 1[x_1 > 1.5] + 0.8 \cdot 1[|x_{21}| > 1] + 0.6x_{41} 1[x_2 > 1]",
            r"p(x) = \text{logistic}(r(x) + 0.3x_{22} - 1)",
        ),
        covariate_count=60,
        transform_uniforms=transform_uniforms,
        mu0=compute_mu0,
        tau=lambda x: 0.85 + nonlinearity * x[:, 41] * (x[:, 21] > 0),
        selection=compute_selection,
        intercept=-1.0,
        ate=0.85 + 0.15 * nonlinearity,
    )


def build_strong_model(nonlinearity: float) -> StructuralModel:
    def compute_index(x: FloatArray) -> FloatArray:
        return x[:, :8].sum(axis=1) / np.sqrt(8)

    return StructuralModel(
        description="There are 20 normal covariates. Eight raise both the outcome and the chance of treatment so much"
        " that the difference in means is about four times the effect.",
        formulas=(
            r"X \sim N(0, I_{20}), \quad s = (x_1 + \dots + x_8) / \sqrt{8}",
            OUTCOME_FORMULA,
            r"\mu_0(x) = 3s + x_9 + \tanh 2s + 0.5x_1x_2",
            r"\tau(x) = 1 + 0.5x_1",
            r"p(x) = \text{logistic}(s)",
        ),
        covariate_count=20,
        transform_uniforms=ndtri,
        mu0=lambda x: (
            3 * compute_index(x) + x[:, 8] + nonlinearity * (np.tanh(2 * compute_index(x)) + 0.5 * x[:, 0] * x[:, 1])
        ),
        tau=lambda x: 1 + 0.5 * x[:, 0],
        selection=compute_index,
        ate=1.0,
    )


def build_unequal_model(nonlinearity: float) -> StructuralModel:
    return StructuralModel(
        description="There are 10 uniform covariates. The noise grows sevenfold along the first, which also drives "
        "treatment, and it is twice as large among the treated.",
        formulas=(
            r"X \sim U(0,1)^{10}, \quad T \sim \text{Bernoulli}(p(X))",
            r"Y = \mu_0(X) + \tau(X)\,T + 0.25\,(1 + T)\,e^{2X_1} N(0,1)",
            r"\mu_0(x) = 2x_1 + x_2 + 4(x_2 - 0.5)^2 + 2x_1x_3",
            r"\tau(x) = 2x_1",
            r"p(x) = \text{logistic}(1.5 - 2x_1 - x_2)",
        ),
        covariate_count=10,
        mu0=lambda x: x[:, :2] @ (2, 1) + nonlinearity * (4 * (x[:, 1] - 0.5) ** 2 + 2 * x[:, 0] * x[:, 2]),
        tau=lambda x: 2 * x[:, 0],
        selection=lambda x: x[:, :2] @ (-2, -1),
        intercept=1.5,
        noise_scale=lambda x, t: 0.25 * (1 + t) * np.exp(2 * x[:, 0]),
        ate=1.0,
    )


def build_binary_model(nonlinearity: float) -> StructuralModel:
    return StructuralModel(
        description="There are 10 normal covariates, and the outcome is yes or no. The effect is a difference in its "
        "chance.",
        formulas=(
            r"X \sim N(0, I_{10}), \quad T \sim \text{Bernoulli}(p(X))",
            r"Y \sim \text{Bernoulli}(\text{logistic}(a(X) + b(X)\,T))",
            r"a(x) = x_1 + 0.5x_2 - 1.5 + 0.5x_1x_3 + 1[x_4 > 0.5]",
            r"b(x) = 0.8 + 0.4x_2",
            r"p(x) = \text{logistic}(0.6x_1 + 0.4x_2 + 0.3x_4)",
        ),
        covariate_count=10,
        transform_uniforms=ndtri,
        mu0=lambda x: x[:, :2] @ (1, 0.5) - 1.5 + nonlinearity * (0.5 * x[:, 0] * x[:, 2] + (x[:, 3] > 0.5)),
        tau=lambda x: 0.8 + 0.4 * x[:, 1],
        selection=lambda x: x[:, :4] @ (0.6, 0.4, 0, 0.3),
        is_binary=True,
    )


def build_rare_model(nonlinearity: float) -> StructuralModel:
    return StructuralModel(
        description="There are 10 uniform covariates, and only about one row in ten is treated.",
        formulas=(
            r"X \sim U(0,1)^{10}, \quad T \sim \text{Bernoulli}(p(X))",
            OUTCOME_FORMULA,
            r"\mu_0(x) = 2x_1 + 2x_2 + x_3 + 2x_1x_2 + \sin 2\pi x_3",
            r"\tau(x) = 0.5 + x_1",
            r"p(x) = \text{logistic}(1.5x_1 + x_2 - 3.55)",
        ),
        covariate_count=10,
        mu0=lambda x: x[:, :3] @ (2, 2, 1) + nonlinearity * (2 * x[:, 0] * x[:, 1] + np.sin(2 * np.pi * x[:, 2])),
        tau=lambda x: 0.5 + x[:, 0],
        selection=lambda x: x[:, :2] @ (1.5, 1),
        intercept=-3.55,
        ate=1.0,
    )
