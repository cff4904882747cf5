"""Monotonic direction constraints: a feature may move only the way that helps on average."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from explainers.analysis.recourse.actionable_features import FeatureBounds
from explainers.analysis.recourse.feature_encoding import FeatureEncoding, get_feature_encodings
from explainers.backends.budgets import Workload
from explainers.backends.results import GridPredictions
from explainers.backends.selection import select_backend, subsample_for_backend
from explainers.core.feature_stats import get_feature_stats
from explainers.core.grids import build_grid_frame, compute_quantile_indices
from explainers.core.model_data import ModelData, cached_by_background
from explainers.core.settings import Rule
from explainers.core.study import Study
from explainers.models.custom_links import CustomLink
from explainers.models.links import Link
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers, Matrix
from explainers.utils.weights import Counts

_MIN_TREND_CORRELATION = 0.7  # between a value's rank and the mean margin at that value

_MAX_DRAWDOWN = 0.25  # as a share of the range of the mean margins
_QUANTILE_COUNT = 10
_MAX_CATEGORIES = 30


class FeatureTrend(NamedTuple):
    """A feature's partial dependence on the margin, and its direction: 1, -1, or 0 if unclear."""

    means: Floats  # for a category, by position
    sign: int


def infer_monotonic_bounds(
    study: Study,
    rule: Rule,
    encoding: FeatureEncoding,
    factual_value: float,
    output_index: int,
    direction: int,
) -> FeatureBounds:
    """Return the bounds for a goal that moves `output_index` in `direction`, 1 or -1.

    A numeric feature without a clear trend is frozen. A category may change to any whose mean
    margin is better.
    """
    trend = compute_feature_trend(study.model_data, output_index, encoding.name)
    if encoding.is_categorical:
        factual_mean = (
            direction * trend.means[int(factual_value)]
            if factual_value < len(trend.means)
            else -np.inf
        )
        return FeatureBounds(
            rule,
            allowed_values=np.flatnonzero(direction * trend.means > factual_mean).astype(float),
        )
    sign = get_glossary_direction(study, encoding.name, output_index)
    sign = direction * (trend.sign if sign is None else sign)
    return build_direction_bounds(rule, factual_value, sign)


def get_glossary_direction(study: Study, name: str, output_index: int) -> int | None:
    """Return the sign that the glossary states for the effect of `name` on the output, if any."""
    entry = study.settings.glossary.get(name)
    if entry is None or entry.direction is None or output_index != study.outcome_index:
        return None
    return 1 if entry.direction == "raises" else -1


def build_direction_bounds(rule: Rule, factual_value: float, sign: int) -> FeatureBounds:
    """Allow only changes with `sign`, and none if it is 0. A missing value is unrestricted."""
    if np.isnan(factual_value):
        return FeatureBounds(rule)
    return FeatureBounds(
        rule, factual_value if sign >= 0 else -np.inf, factual_value if sign <= 0 else np.inf
    )


@cached_by_background
def compute_feature_trend(model_data: ModelData, output_index: int, name: str) -> FeatureTrend:
    """Return the partial dependence on column `name`, on the additive scale, from a sample.

    In probability, a rare outcome is flat over most values of even its strongest feature.
    """
    stats = get_feature_stats(model_data, name)
    is_categorical = get_feature_encodings(model_data)[name].is_categorical
    value_indices, axis = _build_trend_grid(model_data, name)
    row_indices = subsample_for_backend(model_data, Workload.MONOTONIC_TREND)
    with progress.use_callback(lambda _: None):
        blocks = select_backend(model_data).predict_on_grid(
            model_data,
            row_indices,
            [axis],
            partial(_compute_margins, model_data, output_index),
            _encode_trend_grids(model_data),
        )
    margins = np.vstack(blocks)[..., 0]
    means = margins.mean(axis=0)
    if is_categorical or np.ptp(means) <= 1e-9 * np.abs(means).max():
        return FeatureTrend(means, 0)
    ranks = stats.counts.cumsum() - stats.counts / 2
    interpolated_means = np.interp(ranks, ranks[value_indices], means)
    # With few values, most rows may share a rank where the curve is flat, so also try the values.
    orders = [ranks, stats.values.to_numpy(float)] if len(value_indices) == len(ranks) else [ranks]
    correlation = max(
        (
            _compute_weighted_correlation(order, interpolated_means, stats.counts)
            for order in orders
        ),
        key=abs,
    )
    if abs(correlation) >= _MIN_TREND_CORRELATION:
        return FeatureTrend(means, int(np.sign(correlation)))
    # An effect confined to one tail correlates weakly with rank, however large it is.
    outweighs_other_features = np.ptp(means) > margins.mean(axis=1).std()
    return FeatureTrend(means, _find_monotonic_sign(means) if outweighs_other_features else 0)


def _compute_margins(
    model_data: ModelData, output_index: int, grid_predictions: GridPredictions
) -> Floats:
    """Return the margins of `output_index`, oriented so that they rise with the prediction."""
    if grid_predictions.link is Link.SOFTMAX:
        other_margins = np.delete(grid_predictions.margins, output_index, axis=-1)
        return np.asarray(
            grid_predictions.get_margins(output_index) - special.logsumexp(other_margins, axis=-1)
        )
    margins = select_backend(model_data).convert_to_interaction_scale(
        model_data, grid_predictions, output_index
    )
    if not isinstance(grid_predictions.link, CustomLink):
        return margins
    predictions = grid_predictions.compute_predictions(output_index).ravel()
    is_decreasing = predictions[margins.argmax()] < predictions[margins.argmin()]
    return -margins if is_decreasing else margins


def _find_monotonic_sign(means: Floats) -> int:
    """Return 1 if `means` rises, -1 if it falls, or 0 if it reverses by over `_MAX_DRAWDOWN`."""
    sign = int(np.sign(means[-1] - means[0]))
    drawdown = (np.maximum.accumulate(sign * means) - sign * means).max()
    return sign if drawdown <= _MAX_DRAWDOWN * np.ptp(means) else 0


@cached_by_background
def _build_trend_grid(model_data: ModelData, name: str) -> tuple[Integers, pd.DataFrame]:
    """Return the grid for `name`, as indices into its distinct values and as a frame."""
    stats = get_feature_stats(model_data, name)
    value_indices: Integers
    if get_feature_encodings(model_data)[name].is_categorical:
        value_indices = np.arange(min(len(stats.values), _MAX_CATEGORIES))
    else:
        value_indices = compute_quantile_indices(stats, _QUANTILE_COUNT)
    return value_indices, build_grid_frame(model_data.rows, name, stats.values[value_indices])


@cached_by_background
def _encode_trend_grids(model_data: ModelData) -> Matrix | None:
    """Encode all features' grids in one call; separate calls take quadratic time in features."""
    axes = [_build_trend_grid(model_data, name)[1] for name in get_feature_encodings(model_data)]
    return select_backend(model_data).encode_axes(model_data, [axis for axis in axes if len(axis)])


def _compute_weighted_correlation(first: Floats, second: Floats, counts: Counts) -> float:
    if not np.isfinite(first).all():
        return 0.0
    covariance = np.cov([first, second], aweights=counts, ddof=0)
    return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))
