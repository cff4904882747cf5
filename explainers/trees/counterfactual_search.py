"""Exact counterfactual search for one row: enumerate feature subsets by increasing size.

The budget counts operations, not time, so the result is the same on every machine.
"""

from typing import NamedTuple

import numpy as np

from explainers.trees.branch_and_bound import INCUMBENT_DTYPE, SearchState, search_feature_subset
from explainers.trees.forest import NO_INDEX
from explainers.trees.jit import jit_kernel
from explainers.trees.reachable_leaves import (
    LeafConditions,
    MarginGoal,
    MoveTable,
    SearchForest,
    compute_goal_score,
    compute_leaf_conditions,
    find_reachable_leaves,
    get_goal_direction,
    predict_from_bins,
)
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers

_PADDING_RANK = np.iinfo(np.int32).max


class MoveSearchResult(NamedTuple):
    """The best solution, if any, and whether the search completed within its budget."""

    move_indices: Integers | None  # by feature; NO_INDEX for one that does not move
    is_exhaustive: bool


class _RankedLeaves(NamedTuple):
    """The reachable leaves, with features identified by their rank in the search order."""

    records: np.ndarray
    required_ranks: Integers  # by leaf, ascending, padded with _PADDING_RANK
    features: Integers  # by rank


def find_optimal_moves(
    trees: SearchForest,
    moves: MoveTable,
    goal: MarginGoal,
    max_moves: int,
    budget: int,
    find_closest: bool = False,
) -> MoveSearchResult:
    """Return the cheapest set of at most `max_moves` moves that meets `goal`.

    With `find_closest`, return the set with the highest score instead. `budget` limits the work,
    in units of about one leaf visit.
    """
    factual_margins = predict_from_bins(trees, moves.factual_bins)
    min_score = goal.min_score
    if find_closest:
        min_score = compute_goal_score(goal, factual_margins) + 1e-12
    incumbent = np.array([(np.inf, min_score, budget)], INCUMBENT_DTYPE)[0]
    best_moves = np.full(len(moves.factual_bins), NO_INDEX)
    state = SearchState(trees, moves, goal, find_closest, factual_margins, incumbent, best_moves)
    movable_count = int(np.count_nonzero(moves.move_counts))
    for subset_size in range(1, min(max_moves, movable_count) + 1):
        ranked = _rank_features(state, subset_size)
        conditions = compute_leaf_conditions(trees, moves, ranked.records)
        _search_subsets(state, ranked, conditions, subset_size)
        progress.report_fraction(subset_size / max_moves)
    has_solution = (best_moves != NO_INDEX).any()
    return MoveSearchResult(best_moves if has_solution else None, bool(incumbent["budget"] > 0))


def _rank_features(state: SearchState, subset_size: int) -> _RankedLeaves:
    """Rank the features by their leaves' gain per cost, dropping those that no leaf requires."""
    feature_count = len(state.best_moves)
    records, required_features = find_reachable_leaves(
        state.trees, state.moves, state.goal, subset_size, state.incumbent["cost"]
    )
    leaves, slots = np.nonzero(required_features != NO_INDEX)
    costs = records["cost"][leaves]
    smoothed_costs = costs + costs.sum() / max(1, len(costs)) / 4 + 1e-12
    ratios = records["gain"][leaves].clip(0) / smoothed_costs
    # The offset keeps the priority of every required feature nonzero.
    priorities = np.bincount(required_features[leaves, slots], ratios + 1e-300, feature_count)
    features = np.argsort(-priorities, kind="stable")[: np.count_nonzero(priorities)]
    ranks = np.full(feature_count + 1, _PADDING_RANK, np.int32)  # NO_INDEX selects the last entry
    ranks[features] = np.arange(len(features))
    required_ranks = np.sort(ranks[required_features], axis=1)
    padding = np.full(len(required_ranks), ranks[NO_INDEX])
    return _RankedLeaves(records, np.column_stack([required_ranks, padding]), features)


