"""Partial dependence (PDP), ICE and ALE of one feature, and the heterogeneity of ICE curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from explainers.analysis.dependence.ale import (
    compute_categorical_ale,
    compute_numeric_ale,
    order_categories_by_similarity,
)
from explainers.backends.budgets import Workload
from explainers.backends.provenance import Provenance
from explainers.backends.results import GridPredictions
from explainers.backends.sampling import subsample_indices
from explainers.backends.scales import Unit, compute_scorecard_scaling
from explainers.backends.selection import select_backend, subsample_for_backend
from explainers.backends.validation import (
    RowSelection,
    validate_grid,
    validate_row_indices,
    validate_tabular_feature,
    validate_unit,
)
from explainers.core import grids
from explainers.core.feature_stats import FeatureKind, FeatureStats, get_feature_stats
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached
from explainers.utils.weights import (
    compute_mean,
    compute_sum,
    compute_total_weight,
    compute_variance,
    select_weights,
)

ICE_HETEROGENEITY_THRESHOLD = 0.3  # above it, the PDP hides differences between rows

_MAX_SIMILARITY_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Effect:
    """The PDP, ICE and ALE curves of one feature.

    Attributes
    ----------
    column : str
        The varied feature.
    kind : {"number", "date", "category"}
        The type of the feature.
    grid : pandas.Index of shape (point_count,)
        The evaluated values. The default grid ends with the missing value if the feature has any.
    rows : ndarray of shape (row_count,)
        The table position of each row of `ice`.
    ice : ndarray of shape (row_count, point_count)
        Each row's output with the feature set to each grid value. Read-only.
    pdp : ndarray of shape (point_count,)
        The mean of `ice`, under any row weights. With correlated features, it includes
        combinations that never occur.
    ale : ndarray of shape (point_count,)
        Accumulated local effects, which avoid such combinations. Centered on zero, linear between
        bin edges, and NaN outside the feature's observed range.
    pdp_by_class : ndarray of shape (class_count, point_count) or None
        The PDP of every class of a multiclass model; None for other models.
    unit : {"prediction", "additive", "score"}
        The unit of all curves.
    provenance : Provenance
        The method, the number of rows used, and whether the curves are exact.
    """

    column: str
    kind: FeatureKind
    grid: pd.Index
    rows: Integers
    ice: Floats
    pdp: Floats
    ale: Floats
    pdp_by_class: Floats | None
    unit: Unit
    provenance: Provenance


def effect(
    study: Study,
    column: str,
    grid: Sequence[Any] | None = None,
    rows: RowSelection = None,
    unit: Unit = "prediction",
) -> Effect:
    """Compute the partial dependence (PDP), ICE and ALE curves of one feature.

    Parameters
    ----------
    study : Study
        The model and table. For a classifier, the curves are for the study's outcome class.
    column : str
        The feature to vary. It must not be a text feature.
    grid : sequence, optional
        The values to evaluate. By default, observed values that cover the feature's range.
    rows : int or sequence of int, optional
        Zero-based positions of the rows to average over; by default all. If they exceed the
        backend's budget, a seeded sample is used and `provenance.exact` is False.
    unit : {"prediction", "additive", "score"}, default="prediction"
        The model's prediction, its margin (such as log-odds), or scorecard points.

    Returns
    -------
    Effect
        The grid and the curves on it.

    Raises
    ------
    InputError
        If `column`, `grid`, `rows` or `unit` is not valid for `study`.
    """
    column = validate_tabular_feature(study, column)
    unit = validate_unit(study, unit)
    points = None if grid is None else validate_grid(study, column, grid)
    row_indices = None if rows is None else validate_row_indices(study, rows, min_count=1)
    result = _compute_effect(
        study.model_data, study.outcome_index, column, points, row_indices, unit != "prediction"
    )
    if unit != "score":
        return result
    offset, slope = compute_scorecard_scaling(study.settings)
    return replace(
        result,
        ice=offset + slope * result.ice,
        pdp=offset + slope * result.pdp,
        ale=slope * result.ale,
        unit=unit,
    )


def compute_ice_heterogeneity(study: Study, feature: str, rows: RowSelection = None) -> float:
    """Return the standard deviation of the centered ICE curves, divided by that of the PDP.

    Both are weighted over the feature's quantiles, on the scale of the H-statistic: on the
    probability scale, even an additive model's curves diverge. The result is infinite if the PDP is
    flat and the ICE curves are not.
    """
    row_indices = None if rows is None else validate_row_indices(study, rows, min_count=1)
    return _compute_ice_heterogeneity(
        study.model_data, study.outcome_index, validate_tabular_feature(study, feature), row_indices
    )


@cached
def _compute_effect(
    model_data: ModelData,
    output_index: int,
    feature: str,
    points: tuple[Any, ...] | None,
    row_indices: Integers | None,
    is_additive: bool,
) -> Effect:
    stats = get_feature_stats(model_data, feature)
    default_grid = grids.build_curve_grid(stats)
    grid = default_grid if points is None else pd.Index(points)
    ale_grid = _build_ale_grid(stats, default_grid)
    combined_grid = grid.append(ale_grid).unique()
    combined_grid = combined_grid if stats.kind == "category" else combined_grid.sort_values()

    sample_indices = subsample_for_backend(model_data, Workload.EFFECT_CURVE, row_indices)
    weights = model_data.get_weights(sample_indices)
    class_count = len(model_data.model.classes) if model_data.model.task == "multiclass" else 0
    grid_indices = combined_grid.get_indexer(grid)
    ale_indices = combined_grid.get_indexer(ale_grid)
    ice = np.empty((len(sample_indices), len(grid)))
    ale_ice = np.empty((len(sample_indices), len(ale_grid)))

    def store_block(block: GridPredictions) -> Floats:
        get_outputs = block.get_margins if is_additive else block.compute_predictions
        curves = get_outputs(output_index)[:, :, 0]
        ice[block.row_slice] = curves[:, grid_indices]
        ale_ice[block.row_slice] = curves[:, ale_indices]
        return np.array(
            [
                compute_sum(get_outputs(class_index)[:, grid_indices, 0], weights, block.row_slice)
                for class_index in range(class_count)
            ]
        )

    backend = select_backend(model_data)
    block_sums = backend.predict_on_grid(
        model_data,
        sample_indices,
        [grids.build_grid_frame(model_data.rows, feature, combined_grid)],
        store_block,
    )
    ice.flags.writeable = False
    ale = _compute_ale(model_data, feature, stats, sample_indices, ale_grid, ale_ice)
    total_weight = compute_total_weight(len(sample_indices), weights)
    return Effect(
        column=feature,
        kind=stats.kind,
        grid=grid.rename(feature),
        rows=sample_indices,
        ice=ice,
        pdp=compute_mean(ice, weights),
        ale=_interpolate_ale(ale, ale_grid, grid, stats.kind),
        pdp_by_class=np.sum(block_sums, axis=0) / total_weight if class_count else None,
        unit="additive" if is_additive else "prediction",
        provenance=backend.build_grid_provenance(model_data, len(sample_indices), row_indices),
    )


def _build_ale_grid(stats: FeatureStats, default_grid: pd.Index) -> pd.Index:
    """Return the ALE bin edges or the categories, then the missing value if present."""
    if stats.kind == "category":
        return default_grid
    edges = stats.values[grids.compute_quantile_indices(stats, grids.ALE_BIN_COUNT)]
    return default_grid[default_grid.isin(edges) | default_grid.isna()]


def _compute_ale(
    model_data: ModelData,
    feature: str,
    stats: FeatureStats,
    sample_indices: Integers,
    ale_grid: pd.Index,
    ice: Floats,
) -> Floats:
    weights = model_data.get_weights(sample_indices)
    if weights is not None and not weights.all():
        is_counted = weights > 0
        sample_indices = sample_indices[is_counted]
        ice = ice[is_counted]
        weights = weights[is_counted]
    values = model_data.rows[feature].take(sample_indices)
    if stats.kind == "category":
        nearest_indices = grids.find_nearest_grid_indices(ale_grid, values, is_categorical=True)
        on_grid_indices = np.flatnonzero(nearest_indices >= 0)
        similarity_indices = subsample_indices(on_grid_indices, _MAX_SIMILARITY_ROWS)
        other_features = model_data.rows.take(sample_indices[similarity_indices]).drop(
            columns=feature
        )
        order = order_categories_by_similarity(
            other_features,
            nearest_indices[similarity_indices],
            len(ale_grid),
            select_weights(weights, similarity_indices),
        )
        return compute_categorical_ale(
            order,
            nearest_indices[on_grid_indices],
            ice[on_grid_indices],
            select_weights(weights, on_grid_indices),
        )

    edges = grids.to_float_array(ale_grid.dropna())
    numbers = grids.to_float_array(values)
    is_missing = np.isnan(numbers)
    curve = compute_numeric_ale(
        edges,
        numbers[~is_missing],
        ice[~is_missing, : len(edges)],
        select_weights(weights, ~is_missing),
    )
    if not ale_grid.hasnans or len(edges) == 0:
        return np.resize(np.append(curve, 0.0), len(ale_grid))
    # The missing value is one step from the middle edge, averaged over the missing rows.
    middle_index = len(edges) // 2
    mask = is_missing if is_missing.any() else ~is_missing
    step = compute_mean(ice[mask, -1] - ice[mask, middle_index], select_weights(weights, mask))
    return np.append(curve, curve[middle_index] + step)


def _interpolate_ale(ale: Floats, ale_grid: pd.Index, grid: pd.Index, kind: FeatureKind) -> Floats:
    """Map `ale` from `ale_grid` to `grid`: linear between edges, and NaN outside them."""
    indices = ale_grid.get_indexer(grid)
    at_edges = np.where(indices < 0, np.nan, ale[indices])
    if kind == "category" or ale_grid.isna().all():
        return at_edges
    edges = grids.to_float_array(ale_grid.dropna())
    interpolated = np.interp(grids.to_float_array(grid), edges, ale[: len(edges)], np.nan, np.nan)
    return np.where(indices < 0, interpolated, at_edges)


@cached
def _compute_ice_heterogeneity(
    model_data: ModelData, output_index: int, feature: str, row_indices: Integers | None
) -> float:
    stats = get_feature_stats(model_data, feature)
    ale_grid = _build_ale_grid(stats, grids.build_curve_grid(stats))
    sample_indices = subsample_for_backend(model_data, Workload.ICE_HETEROGENEITY, row_indices)
    grid_frame = grids.build_grid_frame(model_data.rows, feature, ale_grid)
    backend = select_backend(model_data)

    def convert_block(block: GridPredictions) -> Floats:
        return backend.convert_to_interaction_scale(model_data, block, output_index)[:, :, 0]

    ice = np.vstack(
        backend.predict_on_grid(model_data, sample_indices, [grid_frame], convert_block)
    )
    nearest_indices = grids.find_nearest_grid_indices(
        ale_grid, model_data.rows[feature], stats.kind == "category"
    )
    counts = grids.count_grid_rows(nearest_indices, len(ale_grid), model_data.weights)
    weights = counts / counts.sum()
    row_weights = model_data.get_weights(sample_indices)
    centered = ice - (ice @ weights)[:, None]
    ice_std = np.sqrt(compute_variance(centered, row_weights) @ weights)
    pdp_std = np.sqrt(compute_mean(centered, row_weights) ** 2 @ weights)
    if ice_std <= 1e-6 * np.abs(ice).max():
        return 0.0
    return float(ice_std / pdp_std) if pdp_std else np.inf
