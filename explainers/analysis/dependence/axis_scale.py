"""The mapping from a feature's values to axis coordinates, and the axis ticks."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from explainers.analysis.dependence.curves import EffectCurves
from explainers.core import grids
from explainers.core.feature_stats import FeatureStats, get_column_stats
from explainers.core.study import Study
from explainers.utils.array_types import Floats

AxisSpacing = Literal["linear", "quantile"]

MISSING_COORDINATE = 1.09  # non-missing values map to [0, 1]

_MIN_LINEAR_COVERAGE = 0.3  # fraction of the range that the central 95% of rows must span
_MAX_TICKS = 8


@dataclass(frozen=True, eq=False)
class AxisScale:
    """Maps ordered values piecewise linearly to [0, 1], and categories to their index."""

    curves: EffectCurves
    stats: FeatureStats
    spacing: AxisSpacing | None  # None for categories
    breakpoints: pd.Index

    @property
    def grid_coordinates(self) -> Floats:
        """The coordinate of each of `curves.points`."""
        if self.spacing is None:
            return np.arange(len(self.curves.points), dtype=float)
        return self.transform(self.curves.effect.grid)

    def transform(self, values: pd.Index | pd.Series) -> Floats:
        """Return the axis coordinate of each of `values`."""
        if self.spacing is None:
            indices = self.breakpoints.get_indexer(pd.Index(values))
            coordinates = np.where(indices < 0, self.curves.value_count, indices)
            return np.where(pd.isna(values), len(self.curves.points) - 1.0, coordinates)
        numbers = grids.to_finite_float_array(values, self.stats)
        breakpoints = grids.to_finite_float_array(self.breakpoints, self.stats)
        coordinates = np.interp(numbers, breakpoints, np.linspace(0, 1, len(breakpoints)))
        return np.where(np.isnan(numbers), MISSING_COORDINATE, coordinates)

    def compute_ticks(self, max_ticks: int = _MAX_TICKS) -> list[tuple[float, Any]]:
        """Return (coordinate, value) pairs: round numbers if linear, else observed values."""
        if self.spacing is None:
            return list(enumerate(self.curves.points))
        if self.spacing == "quantile":
            stride = math.ceil((len(self.breakpoints) - 1) / (max_ticks - 1))
            values = self.breakpoints[::stride]
            values = values[:-1].append(self.breakpoints[-1:])
        elif self.stats.kind == "date":
            tick_coordinates = np.linspace(0, 1, min(max_ticks, 6))
            indices = self.transform(self.stats.values).searchsorted(tick_coordinates)
            values = self.stats.values[indices].unique()
        else:
            low, high = grids.to_finite_float_array(self.breakpoints, self.stats)
            values = pd.Index(_compute_round_ticks(low, high, max_ticks, self.stats.is_integer))
        ticks = list(zip(self.transform(values).tolist(), values, strict=True))
        return [*ticks, (MISSING_COORDINATE, np.nan)] if self.curves.has_missing else ticks


def build_axis_scale(
    study: Study, curves: EffectCurves, spacing: AxisSpacing | None = None
) -> AxisScale:
    """Return the scale for `curves`. The default is linear, or quantile if there are outliers."""
    stats = get_column_stats(study, curves.feature)
    if not curves.is_ordered:
        return AxisScale(curves, stats, None, pd.Index(curves.points[: curves.value_count]))
    spacing = spacing or ("quantile" if _has_extreme_outliers(stats) else "linear")
    if spacing == "linear":
        return AxisScale(curves, stats, spacing, stats.values[[0, -1]])
    indices = grids.compute_quantile_indices(stats, grids.ALE_BIN_COUNT)
    return AxisScale(curves, stats, spacing, stats.values[indices])


def _has_extreme_outliers(stats: FeatureStats) -> bool:
    central_indices = stats.counts.cumsum().searchsorted(
        np.array([0.025, 0.975]) * stats.non_null_count
    )
    low, start, end, high = grids.to_finite_float_array(
        stats.values[[0, *central_indices, -1]], stats
    )
    return bool(end - start < _MIN_LINEAR_COVERAGE * (high - low))


def _compute_round_ticks(low: float, high: float, max_ticks: int, is_integer: bool) -> Floats:
    min_step = max((high - low) / max_ticks, float(is_integer)) or 1.0
    steps = 10.0 ** np.floor(np.log10(min_step)) * np.array([1, 2, 5, 10])
    step = steps[steps >= min_step][0]
    multiples = np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1)
    return np.array([float(f"{multiple * step:.12g}") + 0 for multiple in multiples])
