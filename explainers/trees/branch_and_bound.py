"""Branch and bound over the moves of one subset of features, all of which must move.

A *box* holds a half-open range of moves for each feature of the subset. It is pruned if its
cheapest corner costs as much as the incumbent, or if the goal is missed even when every tree
takes its best leaf that intersects the box.
"""

from typing import Any, NamedTuple

import numpy as np

from explainers.trees.forest import NO_INDEX
from explainers.trees.jit import jit_kernel
from explainers.trees.reachable_leaves import (
    LeafConditions,
    MarginGoal,
    MoveTable,
    SearchForest,
    compute_goal_score,
    get_cheapest_move,
    get_goal_direction,
    get_min_move_cost,
    predict_from_bins,
)
from explainers.utils.array_types import Floats, Integers

# A new solution lowers `cost` or, with `find_closest`, raises `min_score`. `budget` is the
# remaining work, in units of about one leaf visit.
INCUMBENT_DTYPE = np.dtype([("cost", np.float64), ("min_score", np.float64), ("budget", np.int64)])

_WORK_PER_BOX = 30
_WORK_PER_TREE = 6
_UNBOUNDED = np.iinfo(np.int32).max


class SearchState(NamedTuple):
    """The search problem, and the best solution found so far."""

    trees: SearchForest
    moves: MoveTable
    goal: MarginGoal
    find_closest: bool
    factual_margins: Floats
    incumbent: Any  # one mutable INCUMBENT_DTYPE record
    best_moves: Integers  # by feature: the incumbent's move, or NO_INDEX


class _LeafBoxes(NamedTuple):
    """The leaves as boxes, ordered by tree. A leaf whose condition has gaps is several boxes."""

    trees: Integers
    gains: Floats
    bounds: Integers  # [leaf box, index in the subset, start or stop]


@jit_kernel
def search_feature_subset(
    state: SearchState, features: Integers, conditions: LeafConditions, leaves: Integers
) -> None:
    """Update `state` with the best solution that moves exactly `features`.

    `leaves` are the indices in `conditions` of the leaves that these features can reach.
    """
    leaf_boxes = _build_leaf_boxes(state, features, conditions, leaves)
    moves = state.moves
    leaf_box_count = len(leaf_boxes.gains)
    output_count = len(state.factual_margins)
    capacity = 2 + len(features) * (2 + int(np.log2(moves.bins.shape[1])))
    # A stack of boxes. Each has the leaf boxes that intersected its parent, as a range of
    # `active`, and the margins summed over the trees that are constant on its parent.
    boxes = np.empty((capacity, len(features), 2), np.int64)
    active_ranges = np.empty((capacity, 2), np.int64)
    fixed_margins = np.empty((capacity, output_count))
    active = np.empty(leaf_box_count * (capacity + 1), np.int32)
    best_margins = np.empty(output_count)
    split_weights = np.empty(len(features))
    for leaf_box in range(leaf_box_count):
        active[leaf_box] = leaf_box
    for axis, feature in enumerate(features):
        boxes[0, axis, 0], boxes[0, axis, 1] = 0, moves.move_counts[feature]
    active_ranges[0, 0], active_ranges[0, 1] = 0, leaf_box_count
    for output in range(output_count):
        fixed_margins[0, output] = state.factual_margins[output]

    top = 0
    while top >= 0 and state.incumbent.budget > 0:
        box = boxes[top]
        start, stop = active_ranges[top]
        state.incumbent.budget -= _WORK_PER_BOX + stop - start
        cost = _shrink_to_max_cost(moves, features, box, state.incumbent.cost)
        if cost >= state.incumbent.cost:
            top -= 1
            continue
        active_count = _bound_margins(
            state,
            leaf_boxes,
            box,
            active[start:stop],
            active[stop:],
            fixed_margins[top],
            best_margins,
            split_weights,
        )
        score = compute_goal_score(state.goal, best_margins)
        is_constant = active_count == 0
        is_too_high = is_constant and score >= state.goal.max_score
        is_pruned = score <= state.incumbent.min_score or is_too_high
        if is_pruned or (is_constant and _update_incumbent(state, features, box, cost, score)):
            top -= 1
            continue
        active_ranges[top, 0], active_ranges[top, 1] = stop, stop + active_count
        top = _bisect_box(moves, features, split_weights, boxes, active_ranges, fixed_margins, top)


