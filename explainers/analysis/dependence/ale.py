"""Accumulated local effects (ALE; Apley and Zhu, 2020), computed from ICE curves."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from explainers.core.grids import to_float_array
from explainers.utils.array_types import Floats, Integers
from explainers.utils.weights import Weights, apply_weights, compute_mean, select_weights

_INDICATOR_COUNT = 10


def compute_numeric_ale(
    edges: Floats, values: Floats, ice: Floats, weights: Weights = None
) -> Floats:
    """Return the ALE at each of the bin `edges`.

    `values` holds each row's feature value, and `ice`, of shape (row_count, edge_count), its
    prediction at each edge. The local effect of a bin is the mean difference between its edges over
    its rows. The cumulative sum is centered on its count-weighted mean at the bin midpoints.
    """
    if len(edges) < 2 or len(values) == 0:
        return np.zeros(len(edges))
    bin_indices = (edges.searchsorted(values) - 1).clip(0, len(edges) - 2)
    row_indices = np.arange(len(values))
    counts = np.bincount(bin_indices, weights, minlength=len(edges) - 1)
    delta_sums = np.bincount(
        bin_indices,
        apply_weights(ice[row_indices, bin_indices + 1] - ice[row_indices, bin_indices], weights),
        len(edges) - 1,
    )
    # A bin that is empty in the sample uses the mean difference over all rows.
    mean_deltas = np.diff(compute_mean(ice, weights))
    local_effects = np.where(counts, delta_sums / np.where(counts, counts, 1), mean_deltas)
    curve = np.append(0, local_effects.cumsum())
    return np.asarray(curve - counts @ (curve[:-1] + curve[1:]) / (2 * counts.sum()))


def compute_categorical_ale(
    order: Integers, category_indices: Integers, ice: Floats, weights: Weights = None
) -> Floats:
    """Return the ALE of each category, accumulated in `order`.

    The local effect between adjacent categories is their mean difference over the rows in either.
    `category_indices` holds each row's category as a column index of `ice`.
    """
    curve = np.zeros(len(order))
    for previous, current in pairwise(order):
        mask = (category_indices == previous) | (category_indices == current)
        if not mask.any():
            mask[:] = True
        deltas = ice[mask, current] - ice[mask, previous]
        curve[current] = curve[previous] + compute_mean(deltas, select_weights(weights, mask))
    return (
        curve - compute_mean(curve[category_indices], weights) if len(category_indices) else curve
    )


def order_categories_by_similarity(
    other_features: pd.DataFrame,
    category_indices: Integers,
    category_count: int,
    weights: Weights = None,
) -> Integers:
    """Return a category order in which adjacent categories have similar `other_features`.

    Each category is described by its distribution over the deciles or most frequent values of every
    other feature. The order follows the first principal component of these descriptors.
    """
    row_weights = np.ones(len(category_indices)) if weights is None else weights
    membership = sparse.csr_array(
        (row_weights, (category_indices, np.arange(len(category_indices)))),
        shape=(category_count, len(category_indices)),
    )
    row_counts = membership.sum(axis=1).clip(np.finfo(float).tiny)[:, None]
    distributions = [
        membership @ _encode_indicators(values, row_weights) / row_counts
        for _, values in other_features.items()
    ]
    if category_count < 3 or not distributions:
        return np.arange(category_count)
    descriptors = np.hstack(distributions)
    component = np.linalg.svd(descriptors - descriptors.mean(axis=0), full_matrices=False)[0][:, 0]
    # The sign of a singular vector is arbitrary.
    sign = np.sign(component[np.abs(component).argmax()])
    return np.argsort((component * sign).round(9), kind="stable")


def _encode_indicators(values: pd.Series, weights: Floats) -> Floats:
    """Return per-row indicators of being at most each decile, or of each frequent category."""
    if pd.api.types.is_any_real_numeric_dtype(values) or values.dtype.kind == "M":
        numbers = to_float_array(values)
        order = numbers.argsort()[: np.count_nonzero(~np.isnan(numbers))]
        total_weight = weights[order].sum()
        ranks = np.arange(0, total_weight, max(1, total_weight // _INDICATOR_COUNT))
        deciles = numbers[order[weights[order].cumsum()[:-1].searchsorted(ranks, "right")]]
        return np.asarray((numbers[:, None] <= deciles) / np.sqrt(_INDICATOR_COUNT))
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    frequent_codes = np.argsort(-np.bincount(codes, weights), kind="stable")[:_INDICATOR_COUNT]
    return np.asarray(codes[:, None] == frequent_codes, float)
