"""Convert a classifier's output to probabilities, and enforce their range."""

import numpy as np

from explainers.models.links import Link
from explainers.models.prediction_errors import InvalidOutputError
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate

_TOLERANCE = 1e-4  # covers float32 rounding


def get_classifier_link(margin_count: int) -> Link:
    """Return the link from `margin_count` raw scores to probabilities."""
    return Link.LOGIT if margin_count == 1 else Link.SOFTMAX


def has_row_sums(outputs: Floats, total: float) -> bool:
    """Return whether `outputs` has several columns, and each row sums to `total`."""
    errors = np.abs(outputs.sum(axis=1) / total - 1)
    return outputs.shape[1] > 1 and not (errors > _TOLERANCE).any()


def is_in_unit_interval(outputs: Floats) -> bool:
    """Return whether every value is between 0 and 1, up to rounding. NaN is ignored."""
    return not ((outputs < -_TOLERANCE) | (outputs > 1 + _TOLERANCE)).any()


def is_distribution(outputs: Floats) -> bool:
    """Return whether each row is a probability distribution over several classes."""
    return is_in_unit_interval(outputs) and has_row_sums(outputs, 1)


def validate_probabilities(outputs: Floats) -> Floats:
    """Return `outputs`, of shape (row_count, class_count), with every value between 0 and 1.

    Rounding errors are clipped. So are rows that sum to 1, which a classifier fitted by least
    squares returns. Any other value outside the range raises `InvalidOutputError`.
    """
    is_outside = (outputs < 0) | (outputs > 1)
    if not is_outside.any():
        return outputs
    clipped = outputs.clip(0, 1)
    if has_row_sums(outputs, 1):
        return np.asarray(clipped / clipped.sum(axis=1, keepdims=True))
    if is_in_unit_interval(outputs):
        return clipped
    raise InvalidOutputError(
        translate(
            "The classifier returned {value:g} as a probability. Make its predict_proba return "
            "values between 0 and 1.",
            value=outputs.flat[np.nanargmax(np.abs(outputs - clipped))],
        )
    )
