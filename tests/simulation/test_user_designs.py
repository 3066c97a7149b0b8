"""Formula designs and Python designs through `simulate`, the store and the reports."""

import shlex
from dataclasses import dataclass

import numpy as np
import pytest

from dnnate_core import DataGeneratingProcess, InputError, RandomStreams, Sample, simulate
from dnnate_core.cli import main
from dnnate_core.designs.design import Design
from dnnate_core.designs.formula.templates import TEMPLATES
from dnnate_core.designs.loading import resolve_designs
from dnnate_core.reporting.study_text import format_command, format_python, label_cells
from dnnate_core.simulation.grid import build_cell, build_grid
from dnnate_core.simulation.replay import replay_replication
from dnnate_core.simulation.replication import Task, run_tasks
from dnnate_core.simulation.store import Store
from dnnate_core.simulation.user_settings import load_user_settings

LOYALTY = TEMPLATES["Loyalty scheme"]
SETTINGS = {"protocol": "ols", "n": 100}
RUN_OPTIONS = {**SETTINGS, "replications": 4, "workers": 1, "progress": False}


@dataclass
class Linear(DataGeneratingProcess):
    slope: float = 1.0
    name: str | None = None
    version: int | None = None

    def draw(self, row_count, streams):
        rng = streams.create_generator()
        x = rng.random(row_count)
        propensity, tau = 0.2 + 0.6 * x, self.slope * x
        treatment = rng.random(row_count) < propensity
        outcome = tau * treatment + rng.normal(size=row_count)
        return Sample.from_arrays(x, treatment, outcome, mu0=0, tau=tau, propensity=propensity)


@dataclass
class Scripted(DataGeneratingProcess):
    """It has no true nuisance functions. `transform` receives and returns the sample's arrays."""

    transform: object

    def draw(self, row_count, streams):
        x = streams.create_generator().normal(size=(row_count, 2))
        return Sample.from_arrays(*self.transform(x, np.arange(row_count) % 2, x[:, 0] ** 2))

    def compute_true_effect(self, estimand):
        return 0


def build_user_cell(design, **settings):
    return build_cell(design=resolve_designs(design), **SETTINGS | settings)


def test_formula_design_from_a_path_is_stored_exported_by_name_and_replayed(tmp_path):
    (path := tmp_path / "loyalty.toml").write_text(LOYALTY)
    study = simulate(design=path, **RUN_OPTIONS)
    (summary,) = study.summary.to_dict("records")
    assert (summary["design"], summary["truth"]) == ("Loyalty scheme", pytest.approx(1.6, abs=1e-4))
    assert study.replications["oracle"].notna().all()
    cell = build_user_cell(str(path))
    assert len(Store().read_rows(cell.key)) == 4
    assert replay_replication(None, cell, 2).estimate.value == pytest.approx(study.replications["estimate"][2])


def test_repeat_command_and_python_reproduce_a_formula_design(capsys):
    cell = build_user_cell(LOYALTY.replace("Loyalty scheme", r"Bob's \"\"\" \\n $HOME"))
    main([*shlex.split(format_command(cell.nondefault_settings, 2))[1:], "--format", "json", "--workers", "1"])
    assert cell.key in capsys.readouterr().out
    exec(format_python(cell.nondefault_settings, 2), namespace := {})
    assert namespace["study"].summary["key"].item() == cell.key


def test_design_instance_stands_for_its_settings():
    settings = load_user_settings({"design": Design("sparse", noise=2), "noise": None, "n": 100})
    assert build_cell(**settings) == build_cell(design="sparse", noise=2, n=100)


def test_label_cells_distinguishes_formula_designs_of_one_name():
    labels = label_cells(build_grid(design=[LOYALTY, LOYALTY.replace("0.3", "0.4")]))
    assert len(set(labels)) == 2
    assert all("Loyalty scheme" in label and "\n" not in label for label in labels)


