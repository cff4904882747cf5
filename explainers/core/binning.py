"""Bin the rows by one column's values, and average another quantity within each bin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.grids import to_float_array
from explainers.utils.array_types import Floats, Integers
from explainers.utils.weights import Counts, Weights, apply_weights

MISSING_BIN = -1  # the bin index of rows with a missing value


@dataclass(frozen=True)
class BinnedMeans:
    """The mean of a quantity, such as an attribution, in each bin.

    Attributes:
        bin_indices: Each row's bin, or `MISSING_BIN`, of shape (row_count,).
        labels: Each bin's category, or its ordinal for quantile bins.
        row_counts: The total weight of each bin's rows, of shape (bin_count,).
        means: Shape (bin_count,).
    """

    bin_indices: Integers
    labels: list[Any]
    row_counts: Counts
    means: Floats


def compute_category_means(
    values: pd.Series, quantities: Floats, weights: Weights = None
) -> BinnedMeans:
    """Average `quantities` for each distinct one of `values`."""
    bin_indices, labels = pd.factorize(values)
    return _compute_bin_means(bin_indices, labels.tolist(), quantities, weights)


def compute_quantile_bin_means(
    values: pd.Series, quantities: Floats, bin_count: int, weights: Weights = None
) -> BinnedMeans:
    """Average `quantities` in about `bin_count` equal-frequency bins of `values`, ascending.

    A value that spans a whole quantile interval gets its own bin, so that a column of mostly zeros
    still has bins for its other values.
    """
    numbers = to_float_array(values)
    is_present = ~np.isnan(numbers)
    is_counted = is_present if weights is None else is_present & (weights > 0)
    sorted_numbers = np.sort(numbers[is_counted])
    if len(sorted_numbers) == 0:
        return _compute_bin_means(np.full(len(numbers), MISSING_BIN), [], quantities, weights)
    if weights is None:
        positions = np.arange(bin_count + 1) * (len(sorted_numbers) - 1) // bin_count
    else:
        cumulative_weights = weights[is_counted][numbers[is_counted].argsort()].cumsum()
        ranks = np.arange(bin_count + 1) * max(0, cumulative_weights[-1] - 1) / bin_count
        positions = cumulative_weights[:-1].searchsorted(ranks, "right")
    quantiles = sorted_numbers[positions]
    frequent_values = quantiles[1:][quantiles[1:] == quantiles[:-1]]
    next_indices = np.searchsorted(sorted_numbers, frequent_values, side="right")
    next_values = sorted_numbers[next_indices[next_indices < len(sorted_numbers)]]
    left_edges = np.unique(np.concatenate([quantiles[:-1], next_values]))
    bin_indices = np.searchsorted(left_edges[1:], numbers, side="right")
    bin_indices[~is_present] = MISSING_BIN
    return _compute_bin_means(bin_indices, list(range(len(left_edges))), quantities, weights)


def _compute_bin_means(
    bin_indices: Integers, labels: list[Any], quantities: Floats, weights: Weights
) -> BinnedMeans:
    shifted_indices = bin_indices - MISSING_BIN  # the missing bin becomes 0, and is then dropped
    row_counts = np.bincount(shifted_indices, weights, minlength=len(labels) + 1)[1:]
    sums = np.bincount(
        shifted_indices, apply_weights(quantities, weights), minlength=len(labels) + 1
    )[1:]
    return BinnedMeans(bin_indices, labels, row_counts, sums / np.where(row_counts, row_counts, 1))