@jit_kernel
def _build_leaf_boxes(
    state: SearchState, features: Integers, conditions: LeafConditions, leaves: Integers
) -> _LeafBoxes:
    """Return `leaves` as boxes, omitting trees in which only the factual leaf is reachable."""
    records = conditions.records
    axis_count = len(features)
    feature_axes = np.full(len(state.best_moves), NO_INDEX)
    feature_axes[features] = np.arange(axis_count)
    capacity = 0
    for leaf in leaves:
        capacity += _count_leaf_boxes(conditions, leaf, feature_axes) if conditions.has_gaps else 1
    trees = np.empty(capacity, np.int32)
    gains = np.empty(capacity)
    bounds = np.empty((capacity, axis_count, 2), np.int32)

    box_count = 0
    for i, leaf in enumerate(leaves):
        tree = records[leaf].tree
        is_first_in_tree = i == 0 or records[leaves[i - 1]].tree != tree
        if is_first_in_tree and (i + 1 == len(leaves) or records[leaves[i + 1]].tree != tree):
            continue
        first_box = box_count
        for axis in range(axis_count):
            bounds[first_box, axis, 0], bounds[first_box, axis, 1] = 0, _UNBOUNDED
        # A feature's first interval narrows `first_box:source_stop`; each later one copies them.
        box_count = source_stop = first_box + 1
        for index in range(conditions.offsets[leaf], conditions.offsets[leaf + 1]):
            interval = conditions.intervals[index]
            axis = feature_axes[interval.feature]
            if axis == NO_INDEX:
                continue
            source_stop = source_stop if interval.is_after_gap else box_count
            for source in range(first_box, source_stop):
                target = source
                if interval.is_after_gap:
                    target = box_count
                    _copy_box(bounds, source, target)
                    box_count += 1
                bounds[target, axis, 0], bounds[target, axis, 1] = interval.start, interval.stop
        for leaf_box in range(first_box, box_count):
            trees[leaf_box], gains[leaf_box] = tree, records[leaf].gain
    state.incumbent.budget -= axis_count * box_count
    return _LeafBoxes(trees[:box_count], gains[:box_count], bounds)


@jit_kernel
def _count_leaf_boxes(conditions: LeafConditions, leaf: int, feature_axes: Integers) -> int:
    """Return the product of the leaf's interval counts over the features of the subset."""
    box_count = source_count = 1
    for index in range(conditions.offsets[leaf], conditions.offsets[leaf + 1]):
        interval = conditions.intervals[index]
        if feature_axes[interval.feature] == NO_INDEX:
            continue
        if interval.is_after_gap:
            box_count += source_count
        else:
            source_count = box_count
    return box_count


@jit_kernel
def _copy_box(boxes: Integers, source: int, target: int) -> None:
    for axis in range(boxes.shape[1]):
        boxes[target, axis, 0] = boxes[source, axis, 0]
        boxes[target, axis, 1] = boxes[source, axis, 1]


@jit_kernel
def _shrink_to_max_cost(
    moves: MoveTable, features: Integers, box: Integers, max_cost: float
) -> float:
    """Remove from `box` the moves that would reach `max_cost`, and return its minimum cost."""
    min_cost = 0.0
    for axis, feature in enumerate(features):
        min_cost += get_min_move_cost(moves, feature, box[axis, 0], box[axis, 1])
    for axis, feature in enumerate(features):
        cheapest = get_cheapest_move(moves, feature, box[axis, 0], box[axis, 1])
        limit = max_cost - min_cost + moves.costs[feature, cheapest]
        box[axis, 0] = _find_farthest_move(moves.costs[feature], cheapest, box[axis, 0] - 1, limit)
        box[axis, 1] = _find_farthest_move(moves.costs[feature], cheapest, box[axis, 1], limit) + 1
    return min_cost


@jit_kernel
def _find_farthest_move(costs: Floats, inside: int, outside: int, max_cost: float) -> int:
    """Bisect for the last move from `inside` toward `outside` (exclusive) below `max_cost`."""
    while abs(outside - inside) > 1:
        middle = (inside + outside) // 2
        if costs[middle] < max_cost:
            inside = middle
        else:
            outside = middle
    return inside