def test_python_design_integrates_its_true_effects_from_the_true_functions():
    truths = [build_user_cell(Linear(), estimand=name).truth for name in ("ate", "att")]
    assert truths == pytest.approx([0.5, (0.2 / 2 + 0.6 / 3) / 0.5], abs=1e-3)


def test_python_design_is_stored_only_with_a_name_and_a_version():
    summary = simulate(design=[Linear(), Linear(1, "linear", 1), Linear(2, "linear", 1)], **RUN_OPTIONS).summary
    assert summary["design"].tolist() == ["Linear", "linear", "linear"]
    assert [len(Store().read_rows(key)) for key in summary["key"]] == [0, 4, 4]
    assert summary["key"].is_unique
    assert build_user_cell(Linear(2, "linear", 1), n=50).replace(n=100).key == summary["key"][2]
    (run,) = Store().list_runs()
    assert [entry.cell.truth for entry in run.entries] == summary["truth"][1:].tolist()
    assert not run.rebuild_cells()


def test_python_design_without_true_functions_has_no_oracle():
    study = simulate(design=Scripted(lambda *arrays: arrays), **RUN_OPTIONS)
    assert study.replications["estimate"].notna().all()
    assert study.replications["oracle"].isna().all()


def test_exception_in_some_draws_is_a_counted_failure():
    class Flaky(Linear):
        def draw(self, row_count, streams):
            if streams.index % 2 == 0:
                raise KeyError("even")
            return super().draw(row_count, streams)

    study = simulate(design=Flaky(), **RUN_OPTIONS)
    assert study.summary["failed"].item() == 2
    assert study.replications["failure"][0].startswith("KeyError: 'even'\nTraceback")


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        (lambda x, t, y: (x[1:], t, y), "covariates must have the shape"),
        (lambda x, t, y: (x, t, y[:, None]), "outcome must have the shape"),
        (lambda x, t, y: (x, t + 1, y), "treatment must be 0 or 1"),
        (lambda x, t, y: (x * np.nan, t, y), "covariates must be finite"),
    ],
)
def test_invalid_sample_is_a_failure_that_names_the_cause(transform, cause):
    (row,) = run_tasks([Task(build_user_cell(Scripted(transform)), 0)])
    assert cause in row.failure


def test_formula_that_is_invalid_too_rarely_for_the_check_fails_its_replication():
    age = build_user_cell(LOYALTY).design.draw(100, RandomStreams(0)).data.covariates[0, 0]
    cell = build_user_cell(LOYALTY.replace("1 + 2 * member", f"1 / (age != {age})"))
    failed, successful = run_tasks(Task(cell, index) for index in range(2))
    assert "infinite where age" in failed.failure
    assert successful.failure is None


class WithoutTruth(Scripted):
    compute_true_effect = DataGeneratingProcess.compute_true_effect


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"design": "missing.toml"}, "cannot be read"),
        ({"design": "math:pi"}, "must be a DataGeneratingProcess"),
        ({"design": Scripted}, "transform"),
        ({"design": WithoutTruth(lambda *arrays: arrays)}, "define compute_true_effect"),
        ({"design": Linear(1, "sparse", 1)}, "built-in"),
        ({"design": Linear(), "noise": 2}, "noise has no effect"),
        # The formula is undefined in about 4 rows in 100,000, and not in the tails.
        ({"design": LOYALTY.replace("1 + 2 * member", "log(abs(age - 45) - 0.0005)")}, "undefined where age = 45"),
    ],
)
def test_invalid_design_is_refused_before_a_run(settings, cause):
    with pytest.raises(InputError, match=cause):
        simulate(**settings, **RUN_OPTIONS)
    assert not Store().list_runs()


def test_formula_design_and_python_design_give_the_same_rows_on_dask():
    distributed = pytest.importorskip("distributed")
    designs = [LOYALTY, Linear()]
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        study = simulate(design=designs, replications=1, scheduler=cluster.scheduler_address, **SETTINGS)
    expected = [row.measures["estimate"] for row in run_tasks(Task(build_user_cell(each), 0) for each in designs)]
    assert study.replications["estimate"].tolist() == pytest.approx(expected)
