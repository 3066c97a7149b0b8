import datetime
import io

import numpy as np
import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text

from dnnate_core.data.codes import DataCode
from dnnate_core.data.columns import parse_column
from dnnate_core.data.options import ReadOptions
from dnnate_core.data.reading import read_table
from dnnate_core.data.source import get_source
from dnnate_core.errors import InputError
from dnnate_core.findings import FindingsError

ROWS = [["t", "y", "region"], *([row % 2, row + 0.5, {0: "North", 15: "South"}.get(row)] for row in range(30))]


def create_workbook(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return workbook


def read_workbook(workbook, extension="xlsx", required_columns=(), **options):
    workbook.save(buffer := io.BytesIO())
    options = ReadOptions(**options)
    return read_table(buffer.getvalue(), f"book.{extension}", options=options, required_columns=required_columns)


def create_xlsx():
    workbook = create_workbook(Data=ROWS)
    workbook["Data"].merge_cells("C2:C16")
    workbook["Data"].merge_cells("C17:C31")
    workbook["Data"].row_dimensions[4].hidden = True
    return workbook


def create_xls():
    sheet = (workbook := xlwt.Workbook()).add_sheet("Data")
    for index, row in enumerate(ROWS):
        for column, value in enumerate(row):
            if value is not None:
                sheet.write_merge(index, index + (14 if index and column == 2 else 0), column, column, value)
    sheet.row(3).hidden = True
    return workbook


def create_ods():
    workbook = opendocument.OpenDocumentSpreadsheet()
    workbook.spreadsheet.addElement(sheet := table.Table(name="Data"))
    for index, values in enumerate(ROWS):
        sheet.addElement(row := table.TableRow(visibility="filter" if index == 3 else "visible"))
        for value in values:
            if isinstance(value, str):
                row.addElement(element := table.TableCell(valuetype="string", numberrowsspanned=15 if index else 1))
                element.addElement(text.P(text=value))
            else:
                row.addElement(
                    table.CoveredTableCell() if value is None else table.TableCell(valuetype="float", value=value)
                )
    return workbook


@pytest.mark.parametrize(("extension", "create"), [("xlsx", create_xlsx), ("xls", create_xls), ("ods", create_ods)])
def test_merged_ranges_are_filled_and_hidden_rows_are_asked_about(extension, create):
    with pytest.raises(FindingsError) as caught:
        read_workbook(create(), extension)
    assert caught.value.findings[0].code is DataCode.HIDDEN_ROWS
    every_row, visible_rows = (read_workbook(create(), extension, **item.options) for item in caught.value.remedies)
    assert list(every_row["region"]) == ["North"] * 15 + ["South"] * 15
    assert set(every_row["y"]) - set(visible_rows["y"]) == {2.5}


def test_sheets_that_could_each_be_the_table_are_asked_about():
    workbook = create_workbook(Cover=[["About"]], Current=ROWS, Archive=ROWS + ROWS[1:])
    with pytest.raises(FindingsError) as caught:
        read_workbook(workbook, required_columns=["t", "y"])
    assert [len(read_workbook(workbook, **remedy.options)) for remedy in caught.value.remedies] == [30, 60]


def test_sheet_with_the_required_columns_is_chosen_over_a_longer_one():
    workbook = create_workbook(Codebook=[["name", "meaning"], *[["a", "b"]] * 90], Summary=ROWS[:3], Data=ROWS)
    assert get_source(read_workbook(workbook, required_columns=["T", "y"])).options.sheet == "Data"


def test_unknown_sheet_is_refused_with_the_sheet_names():
    with pytest.raises(InputError, match=r'no sheet "Other".*"Data"'):
        read_workbook(create_workbook(Data=ROWS), sheet="Other")


@pytest.mark.parametrize("number_format", ["[h]:mm:ss", "h:mm"])
@pytest.mark.parametrize("hours", [[1.5, 23, 24, 30.25, 100], [25, 49.5]])
def test_durations_of_a_day_or_more_are_hours(number_format, hours):
    workbook = create_workbook(Data=[["t", "y"], *([1, value / 24] for value in hours)])
    for (item,) in workbook["Data"].iter_rows(min_row=2, min_col=2):
        item.number_format = number_format
    np.testing.assert_allclose(parse_column(read_workbook(workbook)["y"]).values, hours)


def test_numbers_typed_as_text_do_not_change_the_real_numbers_next_to_them():
    frame = read_workbook(create_workbook(Data=[["y", "z"], [1.234, "1.234"], ["2,5", "2.500"], ["1.500", "12"]]))
    assert list(parse_column(frame["y"]).values) == [1.234, 2.5, 1500]
    assert list(parse_column(frame["z"]).values) == [1234, 2500, 12]


def test_dates_with_and_without_a_time_are_one_column():
    dates = [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 2, 1, 13, 30)]
    frame = read_workbook(create_workbook(Data=[["t", "day"], *([1, date] for date in dates)]))
    assert parse_column(frame["day"]).values.tolist() == dates


def test_sheet_with_a_value_far_from_the_table_is_refused_before_it_is_loaded():
    workbook = create_workbook(Data=ROWS)
    workbook["Data"]["ZZ40000"] = 1
    with pytest.raises(InputError, match="used range"):
        read_workbook(workbook)
