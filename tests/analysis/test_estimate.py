"""The command and the API, with real fits."""

import json
import shlex

import pandas as pd
import pytest

import dnnate_core
from dnnate_core.analysis.example import generate_example_table
from dnnate_core.cli import main

ROLES = {"treatment": "contact", "outcome": "spend", "all_covariates": True}
OPTIONS = "--treatment contact --outcome spend --all-covariates"


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(frame, line):
        frame.to_csv("table.csv", index=False)
        return main(shlex.split(line)), *capsys.readouterr()

    return run


def test_api_finds_the_examples_effect_and_its_command_repeats_it(run_command, tmp_path, home):
    frame = generate_example_table()
    analysis = dnnate_core.estimate(frame, **ROLES, by="member", check_coverage=1, workers=1)
    assert analysis.estimate == pytest.approx(12, abs=3 * analysis.se)
    assert analysis.unadjusted.low > 20
    assert list(analysis.groups.table["estimate"]) == pytest.approx([8, 20], abs=4)

    outputs = " --workers 1 --format json --report report.html --scores scores.csv"
    status, stdout, stderr = run_command(frame, analysis.command().removeprefix("dnnate") + outputs)
    record = json.loads(stdout)
    assert status == 0
    assert record.items() >= analysis.to_dict().items()
    assert record["coverage_check"]["bias"] == analysis.coverage.summary["bias"]
    assert '"member", "region". Each covariate must' in stderr
    assert pd.read_csv("scores.csv")["score"].mean() == pytest.approx(analysis.estimate)
    assert analysis.sentence in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not home.exists()


def test_poor_overlap_offers_the_option_that_answers(run_command):
    frame = generate_example_table().assign(contact=lambda f: f.contact.mask(f.region == "East", "No mailer"))
    status, stdout, stderr = run_command(frame, f"estimate table.csv {OPTIONS}")
    assert (status, stdout) == (2, "")
    assert '"region" equal to "East"' in stderr and "--estimand att" in stderr
    status, stdout, _ = run_command(frame, f"estimate table.csv {OPTIONS} --estimand att")
    assert status == 0
    assert stdout.startswith("Among the treated in this table, Mailer against No mailer raises spend")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--treatment region", "--treated LEVEL"),
        ("--outcome spent", 'Did you mean "spend"'),
        ("--exclude age,agee", '"agee"'),
        ("--covariates age", "not allowed with"),
        ("--estimand median", "one of ate, att, overlap"),
        ("--seed -1", "seed must be"),
        ("--by spend", "is not one"),
        ("--scores table.csv", "would be overwritten"),
        ("--report nowhere/report.html", "directory that exists"),
    ],
)
def test_bad_input_ends_with_one_message_before_any_fit(run_command, options, cause):
    status, stdout, stderr = run_command(generate_example_table(200), f"estimate table.csv {OPTIONS} {options}")
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert cause in stderr
