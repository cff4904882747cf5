"""Beeswarm layout: downsampling, vertical jitter and color values of the points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explainers.analysis.importance.attribution_subset import AttributionSubset
from explainers.analysis.importance.feature_importance import compute_global_importance
from explainers.core.binning import MISSING_BIN, compute_category_means
from explainers.core.grids import to_float_array
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.cache import cached
from explainers.utils.weights import compute_mean

QUANTILE_POINT_COUNT = 250  # per beeswarm row; more points would only overlap
BEESWARM_BIN_COUNT = 100  # along the attribution axis; a bin is about one marker wide

_MAX_CATEGORY_COLORS = 4
_MAX_JITTER_STEP = 0.28  # about one marker, as a fraction of half the row height


@dataclass(frozen=True)
class RankColoring:
    """Colors of an ordered feature: each point's rank, from 0 (`min_value`) to 1 (`max_value`)."""

    color_values: Floats
    min_value: Any
    max_value: Any


@dataclass(frozen=True)
class CategoryColoring:
    """Colors of a categorical feature: an index into `categories`, or its length for others."""

    color_values: Integers
    categories: tuple[Any, ...]  # by increasing mean attribution


@dataclass(frozen=True)
class BeeswarmRow:
    """One row of a beeswarm plot. Each array has one entry per plotted point."""

    features: tuple[str, ...]  # one feature, or all remaining features summed
    mean_abs: float  # over all rows of the subset, before downsampling
    row_indices: Integers  # positions in the table
    attributions: Floats
    jitter: Floats  # vertical offsets in [-1, 1]
    is_missing: Booleans
    coloring: RankColoring | CategoryColoring | None  # None for a sum, a group or a text feature


@cached
def compute_beeswarm_layout(subset: AttributionSubset, max_rows: int) -> tuple[BeeswarmRow, ...]:
    """Return a row per feature by importance. The last of `max_rows` sums any that remain."""
    ranked = [importance.feature for importance in compute_global_importance(subset).features]
    single_count = len(ranked) if len(ranked) <= max_rows else max_rows - 1
    features_by_row: list[tuple[str, ...]] = [(feature,) for feature in ranked[:single_count]]
    if single_count < len(ranked):
        features_by_row.append(tuple(ranked[single_count:]))
    attributions_by_row = [
        sum(map(subset.get_attributions, features), np.zeros(len(subset.indices)))
        for features in features_by_row
    ]
    minimum = min(attributions.min() for attributions in attributions_by_row)
    maximum = max(attributions.max() for attributions in attributions_by_row)
    bin_width = (maximum - minimum) / BEESWARM_BIN_COUNT or 1.0
    return tuple(
        _build_beeswarm_row(subset, features, attributions, bin_width)
        for features, attributions in zip(features_by_row, attributions_by_row, strict=True)
    )


def downsample_points(
    attributions: Floats, bin_indices: Integers, color_indices: Integers
) -> Integers:
    """Return the sorted indices of the points to plot.

    Evenly spaced ranks preserve the shape and both extremes of `attributions`. Each bin and each
    color that has no point then gets its median point, so that sparse tails and rare categories
    stay visible.
    """
    order = np.argsort(attributions)
    point_count = min(len(order), QUANTILE_POINT_COUNT)
    ranks = np.linspace(0, len(order) - 1, point_count).round().astype(int)
    point_indices = order[ranks]
    for labels in (bin_indices, color_indices):
        unrepresented = order[~np.isin(labels, labels[point_indices])[order]]
        unrepresented = unrepresented[np.argsort(labels[unrepresented], kind="stable")]
        _, start_indices, counts = np.unique(
            labels[unrepresented], return_index=True, return_counts=True
        )
        point_indices = np.concatenate([point_indices, unrepresented[start_indices + counts // 2]])
    return np.sort(point_indices)


def compute_jitter(bin_indices: Integers) -> Floats:
    """Return offsets in [-1, 1] that stack each bin's points alternately above and below 0.

    All bins use one step, so the thickness of a bin is proportional to its point count.
    """
    rank_in_bin = pd.Series(bin_indices).groupby(bin_indices).cumcount().to_numpy()
    offsets = (rank_in_bin + 1) // 2 * np.where((rank_in_bin + bin_indices) % 2, 1, -1)
    return np.asarray(offsets * min(_MAX_JITTER_STEP, 1 / max(np.abs(offsets).max(), 1)))


def _build_beeswarm_row(
    subset: AttributionSubset, features: tuple[str, ...], attributions: Floats, bin_width: float
) -> BeeswarmRow:
    is_aggregate = len(features) > 1 or subset.is_group(features[0])
    is_text = features[0] in subset.model_data.text_features
    values = None if is_aggregate or is_text else subset.get_feature_values(features[0])
    categories: tuple[Any, ...] | None = None
    if values is None:
        color_indices = np.zeros(len(attributions), dtype=int)
    elif features[0] in subset.categorical_features:
        color_indices, categories = _assign_category_colors(values, attributions)
    else:
        color_indices = np.where(values.isna(), MISSING_BIN, 0)
    bin_indices = np.round(attributions / bin_width).astype(int)
    point_indices = downsample_points(attributions, bin_indices, color_indices)
    coloring: RankColoring | CategoryColoring | None = None
    if categories is not None:
        coloring = CategoryColoring(color_indices[point_indices], categories)
    elif values is not None:
        coloring = _build_rank_coloring(values, point_indices)
    return BeeswarmRow(
        features=features,
        mean_abs=float(compute_mean(np.abs(attributions), subset.weights)),
        row_indices=subset.row_indices[point_indices],
        attributions=attributions[point_indices],
        jitter=compute_jitter(bin_indices[point_indices]),
        is_missing=color_indices[point_indices] == MISSING_BIN,
        coloring=coloring,
    )


def _assign_category_colors(values: pd.Series, attributions: Floats) -> tuple[Any, tuple[Any, ...]]:
    """Return each row's color index, and the categories with the largest sums of squares."""
    bins = compute_category_means(values, attributions)
    sums_of_squares = bins.row_counts * np.square(bins.means)
    top_bins = np.argsort(-sums_of_squares, kind="stable")[:_MAX_CATEGORY_COLORS]
    top_bins = top_bins[np.argsort(bins.means[top_bins], kind="stable")]
    color_by_bin = np.full(len(bins.labels) + 1, len(top_bins))
    color_by_bin[top_bins] = np.arange(len(top_bins))
    color_by_bin[MISSING_BIN] = MISSING_BIN
    return color_by_bin[bins.bin_indices], tuple(bins.labels[index] for index in top_bins)


def _build_rank_coloring(values: pd.Series, point_indices: Integers) -> RankColoring:
    """Return mid-ranks among all `values`, scaled so that tied extremes still map to 0 and 1."""
    numbers = to_float_array(values)
    sorted_numbers = np.sort(numbers[~np.isnan(numbers)])
    if len(sorted_numbers) == 0 or sorted_numbers[0] == sorted_numbers[-1]:
        return RankColoring(np.full(len(point_indices), 0.5), values.min(), values.max())
    queries = np.concatenate([sorted_numbers[[0, -1]], numbers[point_indices]])
    ranks = np.searchsorted(sorted_numbers, queries) + np.searchsorted(
        sorted_numbers, queries, side="right"
    )
    scaled_ranks = (ranks[2:] - ranks[0]) / (ranks[1] - ranks[0])
    color_values = np.where(np.isnan(numbers[point_indices]), np.nan, scaled_ranks)
    return RankColoring(color_values, values.min(), values.max())
