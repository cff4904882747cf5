"""Two-dimensional partial dependence and its interaction term."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from explainers.backends.budgets import Workload
from explainers.backends.provenance import Provenance
from explainers.backends.results import GridPredictions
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
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.weights import (
    Counts,
    Weights,
    compute_sum,
    compute_total_weight,
    select_weights,
)

_QUANTILE_BIN_COUNT = 16
_UNIFORM_POINT_COUNT = 10

_GridValues = tuple[Any, ...] | None


@dataclass(frozen=True, eq=False)
class Surface:
    """The joint partial dependence of two features.

    Attributes
    ----------
    columns : tuple of two str
        The varied features.
    kinds : tuple of two {"number", "date", "category"}
        The types of the features.
    grids : tuple of two pandas.Index
        The evaluated values. A default grid ends with the missing value if the feature has any.
    pdp : ndarray of shape (len(grids[0]), len(grids[1]))
        The mean output with both features set to the grid values, in `unit`.
    interaction : ndarray of the same shape
        The joint partial dependence minus both one-feature ones, on `interaction_scale`, centered
        on zero with `counts` as weights.
    interaction_scale : str
        The scale of `interaction`, such as "log-odds".
    counts : ndarray of the same shape
        The number of rows nearest to each point, or their total weight. Far from any row, the
        model extrapolates.
    unit : {"prediction", "additive", "score"}
        The unit of `pdp`.
    provenance : Provenance
        The method, the number of rows used, and whether the values are exact.
    """

    columns: tuple[str, str]
    kinds: tuple[FeatureKind, FeatureKind]
    grids: tuple[pd.Index, pd.Index]
    pdp: Floats
    interaction: Floats
    interaction_scale: str
    counts: Counts
    unit: Unit
    provenance: Provenance


def surface(
    study: Study,
    first: str,
    second: str,
    first_grid: Sequence[Any] | None = None,
    second_grid: Sequence[Any] | None = None,
    rows: RowSelection = None,
    unit: Unit = "prediction",
) -> Surface:
    """Compute the two-dimensional partial dependence (PDP) of a pair of features.

    Parameters
    ----------
    study : Study
        The model and table. For a classifier, the surface is for the study's outcome class.
    first, second : str
        Two different features. Neither may be a text feature.
    first_grid, second_grid : sequence, optional
        The values to evaluate. By default, observed values that cover each feature's range.
    rows : int or sequence of int, optional
        Zero-based positions of the rows to average over; by default all. If they exceed the
        backend's budget, a seeded sample is used and `provenance.exact` is False.
    unit : {"prediction", "additive", "score"}, default="prediction"
        The model's prediction, its margin (such as log-odds), or scorecard points.

    Returns
    -------
    Surface
        The grids, the partial dependence and its interaction term.

    Raises
    ------
    InputError
        If `first` equals `second`, or a feature, grid, `rows` or `unit` is not valid for `study`.
    """
    features = validate_tabular_feature(study, first), validate_tabular_feature(study, second)
    if features[0] == features[1]:
        raise InputError(
            translate(
                "first and second must be two different columns, but both are “{column}”. "
                "For one column, use effect.",
                column=features[0],
            )
        )
    points = tuple(
        None if grid is None else validate_grid(study, feature, grid)
        for feature, grid in zip(features, (first_grid, second_grid), strict=True)
    )
    row_indices = None if rows is None else validate_row_indices(study, rows, min_count=1)
    is_additive = validate_unit(study, unit) != "prediction"
    result = _compute_surface(
        study.model_data, study.outcome_index, features, points, row_indices, is_additive
    )
    if unit != "score":
        return result
    offset, slope = compute_scorecard_scaling(study.settings)
    return replace(
        result,
        pdp=offset + slope * result.pdp,
        interaction=slope * result.interaction,
        interaction_scale="score",
        unit=unit,
    )


@cached
def _compute_surface(
    model_data: ModelData,
    output_index: int,
    features: tuple[str, str],
    points: tuple[_GridValues, ...],
    row_indices: Integers | None,
    is_additive: bool,
) -> Surface:
    feature_stats = [get_feature_stats(model_data, feature) for feature in features]
    first_grid = _build_grid(features[0], feature_stats[0], points[0])
    second_grid = _build_grid(features[1], feature_stats[1], points[1])
    grid_frames = [
        grids.build_grid_frame(model_data.rows, grid.name, grid)
        for grid in (first_grid, second_grid)
    ]
    sample_indices = subsample_for_backend(model_data, Workload.PAIR_SURFACE, row_indices)
    weights = model_data.get_weights(sample_indices)
    backend = select_backend(model_data)

    def sum_block(block: GridPredictions) -> Floats:
        outputs = (
            block.get_margins(output_index)
            if is_additive
            else block.compute_predictions(output_index)
        )
        on_interaction_scale = backend.convert_to_interaction_scale(model_data, block, output_index)
        return np.array(
            [
                compute_sum(values, weights, block.row_slice)
                for values in (outputs, on_interaction_scale)
            ]
        )

    def compute_means(frames: list[pd.DataFrame]) -> Floats:
        block_sums = backend.predict_on_grid(model_data, sample_indices, frames, sum_block)
        return np.asarray(
            np.sum(block_sums, axis=0) / compute_total_weight(len(sample_indices), weights)
        )

    pdp, joint = compute_means(grid_frames)
    with progress.use_callback(lambda _: None):
        interaction_term = (
            joint - compute_means(grid_frames[:1])[1] - compute_means(grid_frames[1:])[1].T
        )
    kinds = feature_stats[0].kind, feature_stats[1].kind
    selected_rows = model_data.rows if row_indices is None else model_data.rows.take(row_indices)
    counts = _count_nearest_rows(
        selected_rows, (first_grid, second_grid), kinds, model_data.get_weights(row_indices)
    )
    return Surface(
        columns=features,
        kinds=kinds,
        grids=(first_grid, second_grid),
        pdp=pdp,
        interaction=interaction_term
        - np.average(interaction_term, weights=counts if counts.any() else None),
        interaction_scale=backend.get_interaction_scale(model_data),
        counts=counts,
        unit="additive" if is_additive else "prediction",
        provenance=backend.build_grid_provenance(model_data, len(sample_indices), row_indices),
    )


def _count_nearest_rows(
    rows: pd.DataFrame,
    feature_grids: tuple[pd.Index, pd.Index],
    kinds: tuple[FeatureKind, FeatureKind],
    weights: Weights,
) -> Counts:
    first_indices, second_indices = (
        grids.find_nearest_grid_indices(grid, rows[grid.name], kind == "category")
        for grid, kind in zip(feature_grids, kinds, strict=True)
    )
    shape = (len(feature_grids[0]), len(feature_grids[1]))
    is_on_grid = (first_indices >= 0) & (second_indices >= 0)
    flat_indices = np.ravel_multi_index(
        (first_indices[is_on_grid], second_indices[is_on_grid]), shape
    )
    return np.bincount(
        flat_indices, select_weights(weights, is_on_grid), shape[0] * shape[1]
    ).reshape(shape)


def _build_grid(feature: str, stats: FeatureStats, values: _GridValues) -> pd.Index:
    if values is not None:
        return pd.Index(values).rename(feature)
    return grids.build_default_grid(stats, _QUANTILE_BIN_COUNT, _UNIFORM_POINT_COUNT).rename(
        feature
    )
