"""Statistics in which a row of weight w counts as w rows.

`weights` has shape (row_count,), or is None for unweighted rows. With None, each function is the
plain NumPy reduction. Rows are on axis 0 unless `axis` is given.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from explainers.utils.array_types import Booleans, Floats, Integers

Weights: TypeAlias = Floats | None
Counts: TypeAlias = NDArray[Any]  # row counts as integers, or total weights as floats


def select_weights(weights: Weights, rows: Integers | Booleans | slice | None) -> Weights:
    """Return the weights of `rows` (None for all). Rows whose weights are all 0 are unweighted."""
    if weights is None or rows is None:
        return weights
    selected = weights[rows]
    return selected if selected.any() else None


def compute_total_weight(row_count: int, weights: Weights) -> float:
    """Return the number of rows that `row_count` rows of `weights` count as."""
    return row_count if weights is None else float(weights.sum())


def compute_effective_size(row_count: int, weights: Weights) -> float:
    """Return Kish's effective sample size, (Σw)² / Σw²."""
    return row_count if weights is None else float(weights.sum() ** 2 / (weights @ weights))


def compute_sum(values: Any, weights: Weights, rows: slice = slice(None)) -> Any:
    """Return the weighted sum of `values`, which are the block `rows` of the weighted rows."""
    return values.sum(axis=0) if weights is None else np.tensordot(weights[rows], values, 1)


def compute_mean(values: Any, weights: Weights, axis: int = 0) -> Any:
    """Return the weighted mean of the array `values`."""
    return values.mean(axis=axis) if weights is None else np.average(values, axis, weights)


def compute_variance(values: Any, weights: Weights, axis: int = 0) -> Any:
    """Return the weighted population variance of the array `values`."""
    if weights is None:
        return values.var(axis=axis)
    deviations = values - np.average(values, axis, weights, keepdims=True)
    return np.average(deviations**2, axis, weights)


def compute_frame_means(frame: pd.DataFrame, table_weights: Weights) -> pd.Series:
    """Return the weighted column means of `frame`, whose index holds positions in the table."""
    weights = select_weights(table_weights, frame.index.to_numpy())
    return (
        frame.mean()
        if weights is None
        else pd.Series(compute_mean(frame.to_numpy(), weights), frame.columns)
    )


def compute_quantiles(values: Floats, levels: Sequence[float] | Floats, weights: Weights) -> Floats:
    """Return, for each of `levels`, the smallest of `values` whose weighted CDF reaches it."""
    if weights is None:
        return np.quantile(values, levels, axis=0, method="inverted_cdf")
    values, weights = values[weights > 0], weights[weights > 0]
    order = values.argsort(axis=0)
    cumulative_weights = weights[order].cumsum(axis=0)
    ranks = [(cumulative_weights[:-1] < level * weights.sum()).sum(axis=0) for level in levels]
    return np.take_along_axis(values, np.take_along_axis(order, np.array(ranks), 0), 0)


def compute_median(values: Floats, weights: Weights) -> Any:
    """Return the weighted median: the midpoint of the lower and the upper one."""
    if weights is None or values.size == 0:
        return np.median(values, axis=0)
    lower, negated_upper = (compute_quantiles(sign * values, [0.5], weights) for sign in (1, -1))
    return (lower[0] - negated_upper[0]) / 2


def apply_weights(values: Any, weights: Weights) -> Any:
    """Return the 1-D `values` times `weights`, as `numpy.bincount` needs for weighted sums."""
    return values if weights is None else values * weights


def find_weighted_positions(weights: Floats, fractions: Floats) -> Integers:
    """Return the row at each of `fractions`, in [0, 1), of the cumulative weight."""
    cumulative_weights = weights.cumsum()
    return cumulative_weights.searchsorted(fractions * cumulative_weights[-1], "right")
