"""Detection of a column that holds the model's saved decisions or predictions.

Such a column is a function of the predictions. So is the true target of a model that fits it
perfectly, but that model also leaves a margin: almost no prediction is near a decision boundary.
"""

from typing import Literal

import numpy as np
from scipy.stats import contingency

from explainers.utils.array_types import Floats

OutputMatch = Literal["distinct", "ambiguous", "copy"]

_MIN_ROW_COUNT = 20
_MAX_CLASS_MISMATCH = 0.01  # relative to the rows outside the most frequent class
_MAX_VALUE_MISMATCH = 1e-5  # relative to the mean absolute deviation
_DISTANCE_BIN_EDGES = (0, 0.1, 0.3)  # from the decision boundary, in probability
_MAX_INNER_RATIO = 0.15  # a uniform density gives 0.5
_SATURATED_RANGE = 0.85  # in probability
_WIDE_MARGIN = 0.75  # relative to the range of the probabilities
_MAX_DECIMALS = 4


def match_model_output(
    values: Floats, predictions: Floats, *, is_appended: bool = True
) -> OutputMatch:
    """Compare a column with `predictions`, of shape (row_count, output_count).

    `values` holds class indices or numbers, with NaN where missing. The result is "distinct" if
    they are not a function of the predictions, "ambiguous" if they are but a perfect fit would
    explain it, and otherwise "copy". A few mismatched class labels are tolerated only if the column
    `is_appended` after the features, where a scoring script writes its output.
    """
    is_known = np.isfinite(values) & np.isfinite(predictions).all(axis=1)
    values, predictions = values[is_known], predictions[is_known]
    if len(values) < _MIN_ROW_COUNT or not np.ptp(values):
        return "distinct"
    if predictions.shape[1] == 1:
        return _match_regression(values, predictions[:, 0])
    tolerance = _MAX_CLASS_MISMATCH if is_appended else 0.0
    if predictions.shape[1] == 2:
        return _match_binary(values, predictions[:, 1], tolerance)
    return _match_multiclass(values, predictions, tolerance)


def _is_monotonic(values: Floats, scores: Floats, tolerance: float) -> bool:
    """Return whether `values` is an increasing or decreasing function of `scores`."""
    max_error = tolerance * np.abs(values - np.median(values)).sum()
    # Tied scores are ordered by descending value, so that different values there count as errors.
    return any(
        np.abs(signed[np.lexsort((-signed, scores))] - np.sort(signed)).sum() <= max_error
        for signed in (values, -values)
    )


def _match_binary(values: Floats, probabilities: Floats, tolerance: float) -> OutputMatch:
    """Decisions match at any cut-off, and with either class as the positive one."""
    if not _is_monotonic(values, probabilities, tolerance):
        return "distinct"
    lower_count = len(min((probabilities[values == index] for index in (0, 1)), key=np.mean))
    below, above = np.sort(probabilities)[lower_count - 1 : lower_count + 1]
    probability_range = np.ptp(probabilities)
    if above - below >= _WIDE_MARGIN * probability_range:
        return "ambiguous"
    has_margin = _is_sparse_near_boundary(np.abs(probabilities - (below + above) / 2))
    return "ambiguous" if has_margin and probability_range >= _SATURATED_RANGE else "copy"


def _match_multiclass(values: Floats, probabilities: Floats, tolerance: float) -> OutputMatch:
    counts = contingency.crosstab(probabilities.argmax(axis=1), values).count
    minority_count = len(values) - counts.sum(axis=0).max()
    if len(values) - counts.max(axis=1).sum() > tolerance * minority_count:
        return "distinct"
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return "ambiguous" if _is_sparse_near_boundary((first - second) / 2) else "copy"


def _is_sparse_near_boundary(distances: Floats) -> bool:
    """Return whether predictions are much sparser at the decision boundary than next to it."""
    inner_count, outer_count = np.histogram(distances, _DISTANCE_BIN_EDGES)[0]
    return bool(inner_count <= max(1, _MAX_INNER_RATIO * outer_count))


def _match_regression(values: Floats, predictions: Floats) -> OutputMatch:
    """Predictions match after rounding, or after any other monotonic transform."""
    if not _is_monotonic(values, predictions, _MAX_VALUE_MISMATCH):
        return "distinct"
    for decimals in range(_MAX_DECIMALS + 1):
        if np.array_equal(values, values.round(decimals)):
            # Rounding errors are uniform up to half a unit; those of a perfect fit are near zero.
            error = np.quantile(np.abs(values - predictions), 0.9)
            return "ambiguous" if error < 10.0**-decimals / 4 else "copy"
    return "copy"
