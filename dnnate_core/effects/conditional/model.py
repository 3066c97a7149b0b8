"""A Bayesian regression of doubly robust scores on the covariates, whose prediction is the conditional effect.

It is a sum of single effects (Wang, Sarkar, Carbonetto and Stephens, 2020). Each single effect is one unknown term
among many candidates. The posterior mean averages over them, so it shrinks to a constant where the scores support
none. A ridge component takes the many small linear effects that no single term could show.
"""

from dataclasses import dataclass, replace
from itertools import product
from operator import itemgetter

import numpy as np
from scipy.special import softmax

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.effects.conditional.binning import QuantileBinner
from dnnate_core.effects.conditional.terms import CandidateTerms, LookupTables
from dnnate_core.inference.covariance import compute_covariance

SINGLE_EFFECT_COUNT, SWEEP_COUNT = 5, 4
# The prior probability that a single effect is zero, and that the ridge component is.
SINGLE_NULL_PRIOR, RIDGE_NULL_PRIOR = 0.4, 0.5
# Equally likely prior standard deviations of a component, as shares of the target's.
PRIOR_SCALES = np.array([0.05, 0.12, 0.3])
# The fitted noise scale is kept above this share of its mean, which bounds the weights.
MIN_RELATIVE_SCALE = 0.7


@dataclass(frozen=True, eq=False)
class EffectModel:
    """A fitted conditional effect. Construct it with `fit_effect_model`."""

    binner: QuantileBinner
    tables: LookupTables

    def predict(self, covariates: FloatArray) -> FloatArray:
        return self.tables.evaluate(self.binner.transform(covariates))


def fit_effect_model(
    covariates: FloatArray, scores: FloatArray, weights: FloatArray, cluster_ids: IndexArray | None = None
) -> EffectModel:
    """Regress `scores` on `covariates`.

    Args:
        covariates: A matrix of rows x features.
        scores: Each row's score, whose conditional mean is the conditional effect.
        weights: The precision of each score if the outcome's noise had a constant variance, on any scale.
        cluster_ids: Each row's cluster, or None.
    """
    binner = QuantileBinner.fit(covariates)
    bins = binner.transform(covariates)
    # The same regression first finds where the scores are noisy, so that those rows count less.
    deviations = np.abs(scores - np.average(scores, weights=weights)) * np.sqrt(weights)
    scales = _fit_tables(covariates, bins, deviations, np.ones(len(scores)), cluster_ids, sweep_count=1).evaluate(bins)
    precisions = weights / scales.clip(MIN_RELATIVE_SCALE * scales.mean()) ** 2 if scales.mean() > 0 else weights
    tables = _fit_tables(covariates, bins, scores, precisions, cluster_ids, SWEEP_COUNT)
    # Where the effect varies with the noise, the precisions would pull the level towards that of the quiet rows.
    offset = float(np.average(scores - tables.evaluate(bins), weights=weights))
    return EffectModel(binner, replace(tables, intercept=tables.intercept + offset))


def _fit_tables(
    covariates: FloatArray,
    bins: IndexArray,
    target: FloatArray,
    weights: FloatArray,
    cluster_ids: IndexArray | None,
    sweep_count: int,
) -> LookupTables:
    weights = weights / weights.sum()
    mean = float(weights @ target)
    terms = CandidateTerms(covariates, bins, weights, target - mean)
    # A product that is chosen first can hide two steps, and two steps a product, so both starts are tried.
    fits = (
        _run_sweeps(terms, target - mean, weights, cluster_ids, [with_products, *[True] * (sweep_count - 1)])
        for with_products in ((True, False) if sweep_count > 1 else (True,))
    )
    _, total = min(fits, key=itemgetter(0))
    return terms.build_tables(total, intercept=mean - float(weights @ terms.evaluate(total)))


def _run_sweeps(
    terms: CandidateTerms,
    target: FloatArray,
    weights: FloatArray,
    cluster_ids: IndexArray | None,
    allows_products: list[bool],
) -> tuple[float, FloatArray]:
    """Update each component on the residuals of the others, once for each item of `allows_products`.

    Returns:
        The mean squared residual, and the sum of the components' entries.
    """
    residuals, prior_variances = target.copy(), PRIOR_SCALES**2 * float(weights @ target**2)
    component_count = SINGLE_EFFECT_COUNT + 1
    entries, fitted = np.zeros((component_count, terms.entry_count)), np.zeros((component_count, len(target)))
    for with_products, index in product(allows_products, range(len(entries))):
        # The sampling variance of a standardised term's slope is about that of a mean.
        if not (variance := compute_covariance(residuals, weights, cluster_ids).item()) > 0:
            break
        residuals += fitted[index]
        arguments = terms, terms.sum_by_entry(weights * residuals), variance, prior_variances
        is_ridge = index == SINGLE_EFFECT_COUNT
        entries[index] = _fit_ridge(*arguments) if is_ridge else _fit_single_effect(*arguments, with_products)
        values = terms.evaluate(entries[index])
        fitted[index] = values - weights @ values
        residuals -= fitted[index]
    return float(weights @ residuals**2), entries.sum(axis=0)


def _fit_single_effect(
    terms: CandidateTerms, totals: FloatArray, variance: float, prior_variances: FloatArray, with_products: bool
) -> FloatArray:
    """Return the posterior mean if at most one candidate has a nonzero slope."""
    slopes = terms.compute_slopes(totals)
    shrinkage = (prior_variances / (prior_variances + variance))[:, None]
    log_bayes_factors = (
        shrinkage * slopes**2 / variance + np.log(variance / (prior_variances + variance))[:, None]
    ) / 2
    log_odds = log_bayes_factors + terms.log_priors + np.log((1 / SINGLE_NULL_PRIOR - 1) / len(prior_variances))
    if not with_products:
        log_odds[:, terms.is_product] = -np.inf
    probabilities = softmax(np.append(log_odds, 0.0))[:-1].reshape(log_odds.shape)
    return terms.combine_terms((shrinkage * probabilities).sum(axis=0) * slopes)


def _fit_ridge(terms: CandidateTerms, totals: FloatArray, variance: float, prior_variances: FloatArray) -> FloatArray:
    """Return the posterior mean if the columns' linear slopes share a normal prior."""
    eigenvalues, eigenvectors = terms.line_eigensystem
    moments = eigenvectors.T @ terms.compute_line_moments(totals)
    slope_variances = np.append(0.0, prior_variances)[:, None] / len(moments)
    gains = slope_variances / (slope_variances * eigenvalues + variance)
    log_bayes_factors = (gains * moments**2 / variance - np.log1p(slope_variances * eigenvalues / variance)).sum(1) / 2
    priors = [RIDGE_NULL_PRIOR, *[(1 - RIDGE_NULL_PRIOR) / len(prior_variances)] * len(prior_variances)]
    return terms.combine_lines(eigenvectors @ (softmax(log_bayes_factors + np.log(priors)) @ gains * moments))
