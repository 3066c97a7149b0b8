import numpy as np
import pytest

from dnnate_core import InputError
from dnnate_core.designs.design import Design
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.reference_estimators import estimate_difference_in_means
from dnnate_core.random_streams import RandomStreams


def estimate_oracle(sample, name="ate"):
    return ESTIMANDS[name].compute_score(sample.data, sample.true_nuisance).estimate


@pytest.mark.parametrize(
    ("d", "model", "effect", "lengths"),
    [
        (20, "linear", 1.4953993311, (0.0788, 0.0798)),
        (20, "nonlinear", 1.8117745954, (0.0793, 0.0802)),
        (100, "linear", 8.1361978418, (0.0807, 0.0816)),
        (100, "nonlinear", 14.8037679705, (0.0944, 0.0952)),
    ],
)
def test_paper_designs_have_the_authors_effects_and_efficiency_bounds(d, model, effect, lengths):
    for propensity, length in zip(("constant", "logistic"), lengths, strict=True):
        design = Design(d=d, model=model, propensity=propensity)
        oracle = estimate_oracle(design.draw(90_000, RandomStreams(1)))
        assert design.truth() == pytest.approx(effect, abs=1e-9)
        assert oracle.value == pytest.approx(effect, abs=4 * oracle.se)
        assert 3 * (oracle.high - oracle.low) == pytest.approx(length, rel=0.01)


@pytest.mark.parametrize("name", ["att", "overlap"])
def test_weighted_effects_agree_with_a_large_sample(name):
    design = Design("confounded", selection=2, share_treated=0.2)
    sample = design.draw(400_000, RandomStreams(2))
    oracle = estimate_oracle(sample, name)
    assert sample.data.treatment.mean() == pytest.approx(0.2, abs=0.003)
    assert oracle.value == pytest.approx(design.truth(name), abs=4 * oracle.se)
    assert abs(oracle.value - design.truth("ate")) > 6 * oracle.se


def test_settings_are_compared_on_common_random_numbers():
    first, second = (Design(noise=noise).draw(100, RandomStreams(3, 7)) for noise in (1, 2))
    np.testing.assert_array_equal(first.data.covariates, second.data.covariates)
    np.testing.assert_array_equal(first.data.treatment, second.data.treatment)
    first_noise, second_noise = (sample.true_nuisance.compute_residuals(sample.data) for sample in (first, second))
    np.testing.assert_allclose(2 * first_noise, second_noise)


def test_hidden_confounder_biases_the_difference_in_means_but_not_the_oracle():
    design = Design(confounder=1)
    sample = design.draw(50_000, RandomStreams(4))
    assert estimate_difference_in_means(sample.data).value > design.truth() + 0.6
    assert estimate_oracle(sample).value == pytest.approx(design.truth(), abs=0.04)


@pytest.mark.parametrize("call", [lambda: Design("unknown"), lambda: Design(d=0), lambda: Design().truth("median")])
def test_design_rejects_invalid_arguments(call):
    with pytest.raises(InputError, match="must be"):
        call()


@pytest.mark.parametrize(("name", "effect"), [("paper", 0), ("sparse", -0.3), ("binary", 0), ("binary", 0.4)])
def test_effect_setting_shifts_tau_to_that_average_and_changes_nothing_else(name, effect):
    design = Design(name, effect=effect)
    shifted, original = (each.draw(100_000, RandomStreams(5)) for each in (design, Design(name)))
    assert design.truth() == effect
    assert shifted.true_nuisance.tau.mean() == pytest.approx(effect, abs=0.005)
    np.testing.assert_array_equal(shifted.true_nuisance.mu0, original.true_nuisance.mu0)
    np.testing.assert_array_equal(shifted.data.treatment, original.data.treatment)
    for estimand in ESTIMANDS:
        oracle = estimate_oracle(shifted, estimand)
        assert oracle.value == pytest.approx(design.truth(estimand), abs=4 * oracle.se)


def test_effect_setting_rejects_a_difference_that_a_binary_outcome_cannot_have():
    with pytest.raises(InputError, match=r"effect must be between -0\.\d+ and 0\.\d+"):
        Design("binary", effect=0.9)
