"""Classification of the trend of a feature's attributions against its values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from explainers.core.binning import (
    MISSING_BIN,
    BinnedMeans,
    compute_category_means,
    compute_quantile_bin_means,
)
from explainers.utils.array_types import Floats, Integers
from explainers.utils.weights import (
    Counts,
    Weights,
    apply_weights,
    compute_mean,
    compute_variance,
    select_weights,
)

TrendShape = Literal[
    "none",  # all attributions are zero
    "same",  # the feature is constant, as in a segment defined by it
    "rises",
    "falls",
    "valley",
    "peak",
    "mixed",  # more than one turning point
    "categories",
    "missing",  # missingness explains most of the variance
    "unclear",  # the feature's value explains little of the variance
    "group",  # a feature group, which has no single value
    "text",  # a text feature, whose tokens have separate attributions
]

_MAX_BIN_COUNT = 20
_ROWS_PER_BIN = 5

# Fractions of the variance of the attributions.
_WEAK_R_SQUARED = 0.2  # below it, the trend is "unclear"
_STRONG_R_SQUARED = 0.6  # below it, the trend is only a tendency
_MIN_SHAPE_R_SQUARED = 0.85  # of the between-bin variance, for a shape to be accepted
_MIN_MISSING_R_SQUARED = 0.05  # for the effect of missing values to be reported


@dataclass(frozen=True)
class Trend:
    """How a feature's attributions vary with its value."""

    shape: TrendShape
    is_strong: bool = True  # False if many rows deviate from `shape`
    highest_value: Any = None  # the category that raises the output most, or the constant value
    lowest_value: Any = None  # the category that lowers the output most
    missing_direction: Literal["up", "down"] | None = None  # relative to non-missing values


def classify_trend(
    values: pd.Series, attributions: Floats, is_categorical: bool, weights: Weights = None
) -> Trend:
    """Return the simplest trend that fits the mean of `attributions` in bins of `values`."""
    if weights is not None:
        values, attributions, weights = (
            values[weights > 0],
            attributions[weights > 0],
            weights[weights > 0],
        )
    if not attributions.any():
        return Trend("none")
    bins = _compute_bin_means(values, attributions, is_categorical, weights)
    is_missing = bins.bin_indices == MISSING_BIN
    if len(bins.row_counts) + is_missing.any() == 1:
        return Trend("same", highest_value=values.iloc[0])
    missing_r_squared = compute_adjusted_r_squared(is_missing.astype(int), attributions, weights)
    missing_direction: Literal["up", "down"] | None = None
    if missing_r_squared >= _MIN_MISSING_R_SQUARED:
        missing_mean = compute_mean(attributions[is_missing], select_weights(weights, is_missing))
        missing_direction = "up" if missing_mean > compute_mean(attributions, weights) else "down"
    if missing_r_squared >= _STRONG_R_SQUARED:
        return Trend("missing", missing_direction=missing_direction)
    r_squared = compute_adjusted_r_squared(
        bins.bin_indices[~is_missing],
        attributions[~is_missing],
        select_weights(weights, ~is_missing),
    )
    if r_squared < _WEAK_R_SQUARED:
        return Trend("unclear", missing_direction=missing_direction)
    if is_categorical:
        deviations = bins.means - np.average(bins.means, weights=bins.row_counts)
        signed_squares = bins.row_counts * deviations * np.abs(deviations)
        highest = bins.labels[signed_squares.argmax()]
        lowest = bins.labels[signed_squares.argmin()]
        return Trend(
            "categories", r_squared >= _STRONG_R_SQUARED, highest, lowest, missing_direction
        )
    shape, shape_r_squared = fit_simplest_shape(bins.means, bins.row_counts)
    return Trend(
        shape, r_squared * shape_r_squared >= _STRONG_R_SQUARED, missing_direction=missing_direction
    )


def compute_adjusted_r_squared(
    group_indices: Integers, values: Floats, weights: Weights = None
) -> float:
    """Return the adjusted R² of the group means as a predictor of `values`.

    The adjustment removes the spurious fit of a few rows spread over many groups.
    """
    row_counts = np.bincount(group_indices, weights)
    row_count = len(values)
    group_count = np.count_nonzero(row_counts)
    if group_count < 2 or np.ptp(values) <= 1e-9 * np.abs(values).max():
        return 0.0
    if row_count == group_count:
        return _WEAK_R_SQUARED  # one row per group neither confirms nor excludes a trend
    centered = (values - values.mean()) / np.ptp(values)
    sums = np.bincount(group_indices, apply_weights(centered, weights))
    means = sums / np.where(row_counts, row_counts, 1)
    within_variance = compute_mean(np.square(centered - means[group_indices]), weights)
    adjustment = (row_count - 1) / (row_count - group_count)
    return float(1 - adjustment * within_variance / compute_variance(centered, weights))


def fit_simplest_shape(means: Floats, row_counts: Counts) -> tuple[TrendShape, float]:
    """Return the simplest shape that fits `means`, and its R² weighted by `row_counts`."""
    means = (means - np.average(means, weights=row_counts)) / np.ptp(means)
    total_squares = float(row_counts @ np.square(means))
    families: tuple[tuple[TrendShape, TrendShape, Callable[[Floats, Counts], float]], ...] = (
        ("rises", "falls", _compute_isotonic_error),
        ("valley", "peak", _compute_valley_error),
    )
    for base_shape, mirrored_shape, compute_error in families:
        errors = {
            base_shape: compute_error(means, row_counts),
            mirrored_shape: compute_error(-means, row_counts),
        }
        shape = min(errors, key=errors.__getitem__)
        shape_r_squared = 1 - errors[shape] / total_squares
        if shape_r_squared >= _MIN_SHAPE_R_SQUARED:
            return shape, shape_r_squared
    return "mixed", 1.0


def _compute_bin_means(
    values: pd.Series, attributions: Floats, is_categorical: bool, weights: Weights
) -> BinnedMeans:
    if is_categorical:
        return compute_category_means(values, attributions, weights)
    bin_count = np.clip(values.count() // _ROWS_PER_BIN, 3, _MAX_BIN_COUNT)
    return compute_quantile_bin_means(values, attributions, int(bin_count), weights)


def _compute_isotonic_error(means: Floats, row_counts: Counts) -> float:
    """Return the weighted squared error of the best increasing fit."""
    return float(row_counts @ np.square(means - isotonic_regression(means, weights=row_counts).x))


def _compute_valley_error(means: Floats, row_counts: Counts) -> float:
    """Return the weighted squared error of the best fit that decreases and then increases."""
    return min(
        _compute_isotonic_error(-means[:split_index], row_counts[:split_index])
        + _compute_isotonic_error(means[split_index:], row_counts[split_index:])
        for split_index in range(1, len(means))
    )
