"""PDP, ICE and ALE curves prepared for display: refined grid, merged categories and shape."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from explainers.analysis.dependence.association import are_curves_divergent, find_correlated_feature
from explainers.analysis.dependence.curve_shapes import (
    CurveShape,
    classify_curve_shape,
    is_flat_curve,
)
from explainers.analysis.dependence.partial_dependence import Effect, effect
from explainers.backends.budgets import Workload
from explainers.backends.sampling import subsample_indices
from explainers.backends.scales import Unit
from explainers.backends.selection import select_backend, subsample_for_backend
from explainers.core import grids
from explainers.core.feature_stats import (
    FeatureStats,
    get_column_stats,
    get_feature_stats,
    is_ordered_column,
)
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached
from explainers.utils.weights import Weights, compute_quantiles, compute_variance, select_weights

_MAX_REFINED_JUMPS = 3
_MIN_JUMP_FRACTION = 0.2  # of the curve's range
_POINTS_PER_REFINEMENT = 24

_MAX_CATEGORIES = 12
BAND_QUANTILES = (0.1, 0.9)

_MAX_BAND_ROWS = 10_000


@dataclass(frozen=True)
class RareCategories:
    """A curve point for all rare categories. Its value is their count-weighted mean."""

    category_count: int
    evaluated_count: int


@dataclass(frozen=True, eq=False)
class EffectCurves:
    """The curves of one feature, each with one value per entry of `points`.

    The first `value_count` points are feature values, in increasing order or, for categories, by
    decreasing effect. `RareCategories` and the missing value follow, if present.
    """

    effect: Effect
    row_indices: Integers | None
    is_ordered: bool
    points: tuple[Any, ...]
    value_count: int
    category_merge_matrix: Floats  # shape (len(effect.grid), len(points)); maps a curve to `points`
    weights: Floats  # number of rows nearest to each point
    ice_row_indices: Integers  # table position of each row of `ice`
    ice: Floats
    pdp: Floats
    ale: Floats  # shifted to the same mean as `pdp`
    correlated_feature: str | None  # set only if ALE and PDP diverge
    shape: CurveShape  # of `primary_curve`
    ice_weights: Weights = None  # of the rows of `ice`

    def compute_band(self, ice: Floats) -> Floats:
        """Return the `BAND_QUANTILES` at each point of `ice`, a conversion of `self.ice`."""
        if self.ice_weights is None:
            return np.quantile(ice, BAND_QUANTILES, axis=0)
        return compute_quantiles(ice, BAND_QUANTILES, self.ice_weights)

    @property
    def feature(self) -> str:
        """The name of the varied feature."""
        return self.effect.column

    @property
    def primary_curve(self) -> Floats:
        """ALE if a correlated feature makes the PDP misleading, otherwise the PDP."""
        return self.ale if self.correlated_feature else self.pdp

    @property
    def has_missing(self) -> bool:
        """Whether the last point is the missing value."""
        return bool(self.effect.grid.hasnans)


@dataclass(frozen=True, eq=False)
class RowIceCurve:
    """One row's ICE curve, with one value per entry of `EffectCurves.points`."""

    row_index: int
    ice: Floats
    prediction: float  # at the row's actual feature value


def compute_effect_curves(
    study: Study, feature: str, unit: Unit, row_indices: Integers | None = None
) -> EffectCurves:
    """Return the curves of `feature` in `unit`, over `row_indices` (default: all rows)."""
    stats = get_column_stats(study, feature)
    is_ordered = is_ordered_column(study, feature) and len(stats.values) > 2
    grid = None
    if is_ordered:
        grid = _refine_grid_at_jumps(study.model_data, study.outcome_index, feature, row_indices)
    result = effect(study, feature, grid, row_indices, unit)
    nearest_indices = grids.find_nearest_grid_indices(
        result.grid, study.model_data.rows[feature].take(result.rows), not is_ordered
    )
    row_weights = study.model_data.get_weights(result.rows)
    weights = grids.count_grid_rows(nearest_indices, len(result.grid), row_weights) + 1e-9
    ale = result.ale + np.average(result.pdp - result.ale, weights=weights)
    band_indices = subsample_indices(np.arange(len(result.rows)), _MAX_BAND_ROWS)
    ice = result.ice[band_indices]
    ice_weights = select_weights(row_weights, band_indices)
    prediction_std = float(np.sqrt(compute_variance(ice, ice_weights)).mean())
    correlated_feature = None
    if not is_flat_curve(ale - result.pdp, prediction_std) and are_curves_divergent(
        result.pdp, ale, weights
    ):
        correlated_feature = find_correlated_feature(study.model_data, feature, row_indices)
    points = tuple(result.grid)
    value_count = int(result.grid.notna().sum())
    merge_matrix: Floats = np.eye(len(ale))
    if not is_ordered:
        points, value_count, merge_matrix = _sort_and_merge_categories(
            result.grid, stats, ale if correlated_feature else result.pdp
        )
    curves = EffectCurves(
        effect=result,
        row_indices=row_indices,
        is_ordered=is_ordered,
        points=points,
        value_count=value_count,
        category_merge_matrix=merge_matrix,
        weights=weights @ (merge_matrix > 0),
        ice_row_indices=result.rows[band_indices],
        ice=ice if is_ordered else ice @ merge_matrix,
        pdp=result.pdp @ merge_matrix,
        ale=ale @ merge_matrix,
        correlated_feature=correlated_feature,
        shape=CurveShape("categories"),
        ice_weights=ice_weights,
    )
    return replace(curves, shape=_classify_shape(curves, stats, prediction_std))


