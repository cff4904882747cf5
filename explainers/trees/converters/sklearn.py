"""Conversion of scikit-learn's tree models to a `TreeEnsemble`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from explainers.trees.ensemble import (
    LEAF,
    EnsembleOutput,
    SplitSemantics,
    Tree,
    TreeEnsemble,
    UnsupportedTreesError,
    decode_bitset,
    group_outputs_by_class,
)
from explainers.utils.array_types import Floats, Integers
from explainers.utils.compat import sklearn as compat
from explainers.utils.i18n import translate


def convert_forest(estimators: Sequence[Any], target_index: int = 0) -> TreeEnsemble:
    """Convert the mean of decision trees' class probabilities or regression values."""
    class_count = estimators[0].tree_.n_classes[target_index]
    values = [estimator.tree_.value[:, target_index, :class_count] for estimator in estimators]
    if is_classifier(estimators[0]):
        values = [value / value.sum(axis=1, keepdims=True) for value in values]
    output_count = values[0].shape[1]
    outputs = [
        EnsembleOutput(
            range(len(estimators)),
            [value[:, output_index] / len(estimators) for value in values],
            0.0,
        )
        for output_index in ([1] if output_count == 2 else range(output_count))
    ]
    return TreeEnsemble(list(map(_convert_tree, estimators)), outputs, SplitSemantics(np.float32))


def convert_gradient_boosting(booster: Any) -> TreeEnsemble:
    """Convert a GradientBoostingClassifier or GradientBoostingRegressor."""
    if not isinstance(booster.init_, str | DummyClassifier | DummyRegressor):
        raise UnsupportedTreesError(
            translate("This booster starts from another model's prediction.")
        )
    scale = 2.0 if booster.loss == "exponential" else 1.0  # that loss works in half log-odds
    iteration_count, class_count = booster.estimators_.shape
    estimators = booster.estimators_.ravel()
    values = [
        estimator.tree_.value[:, 0, 0] * booster.learning_rate * scale for estimator in estimators
    ]
    biases = compat.get_initial_margins(booster)
    outputs = group_outputs_by_class(
        values, list(range(class_count)) * iteration_count, biases * scale
    )
    return TreeEnsemble(list(map(_convert_tree, estimators)), outputs, SplitSemantics(np.float32))


def convert_histogram_boosting(booster: Any) -> TreeEnsemble:
    """Convert a HistGradientBoosting model, in the column order of its internal preprocessor."""
    iterations = compat.get_histogram_predictors(booster)
    predictors = [predictor for iteration in iterations for predictor in iteration]
    values: list[Floats] = [predictor.nodes["value"] for predictor in predictors]
    class_indices = list(range(booster.n_trees_per_iteration_)) * len(iterations)
    outputs = group_outputs_by_class(values, class_indices, compat.get_histogram_baseline(booster))
    return TreeEnsemble(
        list(map(_convert_histogram_tree, predictors)), outputs, SplitSemantics(np.float64)
    )


def convert_isolation_forest(forest: Any) -> TreeEnsemble:
    """Convert the log of the anomaly score, `2 ** -(mean path length / expected path length)`."""
    expected_length = _compute_expected_path_length(np.array([forest.max_samples_]))[0]
    scale = -np.log(2) / (len(forest.estimators_) * expected_length)
    trees, values = [], []
    for estimator, feature_indices in zip(
        forest.estimators_, forest.estimators_features_, strict=True
    ):
        tree = _convert_tree(estimator)
        if len(feature_indices) < forest.n_features_in_:
            tree = tree._replace(column=feature_indices[tree.column.clip(0)])
        remaining_lengths = _compute_expected_path_length(estimator.tree_.n_node_samples)
        trees.append(tree)
        values.append(scale * (_compute_node_depths(tree) + remaining_lengths))
    return TreeEnsemble(
        trees, [EnsembleOutput(range(len(trees)), values, 0.0)], SplitSemantics(np.float32)
    )


def _compute_expected_path_length(sample_counts: Integers) -> Floats:
    """Return c(n) of Liu, Ting and Zhou (2008), with scikit-learn's values for n = 1 and 2."""
    counts = np.maximum(sample_counts, 2)
    lengths = 2 * (np.log(counts - 1) + np.euler_gamma) - 2 * (counts - 1) / counts
    return np.where(sample_counts > 2, lengths, sample_counts - 1.0)


def _compute_node_depths(tree: Tree) -> Floats:
    depths, level = np.zeros(len(tree.left)), np.array([0])
    while len(parents := level[tree.left[level] != LEAF]):
        level = np.append(tree.left[parents], tree.right[parents])
        depths[level] = depths[parents[0]] + 1
    return depths


def _convert_tree(estimator: Any) -> Tree:
    tree = estimator.tree_
    return Tree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        compat.get_missing_go_to_left(tree),
        compat.get_left_categories(estimator),
    )


def _convert_histogram_tree(predictor: Any) -> Tree:
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"].astype(bool)
    left_categories = {
        int(node): decode_bitset(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
        for node in np.flatnonzero(nodes["is_categorical"].astype(bool) & ~is_leaf)
    }
    return Tree(
        np.where(is_leaf, LEAF, nodes["left"].astype(np.int64)),
        nodes["right"].astype(np.int64),
        nodes["feature_idx"].astype(np.int64),
        nodes["num_threshold"],
        nodes["missing_go_to_left"].astype(bool),
        left_categories,
    )
