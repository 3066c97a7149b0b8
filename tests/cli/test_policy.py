"""`dnnate policy` and the API, with a real fit."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import dnnate_core
from dnnate_core.analysis.example import generate_example_table
from dnnate_core.cli import main

ROLES = "table.csv --treatment contact --outcome spend --all-covariates"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generate_example_table().to_csv("table.csv", index=False)
    generate_example_table(300, seed=1).drop(columns=["contact", "spend"]).to_csv("new.csv", index=False)


@pytest.mark.filterwarnings("ignore:.*unlike the fitted")
def test_policy_command_repeats_the_api_and_scores_new_rows(capsys, tmp_path):
    analysis = dnnate_core.estimate("table.csv", treatment="contact", outcome="spend", all_covariates=True, workers=1)
    policy = analysis.learn_policy(margin=0.5, cost=7, rule="member == 'yes'")
    outputs = "--workers 1 --format json --apply new.csv --output out.csv --report report.html"
    assert main([*shlex.split(analysis.command(policy=policy))[1:], *outputs.split()]) == 0

    record = json.loads(capsys.readouterr().out)
    assert record["policies"] == policy.policies.to_dict("records")
    assert [each["name"] for each in record["policies"]] == ["none", "all", "learned", "tree", "rule"]
    assert record["heterogeneity_p_value"] < 0.001
    # A mailer earns 0.5 * 8 - 7 = -3 from the two thirds who are not members.
    assert record["policies"][-1]["gain"] == pytest.approx(2, abs=3 * record["policies"][-1]["gain_se"])

    new_rows, scored = pd.read_csv("new.csv"), pd.read_csv("out.csv")
    pd.testing.assert_frame_equal(scored[list(new_rows)], new_rows)
    np.testing.assert_allclose(scored["effect"], analysis.predict_effects(new_rows))
    assert list(scored["treat"]) == list(0.5 * scored["effect"] > 7) == list(new_rows["member"] == "yes")
    assert "What is a rule worth?" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--apply new.csv", "needs both"),
        ("--apply absent.csv --output out.csv", "is not a file"),
        ("--apply new.csv --output new.csv", "would be overwritten"),
        ("--apply new.csv --output out.csv --policy rule", "needs --rule"),
        ("--budget 20", "budget must be"),
    ],
)
def test_policy_command_rejects_invalid_options_before_the_fit(capsys, options, message):
    assert main(shlex.split(f"policy {ROLES} {options}")) == 2
    assert message in capsys.readouterr().err
