"""Conversion of a sum of binned lookup tables, such as an EBM, to a `TreeEnsemble`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explainers.trees.ensemble import LEAF, EnsembleOutput, SplitSemantics, Tree, TreeEnsemble
from explainers.utils.array_types import Floats


class LookupTable(NamedTuple):
    """`scores` has one axis for each of `columns`, and a last one for the outputs.

    On each axis, index 0 is for NaN, and index `i + 1` is for a value with `i` cuts at or below it.
    """

    columns: tuple[int, ...]
    cuts: Sequence[Floats]
    scores: Floats

    def look_up(self, encoded: Floats) -> Floats:
        """Return the scores of the `encoded` rows, of shape (row_count, output_count)."""
        indices = tuple(
            np.where(np.isnan(values), 0, np.searchsorted(cuts, values, "right") + 1)
            for values, cuts in zip(encoded[:, self.columns].T, self.cuts, strict=True)
        )
        return self.scores[indices]


def convert_lookup_tables(tables: Sequence[LookupTable], biases: Floats) -> TreeEnsemble:
    """Return the ensemble with one balanced tree for each table."""
    converted = [_build_tree(table) for table in tables]
    outputs = [
        EnsembleOutput(range(len(tables)), [values[:, index] for _, values in converted], bias)
        for index, bias in enumerate(biases.tolist())
    ]
    return TreeEnsemble([tree for tree, _ in converted], outputs, SplitSemantics(np.float64))


def _build_tree(table: LookupTable) -> tuple[Tree, Floats]:
    """Return the tree and its node values, by halving boxes of bins, one tree level at a time.

    A box is a leaf once its scores are constant. NaN is the lowest bin, so it always goes left.
    """
    axis_count = len(table.columns)
    # `thresholds[axis, i]` separates bin i from bin i + 1.
    thresholds = np.full((axis_count, max(table.scores.shape[:-1])), -np.inf)
    for axis, cuts in enumerate(table.cuts):
        thresholds[axis, 1 : len(cuts) + 1] = np.nextafter(cuts, -np.inf)
    change_counts = [_count_changes(table.scores, axis) for axis in range(axis_count)]
    first = np.zeros((1, axis_count), int)
    last = np.array([table.scores.shape[:-1]]) - 1
    levels = []
    node_count = 0
    while len(first):
        nodes = np.arange(len(first))
        node_count += len(first)
        varies = np.column_stack(
            [
                counts[last[:, axis]] > counts[first[:, axis]]
                for axis, counts in enumerate(change_counts)
            ]
        )
        is_split = varies.any(axis=1)
        axes = varies.argmax(axis=1)
        middles = (first[nodes, axes] + last[nodes, axes]) // 2
        left = np.where(is_split, node_count + np.cumsum(is_split) - 1, LEAF)
        right = np.where(is_split, left + is_split.sum(), LEAF)
        values = table.scores[tuple(first.T)]
        levels.append(
            (left, right, np.take(table.columns, axes), thresholds[axes, middles], values)
        )
        left_last, right_first = last.copy(), first.copy()
        left_last[nodes, axes] = middles
        right_first[nodes, axes] = middles + 1
        first = np.vstack([first[is_split], right_first[is_split]])
        last = np.vstack([left_last[is_split], last[is_split]])
    left, right, columns, node_thresholds, values = map(np.concatenate, zip(*levels, strict=True))
    return Tree(left, right, columns, node_thresholds, np.ones(node_count, bool), {}), values


def _count_changes(scores: Floats, axis: int) -> Floats:
    """Return, for each bin on `axis`, how many bins up to it differ from their predecessor."""
    slices = np.moveaxis(scores, axis, 0).reshape(scores.shape[axis], -1)
    return np.cumsum([0, *(slices[1:] != slices[:-1]).any(axis=1)])
