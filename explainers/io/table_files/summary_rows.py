"""Detection of the lines of a table that are not data: totals, subtotals, averages and notes.

A summary row is recognized by its numbers, which equal aggregates of the rows above it. The more
its other cells resemble those of a data row, the more digits must agree. The scan is incremental,
so a file gives the same result whole or in blocks, in bounded memory.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from explainers.io.table_files.aggregates import (
    Totals,
    compute_rounding_units,
    match_counts,
    match_statistics,
    match_sums,
)
from explainers.io.table_files.number_parsing import SAMPLE_ROWS, DecimalMark
from explainers.io.table_files.row_profile import RowProfile, RowTraits
from explainers.utils.array_types import Booleans, Floats
from explainers.utils.i18n import join_with_commas, translate
from explainers.utils.quoting import quote_value

MAX_FOOTER_ROWS = 20

_MAX_LISTED_LINES = 8
_MAX_BOUNDARIES = 64  # earlier subtotals at which the range of a nested subtotal may start
_MAX_HISTORY_CELLS = 1_000_000
_MIN_CHUNK_ROWS = 32
_MAX_CHUNK_CELLS = 2**17
_MIN_UNLABELED_ADDENDS = 4  # in 1, 2, 3 the last row is the sum of the others

# Evidence, in decimal digits.
_REQUIRED_WITH_KEYWORD = 1.0
_REQUIRED_WITH_LABEL = 2.0
_REQUIRED_WITH_BLANKS = 4.0
_REQUIRED_OTHERWISE = 6.0
_CONCLUSIVE_EVIDENCE = 12.0
_OUT_OF_RANGE_EVIDENCE = 2.0


@dataclass(frozen=True)
class _ParsedRow:
    line: int
    cells: list[str | float]
    values: Floats
    traits: RowTraits

    @cached_property
    def units(self) -> Floats:
        return compute_rounding_units(self.values)


def find_non_data_rows(
    blocks: Iterable[pd.DataFrame], decimal_mark: DecimalMark | None
) -> dict[int, str]:
    """Return the first cell of each summary row and note, by line number.

    `blocks` are consecutive rows of text cells below the header, indexed by line number.
    """
    remaining_blocks = iter(blocks)
    head = []
    for block in remaining_blocks:
        head.append(block)
        if sum(map(len, head)) >= SAMPLE_ROWS:
            break
    pending = pd.concat(head)
    if len(pending) < 2:
        return {}
    with np.errstate(all="ignore"):
        scanner = _SummaryRowScanner(
            RowProfile(pending.head(SAMPLE_ROWS), decimal_mark), pending.head(1)
        )
        for block in chain(remaining_blocks, [pending[:0]]):
            scanner.scan_body(pending.iloc[:-MAX_FOOTER_ROWS])
            pending = pd.concat([pending.iloc[-MAX_FOOTER_ROWS:], block])
        scanner.scan_footer(pending)
    return dict(sorted(scanner.excluded.items()))


def format_exclusion_note(excluded: dict[int, str]) -> str:
    """Return the note that reports the result of `find_non_data_rows`."""
    lines = [
        translate("line {line} ({text})", line=line, text=quote_value(text))
        for line, text in list(excluded.items())[:_MAX_LISTED_LINES]
    ]
    return translate(
        "Totals, averages and notes are not rows of data, and are left out ({count:,}): {lines}.",
        count=len(excluded),
        lines=join_with_commas([*lines, "…"] if len(excluded) > len(lines) else lines),
    )


class _SummaryRowScanner:
    """Classifies rows in file order, keeping aggregates of the data rows so far."""

    def __init__(self, profile: RowProfile, first_cells: pd.DataFrame) -> None:
        self.excluded: dict[int, str] = {}
        self._profile = profile
        column_count = len(profile.marks)
        self._empty_totals = Totals.from_values(np.empty((0, column_count)))
        self._totals = self._empty_totals
        # The value of `_totals` at each subtotal.
        self._boundaries = deque([self._empty_totals], _MAX_BOUNDARIES)
        self._minima = np.full(column_count, np.nan)
        self._maxima = np.full(column_count, np.nan)
        self._row_count = 0
        self._group_row_count = 0  # since the last subtotal
        self._history: list[Floats] = []  # every data row, up to `_MAX_HISTORY_CELLS`
        self._subtotal_blank_counts: set[int] = set()
        self._subtotal_cells: set[tuple[int, str]] = set()
        self._first_row = self._get_row(first_cells, profile.parse_values(first_cells), 0)

    def scan_body(self, cells: pd.DataFrame) -> None:
        """Classify rows that are followed by at least `MAX_FOOTER_ROWS` others."""
        if not self._profile.marks:
            return
        values = self._profile.parse_values(cells)
        may_be_note = _find_note_candidates(cells, values)
        max_chunk_rows = max(_MIN_CHUNK_ROWS, _MAX_CHUNK_CELLS // values.shape[1])
        start = 0
        while start < len(cells):
            stop = start + min(_MIN_CHUNK_ROWS + self._group_row_count, max_chunk_rows)
            is_candidate = may_be_note[start:stop] | self._find_candidates(values[start:stop])
            for index in (start + np.flatnonzero(is_candidate)).tolist():
                self._add_data_rows(values[start:index])
                start = index
                if self._exclude_body_row(self._get_row(cells, values, index)):
                    start += 1
                    break
            else:
                self._add_data_rows(values[start:stop])
                start = stop

    def scan_footer(self, cells: pd.DataFrame) -> None:
        """Classify the table's last rows, and then its first, which may be a grand total."""
        values = self._profile.parse_values(cells)
        rows = [self._get_row(cells, values, index) for index in range(len(cells))]
        for index, row in enumerate(rows):
            if row.line != self._first_row.line and self._is_footer(rows[index:]):
                for footer_row in rows[index:]:
                    self._exclude_row(footer_row)
                break
            if not self._exclude_body_row(row):
                self._add_data_rows(row.values[None])
        other_rows = self._totals - Totals.from_values(self._first_row.values[None])
        if self._row_count > _MIN_UNLABELED_ADDENDS and self._is_summary(
            self._first_row, other_rows, is_at_end=True
        ):
            self._exclude_row(self._first_row)

    def _get_row(self, cells: pd.DataFrame, values: Floats, index: int) -> _ParsedRow:
        row_cells = cells.iloc[index].tolist()
        traits = self._profile.compute_row_traits(row_cells, values[index])
        return _ParsedRow(int(cells.index[index]), row_cells, values[index], traits)

    def _add_data_rows(self, values: Floats) -> None:
        if not len(values):
            return
        self._totals += Totals.from_values(values)
        self._minima = np.fmin(self._minima, np.fmin.reduce(values))
        self._maxima = np.fmax(self._maxima, np.fmax.reduce(values))
        self._row_count += len(values)
        self._group_row_count += len(values)
        if self._row_count * values.shape[1] <= _MAX_HISTORY_CELLS:
            self._history.append(values)
        else:
            self._history.clear()

    def _exclude_row(self, row: _ParsedRow) -> None:
        texts = (cell.strip() for cell in row.cells if isinstance(cell, str))
        self.excluded[row.line] = next(filter(None, texts), "")

    def _find_candidates(self, values: Floats) -> Booleans:
        """Return which rows are out of range, or close to the sums or means of the rows above."""
        is_number = ~np.isnan(values)
        addends = np.where(is_number, values, 0)
        sums = addends.cumsum(axis=0) - addends
        counts = is_number.cumsum(axis=0) - is_number
        tolerances = np.minimum(self._profile.stds / 50, 0.5)
        magnitudes = np.abs(addends)
        is_nonzero = magnitudes > 0
        min_counts = np.maximum(is_nonzero.sum(axis=1), 1) / 2
        is_candidate: Booleans = self._is_out_of_range(values).sum(axis=1) >= min_counts
        for window in self._list_candidate_range_totals():
            window_sums = sums + window.sums
            is_sum = np.abs(values - window_sums) <= tolerances + 2e-3 * magnitudes
            is_mean = np.abs(values - window_sums / (counts + window.counts)) < tolerances
            is_candidate |= ((is_sum | is_mean) & is_nonzero).sum(axis=1) >= min_counts
        is_candidate[0] |= self._group_row_count == 0
        return is_candidate

    def _list_candidate_range_totals(self) -> list[Totals]:
        """Return the totals of the ranges of rows that a summary at this position may cover."""
        if self._boundaries[-1] is self._empty_totals:
            return [self._totals]
        starts = [self._boundaries[-1]] if self._group_row_count else reversed(self._boundaries)
        return [self._totals - start for start in (*starts, self._empty_totals)]

    def _find_matching_range_totals(self, row: _ParsedRow) -> list[Totals]:
        """Return the range above a labeled `row` that adds up to it, wherever it starts."""
        is_out_of_range = self._is_out_of_range(row.values)
        is_labeled = row.traits.has_keyword or (row.traits.has_label and is_out_of_range.sum() > 1)
        if not (is_labeled and is_out_of_range.any() and self._history):
            return []
        rows_upward = np.concatenate(self._history)[::-1]
        sums = np.nancumsum(rows_upward[:, is_out_of_range], axis=0)
        errors = np.abs(sums / row.values[is_out_of_range] - 1)
        row_count = int(np.median(errors, axis=1).argmin()) + 1
        return [Totals.from_values(rows_upward[:row_count])]

    def _exclude_body_row(self, row: _ParsedRow) -> bool:
        """Exclude `row` if it is a subtotal or a heading, and return whether it was."""
        if self._is_note(row.traits, is_at_end=False):
            self._exclude_row(row)
            return True
        windows = [*self._list_candidate_range_totals(), *self._find_matching_range_totals(row)]
        if not any(self._is_summary(row, window, is_at_end=False) for window in windows):
            return False
        self._exclude_row(row)
        if self._group_row_count:
            self._boundaries.append(self._totals)
        self._group_row_count = 0
        self._subtotal_blank_counts.add(row.traits.blank_count)
        if len(row.traits.text_cells) == 1:
            self._subtotal_cells = set(row.traits.text_cells)
        return True

    def _is_footer(self, rows: list[_ParsedRow]) -> bool:
        """Return whether none of `rows`, which end the table, is data."""
        windows = [*self._list_candidate_range_totals(), *self._find_matching_range_totals(rows[0])]
        has_summary = False
        has_unverified_statistic = False
        for row in rows:
            traits = row.traits
            if any(self._is_summary(row, window, is_at_end=True) for window in windows):
                has_summary = True
            elif self._is_note(traits, is_at_end=True) or self._is_named_statistic(row):
                continue
            elif traits.has_label and not traits.has_identifier and has_summary:
                has_unverified_statistic |= not traits.has_keyword and traits.non_numeric_count == 0
            else:
                return False
        return not has_unverified_statistic

    def _is_note(self, traits: RowTraits, is_at_end: bool) -> bool:
        """Return whether a row is a footnote or a heading: text that fits no column."""
        if not traits.filled_count:
            return False
        if not traits.has_unseen_format or (traits.has_identifier and not traits.has_punctuation):
            return False
        is_sparse = traits.is_ragged or traits.blank_count >= max(traits.filled_count, 2)
        if traits.number_count:
            is_short = traits.number_count == 1 and is_sparse
            return is_at_end and is_short and traits.has_punctuation and not traits.has_identifier
        if is_at_end:
            has_note_layout = traits.has_punctuation or traits.blank_count > 0
            return (
                is_sparse or traits.non_numeric_count > 1 or (traits.has_label and has_note_layout)
            )
        return traits.non_numeric_count > 1 or (is_sparse and traits.has_label)

    def _is_named_statistic(self, row: _ParsedRow) -> bool:
        """Return whether a labeled row holds order statistics, or totals that are out of date."""
        traits = row.traits
        if traits.has_identifier or not (traits.has_keyword or traits.has_label):
            return False
        if traits.has_keyword and (
            (traits.has_label and traits.blank_count > traits.filled_count)
            or (traits.blank_count > 0 and not traits.number_count)
            or (
                traits.has_label
                and 2 * self._is_out_of_range(row.values).sum() > traits.number_count
            )
        ):
            return True
        statistics = [self._minima, self._maxima]
        if self._history:
            history = pd.DataFrame(np.concatenate(self._history))
            statistics += [history.median().to_numpy(), history.std().to_numpy()]
        match = match_statistics(row.values, row.units, np.array(statistics), self._profile.stds)
        is_complete = match.is_equal.sum(axis=1) == traits.number_count
        required = _REQUIRED_WITH_LABEL if traits.has_keyword else _REQUIRED_WITH_BLANKS
        has_enough_evidence = match.evidence.sum(axis=1) >= required
        return traits.number_count > 1 and bool((is_complete & has_enough_evidence).any())

    def _is_out_of_range(self, values: Floats) -> Booleans:
        return np.asarray(np.abs(values) > 2 * np.fmax(self._maxima, -self._minima))

    def _is_summary(self, row: _ParsedRow, window: Totals, is_at_end: bool) -> bool:
        """Return whether the numbers of `row` are sums, means or counts of the rows in `window`."""
        traits = row.traits
        profile = self._profile
        row_count = window.counts.max(initial=0)
        is_labeled = traits.has_label or traits.has_keyword
        if not row_count or not traits.number_count:
            return False
        if traits.has_identifier and not traits.has_keyword:
            return False
        sums = match_sums(row.values, row.units, window, profile.units)
        means = match_statistics(row.values, row.units, window.sums / window.counts, profile.stds)
        counts = match_counts(row.values, window)
        matched_count = (sums.is_equal | means.is_equal | counts.is_equal).sum()
        is_complete = matched_count == traits.number_count
        repeats_subtotal = bool(traits.text_cells & self._subtotal_cells) or (
            traits.blank_count > 0 and traits.blank_count in self._subtotal_blank_counts
        )
        if row_count == 1:  # the subtotal of one row differs from a duplicate only by its label
            is_marked = traits.has_label and (traits.has_keyword or len(self._boundaries) > 1)
            return bool(is_complete and (is_marked or repeats_subtotal))
        if 2 * matched_count < traits.number_count + (not is_labeled):
            return False

        is_marked = is_labeled or repeats_subtotal
        has_addends = window.nonzero_counts >= (1 if is_marked else _MIN_UNLABELED_ADDENDS)
        sum_evidence = sums.evidence + _OUT_OF_RANGE_EVIDENCE * self._is_out_of_range(row.values)
        sum_evidence = np.where(sums.is_equal & has_addends, sum_evidence, 0)
        other_evidence = counts.evidence if is_labeled else np.zeros_like(sum_evidence)
        # A mean that other rows share was imputed.
        is_informative = is_marked | (profile.count_occurrences(row.values) <= 1)
        mean_evidence = np.where(is_informative & has_addends, means.evidence, 0)
        evidence = np.maximum.reduce([sum_evidence, mean_evidence, other_evidence]).sum()
        required = _get_required_evidence(traits, repeats_subtotal)
        if not is_at_end and not traits.has_keyword:
            required += np.log10(row_count)  # one more chance of coincidence with each row
        if sum_evidence.sum() >= required:
            return True
        if is_marked:
            return bool(evidence >= (required if is_complete else required + _REQUIRED_WITH_BLANKS))
        has_extra_decimals = ((row.units < profile.units / 5) & (mean_evidence > 1)).any()
        is_unlabeled_match = not traits.text_cells and evidence >= _CONCLUSIVE_EVIDENCE
        has_little_text = len(traits.text_cells) <= 1
        is_irregular = traits.blank_count > 0 and traits.has_rare_category
        is_atypical = (has_extra_decimals and has_little_text) or is_unlabeled_match or is_irregular
        return bool(is_complete and is_atypical and evidence >= required)


def _get_required_evidence(traits: RowTraits, repeats_subtotal: bool) -> float:
    is_irregular = traits.blank_count > 0 or traits.has_rare_category
    if traits.has_keyword and (traits.has_label or is_irregular):
        return _REQUIRED_WITH_KEYWORD
    if traits.has_label or repeats_subtotal:
        return _REQUIRED_WITH_LABEL
    return _REQUIRED_WITH_BLANKS if is_irregular or traits.has_keyword else _REQUIRED_OTHERWISE


def _find_note_candidates(cells: pd.DataFrame, values: Floats) -> Booleans:
    """Return which rows have no number, and are blank in most of their cells or ragged."""
    is_candidate = np.asarray(np.isnan(values).all(axis=1))
    if is_candidate.any():
        rows = cells[is_candidate]
        blank_counts = (rows.isna() | (rows == "")).sum(axis=1).to_numpy()
        is_candidate[is_candidate] = 2 * blank_counts >= cells.shape[1]
    return is_candidate
