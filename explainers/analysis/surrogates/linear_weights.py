"""A linear model's coefficients in the table's own units, measured through its preprocessing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from explainers.analysis.dependence.partial_dependence import effect
from explainers.backends.selection import select_backend
from explainers.core import grids
from explainers.core.feature_stats import get_column_stats, is_ordered_column
from explainers.core.study import Study
from explainers.utils import progress
from explainers.utils.array_types import Floats

_GRID_BIN_COUNT = 30
_UNIFORM_POINT_COUNT = 20
_LISTED_POINT_COUNT = 5
_LINEARITY_TOLERANCE = 1e-5  # relative to the range of the feature's effect
_SECONDS_PER_DAY = 86_400


class LinearTerm(NamedTuple):
    """A change in the margin: per unit ("each"), at one `value` ("at"), or zero ("base")."""

    feature: str
    kind: Literal["each", "at", "base"]
    value: Any
    weight: float


@dataclass(frozen=True)
class LinearWeights:
    """A linear model, whose margin is `intercept` plus one term for each feature."""

    intercept: float
    terms: tuple[LinearTerm, ...]
    is_complete: bool  # false if an effect is nonlinear, or has more values than are listed


def is_linear_model(study: Study) -> bool:
    """Return whether the model is linear and has no text features."""
    return (
        select_backend(study.model_data).linear_structure is not None
        and not study.model_data.text_features
    )


def compute_linear_weights(study: Study) -> LinearWeights:
    """Return the terms of a model that `is_linear_model`. Dates count in days from 1970."""
    terms: list[LinearTerm] = []
    base_margins = []
    is_complete = True
    for feature_index, feature in enumerate(study.features):
        stats = get_column_stats(study, feature)
        grid = grids.build_default_grid(stats, _GRID_BIN_COUNT, _UNIFORM_POINT_COUNT)
        curve = _compute_margin_curve(study, feature, grid)
        slope = _find_constant_slope(grid, curve) if is_ordered_column(study, feature) else None
        if slope is not None:
            base_margin = curve[0] - slope * grids.to_float_array(grid)[0]
            step = _SECONDS_PER_DAY if stats.kind == "date" else 1
            terms.append(LinearTerm(feature, "each", None, slope * step))
            if grid.hasnans:
                terms.append(LinearTerm(feature, "at", None, curve[-1] - base_margin))
        else:
            base_margin = curve[0]
            value_terms = list(_iter_value_terms(study, feature, grid, curve))
            terms += value_terms
            is_complete &= len(value_terms) == len(stats.values) + bool(stats.missing_count)
        base_margins.append(base_margin)
        progress.report_fraction((feature_index + 1) / len(study.features))
    first_value = study.model_data.rows.iloc[:1, 0]
    first_row_margin = _compute_margin_curve(study, study.features[0], pd.Index(first_value))[0]
    intercept = float(
        first_row_margin + sum(base_margin - first_row_margin for base_margin in base_margins)
    )
    return LinearWeights(intercept, tuple(terms), is_complete)


def _compute_margin_curve(study: Study, feature: str, grid: pd.Index) -> Floats:
    """Return the first row's margin with `feature` set to each point of `grid`."""
    return effect(study, feature, list(grid), rows=[0], unit="additive").pdp


def _find_constant_slope(grid: pd.Index, curve: Floats) -> float | None:
    """Return the slope of `curve`, or None if it is not a straight line."""
    x = grids.to_float_array(grid.dropna())
    y = curve[grid.notna()]
    if len(x) < 2:
        return None
    slope = (y[-1] - y[0]) / (x[-1] - x[0])
    max_residual = np.abs(y - y[0] - slope * (x - x[0])).max()
    return (
        float(slope)
        if max_residual <= _LINEARITY_TOLERANCE * np.ptp(y) + 1e-12 * abs(y[0])
        else None
    )


def _iter_value_terms(
    study: Study, feature: str, grid: pd.Index, curve: Floats
) -> Iterator[LinearTerm]:
    indices = np.arange(len(grid))
    non_null_count = len(grid.dropna())
    if is_ordered_column(study, feature) and non_null_count > 2 * _LISTED_POINT_COUNT:
        spaced_indices = np.linspace(0, non_null_count - 1, _LISTED_POINT_COUNT).round().astype(int)
        indices = np.append(spaced_indices, indices[non_null_count:])
    for index in indices:
        yield LinearTerm(feature, "at" if index else "base", grid[index], curve[index] - curve[0])
