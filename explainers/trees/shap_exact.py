"""Exact interventional SHAP values from per-leaf lookup tables, in time linear in the rows.

Take a leaf with value v and d players on its path, and a row that satisfies the set S of their
conditions. Let q(T) be the fraction of background rows that satisfy every condition outside T.
The leaf's game is worth v q(T) for T within S and 0 otherwise, and its Shapley values are

    phi_j(S)     = gain(S) - potential(S without j), where
    gain(S)      = v * sum over T within S of w(|T| - 1) q(T),
    potential(S) = v * sum over T within S of (w(|T| - 1) + w(|T|)) q(T),

and w(k) = k! (d - k - 1)! / d! for 0 <= k < d, else 0. Each of q, gain and potential is one
subset-sum (zeta) transform, so a leaf's tables cost O(d 2^d) whatever the number of rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from explainers.trees.ensemble import LEAF
from explainers.trees.forest import Forest
from explainers.trees.jit import jit_kernel
from explainers.trees.leaf_groups import (
    RowPatterns,
    allocate_pattern_index,
    build_leaf_group,
    compute_row_patterns,
    compute_satisfied_sets,
)
from explainers.utils.array_types import Floats, Integers
from explainers.utils.threads import make_balanced_slices, run_blocks
from explainers.utils.weights import Weights

_ROWS_PER_BLOCK = 16_384
_GROUPS_PER_BLOCK = 400
_ENTRIES_PER_BATCH = 2**23  # 128 MB for both tables


class TableBatch(NamedTuple):
    """Leaf groups whose tables fit in memory together."""

    group_roots: Integers
    offsets: Integers  # node n has the entries `offsets[n]:offsets[n + 1]`, over all batches
    start: int  # this batch has the entries `start:stop`
    stop: int


class ShapleyTables(NamedTuple):
    """The two tables of each leaf in a batch, indexed by the bit set of satisfied conditions."""

    batch: TableBatch
    gain: Floats
    potential: Floats
    mean: float  # the background mean of these leaves' part of the margin


def iter_table_batches(
    forest: Forest, group_roots: Integers, path_player_counts: Integers
) -> Iterator[TableBatch]:
    """Yield the groups in batches, so that memory is bounded for a model of any size."""
    if len(group_roots) == 0:
        return
    group_ends = forest.nodes["end"][group_roots]
    boundaries = np.zeros(len(forest.nodes) + 1, np.int8)
    boundaries[group_roots] += 1
    boundaries[group_ends] -= 1
    has_table = (np.cumsum(boundaries[:-1]) > 0) & (forest.nodes["right"] == LEAF)
    table_sizes = has_table.astype(np.int64) << (path_player_counts * has_table)
    offsets = np.append(0, np.cumsum(table_sizes))
    batch_starts = np.flatnonzero(np.diff(offsets[group_roots] // _ENTRIES_PER_BATCH)) + 1
    for groups in np.split(np.arange(len(group_roots)), batch_starts):
        start, stop = offsets[group_roots[groups[0]]], offsets[group_ends[groups[-1]]]
        yield TableBatch(group_roots[groups], offsets, start, stop)


def to_kernel_weights(row_weights: Weights) -> Floats:
    """Return `row_weights` in the one type that kernels take: writable, and empty for None."""
    return np.empty(0) if row_weights is None else np.array(row_weights, np.float64)


def compute_background_fractions(
    forest: Forest, batch: TableBatch, background: Integers, row_weights: Weights = None
) -> Floats:
    """Return the concatenated q tables of the leaves in `batch`, for the codes `background`."""
    fractions = np.zeros(batch.stop - batch.start)
    kernel_weights = to_kernel_weights(row_weights)

    def fill_block(groups: slice) -> None:
        _fill_background_fractions(
            forest, _select_groups(batch, groups), background, kernel_weights, fractions
        )

    run_blocks(fill_block, make_balanced_slices(len(batch.group_roots), _GROUPS_PER_BLOCK))
    return fractions


def build_shapley_tables(
    forest: Forest, batch: TableBatch, background: Integers, row_weights: Weights = None
) -> ShapleyTables:
    """Return the gain and potential tables of the leaves in `batch`, for the codes `background`."""
    group_count = len(batch.group_roots)
    gain = compute_background_fractions(forest, batch, background, row_weights)
    potential = np.empty_like(gain)
    means = np.zeros(group_count)

    def convert_block(groups: slice) -> None:
        _apply_shapley_weights(
            forest, _select_groups(batch, groups), gain, potential, means[groups]
        )

    run_blocks(convert_block, make_balanced_slices(group_count, group_count))
    return ShapleyTables(batch, gain, potential, float(means.sum()))


def add_table_attributions(
    forest: Forest, tables: ShapleyTables, codes: Integers, attributions: Floats
) -> None:
    """Add the values of the rows in `codes` to `attributions`, of shape (player_count, row_count).

    The order of summation for a row does not depend on its block, so neither does the result.
    """
    run_blocks(
        lambda rows: _add_block_attributions(
            forest, tables, codes, rows.start, rows.stop, attributions
        ),
        make_balanced_slices(codes.shape[1], _ROWS_PER_BLOCK),
    )


@jit_kernel
def get_leaf_table(table: Floats, batch: TableBatch, node: int) -> Floats:
    """Return a view of the entries of `node` in a batch's `table`. It is empty for a split."""
    return table[batch.offsets[node] - batch.start : batch.offsets[node + 1] - batch.start]


