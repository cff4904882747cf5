"""Differences between two models on one table: SHAP importance and partial dependence (PDP)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from explainers.analysis.comparison.study_pair import (
    StudyPair,
    compute_paired_attributions,
    is_exact_comparison,
)
from explainers.analysis.dependence.partial_dependence import effect
from explainers.backends.budgets import Workload
from explainers.backends.selection import subsample_for_backend
from explainers.core import grids
from explainers.core.feature_stats import get_column_stats
from explainers.utils import progress
from explainers.utils.array_types import Floats
from explainers.utils.weights import compute_frame_means

TOP_FEATURE_COUNT = 3

_MAX_PDP_COUNT = 12
_REVERSAL_CORRELATION = -0.5
_MIN_CURVE_STD = 0.02  # of the predictions' standard deviation
_GRID_BIN_COUNT = 20
_MAX_CATEGORIES = 12


@dataclass(frozen=True, eq=False)
class ImportanceComparison:
    """Each feature's mean |attribution|, in the columns `before` and `after` of `importances`.

    A feature that a model does not read has NaN there. Rows are sorted by the larger value.
    """

    importances: pd.DataFrame
    row_count: int
    is_exact: bool

    @property
    def ranks(self) -> pd.DataFrame:
        """Each feature's rank, from 1. It is NaN where the importance is zero."""
        return self.importances.where(self.importances > 0).rank(ascending=False, method="first")

    def get_top_features(self, side: str) -> list[str]:
        """Return the top features of `side` ("before" or "after"), in rank order."""
        return list(self.ranks[side].dropna().nsmallest(TOP_FEATURE_COUNT).index)

    def get_exclusive_features(self, side: str) -> list[str]:
        """Return the features that only the model `side` reads."""
        is_exclusive = self.importances[side].notna() & self.importances.isna().any(axis=1)
        return list(self.importances.index[is_exclusive])


def compare_importances(models: StudyPair) -> ImportanceComparison:
    """Return each model's feature importances, in the units of `predict`."""
    before, after = compute_paired_attributions(models)
    weights = models.before.model_data.weights
    importances = pd.DataFrame(
        {
            "before": compute_frame_means(before.values.abs(), weights),
            "after": compute_frame_means(after.values.abs(), weights),
        }
    )
    order = importances.max(axis=1).sort_values(ascending=False, kind="stable").index
    return ImportanceComparison(
        importances.loc[order], len(before.values), is_exact_comparison(models, (before, after))
    )


@dataclass(frozen=True, eq=False)
class PdpComparison:
    """Both models' PDPs of one feature, on one grid and over the same rows.

    `weights` is the fraction of the table's rows that is nearest to each grid point.
    """

    feature: str
    grid: pd.Index
    before: Floats
    after: Floats
    weights: Floats
    row_count: int
    min_std: float  # below which a curve counts as flat

    @property
    def curve_stds(self) -> tuple[float, float]:
        """Each curve's standard deviation over the table's values."""
        return self._compute_weighted_std(self.before), self._compute_weighted_std(self.after)

    @property
    def difference_std(self) -> float:
        """The standard deviation of `after - before`, which ignores a constant offset."""
        return self._compute_weighted_std(self.after - self.before)

    @property
    def correlation(self) -> float:
        """The curves' correlation, from −1 for mirror images to 1. It is 0 if one is flat."""
        before_std, after_std = self.curve_stds
        if not before_std * after_std:
            return 0
        return (before_std**2 + after_std**2 - self.difference_std**2) / (
            2 * before_std * after_std
        )

    @property
    def is_reversed(self) -> bool:
        """Whether both models respond to the column, and in opposite ways."""
        return self.correlation < _REVERSAL_CORRELATION and min(self.curve_stds) > self.min_std

    def _compute_weighted_std(self, curve: Floats) -> float:
        return float(np.sqrt((curve - curve @ self.weights) ** 2 @ self.weights))


def list_shared_features(models: StudyPair) -> list[str]:
    """Return the features that both models read, with the same kind and values."""
    before, after = models
    return [
        feature
        for feature in before.tabular_features
        if feature in after.tabular_features
        and get_column_stats(before, feature).kind == get_column_stats(after, feature).kind
        and _build_shared_grid(models, feature)
        .dropna()
        .isin(get_column_stats(after, feature).values)
        .all()
    ]


def compare_pdp(models: StudyPair, feature: str) -> PdpComparison:
    """Return both PDPs of one of `list_shared_features`, in the units of `predict`."""
    samples = [
        subsample_for_backend(study.model_data, Workload.CURVE_COMPARISON) for study in models
    ]
    row_indices = min(samples, key=len)
    grid = _build_shared_grid(models, feature)
    before, after = (effect(study, feature, list(grid), row_indices).pdp for study in models)
    is_categorical = get_column_stats(models.before, feature).kind == "category"
    grid_indices = grids.find_nearest_grid_indices(
        grid, models.before.model_data.rows[feature], is_categorical
    )
    counts = grids.count_grid_rows(grid_indices, len(grid), models.before.model_data.weights)
    min_std = _MIN_CURVE_STD * float(min(study.predictions.std() for study in models))
    return PdpComparison(
        feature, grid, before, after, counts / counts.sum(), len(row_indices), min_std
    )


def compare_top_pdps(models: StudyPair, comparison: ImportanceComparison) -> list[PdpComparison]:
    """Return the PDPs of the top shared features: reversed ones first, then by difference."""
    shared_features = set(list_shared_features(models))
    pdps = []
    ranked_features = [name for name in comparison.importances.index if name in shared_features]
    features = ranked_features[:_MAX_PDP_COUNT]
    for index, feature in enumerate(features):
        with progress.track_step(index, len(features)):
            pdps.append(compare_pdp(models, feature))
    return sorted(pdps, key=lambda pdp: (not pdp.is_reversed, -pdp.difference_std))


def _build_shared_grid(models: StudyPair, feature: str) -> pd.Index:
    stats = get_column_stats(models.before, feature)
    grid = grids.build_default_grid(stats, _GRID_BIN_COUNT, uniform_point_count=0)
    if stats.kind == "category":
        grid = grid[(np.arange(len(grid)) < _MAX_CATEGORIES) | grid.isna()]
    return grid if get_column_stats(models.after, feature).missing_count else grid.dropna()
