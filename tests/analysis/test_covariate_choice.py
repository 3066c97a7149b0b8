import shlex

import numpy as np
import pandas as pd
import pytest

from dnnate_core import InputError, estimate
from dnnate_core.analysis.command import apply_remedy, format_command
from dnnate_core.analysis.covariate_choice import mark_candidates, resolve_covariates
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.cli import main
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.findings import Remedy
from tests.synthetic_tables import generate_table

ROLES = {"treatment": "t", "outcome": "y"}


def test_estimate_without_a_choice_lists_the_columns_and_marks_suspects():
    frame = generate_table()[0].assign(enrolled=lambda f: f.t, score_after=lambda f: f.b**2, postcode=lambda f: f.zone)
    with pytest.raises(RefusalError, match="all_covariates=True") as refusal:
        estimate(frame, **ROLES)
    (finding,) = refusal.value.findings
    assert finding.code is DiagnosticCode.COVARIATES_NOT_CHOSEN
    assert finding.columns == ("a", "b", "zone", "enrolled", "score_after", "postcode")
    assert list(finding.values["marks"]) == ["enrolled", "score_after"]
    assert finding.remedies[0].options == {"covariates": ["a", "b", "zone", "postcode"]}


def test_marks_include_a_mediator_in_an_experiment():
    frame = generate_table(selection=0)[0].assign(clicks=lambda f: f.t + np.random.default_rng(1).normal(size=1000))
    assert list(mark_candidates(frame, ROLES)) == ["clicks"]


@pytest.mark.parametrize(("direct_effect", "expected"), [(0, ["logins"]), (3, [])])
def test_marks_include_a_strongly_imbalanced_column_only_if_it_removes_the_effect(direct_effect, expected):
    frame = generate_table(effect=lambda _: direct_effect)[0]
    frame["logins"] = 1.5 * frame.t + np.random.default_rng(1).normal(size=1000)
    assert list(mark_candidates(frame.assign(y=frame.y + frame.logins), ROLES)) == expected


def test_marks_include_names_with_the_outcomes_year():
    frame = generate_table()[0].rename(columns={"y": "change82_71", "a": "weight71", "b": "income82"})
    assert list(mark_candidates(frame, ROLES | {"outcome": "change82_71"})) == ["income82"]


@pytest.mark.parametrize(
    ("covariates", "all_covariates", "exclude", "expected"),
    [(None, True, "ZONE", ["a", "b"]), (["b", "a"], False, ["a"], ["b"]), ([], False, None, [])],
)
def test_resolve_covariates_applies_the_choice(covariates, all_covariates, exclude, expected):
    assert resolve_covariates(generate_table(50)[0], ROLES, covariates, all_covariates, exclude) == expected


def test_resolve_covariates_rejects_two_choices_and_needs_none_without_candidates():
    with pytest.raises(InputError, match="not both"):
        resolve_covariates(generate_table(50)[0], ROLES, ["a"], True, None)
    assert resolve_covariates(pd.DataFrame({"t": [0, 1], "y": [1, 2]}), ROLES, None, False, None) == []


def test_printed_commands_lead_from_one_refusal_to_the_next(tmp_path, capsys):
    generate_table()[0].assign(**{"copy, of t": lambda f: f.t}).to_csv(path := tmp_path / "my table.csv", index=False)

    def get_commands(arguments):
        assert main(arguments) == 2
        return [shlex.split(line)[1:] for line in capsys.readouterr().err.splitlines() if line.startswith("  dnnate ")]

    given = ["estimate", str(path), "--treatment", "t", "--outcome", "y"]
    choices = get_commands(given)
    assert choices == [[*given, "--covariates", "a,b,zone"], [*given, "--all-covariates"], [*given, "--no-covariates"]]
    assert get_commands(choices[1]) == [[*choices[1], "--exclude", '"copy, of t"']]


@pytest.mark.parametrize(
    ("options", "changes", "expected"),
    [
        ({"covariates": ["a", "b"]}, {"exclude": ["b"]}, "--covariates a"),
        ({"exclude": ["a"]}, {"exclude": ["b"]}, "--exclude a,b"),
        ({"missing": ["-99"]}, {"missing": ["999"]}, "--missing=-99 --missing 999"),
        ({"cluster": "id"}, {"cluster": False}, "--no-cluster"),
    ],
)
def test_remedy_updates_the_command(options, changes, expected):
    assert format_command("f.csv", apply_remedy(options, Remedy("", changes))) == f"dnnate estimate f.csv {expected}"
