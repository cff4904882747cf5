"""Inputs of the exact counterfactual search, and the leaves that a row can reach in a few moves.

A *move* sets one feature to another of its bins. Every player is a single feature here.
"""

from typing import NamedTuple

import numpy as np

from explainers.trees.ensemble import LEAF
from explainers.trees.forest import NO_INDEX, Forest, is_left_branch
from explainers.trees.jit import jit_kernel
from explainers.trees.leaf_boxes import NodeIntervals, find_condition_node, get_node_intervals
from explainers.utils.array_types import Floats, Integers

MEASURE_MARGIN = 0  # the output's margin
MEASURE_CLASS_GAP = 1  # its margin minus the largest other margin
MEASURE_LOG_ODDS = 2  # the log-odds of its softmax probability

# `gain` is the improvement on the factual row's leaf, and `cost` the minimum cost of reaching it.
_LEAF_DTYPE = np.dtype(
    [("tree", np.int32), ("node", np.int32), ("gain", np.float64), ("cost", np.float64)]
)

# The moves `start:stop` of `feature` lead to a leaf. Its later intervals have `is_after_gap` set.
_INTERVAL_DTYPE = np.dtype(
    [(name, np.int32) for name in ("feature", "start", "stop", "is_after_gap")]
)


class SearchForest(NamedTuple):
    """The trees of every output that the goal depends on, over each feature's bins."""

    forest: Forest  # with the roots of all these outputs
    output_indices: Integers  # by tree
    values: Floats  # [output, node]
    biases: Floats
    codes: Integers  # [column, bin of the column's feature]
    node_intervals: NodeIntervals


class MarginGoal(NamedTuple):
    """The goal `min_score < direction * measure(output_index) < max_score`."""

    measure: int
    output_index: int
    direction: float
    min_score: float
    max_score: float


class MoveTable(NamedTuple):
    """The allowed moves of each feature, in bin order.

    A feature's costs fall until its cheapest move and rise after it, so the cheapest move in a
    range is the one nearest to that.
    """

    factual_bins: Integers
    move_counts: Integers
    cheapest_moves: Integers
    bins: Integers  # [feature, move]
    costs: Floats  # [feature, move]
    overshoot_bins: Integers  # the goal must hold in every bin from the move's to this one
    move_offsets: Integers  # [feature, bin]: the number of moves to lower bins


class ReachableLeaves(NamedTuple):
    """The reachable leaves, ordered by tree."""

    records: np.ndarray  # of _LEAF_DTYPE
    required_features: Integers  # by leaf: the features that must move, padded with NO_INDEX


class LeafConditions(NamedTuple):
    """The leaves' conditions as intervals of moves, shared by all feature subsets."""

    records: np.ndarray  # of _LEAF_DTYPE
    offsets: Integers  # leaf i has `intervals[offsets[i] : offsets[i + 1]]`
    intervals: np.ndarray  # of _INTERVAL_DTYPE
    has_gaps: bool


@jit_kernel
def compute_goal_score(goal: MarginGoal, margins: Floats) -> float:
    """Return the goal's measure of `margins`, signed so that higher is better."""
    target_margin = margins[goal.output_index]
    if goal.measure == MEASURE_MARGIN:
        return float(goal.direction * target_margin)
    max_other = -np.inf
    for output in range(len(margins)):
        if output != goal.output_index:
            max_other = max(max_other, margins[output])
    exp_sum = 0.0
    if goal.measure == MEASURE_LOG_ODDS:
        for output in range(len(margins)):
            if output != goal.output_index:
                exp_sum += np.exp(margins[output] - max_other)
    log_sum = np.log(exp_sum) if exp_sum else 0.0
    return float(goal.direction * (target_margin - max_other - log_sum))


@jit_kernel
def get_goal_direction(goal: MarginGoal, output_index: int) -> float:
    """Return the sign of a change in the margin `output_index` that raises the score."""
    return goal.direction if output_index == goal.output_index else -goal.direction


@jit_kernel
def predict_from_bins(trees: SearchForest, bins: Integers) -> Floats:
    """Return the margins of a row that is given as one bin per feature."""
    margins = trees.biases.copy()
    for tree, output in enumerate(trees.output_indices):
        margins[output] += trees.values[output, _find_leaf(trees, tree, bins)]
    return margins


@jit_kernel
def get_cheapest_move(moves: MoveTable, feature: int, start: int, stop: int) -> int:
    """Return the cheapest of the moves `start:stop` of `feature`. The range must not be empty."""
    return int(min(max(moves.cheapest_moves[feature], start), stop - 1))


@jit_kernel
def get_min_move_cost(moves: MoveTable, feature: int, start: int, stop: int) -> float:
    """Return the cost of `get_cheapest_move`."""
    return float(moves.costs[feature, get_cheapest_move(moves, feature, start, stop)])


