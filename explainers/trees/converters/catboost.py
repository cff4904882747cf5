"""Conversion of CatBoost's binary model to a `TreeEnsemble`.

CatBoost exports exact splits only to a file, so the in-memory FlatBuffer is read instead.
"""

from typing import Any, NamedTuple

import numpy as np

from explainers.trees.ensemble import (
    LEAF,
    EnsembleOutput,
    SplitSemantics,
    Tree,
    TreeEnsemble,
    UnsupportedTreesError,
)
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.i18n import translate

_HEADER_BYTES = 8
_NAN_AS_TRUE = 2

# Field indices in CatBoost's FlatBuffers schema.
_TREES_FIELD = 1
_SPLITS_FIELD = 1
_SIZES_FIELD = 2
_CAT_FEATURES_FIELD = 4
_FLOAT_FEATURES_FIELD = 5
_ONE_HOT_FEATURES_FIELD = 6
_CTR_FEATURES_FIELD = 7
_LEAF_VALUES_FIELD = 8
_STEP_NODES_FIELD = 10
_LEAF_IDS_FIELD = 11
_ESTIMATED_FEATURES_FIELD = 13
_FLOAT_INDEX_FIELD = 2
_BORDERS_FIELD = 3
_NAN_TREATMENT_FIELD = 5
_CAT_INDEX_FIELD = 1
_ONE_HOT_INDEX_FIELD = 0
_ONE_HOT_VALUES_FIELD = 1


class _FlatBufferTable:
    """A FlatBuffers table whose fields are read by index, without code generated from a schema."""

    def __init__(self, buffer: bytes, position: int) -> None:
        # Deferred: a matching environment has this package only beside CatBoost.
        from flatbuffers.table import Table

        self._table = Table(buffer, position)

    def read_scalar(self, field: int, dtype: str) -> int:
        if not (offset := self._get_offset(field)):
            return 0
        return int(np.frombuffer(self._table.Bytes, dtype, 1, self._table.Pos + offset)[0])

    def read_array(self, field: int, dtype: str) -> Any:
        start, count = self._locate_vector(field)
        return np.frombuffer(self._table.Bytes, dtype, count, start)

    def read_table(self, field: int) -> "_FlatBufferTable":
        return self._follow_reference(self._table.Pos + self._get_offset(field))

    def read_tables(self, field: int) -> list["_FlatBufferTable"]:
        start, count = self._locate_vector(field)
        return [self._follow_reference(start + 4 * index) for index in range(count)]

    def _get_offset(self, field: int) -> int:
        """Return the offset of `field` in the table, or 0 if it is absent."""
        return self._table.Offset(4 + 2 * field)

    def _locate_vector(self, field: int) -> tuple[int, int]:
        if not (offset := self._get_offset(field)):
            return 0, 0
        return self._table.Vector(offset), self._table.VectorLen(offset)

    def _follow_reference(self, position: int) -> "_FlatBufferTable":
        return _FlatBufferTable(self._table.Bytes, self._table.Indirect(position))


class _SplitTable(NamedTuple):
    """The model's split conditions: `value > border`, or `value == category`."""

    column: Integers
    border: Floats
    is_missing_false: Booleans
    category: Integers  # -1 for a numeric split


class _TreeLayout(NamedTuple):
    """One tree: each node's condition index, its children, and its row of the leaf values."""

    split: Integers
    false_child: Integers
    true_child: Integers
    value: Integers


def convert_catboost(model_bytes: bytes, scale: float, biases: Floats) -> TreeEnsemble:
    """Convert a serialized model. A category's code is its index among the one-hot values."""
    model = _parse_model(model_bytes)
    if model.read_tables(_CTR_FEATURES_FIELD) or model.read_tables(_ESTIMATED_FEATURES_FIELD):
        raise UnsupportedTreesError(
            translate("This CatBoost model splits on statistics of its categories or texts.")
        )
    splits = _read_splits(model)
    values = model.read_array(_LEAF_VALUES_FIELD, "<f8").reshape(-1, len(biases))
    is_symmetric = not len(model.read_array(_STEP_NODES_FIELD, "<u4"))
    layouts = (
        _read_symmetric_trees(model) if is_symmetric else _read_asymmetric_trees(model, len(biases))
    )
    outputs = [
        EnsembleOutput(
            range(len(layouts)),
            [scale * values[layout.value, output_index] for layout in layouts],
            bias,
        )
        for output_index, bias in enumerate(biases)
    ]
    return TreeEnsemble(
        [_convert_tree(layout, splits) for layout in layouts], outputs, SplitSemantics(np.float32)
    )


