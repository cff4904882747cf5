"""Small subtrees whose leaves share one pass over the rows.

A row's *pattern* in a group is a bit field. It has one bit per player on the path to the group's
root, set if the row fails a split on that player, and one bit per split inside the group, set if
the row goes right. The pattern determines which conditions the row satisfies in every leaf of
the group, and there are far fewer distinct patterns than rows.
"""

from typing import NamedTuple

import numpy as np

from explainers.trees.ensemble import LEAF
from explainers.trees.forest import NO_INDEX, Forest, Nodes
from explainers.trees.jit import jit_kernel
from explainers.utils.array_types import Integers

MAX_PATTERN_BITS = 22  # also the maximum number of players on the path of a leaf with a table

# A subtree is one group if its pattern is short, or if it adds only a few bits to a long path.
_SHORT_PATTERN_BITS = 10
_MAX_SPLITS_ON_LONG_PATH = 3


class LeafGroup(NamedTuple):
    """A subtree's splits, and its leaves' conditions as tests of a pattern.

    Leaf `i`'s condition on `players[slot]` is `pattern & masks[i, slot] == expected_bits[i, slot]`.
    """

    tests: Integers  # rows of (split node, bit index, 1 if going left leaves the bit clear)
    players: Integers
    leaves: Integers
    masks: Integers  # zero where the player is not on the leaf's path
    expected_bits: Integers


class RowPatterns(NamedTuple):
    """The distinct patterns of a block of rows, in the manner of `numpy.unique` but unsorted."""

    unique: Integers
    counts: Integers
    inverse: Integers  # by row: an index into `unique`


@jit_kernel
def count_path_players(nodes: Nodes) -> Integers:
    """Return, for each node, the number of distinct players that its ancestors split on."""
    counts = np.zeros(len(nodes), np.int64)
    for node in range(len(nodes)):
        if nodes[node].right != LEAF:
            ancestor = nodes[node].parent
            while ancestor != NO_INDEX and nodes[ancestor].player != nodes[node].player:
                ancestor = nodes[ancestor].parent
            counts[node + 1] = counts[nodes[node].right] = counts[node] + (ancestor == NO_INDEX)
    return counts


@jit_kernel
def find_group_roots(nodes: Nodes, roots: Integers, path_player_counts: Integers) -> Integers:
    """Return the roots of the maximal subtrees under `roots` that can each form one group."""
    group_roots = np.empty(len(nodes), np.int64)
    group_count = 0
    for root in roots:
        node = root
        while node < nodes[root].end:
            split_count = (nodes[node].end - node) // 2
            bit_count = path_player_counts[node] + split_count
            is_small = split_count <= _MAX_SPLITS_ON_LONG_PATH and bit_count < MAX_PATTERN_BITS
            if bit_count <= _SHORT_PATTERN_BITS or is_small or split_count == 0:
                group_roots[group_count] = node
                group_count += 1
                node = nodes[node].end
            else:
                node += 1
    return group_roots[:group_count]


@jit_kernel
def build_leaf_group(nodes: Nodes, group_root: int) -> LeafGroup:
    """Return the tests and leaf conditions of the subtree under `group_root`."""
    depth = _get_depth(nodes, group_root)
    split_count = (nodes[group_root].end - group_root) // 2
    tests = np.empty((depth + split_count, 3), np.int64)
    players = np.full(MAX_PATTERN_BITS, NO_INDEX)

    path_bit_count = 0
    node = group_root
    for test in range(depth):
        parent = nodes[node].parent
        slot = _find_or_add_slot(players, nodes[parent].player)
        tests[test, 0], tests[test, 1], tests[test, 2] = parent, slot, node == parent + 1
        path_bit_count = max(path_bit_count, slot + 1)
        node = parent

    # One row per node. Each split passes its conditions on to its children.
    masks = np.zeros((2 * split_count + 1, MAX_PATTERN_BITS), np.uint32)
    expected_bits = np.zeros((2 * split_count + 1, MAX_PATTERN_BITS), np.uint32)
    for slot in range(path_bit_count):
        masks[0, slot] = 1 << slot
    leaves = np.empty(split_count + 1, np.int64)
    leaf_count = 0
    slot_count = path_bit_count
    for offset in range(2 * split_count + 1):
        split = nodes[group_root + offset]
        if split.right == LEAF:
            leaves[leaf_count] = group_root + offset
            _copy_conditions(masks, expected_bits, offset, leaf_count)  # reuses a finished row
            leaf_count += 1
            continue
        test = depth + offset - leaf_count
        bit = path_bit_count + offset - leaf_count
        tests[test, 0], tests[test, 1], tests[test, 2] = group_root + offset, bit, 1
        slot = _find_or_add_slot(players, split.player)
        slot_count = max(slot_count, slot + 1)
        masks[offset, slot] |= 1 << bit
        _copy_conditions(masks, expected_bits, offset, offset + 1)
        _copy_conditions(masks, expected_bits, offset, split.right - group_root)
        expected_bits[split.right - group_root, slot] |= 1 << bit
    return LeafGroup(tests, players[:slot_count], leaves, masks, expected_bits)


