"""Reading of Excel and OpenDocument workbooks into text cells, like those of a CSV file."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from decimal import Decimal
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from explainers.core.parse_report import (
    add_note,
    append_parse_hint,
    get_current_report,
    report_detected,
    update_report,
)
from explainers.core.settings import ParseOptions
from explainers.io.limits import check_table_shape
from explainers.io.sources import FileSource
from explainers.io.table_files.header import HEADER_SEARCH_ROWS, count_matching_names
from explainers.io.table_files.number_parsing import (
    SAMPLE_ROWS,
    DecimalMark,
    detect_decimal_mark,
    is_number_like,
)
from explainers.io.table_files.sheet_metadata import (
    SheetMetadata,
    is_open_document,
    read_sheet_metadata,
)
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import TEXT_DTYPE
from explainers.utils.quoting import format_quoted_list, format_truncated_numbers, quote_value

UNCALCULATED = "=…"  # the text of a cell whose formula has no stored result

_MAX_LISTED_LINES = 8
_SEPARATOR_AFTER_DIGIT = re.compile("[0-9][.,]")
_READ_ERRORS = (CalamineError, OverflowError, ParseError, KeyError, zipfile.BadZipFile, zlib.error)


def read_workbook(
    source: FileSource, expected_names: Collection[str], options: ParseOptions
) -> tuple[pd.DataFrame, DecimalMark | None]:
    """Return the cells of one sheet, indexed by row number, and their decimal mark if known."""
    try:
        sheet = _select_sheet(source, expected_names, options)
        rows: list[list[Any]] = sheet.to_python() if sheet else []
        metadata = read_sheet_metadata(source.content, sheet.name) if sheet else SheetMetadata()
        if sheet and not is_open_document(source.content):
            metadata.merged_ranges.extend(sheet.merged_cell_ranges)
    except _READ_ERRORS as error:
        raise InputError(
            translate(
                "{file} cannot be opened as a workbook: it is damaged, has a password, or has a "
                "stray cell far from the table. Copy the table to a new workbook, or use CSV.",
                file=source.name,
            )
        ) from error
    if sheet and len(get_current_report().sheets) > 1:
        report_detected(sheet=sheet.name)
        note = translate("The table is read from the sheet {sheet}.", sheet=quote_value(sheet.name))
        add_note(note)
    first_row, first_column = sheet.start if sheet and sheet.start else (0, 0)
    _mark_uncalculated_formulas(rows, metadata, first_row, first_column, source.name)
    _fill_merged_cells(rows, metadata, first_row, first_column)
    if hidden_rows_note := _format_hidden_rows_note(rows, metadata, first_row):
        add_note(hidden_rows_note)
    mark = options.decimal_mark or _infer_text_mark(rows)
    cells = pd.DataFrame(
        [[_format_cell(cell, mark) for cell in row] for row in rows], dtype=TEXT_DTYPE
    )
    return cells.set_axis(cells.index + first_row + 1), mark


def _mark_uncalculated_formulas(
    rows: list[list[Any]],
    metadata: SheetMetadata,
    first_row: int,
    first_column: int,
    file_name: str,
) -> None:
    """Write `UNCALCULATED` into `rows`, adding the last rows if they hold only such formulas."""
    width = len(rows[0]) if rows else 0
    for row, column in metadata.uncalculated_cells:
        if row >= first_row and 0 <= column - first_column < width:
            check_table_shape(file_name, row - first_row, width)
            rows.extend([""] * width for _ in range(len(rows), row - first_row + 1))
            rows[row - first_row][column - first_column] = UNCALCULATED


def _fill_merged_cells(
    rows: list[list[Any]], metadata: SheetMetadata, first_row: int, first_column: int
) -> None:
    """Copy each merged value down its rows. It is not copied across, so a title stays one cell."""
    for (top, left), (bottom, _) in metadata.merged_ranges:
        start = top - first_row
        stop = bottom - first_row + 1
        column = left - first_column
        if 0 <= start < len(rows) and 0 <= column < len(rows[start]):
            for row in rows[start + 1 : stop]:
                if any(cell != "" for cell in row):
                    row[column] = rows[start][column]


def _format_hidden_rows_note(
    rows: list[list[Any]], metadata: SheetMetadata, first_row: int
) -> str | None:
    lines = [
        index + 1
        for hidden in metadata.hidden_rows
        for index in range(max(hidden.start, first_row), min(hidden.stop, first_row + len(rows)))
        if any(cell != "" for cell in rows[index - first_row])
    ]
    if not lines:
        return None
    return translate(
        "Rows that are hidden or filtered out in the sheet are included ({count:,}): line "
        "{numbers}. To leave them out, copy the visible rows to a new sheet.",
        count=len(lines),
        numbers=format_truncated_numbers(lines, _MAX_LISTED_LINES),
    )


def _infer_text_mark(rows: list[list[Any]]) -> DecimalMark | None:
    """Return the decimal mark of numbers that are stored as text. Numeric cells do not show it."""
    samples = {}
    for index, column in enumerate(zip(*rows, strict=True)):
        texts = (cell for cell in column if isinstance(cell, str))
        separated = islice(filter(_SEPARATOR_AFTER_DIGIT.search, texts), SAMPLE_ROWS)
        if numbers := [cell for cell in separated if is_number_like(cell.strip().lower())]:
            samples[index] = pd.Series(numbers, dtype=TEXT_DTYPE)
    return detect_decimal_mark(pd.DataFrame(samples), None) if samples else "."


def _select_sheet(
    source: FileSource, expected_names: Collection[str], options: ParseOptions
) -> CalamineSheet | None:
    """Return `options.sheet`, or the first visible sheet with the most `expected_names`."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(source.content))
    visible = (
        metadata.name
        for metadata in workbook.sheets_metadata
        if metadata.visible == SheetVisibleEnum.Visible
    )
    sheet_names = tuple(visible)
    requested_name = options.sheet
    update_report(sheets=sheet_names)
    if requested_name is not None and requested_name not in workbook.sheet_names:
        report_detected(sheet=None)
        message = translate(
            "{file} has no sheet {sheet}. It has {sheets}.",
            file=source.name,
            sheet=quote_value(requested_name),
            sheets=format_quoted_list(sheet_names),
        )
        raise InputError(append_parse_hint(message, "sheet: Sheet1"))
    has_merged_ranges = not is_open_document(source.content)
    best_sheet = None
    best_score = (-1, False)
    for name in sheet_names if requested_name is None else [requested_name]:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merged_ranges)
        check_table_shape(source.name, sheet.height - 1, sheet.width)
        head_rows = sheet.to_python(nrows=HEADER_SEARCH_ROWS)
        match_count = max(
            (count_matching_names(map(_format_cell, row), expected_names) for row in head_rows),
            default=0,
        )
        score = (match_count, sheet.height > 1)
        if score > best_score:
            best_sheet, best_score = sheet, score
    return best_sheet


def _format_cell(cell: object, mark: DecimalMark | None = ".") -> str:
    """Return text that reads back as exactly the value of `cell`, and never as thousands."""
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    if mark is None and "." in text:
        is_negative, digits, exponent = Decimal(text).as_tuple()
        return f"{'-' if is_negative else ''}{''.join(map(str, digits))}e{exponent}"
    if text[-4:-3] == "." and 1 <= abs(cell) < 1000:
        text += "0"
    return text.replace(".", mark or ".")
