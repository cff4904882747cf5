"""The compiled form of an ensemble: flat node records whose splits test bin codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from explainers.trees.binning import FIRST_BIN_CODE, MISSING_CODE, BinMapper, compute_category_edges
from explainers.trees.ensemble import LEAF, SplitSemantics, Tree, TreeEnsemble
from explainers.trees.jit import jit_kernel
from explainers.utils.array_types import Booleans, Floats, Integers

NO_INDEX = -1

# Nodes are in preorder: the left child is `node + 1`, and the subtree is `range(node, end)`.
# Codes in [low, high] go left. A categorical split has a `route` offset instead, and a code goes
# left if `routes[route + code]`. `column` indexes the used columns only.
NODE_DTYPE = np.dtype(
    [
        (name, np.int32)
        for name in ("right", "end", "parent", "player", "column", "low", "high", "route")
    ]
)
Nodes: TypeAlias = NDArray[Any]


class Forest(NamedTuple):
    """One margin of the model: `bias` plus the value of one leaf under each root."""

    nodes: Nodes
    routes: Booleans
    roots: Integers
    values: Floats  # by node
    bias: float
    player_count: int
    max_depth: int


@dataclass(frozen=True)
class CompiledForest:
    """All margins of the model, which share their nodes and bins."""

    outputs: tuple[Forest, ...]
    bin_mapper: BinMapper


def compile_forest(
    ensemble: TreeEnsemble, column_players: Integers, player_count: int
) -> CompiledForest:
    """Compile `ensemble`. `column_players` holds the player index of each encoded column."""
    offsets = np.cumsum([0, *(len(tree.left) for tree in ensemble.trees)])
    merged = _concatenate_trees(ensemble.trees, offsets)
    nodes = np.full(len(merged.left), NO_INDEX, NODE_DTYPE)
    merged_indices = np.empty(len(nodes), np.int64)
    node_count, max_depth = _link_in_preorder(
        merged.left, merged.right, offsets[:-1], nodes, merged_indices
    )
    # A pruned tree may store unreachable nodes.
    nodes = nodes[:node_count]
    merged_indices = merged_indices[:node_count]

    splits = np.flatnonzero(nodes["right"] != LEAF)
    bin_mapper, split_fields, routes = _bin_splits(
        merged, merged_indices[splits], ensemble.split_semantics
    )
    for name, field_values in split_fields.items():
        nodes[name][splits] = field_values
    nodes["player"][splits] = column_players[merged.column[merged_indices[splits]]]

    roots = np.flatnonzero(nodes["parent"] == NO_INDEX)
    outputs = []
    for output in ensemble.outputs:
        merged_values = np.zeros(offsets[-1])
        for tree_index, tree_values in zip(output.tree_indices, output.values, strict=True):
            merged_values[offsets[tree_index] : offsets[tree_index + 1]] = tree_values
        output_roots = roots[list(output.tree_indices)]
        values = merged_values[merged_indices]
        outputs.append(
            Forest(nodes, routes, output_roots, values, output.bias, player_count, max_depth)
        )
    return CompiledForest(tuple(outputs), bin_mapper)


def get_column_players(forest: Forest, column_count: int) -> Integers:
    """Return the player index of each of the `column_count` used columns."""
    splits = forest.nodes[forest.nodes["right"] != LEAF]
    column_players = np.zeros(column_count, int)
    column_players[splits["column"]] = splits["player"]
    return column_players


@jit_kernel
def is_left_branch(split: Any, routes: Booleans, code: int) -> bool:
    """Return whether the bin `code` goes left at the node record `split`."""
    if split.route != NO_INDEX:
        return bool(routes[split.route + code])
    return bool((split.low <= code) & (code <= split.high))


@jit_kernel
def find_leaf_indices(
    forest: Forest, root: int, codes: Integers, row_indices: Integers
) -> Integers:
    """Return the leaf under `root` that each of `row_indices` reaches."""
    nodes, routes = forest.nodes, forest.routes
    leaves = np.empty(len(row_indices), np.int64)
    for index, row in enumerate(row_indices):
        node = root
        while nodes[node].right != LEAF:
            split = nodes[node]
            is_left = is_left_branch(split, routes, codes[split.column, row])
            node = node + 1 if is_left else split.right
        leaves[index] = node
    return leaves


def _concatenate_trees(trees: Sequence[Tree], offsets: Integers) -> Tree:
    """Return all `trees` in one set of arrays, with tree `i` starting at `offsets[i]`."""
    node_offsets = np.repeat(offsets[:-1], np.diff(offsets))
    left = np.concatenate([tree.left for tree in trees])
    return Tree(
        left=np.where(left == LEAF, LEAF, left + node_offsets),
        right=np.concatenate([tree.right for tree in trees]) + node_offsets,
        column=np.concatenate([tree.column for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]).astype(np.float64),
        missing_left=np.concatenate([tree.missing_left for tree in trees]),
        left_categories={
            int(offset + node): categories
            for tree, offset in zip(trees, offsets[:-1], strict=True)
            for node, categories in tree.left_categories.items()
        },
    )


def _bin_splits(
    merged: Tree, splits: Integers, split_semantics: SplitSemantics
) -> tuple[BinMapper, dict[str, Integers], Booleans]:
    """Bin each used column, and restate the nodes `splits` of `merged` as tests of bin codes.

    Returns the bin mapper, the splits' `NODE_DTYPE` fields by name, and `Forest.routes`.
    """
    column_indices, split_columns = np.unique(merged.column[splits], return_inverse=True)
    is_categorical = np.isin(splits, list(merged.left_categories))
    high_codes = np.zeros(len(splits), int)
    route_offsets = np.full(len(splits), NO_INDEX)
    column_edges: list[Floats] = [np.empty(0)]
    routes: list[Booleans] = [np.empty(0, bool)]
    next_route_offset = 0
    order = np.argsort(split_columns, kind="stable")
    for column_splits in np.split(order, np.cumsum(np.bincount(split_columns)))[:-1]:
        numeric = column_splits[~is_categorical[column_splits]]
        categorical = column_splits[is_categorical[column_splits]]
        thresholds = merged.threshold[splits[numeric]]
        category_sets = [merged.left_categories[node] for node in splits[categorical]]
        edges = np.unique(np.concatenate([thresholds, *map(compute_category_edges, category_sets)]))
        high_codes[numeric] = FIRST_BIN_CODE + np.searchsorted(edges, thresholds)
        for split_index, categories in zip(categorical, category_sets, strict=True):
            is_left = np.zeros(FIRST_BIN_CODE + len(edges) + 1, bool)
            is_left[FIRST_BIN_CODE + np.searchsorted(edges, categories)] = True
            is_left[MISSING_CODE] = merged.missing_left[splits[split_index]]
            route_offsets[split_index] = next_route_offset
            next_route_offset += len(is_left)
            routes.append(is_left)
        column_edges.append(edges)

    edge_offsets = np.cumsum([len(edges) for edges in column_edges])
    mapper = BinMapper(column_indices, np.concatenate(column_edges), edge_offsets, split_semantics)
    split_fields = {
        "column": split_columns,
        "low": np.where(merged.missing_left[splits], MISSING_CODE, FIRST_BIN_CODE),
        "high": high_codes,
        "route": route_offsets,
    }
    return mapper, split_fields, np.concatenate(routes)


@jit_kernel
def _link_in_preorder(
    left: Integers, right: Integers, roots: Integers, nodes: Nodes, source_indices: Integers
) -> tuple[int, int]:
    """Fill in `parent`, `right` and `end` of `nodes`, and each node's index in `left` and `right`.

    Returns the number of reachable nodes and the maximum depth.
    """
    node_count = max_depth = 0
    for root in roots:
        stack = [(root, NO_INDEX, 0)]
        while stack:
            source, parent, depth = stack.pop()
            if not 0 <= source < len(nodes):
                raise IndexError("A tree node has a child index that is out of range.")
            if node_count == len(nodes):
                raise IndexError("A tree node is reachable by more than one path.")
            source_indices[node_count] = source
            nodes[node_count].parent = parent
            if parent != NO_INDEX and node_count != parent + 1:
                nodes[parent].right = node_count
            if left[source] != LEAF:
                stack.append((right[source], node_count, depth + 1))
                stack.append((left[source], node_count, depth + 1))
            node_count += 1
            max_depth = max(max_depth, depth)
    for node in range(node_count - 1, -1, -1):
        is_leaf = nodes[node].right == LEAF
        nodes[node].end = node + 1 if is_leaf else nodes[nodes[node].right].end
    return node_count, max_depth
