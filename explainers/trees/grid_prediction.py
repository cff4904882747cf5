"""Margins of many rows while one or two sets of players vary over a grid, for PDP and ICE.

All rows descend each tree together. A split on a fixed player partitions the rows; a split on a
varied player partitions the grid points, and the rows take both branches. A leaf therefore adds
its value to rectangles of grid points, which are accumulated in a two-dimensional difference
array and integrated once at the end.
"""

from typing import Any, NamedTuple

import numpy as np

from explainers.trees.ensemble import LEAF
from explainers.trees.forest import NO_INDEX, Forest, is_left_branch
from explainers.trees.jit import jit_kernel
from explainers.utils.array_types import Booleans, Floats, Integers


class CodeGrid(NamedTuple):
    """A two-dimensional grid of bin codes. An unused axis has one point."""

    player_axes: Integers  # by player: axis 0, axis 1, or NO_INDEX to keep each row's value
    axis_codes: tuple[Integers, Integers]  # each of shape (column_count, point_count)


def predict_forest_margins(forest: Forest, codes: Integers) -> Floats:
    """Return the margin of each row of `codes`, which has shape (column_count, row_count)."""
    unused_axis = np.zeros((len(codes), 1), codes.dtype)
    grid = CodeGrid(np.full(forest.player_count, NO_INDEX), (unused_axis, unused_axis))
    return predict_forest_on_grid(forest, codes, grid)[:, 0, 0]


@jit_kernel
def predict_forest_on_grid(forest: Forest, codes: Integers, grid: CodeGrid) -> Floats:
    """Return the margins, of shape (row_count, first_axis_size, second_axis_size)."""
    row_count = codes.shape[1]
    first_size, second_size = grid.axis_codes[0].shape[1], grid.axis_codes[1].shape[1]
    differences = np.zeros((row_count, first_size, second_size))
    constants = np.full(row_count, forest.bias)  # the sum of the leaves that ignore the grid
    rows = np.arange(row_count).astype(np.uint32)
    scratch = np.empty(row_count, np.uint32)
    # [level, axis, point]: whether the point follows the path through `level` varied splits.
    is_active = np.ones((forest.max_depth + 1, 2, max(first_size, second_size) + 1), np.bool_)
    is_active[:, 0, first_size:] = False
    is_active[:, 1, second_size:] = False
    stack = np.empty((forest.max_depth + 2, 4), np.int64)

    for root in forest.roots:
        size = _push_node(stack, 0, root, 0, row_count, 0)
        while size:
            size -= 1
            node, start, stop, level = stack[size]
            record = forest.nodes[node]
            if level and not _filter_active_points(forest, grid, node, is_active, level):
                continue
            if record.right == LEAF and level:
                _add_leaf_differences(
                    differences, rows[start:stop], is_active[level], forest.values[node]
                )
            elif record.right == LEAF:
                for row in rows[start:stop]:
                    constants[row] += forest.values[node]
            elif grid.player_axes[record.player] != NO_INDEX:
                size = _push_node(stack, size, record.right, start, stop, level + 1)
                size = _push_node(stack, size, node + 1, start, stop, level + 1)
            else:
                left_count = _partition_rows(
                    record, forest.routes, codes[record.column], rows[start:stop], scratch
                )
                size = _push_node(stack, size, record.right, start + left_count, stop, level)
                size = _push_node(stack, size, node + 1, start, start + left_count, level)

    for row in range(row_count):
        differences[row, 0, 0] += constants[row]
        integrate_differences(differences[row])
    return differences


@jit_kernel
def integrate_differences(differences: Floats) -> None:
    """Replace a two-dimensional difference array by its prefix sums along both axes."""
    for i in range(differences.shape[0]):
        row_sum = 0.0
        for j in range(differences.shape[1]):
            row_sum += differences[i, j]
            differences[i, j] = row_sum + (differences[i - 1, j] if i else 0.0)


@jit_kernel
def _push_node(stack: Integers, size: int, node: int, start: int, stop: int, level: int) -> int:
    """Push `node` unless its row range is empty, and return the new stack size."""
    stack[size, 0] = node
    stack[size, 1] = start
    stack[size, 2] = stop
    stack[size, 3] = level
    return size + (start < stop)


@jit_kernel
def _filter_active_points(
    forest: Forest, grid: CodeGrid, node: int, is_active: Booleans, level: int
) -> bool:
    """Set `is_active[level]` to the points that reach `node`, and return whether there are any."""
    parent = forest.nodes[node].parent
    split = forest.nodes[parent]
    axis = grid.player_axes[split.player]
    if axis == NO_INDEX:
        return True
    for point in range(is_active.shape[2]):
        is_active[level, 1 - axis, point] = is_active[level - 1, 1 - axis, point]
    has_points = False
    for point, code in enumerate(grid.axis_codes[axis][split.column]):
        reaches_node = is_left_branch(split, forest.routes, code) == (node == parent + 1)
        is_active[level, axis, point] = is_active[level - 1, axis, point] & reaches_node
        has_points |= is_active[level, axis, point]
    return has_points


@jit_kernel
def _partition_rows(
    split: Any, routes: Booleans, column_codes: Integers, rows: Integers, scratch: Integers
) -> int:
    """Move the `rows` that go left to the front, without branching, and return their count."""
    left_count = right_count = np.uint64(0)
    for row in rows:
        is_left = np.uint64(is_left_branch(split, routes, column_codes[row]))
        rows[left_count] = row
        scratch[right_count] = row
        left_count = left_count + is_left
        right_count = right_count + np.uint64(1) - is_left
    for index in range(right_count):
        rows[left_count + index] = scratch[index]
    return np.int64(left_count)  # type: ignore[return-value]


@jit_kernel
def _add_leaf_differences(
    differences: Floats, rows: Integers, is_active: Booleans, value: float
) -> None:
    """Add `value` at the active points of `rows`.

    The mixed difference of an outer product is the outer product of its factors' differences.
    """
    for i in range(differences.shape[1]):
        first_delta = is_active[0, i] - np.int64(i > 0 and is_active[0, i - 1])
        if first_delta == 0:
            continue
        for j in range(differences.shape[2]):
            second_delta = is_active[1, j] - np.int64(j > 0 and is_active[1, j - 1])
            if second_delta:
                for row in rows:
                    differences[row, i, j] += first_delta * second_delta * value
