import numpy as np
import pytest
from scipy.stats import skew

from dnnate_core.designs.plasmode import PlasmodeDesign
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.scores import NuisancePredictions
from dnnate_core.random_streams import RandomStreams
from tests.synthetic_tables import generate_table, prepare_frame


def test_plasmode_preserves_covariates_and_skewness_under_a_constant_effect():
    frame, truth = generate_table(5000, effect=lambda f: 2 + f.b)
    data = prepare_frame(frame.assign(y=frame.y + np.random.default_rng(1).exponential(3, 5000) - 3)).data
    sample = PlasmodeDesign.from_predictions(data, truth, 2.0).draw(5000, RandomStreams(0, 1))
    assert sample.data.covariates is data.covariates
    assert (sample.data.treatment != data.treatment).mean() > 0.3
    assert set(sample.true_nuisance.tau) == {2}
    assert skew(sample.true_nuisance.compute_residuals(sample.data)) > 1


@pytest.mark.parametrize("scale", [1, 100])
def test_plasmode_with_a_binary_outcome_has_the_given_effect(scale):
    frame, truth = generate_table(20_000)
    mu0, tau = np.where(frame.b > 0, 0.9, 0.1), np.where(frame.b > 0, 0.05, 0.6)
    data = prepare_frame(frame.assign(y=scale * (np.random.default_rng(1).random(20_000) < mu0 + tau * frame.t))).data
    predictions = NuisancePredictions(scale * mu0, scale * tau, truth.propensity)
    sample = PlasmodeDesign.from_predictions(data, predictions, 0.3 * scale).draw(20_000, RandomStreams(0, 1))
    assert set(sample.data.outcome) == {0, scale}
    estimate = ESTIMANDS["ate"].compute_score(sample.data, sample.true_nuisance).value
    assert estimate / scale == pytest.approx(0.3, abs=0.025)
