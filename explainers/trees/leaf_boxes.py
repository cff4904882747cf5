"""Tree nodes as boxes: for each player on a node's path, the intervals of bins that reach it."""

from typing import NamedTuple

import numpy as np

from explainers.trees.forest import NO_INDEX, Forest, Nodes, is_left_branch
from explainers.trees.jit import jit_kernel
from explainers.utils.array_types import Integers


class PlayerBins(NamedTuple):
    """The values that each player can take. A player's bin has one code in each of its columns."""

    bin_counts: Integers  # by player
    codes: Integers  # [column, bin of the column's player]


class NodeIntervals(NamedTuple):
    """For each node, the bins of its parent's player that satisfy the path from the root."""

    offsets: Integers  # node n has `bounds[offsets[n] : offsets[n + 1]]`
    bounds: Integers  # half-open intervals, of shape (interval_count, 2)


@jit_kernel
def compute_node_intervals(forest: Forest, bins: PlayerBins) -> NodeIntervals:
    """Return every node's intervals: a subset of those of the last split on the same player."""
    nodes, routes = forest.nodes, forest.routes
    offsets = np.zeros(len(nodes) + 1, np.int64)
    intervals = [(0, 0)][:0]  # an empty list whose element type numba can infer
    for node in range(len(nodes)):
        parent = nodes[node].parent
        if parent != NO_INDEX:
            split = nodes[parent]
            codes = bins.codes[split.column]
            ancestor = find_condition_node(nodes, parent, split.player)
            is_first_split = ancestor == NO_INDEX
            for index in range(1 if is_first_split else offsets[ancestor + 1] - offsets[ancestor]):
                if is_first_split:
                    start, stop = 0, bins.bin_counts[split.player]
                else:
                    start, stop = intervals[offsets[ancestor] + index]
                for bin_index in range(start, stop):
                    if is_left_branch(split, routes, codes[bin_index]) != (node == parent + 1):
                        if start < bin_index:
                            intervals.append((start, bin_index))
                        start = bin_index + 1
                if start < stop:
                    intervals.append((start, stop))
        offsets[node + 1] = len(intervals)
    bounds = np.empty((len(intervals), 2), np.int64)
    for index, (start, stop) in enumerate(intervals):
        bounds[index, 0], bounds[index, 1] = start, stop
    return NodeIntervals(offsets, bounds)


@jit_kernel
def find_condition_node(nodes: Nodes, node: int, player: int) -> int:
    """Return the deepest node on the path to `node` whose parent splits on `player`, or NO_INDEX.

    Its intervals are the complete condition on `player` for reaching `node`.
    """
    while nodes[node].parent != NO_INDEX:
        if nodes[nodes[node].parent].player == player:
            return node
        node = nodes[node].parent
    return NO_INDEX


@jit_kernel
def get_node_intervals(intervals: NodeIntervals, node: int) -> Integers:
    """Return the (start, stop) bin intervals of `node`."""
    return intervals.bounds[intervals.offsets[node] : intervals.offsets[node + 1]]
