import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from dnnate_core.diagnostics.category_codes import check_category_codes
from tests.synthetic_tables import prepare_frame


def find_code_columns(compute_shifts, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 60, 1500)
    shift = compute_shifts(rng)[codes]
    treatment = rng.random(1500) < expit(0.8 * shift)
    frame = pd.DataFrame({"store": 100 + codes, "t": treatment, "y": shift + treatment + rng.normal(size=1500)})
    return [finding.columns for finding in check_category_codes(prepare_frame(frame))]


def test_category_codes_with_arbitrary_effects_are_asked_about():
    assert [find_code_columns(lambda rng: rng.normal(size=60), seed) for seed in range(10)] == [[("store",)]] * 10


@pytest.mark.parametrize("shifts", [np.zeros(60), np.linspace(-3, 3, 60), 2.0 * (np.arange(60) > 40)])
def test_category_codes_are_not_suspected_of_a_trend_or_a_step(shifts):
    assert not any(find_code_columns(lambda _: shifts, seed) for seed in range(10))
