"""The variances in Friedman's H-statistic, for all pairs and all rows, from the leaves' q tables.

Let s_j indicate that a row satisfies a leaf's condition on player j, and let q(T) be the fraction
of rows that satisfy every condition outside T. Up to a constant, a leaf of value v adds

    v q(j) s_j                                 to the partial dependence PD_j, and
    v (q(j, k) s_j s_k - q(j) s_j - q(k) s_k)  to the interaction term PD_jk - PD_j - PD_k.

Both depend on a row only through its bins in j and k. They are therefore accumulated once on the
grid of bins, as rectangles in a difference array, and then looked up for each row.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from explainers.trees.ensemble import LEAF
from explainers.trees.forest import Forest, get_column_players
from explainers.trees.grid_prediction import integrate_differences, predict_forest_margins
from explainers.trees.jit import jit_kernel
from explainers.trees.leaf_boxes import (
    NodeIntervals,
    PlayerBins,
    compute_node_intervals,
    find_condition_node,
    get_node_intervals,
)
from explainers.trees.leaf_groups import build_leaf_group
from explainers.trees.shap_exact import (
    ShapleyTables,
    TableBatch,
    add_table_attributions,
    compute_background_fractions,
    count_bits,
    get_leaf_table,
    to_kernel_weights,
)
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers
from explainers.utils.threads import make_balanced_slices, run_blocks
from explainers.utils.weights import Weights, compute_mean, compute_variance

_ENTRIES_PER_STRIP = 2**21  # a pair's grid is processed in horizontal strips of this size
_PAIRS_PER_BLOCK = 64
_ROWS_PER_BLOCK = 8192

# One leaf's term in the pair (j, k), for j < k: `pair` is j * player_count + k, the nodes hold the
# two conditions, and the weights are v q(j, k), v q(j) and v q(k).
_TERM_DTYPE = np.dtype(
    [(name, np.int64) for name in ("pair", "first_node", "second_node")]
    + [(name, np.float64) for name in ("joint_weight", "first_weight", "second_weight")]
)


class InteractionVariances(NamedTuple):
    """Variances over the rows. Pairs that share no root-to-leaf path are omitted."""

    output: float  # of the margin f
    with_rest: Floats  # by player: of f - PD_j - PD_-j
    pairs: Integers  # rows of (j, k)
    interaction: Floats  # by pair: of PD_jk - PD_j - PD_k
    joint: Floats  # by pair: of PD_jk


class _BinnedRows(NamedTuple):
    """The rows, with one bin index per player."""

    bin_indices: Integers  # [player, row]
    bin_counts: Integers  # by player
    node_intervals: NodeIntervals
    weights: Floats  # by row; empty for unweighted rows


def compute_interaction_variances(
    forest: Forest, batches: tuple[TableBatch, ...], codes: Integers, row_weights: Weights = None
) -> InteractionVariances:
    """Return all variances, using the rows in `codes` as both background and evaluation points."""
    binned = _bin_rows_by_player(forest, codes, row_weights)
    pd_differences = np.zeros((forest.player_count, binned.bin_counts.max() + 1))
    residuals = np.zeros(binned.bin_indices.shape)
    batch_terms = [np.empty(0, _TERM_DTYPE)]
    step_count = 2 * len(batches) + 1
    for batch_index, batch in enumerate(batches):
        with progress.track_step(2 * batch_index, step_count):
            fractions = compute_background_fractions(forest, batch, codes, row_weights)
        tables = ShapleyTables(batch, np.zeros_like(fractions), np.zeros_like(fractions), 0.0)
        terms = np.empty(_count_terms(forest, batch), _TERM_DTYPE)
        _collect_leaf_terms(forest, fractions, binned.node_intervals, pd_differences, tables, terms)
        batch_terms.append(terms)
        with progress.track_step(2 * batch_index + 1, step_count):
            add_table_attributions(forest, tables, codes, residuals)  # f - PD_-j

    main_effects = np.take_along_axis(pd_differences.cumsum(axis=1), binned.bin_indices, axis=1)
    main_effects -= compute_mean(main_effects, row_weights, axis=1)[:, None]
    residuals -= main_effects
    with progress.track_step(step_count - 1, step_count):
        pair_ids, variances = _compute_all_pair_variances(
            np.concatenate(batch_terms), binned, main_effects
        )
    return InteractionVariances(
        output=_compute_margin_variance(forest, codes, row_weights),
        with_rest=compute_variance(residuals, row_weights, axis=1),
        pairs=np.column_stack(np.divmod(pair_ids, forest.player_count)),
        interaction=variances[:, 0],
        joint=variances[:, 1],
    )


def _bin_rows_by_player(forest: Forest, codes: Integers, row_weights: Weights) -> _BinnedRows:
    """Bin the rows. A player's bins are the sorted combinations of its columns' observed codes."""
    column_players = get_column_players(forest, len(codes))
    bin_indices = np.zeros((forest.player_count, codes.shape[1]), np.uint32)
    for player, column_codes in zip(column_players, codes, strict=True):
        if bin_indices[player].any():
            combined = bin_indices[player].astype(np.int64) << 32 | column_codes
            bin_indices[player] = pd.factorize(combined, sort=True)[0]
        else:
            bin_indices[player] = column_codes
    bin_counts = bin_indices.max(axis=1).astype(np.int64) + 1
    bins = PlayerBins(bin_counts, np.zeros((len(codes), bin_counts.max()), codes.dtype))
    for column, player in enumerate(column_players):
        bins.codes[column, : bin_counts[player]] = np.arange(bin_counts[player])  # for empty bins
        bins.codes[column, bin_indices[player]] = codes[column]
    return _BinnedRows(
        bin_indices,
        bin_counts,
        compute_node_intervals(forest, bins),
        to_kernel_weights(row_weights),
    )


def _compute_all_pair_variances(
    terms: np.ndarray, binned: _BinnedRows, main_effects: Floats
) -> tuple[Integers, Floats]:
    """Return the distinct `pair` values of `terms`, and their interaction and joint variances."""
    terms = terms[np.argsort(terms["pair"], kind="stable")]
    pair_ids, offsets = np.unique(terms["pair"], return_index=True)
    offsets = np.append(offsets, len(terms))
    variances = np.empty((len(pair_ids), 2))

    def compute_block(block: slice) -> None:
        for index in range(block.start, block.stop):
            pair_terms = terms[offsets[index] : offsets[index + 1]]
            variances[index] = _compute_pair_variances(
                pair_terms, binned, main_effects, _ENTRIES_PER_STRIP
            )

    run_blocks(compute_block, make_balanced_slices(len(pair_ids), _PAIRS_PER_BLOCK))
    return pair_ids, variances


def _compute_margin_variance(forest: Forest, codes: Integers, row_weights: Weights) -> float:
    with progress.use_callback(lambda _: None):
        margins = run_blocks(
            lambda rows: predict_forest_margins(forest, np.ascontiguousarray(codes[:, rows])),
            make_balanced_slices(codes.shape[1], _ROWS_PER_BLOCK),
        )
    return float(compute_variance(np.concatenate(margins), row_weights))


@jit_kernel
def _count_terms(forest: Forest, batch: TableBatch) -> int:
    """Return the number of pairs of path players, summed over the leaves of `batch`."""
    term_count = 0
    for group_root in batch.group_roots:
        for node in range(group_root, forest.nodes[group_root].end):
            if forest.nodes[node].right == LEAF:
                player_count = count_bits(batch.offsets[node + 1] - batch.offsets[node] - 1)
                term_count += player_count * (player_count - 1) // 2
    return term_count


@jit_kernel
def _collect_leaf_terms(
    forest: Forest,
    fractions: Floats,
    node_intervals: NodeIntervals,
    pd_differences: Floats,
    tables: ShapleyTables,
    terms: np.ndarray,
) -> None:
    """Add each PD_j to the difference array `pd_differences`, and fill `terms` and `tables`.

    The tables are set so that gain(S) - potential(S without j) is the leaf's part of f - PD_-j.
    """
    batch = tables.batch
    term_count = 0
    players = np.empty(64, np.int64)
    condition_nodes = np.empty(64, np.int64)
    for group_root in batch.group_roots:
        group = build_leaf_group(forest.nodes, group_root)
        for leaf_index, node in enumerate(group.leaves):
            value = forest.values[node]
            q = get_leaf_table(fractions, batch, node)
            full_set = len(q) - 1
            get_leaf_table(tables.gain, batch, node)[full_set] = value
            j = 0
            for slot, player in enumerate(group.players):
                if not group.masks[leaf_index, slot]:
                    continue
                players[j] = player
                condition_nodes[j] = find_condition_node(forest.nodes, node, player)
                complement = full_set ^ (1 << j)
                get_leaf_table(tables.potential, batch, node)[complement] = value * q[complement]
                for interval in get_node_intervals(node_intervals, condition_nodes[j]):
                    pd_differences[player, interval[0]] += value * q[1 << j]
                    pd_differences[player, interval[1]] -= value * q[1 << j]
                for k in range(j):
                    first, second = (k, j) if players[k] < player else (j, k)
                    term = terms[term_count]
                    term.pair = players[first] * forest.player_count + players[second]
                    term.first_node = condition_nodes[first]
                    term.second_node = condition_nodes[second]
                    term.joint_weight = value * q[(1 << first) | (1 << second)]
                    term.first_weight = value * q[1 << first]
                    term.second_weight = value * q[1 << second]
                    term_count += 1
                j += 1


@jit_kernel
def _compute_pair_variances(
    terms: np.ndarray, binned: _BinnedRows, main_effects: Floats, entries_per_strip: int
) -> tuple[float, float]:
    """Return the variances of one pair's interaction term and of its joint partial dependence.

    `main_effects` are centered, so the two quantities have the same mean.
    """
    j, k = divmod(terms[0].pair, len(binned.bin_counts))
    y_indices = _merge_bins(binned.bin_counts[j], binned.node_intervals, terms["first_node"])
    x_indices = _merge_bins(binned.bin_counts[k], binned.node_intervals, terms["second_node"])
    height, width = int(y_indices[-1]), int(x_indices[-1])
    strip_height = max(1, entries_per_strip // width)
    first_bins, second_bins = binned.bin_indices[j], binned.bin_indices[k]
    first_effects, second_effects = main_effects[j], main_effects[k]
    row_count = len(first_bins)
    weights = binned.weights
    is_weighted = len(weights) > 0
    total = squares = joint_squares = 0.0
    for top in range(0, height, strip_height):
        bottom = min(height, top + strip_height)
        strip = _compute_interaction_strip(
            terms, binned.node_intervals, y_indices, x_indices, top, bottom
        )
        for row in range(row_count):
            y = y_indices[first_bins[row]]
            if top <= y < bottom:
                interaction = strip[np.uint64(y - top), x_indices[second_bins[row]]]
                joint = interaction + first_effects[row] + second_effects[row]
                weight = weights[row] if is_weighted else 1.0
                total += weight * interaction
                squares += weight * interaction**2
                joint_squares += weight * joint**2
    total_weight = weights.sum() if is_weighted else float(row_count)
    mean = total / total_weight
    return squares / total_weight - mean**2, joint_squares / total_weight - mean**2


@jit_kernel
def _compute_interaction_strip(
    terms: np.ndarray,
    intervals: NodeIntervals,
    y_indices: Integers,
    x_indices: Integers,
    top: int,
    bottom: int,
) -> Floats:
    """Return the interaction term on rows `top:bottom` of a pair's grid of merged bins."""
    height, width = int(y_indices[-1]), int(x_indices[-1])
    strip = np.zeros((bottom - top + 1, width + 1))
    for term in terms:
        for x_interval in get_node_intervals(intervals, term.second_node):
            left, right = x_indices[x_interval[0]], x_indices[x_interval[1]]
            _add_rectangle(strip, 0, height, left, right, -term.second_weight)
        for y_interval in get_node_intervals(intervals, term.first_node):
            upper = int(y_indices[y_interval[0]]) - top
            lower = int(y_indices[y_interval[1]]) - top
            _add_rectangle(strip, upper, lower, 0, width, -term.first_weight)
            for x_interval in get_node_intervals(intervals, term.second_node):
                left, right = x_indices[x_interval[0]], x_indices[x_interval[1]]
                _add_rectangle(strip, upper, lower, left, right, term.joint_weight)
    integrate_differences(strip)
    return strip


@jit_kernel
def _merge_bins(bin_count: int, intervals: NodeIntervals, condition_nodes: Integers) -> Integers:
    """Return new indices for a player's bins, merging those that no condition separates.

    The extra last entry is the number of merged bins.
    """
    merged_indices = np.zeros(bin_count + 1, np.uint32)
    for node in condition_nodes:
        for interval in get_node_intervals(intervals, node):
            merged_indices[interval[0]] = merged_indices[interval[1]] = 1
    merged_indices[0] = 0
    merged_indices[bin_count] = 1
    for bin_index in range(bin_count):
        merged_indices[bin_index + 1] += merged_indices[bin_index]
    return merged_indices


@jit_kernel
def _add_rectangle(
    strip: Floats, upper: int, lower: int, left: int, right: int, value: float
) -> None:
    """Add `value` on [upper, lower) x [left, right) of a difference array, clipped to `strip`."""
    last_row = len(strip) - 1
    upper = min(max(upper, 0), last_row)
    lower = min(max(lower, 0), last_row)
    strip[upper, left] += value
    strip[upper, right] -= value
    strip[lower, left] -= value
    strip[lower, right] += value
