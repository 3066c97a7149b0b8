"""A random table that is written in each supported form reads back with the same values."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import xlwt

from dnnate_core.data.columns import parse_column
from dnnate_core.data.reading import read_table


def draw_table(seed):
    rng = np.random.default_rng(seed)
    row_count = rng.integers(25, 70)
    amounts = (rng.normal(size=row_count) * 10.0 ** rng.integers(0, 6)).round(rng.choice([1, 2, 4]))
    return pd.DataFrame(
        {
            "arm": rng.integers(0, 2, row_count),
            "amount": amounts,
            "dose": np.where(rng.random(row_count) < 0.2, np.nan, rng.integers(0, 3000, row_count)),
            "zone": rng.choice(["Average", "New York", "Zürich", "NA", "F", "N", "T"], row_count),
        }
    )


def write_xls(table, path):
    sheet = (workbook := xlwt.Workbook()).add_sheet("Data")
    for row, values in enumerate([table.columns, *table.itertuples(index=False)]):
        for column, value in enumerate(values):
            sheet.write(row, column, None if pd.isna(value) else value)
    workbook.save(path)


def write_grouped(table, path, marks):
    formats = {"amount": "{:,.4f}", "dose": "{:,.0f}"}
    texts = {name: table[name].map(template.format, na_action="ignore") for name, template in formats.items()}
    texts = {name: column.str.translate(str.maketrans(",.", marks)) for name, column in texts.items()}
    table.assign(**texts).to_csv(path, index=False, sep=";")


WRITERS = {
    "plain.csv": lambda table, path: table.to_csv(path, index=False),
    "comma.csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252"),
    "utf16.tsv": lambda table, path: table.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "english.csv": lambda table, path: write_grouped(table, path, ",."),
    "german.csv": lambda table, path: write_grouped(table, path, ".,"),
    "table.csv.gz": lambda table, path: path.write_bytes(gzip.compress(table.to_csv(index=False).encode())),
    "aligned.dat": lambda table, path: table.to_string(path, index=False, col_space=14, na_rep="", encoding="utf-8"),
    "table.xlsx": lambda table, path: table.to_excel(path, index=False),
    "table.ods": lambda table, path: table.to_excel(path, index=False),
    "table.xls": write_xls,
    "table.dta": lambda table, path: table.to_stata(path, write_index=False, version=118),
    "table.sav": pyreadstat.write_sav,
    "table.xpt": pyreadstat.write_xport,
    "table.sas7bdat": pyreadstat.write_sas7bdat,
    "table.parquet": lambda table, path: table.to_parquet(path),
}


def assert_same_values(frame, table):
    assert list(frame) == list(table)
    for name in ("arm", "amount", "dose"):
        np.testing.assert_allclose(parse_column(frame[name]).values, table[name], rtol=1e-12)
    assert list(parse_column(frame["zone"]).values) == list(table["zone"])


@pytest.mark.parametrize("name", WRITERS)
def test_round_trip_through_a_file(name, tmp_path):
    for seed in range(3):
        WRITERS[name](table := draw_table([seed, *name.encode()]), tmp_path / name)
        assert_same_values(read_table(tmp_path / name), table)


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas])
def test_round_trip_through_arrow_and_polars_keeps_declared_categories(convert):
    table = draw_table(0).astype({"zone": "category"})
    frame = read_table(convert(table))
    assert_same_values(frame, table)
    assert frame["zone"].dtype == "category"
