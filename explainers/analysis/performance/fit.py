"""Performance metrics on the study's table, with those of a constant (dummy) predictor."""

from dataclasses import dataclass

import numpy as np

from explainers.core.study import Study
from explainers.utils.array_types import Booleans, Floats
from explainers.utils.weights import (
    Weights,
    compute_mean,
    compute_median,
    compute_quantiles,
    compute_variance,
    select_weights,
)


@dataclass(frozen=True)
class BinaryMetrics:
    """Metrics of a binary classifier. Accuracy is omitted: a low cutoff lowers it by design."""

    row_count: int
    true_positive_rate: float  # at the study's cutoff
    false_positive_rate: float
    auc: float


@dataclass(frozen=True)
class AccuracyMetrics:
    """Metrics of a multiclass classifier, or of a binary one if the target has one class."""

    row_count: int
    accuracy: float
    dummy_accuracy: float  # of always predicting the most frequent class


@dataclass(frozen=True)
class RegressionMetrics:
    """Metrics of a regressor."""

    row_count: int
    mae: float  # mean absolute error
    dummy_mae: float  # of always predicting the median, the best constant for MAE
    r_squared: float | None  # None for a constant target


@dataclass(frozen=True)
class QuantileMetrics:
    """Metrics of a quantile regressor."""

    row_count: int
    quantile: float
    pinball_loss: float
    dummy_pinball_loss: float  # of always predicting the target's own quantile
    coverage: float


def compute_fit_metrics(
    study: Study,
) -> BinaryMetrics | AccuracyMetrics | RegressionMetrics | QuantileMetrics | None:
    """Return the metrics on the rows with a known target, or None if there are no such rows."""
    if study.y_true is None:
        return None
    is_labeled = get_labeled_mask(study.y_true, study.model_data.weights)
    if not is_labeled.any():
        return None
    y_true = study.y_true[is_labeled]
    predictions = study.predictions[is_labeled]
    weights = study.model_data.get_weights(is_labeled)
    quantile = study.model.adapter.quantile
    if quantile is not None:
        return compute_quantile_metrics(y_true, predictions, quantile, weights)
    if study.model.task == "regression":
        return _compute_regression_metrics(y_true, predictions, weights)
    if study.model.task == "binary" and np.ptp(y_true):
        is_predicted_positive = study.decision_rule.get_outcome_mask()[is_labeled]
        return _compute_binary_metrics(
            y_true == study.outcome_index, predictions, is_predicted_positive, weights
        )
    return AccuracyMetrics(
        row_count=len(y_true),
        accuracy=float(
            compute_mean(study.decision_rule.get_decisions()[is_labeled] == y_true, weights)
        ),
        dummy_accuracy=compute_majority_share(y_true, weights),
    )


def get_labeled_mask(y_true: Floats, weights: Weights) -> Booleans:
    """Return which rows have a known target and a weight above 0."""
    return np.isfinite(y_true) if weights is None else np.isfinite(y_true) & (weights > 0)


def compute_majority_share(y_true: Floats, weights: Weights) -> float:
    """Return the fraction of rows in the most frequent of the class indices `y_true`."""
    counts = np.bincount(y_true.astype(int), weights)
    return float(counts.max() / counts.sum())


def compute_r_squared(y_true: Floats, predictions: Floats, weights: Weights) -> float:
    """Return the coefficient of determination. `y_true` must not be constant."""
    squared_error = compute_mean((predictions - y_true) ** 2, weights)
    return float(1 - squared_error / compute_variance(y_true, weights))


def compute_roc_auc(is_positive: Booleans, probabilities: Floats, weights: Weights = None) -> float:
    """Return the fraction of (positive, negative) pairs ranked correctly. A tie counts half."""
    if weights is not None:
        _, ranks = np.unique(probabilities, return_inverse=True)
        positive, negative = (
            np.bincount(ranks, weights * mask) for mask in (is_positive, ~is_positive)
        )
        concordant_weight = positive @ (negative.cumsum() - negative / 2)
        return float(concordant_weight / (positive.sum() * negative.sum()))
    positive_count = int(is_positive.sum())
    negative_count = int((~is_positive).sum())
    negative_scores = np.sort(probabilities[~is_positive])
    positive_scores = np.sort(probabilities[is_positive])
    below_counts = negative_scores.searchsorted(positive_scores, "left")
    at_or_below_counts = negative_scores.searchsorted(positive_scores, "right")
    doubled_concordant_counts = below_counts + at_or_below_counts
    return float(doubled_concordant_counts.sum() / (2 * positive_count * negative_count))


def compute_quantile_metrics(
    y_true: Floats, predictions: Floats, quantile: float, weights: Weights = None
) -> QuantileMetrics:
    """Return the pinball loss and coverage of `predictions` of the `quantile` of `y_true`."""
    constant = float(compute_quantiles(y_true, [quantile], weights)[0])
    return QuantileMetrics(
        row_count=len(y_true),
        quantile=quantile,
        pinball_loss=compute_pinball_loss(y_true, predictions, quantile, weights),
        dummy_pinball_loss=compute_pinball_loss(y_true, constant, quantile, weights),
        coverage=float(compute_mean(y_true <= predictions, weights)),
    )


def compute_pinball_loss(
    y_true: Floats, predictions: Floats | float, quantile: float, weights: Weights = None
) -> float:
    """Return the mean pinball loss at `quantile`."""
    errors = y_true - predictions
    return float(compute_mean(np.maximum(quantile * errors, (quantile - 1) * errors), weights))


def _compute_binary_metrics(
    is_positive: Booleans, probabilities: Floats, is_predicted_positive: Booleans, weights: Weights
) -> BinaryMetrics:
    def compute_rate(mask: Booleans) -> float:
        return float(compute_mean(is_predicted_positive[mask], select_weights(weights, mask)))

    return BinaryMetrics(
        row_count=len(is_positive),
        true_positive_rate=compute_rate(is_positive),
        false_positive_rate=compute_rate(~is_positive),
        auc=compute_roc_auc(is_positive, probabilities, weights),
    )


def _compute_regression_metrics(
    y_true: Floats, predictions: Floats, weights: Weights
) -> RegressionMetrics:
    errors = predictions - y_true
    return RegressionMetrics(
        row_count=len(y_true),
        mae=float(compute_mean(np.abs(errors), weights)),
        dummy_mae=float(compute_mean(np.abs(y_true - compute_median(y_true, weights)), weights)),
        r_squared=compute_r_squared(y_true, predictions, weights) if np.ptp(y_true) else None,
    )
