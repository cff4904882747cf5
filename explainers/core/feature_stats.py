"""The value counts of a column, and the statistics derived from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from explainers.core.model_data import ModelData, cached_by_background
from explainers.core.study import Study
from explainers.utils.array_types import Floats
from explainers.utils.weights import Counts, Weights, compute_sum

FeatureKind = Literal["number", "category", "date"]

_MIN_YEAR = 1800
_MAX_YEAR = 2100


@dataclass(frozen=True, eq=False)
class FeatureStats:
    """The empirical distribution of one column.

    Attributes:
        kind: The type of the values.
        values: The distinct non-null values. Numbers and dates ascend; categories are ordered by
            descending count.
        counts: The number of rows with each of `values`. A row of weight w counts as w rows, here
            and in every statistic.
        missing_count: The number of rows with a null value.
        is_integer: Whether the values are numbers without a fractional part.
        is_unique: Whether the values are numbers, and no two rows have the same one.
    """

    kind: FeatureKind
    values: pd.Index
    counts: Counts
    missing_count: float
    is_integer: bool
    is_unique: bool = False

    @cached_property
    def non_null_count(self) -> float:
        """The number of rows that have a value."""
        return self.counts.sum().item()

    @property
    def missing_fraction(self) -> float:
        """The fraction of all rows that have no value."""
        return self.missing_count / self._row_count

    @cached_property
    def is_binary(self) -> bool:
        """Whether the values are exactly 0 and 1, as in a boolean flag."""
        return len(self.values) == 2 and set(self.values) == {0, 1}

    @cached_property
    def is_year(self) -> bool:
        """Whether the values look like calendar years."""
        return self.is_integer and _MIN_YEAR <= self.values[0] <= self.values[-1] <= _MAX_YEAR

    @property
    def median_or_mode(self) -> Any:
        """The lower median, or the mode of categories; None if every value is missing."""
        if not self.non_null_count:
            return None
        if self.kind == "category":
            return self.values[0]
        return self.values[int(np.searchsorted(self.counts.cumsum(), self.non_null_count / 2))]

    def compute_fraction_equal(self, value: Any) -> float:
        """Return the fraction of all rows that equal `value`. Nulls equal each other."""
        if pd.isna(value):
            return self.missing_fraction
        return float(self.counts[self.values == value].sum()) / self._row_count

    def compute_fraction_below(self, value: Any) -> float:
        """Return the fraction of non-null rows strictly below `value`, a number or a date."""
        stop = self._searchable_values.searchsorted(value, "left")
        return float(self.counts[:stop].sum()) / self.non_null_count

    def compute_fraction_above(self, value: Any) -> float:
        """Return the fraction of non-null rows strictly above `value`, a number or a date."""
        start = self._searchable_values.searchsorted(value, "right")
        return float(self.counts[start:].sum()) / self.non_null_count

    def compute_percentile(self, value: Any) -> float | None:
        """Return the mid-rank percentile of `value`, 0 to 100; None for a category or a null."""
        if self.kind == "category" or pd.isna(value) or not self.non_null_count:
            return None
        return 50 * (1 + self.compute_fraction_below(value) - self.compute_fraction_above(value))

    @property
    def _row_count(self) -> float:
        return self.missing_count + self.non_null_count

    @cached_property
    def _searchable_values(self) -> Any:
        """Numbers as an array, whose `searchsorted` is several times faster than an index's."""
        return self.values.to_numpy() if self.kind == "number" else self.values


def get_column_stats(study: Study, column: str) -> FeatureStats:
    """Return the statistics of any column of the background table. A feature's are cached."""
    if column in study.model_data.rows.columns:
        return get_feature_stats(study.model_data, column)
    weights = study.model_data.background.weights
    return _compute_stats(study.background.table[column], weights, is_categorical=False)


@cached_by_background
def get_feature_stats(model_data: ModelData, feature: str) -> FeatureStats:
    """Return the statistics of `feature` in the background rows."""
    model_input = model_data.model.inputs[model_data.rows.columns.get_loc(feature)]
    return _compute_stats(
        model_data.rows[feature], model_data.weights, is_categorical=model_input.kind == "category"
    )


def is_ordered_column(study: Study, column: str) -> bool:
    """Return whether `column` holds quantities or dates, not categories, flags or labeled codes."""
    stats = get_column_stats(study, column)
    entry = study.settings.glossary.get(column)
    has_value_labels = bool(entry and entry.values)
    return not (stats.kind == "category" or stats.is_binary or has_value_labels)


def _compute_stats(values: pd.Series, weights: Weights, is_categorical: bool) -> FeatureStats:
    kind = "category" if is_categorical else _infer_kind(values)
    if weights is not None:
        values, weights = values[weights > 0], weights[weights > 0]
    is_missing = values.isna().to_numpy()
    missing_count = compute_sum(is_missing, weights).item()
    if kind == "number":
        present = values.dropna().to_numpy()
        numbers, counts = np.unique(present, return_counts=True)
        if weights is not None:
            counts = np.bincount(numbers.searchsorted(present), weights[~is_missing])
        is_integer = len(numbers) > 0 and bool((numbers == numbers.round()).all())
        is_unique = len(numbers) == len(present)
        return FeatureStats(kind, pd.Index(numbers), counts, missing_count, is_integer, is_unique)
    value_counts = values.value_counts() if weights is None else _sum_value_weights(values, weights)
    value_counts = value_counts.sort_index() if kind == "date" else value_counts[value_counts > 0]
    counts = value_counts.to_numpy(dtype=np.int64 if weights is None else float)
    return FeatureStats(kind, value_counts.index, counts, missing_count, is_integer=False)


def _sum_value_weights(values: pd.Series, weights: Floats) -> pd.Series:
    """Return the weighted `value_counts`, with ties in the same order."""
    order = values.value_counts(sort=False).index
    totals = np.bincount(order.get_indexer(pd.Index(values)) + 1, weights, len(order) + 1)[1:]
    return pd.Series(totals, order).sort_values(ascending=False, kind="stable")


def _infer_kind(values: pd.Series) -> FeatureKind:
    if pd.api.types.is_datetime64_any_dtype(values):
        return "date"
    return "number" if pd.api.types.is_any_real_numeric_dtype(values) else "category"
