"""Column statistics of a table's data rows, and the ways in which another row deviates."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from explainers.io.table_files.aggregates import compute_rounding_units
from explainers.io.table_files.number_parsing import (
    DECIMAL_MARKS,
    MISSING_TOKENS,
    DecimalMark,
    coerce_numbers,
)
from explainers.utils.array_types import Floats, Integers
from explainers.utils.normalization import normalize_text

# These only lower the evidence that the numbers must give. Other wordings need none of them.
_SUMMARY_KEYWORDS = re.compile(
    r"\b(?:(?:sub|sous|grand)?-?total(?:s|es|e|t)?|sum|summe|gesamt|zwischensumme|somme|suma|summa"
    r"|totaal|razem|toplam|итого|всего|average|avg|mean|median|min|max|minimum|maximum|count"
    r"|mittelwert|durchschnitt|moyenne|promedio)\b|[合总總小][计計]|汇总|平均|합계|소계"
)
_MIN_CATEGORY_SAMPLE = 6
_CELLS_PER_PARSE_CALL = 20_000


@dataclass(frozen=True)
class RowTraits:
    """The ways in which one row's cells differ from those of data rows."""

    blank_count: int  # in columns that are usually filled
    filled_count: int
    number_count: int
    non_numeric_count: int  # cells of text in numeric columns
    text_cells: frozenset[tuple[int, str]]  # column index and value, in the other columns
    has_identifier: bool  # an ID in its column's usual format
    has_label: bool  # text where data rows have a number or an ID
    has_rare_category: bool
    has_unseen_format: bool
    has_keyword: bool
    has_punctuation: bool
    is_ragged: bool


class _TextColumn:
    """The values and formats in a sample of one column that does not hold numbers."""

    def __init__(self, values: list[str]) -> None:
        self.value_counts = Counter(values)
        self.formats = Counter(map(_get_token_pattern, values))
        is_repetitive = 2 * len(self.value_counts) <= len(values)
        self.is_categorical = is_repetitive and len(values) >= _MIN_CATEGORY_SAMPLE
        self.identifier_format = None
        for cell_format, count in self.formats.most_common(1):
            if "0" in cell_format and 2 * count >= len(values) and not is_repetitive:
                self.identifier_format = cell_format

    def is_unseen(self, cell: str) -> bool:
        """Return whether `cell` is neither in a sampled format nor a truncated sampled value."""
        if cell in self.value_counts or any(value.startswith(cell) for value in self.value_counts):
            return False
        return self.is_categorical or _get_token_pattern(cell) not in self.formats


