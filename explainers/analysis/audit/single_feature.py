"""How well each feature predicts the target alone, measured without the user's model."""

import numpy as np
import pandas as pd

from explainers.analysis.audit.baseline_models import split_folds
from explainers.analysis.audit.evaluation import EvaluationSet
from explainers.analysis.performance.fit import compute_roc_auc
from explainers.core.feature_stats import get_feature_stats
from explainers.core.grids import to_float_array
from explainers.core.model_data import ModelData
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached

_MAX_BIN_COUNT = 64
_ROWS_PER_BIN = 15
_PRIOR_WEIGHT = 0.1  # in rows


@cached
def compute_single_feature_scores(
    model_data: ModelData, evaluation_set: EvaluationSet
) -> pd.Series:
    """Return each tabular feature's score as the only predictor, highest first.

    The predictor is the out-of-fold target mean of the feature's category or quantile bin, or the
    feature itself in a monotonic or linear relation if that scores higher.
    """
    y_true = evaluation_set.y_true
    folds = split_folds(evaluation_set)
    if evaluation_set.is_regression:
        targets = y_true[:, None]
    else:
        targets = np.equal.outer(y_true, np.arange(len(model_data.model.classes))).astype(float)
    scores = {}
    for name in model_data.rows.columns.difference(list(model_data.text_features), sort=False):
        values = model_data.rows[name].take(evaluation_set.row_indices)
        if get_feature_stats(model_data, name).kind == "category":
            bin_indices = pd.factorize(values, use_na_sentinel=False)[0]
            direct_score = -np.inf
        else:
            numbers = to_float_array(values)
            bin_indices = _assign_bins(numbers)
            direct_score = _score_raw_values(evaluation_set, numbers)
        predictions = _predict_bin_means(bin_indices, targets, folds)
        binned_score = _score_out_of_fold(evaluation_set, predictions, folds)
        scores[name] = max(binned_score, direct_score)
    return pd.Series(scores, dtype=float).sort_values(ascending=False, kind="stable")


def _assign_bins(numbers: Floats) -> Integers:
    """Return quantile bin indices. Missing values, and a value that fills a bin, have their own."""
    is_finite = np.isfinite(numbers)
    bin_indices = np.zeros(len(numbers), np.int64)
    finite = numbers[is_finite]
    if len(finite):
        bin_count = np.clip(len(finite) // _ROWS_PER_BIN, 2, _MAX_BIN_COUNT)
        levels = np.arange(1, bin_count) / bin_count
        edges, counts = np.unique(
            np.quantile(finite, levels, method="inverted_cdf"), return_counts=True
        )
        upper_edges = np.union1d(edges, np.nextafter(edges[counts > 1], -np.inf))
        bin_indices[is_finite] = 1 + upper_edges.searchsorted(finite)
    return bin_indices


def _predict_bin_means(
    bin_indices: Integers, targets: Floats, folds: list[tuple[Integers, Integers]]
) -> Floats:
    predictions = np.empty_like(targets)
    bin_count = bin_indices.max() + 1
    for train, test in folds:
        counts = np.bincount(bin_indices[train], minlength=bin_count) + _PRIOR_WEIGHT
        for output_index, target in enumerate(targets[train].T):
            sums = np.bincount(bin_indices[train], target, bin_count)
            means = (sums + _PRIOR_WEIGHT * target.mean()) / counts
            predictions[test, output_index] = means[bin_indices[test]]
    return predictions


def _score_out_of_fold(
    evaluation_set: EvaluationSet, predictions: Floats, folds: list[tuple[Integers, Integers]]
) -> float:
    """Average an AUC over the folds: pooling them breaks ties against the true order."""
    y_true = evaluation_set.y_true
    if evaluation_set.metric != "roc_auc" or not all(np.ptp(y_true[test]) for _, test in folds):
        return evaluation_set.compute_score(predictions)
    return float(
        np.mean([compute_roc_auc(y_true[test] == 1, predictions[test, 1]) for _, test in folds])
    )


def _score_raw_values(evaluation_set: EvaluationSet, numbers: Floats) -> float:
    """Return the AUC or the squared correlation of `numbers`, or -inf where neither applies."""
    if not np.isfinite(numbers).all() or not np.ptp(numbers) or evaluation_set.metric == "accuracy":
        return -np.inf
    if evaluation_set.is_regression:
        return float(np.corrcoef(numbers, evaluation_set.y_true)[0, 1] ** 2)
    score = evaluation_set.compute_score(numbers[:, None])
    return max(score, 1 - score)
