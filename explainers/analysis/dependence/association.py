"""Pairwise association between features, and its consequence for partial dependence."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from scipy.stats import contingency, rankdata

from explainers.analysis.importance.trends import compute_adjusted_r_squared
from explainers.backends.sampling import subsample_indices
from explainers.core.feature_stats import get_column_stats, get_feature_stats
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached

MAX_ASSOCIATION_ROWS = 5000

_MAX_SCREENING_ROWS = 2000
_MIN_STRONG_ASSOCIATION = 0.6
_MAX_RELATIVE_DIVERGENCE = 0.3  # of the larger curve's standard deviation
_MAX_CATEGORY_CODE = 12  # shared by all less frequent categories


def are_curves_divergent(first: Floats, second: Floats, weights: Floats) -> bool:
    """Return whether two curves differ by more than a constant, weighted by row density."""
    difference_variance, *variances = (
        np.average(np.square(curve - np.average(curve, weights=weights)), weights=weights)
        for curve in (first - second, first, second)
    )
    return bool(difference_variance > _MAX_RELATIVE_DIVERGENCE**2 * max(variances))


@cached
def find_correlated_feature(
    model_data: ModelData, feature: str, row_indices: Integers | None
) -> str | None:
    """Return the feature most associated with `feature`, or None if none is strongly so."""
    if row_indices is None:
        row_indices = np.arange(len(model_data.rows))
    sample_indices = subsample_indices(row_indices, _MAX_SCREENING_ROWS)
    encoded = _encode_feature(model_data, feature, sample_indices)
    encoded_features = _encode_tabular_features(model_data, sample_indices)
    associations = {
        name: _compute_association(encoded, values)
        for name, values in encoded_features.items()
        if name != feature
    }
    candidates = [name for name in associations if associations[name] >= _MIN_STRONG_ASSOCIATION]
    return max(candidates, key=associations.__getitem__, default=None)


@cached
def compute_association_matrix(model_data: ModelData, features: tuple[str, ...]) -> pd.DataFrame:
    """Return the symmetric matrix of associations between `features`, in [0, 1]."""
    sample_indices = subsample_indices(np.arange(len(model_data.rows)), MAX_ASSOCIATION_ROWS)
    codes = [_encode_feature(model_data, feature, sample_indices) for feature in features]
    associations = squareform(
        [_compute_association(*pair) for pair in combinations(codes, 2)]
    ) + np.eye(len(features))
    return pd.DataFrame(associations, list(features), list(features))


def cluster_associated_features(
    associations: pd.DataFrame, min_association: float
) -> list[tuple[str, ...]]:
    """Return the groups of two or more features in which every pair has `min_association`."""
    if len(associations) < 2:
        return []
    linkage = hierarchy.linkage(squareform(1 - associations.to_numpy().clip(0, 1)), "complete")
    labels = hierarchy.fcluster(linkage, 1 - min_association, "distance")
    clusters = (tuple(associations.index[labels == label]) for label in pd.unique(labels))
    return [members for members in clusters if len(members) > 1]


def compute_column_associations(study: Study, column: str) -> pd.Series:
    """Return the association of each other feature with any table `column`, strongest first."""
    sample_indices = subsample_indices(np.arange(len(study.table)), MAX_ASSOCIATION_ROWS)
    is_categorical = get_column_stats(study, column).kind == "category"
    encoded = _encode_column(study.table[column].take(sample_indices), is_categorical)
    associations = pd.Series(
        _compute_feature_associations(study.model_data, encoded.to_numpy()), study.features
    )
    return associations.drop(column, errors="ignore").sort_values(ascending=False, kind="stable")


@cached
def _encode_tabular_features(
    model_data: ModelData, sample_indices: Integers
) -> dict[str, pd.Series]:
    tabular_features = [
        name for name in model_data.rows.columns if name not in model_data.text_features
    ]
    return {name: _encode_feature(model_data, name, sample_indices) for name in tabular_features}


def _encode_feature(model_data: ModelData, feature: str, sample_indices: Integers) -> pd.Series:
    """Return the ranks or category codes of `feature` at `sample_indices`."""
    is_categorical = get_feature_stats(model_data, feature).kind == "category"
    return _encode_column(model_data.rows[feature].take(sample_indices), is_categorical)


def _encode_column(values: pd.Series, is_categorical: bool) -> pd.Series:
    """Return float ranks, or integer category codes with the rare categories merged."""
    if not is_categorical:
        return values.reset_index(drop=True).rank().astype(float)
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    counts = np.bincount(codes)
    frequency_ranks = np.argsort(-counts, kind="stable").argsort()
    # Without merging singletons, any two ID or text columns would be perfectly associated.
    frequency_ranks[counts == 1] = _MAX_CATEGORY_CODE
    return pd.Series(frequency_ranks[codes].clip(max=_MAX_CATEGORY_CODE))


def _compute_association(first: pd.Series, second: pd.Series) -> float:
    """Return |Spearman's rho|, the correlation ratio of ranks, or Cramér's V, in [0, 1]."""
    # Ranks are floats and category codes are integers, so ranks sort first.
    left, right = sorted(
        (first.to_numpy(), second.to_numpy()), key=lambda values: values.dtype.kind
    )
    is_complete = ~(np.isnan(left) | np.isnan(right))
    left = left[is_complete]
    right = right[is_complete]
    if len(left) == 0 or min(np.ptp(left), np.ptp(right)) == 0:
        return 0.0
    if right.dtype.kind == "f":
        return abs(float(np.corrcoef(rankdata(left), rankdata(right))[0, 1]))
    if left.dtype.kind == "f":
        return float(np.sqrt(max(0, compute_adjusted_r_squared(right, left))))
    return float(contingency.association(contingency.crosstab(left, right).count))


@cached
def _compute_feature_associations(model_data: ModelData, codes: Floats) -> Floats:
    sample_indices = subsample_indices(np.arange(len(model_data.rows)), MAX_ASSOCIATION_ROWS)
    encoded = pd.Series(codes)
    return np.array(
        [
            _compute_association(encoded, _encode_feature(model_data, name, sample_indices))
            for name in model_data.rows
        ]
    )
