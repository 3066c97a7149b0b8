import numpy as np
import pandas as pd
import pytest

from dnnate_core.data.codes import DataCode
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.preparation import list_levels, prepare_table
from dnnate_core.data.reading import read_table
from dnnate_core.data.source import get_source
from dnnate_core.findings import FindingsError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"age": RNG.integers(18, 80, 40), "t": np.arange(40) % 2, "y": RNG.normal(10, 2, 40).round(2)})
TOTAL, MEAN = f"Total,20,{TABLE.y.sum():.2f}", f"Average,0.5,{TABLE.y.mean():.2f}"


@pytest.mark.parametrize(
    "foot",
    [
        [TOTAL],
        [MEAN],
        [TOTAL, MEAN],
        ["", f"Grand total:,,{TABLE.y.sum():.1f}"],
        ["TOTAL,,"],
        [TOTAL.removeprefix("Total")],
    ],
)
def test_totals_at_the_foot_are_left_out_with_a_note(foot):
    frame = read_table((TABLE.to_csv(index=False) + "\n".join(foot)).encode(), "sheet.csv")
    prepared = prepare_table(frame, treatment="t", outcome="y")
    np.testing.assert_array_equal(prepared.data.outcome, TABLE.y)
    assert prepared.feature_names == ("age",)
    assert list_levels(frame, "t") == ["0", "1"]
    assert prepared.findings[0].code is DataCode.TOTAL_ROWS


def read_csv(table, **options):
    return read_table(table.to_csv(index=False).encode(), "sheet.csv", options=ReadOptions(**options))


@pytest.mark.parametrize(
    ("label", "statistic", "is_above"),
    [("Subtotal", "sum", False), ("{} Total", "sum", True), ("Average", "mean", False), ("合計", "sum", False)],
)
def test_subtotals_are_left_out_and_listed(label, statistic, is_above):
    parts = []
    for arm, rows in TABLE.assign(region="North").groupby("t"):
        summary = pd.DataFrame({"t": [arm], "y": rows.y.agg(statistic), "region": label.format(arm)})
        parts += [summary, rows] if is_above else [rows, summary]
    frame = read_csv(pd.concat(parts))
    assert sorted(frame["y"]) == sorted(TABLE.y)
    assert get_source(frame).findings[0].values["row_numbers"] == ([2, 23] if is_above else [22, 43])


@pytest.mark.parametrize(
    "labels", [["Basic"] * 39 + ["Total care"], ["Good"] * 39 + ["Average"], ["Poor", "Average"] * 20]
)
def test_real_rows_with_a_label_of_totals_are_kept(labels):
    table = TABLE.assign(rating=labels)
    table.loc[39, "y"] = table.y[:39].mean()
    assert len(read_csv(table)) == 40


def test_total_is_found_next_to_a_real_category_called_average():
    table = TABLE.assign(rating=["Poor", "Average"] * 20)
    assert len(read_csv(pd.concat([table, pd.DataFrame({"y": [table.y.sum()], "rating": "Total"})]))) == 40


def test_labelled_row_that_does_not_add_up_is_asked_about():
    table = pd.concat([TABLE.assign(region="North"), pd.DataFrame({"t": [1], "y": 9000.5, "region": "Total"})])
    with pytest.raises(FindingsError) as caught:
        read_csv(table)
    assert [len(read_csv(table, **remedy.options)) for remedy in caught.value.remedies] == [40, 41]


def test_dataframe_keeps_a_row_of_totals():
    table = pd.concat([TABLE.assign(region="North"), pd.DataFrame({"y": [TABLE.y.sum()], "region": "Total"})])
    assert len(read_table(table)) == 41


@pytest.mark.parametrize("seed", range(10))
def test_no_unit_is_dropped_from_a_table_of_skewed_counts_and_free_text(seed):
    rng = np.random.default_rng(seed)
    comments = [f"{word} {row}" for row, word in enumerate(rng.choice(["fine", "average", "total", "min"], 60))]
    table = pd.DataFrame({"t": rng.integers(0, 2, 60), "y": rng.poisson(2, 60), "comment": comments})
    assert len(read_csv(table.assign(visits=rng.geometric(0.3, 60), age=rng.integers(18, 80, 60)))) == 60
