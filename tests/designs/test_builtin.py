import numpy as np
import pytest
from scipy.stats import kurtosis, skew

from dnnate_core.designs.design import Design
from dnnate_core.designs.registry import BUILTIN_DESIGNS
from dnnate_core.inference.reference_estimators import estimate_difference_in_means
from dnnate_core.random_streams import RandomStreams


def draw_sample(name, row_count=50_000, **settings):
    return Design(name, **settings).draw(row_count, RandomStreams(0))


def compute_linear_r_squared(sample):
    regressors, mu0 = np.insert(sample.data.covariates, 0, 1, axis=1), sample.true_nuisance.mu0
    return np.var(regressors @ np.linalg.lstsq(regressors, mu0)[0]) / np.var(mu0)


@pytest.mark.parametrize("name", BUILTIN_DESIGNS)
@pytest.mark.parametrize("nonlinearity", [1.0, 3.0])
def test_true_effect_is_the_mean_conditional_effect(name, nonlinearity):
    tau = draw_sample(name, nonlinearity=nonlinearity).true_nuisance.tau
    tolerance = 4 * tau.std() / np.sqrt(len(tau)) + 1e-12
    assert Design(name, nonlinearity=nonlinearity).truth() == pytest.approx(tau.mean(), abs=tolerance)


@pytest.mark.parametrize("name", BUILTIN_DESIGNS)
def test_design_is_confounded_and_has_overlap(name):
    sample = draw_sample(name)
    unadjusted = estimate_difference_in_means(sample.data)
    assert abs(unadjusted.value - Design(name).truth()) > 10 * unadjusted.se
    low, high = np.quantile(sample.true_nuisance.propensity, (0.005, 0.995))
    assert 0.025 < low < high < 0.975


@pytest.mark.parametrize("name", [name for name in BUILTIN_DESIGNS if name != "binary"])
def test_outcome_is_linear_only_without_its_nonlinear_terms(name):
    assert compute_linear_r_squared(draw_sample(name, 5000, nonlinearity=0)) == pytest.approx(1)
    assert compute_linear_r_squared(draw_sample(name, 5000)) < 0.995


def test_skewed_has_a_skewed_a_heavy_tailed_and_a_categorical_covariate():
    covariates = draw_sample("skewed").data.covariates
    assert skew(covariates[:, 0]) > 3
    assert kurtosis(covariates[:, 1]) > 10
    assert covariates[:, 3:7].mean(axis=0) == pytest.approx((0.5, 0.3, 0.15, 0.05), abs=0.01)


def test_unequal_has_twice_the_noise_in_the_treated_arm():
    sample = draw_sample("unequal")
    scaled = sample.true_nuisance.compute_residuals(sample.data) / np.exp(2 * sample.data.covariates[:, 0])
    assert [scaled[sample.data.treatment == arm].std() for arm in (0, 1)] == pytest.approx([0.25, 0.5], rel=0.02)


def test_binary_has_an_outcome_of_zeros_and_ones():
    data = draw_sample("binary").data
    assert (set(data.outcome), data.is_binary) == ({0, 1}, True)


def test_rare_treats_one_row_in_ten():
    assert draw_sample("rare").data.treatment.mean() == pytest.approx(0.1, abs=0.005)
