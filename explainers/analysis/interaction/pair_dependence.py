"""Two-dimensional partial dependence prepared for display: axes, row positions and support."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from explainers.analysis.dependence.partial_dependence import effect
from explainers.analysis.interaction.h_statistic import PairInteraction, compute_pair_interaction
from explainers.analysis.interaction.surface import Surface, surface
from explainers.backends.sampling import subsample_indices
from explainers.backends.scales import Unit, convert_prediction_to_unit
from explainers.core import grids
from explainers.core.feature_stats import FeatureStats, get_column_stats, is_ordered_column
from explainers.core.filters import Segment, compute_segment_mask
from explainers.core.study import Study
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.progress import track_step

MAX_DISCRETE_POINTS = 12

_TAIL_FRACTION = 0.01  # of the rows, beyond each end of a continuous axis
_MIN_BIN_COUNT = 10
_MAX_BIN_COUNT = 20
_MAX_ALPHABETICAL_CATEGORIES = 4  # more categories are sorted by their PDP
_SORTING_ROW_COUNT = 100
_ROUNDING_TOLERANCE = 0.3  # of the distance to the adjacent grid point
_MIN_SUPPORT = 0.005  # of the rows


@dataclass(frozen=True, eq=False)
class PairAxis:
    """An axis with `grid[i]` at coordinate i, so a continuous one is spaced by quantile.

    The missing value is the last point if the feature has any.
    """

    feature: str
    grid: pd.Index
    is_ordered: bool
    is_continuous: bool  # whether values occur between the grid points

    @property
    def value_count(self) -> int:
        """The number of non-missing grid points."""
        return int(self.grid.notna().sum())

    def transform(self, values: pd.Series) -> Floats:
        """Return the coordinate of each value, or NaN for a category that is not on the grid."""
        nearest_indices = grids.find_nearest_grid_indices(self.grid, values, not self.is_ordered)
        coordinates = nearest_indices.astype(float)
        if self.is_continuous:
            points = grids.to_float_array(self.grid[: self.value_count])
            numbers = grids.to_float_array(values)
            interpolated = np.interp(numbers, points, np.arange(self.value_count))
            coordinates = np.where(np.isnan(numbers), coordinates, interpolated)
        return np.where(coordinates < 0, np.nan, coordinates)

    def build_adjacency_matrix(self) -> Integers:
        """Return a 0/1 matrix that links each point to itself and its continuous neighbors."""
        adjacency = np.eye(len(self.grid), dtype=np.int64)
        if self.is_continuous:
            indices = np.arange(self.value_count - 1)
            adjacency[indices, indices + 1] = adjacency[indices + 1, indices] = 1
        return adjacency

    def compute_support(self, counts: Integers) -> Floats:
        """Return the fraction of rows at each point; if continuous, in its smaller tail."""
        support = counts.astype(float)
        if self.is_continuous:
            value_counts = support[: self.value_count]
            support[: self.value_count] = np.minimum(
                value_counts.cumsum(), value_counts[::-1].cumsum()[::-1]
            )
        return np.asarray(support / max(1, counts.sum()))


@dataclass(frozen=True, eq=False)
class PairDependence:
    """A pair's surface with its row density. Grid arrays have shape (x points, y points)."""

    x_axis: PairAxis
    y_axis: PairAxis
    surface: Surface
    statistics: PairInteraction  # always for the whole table
    segment: Segment | None
    segment_row_count: int  # of the table if there is no segment
    row_indices: Integers  # the segment's rows that lie on both axes
    coordinates: Floats  # shape (len(row_indices), 2)
    counts: Integers
    cutoff: float | None  # in the surface's unit

    @property
    def neighborhood_counts(self) -> Integers:
        """The number of rows at each grid point or, on a continuous axis, adjacent to it."""
        return (
            self.x_axis.build_adjacency_matrix()
            @ self.counts
            @ self.y_axis.build_adjacency_matrix()
        )

    @property
    def has_data(self) -> Booleans:
        """A mask of the grid points with at least one row in their neighborhood."""
        return self.neighborhood_counts > 0

    @property
    def is_supported(self) -> Booleans:
        """A mask of the points with data and no rare value; all True if there is no such point."""
        mask = self.has_data & (self.support >= _MIN_SUPPORT)
        return mask if mask.any() else ~mask

    @property
    def support(self) -> Floats:
        """The smaller of the two axes' supports at each grid point."""
        x_support = self.x_axis.compute_support(self.counts.sum(axis=1))
        return np.minimum.outer(x_support, self.y_axis.compute_support(self.counts.sum(axis=0)))

    @property
    def crosses_cutoff(self) -> bool:
        """Whether the PDP has values on both sides of the cutoff."""
        pdp = self.surface.pdp
        return self.cutoff is not None and bool(pdp.min() < self.cutoff <= pdp.max())


