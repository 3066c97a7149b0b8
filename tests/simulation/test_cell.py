import pickle

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from dnnate_core import InputError
from dnnate_core.simulation.cell import SETTINGS
from dnnate_core.simulation.grid import build_cell, build_grid


def test_keys_do_not_change():
    assert build_cell().key == "7674a781fc38"
    assert build_cell(architecture="8,8").key == "b73df8f95cd2"


@pytest.mark.parametrize(
    "equivalent",
    [
        {"d": "20", "model": "Linear", "dropout": -0.0, "n": 1e4},
        {"architecture": "20, 15, 5"},
        {"architecture": np.int64(1), "seed": np.int32(0), "share_treated": None},
    ],
)
def test_every_spelling_of_a_cell_has_its_key(equivalent):
    assert build_cell(**equivalent).key == build_cell().key


def test_width_and_depth_are_ways_to_write_an_architecture():
    assert build_cell(width=80, depth=4) == build_cell(architecture=6)
    assert build_cell(width=7).protocol.architecture == (7, 7, 7)
    assert build_cell(architecture=[64, 64]) == build_cell(architecture=(64, 64)) == build_cell(width=64, depth=2)
    assert build_cell(architecture="64,").protocol.outcome_network.widths == (64,)


def test_lists_make_a_grid_and_crossfit_appears_once_in_it():
    cells = build_grid(protocol=["paper", "crossfit"], architecture=[1, 2], d=range(5, 7))
    assert len(cells) == 6
    assert [cell.settings["architecture"] for cell in cells if cell.protocol.name == "crossfit"] == [None, None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"d": 0}, "d must be a whole number from 1 to 500"),
        ({"d": 2.5}, "d must be a whole"),
        ({"d": True}, "d must be a whole"),
        ({"d": []}, "d must be a whole"),
        ({"n": 10**400}, "n must be a whole number from 50 to 1,000,000"),
        ({"dropout": float("nan")}, "dropout must be a number from 0 to 0.95"),
        ({"model": "cubic"}, "model must be one of linear, nonlinear"),
        ({"architecture": 10}, "architecture must be a number from 1 to 9"),
        ({"architecture": "64,0"}, "widths from 1 to 1,024"),
        ({"architecture": (5,) * 13}, "up to 12 widths"),
        ({"architecture": ()}, "architecture must be"),
        ({"n": 10**6, "d": 500}, "covariates can be up to 50,000,000"),
        ({"n": 10**6, "design": "mixed"}, "covariates can be up to 50,000,000"),
        ({"seed": range(501)}, "up to 500 cells"),
        ({"sede": 1}, "A setting must be one of .*not 'sede'"),
        ({"protocol": "crossfit", "dropout": 0.1}, "dropout has no effect"),
        ({"design": "confounded", "d": 5}, "d has no effect"),
        ({"selection": 2}, "the propensity is constant"),
        ({"d": 0, "seed": -1}, "d must be.*seed must be"),
    ],
)
def test_invalid_settings_are_rejected_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        build_grid(**arguments)


def build_strategy(setting):
    if setting.choices:
        return st.sampled_from(setting.choices)
    if setting.bounds:
        return (st.integers if setting.is_integer else st.floats)(setting.bounds[0], min(setting.bounds[1], 10_000))
    return st.integers(1, 9) | st.lists(st.integers(1, 99), min_size=1, max_size=4).map(tuple)


@settings(derandomize=True, deadline=None)
@given(st.fixed_dictionaries({}, optional={name: build_strategy(setting) for name, setting in SETTINGS.items()}))
def test_cell_round_trips_through_text_and_pickle(changes):
    try:
        original = build_cell().replace(**changes)
    except InputError:
        reject()  # Some combinations are invalid, such as an effect of 1 on a binary outcome.
    texts = {name: SETTINGS[name].format(value) for name, value in original.settings.items() if value is not None}
    assert build_cell(**texts).key == pickle.loads(pickle.dumps(original)).key == original.key


@pytest.mark.parametrize("widths", [[8, 8], [16, 8]])
def test_architecture_list_that_looks_like_widths_is_rejected(widths):
    with pytest.raises(InputError, match="give the tuple"):
        build_grid(architecture=widths)
