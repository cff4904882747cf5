"""Bounds and cycle checks on the indices in saved trees, which the libraries do not validate."""

from itertools import chain
from typing import Any

import numpy as np

from explainers.models.adapters.xgboost import read_learner
from explainers.trees.converters import lightgbm
from explainers.utils.array_types import Integers


class CorruptModelError(ValueError):
    """A model is unsafe to run. The caller converts this to an `InputError` naming the file."""


def validate_xgboost_trees(booster: Any) -> None:
    """Raise `CorruptModelError` if a tree of the loaded `booster` is invalid."""
    learner = read_learner(booster)
    parameters = learner["learner_model_param"]
    gradient_booster = learner["gradient_booster"]
    model = gradient_booster.get("gbtree", gradient_booster)["model"]
    trees = model.get("trees", ())
    output_count = max(int(parameters["num_class"]), int(parameters.get("num_target", 1)))
    _check_indices("tree_info", model.get("tree_info", ()), output_count)
    _check_offsets("iteration_indptr", model.get("iteration_indptr", ()), len(trees))
    for tree in trees:
        left = np.array(tree["left_children"], np.int64)
        right = np.array(tree["right_children"], np.int64)
        features = np.array(tree["split_indices"], np.int64)
        _check_tree(left, right, features, left != -1, int(parameters["num_feature"]))


def validate_lightgbm_trees(text: str) -> None:
    """Raise `CorruptModelError` if a tree in the LightGBM model `text` is invalid."""
    try:
        header, trees = lightgbm.parse_lightgbm_dump(text)
        _check_count("num_class", header["num_class"], header["num_tree_per_iteration"])
        for tree in trees:
            _check_lightgbm_tree(tree, int(header["max_feature_idx"]) + 1)
    except CorruptModelError:
        raise
    except (KeyError, ValueError, OverflowError) as error:
        raise CorruptModelError(f"invalid tree: missing or malformed field: {error}") from error


def validate_sklearn_trees(instance: Any, state: Any = None) -> None:
    """Raise `CorruptModelError` if `instance` has an invalid scikit-learn tree.

    `state`, if given, is the pickled state about to be set on `instance`, and is checked instead.
    """
    if type(instance).__module__.partition(".")[0] != "sklearn":
        return
    class_name = type(instance).__name__
    if class_name == "Tree":
        if instance.node_count > instance.capacity:
            raise CorruptModelError(
                f"invalid tree: node_count={instance.node_count} exceeds {instance.capacity}"
            )
        state = state or instance.__getstate__()
        nodes = state["nodes"]
        _check_count("node_count", state["node_count"], len(nodes))
        left, right = nodes["left_child"], nodes["right_child"]
        _check_tree(left, right, nodes["feature"], left != -1, instance.n_features)
    elif class_name.startswith("HistGradientBoosting"):
        state = state or vars(instance)
        for predictor in chain.from_iterable(state.get("_predictors", ())):
            nodes = predictor.nodes
            left = nodes["left"].astype(np.int64)
            right = nodes["right"].astype(np.int64)
            is_split = nodes["is_leaf"] == 0
            _check_tree(left, right, nodes["feature_idx"], is_split, state["_n_features"])


def _check_lightgbm_tree(tree: dict[str, str], feature_count: int) -> None:
    def parse_field(key: str, dtype: type = np.int64) -> Any:
        return np.array(tree.get(key, "").split(), dtype)

    def parse_split_field(key: str, dtype: type = np.int64) -> Any:
        values = parse_field(key, dtype)
        _check_count(f"len({key})", len(values), leaf_count - 1)
        return values

    leaf_count = int(tree["num_leaves"])
    _check_count("len(leaf_value)", len(parse_field("leaf_value", float)), leaf_count)
    if leaf_count == 1:
        return
    children = np.append(parse_split_field("left_child"), parse_split_field("right_child"))
    is_leaf = children < 0  # leaf i is written as ~i
    _check_indices("leaf index", ~children[is_leaf], leaf_count)
    _check_children(children[~is_leaf], leaf_count - 1)
    _check_indices("split_feature", parse_split_field("split_feature"), feature_count)
    _check_indices("leaf_features", parse_field("leaf_features"), feature_count)

    is_categorical = parse_split_field("decision_type") % 2 == 1
    category_set_indices = parse_split_field("threshold", float)[is_categorical]
    boundaries = parse_field("cat_boundaries")
    category_set_count = min(int(tree["num_cat"]), len(boundaries) - 1)
    _check_indices("categorical threshold", category_set_indices, category_set_count)
    _check_offsets("cat_boundaries", boundaries, len(parse_field("cat_threshold")))


def _check_tree(
    left: Integers, right: Integers, features: Integers, is_split: Any, feature_count: int
) -> None:
    if not len(left):
        raise CorruptModelError("invalid tree: it has no nodes")
    _check_indices("split feature", features[is_split], feature_count)
    _check_children(np.append(left[is_split], right[is_split]), len(left))


def _check_children(children: Integers, node_count: int) -> None:
    """If no node has two parents and the root has none, every traversal from the root ends."""
    _check_indices("child index", children, node_count, start=1)
    if len(np.unique(children)) != len(children):
        raise CorruptModelError("invalid tree: a node has more than one parent")


def _check_indices(field: str, indices: Any, stop: int, start: int = 0) -> None:
    if not np.all(np.greater_equal(indices, start) & np.less(indices, stop)):
        raise CorruptModelError(f"invalid tree: {field} is outside [{start}, {stop})")


def _check_offsets(field: str, offsets: Any, max_offset: int) -> None:
    _check_indices(field, offsets, max_offset + 1)
    if not np.all(np.diff(offsets) >= 0):
        raise CorruptModelError(f"invalid tree: {field} is not in ascending order")


def _check_count(field: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise CorruptModelError(f"invalid tree: {field} is {actual}, expected {expected}")
