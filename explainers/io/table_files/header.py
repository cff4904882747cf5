"""Detection of the header row, and removal of titles, blank rows and repeated headers."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from explainers.core.parse_report import add_note, append_parse_hint, report_detected
from explainers.core.settings import ParseOptions
from explainers.io.column_names import normalize_column_name
from explainers.io.table_files.number_parsing import MISSING_TOKENS, is_number_like
from explainers.models.inputs import ModelInput
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import normalize_text

HEADER_SEARCH_ROWS = 30
_SAMPLE_ROW_COUNT = 200
_MAX_HEADER_LINE = 10_000


def count_matching_names(cells: Iterable[str], expected_names: Collection[str]) -> int:
    """Return how many of `expected_names` occur in `cells`, after normalization."""
    return len(
        set(map(normalize_column_name, cells)) & set(map(normalize_column_name, expected_names))
    )


def get_expected_names(inputs: Sequence[ModelInput], options: ParseOptions) -> set[str]:
    """Return the input names and the column names that `options.columns` maps them to."""
    input_names = {model_input.name for model_input in inputs if model_input.name}
    return input_names | set(options.columns.values())


def find_header(
    cells: pd.DataFrame, inputs: Sequence[ModelInput], file_name: str, options: ParseOptions
) -> tuple[list[str] | None, pd.DataFrame]:
    """Return the column names, if `cells` have any, and the rows below, indexed by line number."""
    cells = _drop_blank_rows(cells)
    if cells.empty:
        raise InputError(translate("{file} is empty. Save it again.", file=file_name))
    report_detected(header=None)
    first_index, is_header = _find_table_start(
        cells.head(_MAX_HEADER_LINE).fillna(""), inputs, file_name, options
    )
    line = int(cells.index[first_index])
    report_detected(header=is_header and line)
    if line > 1:
        add_note(translate("The table starts on line {line}. What is above is skipped.", line=line))
    if not is_header:
        add_note(translate("The table has no header, so its first line is read as data."))
        return None, cells.iloc[first_index:]
    header: list[str] = cells.iloc[first_index].fillna("").tolist()
    return header, _drop_units_row(cells.iloc[first_index + 1 :])


def remove_filler_rows(cells: pd.DataFrame, header: list[str] | None) -> tuple[pd.DataFrame, int]:
    """Return `cells` without blank rows and repeats of `header`, and the number of repeats."""
    cells = _drop_blank_rows(cells)
    body = _drop_repeated_headers(cells, header) if header else cells
    return body, len(cells) - len(body)


def make_header_line_error(line: int, file_name: str) -> InputError:
    """Return the error for a configured header `line` that is blank or past the end."""
    message = translate("{file} has no header on line {line}.", file=file_name, line=line)
    return InputError(append_parse_hint(message, "header: 1"))


def _find_table_start(
    cells: pd.DataFrame, inputs: Sequence[ModelInput], file_name: str, options: ParseOptions
) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that row is a header."""
    if line := options.header:
        if line not in cells.index:
            raise make_header_line_error(line, file_name)
        return int((cells.index == line).argmax()), True
    head_rows: list[list[str]] = cells.head(_SAMPLE_ROW_COUNT).to_numpy().tolist()
    if line is False:
        return _find_first_dense_row(head_rows), False
    expected_names = get_expected_names(inputs, options)
    match_counts = [
        count_matching_names(row, expected_names) for row in head_rows[:HEADER_SEARCH_ROWS]
    ]
    if any(match_counts):
        return int(np.argmax(match_counts)), True
    first_index = _find_first_dense_row(head_rows)
    is_data = _is_data_row(head_rows[first_index], head_rows[first_index + 1 :], inputs)
    return first_index, not is_data


def _drop_blank_rows(cells: pd.DataFrame) -> pd.DataFrame:
    is_blank = np.ones(len(cells), bool)
    for column_index in cells:
        is_blank[is_blank] = cells[column_index][is_blank].str.strip() == ""
        if not is_blank.any():
            return cells
    return cells[~is_blank]


def _find_first_dense_row(head_rows: list[list[str]]) -> int:
    """Return the index of the first row that is over half as full as the fullest: not a title."""
    filled_counts = [sum(bool(cell.strip()) for cell in row) for row in head_rows]
    return next(
        index for index, count in enumerate(filled_counts) if 2 * count > max(filled_counts)
    )


def _is_data_row(row: list[str], later_rows: list[list[str]], inputs: Sequence[ModelInput]) -> bool:
    """Return whether `row` resembles `later_rows`, and so is not a header."""
    filled_cells = [cell.strip() for cell in row if cell.strip()]
    default_names = [str(index) for index in range(len(filled_cells))]
    if len(filled_cells) > 2 and filled_cells[:-1] == default_names[:-1]:
        return False  # the header 0, 1, 2, ... that pandas writes for an array
    categories = {
        normalize_text(str(value)) for model_input in inputs for value in model_input.categories
    }
    has_data_cell = False
    for column_index, cell in enumerate(map(normalize_text, row)):
        if cell in MISSING_TOKENS:
            continue
        values = {normalize_text(later[column_index]) for later in later_rows} - MISSING_TOKENS
        if is_number_like(cell) or cell in values or cell in categories:
            has_data_cell = True
        elif 2 * sum(map(is_number_like, values)) > len(values):
            return False  # text above a numeric column
    return has_data_cell


def _drop_repeated_headers(body: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """Drop the copies of `header` that concatenated files contain."""
    is_repeat = np.ones(len(body), bool)
    for name, (_, column) in zip(header, body.items(), strict=True):
        is_repeat &= (column == name).to_numpy()
        if not is_repeat.any():
            return body
    return body[~is_repeat]


def _drop_units_row(body: pd.DataFrame) -> pd.DataFrame:
    """Drop a first row of only symbols or dashes, which would parse as missing values."""
    if body.empty or any(map(str.isalnum, "".join(body.iloc[0].dropna()))):
        return body
    add_note(translate("The line under the header holds only symbols, so it is left out."))
    return body.iloc[1:]
