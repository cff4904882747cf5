"""Row filters, which define the segment that a global explanation covers."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from explainers.utils.array_types import Booleans

MAX_FILTER_VALUES = 1000

_MAX_DISCRETE_VALUES = 12  # a column with no more distinct numbers is filtered like a category


@dataclass(frozen=True)
class CategoryFilter:
    """Selects the rows whose `column` is one of `values`, in which None matches a missing value."""

    column: str
    values: tuple[Any, ...]

    def compute_mask(self, table: pd.DataFrame) -> Booleans:
        """Return which rows of `table` pass the filter."""
        column_values = table[self.column]
        mask = column_values.isin([value for value in self.values if value is not None])
        if None in self.values:
            mask |= column_values.isna()
        return np.asarray(mask, dtype=bool)


@dataclass(frozen=True)
class RangeFilter:
    """Selects the rows with `low <= column <= high`. A bound of None is not applied.

    A missing value never passes. Timestamps are compared by their date.
    """

    column: str
    low: Any = None
    high: Any = None

    def compute_mask(self, table: pd.DataFrame) -> Booleans:
        """Return which rows of `table` pass the filter."""
        values = table[self.column]
        mask = values.notna()
        if pd.api.types.is_datetime64_any_dtype(values):
            values = values.dt.date
        if self.low is not None:
            mask &= values >= self.low
        if self.high is not None:
            mask &= values <= self.high
        return np.asarray(mask, dtype=bool)


Segment: TypeAlias = CategoryFilter | RangeFilter


def compute_segment_mask(segment: Segment | None, table: pd.DataFrame) -> Booleans:
    """Return which rows of `table` are in `segment`. None selects all rows."""
    return np.ones(len(table), bool) if segment is None else segment.compute_mask(table)


def get_full_range_filter(table: pd.DataFrame, column: str) -> Segment:
    """Return the least restrictive filter on `column`: its range, or its most frequent values."""
    values = table[column]
    value_counts = values.value_counts()
    value_counts = value_counts[value_counts > 0]  # a categorical dtype lists unused categories
    if len(value_counts) > _MAX_DISCRETE_VALUES:
        if pd.api.types.is_datetime64_any_dtype(values):
            return RangeFilter(column, values.min().date(), values.max().date())
        if pd.api.types.is_numeric_dtype(values):
            return RangeFilter(column, *values.agg(["min", "max"]).tolist())
    categories = sorted(value_counts.index[:MAX_FILTER_VALUES].tolist(), key=_get_sort_key)
    if values.hasnans:
        categories.append(None)
    return CategoryFilter(column, tuple(categories))


def _get_sort_key(value: object) -> tuple[int, float | str]:
    """Sort numbers by value, ahead of everything else as text."""
    return (0, value) if isinstance(value, int | float) else (1, str(value))
