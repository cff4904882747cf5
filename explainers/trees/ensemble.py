"""The tree ensemble format to which every library's models are converted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from explainers.utils.array_types import Booleans, Floats, Integers

LEAF = -1


class UnsupportedTreesError(Exception):
    """The model cannot be converted. The message is reported in the result's provenance."""


class Tree(NamedTuple):
    """A binary tree as per-node arrays, with its root at index 0 and `left == LEAF` at leaves.

    A numeric value goes left if it is at most `threshold`. At a node listed in `left_categories`,
    the listed category codes go left and all others go right.
    """

    left: Integers
    right: Integers
    column: Integers
    threshold: Floats
    missing_left: Booleans
    left_categories: Mapping[int, Integers]


class EnsembleOutput(NamedTuple):
    """One margin: `bias` plus one leaf value from each tree in `tree_indices`."""

    tree_indices: Sequence[int]
    values: Sequence[Floats]  # per tree in `tree_indices`, one value per node
    bias: float


@dataclass(frozen=True)
class SplitSemantics:
    """How a library interprets an input value before comparing it with a threshold."""

    dtype: type[np.floating[Any]]
    sparse_fill_value: float = 0.0  # the value of an entry that a sparse matrix does not store
    missing_markers: Mapping[int, float] = field(default_factory=dict)  # by column, besides NaN


@dataclass(frozen=True)
class TreeEnsemble:
    """A model's trees, with one output per class, or one for binary and regression tasks."""

    trees: Sequence[Tree]
    outputs: Sequence[EnsembleOutput]
    split_semantics: SplitSemantics


def group_outputs_by_class(
    values: Sequence[Floats], class_indices: Sequence[int], biases: Iterable[float]
) -> list[EnsembleOutput]:
    """Return the outputs of a booster in which tree `i` belongs to class `class_indices[i]`."""
    outputs = []
    for class_index, bias in enumerate(biases):
        tree_indices = np.flatnonzero(np.equal(class_indices, class_index)).tolist()
        class_values = [values[index] for index in tree_indices]
        outputs.append(EnsembleOutput(tree_indices, class_values, float(bias)))
    return outputs


def decode_bitset(words: Integers) -> Integers:
    """Return the indices of the set bits of 32-bit `words`, least significant bit first."""
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))
