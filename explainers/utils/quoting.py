"""Format user-supplied names, values and row locations for messages."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import TypeGuard

import pandas as pd

from explainers.utils.i18n import join_with_commas, translate

POSITION_INDEX_NAME = "position"  # marks an index of row positions, as opposed to line numbers

_MAX_QUOTED_LENGTH = 60


def quote_value(value: object) -> str:
    """Return `value` in quotation marks, truncated to a readable length."""
    text = str(value)
    if len(text) > _MAX_QUOTED_LENGTH:
        text = text[: _MAX_QUOTED_LENGTH - 1] + "…"
    return f"“{text}”"


def format_quoted_list(values: Iterable[object], max_count: int = 8) -> str:
    """Return the first `max_count` of `values` in quotation marks, and the number omitted."""
    items = list(values)
    text = join_with_commas(map(quote_value, items[:max_count]))
    if len(items) <= max_count:
        return text
    return translate("{items} and {count:,} more", items=text, count=len(items) - max_count)


def has_line_numbers(row_locations: pd.Index | None) -> TypeGuard[pd.Index]:
    """Return whether `row_locations` holds line numbers. A Parquet chunk has positions instead."""
    return row_locations is not None and row_locations.name != POSITION_INDEX_NAME


def format_row_location(
    row_index: int, file_name: str, row_locations: pd.Index | None = None
) -> str:
    """Return the row's line number in its file if known, otherwise its position as pages show it.

    `row_locations` holds each row's line number or position in the file.
    """
    if has_line_numbers(row_locations):
        return translate("line {line} of {file}", line=row_locations[row_index], file=file_name)
    position = row_index if row_locations is None else row_locations[row_index]
    return translate(
        "row {position} of {file} (counting from 0)", position=position, file=file_name
    )


def format_truncated_numbers(numbers: Collection[int], max_count: int) -> str:
    """Join the first `max_count` of `numbers` with commas, and add an ellipsis if more remain."""
    text = ", ".join(map(str, islice(numbers, max_count)))
    return f"{text}, …" if len(numbers) > max_count else text
