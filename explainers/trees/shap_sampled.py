"""Interventional SHAP values by joint traversal, for trees too deep for lookup tables.

A row and a background row descend a tree together. Where they first diverge on a player, the
traversal forks: the player is taken from the row, then from the background row. At a leaf of
value v, reached with a players from the row and b from the background row, each of the a gains
v (a - 1)! b! / (a + b)! and each of the b loses v a! (b - 1)! / (a + b)!.

Each tree has its own background sample, so sampling errors cancel between trees, while each
row's values still sum exactly to its margin minus the baseline.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import beta

from explainers.trees.ensemble import LEAF
from explainers.trees.forest import Forest, find_leaf_indices, is_left_branch
from explainers.trees.jit import jit_kernel
from explainers.utils.array_types import Floats, Integers
from explainers.utils.threads import make_balanced_slices, run_blocks
from explainers.utils.weights import Weights, find_weighted_positions

_ROWS_PER_BLOCK = 64
_MAX_POOL_SIZE = 4096  # the number of rows from which a tree's background is sampled
_BACKGROUND_ROWS_PER_CONTRAST = 16

_UNASSIGNED, _FROM_ROW, _FROM_BACKGROUND = 0, 1, 2


class TraversalPlan(NamedTuple):
    """The trees to traverse, and the background rows of each."""

    roots: Integers
    background: Integers  # codes, of shape (tree_count or 1, rows_per_tree, column_count)
    weights: Floats  # [a, b] = (a - 1)! b! / (a + b)! / rows_per_tree
    mean: float  # the background mean of these trees' part of the margin
    distinct_row_count: int


class _ForkStack(NamedTuple):
    """The open forks of a traversal, innermost last."""

    sources: Integers  # by player: _UNASSIGNED, _FROM_ROW or _FROM_BACKGROUND
    players: Integers
    background_children: Integers
    initial_totals: Floats  # the running total when the fork's current branch was entered


def plan_sampled_traversal(
    forest: Forest,
    roots: Integers,
    codes: Integers,
    rows_per_tree: int,
    max_path_players: int,
    seed: int,
    row_weights: Weights = None,
) -> TraversalPlan:
    """Draw each tree's background from `codes`, by systematic sampling in order of leaf value."""
    rng = np.random.default_rng(seed)
    row_count = codes.shape[1]
    samples = []
    mean = 0.0
    for root in roots:
        if row_weights is None:
            pool = rng.choice(row_count, min(row_count, _MAX_POOL_SIZE), replace=False)
        else:
            fractions = (np.arange(_MAX_POOL_SIZE) + rng.random(_MAX_POOL_SIZE)) / _MAX_POOL_SIZE
            pool = rng.permutation(find_weighted_positions(row_weights, fractions))
        leaves = find_leaf_indices(forest, root, codes, pool)
        ranks = (np.arange(rows_per_tree) + rng.random()) * (len(pool) / rows_per_tree)
        selected = np.lexsort((leaves, forest.values[leaves]))[ranks.astype(int)]
        samples.append(pool[selected])
        mean += forest.values[leaves[selected]].mean()
    background = np.ascontiguousarray(codes.T[np.array(samples)])
    weights = _compute_shapley_weights(max_path_players) / rows_per_tree
    return TraversalPlan(roots, background, weights, mean, len(np.unique(samples)))


def plan_exact_traversal(
    forest: Forest, roots: Integers, codes: Integers, max_path_players: int
) -> TraversalPlan:
    """Return a plan in which every tree uses all rows of `codes` as its background."""
    rows = np.arange(codes.shape[1])
    mean = sum(forest.values[find_leaf_indices(forest, root, codes, rows)].mean() for root in roots)
    background = np.ascontiguousarray(codes.T)[None]
    weights = _compute_shapley_weights(max_path_players) / len(rows)
    return TraversalPlan(roots, background, weights, mean, len(rows))


def add_traversal_attributions(
    forest: Forest, plan: TraversalPlan, codes: Integers, attributions: Floats
) -> Floats:
    """Add the values of the rows in `codes` to `attributions`, of shape (player_count, row_count).

    Returns their sampling variances, of the same shape, which apply to a sampled `plan` only.
    """
    variances = np.empty_like(attributions)

    def traverse_block(rows: slice) -> None:
        row_codes = np.ascontiguousarray(codes[:, rows].T)
        block_values, block_variances = _traverse_rows(forest, plan, row_codes)
        attributions[:, rows] += block_values.T
        variances[:, rows] = block_variances.T

    run_blocks(traverse_block, make_balanced_slices(codes.shape[1], _ROWS_PER_BLOCK))
    return variances


