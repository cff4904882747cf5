"""Conversion of XGBoost's JSON model to a `TreeEnsemble`."""

from typing import Any

import numpy as np

from explainers.trees.ensemble import (
    LEAF,
    EnsembleOutput,
    SplitSemantics,
    Tree,
    TreeEnsemble,
    UnsupportedTreesError,
    group_outputs_by_class,
)
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate


def convert_xgboost(learner: dict[str, Any], biases: list[float], missing: float) -> TreeEnsemble:
    """Convert the `learner` section. `biases` are on the additive scale, one for each output."""
    booster = learner["gradient_booster"]
    model = booster.get("gbtree", booster)["model"]  # DART may nest the trees
    if "trees" not in model:
        raise UnsupportedTreesError(translate("This XGBoost model is not made of trees."))
    dumps = model["trees"]
    has_vector_leaves = any(
        int(dump["tree_param"].get("size_leaf_vector", 1)) > 1 for dump in dumps
    )
    if has_vector_leaves and not all("leaf_weights" in dump for dump in dumps):
        raise UnsupportedTreesError(translate("Each leaf of these trees holds several outputs."))

    weights = booster.get("weight_drop") or model.get("weight_drop") or [1.0] * len(dumps)
    # `split_conditions` holds the threshold of a split, and the value of a leaf.
    conditions = [np.array(dump["split_conditions"], np.float32) for dump in dumps]
    node_values = map(_read_leaf_vectors, dumps) if has_vector_leaves else conditions
    values = [
        value.astype(np.float64) * weight
        for value, weight in zip(node_values, weights, strict=True)
    ]
    if has_vector_leaves:
        outputs = [
            EnsembleOutput(range(len(dumps)), [value[:, index] for value in values], bias)
            for index, bias in enumerate(biases)
        ]
    else:
        outputs = group_outputs_by_class(values, model["tree_info"], biases)
    columns = range(int(learner["learner_model_param"]["num_feature"]))
    markers = {} if np.isnan(missing) else dict.fromkeys(columns, missing)
    return TreeEnsemble(
        trees=list(map(_convert_tree, dumps, conditions)),
        outputs=outputs,
        split_semantics=SplitSemantics(
            np.float32, sparse_fill_value=np.nan, missing_markers=markers
        ),
    )


def _read_leaf_vectors(dump: dict[str, Any]) -> Floats:
    """Return the values, of shape (node_count, output_count). A leaf's right child is its row."""
    output_count = int(dump["tree_param"]["size_leaf_vector"])
    leaf_weights = np.array(dump["leaf_weights"], np.float32).reshape(-1, output_count)
    return leaf_weights[np.where(np.equal(dump["left_children"], LEAF), dump["right_children"], 0)]


def _convert_tree(dump: dict[str, Any], conditions: Floats) -> Tree:
    left, right = np.array(dump["left_children"]), np.array(dump["right_children"])
    right[left == LEAF] = LEAF
    missing_left = np.array(dump["default_left"], bool)
    left_categories = {}
    for position, node in enumerate(dump.get("categories_nodes", ())):
        start, size = dump["categories_segments"][position], dump["categories_sizes"][position]
        left_categories[node] = np.array(dump["categories"][start : start + size])
        # XGBoost sends the listed categories right.
        left[node], right[node] = right[node], left[node]
        missing_left[node] = not missing_left[node]
    thresholds = np.nextafter(conditions, np.float32(-np.inf))  # XGBoost tests "less than"
    return Tree(
        left, right, np.array(dump["split_indices"]), thresholds, missing_left, left_categories
    )
