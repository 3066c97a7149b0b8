import pickle

import pandas as pd
import pytest

from dnnate_core.data.arms import LevelsError
from dnnate_core.data.codes import DataCode
from dnnate_core.data.preparation import list_levels, prepare_table
from dnnate_core.errors import InputError


def create_table(arms):
    return pd.DataFrame({"arm": arms, "y": [1.5 * row for row in range(len(arms))]})


def prepare_arms(arms, **choice):
    return prepare_table(create_table(arms), treatment="arm", outcome="y", **choice)


@pytest.mark.parametrize(
    ("treated", "control"),
    [
        *[(1, 0), (2, 1), (1, -1), (50, 0), (True, False), ("YES", "no"), ("Y", "N"), ("Call", "No call"), ("✓", "✗")],
        *[("Drug", "Placebo"), ("Aspirin", "None"), ("Treated", "Waiting list"), ("insured", "uninsured")],
    ],
)
def test_treated_level_is_inferred_from_unambiguous_labels(treated, control):
    prepared = prepare_arms([control, treated, treated])
    assert (prepared.treated_label, prepared.control_label, list(prepared.data.treatment)) == (
        str(treated),
        str(control),
        [0, 1, 1],
    )


@pytest.mark.parametrize(
    "labels",
    [("A", "B"), ("3", "7"), ("F", "M"), ("EU", "NA"), ("control", "placebo"), ("a", "b", "c"), ("1", "2", "None")],
)
def test_ambiguous_or_many_levels_are_offered_for_a_choice(labels):
    with pytest.raises(LevelsError, match="Choose") as caught:
        prepare_arms(list(labels))
    assert (
        pickle.loads(pickle.dumps(caught.value)).levels
        == labels
        == tuple(list_levels(create_table(list(labels)), "arm"))
    )


@pytest.mark.parametrize(
    ("arms", "choice"),
    [
        (["A", "B"], {"treated": " a "}),
        (["A", "B"], {"control": "B"}),
        ([0.0, 1.0], {"treated": 0}),
        ([3, 7], {"treated": 3.0}),
        (["no", "yes"], {"treated": False}),
    ],
)
def test_users_choice_decides_the_direction(arms, choice):
    assert list(prepare_arms(arms, **choice).data.treatment) == [1, 0]


def test_two_chosen_levels_leave_the_others_out():
    prepared = prepare_arms(["a", "b", "c", "c"], treated="c", control="a")
    assert list(prepared.row_indices) == [0, 2, 3]
    assert [finding.code for finding in prepared.findings] == [DataCode.OTHER_TREATMENT_LEVELS]


@pytest.mark.parametrize("arms", [["1", "NA", "0.0", "1.0"], ["Treated", "NA", "control", " treated"]])
def test_missing_token_beside_two_inferable_arms_is_missing(arms):
    prepared = prepare_arms(arms)
    assert (list(prepared.row_indices), list(prepared.data.treatment)) == ([0, 2, 3], [1, 0, 1])


@pytest.mark.parametrize(
    ("arms", "choice", "cause"),
    [
        (["x", None], {}, 'only the value "x"'),
        ([None, None], {}, "no values"),
        (list(range(200)), {}, "200 different values"),
        (["a", "b"], {"treated": "z"}, 'no level "z"'),
        (["a", "b"], {"treated": "a", "control": "A"}, 'both "a"'),
    ],
)
def test_unusable_treatment_is_refused_with_its_cause(arms, choice, cause):
    with pytest.raises(InputError, match=cause):
        prepare_arms(arms, **choice)
