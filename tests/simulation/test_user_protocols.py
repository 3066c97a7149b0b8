"""Users' protocols through `simulate`, the command and the store."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from dnnate_core import InputError, SklearnProtocol, simulate
from dnnate_core.protocols.user import resolve_protocols
from dnnate_core.simulation.cell import PROTOCOL
from dnnate_core.simulation.grid import build_cell, build_grid
from dnnate_core.simulation.replication import Task, run_tasks
from dnnate_core.simulation.store import Store

SETTINGS = {"d": 2, "n": 100}
RUN_OPTIONS = {**SETTINGS, "replications": 6, "workers": 1, "progress": False}


def estimate_difference(data, rng):
    treated, control = (data.outcome[data.treatment == arm] for arm in (1, 0))
    variance = treated.var(ddof=1) / len(treated) + control.var(ddof=1) / len(control)
    return treated.mean() - control.mean(), np.sqrt(variance)


def run_in_process(*estimators, index=0, **settings):
    cells = build_grid(protocol=resolve_protocols(estimators), **SETTINGS | settings)
    return list(run_tasks(Task(cell, index) for cell in cells))


def build_logging_estimator(log_path, value, **attributes):
    """Return a function that returns `value`, and appends a character to `log_path` in each call."""

    def estimate_constant(data, rng):
        with log_path.open("a") as log:
            log.write(".")
        return value, 1.0

    vars(estimate_constant).update(attributes)
    return estimate_constant


def test_function_runs_on_the_samples_of_the_built_in_protocols():
    study = simulate(protocol=[estimate_difference, "ols"], **RUN_OPTIONS)
    assert study.summary["protocol"].tolist() == ["estimate_difference", "ols"]
    own, ols = (study.replications[study.replications["key"] == key] for key in study.summary["key"])
    np.testing.assert_allclose(own[["estimate", "se"]], ols[["difference", "difference_se"]])
    assert Store().read_rows(study.summary["key"][0]).empty
    assert len(Store().read_rows(study.summary["key"][1])) == 6


@pytest.mark.parametrize(
    ("attributes", "call_count"), [({}, 12), ({"name": "mine"}, 12), ({"name": "mine", "version": 1}, 6)]
)
def test_rows_are_reused_only_with_a_name_and_a_version_and_never_after_an_edit(tmp_path, attributes, call_count):
    log_path = tmp_path / "calls"
    for _ in range(2):
        simulate(protocol=build_logging_estimator(log_path, 1.0, **attributes), **RUN_OPTIONS)
    assert len(log_path.read_text()) == call_count
    edited = simulate(protocol=build_logging_estimator(log_path, 2.0, **attributes), **RUN_OPTIONS)
    assert edited.replications["estimate"].tolist() == [2.0] * 6


def test_key_of_a_sklearn_protocol_follows_its_parameters_and_version():
    def compute_key(alpha, version):
        protocol = SklearnProtocol(Ridge(alpha), LogisticRegression(), name="ridge", version=version)
        return build_cell(protocol=resolve_protocols(protocol)).replace(n=500).key

    assert compute_key(1.0, 1) == compute_key(1.0, 1)
    assert len({compute_key(1.0, 1), compute_key(2.0, 1), compute_key(1.0, 2), build_cell(n=500).key}) == 4


def test_exception_is_a_counted_failure_with_its_traceback():
    def estimate_or_raise(data, rng):
        if data.treatment[0]:
            raise KeyError("first row")
        return 0.0, 1.0

    study = simulate(protocol=estimate_or_raise, **RUN_OPTIONS)
    failures = study.replications["failure"].dropna()
    assert 0 < study.summary["failed"].item() == len(failures) < study.summary["replications"].item() == 6
    assert failures.iloc[0].startswith("KeyError: 'first row'\nTraceback")
    assert 'in estimate_or_raise\n    raise KeyError("first row")' in failures.iloc[0]


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (lambda data, rng: 1.0, "must return two numbers"),
        (lambda data, rng: (1, 2, 3), "must return two numbers"),
        (lambda data, rng: (np.nan, 1), "not finite"),
        (lambda data, rng: (1, -1), "negative"),
        (lambda data, rng: sys.exit(3), "SystemExit: 3"),
        (SklearnProtocol(Ridge(alpha=-1), LogisticRegression()), "'alpha' parameter of Ridge"),
    ],
)
def test_invalid_result_is_a_failure_that_names_the_cause(estimator, cause):
    (row,) = run_in_process(estimator)
    assert cause in row.failure.splitlines()[0]


def test_function_cannot_affect_another_protocol_or_replication():
    calls = []

    def overwrite_sample(data, rng):
        data.outcome[:] = 0
        calls.append(1)
        return len(calls) + rng.random(), 1.0

    first, ols = run_in_process(overwrite_sample, "ols")
    assert ols.measures == run_in_process("ols")[0].measures
    repeated, second = (run_in_process(overwrite_sample, index=index)[0].measures for index in (0, 1))
    assert repeated == first.measures
    assert 1 < second["estimate"] < 2
    assert second["estimate"] != repeated["estimate"]


def test_unseeded_sklearn_estimator_gives_reproducible_rows():
    protocol = SklearnProtocol(RandomForestRegressor(1, max_depth=2), LogisticRegression())
    first, second = (run_in_process(protocol, n=4000)[0].measures for _ in range(2))
    assert first == second
    assert "plugin" in first


@pytest.mark.parametrize(
    ("build_protocol", "cause"),
    [
        (lambda: Ridge(), r"must be a SklearnProtocol\(regressor, classifier\)"),
        (lambda: "math:pi", "must be a SklearnProtocol"),
        (lambda: SklearnProtocol(Ridge, LogisticRegression()), "regressor must be an instance"),
        (lambda: SklearnProtocol(Ridge(), LinearRegression()), "classifier must be .* with predict_proba"),
        (lambda: SklearnProtocol(LogisticRegression(), LogisticRegression()), "is a classifier"),
        (lambda: SklearnProtocol(Ridge(), LogisticRegression(), name="Lasso", version=1), "name must differ"),
        (lambda: SklearnProtocol(Ridge(), LogisticRegression(), version=1), "needs a name"),
    ],
)
def test_invalid_protocol_is_refused_before_the_run(build_protocol, cause):
    with pytest.raises(InputError, match=cause):
        simulate(protocol=build_protocol(), **RUN_OPTIONS)


def test_setting_that_links_and_widgets_use_never_imports_a_module(tmp_path, monkeypatch):
    (tmp_path / "link_target.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    for parse in (PROTOCOL.parse, lambda text: build_grid(protocol=text)):
        with pytest.raises(InputError, match="protocol must be one of"):
            parse("link_target:estimate")
    assert "link_target" not in sys.modules


def run_python(directory, *arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-P", *arguments]
    return subprocess.run(command, cwd=directory, env=environment, text=True, capture_output=True, check=True)


def test_command_loads_a_module_from_the_working_directory_and_prints_a_traceback(tmp_path):
    source = "def estimate(data, rng):\n    return 1 / int(data.treatment[0]), 1\n"
    (tmp_path / "mine.py").write_text(source + "estimate.name, estimate.version = 'mine', 1\n")
    options = "--protocol mine:estimate --n 100 --replications 6 --workers 1 --format json"
    completed = run_python(tmp_path, "-m", "dnnate_core.cli", "simulate", *options.split())
    (summary,) = json.loads(completed.stdout)
    assert f"{summary['failed']} of 6 replications failed. ZeroDivisionError" in completed.stderr
    assert completed.stderr.count('mine.py", line 2, in estimate') == 1
    (run,) = json.loads(run_python(tmp_path, "-m", "dnnate_core.cli", "runs", "--format", "json").stdout)
    assert (run["protocol"], run["failed"]) == ("mine", summary["failed"])


def test_protocol_defined_in_main_runs_on_local_workers_and_on_dask(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "helper.py").write_text("OFFSET = 100\n")
    program = """
import sys
from distributed import LocalCluster
import dnnate_core

# The cluster starts first, so that its worker cannot import the helper.
with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
    sys.path.insert(0, ".")
    import helper

    class Estimator:
        def __call__(self, data, rng):
            return helper.OFFSET + data.outcome.mean() + rng.random(), 1.0

    local, remote = (
        dnnate_core.simulate(protocol=Estimator(), n=100, replications=4, **options).replications["estimate"]
        for options in ({"workers": 1}, {"scheduler": cluster.scheduler_address})
    )
assert local.between(90, 120).all() and local.equals(remote) and local.nunique() == 4
"""
    run_python(tmp_path, "-c", program)
