"""Conversion of LightGBM's text model to a `TreeEnsemble`."""

from typing import NamedTuple

import numpy as np

from explainers.trees.ensemble import (
    LEAF,
    SplitSemantics,
    Tree,
    TreeEnsemble,
    UnsupportedTreesError,
    decode_bitset,
    group_outputs_by_class,
)
from explainers.utils.array_types import Floats, Integers
from explainers.utils.i18n import translate

Section = dict[str, str]

# A split's `decision_type`: two flags, then two bits for the missing type.
_CATEGORICAL_FLAG, _DEFAULT_LEFT_FLAG = 1, 2
_MISSING_TYPE_NONE, _MISSING_TYPE_ZERO = 0, 1


class LightGBMDump(NamedTuple):
    """The `key=value` lines of the text model."""

    header: Section
    trees: list[Section]


def parse_lightgbm_dump(text: str) -> LightGBMDump:
    """Split the text model into its header and its trees."""
    blocks = text.partition("\nend of trees")[0].split("\nTree=")
    header, *trees = (
        dict(line.partition("=")[::2] for line in block.split("\n")) for block in blocks
    )
    return LightGBMDump(header, trees)


def convert_lightgbm(dump: LightGBMDump, scale: float) -> TreeEnsemble:
    """Convert the trees, with every leaf's value multiplied by `scale`."""
    if any(tree.get("is_linear") == "1" for tree in dump.trees):
        raise UnsupportedTreesError(translate("The leaves of these trees hold linear models."))
    class_count = int(dump.header["num_tree_per_iteration"])
    if "average_output" in dump.header:  # random forest mode
        scale *= class_count / len(dump.trees)
    values = [_read_node_values(tree) * scale for tree in dump.trees]
    class_indices = [tree % class_count for tree in range(len(dump.trees))]
    markers = {
        int(column): 0.0 for tree in dump.trees for column in _find_zero_missing_columns(tree)
    }
    return TreeEnsemble(
        trees=[_convert_tree(tree) for tree in dump.trees],
        outputs=group_outputs_by_class(values, class_indices, [0.0] * class_count),
        split_semantics=SplitSemantics(np.float64, missing_markers=markers),
    )


def _read_integers(section: Section, key: str) -> Integers:
    return np.array(section.get(key, "").split(), np.int64)


def _read_node_values(section: Section) -> Floats:
    """Return a value per node, with the splits numbered before the leaves."""
    leaves = np.array(section["leaf_value"].split(), np.float64)
    return np.concatenate([np.zeros(len(leaves) - 1), leaves])


def _find_zero_missing_columns(section: Section) -> Integers:
    decision_types = _read_integers(section, "decision_type")
    matches = (decision_types >> 2 == _MISSING_TYPE_ZERO) & (
        decision_types & _CATEGORICAL_FLAG == 0
    )
    return _read_integers(section, "split_feature").compress(matches)


def _convert_tree(section: Section) -> Tree:
    decision_types = _read_integers(section, "decision_type")
    threshold = np.array(section["threshold"].split(), np.float64)
    is_categorical = decision_types & _CATEGORICAL_FLAG != 0
    # Where training saw no missing value, one is read as zero. A missing category goes right.
    missing_left = np.where(
        decision_types >> 2 == _MISSING_TYPE_NONE,
        threshold >= 0,
        decision_types & _DEFAULT_LEFT_FLAG,
    )
    missing_left = (missing_left != 0) & ~is_categorical

    offsets, words = (
        _read_integers(section, "cat_boundaries"),
        _read_integers(section, "cat_threshold"),
    )
    left_categories = {
        int(node): decode_bitset(
            words[offsets[int(threshold[node])] : offsets[int(threshold[node]) + 1]]
        )
        for node in np.flatnonzero(is_categorical)
    }

    split_count, leaf_count = len(decision_types), len(decision_types) + 1

    def read_children(key: str) -> Integers:
        child = _read_integers(section, key)  # leaf i is written as ~i
        return np.append(
            np.where(child < 0, split_count + ~child, child), np.full(leaf_count, LEAF)
        )

    return Tree(
        read_children("left_child"),
        read_children("right_child"),
        np.append(_read_integers(section, "split_feature"), np.zeros(leaf_count, int)),
        np.append(threshold, np.zeros(leaf_count)),
        np.append(missing_left, np.zeros(leaf_count, bool)),
        left_categories,
    )