@jit_kernel
def count_bits(bits: int) -> int:
    """Return the number of set bits."""
    count = 0
    while bits:
        bits = bits & (bits - 1)
        count += 1
    return count


def _select_groups(batch: TableBatch, groups: slice) -> TableBatch:
    return batch._replace(group_roots=batch.group_roots[groups])


@jit_kernel
def _fill_background_fractions(
    forest: Forest, batch: TableBatch, background: Integers, row_weights: Floats, fractions: Floats
) -> None:
    """Write q to `fractions`: q(T) sums the histogram of failed sets over the subsets of T."""
    pattern_index = allocate_pattern_index()
    row_count = background.shape[1]
    total_weight = row_weights.sum() if len(row_weights) else float(row_count)
    for group_root in batch.group_roots:
        group = build_leaf_group(forest.nodes, group_root)
        for start in range(0, row_count, _ROWS_PER_BLOCK):
            stop = min(start + _ROWS_PER_BLOCK, row_count)
            patterns = compute_row_patterns(forest, group, background, start, stop, pattern_index)
            pattern_weights = _sum_pattern_weights(patterns, row_weights[start:stop])
            for leaf_index, node in enumerate(group.leaves):
                histogram = get_leaf_table(fractions, batch, node)
                full_set = np.uint32(len(histogram) - 1)
                satisfied_sets = compute_satisfied_sets(group, leaf_index, patterns.unique)
                for i, satisfied in enumerate(satisfied_sets):
                    histogram[full_set ^ satisfied] += pattern_weights[i]
        for node in group.leaves:
            histogram = get_leaf_table(fractions, batch, node)
            _sum_over_subsets(histogram)
            for subset in range(len(histogram)):
                histogram[subset] /= total_weight


@jit_kernel
def _sum_pattern_weights(patterns: RowPatterns, row_weights: Floats) -> Floats:
    """Return the total weight of each pattern's rows, or their count if `row_weights` is empty."""
    totals = np.zeros(len(patterns.unique))
    if len(row_weights) == 0:
        for index in range(len(totals)):
            totals[index] = patterns.counts[index]
    for row in range(len(row_weights)):
        totals[patterns.inverse[row]] += row_weights[row]
    return totals


@jit_kernel
def _apply_shapley_weights(
    forest: Forest, batch: TableBatch, gain: Floats, potential: Floats, means: Floats
) -> None:
    """Convert the q tables in `gain` to `gain` and `potential`; add v q({}) to `means` by group."""
    weights = np.zeros(64)  # weights[k + 1] = v w(k)
    for group_index, group_root in enumerate(batch.group_roots):
        for node in range(group_root, forest.nodes[group_root].end):
            leaf_gain = get_leaf_table(gain, batch, node)
            leaf_potential = get_leaf_table(potential, batch, node)
            if len(leaf_gain) == 0:
                continue
            means[group_index] += forest.values[node] * leaf_gain[0]
            player_count = count_bits(len(leaf_gain) - 1)
            weights[1] = forest.values[node] / max(player_count, 1)
            for size in range(1, player_count):
                weights[size + 1] = weights[size] * size / (player_count - size)
            weights[player_count + 1] = 0.0
            for subset in range(len(leaf_gain)):
                size = count_bits(subset)
                leaf_potential[subset] = leaf_gain[subset] * (weights[size] + weights[size + 1])
                leaf_gain[subset] *= weights[size]
            _sum_over_subsets(leaf_gain)
            _sum_over_subsets(leaf_potential)


@jit_kernel
def _sum_over_subsets(table: Floats) -> None:
    """Replace each set's entry by the sum of its subsets' entries (the zeta transform)."""
    bit, size = np.uint64(1), np.uint64(len(table))
    while bit < size:
        for start in range(np.uint64(0), size, bit + bit):
            for subset in range(start, start + bit):
                table[subset + bit] += table[subset]
        bit += bit


@jit_kernel
def _add_block_attributions(
    forest: Forest,
    tables: ShapleyTables,
    codes: Integers,
    start: int,
    stop: int,
    attributions: Floats,
) -> None:
    """Add gain(S) - potential(S without j) to rows `start:stop`, evaluated once per pattern."""
    pattern_index = allocate_pattern_index()
    for group_root in tables.batch.group_roots:
        group = build_leaf_group(forest.nodes, group_root)
        patterns = compute_row_patterns(forest, group, codes, start, stop, pattern_index)
        pattern_values = np.zeros((len(group.players), len(patterns.unique)))
        for leaf_index, node in enumerate(group.leaves):
            gain = get_leaf_table(tables.gain, tables.batch, node)
            potential = get_leaf_table(tables.potential, tables.batch, node)
            satisfied = compute_satisfied_sets(group, leaf_index, patterns.unique)
            bit = 1
            for slot in range(len(group.players)):
                if group.masks[leaf_index, slot]:
                    other_bits = np.uint32(~bit)
                    values = pattern_values[slot]
                    for i in range(len(satisfied)):
                        without_player = np.uint32(satisfied[i] & other_bits)
                        values[i] += gain[satisfied[i]] - potential[without_player]
                    bit <<= 1
        inverse = patterns.inverse
        for slot, player in enumerate(group.players):
            values = pattern_values[slot]
            player_attributions = attributions[player, start:stop]
            for row in range(len(inverse)):
                player_attributions[row] += values[inverse[row]]
