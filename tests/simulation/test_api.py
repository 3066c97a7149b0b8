import subprocess
import sys

import pandas as pd
import pytest

from dnnate_core import InputError, simulate
from dnnate_core.execution.local import LocalExecutor
from dnnate_core.reporting import study_text
from dnnate_core.simulation.grid import build_cell, build_grid
from dnnate_core.simulation.store import Store


def test_numbers_do_not_depend_on_the_workers_the_order_or_the_neighbours(fast_settings, monkeypatch, tmp_path):
    settings = fast_settings | {"propensity": "logistic"}
    alone = simulate(**settings, replications=12, workers=1).replications
    monkeypatch.setenv("DNNATE_HOME", str(tmp_path / "other"))
    simulate(**settings | {"learning_rate": [0.009], "architecture": [(6, 6), (8, 8)]}, replications=5, workers=2)
    pd.testing.assert_frame_equal(
        simulate(**settings, replications=12, workers=2).replications, alone, check_exact=True
    )


def test_repeat_computes_nothing_and_an_extension_only_the_rest(fast_settings, monkeypatch):
    first = simulate(**fast_settings, replications=10)
    submitted, submit = [], LocalExecutor.submit
    monkeypatch.setattr(LocalExecutor, "submit", lambda *call: submitted.extend(call[2]) or submit(*call))
    pd.testing.assert_frame_equal(simulate(**fast_settings, replications=10).summary, first.summary)
    assert submitted == []
    simulate(**fast_settings, replications=30)
    assert sorted(task.replication for task in submitted) == list(range(10, 30))
    pd.testing.assert_frame_equal(simulate(**fast_settings, replications=10).summary, first.summary)


def test_network_that_diverges_is_counted_with_its_reason(fast_settings):
    study = simulate(**fast_settings, optimiser="sgd", learning_rate=10, activation="leaky_relu", replications=3)
    assert study.summary[["replications", "failed"]].to_numpy().tolist() == [[3, 3]]
    assert study.replications["failure"].str.contains("diverged").all()


def test_sample_with_an_empty_arm_fails_and_the_others_count():
    study = simulate(d=3, n=50, share_treated=0.03, architecture=(8, 8), patience=3, replications=6, seed=1)
    failures = study.replications["failure"].dropna()
    assert 0 < len(failures) == study.summary["failed"].item() < 6
    assert failures.str.contains("An arm").all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"replications": 0}, "replications must be a whole number from 1 to 100,000"),
        ({"workers": 0}, "workers must be"),
        ({"replications": 5, "precision": 0.01}, "not both"),
        ({"replications": 100_000, "seed": range(11)}, "up to 1,000,000"),
    ],
)
def test_invalid_request_is_rejected_before_any_work(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(**arguments)
    assert Store().list_runs() == []


def test_python_that_a_page_offers_runs_as_a_plain_script_without_tensorflow_in_it(fast_settings, tmp_path):
    settings = fast_settings | {"architecture": [(8, 8)], "noise": [1.0, 2.0]}
    script = tmp_path / "script.py"
    script.write_text(study_text.format_python(settings, 2) + "\nimport sys\nassert 'tensorflow' not in sys.modules")
    subprocess.run([sys.executable, script], check=True, capture_output=True)
    (run,) = Store().list_runs()
    assert (run.rebuild_cells(), run.completed_count) == (build_grid(**settings), 4)


def test_precomputed_cells_open_where_nothing_can_be_written(home):
    home.write_text("A file at the path of the directory.")
    assert simulate(replications=100).summary["truth"].item() == build_cell().truth
