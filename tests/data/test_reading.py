import gzip
import io

import numpy as np
import pandas as pd
import pytest

from dnnate_core.data import limits, reading
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.preparation import prepare_table
from dnnate_core.data.reading import read_table
from dnnate_core.errors import InputError
from dnnate_core.findings import FindingsError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "offer": np.arange(60) % 2,
        "spend": RNG.normal(10, 20, 60).round(2),
        "âge": RNG.integers(18, 80, 60),
        "zone": RNG.choice(["NA", "None", "Zürich, €"], 60),
    }
)
CSV = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)


def assert_table_equal(frame):
    actual, expected = (prepare_table(table, treatment="offer", outcome="spend") for table in (frame, TABLE))
    assert actual.feature_names == expected.feature_names
    for field in ("covariates", "treatment", "outcome"):
        np.testing.assert_array_equal(getattr(actual.data, field), getattr(expected.data, field))


def write_bytes(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (",", ","), (";", ","), (";", "."), ("\t", ",")])
def test_separators_decimal_marks_and_encodings_do_not_change_the_table(encoding, separator, decimal):
    text = TABLE.to_csv(index=False, sep=separator, decimal=decimal)
    assert_table_equal(read_table(text.encode(encoding), "table.csv"))


LAYOUTS = {
    "title": "Spring offer\n\n" + CSV,
    "title with commas": "Offer, spring, final\n" + CSV,
    "padded title": "Spring offer,,,\n,,,\n" + CSV,
    "export details": "sep=,\nExported,2024-01-31,by,\nRows,60\n" + CSV,
    "group names": "Study,Study,Person,Person\n" + CSV,
    "empty rows": HEADER + "\n\n" + BODY.replace("\n", "\n,,,\n  \n", 3) + ",\n\n",
    "carriage returns": CSV.replace("\n", "\r"),
    "windows line ends": "Title\r\n\r\n" + CSV.replace("\n", "\r\n"),
    "separator after the header": HEADER + ",\n" + BODY,
    "separator after the rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "saved row index": TABLE.to_csv(),
    "spaces": TABLE.to_csv(index=False, sep=" "),
    "row numbers from R": HEADER + "\n" + "".join(f"{n},{row}\n" for n, row in enumerate(BODY.splitlines(), 1)),
    "further header rows": HEADER + '\nOffered?,Spent,"Age,\nin years",Where\n,(EUR),,\n' + BODY,
    "row of units": HEADER + "\n-,-,-,\n" + BODY,
    "further header row with a year": HEADER + "\nOffered?,Spent,1999,Where\n" + BODY,
    "repeated header": HEADER + "\n" + BODY.replace("\n", f"\n{HEADER}\n", 1),
    "footnote": CSV + "\nSource: the spring survey\n",
    "padded footnote": CSV + "Source: the spring survey,,,\n",
    "aligned with spaces in labels": TABLE.to_string(index=False, col_space=12),
    "bars": TABLE.to_csv(index=False, sep="|"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_does_not_change_the_table(layout):
    assert_table_equal(read_table(LAYOUTS[layout].encode(), "table.txt"))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("table.XLSX", write_bytes(TABLE.to_excel, index=False, startrow=2, startcol=1)),
        ("table.Dta", write_bytes(TABLE.astype({"zone": "category"}).to_stata, write_index=False, version=118)),
        ("table.parquet", write_bytes(TABLE.set_index("offer").to_parquet)),
        ("table.TSV", write_bytes(TABLE.to_csv, index=False, sep="\t")),
    ],
    ids=["excel", "stata", "parquet", "tsv"],
)
def test_every_format_reads_alike_from_a_path_and_an_upload(name, data, tmp_path):
    (tmp_path / name).write_bytes(data)
    assert_table_equal(read_table(tmp_path / name))
    assert_table_equal(read_table(data, name))


def test_blank_and_repeated_names_become_distinct():
    frame = read_table(b"a,,a, a (2) ,a\n1,2,3,4,5\n", "table.csv")
    assert list(frame) == ["a", "column 2", "a (3)", "a (2)", "a (4)"]


def test_table_of_text_keeps_a_header_with_a_blank_name():
    assert list(read_table(b",t,y\nann,yes,no\nbo,no,no\ncy,yes,yes\n", "table.csv")) == ["column 1", "t", "y"]


@pytest.mark.parametrize(("other", "expected"), [("0,5", 1234), ("0.5", 1.234)])
def test_other_columns_settle_an_ambiguous_number(other, expected):
    frame = read_table(f"t;y;z\n0;1.234;{other}\n1;2.500;3\n".encode(), "table.csv")
    assert prepare_table(frame, treatment="t", outcome="y").data.outcome[0] == expected


def test_number_that_nothing_settles_is_refused():
    frame = read_table(b"t;y\n0;1.234\n1;2.500\n", "table.csv")
    with pytest.raises(InputError, match=r"could be 1\.234 or 1234"):
        prepare_table(frame, treatment="t", outcome="y")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"t,y\n", "no rows"),
        ("a.csv", b"t\n1\n2\n", "one column"),
        ("a.csv", b"0,1.5\n1,2.5\n", "column names"),
        ("a.csv", b"Title\n\nt,y\n0,1\n\n1,2,3\n0,4\n", "Row 6 has 3 values"),
        ("a.csv", b"t,y,z\n0,1,2\n1,2\n0,4,5\n", "Row 3 has 2 values"),
        ("a.csv", b't,y,z\n0,1,a\n1,2,"b\n0,3,c\n1,4,d\n', "quote in data row 2"),
        ("a.csv", "t,y\n0,1\n".encode("utf-16-le"), "UTF-8"),
        ("a.csv.gz", b"t,y\n0,1\n", "cannot be read as a .gz"),
        ("a.sav", b"t,y\n0,1\n", "cannot be read as a .sav"),
        ("a.xlsx", b"t,y\n0,1\n", "cannot be read as a .xlsx"),
        ("a.dta", b"t,y\n0,1\n", "cannot be read as a .dta"),
        ("a.parquet", b"t,y\n0,1\n", "cannot be read as a .parquet"),
        ("a.doc", b"t,y\n0,1\n", "endings .csv"),
    ],
)
def test_unusable_file_is_refused_with_its_cause(name, data, cause):
    with pytest.raises(InputError, match=cause):
        read_table(data, name)


