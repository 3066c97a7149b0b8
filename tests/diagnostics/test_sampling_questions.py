"""The questions that a table is asked when the options leave its clusters and weights open."""

import numpy as np
import pandas as pd
import pytest

from dnnate_core.analysis.checks import check_sampling
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.diagnostics import dependence
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.diagnostics.survey_weights import has_survey_weight_name
from tests.synthetic_tables import generate_table, prepare_frame

FRAME = generate_table(600)[0]
LEVELS = np.random.default_rng(0).permutation(600) % 30


def collect_questions(frame, covariates=("a",), **options):
    try:
        check_sampling(frame, prepare_frame(frame, covariates=covariates, **options))
    except RefusalError as error:
        return list(error.findings)
    return []


def assert_question(frame, code, expected_options):
    (finding,) = collect_questions(frame)
    assert (finding.code, finding.remedies[0].options) == (code, expected_options)
    for remedy in finding.remedies:
        assert not collect_questions(frame, **remedy.options)


@pytest.mark.parametrize("labels", [LEVELS, np.char.add("room ", LEVELS.astype(str))], ids=["numbers", "text"])
@pytest.mark.parametrize("treatment", [LEVELS % 2, LEVELS < 12], ids=["alternating", "numbered by arm"])
def test_assignment_by_an_unchosen_column_is_asked_about(labels, treatment):
    frame = FRAME.assign(unit=labels, t=treatment.astype(int))
    assert_question(frame, DiagnosticCode.CLUSTERED_ASSIGNMENT, {"cluster": "unit"})


def test_assignment_prefers_a_named_cluster_to_its_traits_and_allows_a_few_switchers():
    treatment = np.where(np.arange(600) < 10, 1 - LEVELS % 2, LEVELS % 2)
    frame = FRAME.assign(budget=np.sin(LEVELS), school=LEVELS, t=treatment)
    assert_question(frame, DiagnosticCode.CLUSTERED_ASSIGNMENT, {"cluster": "school"})


def test_assignment_is_found_in_a_table_that_is_screened_on_a_subsample(monkeypatch):
    monkeypatch.setattr(dependence, "SCREENING_ROWS", 200)
    assert_question(FRAME.assign(unit=LEVELS, t=LEVELS % 2), DiagnosticCode.CLUSTERED_ASSIGNMENT, {"cluster": "unit"})


@pytest.mark.parametrize("name", ["patient_id", "SubjectID", "id"])
def test_repeated_identifier_is_asked_about(name):
    assert_question(FRAME.assign(**{name: np.arange(600) // 3}), DiagnosticCode.REPEATED_IDENTIFIER, {"cluster": name})


def test_identifier_of_a_group_is_asked_about_only_if_its_rows_are_alike_and_it_is_no_covariate():
    frame = FRAME.assign(store_id=LEVELS)
    assert not collect_questions(frame)
    frame["y"] += 3 * np.sin(LEVELS)
    assert_question(frame, DiagnosticCode.REPEATED_IDENTIFIER, {"cluster": "store_id"})
    assert not collect_questions(frame, covariates=["store_id"])


@pytest.mark.parametrize(
    "frame",
    [
        pd.concat([FRAME, FRAME]),
        pd.concat([FRAME, FRAME[:100]]).assign(id=range(700)),
        pd.concat([FRAME.assign(y=FRAME.y > 0)] * 3),
        FRAME.sample(600, replace=True, random_state=0),
    ],
    ids=["twice", "in part with row numbers", "thrice with a binary outcome", "resampled"],
)
def test_duplicated_rows_are_asked_about(frame):
    assert_question(frame, DiagnosticCode.DUPLICATED_ROWS, {"drop_duplicates": True})


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.round(),
        FRAME.assign(a=FRAME.a.round(1), b=FRAME.a.round(1) * 2, y=FRAME.y > 0),
        FRAME.assign(enrolled=FRAME.t, dose=FRAME.t * (1 + LEVELS), hours=FRAME.t * 10 + LEVELS / 10),
        FRAME.assign(customer_id=np.random.default_rng(0).integers(20_000, size=600), household=LEVELS),
        FRAME.assign(weight=70 + LEVELS, sampling_weight=1.0),
    ],
    ids=["continuous", "coarse", "dependent columns", "copies of the treatment", "identifiers", "weights"],
)
def test_independent_rows_are_not_asked_about(frame):
    assert not collect_questions(frame)


def test_survey_weights_are_asked_about():
    frame = FRAME.assign(sampling_weight=1 + LEVELS)
    assert_question(frame, DiagnosticCode.WEIGHTS_NOT_CHOSEN, {"weights": "sampling_weight"})


@pytest.mark.parametrize("name", ["Survey weight", "sampleWeight", "svy_wt", "pweight", "WTMEC2YR", "hh_wgt", "fnlwgt"])
def test_survey_weight_names_are_recognised(name):
    assert has_survey_weight_name(name)


@pytest.mark.parametrize(
    "name", ["weight", "wt71", "body_weight", "birthwt", "weight_kg", "final_weight", "overweight"]
)
def test_body_weight_names_are_not_recognised(name):
    assert not has_survey_weight_name(name)