def build_pair_axis(study: Study, feature: str) -> PairAxis:
    """Return an axis of frequent values if discrete, else of round numbers near quantiles."""
    stats = get_column_stats(study, feature)
    is_ordered = is_ordered_column(study, feature)
    is_continuous = is_ordered and len(stats.values) > MAX_DISCRETE_POINTS
    if is_continuous:
        grid = _build_continuous_grid(stats)
    else:
        grid = stats.values[np.argsort(-stats.counts, kind="stable")[:MAX_DISCRETE_POINTS]]
    points = sorted(grid, key=lambda value: (isinstance(value, str), value))
    if not is_ordered and len(points) > _MAX_ALPHABETICAL_CATEGORIES:
        row_indices = subsample_indices(np.arange(len(study.table)), _SORTING_ROW_COUNT)
        pdp = effect(study, feature, points, row_indices).pdp
        points = [points[index] for index in pdp.argsort(kind="stable")]
    if stats.missing_count:
        points.append(None)
    return PairAxis(feature, pd.Index(points), is_ordered, is_continuous)


def compute_pair_dependence(
    study: Study, first: str, second: str, unit: Unit = "prediction", segment: Segment | None = None
) -> PairDependence:
    """Return the 2-D partial dependence, with `first` on x unless `second` suits x better.

    `segment` must contain at least one row.
    """
    x_axis, y_axis = sorted(
        (build_pair_axis(study, first), build_pair_axis(study, second)), key=_get_axis_sort_key
    )
    row_indices = np.flatnonzero(compute_segment_mask(segment, study.table))
    coordinates = np.column_stack(
        [
            axis.transform(study.model_data.rows[axis.feature].take(row_indices))
            for axis in (x_axis, y_axis)
        ]
    )
    is_on_grid = ~np.isnan(coordinates).any(axis=1)
    counts = np.zeros((len(x_axis.grid), len(y_axis.grid)), np.int64)
    np.add.at(counts, tuple(np.rint(coordinates[is_on_grid]).astype(int).T), 1)
    with track_step(0, step_count=2):
        statistics = compute_pair_interaction(study, first, second)
    with track_step(1, step_count=2):
        points = list(x_axis.grid), list(y_axis.grid)
        result = surface(
            study, x_axis.feature, y_axis.feature, *points, row_indices if segment else None, unit
        )
    cutoff = None
    if study.cutoff is not None:
        cutoff = convert_prediction_to_unit(study, study.cutoff, unit)
    return PairDependence(
        x_axis=x_axis,
        y_axis=y_axis,
        surface=result,
        statistics=statistics,
        segment=segment,
        segment_row_count=len(row_indices),
        row_indices=row_indices[is_on_grid],
        coordinates=coordinates[is_on_grid],
        counts=counts,
        cutoff=cutoff,
    )


def _build_continuous_grid(stats: FeatureStats) -> pd.Index:
    bin_count = int(np.clip(np.sqrt(stats.non_null_count), _MIN_BIN_COUNT, _MAX_BIN_COUNT))
    stats = _trim_tails(stats)
    quantile_indices = grids.compute_quantile_indices(stats, bin_count)
    if stats.kind == "date":
        return stats.values[quantile_indices]
    quantiles = grids.to_float_array(stats.values[quantile_indices])
    tolerances = _ROUNDING_TOLERANCE * np.diff(quantiles)
    lower_bounds = quantiles - np.append(0, tolerances)
    upper_bounds = quantiles + np.append(tolerances, 0)
    is_common = stats.counts[quantile_indices] > stats.non_null_count / bin_count
    return pd.Index(
        np.where(
            is_common,
            quantiles,
            [*map(_round_within_bounds, quantiles, lower_bounds, upper_bounds)],
        )
    )


def _trim_tails(stats: FeatureStats) -> FeatureStats:
    """Return `stats` without its tails, unless fewer than three values would remain."""
    is_finite = np.isfinite(grids.to_float_array(stats.values))
    counts_at_or_below = stats.counts.cumsum()
    counts_at_or_above = stats.non_null_count - counts_at_or_below + stats.counts
    is_inner = is_finite & (
        np.minimum(counts_at_or_below, counts_at_or_above) > _TAIL_FRACTION * stats.non_null_count
    )
    mask = is_inner if is_inner.sum() > 2 else is_finite
    return replace(stats, values=stats.values[mask], counts=stats.counts[mask])


def _round_within_bounds(value: float, low: float, high: float) -> float:
    """Round `value` to the fewest significant digits that keep it in [`low`, `high`]."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 17))
    return next((candidate for candidate in candidates if low <= candidate <= high), value)


def _get_axis_sort_key(axis: PairAxis) -> tuple[bool, bool, int]:
    """Prefer continuous, then ordered axes for x, then fewer categories, as labels need width."""
    return not axis.is_continuous, not axis.is_ordered, 0 if axis.is_ordered else len(axis.grid)
