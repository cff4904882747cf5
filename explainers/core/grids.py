"""Evaluation grids for PDP, ICE and ALE. Every default grid point is a value from the table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.feature_stats import FeatureStats
from explainers.utils.array_types import Integers
from explainers.utils.weights import Counts, Weights

ALE_BIN_COUNT = 30

_UNIFORM_POINT_COUNT = 20
_CATEGORIES_PER_BIN = 3  # a categorical grid may be longer, since it needs no uniform points
_EPOCH = pd.Timestamp(0).as_unit("s")  # nanoseconds overflow at 9999-12-31, a common sentinel


def compute_quantile_indices(stats: FeatureStats, bin_count: int) -> Integers:
    """Return the indices in `stats.values` of equal-frequency bin edges, including both ends.

    A very frequent value, such as a zero in 96% of the rows, is weighted as at most one bin.
    """
    counts = stats.counts
    if len(stats.values) <= bin_count + 1:
        return np.arange(len(stats.values))
    weights = counts
    for _ in range(2):  # capping lowers the total weight, which can make more values frequent
        is_frequent = counts > weights.sum() / bin_count
        rows_per_bin = counts[~is_frequent].sum() / max(1, bin_count - is_frequent.sum())
        weights = np.where(is_frequent, np.minimum(counts, np.ceil(rows_per_bin)), counts)
    cumulative_weights = weights.cumsum()
    edge_weights = np.arange(bin_count + 1) * cumulative_weights[-1] / bin_count
    edge_indices = cumulative_weights.searchsorted(edge_weights).clip(max=len(counts) - 1)
    return np.unique(np.append(edge_indices, np.flatnonzero(is_frequent)))


def build_default_grid(stats: FeatureStats, bin_count: int, uniform_point_count: int) -> pd.Index:
    """Return quantiles plus uniformly spaced values for the tails, or the most frequent categories.

    If the column has missing values, a null is the last grid point.
    """
    value_count = len(stats.values)
    if stats.kind == "category":
        indices = np.arange(min(value_count, _CATEGORIES_PER_BIN * bin_count))
    elif value_count <= bin_count + uniform_point_count:
        indices = np.arange(value_count)
    else:
        numbers = to_float_array(stats.values)
        finite_numbers = numbers[np.isfinite(numbers)]
        uniform_points = np.linspace(finite_numbers[0], finite_numbers[-1], uniform_point_count)
        quantile_indices = compute_quantile_indices(stats, bin_count)
        indices = np.union1d(quantile_indices, numbers.searchsorted(uniform_points))
    grid = stats.values[indices]
    if isinstance(grid, pd.CategoricalIndex):
        grid = grid.astype(grid.categories.dtype)
    if stats.missing_count:
        grid = grid.insert(len(grid), None if stats.kind == "date" else np.nan)
    return grid


def build_curve_grid(stats: FeatureStats) -> pd.Index:
    """Return the default grid for the PDP, ICE and ALE curves of one feature."""
    return build_default_grid(stats, ALE_BIN_COUNT, _UNIFORM_POINT_COUNT)


def build_grid_frame(
    rows: pd.DataFrame, feature: str, grid: pd.Index | Sequence[Any]
) -> pd.DataFrame:
    """Return `grid` as a one-column frame, in the dtype of `rows[feature]` if that is lossless."""
    values = pd.Series(grid)
    dtype = rows[feature].dtype
    if isinstance(dtype, pd.CategoricalDtype):
        is_lossless = values.dropna().isin(dtype.categories).all()
    elif pd.api.types.is_integer_dtype(dtype):
        is_lossless = (values % 1 == 0).all()
    else:
        is_lossless = not (pd.api.types.is_bool_dtype(dtype) and values.hasnans)
    return pd.DataFrame({feature: values.astype(dtype) if is_lossless else values})


def find_nearest_grid_indices(grid: pd.Index, values: pd.Series, is_categorical: bool) -> Integers:
    """Return the index of each value's nearest grid point, or -1 if it has none.

    A category matches only itself, and a null only the grid's null.
    """
    grid_indices = np.full(len(values), -1)
    non_null_indices = np.flatnonzero(grid.notna())
    if len(non_null_indices) and is_categorical:
        matches = grid[non_null_indices].get_indexer(pd.Index(values))
        grid_indices = np.where(matches < 0, -1, non_null_indices[matches])
    elif len(non_null_indices):
        numbers = to_float_array(grid[non_null_indices])
        order = numbers.argsort()
        midpoints = (numbers[order[1:]] + numbers[order[:-1]]) / 2
        grid_indices = non_null_indices[order[midpoints.searchsorted(to_float_array(values))]]
    grid_indices[values.isna().to_numpy()] = grid.isna().argmax() if grid.hasnans else -1
    return grid_indices


def count_grid_rows(nearest_indices: Integers, point_count: int, weights: Weights) -> Counts:
    """Return the total weight at each grid point, from `find_nearest_grid_indices`."""
    return np.bincount(nearest_indices + 1, weights, point_count + 1)[1:]


def to_float_array(values: pd.Index | pd.Series) -> np.ndarray:
    """Convert numbers or dates to floats, with NaN for nulls. Dates become Unix seconds."""
    if pd.api.types.is_datetime64_any_dtype(values):
        dates = pd.DatetimeIndex(values).tz_localize(None)
        return np.asarray((dates - _EPOCH).total_seconds())
    return np.asarray(values.to_numpy(float, na_value=np.nan))


def to_finite_float_array(values: pd.Index | pd.Series, stats: FeatureStats) -> np.ndarray:
    """Like `to_float_array`, clipped to the finite range of the column that `stats` describes."""
    extremes = to_float_array(stats.values[[0, 1, -2, -1]])  # either end may be infinite
    finite_extremes = extremes[np.isfinite(extremes)]
    return to_float_array(values).clip(finite_extremes.min(), finite_extremes.max())