@jit_kernel
def _bound_margins(
    state: SearchState,
    leaf_boxes: _LeafBoxes,
    box: Integers,
    parent_active: Integers,
    active: Integers,
    fixed_margins: Floats,
    best_margins: Floats,
    split_weights: Floats,
) -> int:
    """Write to `best_margins` the margins if every tree took its best leaf that intersects `box`.

    A tree with one intersecting leaf box is added to `fixed_margins`. The intersecting leaf boxes
    of the other trees are written to `active`, and their count is returned. `split_weights` sums,
    by axis, the gain deficits of those that have a boundary inside `box`.
    """
    bounds = leaf_boxes.bounds
    active_count = i = 0
    best_margins[:] = 0.0
    split_weights[:] = 0.0
    while i < len(parent_active):
        tree = leaf_boxes.trees[parent_active[i]]
        tree_start = active_count
        max_gain = -np.inf
        while i < len(parent_active) and leaf_boxes.trees[parent_active[i]] == tree:
            leaf_box = parent_active[i]
            intersects = True
            for axis in range(len(box)):
                start, stop = bounds[leaf_box, axis, 0], bounds[leaf_box, axis, 1]
                intersects &= max(start, box[axis, 0]) < min(stop, box[axis, 1])
            active[active_count] = leaf_box
            active_count += intersects
            max_gain = max(max_gain, leaf_boxes.gains[leaf_box] if intersects else -np.inf)
            i += 1
        output = state.trees.output_indices[tree]
        if active_count == tree_start + 1:
            fixed_margins[output] += get_goal_direction(state.goal, output) * max_gain
            active_count = tree_start
        elif active_count > tree_start:
            best_margins[output] += get_goal_direction(state.goal, output) * max_gain
            for leaf_box in active[tree_start:active_count]:
                for axis in range(len(box)):
                    start, stop = bounds[leaf_box, axis, 0], bounds[leaf_box, axis, 1]
                    has_boundary = (start > box[axis, 0]) | (stop < box[axis, 1])
                    split_weights[axis] += has_boundary * (max_gain - leaf_boxes.gains[leaf_box])
    for output in range(len(best_margins)):
        best_margins[output] += fixed_margins[output]
    return active_count


@jit_kernel
def _bisect_box(
    moves: MoveTable,
    features: Integers,
    split_weights: Floats,
    boxes: Integers,
    active_ranges: Integers,
    fixed_margins: Floats,
    top: int,
) -> int:
    """Replace the top box by its halves, the cheaper on top, or pop it if it is a single point.

    Returns the new index of the top of the stack.
    """
    split_axis = NO_INDEX
    max_weight = 0.0
    for axis in range(len(features)):
        width = boxes[top, axis, 1] - boxes[top, axis, 0]
        weight = split_weights[axis] + 1e-15 * width  # the width breaks ties
        if width > 1 and weight > max_weight:
            split_axis, max_weight = axis, weight
    if split_axis == NO_INDEX:
        return top - 1
    _copy_box(boxes, top, top + 1)
    active_ranges[top + 1, 0] = active_ranges[top, 0]
    active_ranges[top + 1, 1] = active_ranges[top, 1]
    for output in range(fixed_margins.shape[1]):
        fixed_margins[top + 1, output] = fixed_margins[top, output]
    middle = (boxes[top, split_axis, 0] + boxes[top, split_axis, 1]) // 2
    is_lower_cheaper = moves.cheapest_moves[features[split_axis]] < middle
    lower, upper = (top + 1, top) if is_lower_cheaper else (top, top + 1)
    boxes[lower, split_axis, 1] = boxes[upper, split_axis, 0] = middle
    return top + 1


@jit_kernel
def _update_incumbent(
    state: SearchState, features: Integers, box: Integers, cost: float, score: float
) -> bool:
    """Make the cheapest corner of `box` the incumbent if it is valid, and return whether it is."""
    solution = np.full(len(state.best_moves), NO_INDEX)
    for axis, feature in enumerate(features):
        solution[feature] = get_cheapest_move(state.moves, feature, box[axis, 0], box[axis, 1])
    if state.find_closest:
        state.incumbent.min_score = score + 1e-9 * abs(score)
    elif _is_robust_and_minimal(state, features, solution):
        state.incumbent.cost = cost
    else:
        return False
    for feature, move in enumerate(solution):
        state.best_moves[feature] = move
    return True


@jit_kernel
def _is_robust_and_minimal(state: SearchState, features: Integers, solution: Integers) -> bool:
    """Return whether the goal survives joint and single overshoots, and needs every move."""
    moves = state.moves
    bins = moves.factual_bins.copy()
    for feature in features:
        bins[feature] = moves.overshoot_bins[feature, solution[feature]]
    if not _is_goal_met(state, bins):
        return False
    for feature in features:
        bins[feature] = moves.bins[feature, solution[feature]]
    for feature in features:
        solution_bin = bins[feature]
        overshoot_bin = moves.overshoot_bins[feature, solution[feature]]
        step = 1 if overshoot_bin < solution_bin else -1
        for bin_index in range(overshoot_bin, solution_bin, step):
            bins[feature] = bin_index
            if not _is_goal_met(state, bins):
                return False
        bins[feature] = moves.factual_bins[feature]
        if _is_goal_met(state, bins):
            return False
        bins[feature] = solution_bin
    return True


@jit_kernel
def _is_goal_met(state: SearchState, bins: Integers) -> bool:
    state.incumbent.budget -= _WORK_PER_TREE * len(state.trees.output_indices)
    score = compute_goal_score(state.goal, predict_from_bins(state.trees, bins))
    return state.goal.min_score < score < state.goal.max_score
