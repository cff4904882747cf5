"""Sheet metadata that cell values omit: hidden rows, uncalculated formulas and ODS merges."""

# ruff: noqa: S314 - ElementTree loads no external entity, and Expat limits entity expansion

import io
import posixpath
import re
import xml.etree.ElementTree as ET
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

Cell = tuple[int, int]  # row and column index, from 0

_XML_TRUE_VALUES = ("1", "true")
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_FORMULA_OR_HIDDEN_ROW = re.compile(rb"[<:]f[ >/]|hidden=.[1t]")


@dataclass(frozen=True)
class SheetMetadata:
    """The hidden rows, uncalculated cells and merged ranges of one sheet, indexed from 0."""

    hidden_rows: list[range] = field(default_factory=list)
    uncalculated_cells: list[Cell] = field(default_factory=list)
    merged_ranges: list[tuple[Cell, Cell]] = field(default_factory=list)


def is_open_document(content: bytes) -> bool:
    """Return whether the workbook is an ODS file."""
    return "content.xml" in _list_members(content)


def read_sheet_metadata(content: bytes, sheet_name: str) -> SheetMetadata:
    """Return the metadata of an XLSX or ODS sheet. The binary Excel formats give none."""
    if is_open_document(content):
        return _read_ods_metadata(
            zipfile.ZipFile(io.BytesIO(content)).read("content.xml"), sheet_name
        )
    if "xl/workbook.xml" in _list_members(content):
        return _read_xlsx_metadata(zipfile.ZipFile(io.BytesIO(content)), sheet_name)
    return SheetMetadata()


def _list_members(content: bytes) -> list[str]:
    return zipfile.ZipFile(io.BytesIO(content)).namelist() if content.startswith(b"PK") else []


def _iter_elements(document: bytes, *local_names: str) -> Iterator[ET.Element]:
    """Yield each complete element with one of `local_names`, and free it afterwards."""
    for _, element in ET.iterparse(io.BytesIO(document)):
        if element.tag.rpartition("}")[2] in local_names:
            yield element
            element.clear()


def _read_xlsx_metadata(archive: zipfile.ZipFile, sheet_name: str) -> SheetMetadata:
    workbook = ET.fromstring(archive.read("xl/workbook.xml"))
    document = archive.read(_find_sheet_path(archive, workbook, sheet_name))
    metadata = SheetMetadata()
    if not _FORMULA_OR_HIDDEN_ROW.search(document):
        return metadata
    zero_formulas: dict[int, list[Cell]] = defaultdict(list)
    calculated_columns = set()
    row_index = -1
    for row in _iter_elements(document, "row"):
        row_index = int(row.get("r", row_index + 2)) - 1
        if row.get("hidden") in _XML_TRUE_VALUES:
            metadata.hidden_rows.append(range(row_index, row_index + 1))
        namespace = row.tag.removesuffix("row")
        for position, cell in enumerate(row):
            if cell.find(f"{namespace}f") is None:
                continue
            column_index = _parse_column_index(cell.attrib["r"]) if "r" in cell.attrib else position
            value = cell.findtext(f"{namespace}v")
            if value == "0":
                zero_formulas[column_index].append((row_index, column_index))
            elif value or cell.get("t") == "inlineStr" or (value == "" and cell.get("t") == "str"):
                calculated_columns.add(column_index)
            else:
                metadata.uncalculated_cells.append((row_index, column_index))
    # XlsxWriter stores 0 as every result, and asks Excel to calculate when it opens the file.
    if any(
        item.get("fullCalcOnLoad") in _XML_TRUE_VALUES for item in workbook.iterfind("{*}calcPr")
    ):
        for column_index in zero_formulas.keys() - calculated_columns:
            metadata.uncalculated_cells.extend(zero_formulas[column_index])
    return metadata


def _find_sheet_path(archive: zipfile.ZipFile, workbook: ET.Element, name: str) -> str:
    sheets = {sheet.get("name"): sheet for sheet in workbook.iterfind(".//{*}sheet")}
    attributes = {key.rpartition("}")[2]: value for key, value in sheets[name].items()}
    relationships = ET.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {item.get("Id"): item.attrib["Target"] for item in relationships}
    path = posixpath.normpath(posixpath.join("/xl", targets[attributes["id"]])).lstrip("/")
    return {member.lower(): member for member in archive.namelist()}[path.lower()]


def _parse_column_index(reference: str) -> int:
    """Return 27 for "AB7"."""
    number = 0
    for letter in reference.rstrip("0123456789").upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _read_ods_metadata(document: bytes, sheet_name: str) -> SheetMetadata:
    metadata = SheetMetadata()
    row_index = 0
    for element in _iter_elements(document, "table", "table-row"):
        if not element.tag.endswith("table-row"):
            if element.get(f"{_ODS_TABLE}name") == sheet_name:
                break
            metadata = SheetMetadata()
            row_index = 0
            continue
        next_row_index = row_index + int(element.get(f"{_ODS_TABLE}number-rows-repeated", 1))
        if element.get(f"{_ODS_TABLE}visibility", "visible") != "visible":
            metadata.hidden_rows.append(range(row_index, next_row_index))
        column_index = 0
        for cell in element:
            start = row_index, column_index
            if (row_span := int(cell.get(f"{_ODS_TABLE}number-rows-spanned", 1))) > 1:
                metadata.merged_ranges.append((start, (row_index + row_span - 1, column_index)))
            if cell.get(f"{_ODS_TABLE}formula") and not (cell.get(_ODS_VALUE_TYPE) or len(cell)):
                metadata.uncalculated_cells.append(start)
            column_index += int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
        row_index = next_row_index
    return metadata