@jit_kernel
def _search_subsets(
    state: SearchState, ranked: _RankedLeaves, conditions: LeafConditions, subset_size: int
) -> None:
    """Search every subset of `subset_size` features, depth first, adding one feature per level.

    `leaves[level]` are the leaves that a completion of the current subset could still reach, and
    `match_counts[level]` says how many of each one's required features are in the subset.
    """
    leaf_count, feature_count = len(ranked.records), len(ranked.features)
    leaves = np.empty((subset_size + 1, leaf_count), np.int32)
    match_counts = np.zeros((subset_size + 1, leaf_count), np.int32)
    lengths = np.full(subset_size + 1, leaf_count)
    ranks = np.full(subset_size, NO_INDEX)
    subset = np.empty(subset_size, np.int64)
    best_margins = np.empty((feature_count, len(state.factual_margins)))
    for leaf in range(leaf_count):
        leaves[0, leaf] = leaf

    level = 0
    while level >= 0 and state.incumbent.budget > 0:
        level_leaves = leaves[level, : lengths[level]]
        is_last_level = level == subset_size - 1
        is_new_level = ranks[level] == (ranks[level - 1] if level else NO_INDEX)
        if is_last_level and is_new_level:
            _bound_by_last_feature(state, ranked, level_leaves, match_counts[level], best_margins)
        ranks[level] += 1
        rank = ranks[level]
        if rank + subset_size - level > feature_count:
            level -= 1
            continue
        subset[level] = ranked.features[rank]
        min_score = state.incumbent.min_score
        if is_last_level and compute_goal_score(state.goal, best_margins[rank]) <= min_score:
            continue
        state.incumbent.budget -= len(level_leaves) // 2
        lengths[level + 1] = _filter_leaves(
            ranked, leaves, match_counts, lengths[level], level, rank, state.incumbent.cost
        )
        if is_last_level:
            subset_leaves = leaves[subset_size, : lengths[subset_size]]
            search_feature_subset(state, subset, conditions, subset_leaves)
        else:
            level += 1
            ranks[level] = rank


@jit_kernel
def _filter_leaves(
    ranked: _RankedLeaves,
    leaves: Integers,
    match_counts: Integers,
    length: int,
    level: int,
    rank: int,
    max_cost: float,
) -> int:
    """Fill in `level + 1` after adding the feature `rank`, and return its number of leaves."""
    remaining_levels = len(leaves) - level - 2
    kept_count = 0
    for i in range(length):
        leaf, match_count = leaves[level, i], match_counts[level, i]
        needs_skipped_feature = ranked.required_ranks[leaf, match_count] < rank
        match_count += ranked.required_ranks[leaf, match_count] == rank
        can_complete = ranked.required_ranks[leaf, match_count + remaining_levels] == _PADDING_RANK
        is_affordable = ranked.records[leaf].cost < max_cost
        leaves[level + 1, kept_count] = leaf
        match_counts[level + 1, kept_count] = match_count
        kept_count += can_complete & (not needs_skipped_feature) & is_affordable
    return kept_count


@jit_kernel
def _bound_by_last_feature(
    state: SearchState,
    ranked: _RankedLeaves,
    leaves: Integers,
    match_counts: Integers,
    best_margins: Floats,
) -> None:
    """Write to `best_margins[rank]` the margins if `rank` completes the subset, for every rank.

    Each tree takes its best leaf: the best that needs no further feature (`base_gain`), or the
    best that needs exactly `rank`, whichever is higher.
    """
    records, required_ranks = ranked.records, ranked.required_ranks
    base_margins = state.factual_margins.copy()
    rank_gains = np.zeros(len(best_margins))
    best_margins[:] = 0.0
    state.incumbent.budget -= len(leaves)
    tree_start = 0
    base_gain = 0.0
    for i, leaf in enumerate(leaves):
        tree = records[leaf].tree
        missing_rank = required_ranks[leaf, match_counts[i]]
        if missing_rank == _PADDING_RANK:
            base_gain = max(base_gain, records[leaf].gain)
        else:
            rank_gains[missing_rank] = max(rank_gains[missing_rank], records[leaf].gain)
        if i + 1 < len(leaves) and records[leaves[i + 1]].tree == tree:
            continue
        output = state.trees.output_indices[tree]
        direction = get_goal_direction(state.goal, output)
        base_margins[output] += direction * base_gain
        for j in range(tree_start, i + 1):
            last_rank = required_ranks[leaves[j], match_counts[j]]
            if last_rank != _PADDING_RANK:
                extra_gain = max(0.0, rank_gains[last_rank] - base_gain)
                best_margins[last_rank, output] += direction * extra_gain
                rank_gains[last_rank] = 0.0
        tree_start = i + 1
        base_gain = 0.0
    for rank in range(len(best_margins)):
        for output in range(len(base_margins)):
            best_margins[rank, output] += base_margins[output]
