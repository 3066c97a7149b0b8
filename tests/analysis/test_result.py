import base64
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest

from dnnate_core.analysis.command import split_names
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.analysis.result import build_result
from dnnate_core.effects.fitted_effect import clip_interval
from dnnate_core.errors import InputError
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.scores import Estimate
from dnnate_core.reporting.analysis_text import describe_effect, format_effect
from dnnate_core.reporting.output import format_csv
from tests.synthetic_tables import analyse_frame, build_fit, generate_table, prepare_frame


def describe_estimate(table, estimate, estimand):
    return describe_effect(table, clip_interval(estimate, table), ESTIMANDS[estimand])


@pytest.mark.parametrize(
    ("value", "estimand", "expected"),
    [
        (1.98, "ate", "Mailer against No mailer raises y (kg) by 1.98, 95% interval 1.83 to 2.13."),
        (
            -1.98,
            "att",
            "treated in this table, Mailer against No mailer lowers y (kg) by 1.98, 95% interval 1.83 to 2.13.",
        ),
        (-0.05, "ate", "changes y (kg) by -0.05, 95% interval -0.20 to 0.10, which includes no effect."),
    ],
)
def test_sentence_gives_the_direction_the_units_and_the_interval(value, estimand, expected):
    frame = generate_table()[0].assign(
        t=lambda f: np.where(f.t, "Mailer", "No mailer"), y=lambda f: f.y.map("{:.2f} kg".format)
    )
    assert describe_estimate(prepare_frame(frame), Estimate(value, 0.077), estimand).endswith(expected)


def test_binary_outcome_is_stated_in_points_and_stays_in_range():
    table = prepare_frame(generate_table()[0].assign(y=lambda f: np.where(f.y > 0, "yes", "no")))
    expected = (
        "On average in this table, t = 1 against t = 0 raises the chance that y is yes by 97.0 percentage points, "
        "95% interval 93.1 to 100.0."
    )
    assert describe_estimate(table, Estimate(0.97, 0.02), "ate") == expected
    assert clip_interval(Estimate(-1.02, 0.02), table).estimate == -1


@pytest.mark.parametrize(
    ("value", "se", "text"), [(8083.4, 1233, "8,083"), (-0.001, 0.1, "0.00"), (3.14159e-12, 1e-13, "3.142e-12")]
)
def test_effects_are_rounded_to_their_precision(value, se, text):
    assert format_effect(value, se) == text


def test_user_text_is_escaped_in_the_report_the_command_and_the_scores():
    names = {"a": "<script>alert(1)</script>", "b": '-b, "$(ls)"', "zone": "{{ 7 * 7 }}.[x]"}
    frame, truth = generate_table()
    frame = frame.assign(t=np.where(frame.t, "=1+1", "<b>it's</b>")).rename(columns=names)
    analysis = analyse_frame(frame, truth, treated="=1+1", covariates=[names["b"], names["a"], names["zone"]])
    html = replace(analysis, groupings=(analysis.by(names["zone"]),)).report("<i>.csv")
    images = [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]+)"', html)]
    assert len(images) == 7
    assert "&lt;script&gt;" in html and "&lt;script&gt;" in images[1] and names["zone"] in html
    assert not re.search(r"<(script|b|i)>", html + "".join(images))
    assert not re.search(r'(src|href)="(?!data:)', html)

    arguments = shlex.split(analysis.command("-my file.csv"))
    assert arguments[2] == "./-my file.csv"
    assert arguments[arguments.index("--control") + 1] == "<b>it's</b>"
    assert tuple(split_names(arguments[arguments.index("--covariates") + 1])) == analysis.covariates
    assert ",'=1+1," in format_csv(analysis.scores)


def test_report_is_written_to_an_html_path_and_lists_the_assumptions(tmp_path):
    analysis = analyse_frame(*generate_table())
    html = analysis.report(path := tmp_path / "report.html")
    assert path.read_text(encoding="utf-8") == html and "dnnate estimate table.csv" in html
    assert {"unconfoundedness", "covariate_timing", "overlap", "independence"} <= set(analysis.to_dict()["assumptions"])
    assert all(analysis.assumptions["unconfoundedness"] in text for text in (html, analysis.summary()))
    with pytest.raises(InputError, match="is HTML"):
        analysis.report("report.pdf")


def test_extrapolation_is_offered_and_labelled_with_its_share():
    frame, truth = generate_table(selection=0.3)
    frame = frame.assign(t=frame.t.mask(frame.zone == "N", 0), y=frame.y - 2 * frame.t * (frame.zone == "N"))
    with pytest.raises(RefusalError) as refusal:
        analyse_frame(frame, truth)
    table, options = prepare_frame(frame), refusal.value.remedies[-1].options
    analysis = build_result(table, build_fit(table.data, truth), ESTIMANDS["ate"], 0, [], **options)
    share = (frame.zone == "N").mean()
    assert analysis.to_dict()["extrapolated_share"] == pytest.approx(share)
    assert f"extrapolated: {share:.0%} of the rows" in analysis.sentence
    assert "extrapolation" in analysis.assumptions and "--allow-extrapolation" in analysis.command()
