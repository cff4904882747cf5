"""Decoding of a tree over encoded columns into conditions on the table's own features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from explainers.core.feature_stats import get_feature_stats
from explainers.core.model_data import ModelData
from explainers.trees.ensemble import LEAF, SplitSemantics, Tree
from explainers.utils.array_types import Booleans, Floats, Integers, Matrix, to_dense


@dataclass(frozen=True)
class SplitCondition:
    """A condition that selects the same rows of a node as one side of its split.

    `values` holds one threshold, or a set of values. With no values, "among" selects only missing
    values, and "outside" selects every value.
    """

    feature: str
    operator: Literal["at most", "above", "among", "outside"]
    values: tuple[Any, ...]
    includes_missing: bool


@dataclass(frozen=True)
class TreeNode:
    """The rows that meet `conditions`, and their mean prediction."""

    conditions: tuple[SplitCondition, ...]
    row_count: int
    mean_prediction: float
    children: tuple["TreeNode", ...] = ()
    is_truncated: bool = False  # the node has children that are not included

    def iter_leaves(self) -> Iterator["TreeNode"]:
        """Yield the leaves of this subtree, from left to right."""
        if not self.children:
            yield self
        for child in self.children:
            yield from child.iter_leaves()


@dataclass(frozen=True, eq=False)
class DecodedTree:
    """A tree with its encoded input. A split that sends all of a node's rows one way is omitted."""

    model_data: ModelData
    tree: Tree
    encoded: Matrix
    source_feature_indices: Integers
    split_semantics: SplitSemantics
    predictions: Floats

    def build_top_levels(self, depth: int, row_index: int | None = None) -> TreeNode:
        """Return the first `depth` levels. With `row_index`, expand only its nodes."""

        def build_node(
            node_index: int, row_indices: Integers, conditions: tuple[SplitCondition, ...]
        ) -> TreeNode:
            splits = self._split_node(node_index, row_indices)
            tree_node = self._make_node(row_indices, conditions)
            if len(conditions) == depth or (row_index is not None and row_index not in row_indices):
                return replace(tree_node, is_truncated=bool(splits))
            children = tuple(
                build_node(child_index, child_rows, (*conditions, condition))
                for child_index, child_rows, condition in splits
            )
            return replace(tree_node, children=children)

        return build_node(0, np.arange(len(self.predictions)), ())

    def get_decision_path(self, row_index: int) -> list[TreeNode]:
        """Return the nodes that contain `row_index`, from the root to its leaf."""
        row_indices: Integers = np.arange(len(self.predictions))
        node_index = 0
        path = [self._make_node(row_indices, ())]
        while splits := self._split_node(node_index, row_indices):
            node_index, row_indices, condition = next(
                side for side in splits if row_index in side[1]
            )
            path.append(self._make_node(row_indices, (*path[-1].conditions, condition)))
        return path

    def _make_node(self, row_indices: Integers, conditions: tuple[SplitCondition, ...]) -> TreeNode:
        return TreeNode(
            conditions, len(row_indices), float(self.predictions[row_indices].mean(dtype=float))
        )

    def _split_node(
        self, node_index: int, row_indices: Integers
    ) -> list[tuple[int, Integers, SplitCondition]]:
        """Return (child index, row indices, condition) for both sides, or nothing for a leaf."""
        tree = self.tree
        while tree.left[node_index] != LEAF:
            goes_left = self._compute_left_mask(node_index)
            if goes_left[row_indices].any() and not goes_left[row_indices].all():
                feature_index = self.source_feature_indices[tree.column[node_index]]
                feature = self.model_data.rows.columns[feature_index]
                splits = []
                for children, side_mask in ((tree.left, goes_left), (tree.right, ~goes_left)):
                    child_rows = row_indices[side_mask[row_indices]]
                    condition = _infer_condition(self.model_data, feature, side_mask, row_indices)
                    splits.append((int(children[node_index]), child_rows, condition))
                return splits
            node_index = (
                tree.left[node_index] if goes_left[row_indices[0]] else tree.right[node_index]
            )
        return []

    def _compute_left_mask(self, node_index: int) -> Booleans:
        column_index = int(self.tree.column[node_index])
        semantics = self.split_semantics
        values = to_dense(self.encoded[:, [column_index]]).ravel().astype(semantics.dtype)
        if sparse.issparse(self.encoded):
            values[values == 0] = semantics.sparse_fill_value
        is_missing = np.isnan(values) | (
            values == semantics.missing_markers.get(column_index, np.nan)
        )
        if node_index in self.tree.left_categories:
            goes_left = np.isin(np.floor(values), self.tree.left_categories[node_index])
        else:
            goes_left = values.astype(float) <= self.tree.threshold[node_index]
        return np.where(is_missing, self.tree.missing_left[node_index], goes_left)


def _infer_condition(
    model_data: ModelData, feature: str, side_mask: Booleans, row_indices: Integers
) -> SplitCondition:
    values = model_data.rows[feature]
    includes_missing = bool((values.isna().to_numpy() & side_mask)[row_indices].any())
    inside = values[side_mask].dropna()
    outside = values[~side_mask].dropna()
    if get_feature_stats(model_data, feature).kind != "category" and len(inside) and len(outside):
        if inside.max() < outside.min():
            return SplitCondition(feature, "at most", (inside.max(),), includes_missing)
        if outside.max() < inside.min():
            return SplitCondition(feature, "above", (outside.max(),), includes_missing)
    node_values = values.iloc[row_indices]
    included_values, excluded_values = (
        tuple(node_values[side].dropna().unique())
        for side in (side_mask[row_indices], ~side_mask[row_indices])
    )
    if len(included_values) <= len(excluded_values):
        return SplitCondition(feature, "among", included_values, includes_missing)
    return SplitCondition(feature, "outside", excluded_values, includes_missing)
