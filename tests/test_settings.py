import pytest

from dnnate_core.errors import InputError
from dnnate_core.simulation.cell import SETTINGS


@pytest.mark.parametrize(
    ("name", "text", "expected"), [("n", "8,000", 8000), ("n", " 1,000,000 ", 10**6), ("effect", "-1,250.5", -1250.5)]
)
def test_parse_accepts_thousands_separators(name, text, expected):
    assert SETTINGS[name].parse(text) == expected


@pytest.mark.parametrize("text", ["0,250", "1,5", "80,80", "1,0000", "1234,567", ",100", "1.000,5"])
def test_parse_refuses_any_other_comma(text):
    with pytest.raises(InputError):
        SETTINGS["effect"].parse(text)


def test_parse_keeps_commas_of_an_architecture_as_separators_of_widths():
    assert SETTINGS["architecture"].parse("8,100") == (8, 100)


def test_every_design_has_its_own_label():
    design = SETTINGS["design"]
    assert len(set(map(design.format_label, design.choices)) - set(design.choices)) == len(design.choices)