def _compute_shapley_weights(max_path_players: int) -> Floats:
    """Return the matrix of B(a, b + 1) = (a - 1)! b! / (a + b)!, with zeros for a = 0."""
    sizes = np.arange(max_path_players + 1)
    return np.vstack([np.zeros(len(sizes)), beta(sizes[1:, None], sizes + 1)])


@jit_kernel
def _traverse_rows(forest: Forest, plan: TraversalPlan, rows: Integers) -> tuple[Floats, Floats]:
    """Return the values and their sampling variances, each of shape (row_count, player_count)."""
    values = np.zeros((len(rows), forest.player_count))
    variances = np.zeros_like(values)
    half_sums = np.zeros((2, forest.player_count))
    max_fork_count = len(plan.weights)
    forks = _ForkStack(
        np.zeros(forest.player_count, np.int64),
        np.zeros(max_fork_count, np.int64),
        np.zeros(max_fork_count, np.int64),
        np.zeros(max_fork_count),
    )
    for tree, root in enumerate(plan.roots):
        background = plan.background[tree % len(plan.background)]
        paired_count = len(background) - len(background) % 2
        for i in range(len(rows)):
            for index in range(paired_count):
                half = half_sums[(index + 1) // 2 % 2]  # 0, 1, 1, 0, ... cancels a linear trend
                _traverse_pair(forest, root, rows[i], background[index], plan.weights, forks, half)
                if (index + 1) % _BACKGROUND_ROWS_PER_CONTRAST == 0 or index + 1 == paired_count:
                    _accumulate_half_sample_sums(half_sums, values[i], variances[i])
            for unpaired_row in background[paired_count:]:
                _traverse_pair(forest, root, rows[i], unpaired_row, plan.weights, forks, values[i])
    return values, variances


@jit_kernel
def _accumulate_half_sample_sums(half_sums: Floats, values: Floats, variances: Floats) -> None:
    """Move two half-sample sums into `values`: Var(a + b) = E[(a - b)²] if E[a] = E[b]."""
    for player in range(len(values)):
        first, second = half_sums[0, player], half_sums[1, player]
        values[player] += first + second
        variances[player] += (first - second) ** 2
        half_sums[0, player] = half_sums[1, player] = 0.0


@jit_kernel
def _traverse_pair(
    forest: Forest,
    node: int,
    row: Integers,
    background_row: Integers,
    weights: Floats,
    forks: _ForkStack,
    values: Floats,
) -> None:
    """Add the Shapley values of `row` against `background_row` under `node` to `values`.

    A fork's player receives the growth of `total_gain` during its row branch, minus the growth of
    `total_loss` during its background branch. A leaf therefore costs O(1), not O(depth).
    """
    nodes, routes, sources = forest.nodes, forest.routes, forks.sources
    row_fork_count = background_fork_count = 0
    total_gain = total_loss = 0.0
    while True:
        while nodes[node].right != LEAF:
            split = nodes[node]
            is_row_left = is_left_branch(split, routes, row[split.column])
            row_child = node + 1 if is_row_left else split.right
            is_background_left = is_left_branch(split, routes, background_row[split.column])
            background_child = node + 1 if is_background_left else split.right
            if (row_child != background_child) & (sources[split.player] == _UNASSIGNED):
                fork = row_fork_count + background_fork_count
                forks.players[fork] = split.player
                forks.background_children[fork] = background_child
                forks.initial_totals[fork] = total_gain
                sources[split.player] = _FROM_ROW
                row_fork_count += 1
            node = background_child if sources[split.player] == _FROM_BACKGROUND else row_child
        total_gain += forest.values[node] * weights[row_fork_count, background_fork_count]
        total_loss += forest.values[node] * weights[background_fork_count, row_fork_count]

        # Close the forks whose branches are both done.
        fork = row_fork_count + background_fork_count - 1
        while fork >= 0 and sources[forks.players[fork]] == _FROM_BACKGROUND:
            values[forks.players[fork]] -= total_loss - forks.initial_totals[fork]
            sources[forks.players[fork]] = _UNASSIGNED
            background_fork_count -= 1
            fork -= 1
        if fork < 0:
            return

        # Switch the innermost open fork to its background branch.
        values[forks.players[fork]] += total_gain - forks.initial_totals[fork]
        sources[forks.players[fork]] = _FROM_BACKGROUND
        forks.initial_totals[fork] = total_loss
        node = forks.background_children[fork]
        row_fork_count -= 1
        background_fork_count += 1