class RowProfile:
    """Column types and statistics, inferred from a `sample` of cells from the table's start."""

    def __init__(self, sample: pd.DataFrame, decimal_mark: DecimalMark | None) -> None:
        row_count = len(sample)
        cells = _stack_columns(sample).fillna("").str.strip()
        is_missing = cells.str.lower().isin(MISSING_TOKENS).to_numpy(bool)
        is_filled = ~is_missing.reshape(-1, row_count).T
        filled_counts = is_filled.sum(axis=1)
        is_dense = 2 * filled_counts > np.median(filled_counts)
        sample = sample[is_dense]
        is_filled = is_filled[is_dense]
        self.is_usually_filled = 2 * is_filled.sum(axis=0) > len(sample)

        numbers = {mark: _parse_cells(cells, mark, row_count)[is_dense] for mark in DECIMAL_MARKS}
        self.marks = _select_column_marks(numbers, is_filled.sum(axis=0), decimal_mark or ".")
        values = np.empty((len(sample), len(self.marks)))
        for position, (index, mark) in enumerate(self.marks.items()):
            values[:, position] = numbers[mark][:, index]
        columns = [column[~np.isnan(column)] for column in values.T]
        self.stds = np.array([column.std() for column in columns])
        self.units = np.array(
            [np.median(compute_rounding_units(column)).clip(max=1) for column in columns]
        )
        self._value_counts = [Counter(column.tolist()) for column in columns]

        number_counts = (~np.isnan(values)).sum(axis=1)
        is_data = number_counts >= min(2, number_counts.max(initial=0))
        self._text_columns = {
            index: _TextColumn(column[is_data & is_filled[:, index]].str.strip().tolist())
            for index, (_, column) in enumerate(sample.items())
            if index not in self.marks
        }

    def parse_values(self, cells: pd.DataFrame) -> Floats:
        """Return the numeric columns of `cells`, with NaN wherever a cell is not a number."""
        values = np.empty((len(cells), len(self.marks)), order="F")
        if cells.empty:
            return values
        indices = np.array(list(self.marks), int)
        marks = np.array(list(self.marks.values()), str)
        # Call overhead dominates the cost of a short column, so several are parsed at once.
        group_size = max(1, _CELLS_PER_PARSE_CALL // len(cells))
        for mark in DECIMAL_MARKS:
            positions = np.flatnonzero(marks == mark)
            for start in range(0, len(positions), group_size):
                group = positions[start : start + group_size]
                stacked_cells = _stack_columns(cells.iloc[:, indices[group]])
                values[:, group] = _parse_cells(stacked_cells, mark, len(cells))
        return values

    def count_occurrences(self, values: Floats) -> Floats:
        """Return how often each of one row's `values` occurs in its column of the sample."""
        pairs = zip(self._value_counts, values.tolist(), strict=True)
        return np.array([counts[value] for counts, value in pairs], float)

    def compute_row_traits(self, cells: list[str | float], values: Floats) -> RowTraits:
        """Return the traits of one row. NaN in `cells` marks a field that a ragged line lacks."""
        filled = {
            index: cell.strip()
            for index, cell in enumerate(cells)
            if isinstance(cell, str) and normalize_text(cell) not in MISSING_TOKENS
        }
        non_numeric_cells = [
            filled[index]
            for index, value in zip(self.marks, values, strict=True)
            if index in filled and np.isnan(value)
        ]
        text_cells = {index: cell for index, cell in filled.items() if index not in self.marks}
        texts = [(self._text_columns[index], cell) for index, cell in text_cells.items()]
        is_identifier = [
            _get_token_pattern(cell) == column.identifier_format
            for column, cell in texts
            if column.identifier_format
        ]
        text = normalize_text(" ".join([*non_numeric_cells, *text_cells.values()]))
        return RowTraits(
            blank_count=sum(
                index not in filled for index in np.flatnonzero(self.is_usually_filled)
            ),
            filled_count=len(filled),
            number_count=int((~np.isnan(values)).sum()),
            non_numeric_count=len(non_numeric_cells),
            text_cells=frozenset(text_cells.items()),
            has_identifier=bool(is_identifier) and all(is_identifier),
            has_label=bool(non_numeric_cells) or (bool(is_identifier) and not any(is_identifier)),
            has_rare_category=any(
                column.is_categorical and column.value_counts[cell] <= 1 for column, cell in texts
            ),
            has_unseen_format=bool(non_numeric_cells)
            or any(column.is_unseen(cell) for column, cell in texts),
            has_keyword=bool(_SUMMARY_KEYWORDS.search(text)),
            has_punctuation=bool(re.search(r"[:(\[*©]", text)),
            is_ragged=not isinstance(cells[-1], str),
        )


def _stack_columns(cells: pd.DataFrame) -> pd.Series:
    return pd.concat([column for _, column in cells.items()], ignore_index=True)


def _parse_cells(stacked_cells: pd.Series, mark: DecimalMark, row_count: int) -> Floats:
    """Return the result of `_stack_columns` as numbers, shape (row_count, column_count)."""
    return coerce_numbers(stacked_cells, mark).reshape(-1, row_count).T


def _select_column_marks(
    numbers: dict[DecimalMark, Floats], filled_counts: Integers, default_mark: DecimalMark
) -> dict[int, DecimalMark]:
    """Map the index of each mostly numeric column to the mark that parses more of its cells."""
    counts = {mark: np.isfinite(values).sum(axis=0) for mark, values in numbers.items()}
    marks = {}
    for index, filled_count in enumerate(filled_counts):
        count, _, mark = max((counts[mark][index], mark == default_mark, mark) for mark in counts)
        if 2 * count > filled_count:
            marks[index] = mark
    return marks


def _get_token_pattern(cell: str) -> str:
    """Return `cell` with "0" for each token that has a digit, and "a" or "文" for other tokens."""

    def classify_token(token: re.Match[str]) -> str:
        if any(map(str.isdigit, token[0])):
            return "0" if token[0].isascii() else "文0"
        return "a" if token[0][0] < "\N{GREEK CAPITAL LETTER ALPHA}" else "文"

    return re.sub(r"\w+", classify_token, cell[:80])
