from dataclasses import replace

import numpy as np
import pytest

from dnnate_core.analysis.checks import check_table
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.diagnostics.balance import check_balance, compute_imbalance_p_values
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.findings import Severity
from tests.synthetic_tables import generate_table, prepare_frame


def prepare_experiment(frame, truth):
    table = prepare_frame(frame)
    return replace(table, data=replace(table.data, known_propensity=truth.propensity))


def test_balance_test_refuses_a_covariate_that_follows_the_treatment():
    frame, truth = generate_table(selection=0)
    frame["clicks"] = 0.5 * frame.t + np.random.default_rng(1).normal(size=1000)
    with pytest.raises(RefusalError) as refusal:
        check_table(prepare_experiment(frame, truth))
    assert (refusal.value.findings[0].code, refusal.value.covariates) == (DiagnosticCode.IMBALANCE, ("clicks",))


def test_balance_p_values_are_uniform_under_a_propensity_that_varies():
    tables = [prepare_experiment(*generate_table(400, seed)) for seed in range(60)]
    assert np.mean([compute_imbalance_p_values(table)["a"] for table in tables]) == pytest.approx(0.5, abs=0.11)
    assert all(check_balance(table)[0].severity is not Severity.ERROR for table in tables)
