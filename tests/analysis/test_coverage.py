from dataclasses import replace

import numpy as np
import pytest

from dnnate_core.analysis import coverage
from dnnate_core.analysis.coverage import CheckedProtocol, CoverageResult, start_coverage_check
from dnnate_core.execution.executor import Job
from dnnate_core.reporting.analysis_sections import build_coverage_section
from dnnate_core.simulation.metrics import CoverageVerdict, classify_coverage
from tests.synthetic_tables import analyse_frame, build_fit, generate_table


def submit_inline(function, *arguments):
    job = Job()
    job.complete(function(lambda progress: setattr(job, "progress", progress), *arguments))
    return job


def run_check(analysis, replication_count, job_count=1):
    return CoverageResult.from_run(start_coverage_check(submit_inline, analysis, 0, replication_count, job_count))


@pytest.mark.parametrize(("adjusts", "expected"), [(True, CoverageVerdict.NOMINAL), (False, CoverageVerdict.BELOW)])
def test_coverage_check_distinguishes_a_valid_method_from_a_biased_one(monkeypatch, adjusts, expected):
    frame, truth = generate_table(300, selection=0.7)
    biased = replace(truth, mu0=truth.mu0 - 2 * frame.a.to_numpy(), propensity=np.full(300, 0.5))
    monkeypatch.setattr(CheckedProtocol, "fit", lambda _, data, __: build_fit(data, truth if adjusts else biased))
    monkeypatch.setattr(coverage, "check_fit", lambda *_: [])
    assert classify_coverage(run_check(analyse_frame(frame, truth), 60).summary) is expected


def test_refusals_are_counted_and_independent_of_the_job_count(monkeypatch):
    frame, truth = generate_table(300, selection=0.2, intercept=-2.8)
    monkeypatch.setattr(CheckedProtocol, "fit", lambda _, data, __: build_fit(data, truth))
    one, three = (run_check(analyse_frame(frame, truth, estimand="att"), 20, job_count) for job_count in (1, 3))
    assert 0 < one.summary["refused"] == one.rows["estimate"].isna().sum() < 20
    assert (one.summary["replications"], one.summary["failed"]) == (20, 0)
    assert list(one.rows["replication"]) == list(range(20))
    np.testing.assert_array_equal(one.rows["estimate"], three.rows["estimate"])
    assert len(build_coverage_section(one.rows, one.summary).charts) == 2