def test_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv.*cannot be opened"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("module", "limit", "unit"), [(limits, "MAX_COLUMNS", "columns"), (reading, "MAX_BYTES", "bytes")]
)
def test_file_past_a_limit_is_refused_before_it_is_parsed(module, limit, unit, monkeypatch):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match=f"{unit}, and the limit is 3"):
        read_table((CSV + "a,ragged,line\n").encode(), "table.csv")


@pytest.mark.parametrize(("rows", "value_count", "unit"), [(3, 1000, "rows"), (1000, 3, "cells")])
def test_caller_can_set_a_lower_limit(rows, value_count, unit):
    with pytest.raises(InputError, match=f"{unit}, and the limit is 3. Sample it"):
        read_table((CSV + "a,ragged,line\n").encode(), "table.csv", limits.TableLimit(rows, value_count, "Sample it."))


def test_late_change_of_type_or_alphabet_in_a_long_file_is_read():
    data = ("t,y,z\n" + "0,1,2\n" * 200_000 + "1,0.5,é\n").encode("cp1252")
    assert list(read_table(data, "table.csv").iloc[-1]) == [1, 0.5, "é"]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_code_lists_do_not_change_the_decimal_mark_of_another_column(separator):
    table = pd.DataFrame({"t": [0, 1] * 9, "y": [f"3{row}.125" for row in range(18)], "z": ["1", "1,2", "2,3"] * 6})
    frame = read_table(table.assign(w=0.5).to_csv(index=False, sep=separator).encode(), "table.csv")
    prepared = prepare_table(frame, treatment="t", outcome="y", covariates=["z"])
    assert prepared.data.outcome[0] == 30.125
    assert list(prepared.covariate_frame["z"].cat.categories) == ["1", "1,2", "2,3"]


@pytest.mark.parametrize("is_ascending", [True, False])
def test_thousands_marks_are_found_beyond_the_first_rows(is_ascending):
    values = sorted(range(700, 1300), reverse=not is_ascending)
    text = "t\ty\tz\n" + "".join(f"{value % 2}\t{value:,}\t0.5\n".replace(",", ".") for value in values)
    prepared = prepare_table(read_table(text.encode(), "table.tsv"), treatment="t", outcome="y", covariates=[])
    assert list(prepared.data.outcome) == values


def test_few_integers_among_three_decimal_places_are_asked_about():
    text = "t,y\n0,12\n1,7\n" + "".join(f"{row % 2},1.{row:03d}\n" for row in range(40))
    with pytest.raises(FindingsError, match="decimal=','"):
        prepare_table(read_table(text.encode(), "table.csv"), treatment="t", outcome="y")


def test_ambiguous_scale_of_a_covariate_is_not_asked_about():
    frame = read_table(b"t;y;z\n0;1;1.234\n1;5;2.500\n", "table.csv")
    assert prepare_table(frame, treatment="t", outcome="y", covariates=["z"]).covariate_names == ("z",)


@pytest.mark.parametrize("label", ["✓", "한국어", "Łódź", "Ã©", "😀"])
def test_valid_utf8_is_read_as_utf8(label):
    assert read_table(f"t,y\n{label},1\n".encode(), "table.csv")["t"][0] == label


def test_options_override_the_encoding_separator_header_and_rows():
    data = 'a:b\nc:d\nŁódź:y\n"two\nlines":1\nragged\nż:2\nx:3\n'.encode("cp1250")
    options = ReadOptions(encoding="cp1250", separator=":", header_row=3, skip_rows=[5, 7])
    assert read_table(data, "t.csv", options=options).to_dict("list") == {"Łódź": ["two\nlines", "ż"], "y": [1, 2]}


def test_ragged_row_is_left_out_by_its_remedy():
    data = (CSV + "1,2\n" + BODY).encode()
    with pytest.raises(FindingsError) as caught:
        read_table(data, "table.csv")
    assert len(read_table(data, "table.csv", options=ReadOptions(**caught.value.remedies[0].options))) == 120


def test_aligned_text_keeps_the_position_of_a_blank_value():
    frame = read_table(b" t    y   z\n 0        5\n 1  2.5   6\n 0  1.5\n", "table.dat")
    np.testing.assert_array_equal(frame.to_numpy(float), [[0, np.nan, 5], [1, 2.5, 6], [0, 1.5, np.nan]])


def test_gzipped_file_is_limited_once_unpacked():
    with pytest.raises(InputError, match="once unpacked"):
        read_table(gzip.compress(CSV.encode()), "table.csv.gz", limits.TableLimit(100, 10, "Sample it."))


@pytest.mark.parametrize(
    "options",
    [
        *[{"header_row": 0}, {"skip_rows": "5-2"}, {"skip_rows": "1-99999999999"}, {"encoding": "zip"}],
        *[{"separator": "ab"}, {"decimal": ";"}, {"sheet": "Data"}, {"header_row": 900}],
    ],
)
def test_invalid_option_is_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        read_table(CSV.encode(), "table.csv", options=ReadOptions(**options))
