import numpy as np
import pandas as pd
import pytest

from dnnate_core.analysis.checks import check_table
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.diagnostics.leakage import check_leakage
from dnnate_core.findings import Severity
from tests.synthetic_tables import generate_table, prepare_frame

NOISE = np.random.default_rng(9).normal(size=1000)
TREATMENT_COPIES = {
    "reversed": lambda f: 1 - f.t,
    "mistyped": lambda f: np.where(NOISE > 2.3, 1 - f.t, f.t),
    "dose": lambda f: f.t * 10 + abs(NOISE),
    "either side": lambda f: f.t * np.sign(NOISE) * 10 + NOISE,
    "labels": lambda f: np.where(f.t, np.where(NOISE > 0, "post", "call"), "nothing"),
    "recorded only if treated": lambda f: np.where(f.t, NOISE, np.nan),
    "date": lambda f: pd.Timestamp("2024-01-01") + pd.to_timedelta(40 * f.t + NOISE, unit="D"),
}
OUTCOME_COPIES = {
    "other units": lambda f: 3 - 100 * f.y,
    "transformed": lambda f: np.exp(f.y),
    "noisy": lambda f: f.y + 0.1 * NOISE,
    "with missing values": lambda f: f.y.mask(NOISE > 1),
    "pass mark": lambda f: f.y > 1,
    "grades": lambda f: pd.cut(f.y, [-99, -1, 1, 3, 99], labels=list("DCBA")),
}


def find_errors(frame):
    findings = check_leakage(prepare_frame(frame))
    return [(finding.code, finding.columns) for finding in findings if finding.severity is Severity.ERROR]


@pytest.mark.parametrize(
    ("code", "copy"),
    [pytest.param(DiagnosticCode.TREATMENT_LEAKAGE, copy, id=name) for name, copy in TREATMENT_COPIES.items()]
    + [pytest.param(DiagnosticCode.OUTCOME_LEAKAGE, copy, id=name) for name, copy in OUTCOME_COPIES.items()],
)
def test_leakage_copy_is_refused_by_name(code, copy):
    with pytest.raises(RefusalError) as refusal:
        check_table(prepare_frame(generate_table()[0].assign(leak=copy)))
    assert [finding.code for finding in refusal.value.findings] == [code]
    assert refusal.value.covariates == ("leak",)


def test_leakage_copy_of_a_binary_outcome_is_refused():
    frame = generate_table()[0].assign(amount=lambda f: f.y.clip(lower=0), y=lambda f: f.y > 0)
    assert find_errors(frame) == [(DiagnosticCode.OUTCOME_LEAKAGE, ("amount",))]


def test_leakage_change_is_refused_beside_both_of_its_measurements():
    frame = generate_table()[0].assign(before=70 + 10 * NOISE, after=lambda f: f.before + f.y)
    assert find_errors(frame) == [(DiagnosticCode.JOINT_OUTCOME_LEAKAGE, ("before", "after"))]


@pytest.mark.parametrize("spread", [30, 300])
def test_leakage_baseline_that_predicts_the_outcome_almost_exactly_is_kept_with_a_warning(spread):
    frame = generate_table()[0].assign(baseline=spread * NOISE, y=lambda f: f.y + f.baseline)
    (finding,) = check_leakage(prepare_frame(frame))
    assert (finding.severity, finding.columns) == (Severity.WARNING, ("baseline",))


def test_leakage_category_with_a_huge_effect_is_kept():
    frame = generate_table()[0].assign(y=lambda f: f.y + 100 * (f.zone == "N") + 200 * (f.zone == "S"))
    assert not find_errors(frame)


@pytest.mark.parametrize(("n", "intercept"), [(60, 0), (1000, -3.5), (1000, 0)])
def test_leakage_is_not_reported_for_ordinary_confounders(n, intercept):
    frames = [generate_table(n, seed, intercept=intercept)[0] for seed in range(10)]
    assert [check_leakage(prepare_frame(frame)) for frame in frames] == [[]] * 10


@pytest.mark.parametrize(
    "combine",
    [
        pytest.param(lambda f: f.first_part * f.second_part, id="product"),
        pytest.param(lambda f: 100 * (f.second_part / f.first_part - 1), id="percent change"),
        pytest.param(lambda f: f.second_part - f.first_part > 1, id="threshold"),
        pytest.param(lambda f: (f.second_part - f.first_part).mask(f.b > 0, 30), id="censored"),
    ],
)
def test_joint_leakage_names_both_parts(combine):
    first, second = np.random.default_rng(1).uniform(10, 20, (2, 1000))
    frame = generate_table()[0].assign(first_part=first, second_part=second, y=combine)
    frame["second_part"] = frame.second_part.mask(frame.y == 30)
    assert any("second_part" in columns for _, columns in find_errors(frame))


def test_joint_leakage_finds_a_duration_between_dates_with_missing_values():
    days = np.random.default_rng(1).integers(1, 900, (2, 1000))
    entry = pd.Timestamp("2020-01-01") + pd.to_timedelta(days[0], unit="D")
    death = (entry + pd.to_timedelta(days[1], unit="D")).where(NOISE > 0.3)
    frame = generate_table()[0].assign(entry=entry, death=death, y=days[1])
    assert find_errors(frame) == [(DiagnosticCode.JOINT_OUTCOME_LEAKAGE, ("entry", "death"))]


def test_joint_leakage_finds_the_parts_of_a_composite_outcome():
    stroke, infarction = np.random.default_rng(1).random((2, 1000)) < 0.15
    frame = generate_table()[0].assign(stroke=stroke, infarction=infarction, y=stroke | infarction)
    assert find_errors(frame) == [(DiagnosticCode.JOINT_OUTCOME_LEAKAGE, ("stroke", "infarction"))]


@pytest.mark.parametrize("outcome", [lambda f: f.y > 2, lambda f: f.y.where(f.y > 2, 0)])
def test_missingness_leakage_is_found_when_only_some_events_are_recorded(outcome):
    frame = generate_table()[0].assign(recorded=lambda f: f.b.where((f.y > 2) & (NOISE < 1)), y=outcome)
    assert find_errors(frame) == [(DiagnosticCode.MISSINGNESS_LEAKAGE, ("recorded",))]


def test_leakage_reports_all_suspects_at_once():
    frame = generate_table()[0].assign(copy=lambda f: f.t, double=lambda f: 2 * f.y, before=10 * NOISE)
    with pytest.raises(RefusalError) as refusal:
        check_table(prepare_frame(frame.assign(after=frame.before + frame.y)))
    assert [finding.columns for finding in refusal.value.findings] == [("copy",), ("double",), ("before", "after")]
    assert refusal.value.remedies[0].options == {"exclude": ["copy", "double"]}


@pytest.mark.parametrize("level_size", [2, 4, 8])
def test_leakage_reports_small_levels_that_fix_the_treatment(level_size):
    ids = np.arange(1000) // level_size
    frame = generate_table()[0].assign(school=[f"S{index}" for index in ids], t=NOISE[ids] > 0)
    assert find_errors(frame) == [(DiagnosticCode.TREATMENT_LEAKAGE, ("school",))]


def test_leakage_warns_of_a_precondition_of_the_outcome():
    frame = generate_table()[0].assign(visit=NOISE > 0.5, y=lambda f: f.y.clip(lower=2).where(f.visit, 2))
    (finding,) = check_leakage(prepare_frame(frame))
    assert (finding.severity, finding.columns) == (Severity.WARNING, ("visit",))
