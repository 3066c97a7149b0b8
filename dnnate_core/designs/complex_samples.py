"""The built-in designs whose rows are clustered, weighted or incomplete, on which the naive interval fails."""

import numpy as np
from scipy.special import expit, ndtri

from dnnate_core.designs.builtin import OUTCOME_FORMULA
from dnnate_core.designs.sampling import Clustering, Oversampling
from dnnate_core.designs.structural_model import StructuralModel


def build_clustered_model(nonlinearity: float) -> StructuralModel:
    return StructuralModel(
        description="Rows come in clusters of unequal size, 20 on average, like pupils in classes. Whole clusters are "
        "treated, and share 2 of the 5 uniform covariates and 30% of the noise's variance.",
        formulas=(
            r"X_{1:2} \sim U(0,1)^2 \text{ and } T \sim \text{Bernoulli}(p(X)) \text{ for each cluster } g",
            r"X_{3:5} \sim U(0,1)^3 \text{ for each row}",
            r"Y = \mu_0(X) + \tau(X)\,T + \sqrt{0.3}\,N_g(0,1) + \sqrt{0.7}\,N(0,1)",
            r"\mu_0(x) = 2x_1 + x_2 + 2x_3 + x_4 + x_1x_3",
            r"\tau(x) = 0.5 + x_3",
            r"p(x) = \text{logistic}(1.5x_1 + 0.5x_2 - 1)",
        ),
        covariate_count=5,
        mu0=lambda x: x[:, :4] @ (2, 1, 2, 1) + nonlinearity * x[:, 0] * x[:, 2],
        tau=lambda x: 0.5 + x[:, 2],
        selection=lambda x: x[:, :2] @ (1.5, 0.5),
        intercept=-1.0,
        ate=1.0,
        clustering=Clustering(mean_size=20, size_spread=0.5, shared_covariate_count=2, noise_correlation=0.3),
    )


def build_weighted_model(nonlinearity: float) -> StructuralModel:
    return StructuralModel(
        description="A survey with 5 uniform covariates. A fifth of the population has a larger effect and supplies "
        "60% of the rows, so the sample's effect is not the population's.",
        formulas=(
            r"X \sim U(0,1)^5 \text{ in the population}, \quad s = 1[x_1 < 0.2]",
            r"P(s = 1) = 0.6 \text{ in the sample}, \quad w = s / 3 + 2\,(1 - s)",
            OUTCOME_FORMULA,
            r"\mu_0(x) = 2x_1 + 2x_2 + x_3 + 2x_2x_3",
            r"\tau(x) = 0.3 + s + x_2",
            r"p(x) = \text{logistic}(x_1 + 2x_2 - 1.3)",
        ),
        covariate_count=5,
        mu0=lambda x: x[:, :3] @ (2, 2, 1) + nonlinearity * 2 * x[:, 1] * x[:, 2],
        tau=lambda x: 0.3 + (x[:, 0] < 0.2) + x[:, 1],
        selection=lambda x: x[:, :2] @ (1, 2),
        intercept=-1.3,
        ate=1.0,
        oversampling=Oversampling(population_share=0.2, sample_share=0.6),
    )


def build_dropout_model(nonlinearity: float) -> StructuralModel:
    return StructuralModel(
        description="There are 5 normal covariates, and a third of the outcomes are missing. The rows with the "
        "largest effect drop out most, so the complete rows understate it.",
        formulas=(
            r"X \sim N(0, I_5), \quad T \sim \text{Bernoulli}(p(X))",
            OUTCOME_FORMULA,
            r"\mu_0(x) = x_1 + x_2 + 0.5x_3 + \tanh 2x_1",
            r"\tau(x) = 1 + x_1",
            r"p(x) = \text{logistic}(0.3x_1 + 0.5x_2)",
            r"P(Y \text{ is observed}) = 0.2 + 0.8\,\text{logistic}(0.8 - 1.5x_1 - 0.5T)",
        ),
        covariate_count=5,
        transform_uniforms=ndtri,
        mu0=lambda x: x[:, :3] @ (1, 1, 0.5) + nonlinearity * np.tanh(2 * x[:, 0]),
        tau=lambda x: 1 + x[:, 0],
        selection=lambda x: x[:, :2] @ (0.3, 0.5),
        ate=1.0,
        response=lambda x, arm: 0.2 + 0.8 * expit(0.8 - 1.5 * x[:, 0] - 0.5 * arm),
    )
