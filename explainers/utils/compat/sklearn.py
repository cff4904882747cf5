"""scikit-learn's private API, and public attributes that differ between its versions."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from explainers.utils.array_types import Floats, Integers

_BITSET_SPLIT, _HASH_SPLIT = 1, 2  # values of a tree node's `split_kind`


def get_calibrated_estimator(fold: Any) -> Any:
    """Return the classifier in one item of `calibrated_classifiers_`."""
    return getattr(fold, _get_estimator_attribute(fold))


def replace_calibrated_estimator(fold: Any, estimator: Any) -> Any:
    """Return a copy of one item of `calibrated_classifiers_` that calibrates `estimator`."""
    replaced = copy.copy(fold)
    setattr(replaced, _get_estimator_attribute(fold), estimator)
    return replaced


def calibrate_margins(
    fold: Any, margins: Floats, to_probability: Callable[[Floats], Floats]
) -> Floats:
    """Return the calibrated probability of the second class for a binary classifier's `margins`.

    Which response the calibrator reads, and on which scale, depends on the version: 1.10 prefers
    the logit of `predict_proba` to `decision_function`. So the fold's own code is run on a
    classifier whose only feature is the margin, and which has the same response methods.
    """
    estimator = get_calibrated_estimator(fold)
    substitute = _MarginClassifier()
    substitute.classes_ = estimator.classes_

    def predict_proba(X: Floats) -> Floats:  # noqa: N803 - 1.1 passes it by name
        probabilities = to_probability(X[:, 0])
        # The logit would magnify the rounding error in a forest's sum of exactly 0 or 1.
        rounded = X[:, 0].round()
        is_endpoint = (probabilities == X[:, 0]) & (abs(probabilities - rounded) < 1e-12)
        probabilities = np.where(is_endpoint, rounded, probabilities)
        return np.column_stack([1 - probabilities, probabilities])

    def decision_function(X: Floats) -> Floats:  # noqa: N803 - 1.1 passes it by name
        return X[:, 0]

    for method in (predict_proba, decision_function):
        if hasattr(estimator, method.__name__):
            setattr(substitute, method.__name__, method)
    calibrated = replace_calibrated_estimator(fold, substitute).predict_proba(margins[:, None])
    return np.asarray(calibrated[:, 1])


class _MarginClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An instance receives its `classes_` and its response methods from `calibrate_margins`."""


def _get_estimator_attribute(fold: Any) -> str:
    return "estimator" if hasattr(fold, "estimator") else "base_estimator"  # renamed in 1.2


def get_tuned_positive_label(classifier: Any) -> Any:
    """Return the `pos_label` of the scorer of a `TunedThresholdClassifierCV`, or None."""
    return classifier._curve_scorer._get_pos_label()


def get_branch_input_indices(column_transformer: Any) -> dict[str, list[int]]:
    """Return the input column indices of each named transformer."""
    return dict(column_transformer._transformer_to_input_indices)


def is_multilabel(classifier: Any) -> bool:
    """Return whether `classifier` binarized a multilabel target."""
    binarizer = getattr(classifier, "label_binarizer_", getattr(classifier, "_label_binarizer", 0))
    return str(getattr(binarizer, "y_type_", "")).startswith("multilabel")


def has_log_link(regressor: Any) -> bool:
    """Return whether the loss of `regressor` has a log link."""
    loss = getattr(regressor, "_base_loss", getattr(regressor, "_loss", None))
    return type(getattr(loss, "link", None)).__name__ == "LogLink"


def get_kernel_gamma(svm: Any) -> float:
    """Return the numeric value that `gamma` resolved to."""
    return float(svm._gamma)


def get_platt_coefficients(svm: Any) -> tuple[Floats, Floats]:
    """Return libsvm's `probA` and `probB`."""
    return svm._probA, svm._probB


def get_initial_margins(booster: Any) -> Floats:
    """Return the constant margin from which each output of a GradientBoosting model starts."""
    row = np.zeros((1, booster.n_features_in_), np.float32)
    return np.asarray(booster._raw_predict_init(row)[0])


def get_histogram_predictors(booster: Any) -> list[list[Any]]:
    """Return the trees of a HistGradientBoosting model, indexed by iteration and output."""
    return list(booster._predictors)


def get_histogram_baseline(booster: Any) -> Floats:
    """Return the constant margin from which each output of a HistGradientBoosting model starts."""
    return np.ravel(booster._baseline_prediction)


def get_category_preprocessor(estimator: Any) -> Any:
    """Return the ColumnTransformer that encodes native categorical features, or None."""
    return getattr(estimator, "_preprocessor", None)


def encode_tree_input(estimator: Any, features: Any) -> Floats:
    """Return `features` as a tree or forest with categorical features (1.10) encodes them."""
    return np.asarray(estimator._preprocess_X(features, reset=False))


def get_missing_go_to_left(tree: Any) -> Any:
    """Return the flag of each node. Before 1.3 trees reject NaN, so any value is correct."""
    return np.asarray(getattr(tree, "missing_go_to_left", np.zeros(tree.node_count)), bool)


def get_left_categories(estimator: Any) -> dict[int, Integers]:
    """Return the category codes that go left at each categorical split (1.10) of one tree."""
    tree = estimator.tree_
    if getattr(estimator, "is_categorical_", None) is None:
        return {}
    bitsets = tree.__getstate__()["nodes"]["left_cat_bitset"]
    left_categories: dict[int, Integers] = {}
    for node in np.flatnonzero(np.isin(tree.split_kind, (_BITSET_SPLIT, _HASH_SPLIT))):
        codes = np.arange(estimator._categorical_counts[tree.feature[node]], dtype=np.uint32)
        if tree.split_kind[node] == _BITSET_SPLIT:
            bits = bitsets[node][codes // 32] >> codes % 32
        else:
            bits = _hash_lowbias32(bitsets[node][0] ^ codes)
        left_categories[int(node)] = np.flatnonzero(bits & 1)
    return left_categories


def _hash_lowbias32(values: Integers) -> Integers:
    """Apply `mix_uint32` of `sklearn/tree/_utils.pxd` to a uint32 array."""
    values = (values ^ values >> 16) * np.uint32(0x7FEB352D)
    values = (values ^ values >> 15) * np.uint32(0x846CA68B)
    return values ^ values >> 16


def get_training_neighbors(estimator: Any) -> Any:
    """Return the training rows of a nearest-neighbors `estimator`, or None for any other."""
    is_precomputed = getattr(estimator, "metric", None) == "precomputed"
    return None if is_precomputed else getattr(estimator, "_fit_X", None)
