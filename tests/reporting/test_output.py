import csv
import io
import json

import pandas as pd

from dnnate_core.reporting.output import format_frame

FRAME = pd.DataFrame({"=name": ["=1+1", r"\input{x} & 5%", "[a]"], "value": [-1 / 3, float("nan"), float("inf")]})


def test_text_cannot_become_a_formula_and_numbers_stay_numbers():
    assert list(csv.reader(io.StringIO(format_frame(FRAME, "csv"))))[:2] == [
        ["'=name", "value"],
        ["'=1+1", repr(-1 / 3)],
    ]


def test_formula_guard_leaves_labels_that_are_numbers():
    inert, formulas = ["-1", "+2.5", "-1e3", "-5%", "-", "a-b"], ["-1+A1", "-A1", "+1-1", "@x", " =1", "-1\n=1", "\t1"]
    rows = list(csv.reader(io.StringIO(format_frame(pd.DataFrame({"arm": inert + formulas}), "csv"))))
    assert [value for (value,) in rows[1:]] == inert + [f"'{formula}" for formula in formulas]


def test_text_cannot_become_a_latex_command():
    lines = format_frame(FRAME, "latex").splitlines()
    assert lines[5:7] == [r"\textbackslash{}input\{x\} \& 5\% &  \\", r"{[}a{]} & inf \\"]


def test_json_is_strict_and_keeps_every_digit():
    assert [row["value"] for row in json.loads(format_frame(FRAME, "json"))] == [-1 / 3, None, None]
