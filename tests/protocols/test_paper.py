import gc
import pickle
from dataclasses import astuple

import numpy as np
import pytest

from dnnate_core.designs.design import Design
from dnnate_core.protocols.paper import training
from dnnate_core.protocols.paper.protocol import PaperProtocol
from dnnate_core.random_streams import RandomStreams

STREAMS = RandomStreams(0)
PROTOCOL = PaperProtocol(architecture=(8, 8))
CONFOUNDED_DESIGN = Design(d=3, propensity="logistic", selection=10)


def test_split_keeps_nine_tenths_of_each_arm_for_training():
    treatment = np.repeat([0.0, 1.0], [800, 200])
    training_rows, validation_rows = training.split_rows(treatment, STREAMS)
    assert sorted([*training_rows, *validation_rows]) == list(range(1000))
    assert (len(training_rows), treatment[training_rows].sum()) == (900, 180)


def test_propensity_is_treated_share_if_randomised_and_otherwise_learnt():
    data = Design(d=3).draw(3000, STREAMS).data
    np.testing.assert_allclose(PROTOCOL.fit(data, STREAMS).repeats[0].propensity, data.treatment.mean())

    sample = CONFOUNDED_DESIGN.draw(3000, STREAMS)
    propensity = PaperProtocol(architecture=(8, 8), clip=0.2).fit(sample.data, STREAMS).repeats[0].propensity
    assert np.corrcoef(propensity, sample.true_nuisance.propensity)[0, 1] > 0.9
    assert np.minimum(propensity, 1 - propensity).min() == pytest.approx(0.2)


@pytest.mark.parametrize("design", [Design(d=3), CONFOUNDED_DESIGN])
def test_pickled_model_reproduces_predictions(design):
    data = design.draw(3000, STREAMS).data
    nuisance_fit = pickle.loads(pickle.dumps(PROTOCOL.fit(data, STREAMS)))
    actual, expected = nuisance_fit.predict(data.covariates), nuisance_fit.repeats[0]
    np.testing.assert_allclose(astuple(actual), astuple(expected), atol=1e-4)


def test_propensity_network_is_shared_for_same_data_and_streams_until_data_is_freed():
    def fit_propensity(protocol, streams):
        return protocol.fit(data, streams).models[0][0].propensity

    gc.collect()
    data, initial_count = CONFOUNDED_DESIGN.draw(3000, STREAMS).data, len(training._trainers)
    network = fit_propensity(PROTOCOL, STREAMS)
    assert fit_propensity(PaperProtocol(architecture=(8, 8), clip=0.1), STREAMS) is network
    assert fit_propensity(PROTOCOL, RandomStreams(1)) is not network
    data = None
    assert len(training._trainers) == initial_count


def test_dead_network_is_restarted_unless_regularised():
    def collect_measures(l2):
        # A chain of single ReLU units is often dead at initialisation.
        protocol = PaperProtocol(architecture=(1, 1), patience=3, l2=l2)
        all_streams = [RandomStreams(0, index) for index in range(25)]
        return [protocol.fit(Design(d=3).draw(300, streams).data, streams).measures for streams in all_streams]

    unpenalised, penalised = collect_measures(0.0), collect_measures(1e-9)
    assert all(measures["restarts"] == 0 for measures in penalised)
    assert all(measures["restarts"] == training.MAX_RESTARTS for measures in unpenalised if measures["dead"])
    assert sum(measures["dead"] for measures in unpenalised) < sum(measures["dead"] for measures in penalised) / 2
