"""Other methods' estimates beside the main one."""

import json
from dataclasses import replace

import numpy as np
import pytest

from dnnate_core import InputError, estimate
from dnnate_core.analysis.cross_checks import parse_cross_checks
from dnnate_core.effects.cross_checks import CrossCheck, run_cross_checks
from dnnate_core.effects.fitted_effect import Interval
from dnnate_core.protocols.least_squares import estimate_least_squares
from dnnate_core.reporting.cross_checks import describe_cross_checks
from tests.synthetic_tables import analyse_frame, generate_table


def test_every_analysis_has_least_squares_in_its_summary_and_its_json():
    analysis = analyse_frame(*generate_table())
    expected = estimate_least_squares(analysis.table.data, analysis.target)
    (record,) = json.loads(json.dumps(analysis.to_dict()))["cross_checks"]
    assert (record["protocol"], record["estimate"], record["se"]) == ("ols", expected.value, expected.se)
    assert describe_cross_checks(analysis.interval, analysis.cross_checks) in analysis.summary()
    assert "--cross-check" not in analysis.command()


def test_failed_cross_check_is_reported_with_its_cause_and_escaped():
    def raise_error(data, rng):
        raise ValueError("<b>no</b>")

    analysis = analyse_frame(*generate_table())
    protocols = parse_cross_checks([raise_error, lambda data, rng: (np.nan, 1)])
    checks = run_cross_checks(lambda _: None, analysis.table, protocols, analysis.target, seed=0)
    assert [check.interval for check in checks] == [None, None]
    html = replace(analysis, cross_checks=checks).report()
    assert "raise_error gives no estimate. ValueError: &lt;b&gt;no" in html
    assert "not finite" in html


@pytest.mark.parametrize(("value", "se", "agrees"), [(2.9, 0.1, True), (3.1, 0.1, False), (3.1, 2.0, True)])
def test_agreement_is_judged_by_the_larger_standard_error(value, se, agrees):
    check = CrossCheck("ols", Interval(value, se, value - 2 * se, value + 2 * se))
    assert describe_cross_checks(Interval(1, 1, -1, 3), [check]).endswith("which agrees.") is agrees


def test_estimate_runs_the_requested_cross_checks():
    def count_rows(data, rng):
        return data.row_count, 1

    frame = generate_table()[0]
    options = {"treatment": "t", "outcome": "y", "all_covariates": True, "workers": 2}
    with pytest.raises(InputError, match="cross_check must be one of ols, lasso, boosting"):
        estimate(frame, cross_check="paper", **options)
    result = estimate(frame, cross_check=["lasso", "ols", count_rows], **options)
    intervals = {check.protocol: check.interval for check in result.cross_checks}
    assert list(intervals) == ["ols", "lasso", "count_rows"]
    assert intervals["lasso"].estimate == pytest.approx(result.estimate, abs=result.se)
    assert intervals["count_rows"].estimate == result.n
    assert result.command().endswith("--cross-check lasso")
