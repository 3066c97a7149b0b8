"""The second stage, with the true nuisance functions in place of a fit."""

import numpy as np
import pytest

from dnnate_core import InputError
from dnnate_core.designs.design import Design
from dnnate_core.effects.conditional.model import fit_effect_model
from dnnate_core.random_streams import RandomStreams
from tests.synthetic_tables import analyse_frame, generate_table

EFFECTS = {
    "constant": lambda x: np.full(len(x), 2.0),
    "line": lambda x: x[:, 3],
    "step": lambda x: 2.0 * (x[:, 1] > 0.37),
    "corner": lambda x: 3.0 * (x[:, 0] < 0.2) * (x[:, 5] > -0.5),
    "many small lines": lambda x: x.sum(axis=1) / 5,
}


@pytest.mark.parametrize("name", EFFECTS)
def test_effect_model_recovers_the_effect_of_new_rows(name):
    rng = np.random.default_rng(0)
    covariates, new_covariates = rng.normal(size=(2, 3000, 12))
    model = fit_effect_model(covariates, EFFECTS[name](covariates) + 2 * rng.normal(size=3000), np.ones(3000))
    effects = EFFECTS[name](new_covariates)
    assert np.sqrt(np.mean((model.predict(new_covariates) - effects) ** 2)) < 0.1 + 0.2 * effects.std()


def test_effect_model_does_not_depend_on_units():
    rng = np.random.default_rng(1)
    covariates, scales = rng.normal(size=(500, 3)), np.array([1e-6, 1, 1e9])
    scores, weights = covariates[:, 0] + rng.normal(size=500), rng.uniform(1, 2, 500)
    expected = fit_effect_model(covariates, scores, weights).predict(covariates)
    actual = fit_effect_model(covariates * scales, 100 * scores + 7, 3 * weights).predict(covariates * scales)
    np.testing.assert_allclose(actual, 100 * expected + 7, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("scores", [np.full(40, 3.0), np.arange(40.0)], ids=["constant", "varying"])
@pytest.mark.parametrize(
    "column", [np.zeros(40), np.arange(40) == 0, np.arange(40) % 2], ids=["constant", "rare", "binary"]
)
def test_effect_model_is_finite_on_degenerate_samples(column, scores):
    covariates = column.astype(float)[:, None]
    assert fit_effect_model(covariates, scores, np.ones(40)).predict(covariates).mean() == pytest.approx(scores.mean())


def test_heterogeneity_is_detected_and_attributed_to_its_covariate():
    frame, true_nuisance = generate_table(4000, selection=0.5, effect=lambda frame: 1 + 1.5 * (frame.zone == "S"))
    heterogeneity = analyse_frame(frame, true_nuisance).heterogeneity
    assert heterogeneity.p_value < 0.001
    assert tuple(heterogeneity.drivers.iloc[0]) == ("zone", pytest.approx(1, abs=0.05))
    assert list(heterogeneity.calibration["realised"].iloc[[0, -1]]) == pytest.approx([1, 2.5], abs=0.3)
    curve = heterogeneity.targeting_curve.set_index("share")["gain"]
    assert list(curve.iloc[[0, 7, -1]]) == pytest.approx([0, 1.5 * (1 / 3) * (2 / 3), 0], abs=0.06)


def test_heterogeneity_test_holds_its_level_under_a_constant_effect():
    p_values = [analyse_frame(*generate_table(400, seed, selection=0.5)).heterogeneity.p_value for seed in range(40)]
    assert np.mean(np.array(p_values) < 0.05) <= 0.1
    assert np.mean(p_values) == pytest.approx(0.5, abs=0.1)


def test_held_out_outcomes_do_not_change_the_model():
    frame, true_nuisance = generate_table(600, selection=0.5, effect=lambda frame: frame.b)
    original = analyse_frame(frame, true_nuisance).heterogeneity
    changed = analyse_frame(frame.assign(y=frame.y + original.is_held_out * frame.t), true_nuisance).heterogeneity
    assert original.is_held_out.mean() == 0.25
    np.testing.assert_array_equal(changed.effects, original.effects)


def test_heterogeneity_needs_a_covariate():
    with pytest.raises(InputError, match="at least one covariate"):
        analyse_frame(*generate_table(), covariates=[]).learn_policy()


@pytest.mark.parametrize(("name", "seed"), [("thresholds", 1), ("thresholds", 2), ("interactions", 1)])
def test_effect_model_separates_two_steps_and_finds_a_factor_without_a_main_effect(name, seed):
    sample = Design(name).draw(5000, RandomStreams(100, seed))
    covariates, effects = sample.data.covariates, sample.true_nuisance.tau
    scores = effects + np.random.default_rng(seed).normal(size=5000)
    model = fit_effect_model(covariates, scores, np.ones(5000))
    assert np.mean((model.predict(covariates) - effects) ** 2) < 0.025