@jit_kernel
def allocate_pattern_index() -> Integers:
    """Return a zeroed scratch array for `compute_row_patterns`, which zeroes it again after use."""
    return np.zeros(1 << MAX_PATTERN_BITS, np.uint32)


@jit_kernel
def compute_row_patterns(
    forest: Forest,
    group: LeafGroup,
    codes: Integers,
    start: int,
    stop: int,
    pattern_index: Integers,
) -> RowPatterns:
    """Return the patterns of the rows `codes[:, start:stop]` in `group`."""
    patterns = np.zeros(stop - start, np.uint32)
    for test in group.tests:
        split = forest.nodes[test[0]]
        bit = np.uint32(1 << test[1])
        left_bit, right_bit = (np.uint32(0), bit) if test[2] else (bit, np.uint32(0))
        column_codes = codes[split.column, start:stop]
        if split.route == NO_INDEX:
            # Unsigned wraparound makes `low <= code <= high` a single comparison.
            low, width = np.uint32(split.low), np.uint32(split.high - split.low)
            for row in range(len(column_codes)):
                is_left = np.uint32(column_codes[row] - low) <= width
                patterns[row] |= left_bit if is_left else right_bit
        else:
            route = forest.routes[split.route :]
            for row in range(len(column_codes)):
                patterns[row] |= left_bit if route[column_codes[row]] else right_bit
    return _deduplicate_patterns(patterns, pattern_index)


@jit_kernel
def compute_satisfied_sets(group: LeafGroup, leaf_index: int, patterns: Integers) -> Integers:
    """Return, for each pattern, a bit set of the leaf's conditions that hold, in slot order."""
    satisfied = np.zeros(len(patterns), np.uint32)
    bit = np.uint32(1)
    for slot in range(len(group.players)):
        mask, expected = group.masks[leaf_index, slot], group.expected_bits[leaf_index, slot]
        if mask:
            for i in range(len(patterns)):
                satisfied[i] |= bit if np.uint32(patterns[i] & mask) == expected else np.uint32(0)
            bit = np.uint32(bit << 1)
    return satisfied


@jit_kernel
def _deduplicate_patterns(patterns: Integers, pattern_index: Integers) -> RowPatterns:
    """Count the distinct `patterns`, and overwrite each with its index among them."""
    unique = np.empty(len(patterns), np.uint32)
    counts = np.empty(len(patterns), np.uint32)
    unique_count = 0
    for row in range(len(patterns)):
        pattern = patterns[row]
        if pattern_index[pattern] == 0:  # entries are 1-based, so 0 means not seen yet
            unique[unique_count] = pattern
            counts[unique_count] = 0
            unique_count += 1
            pattern_index[pattern] = unique_count
        patterns[row] = pattern_index[pattern] - 1
        counts[patterns[row]] += 1
    for index in range(unique_count):
        pattern_index[unique[index]] = 0
    return RowPatterns(unique[:unique_count], counts[:unique_count], patterns)


@jit_kernel
def _get_depth(nodes: Nodes, node: int) -> int:
    depth = 0
    while nodes[node].parent != NO_INDEX:
        depth += 1
        node = nodes[node].parent
    return depth


@jit_kernel
def _find_or_add_slot(players: Integers, player: int) -> int:
    """Return the index of `player` in `players`, writing it to the first free slot if absent."""
    slot = 0
    while players[slot] != player and players[slot] != NO_INDEX:
        slot += 1
    players[slot] = player
    return slot


@jit_kernel
def _copy_conditions(masks: Integers, expected_bits: Integers, source: int, target: int) -> None:
    for slot in range(masks.shape[1]):
        masks[target, slot] = masks[source, slot]
        expected_bits[target, slot] = expected_bits[source, slot]