def compute_row_ice_curve(study: Study, curves: EffectCurves, row_index: int) -> RowIceCurve:
    """Return one row's ICE curve on `curves.points`, and its prediction at its actual value."""
    grid = curves.effect.grid
    value = study.model_data.rows[curves.feature].iloc[row_index]
    extended_grid = grid if value in grid or pd.isna(value) else grid.insert(len(grid), value)
    ice = effect(study, curves.feature, list(extended_grid), [row_index], curves.effect.unit).ice[0]
    value_index = -1 if pd.isna(value) else extended_grid.get_loc(value)
    ice_on_points = ice[: len(grid)] @ curves.category_merge_matrix
    return RowIceCurve(row_index, ice_on_points, float(ice[value_index]))


@cached
def _refine_grid_at_jumps(
    model_data: ModelData, output_index: int, feature: str, row_indices: Integers | None
) -> tuple[Any, ...]:
    """Return the default grid plus the observed values on both sides of the largest jumps.

    A row sample suffices to locate a jump. Its height is computed later from all rows.
    """
    stats = get_feature_stats(model_data, feature)
    grid = grids.build_curve_grid(stats)
    grid_indices = stats.values.get_indexer(grid.dropna())
    if len(grid_indices) == len(stats.values):
        return tuple(grid)
    sample_indices = subsample_for_backend(model_data, Workload.JUMP_REFINEMENT, row_indices)

    def compute_curve(value_indices: Integers) -> Floats:
        return _sum_ice_curves(
            model_data, output_index, feature, stats.values[value_indices], sample_indices
        )

    curve = compute_curve(grid_indices)
    jumps = np.abs(np.diff(curve))
    min_jump = _MIN_JUMP_FRACTION * np.ptp(curve)
    refined_indices = [grid_indices]
    for jump_index in np.argsort(-jumps, kind="stable")[:_MAX_REFINED_JUMPS]:
        bracket = grid_indices[jump_index : jump_index + 2]
        jump = jumps[jump_index]
        while jump > min_jump and bracket[1] - bracket[0] > 1:
            value_indices = np.unique(
                np.linspace(bracket[0], bracket[1], _POINTS_PER_REFINEMENT).round().astype(int)
            )
            refined_jumps = np.abs(np.diff(compute_curve(value_indices)))
            bracket = value_indices[refined_jumps.argmax() : refined_jumps.argmax() + 2]
            jump = refined_jumps.max()
        if jump > min_jump:
            refined_indices.append(bracket)
    return (*stats.values[np.unique(np.concatenate(refined_indices))], *grid[grid.isna()])


def _sum_ice_curves(
    model_data: ModelData,
    output_index: int,
    feature: str,
    values: pd.Index,
    sample_indices: Integers,
) -> Floats:
    grid_frame = grids.build_grid_frame(model_data.rows, feature, values)
    with progress.use_callback(lambda _: None):
        block_sums = select_backend(model_data).predict_on_grid(
            model_data,
            sample_indices,
            [grid_frame],
            lambda block: block.compute_predictions(output_index).sum(axis=0),
        )
    return np.asarray(np.sum(block_sums, axis=0)[:, 0])


def _sort_and_merge_categories(
    grid: pd.Index, stats: FeatureStats, curve: Floats
) -> tuple[tuple[Any, ...], int, Floats]:
    """Return the points, the count of unmerged categories, and the category merge matrix."""
    counts = stats.counts[stats.values.get_indexer(grid.dropna())]
    kept_count = len(counts) if len(stats.values) <= _MAX_CATEGORIES + 1 else _MAX_CATEGORIES
    frequent_indices, rare_indices = np.split(np.argsort(-counts, kind="stable"), [kept_count])
    frequent_indices = frequent_indices[np.argsort(-curve[frequent_indices], kind="stable")]
    identity = np.eye(len(grid))
    points = list(grid[frequent_indices])
    merge_columns = list(identity[frequent_indices])
    if len(rare_indices):
        points.append(RareCategories(len(stats.values) - kept_count, len(rare_indices)))
        merge_columns.append(
            counts[rare_indices] @ identity[rare_indices] / counts[rare_indices].sum()
        )
    if grid.hasnans:
        points.append(np.nan)
        merge_columns.append(identity[-1])
    return tuple(points), len(frequent_indices), np.column_stack(merge_columns)


def _classify_shape(curves: EffectCurves, stats: FeatureStats, prediction_std: float) -> CurveShape:
    if len(curves.points) == 1:
        return CurveShape("same")
    if is_flat_curve(np.append(np.ptp(curves.ice, axis=1), 0), 1e-6 * prediction_std):
        return CurveShape("none")
    if is_flat_curve(curves.primary_curve, prediction_std):
        return CurveShape("flat")
    if curves.has_missing and is_flat_curve(curves.primary_curve[:-1], prediction_std):
        return CurveShape("missing")
    if not curves.is_ordered:
        return CurveShape("categories")
    values = curves.effect.grid[: curves.value_count]
    is_adjacent = np.diff(stats.values.get_indexer(values)) == 1
    feature_values = grids.to_finite_float_array(values, stats)
    row_counts = np.ceil(curves.weights[: curves.value_count]).astype(int)
    return classify_curve_shape(
        curves.primary_curve[: curves.value_count], feature_values, is_adjacent, row_counts
    )