def _parse_model(model_bytes: bytes) -> _FlatBufferTable:
    buffer = model_bytes[_HEADER_BYTES:]
    return _FlatBufferTable(buffer, int.from_bytes(buffer[:4], "little")).read_table(_TREES_FIELD)


def _read_splits(model: _FlatBufferTable) -> _SplitTable:
    numeric_splits = [
        (column, border, is_missing_false, -1)
        for feature in model.read_tables(_FLOAT_FEATURES_FIELD)
        for column in [feature.read_scalar(_FLOAT_INDEX_FIELD, "<i4")]
        for is_missing_false in [feature.read_scalar(_NAN_TREATMENT_FIELD, "i1") != _NAN_AS_TRUE]
        for border in feature.read_array(_BORDERS_FIELD, "<f4").tolist()
    ]
    columns = [
        feature.read_scalar(_CAT_INDEX_FIELD, "<i4")
        for feature in model.read_tables(_CAT_FEATURES_FIELD)
    ]
    categorical_splits = [
        (columns[feature.read_scalar(_ONE_HOT_INDEX_FIELD, "<i4")], 0.0, True, code)
        for feature in model.read_tables(_ONE_HOT_FEATURES_FIELD)
        for code in range(len(feature.read_array(_ONE_HOT_VALUES_FIELD, "<i4")))
    ]
    placeholder = (0, 0.0, True, -1)  # leaves index condition 0, even in a model without splits
    return _SplitTable(
        *map(np.array, zip(*numeric_splits, *categorical_splits, placeholder, strict=True))
    )


def _read_symmetric_trees(model: _FlatBufferTable) -> list[_TreeLayout]:
    """Read oblivious trees: one condition per level, the last being the leaf index's top bit."""
    depths = model.read_array(_SIZES_FIELD, "<i4")
    layouts = []
    first_value = 0
    for level_splits in np.split(model.read_array(_SPLITS_FIELD, "<i4"), np.cumsum(depths)[:-1]):
        leaf_count = 2 ** len(level_splits)
        split_nodes, leaf_children = np.arange(leaf_count - 1), np.full(leaf_count, LEAF)
        split = np.repeat(level_splits[::-1], 2 ** np.arange(len(level_splits)))
        layouts.append(
            _TreeLayout(
                split=np.append(split, np.zeros(leaf_count, int)),
                false_child=np.append(2 * split_nodes + 1, leaf_children),
                true_child=np.append(2 * split_nodes + 2, leaf_children),
                value=np.append(np.zeros(leaf_count - 1, int), first_value + np.arange(leaf_count)),
            )
        )
        first_value += leaf_count
    return layouts


def _read_asymmetric_trees(model: _FlatBufferTable, output_count: int) -> list[_TreeLayout]:
    """Read trees whose nodes hold offsets to their children. Offset 0 selects the node's value."""
    boundaries = np.cumsum(model.read_array(_SIZES_FIELD, "<i4"))[:-1]
    fields = (_SPLITS_FIELD, "<i4"), (_STEP_NODES_FIELD, "<2u2"), (_LEAF_IDS_FIELD, "<i4")
    layouts = []
    for split, steps, value in zip(
        *(np.split(model.read_array(*field), boundaries) for field in fields), strict=True
    ):
        count = len(split)  # node i gets a leaf with its value at index `count + i`
        children = np.arange(count)[:, None] + np.where(steps == 0, count, steps.astype(int))
        children[~steps.any(axis=1)] = LEAF
        false_child, true_child = np.vstack([children, np.full((count, 2), LEAF)]).T
        layouts.append(
            _TreeLayout(
                np.tile(split, 2),
                false_child,
                true_child,
                np.tile(value.clip(0) // output_count, 2),
            )
        )
    return layouts


def _convert_tree(layout: _TreeLayout, splits: _SplitTable) -> Tree:
    category = splits.category[layout.split]
    is_categorical = (category >= 0) & (layout.false_child != LEAF)
    return Tree(
        left=np.where(is_categorical, layout.true_child, layout.false_child),
        right=np.where(is_categorical, layout.false_child, layout.true_child),
        column=splits.column[layout.split],
        threshold=splits.border[layout.split],
        missing_left=splits.is_missing_false[layout.split] & ~is_categorical,
        left_categories={int(node): category[[node]] for node in np.flatnonzero(is_categorical)},
    )
