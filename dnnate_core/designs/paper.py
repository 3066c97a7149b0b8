"""The designs of the supplement to Farrell, Liang and Misra (2021), with the authors' own coefficients."""

from dataclasses import dataclass

import numpy as np

from dnnate_core.array_types import FloatArray
from dnnate_core.designs.structural_model import StructuralModel


@dataclass(frozen=True)
class QuadraticFunction:
    """c + a'x + b'phi(x). With b as an upper triangle, the last term is x'Bx, so phi is never built."""

    c: float
    a: FloatArray
    b: FloatArray | None

    def __call__(self, x: FloatArray) -> FloatArray:
        return self.c + x @ self.a + (0 if self.b is None else np.einsum("ij,ij->i", x @ self.b, x))

    def compute_mean(self) -> float:
        """On the unit cube, E x = 1/2, E x^2 = 1/3 and E x_i x_j = 1/4."""
        return float(self.c + self.a.sum() / 2 + (0 if self.b is None else self.b.sum() / 4 + np.trace(self.b) / 12))


def build_paper_model(d: int, model: str, propensity: str, nonlinearity: float) -> StructuralModel:
    is_nonlinear, is_logistic = model == "nonlinear", propensity == "logistic"

    def build_triangle(values: FloatArray) -> FloatArray:
        matrix = np.zeros((d, d))
        matrix[np.triu_indices(d)] = nonlinearity * values
        return matrix

    # These generators, seeds and this order of draws give the coefficients of the authors' program.
    rng, term_count = np.random.RandomState(63), d * (d + 1) // 2
    tau = QuadraticFunction(
        -0.05, rng.uniform(0.1, 0.22, d), build_triangle(rng.uniform(-0.05, 0.06, term_count)) if is_nonlinear else None
    )
    mu0 = QuadraticFunction(
        0.09, rng.normal(0.3, 0.7, d), build_triangle(rng.normal(0.01, 0.3, term_count)) if is_nonlinear else None
    )
    a_p = np.random.RandomState(72).uniform(-0.55, 0.55, 20)[:d] * is_logistic

    shape = "quadratic in them, with every square and product" if is_nonlinear else "linear in them"
    assignment = f"depends mildly on the first {len(a_p)} covariates" if is_logistic else "is decided by a coin toss"
    b_mu, b_tau = (rf" + b_\{name}'\varphi(x)" if is_nonlinear else "" for name in ("mu", "tau"))
    return StructuralModel(
        description=f"There are {d} uniform covariates. The outcome and the effect are {shape}. "
        f"Treatment {assignment}.",
        formulas=(
            rf"X \sim U(0,1)^{{{d}}}, \quad T \sim \text{{Bernoulli}}(p(X))",
            r"Y = \mu_0(X) + \tau(X)\,T + N(0,1)",
            rf"\mu_0(x) = 0.09 + a_\mu'x{b_mu}",
            rf"\tau(x) = -0.05 + a_\tau'x{b_tau}",
            *([r"\varphi(x) = (x_i x_j)_{i \le j}"] if is_nonlinear else []),
            rf"p(x) = \text{{logistic}}(0.09 + a_p'x_{{1:{len(a_p)}}})" if is_logistic else "p(x) = 0.5",
        ),
        covariate_count=d,
        mu0=mu0,
        tau=tau,
        selection=lambda x: x[:, : len(a_p)] @ a_p,
        intercept=0.09 * is_logistic,
        is_linear=not is_nonlinear,
        is_randomised=not is_logistic,
        ate=tau.compute_mean(),
    )
