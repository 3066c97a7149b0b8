"""The precomputed rows, and their link to the code that computes replications now."""

import numpy as np
import pandas as pd
import pytest

from dnnate_core.protocols.registry import get_protocol_versions
from dnnate_core.protocols.rivals import RIVAL_NAMES
from dnnate_core.simulation import precomputed
from dnnate_core.simulation.grid import build_cell
from dnnate_core.simulation.replication import Task, run_tasks
from scripts.precompute import COLLECTIONS

MIN_REPLICATIONS = {"paper": 1000, "crossfit": 1000, "lessons": 200, "regularisation": 100}
MIN_REPLICATIONS |= {"ols": 1000, "rivals": 100, "comparison": 30}
# Training is chaotic, so another processor converges to other weights. The tolerance is in standard errors of one
# estimate, and is halfway to the smallest bias that must be detected.
MAX_MEAN_DRIFT = 0.25
RECOMPUTED_CELLS = {
    "constant": (build_cell(), 8),
    "logistic": (build_cell(model="nonlinear", propensity="logistic", architecture=2), 8),
    "pruned": (build_cell(d=100, architecture=3), 8),
    "crossfit": (build_cell(protocol="crossfit"), 3),
    **{name: (build_cell(protocol=name, propensity="logistic"), 1) for name in RIVAL_NAMES},
}


@pytest.fixture(scope="module", params=RECOMPUTED_CELLS)
def paired_rows(request):
    """The first replications of a cell as the code computes them, and as they are precomputed."""
    cell, count = RECOMPUTED_CELLS[request.param]
    actual = pd.DataFrame(row.measures for row in run_tasks(Task(cell, index) for index in range(count)))
    return actual, precomputed.load_rows(cell.key).head(count).reset_index(drop=True)


def has_drifted(actual, expected):
    return abs(np.mean((actual["estimate"] - expected["estimate"]) / expected["se"])) > MAX_MEAN_DRIFT


@pytest.mark.parametrize("name", COLLECTIONS)
def test_collection_has_every_cell_and_its_provenance(name):
    for cell in COLLECTIONS[name]():
        indices = precomputed.load_rows(cell.key)["replication"].tolist()
        assert indices == list(range(max(MIN_REPLICATIONS[name], len(indices)))), cell
    provenance = pd.read_parquet(precomputed.DATA_DIRECTORY / f"{name}.parquet").attrs
    assert provenance["protocols"].items() <= get_protocol_versions().items()
    assert name in provenance["command"]
    assert "tensorflow" in provenance["libraries"]


def test_recomputed_rows_match_the_precomputed_rows(paired_rows):
    actual, expected = paired_rows
    sample_columns = ["difference", "difference_se", "oracle", "oracle_se"]
    np.testing.assert_allclose(actual[sample_columns], expected[sample_columns], rtol=1e-6)
    curvature_columns = ["curvature", "curvature_se"]
    np.testing.assert_allclose(actual[curvature_columns], expected[curvature_columns], rtol=1e-6, atol=1e-12)
    np.testing.assert_allclose(actual["se"], expected["se"], rtol=0.05)
    assert not has_drifted(actual, expected)


@pytest.mark.parametrize("bias", [-0.5, 0.5])
def test_drift_check_detects_a_bias_of_half_a_standard_error(paired_rows, bias):
    actual, expected = paired_rows
    assert has_drifted(actual.assign(estimate=actual["estimate"] + bias * actual["se"]), expected)
