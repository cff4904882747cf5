"""Summaries of the table along a feature: histogram, binned target means and color groups."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from explainers.analysis.dependence.axis_scale import MISSING_COORDINATE, AxisScale
from explainers.backends.scales import convert_prediction_to_unit
from explainers.core.binning import MISSING_BIN, compute_category_means, compute_quantile_bin_means
from explainers.core.feature_stats import is_ordered_column
from explainers.core.study import Study
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.weights import select_weights

_HISTOGRAM_BIN_COUNT = 50
# Values at least this fraction of the axis apart get one bar each; binning them would alias.
_MIN_BAR_DISTANCE = 1 / 130
_MAX_TARGET_BINS = 15
_ROWS_PER_TARGET_BIN = 40
_MIN_ROWS_PER_MEAN = 10
_MAX_COLOR_GROUPS = 4


@dataclass(frozen=True)
class BinnedTargetMeans:
    """The axis coordinate, row count and target mean of each bin."""

    coordinates: Floats
    row_counts: Integers
    means: Floats


@dataclass(frozen=True)
class ColorGroup:
    """The rows with values from `low` to `high`. Both bounds are equal for a category."""

    mask: Booleans
    kind: Literal["values", "other", "missing"]
    low: Any = None
    high: Any = None


def compute_axis_histogram(study: Study, scale: AxisScale) -> tuple[Floats, Integers]:
    """Return the coordinates and row counts of the bars: one per value if values are sparse."""
    coordinates = _compute_row_coordinates(study, scale)
    if scale.spacing and np.diff(scale.transform(scale.stats.values)).min() < _MIN_BAR_DISTANCE:
        bin_count = (
            _HISTOGRAM_BIN_COUNT if scale.spacing == "linear" else len(scale.breakpoints) - 1
        )
        centers = (
            np.floor(coordinates * bin_count + 1e-9).clip(max=bin_count - 1) + 0.5
        ) / bin_count
        coordinates = np.where(coordinates == MISSING_COORDINATE, coordinates, centers)
    return np.unique(coordinates, return_counts=True)


def compute_binned_target_means(study: Study, scale: AxisScale) -> BinnedTargetMeans | None:
    """Return the outcome rate or target mean per bin in the curves' unit, or None if undefined."""
    unit = scale.curves.effect.unit
    row_indices = scale.curves.row_indices
    if study.y_true is None or (study.model.task == "multiclass" and unit != "prediction"):
        return None
    y_true = study.y_true if row_indices is None else study.y_true[row_indices]
    is_labeled = np.isfinite(y_true)
    weights = select_weights(study.model_data.get_weights(row_indices), is_labeled)
    coordinates = _compute_row_coordinates(study, scale)[is_labeled]
    y_true = y_true[is_labeled]
    if study.outcome is not None:
        y_true = (y_true == study.outcome_index).astype(float)
    bin_labels = coordinates
    if scale.spacing and len(scale.stats.values) > _MAX_TARGET_BINS:
        bin_count = int(np.clip(len(coordinates) // _ROWS_PER_TARGET_BIN, 2, _MAX_TARGET_BINS))
        values = pd.Series(coordinates).where(coordinates != MISSING_COORDINATE)
        bin_labels = compute_quantile_bin_means(
            values, y_true, bin_count, weights
        ).bin_indices.astype(float)
    bins = compute_category_means(pd.Series(bin_labels), y_true, weights)
    centers = pd.Series(coordinates).groupby(bins.bin_indices).median().to_numpy()
    means = np.array([convert_prediction_to_unit(study, mean, unit) for mean in bins.means], float)
    row_counts = np.bincount(bins.bin_indices)
    is_reliable = (row_counts >= _MIN_ROWS_PER_MEAN) & (bins.row_counts > 0) & np.isfinite(means)
    if not is_reliable.any():
        return None
    return BinnedTargetMeans(centers[is_reliable], row_counts[is_reliable], means[is_reliable])


def build_color_groups(study: Study, feature: str, row_indices: Integers) -> list[ColorGroup]:
    """Partition `row_indices` by quartile or frequent category, omitting empty groups."""
    values = study.model_data.rows[feature].take(row_indices)
    zeros = np.zeros(len(row_indices))
    if not is_ordered_column(study, feature):
        bins = compute_category_means(values, zeros)
        frequent_indices = np.argsort(-bins.row_counts, kind="stable")[:_MAX_COLOR_GROUPS]
        groups = [
            ColorGroup(bins.bin_indices == index, "values", bins.labels[index], bins.labels[index])
            for index in sorted(frequent_indices, key=lambda index: str(bins.labels[index]))
        ]
        groups.append(
            ColorGroup(~np.isin(bins.bin_indices, [*frequent_indices, MISSING_BIN]), "other")
        )
    else:
        bins = compute_quantile_bin_means(values, zeros, _MAX_COLOR_GROUPS)
        masks = (bins.bin_indices == label for label in bins.labels)
        groups = [
            ColorGroup(mask, "values", values[mask].min(), values[mask].max()) for mask in masks
        ]
    groups.append(ColorGroup(bins.bin_indices == MISSING_BIN, "missing"))
    return [group for group in groups if group.mask.any()]


def _compute_row_coordinates(study: Study, scale: AxisScale) -> Floats:
    values = study.model_data.rows[scale.curves.feature]
    row_indices = scale.curves.row_indices
    return scale.transform(values if row_indices is None else values.take(row_indices))
