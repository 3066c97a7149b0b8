from dataclasses import replace

import doubleml
import numpy as np
import pandas as pd
import pytest
from doubleml.utils import DMLDummyClassifier, DMLDummyRegressor, PSProcessorConfig

from dnnate_core.inference.confounding import Sensitivity
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.scores import NuisancePredictions
from tests.synthetic_tables import generate_table, prepare_frame


def fit_doubleml(frame, repeats, estimand):
    mu0, tau, e = (
        np.column_stack([getattr(repeat, name) for repeat in repeats]) for name in ("mu0", "tau", "propensity")
    )
    data = doubleml.DoubleMLData(frame, "y", "t", ["a", "b"])
    if estimand == "overlap":
        model = doubleml.DoubleMLPLR(data, DMLDummyRegressor(), DMLDummyRegressor(), n_rep=len(repeats))
        return model.fit(external_predictions={"t": {"ml_l": mu0 + e * tau, "ml_m": e}})
    model = doubleml.DoubleMLIRM(
        data,
        DMLDummyRegressor(),
        DMLDummyClassifier(),
        n_rep=len(repeats),
        score={"ate": "ATE", "att": "ATTE"}[estimand],
        ps_processor_config=PSProcessorConfig(clipping_threshold=1e-12),
    )
    return model.fit(external_predictions={"t": {"ml_g0": mu0, "ml_g1": mu0 + tau, "ml_m": e}})


@pytest.mark.parametrize("estimand", ["ate", "att", "overlap"])
@pytest.mark.parametrize(("effect", "repeat_count"), [(0.6, 1), (-0.6, 3)])
def test_bounds_and_robustness_values_equal_those_of_doubleml(estimand, effect, repeat_count):
    frame, truth = generate_table(effect=lambda frame: effect)
    rng = np.random.default_rng(1)
    repeats = [
        NuisancePredictions(truth.mu0 + rng.normal(0, 0.3, 1000), truth.tau, truth.propensity ** rng.uniform(0.8, 1.2))
        for _ in range(repeat_count)
    ]
    actual = Sensitivity.from_predictions(prepare_frame(frame).data, repeats, ESTIMANDS[estimand])
    expected = fit_doubleml(frame, repeats, estimand).sensitivity_analysis(0.04, 0.09, level=0.975).sensitivity_params
    assert actual.bounds(0.04, 0.09) == pytest.approx((expected["theta"]["lower"][0], expected["theta"]["upper"][0]))
    assert actual.robustness_value == pytest.approx(expected["rv"][0], abs=1e-4)
    # DoubleML divides the score by its derivative, not by minus that, which reverses its covariance with the bias.
    reversed_covariance = replace(actual, covariances=actual.covariances * [[1, -1], [-1, 1]])
    assert reversed_covariance.interval_robustness_value == pytest.approx(expected["rva"][0], abs=1e-4)


@pytest.mark.parametrize("effect", [-3, 0, 0.5, 50])
def test_bound_is_constant_along_each_contour(effect):
    frame, truth = generate_table(effect=lambda frame: effect)
    sensitivity = Sensitivity.from_predictions(prepare_frame(frame).data, [truth], ESTIMANDS["ate"])
    contours, nearer_zero = pd.DataFrame(sensitivity.compute_contours()), int(sensitivity.estimates[0] < 0)
    assert contours.bound.nunique() >= 1
    bounds = [sensitivity.bounds(row.cf_y, row.cf_d)[nearer_zero] for row in contours.itertuples()]
    np.testing.assert_allclose(bounds, contours.bound, atol=1e-6)