@jit_kernel
def find_reachable_leaves(
    trees: SearchForest, moves: MoveTable, goal: MarginGoal, max_moves: int, max_cost: float
) -> ReachableLeaves:
    """Return the leaves that at most `max_moves` moves reach for less than `max_cost`."""
    nodes = trees.forest.nodes
    capacity = len(nodes) * len(trees.biases) // 2 + len(trees.forest.roots)
    records = np.empty(capacity, _LEAF_DTYPE)
    required_features = np.empty((capacity, max_moves), np.int32)
    # By depth on the current path: the features that must move, and their minimum costs. The
    # extra slot detects a path that needs too many moves.
    path_features = np.full((trees.forest.max_depth + 1, max_moves + 1), NO_INDEX, np.int32)
    path_costs = np.zeros((trees.forest.max_depth + 1, max_moves + 1))
    depths = np.empty(len(nodes), np.int32)

    leaf_count = 0
    for tree, root in enumerate(trees.forest.roots):
        values = trees.values[trees.output_indices[tree]]
        direction = get_goal_direction(goal, trees.output_indices[tree])
        factual_leaf = _find_leaf(trees, tree, moves.factual_bins)
        node = root
        while node < nodes[root].end:
            depth = 0 if node == root else depths[nodes[node].parent] + 1
            depths[node] = depth
            cost = 0.0
            if depth:
                cost = _extend_path(trees, moves, node, path_features, path_costs, depth)
            if cost >= max_cost or path_features[depth, max_moves] != NO_INDEX:
                node = nodes[node].end
                continue
            if nodes[node].right == LEAF:
                record = records[leaf_count]
                record.tree, record.node, record.cost = tree, node, cost
                record.gain = direction * (values[node] - values[factual_leaf])
                for slot in range(max_moves):
                    required_features[leaf_count, slot] = path_features[depth, slot]
                leaf_count += 1
            node += 1
    return ReachableLeaves(records[:leaf_count], required_features[:leaf_count])


@jit_kernel
def compute_leaf_conditions(
    trees: SearchForest, moves: MoveTable, records: np.ndarray
) -> LeafConditions:
    """Return the conditions of the leaves `records`. One that no move meets is an empty range."""
    nodes, bin_intervals = trees.forest.nodes, trees.node_intervals
    offsets = np.zeros(len(records) + 1, np.int64)
    intervals = np.empty(len(records), _INTERVAL_DTYPE)
    interval_count = 0
    for leaf_index in range(len(records)):
        leaf = node = records[leaf_index].node
        while nodes[node].parent != NO_INDEX:
            feature = nodes[nodes[node].parent].player
            if moves.move_counts[feature] and find_condition_node(nodes, leaf, feature) == node:
                start, stop = bin_intervals.offsets[node], bin_intervals.offsets[node + 1]
                while interval_count + stop - start >= len(intervals):
                    intervals = np.concatenate((intervals, intervals))
                empty = intervals[interval_count]
                empty.feature, empty.start, empty.stop, empty.is_after_gap = feature, 0, 0, 0
                nonempty_count = 0
                for index in range(start, stop):
                    interval = intervals[interval_count + nonempty_count]
                    interval.feature = feature
                    interval.start = moves.move_offsets[feature, bin_intervals.bounds[index, 0]]
                    interval.stop = moves.move_offsets[feature, bin_intervals.bounds[index, 1]]
                    interval.is_after_gap = nonempty_count > 0
                    nonempty_count += interval.start < interval.stop
                interval_count += max(nonempty_count, 1)
            node = nodes[node].parent
        offsets[leaf_index + 1] = interval_count
    has_gaps = bool(np.any(intervals[:interval_count]["is_after_gap"]))
    return LeafConditions(records, offsets, intervals[:interval_count], has_gaps)


@jit_kernel
def _extend_path(
    trees: SearchForest,
    moves: MoveTable,
    node: int,
    path_features: Integers,
    path_costs: Floats,
    depth: int,
) -> float:
    """Fill row `depth` of the path arrays for `node`, and return the minimum cost to reach it."""
    feature = trees.forest.nodes[trees.forest.nodes[node].parent].player
    cost = np.inf
    for interval in get_node_intervals(trees.node_intervals, node):
        if interval[0] <= moves.factual_bins[feature] < interval[1]:
            feature = NO_INDEX  # no move is needed
            break
        start = moves.move_offsets[feature, interval[0]]
        stop = moves.move_offsets[feature, interval[1]]
        if start < stop:
            cost = min(cost, get_min_move_cost(moves, feature, start, stop))
    total_cost = 0.0
    for slot in range(path_features.shape[1]):
        path_features[depth, slot] = path_features[depth - 1, slot]
        path_costs[depth, slot] = path_costs[depth - 1, slot]
        if feature != NO_INDEX and path_features[depth, slot] in (feature, NO_INDEX):
            path_features[depth, slot] = feature
            path_costs[depth, slot] = cost
            feature = NO_INDEX
        total_cost += path_costs[depth, slot]
    return total_cost


@jit_kernel
def _find_leaf(trees: SearchForest, tree: int, bins: Integers) -> int:
    nodes = trees.forest.nodes
    node = trees.forest.roots[tree]
    while nodes[node].right != LEAF:
        split = nodes[node]
        code = trees.codes[split.column, bins[split.player]]
        node = node + 1 if is_left_branch(split, trees.forest.routes, code) else split.right
    return int(node)
