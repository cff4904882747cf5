"""The rule by which a classifier decides when the user has set no cut-off.

A classifier's `predict` need not return its most probable class. `SVC(probability=True)` decides by
its margin, and a wrapper may apply any rule. Its labels then come from `predict`.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from explainers.core.model_data import (
    ModelData,
    build_hybrid_rows,
    cached_by_background,
    get_model_outputs,
)
from explainers.models.base import NO_CLASS
from explainers.models.model import DecisionThreshold
from explainers.models.prediction_errors import UnscorableRowsError
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.cache import cached

_PROBE_ROW_COUNT = 300  # this many nearest to the boundary, and as many from the rest
_BOUNDARY_ROW_COUNT = 10  # on each side of a threshold
_HYBRID_ROW_COUNT = 1000
_MAX_DECIMALS = 17


class DefaultRule(NamedTuple):
    """With `uses_labels` the model's `predict` decides, and `threshold` is the best match to it."""

    threshold: DecisionThreshold | None  # for a binary model
    uses_labels: bool


@cached_by_background
def infer_default_rule(model_data: ModelData) -> DefaultRule:
    """Compare the model's `predict` with its probabilities on a sample of `model_data`."""
    model = model_data.model
    probabilities = get_model_outputs(model_data)
    threshold = model.threshold
    probability_rule = DefaultRule(threshold, uses_labels=False)
    if not (model.classes and model.has_predict_proba) or (
        threshold and threshold.overrides_predict
    ):
        return probability_rule
    row_indices = _select_probe_rows(probabilities, threshold)
    try:
        labels = model.predict_class_indices(model_data.rows.take(row_indices))
    except UnscorableRowsError:
        return probability_rule
    if (labels == NO_CLASS).any():
        return probability_rule
    is_consistent = (labels == apply_threshold(threshold, probabilities[row_indices])).all()
    if is_consistent and not model.adapter.has_independent_labels:
        return probability_rule
    return DefaultRule(threshold and _fit_threshold(model_data, threshold), uses_labels=True)


@cached
def predict_class_indices(model_data: ModelData) -> Integers:
    """Return the index of the class that the model's `predict` returns for each row."""
    class_indices = model_data.model.predict_class_indices(model_data.rows)
    class_indices.flags.writeable = False
    return class_indices


def apply_threshold(threshold: DecisionThreshold | None, probabilities: Floats) -> Integers:
    """Return class indices, comparing the same column as the model so that ties round alike."""
    if threshold is None or threshold == DecisionThreshold():
        return np.asarray(probabilities.argmax(axis=1))
    is_selected = threshold.is_class_predicted(
        threshold.class_index, probabilities[:, threshold.class_index]
    )
    return np.where(is_selected, threshold.class_index, 1 - threshold.class_index)


def compute_top_two_differences(probabilities: Floats) -> Floats:
    """Return how far each row's highest probability exceeds its second highest."""
    top_two = np.partition(probabilities, -2, axis=1)[:, -2:]
    return np.asarray(top_two[:, 1] - top_two[:, 0])


def _select_probe_rows(probabilities: Floats, threshold: DecisionThreshold | None) -> Integers:
    """Return the rows nearest to the boundary, where rules differ first, and some of the rest."""
    if threshold is None:
        margins = compute_top_two_differences(probabilities)
    else:
        margins = np.abs(probabilities[:, threshold.class_index] - threshold.cutoff)
    order = margins.argsort(kind="stable")
    return np.union1d(order[:_PROBE_ROW_COUNT], order[:: max(1, len(order) // _PROBE_ROW_COUNT)])


def _fit_threshold(model_data: ModelData, default: DecisionThreshold) -> DecisionThreshold:
    """Return the threshold that reproduces most labels of a binary model, preferring `default`.

    Hybrids of the rows next to it narrow the interval of equally good thresholds.
    """
    scores = get_model_outputs(model_data)[:, 1]
    is_positive = predict_class_indices(model_data) == 1
    cutoff = _find_best_cutoff(scores, is_positive, np.ones(len(scores)), default.cutoff)
    order = scores.argsort(kind="stable")
    split = int(scores[order].searchsorted(cutoff))
    nearest = order[max(0, split - _BOUNDARY_ROW_COUNT) : split + _BOUNDARY_ROW_COUNT]
    shape = _HYBRID_ROW_COUNT, model_data.rows.shape[1]
    hybrids = build_hybrid_rows(model_data.rows, np.random.default_rng(0).choice(nearest, shape))
    with suppress(UnscorableRowsError):
        cutoff = _find_best_cutoff(
            np.append(scores, model_data.model.predict(hybrids)[:, 1]),
            np.append(is_positive, model_data.model.predict_class_indices(hybrids) == 1),
            # One row of the table outweighs all the hybrids.
            np.repeat([len(hybrids) + 1.0, 1.0], [len(scores), len(hybrids)]),
            default.cutoff,
        )
    return DecisionThreshold(cutoff=cutoff)


def _find_best_cutoff(
    scores: Floats, is_positive: Booleans, weights: Floats, default: float
) -> float:
    """Return a cut-off in (0, 1) for which `scores > cutoff` has the least weight of errors."""
    edges, edge_indices = np.unique(np.append(scores, [0, 1]), return_inverse=True)
    # Up to a constant, errors[i] is the weight of errors for a cut-off in [edges[i], edges[i + 1]).
    signed_weights = np.where(is_positive, weights, -weights)
    errors = np.bincount(edge_indices[:-2], signed_weights, len(edges)).cumsum()[:-1]
    default_index = min(int(edges.searchsorted(default, "right")), len(errors)) - 1
    if errors[default_index] == errors.min():
        return default
    low, high = edges[errors.argmin() : errors.argmin() + 2].tolist()
    middles = (round((low + high) / 2, decimals) for decimals in range(1, _MAX_DECIMALS))
    return float(next((middle for middle in middles if low < middle < high), low))
