"""The reference pages agree with the code."""

import re
from inspect import signature
from pathlib import Path

import pytest

import dnnate_core
from dnnate_core.data.options import ReadOptions
from dnnate_core.designs.registry import DESIGNS
from dnnate_core.inference.estimands import ESTIMANDS
from scripts import document_settings

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def read_text(path):
    return path.read_text(encoding="utf-8")


def list_environment_variables():
    return {name for path in ROOT.glob("dnnate_core/**/*.py") for name in re.findall(r"DNNATE_\w+", read_text(path))}


def test_settings_page_is_current():
    assert read_text(DOCS / "settings.md") == document_settings.format_page(), "Run python -m scripts.document_settings"


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("api.md", dnnate_core.__all__),
        (
            "api.md",
            {*signature(dnnate_core.estimate).parameters, *signature(ReadOptions).parameters} - {"read_options"},
        ),
        ("designs.md", DESIGNS),
        ("estimands.md", ESTIMANDS),
        ("environment.md", list_environment_variables()),
    ],
)
def test_reference_page_has_every_name(page, names):
    code = " ".join(re.findall(r"`[^`\n]+`|^    .+", read_text(DOCS / page), re.MULTILINE))
    assert set(names) <= set(re.findall(r"\w+", code))
