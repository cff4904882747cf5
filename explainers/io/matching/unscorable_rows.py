"""Reporting of unscorable rows by line and column, and their removal if the user allows it."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from explainers.core.parse_report import (
    add_note,
    append_parse_hint,
    get_current_report,
    update_report,
)
from explainers.core.settings import ParseOptions
from explainers.io.matching.row_errors import RowError
from explainers.utils.array_types import Booleans, Integers
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import format_truncated_numbers, has_line_numbers, quote_value

MAX_ROW_ERRORS = 40  # each costs a bisection of the table; more indicate the wrong table
_MAX_LISTED_COLUMNS = 4
_MAX_LISTED_ROWS = 8


def get_scorable_mask(
    row_errors: Sequence[RowError],
    row_count: int,
    line_numbers: pd.Index | None,
    options: ParseOptions,
) -> Booleans:
    """Return a mask of shape (row_count,) that excludes the rows in `row_errors`.

    Raises `InputError` unless `options.leave_out_unscorable` is set and some rows remain.
    """
    is_scorable = np.ones(row_count, bool)
    for row_error in row_errors:
        is_scorable[row_error.row_indices] = False
    if not is_scorable.any() or len(row_errors) > MAX_ROW_ERRORS:
        raise InputError(row_errors[0].message)
    dropped_indices = np.flatnonzero(~is_scorable)
    update_report(unscorable_count=get_current_report().unscorable_count + len(dropped_indices))
    if not options.leave_out_unscorable:
        raise InputError(
            _format_unscorable_rows_error(row_errors, dropped_indices, row_count, line_numbers)
        )
    columns = dict.fromkeys(
        quote_value(row_error.column) for row_error in row_errors if row_error.column
    )
    add_note(
        translate(
            "Rows that the model cannot score are left out ({count:,}): {locations}.",
            count=len(dropped_indices),
            locations=_format_locations(dropped_indices, line_numbers, ", ".join(columns)),
        )
    )
    return is_scorable


def _format_unscorable_rows_error(
    row_errors: Sequence[RowError],
    dropped_indices: Integers,
    row_count: int,
    line_numbers: pd.Index | None,
) -> str:
    indices_by_column: dict[str | None, list[Integers]] = {}
    for row_error in row_errors:
        indices_by_column.setdefault(row_error.column, []).append(row_error.row_indices)
    locations = [
        _format_locations(
            np.unique(np.concatenate(row_indices)),
            line_numbers,
            quote_value(column) if column else "",
        )
        for column, row_indices in islice(indices_by_column.items(), _MAX_LISTED_COLUMNS)
    ]
    if len(indices_by_column) > _MAX_LISTED_COLUMNS:
        locations.append("…")
    summary = translate(
        "In all, {unscorable_count:,} of {row_count:,} rows cannot be scored: {locations}. "
        "They can be left out.",
        unscorable_count=len(dropped_indices),
        row_count=row_count,
        locations="; ".join(locations),
    )
    return f"{row_errors[0].message}\n{append_parse_hint(summary, 'leave_out_unscorable: true')}"


def _format_locations(row_indices: Integers, line_numbers: pd.Index | None, columns: str) -> str:
    row_numbers = row_indices if line_numbers is None else line_numbers[row_indices]
    numbers = format_truncated_numbers(row_numbers, _MAX_LISTED_ROWS)
    if not has_line_numbers(line_numbers):
        location = translate("row {numbers}", numbers=numbers)
    else:
        location = translate("line {numbers}", numbers=numbers)
    if not columns:
        return location
    return translate("{columns} in {location}", columns=columns, location=location)
