"""The hidden rows and merged ranges of a sheet, where calamine does not report them."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from xml.etree import ElementTree

import xlrd

from dnnate_core.data.limits import MAX_SHEET_AREA, MAX_WORKBOOK_BYTES, check_limit

type Range = tuple[tuple[int, int], tuple[int, int]]  # The first and the last (row index, column index).

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_RELATIONSHIP_ID = re.compile(r"\{.*relationships\}id")


@dataclass
class SheetMarkup:
    hidden_row_numbers: list[int] = field(default_factory=list)
    merged_ranges: list[Range] | None = None  # None where calamine reports them.


def check_archive(data: bytes) -> None:
    """Refuse a zipped workbook that is too large, before calamine allocates the full rectangle of each sheet."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        byte_count = sum(part.file_size for part in archive.infolist())
        check_limit(byte_count, MAX_WORKBOOK_BYTES, "bytes once unpacked", "Save the sheet as CSV.")
        for path in _find_sheet_paths(archive).values():
            # A value's element has content; a position that is only formatted has none.
            references = re.finditer(rb'[<:]c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>', archive.read(path))
            letters, row_count = set(), 0
            for reference in references:
                letters.add(reference[1])
                row_count = max(row_count, int(reference[2]))
            indices = (sum((code - 64) * 26**power for power, code in enumerate(text[::-1])) for text in letters)
            advice = "Delete any value far outside the table, or save the sheet as CSV."
            check_limit(row_count * max(indices, default=0), MAX_SHEET_AREA, "cells in a sheet's used range", advice)


def read_markup(data: bytes, sheet_name: str) -> SheetMarkup:
    if not zipfile.is_zipfile(io.BytesIO(data)):
        with xlrd.open_workbook(
            file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO()
        ) as book:
            rows = book.sheet_by_name(sheet_name).rowinfo_map
            return SheetMarkup([index + 1 for index, row in rows.items() if row.hidden])
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if paths := _find_sheet_paths(archive):
            tags = re.findall(rb'[<:]row [^>]*\bhidden="(?:1|true)"[^>]*', archive.read(paths[sheet_name]))
            return SheetMarkup([int(number) for tag in tags for number in re.findall(rb' r="(\d+)"', tag)])
        return _read_ods_markup(archive, sheet_name)


def _find_sheet_paths(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the path of each sheet of an .xlsx archive by its name. Empty for another archive."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {item.attrib["Id"]: item.attrib["Target"] for item in relationships}
    return {
        sheet.attrib["name"]: "xl/" + targets[value].removeprefix("/xl/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.attrib.items()
        if _RELATIONSHIP_ID.fullmatch(key)
    }


def _read_ods_markup(archive: zipfile.ZipFile, sheet_name: str) -> SheetMarkup:
    hidden_numbers: list[int] = []
    ranges: list[Range] = []
    row_index = 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{_TABLE}table":
            if element.get(f"{_TABLE}name") == sheet_name:
                break
            hidden_numbers, ranges, row_index = [], [], 0
        elif element.tag == f"{_TABLE}table-row":
            repeat_count, column_index = int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
            has_values = any(item.get(_VALUE_TYPE) for item in element)
            if has_values and element.get(f"{_TABLE}visibility", "visible") != "visible":
                hidden_numbers += range(row_index + 1, row_index + repeat_count + 1)
            for item in element:
                if (span := int(item.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    ranges.append(((row_index, column_index), (row_index + span - 1, column_index)))
                column_index += int(item.get(f"{_TABLE}number-columns-repeated", 1))
            row_index += repeat_count
            element.clear()
    return SheetMarkup(hidden_numbers, ranges)
