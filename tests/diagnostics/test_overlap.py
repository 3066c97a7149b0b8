import numpy as np
import pytest

from dnnate_core.diagnostics.overlap import compute_propensity_histogram


@pytest.mark.parametrize("mirror", [lambda values: values, lambda values: 1 - values])
def test_propensity_histogram_resolves_a_rare_arm(mirror):
    rng = np.random.default_rng(0)
    propensity = rng.uniform(0.004, 0.016, 20_000)
    histogram = compute_propensity_histogram(mirror(1.0 * (rng.random(20_000) < propensity)), mirror(propensity))
    assert histogram["rows"].sum() == 20_000
    assert histogram["share"].max() < 0.15
