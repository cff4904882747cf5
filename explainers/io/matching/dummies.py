"""Reconstruction of `pd.get_dummies` for a model that was fitted on dummy columns."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.settings import ParseOptions
from explainers.io.column_names import find_columns, normalize_column_name
from explainers.io.table_files.number_parsing import MISSING_TOKENS
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.models.transform_steps import ColumnMapping, build_mapping_step, prepend_steps
from explainers.utils.array_types import Integers
from explainers.utils.i18n import translate
from explainers.utils.normalization import ValueMatcher, normalize_text, normalize_value
from explainers.utils.quoting import format_quoted_list

_SEPARATOR = re.compile(r"__|::|==|\s[-=:]\s|:\s|[_\s.=:|/#~-]")
_DUMMY_NA = "nan"
_MAX_CATEGORY_COUNT = 5000  # a column with more distinct values is not categorical


@dataclass(frozen=True)
class _DummyEncoder:
    """One-hot encoder of `column`. `levels` maps each dummy's name to its level."""

    column: str
    levels: dict[str, str]

    def __repr__(self) -> str:
        # This text is hashed into the model's digest, which stored records hold. Do not change it.
        return f"_Dummies(column={self.column!r}, levels={self.levels!r})"

    def find_level_indices(self, values: Sequence[Any]) -> list[int]:
        """Return the dummy index of each value, or -1 if it has no dummy."""
        levels = list(self.levels.values())
        matcher = ValueMatcher(levels)
        index_by_level = {level: index for index, level in enumerate(levels)}
        # LightGBM and ONNX replace punctuation with underscores, which is usable if unambiguous.
        sanitized_levels = [
            (_sanitize_name(level), index) for index, level in enumerate(levels) if "_" in level
        ]
        index_by_sanitized_level = dict(sanitized_levels)
        if len(index_by_sanitized_level) < len(sanitized_levels):
            index_by_sanitized_level = {}

        def find_index(value: Any) -> int:
            level = matcher.find_match(value)
            if level is None:
                return index_by_sanitized_level.get(_sanitize_name(value), -1)
            return index_by_level[level]

        return list(map(find_index, values))

    def find_cell_indices(self, column: pd.Series) -> Integers:
        """Return the dummy index of each cell of `column`, or -1 if it has no dummy."""
        codes, unique_values = pd.factorize(column)
        return np.array(self.find_level_indices([*unique_values.tolist(), _DUMMY_NA]))[codes]

    def __call__(self, frame: pd.DataFrame) -> Any:
        """Return the dummies. A value without one, such as a dropped first level, is all zeros."""
        level_indices = self.find_cell_indices(frame.iloc[:, 0])
        return (level_indices[:, None] == np.arange(len(self.levels))).astype(np.uint8)


def prepend_dummy_encoder(model: Model, frame: pd.DataFrame, options: ParseOptions) -> Model:
    """Return `model` with a step that derives its missing dummy inputs from `frame`'s columns."""
    names = [model_input.name for model_input in model.inputs if model_input.name is not None]
    matches = find_columns(names, list(frame.columns)) | options.columns
    missing_names = [name for name in names if name not in matches]
    if not missing_names or not frame.columns.is_unique:
        return model
    candidates = frame[frame.columns.difference(list(matches.values()), sort=False)]
    mappings = [
        ColumnMapping((source_input,), tuple(encoder.levels), encoder)
        for source_input, encoder in infer_dummy_sources(missing_names, candidates)
    ]
    if not mappings:
        return model
    note = format_dummies_note([str(mapping.inputs[0].name) for mapping in mappings])
    encoders = [mapping.transform for mapping in mappings]
    return prepend_steps([build_mapping_step(model.inputs, mappings)], model, note, encoders)


def infer_dummy_sources(
    dummy_names: list[str], frame: pd.DataFrame
) -> list[tuple[ModelInput, _DummyEncoder]]:
    """Return the input and the encoder of each column of `frame` that has any of `dummy_names`."""
    values_by_column = {
        column: values
        for column in frame.columns
        if len(values := frame[column].dropna().unique()) <= _MAX_CATEGORY_COUNT
    }
    return [
        (source_input, encoder)
        for encoder in _infer_dummy_encoders(dummy_names, values_by_column)
        if (source_input := _build_source_input(encoder, values_by_column[encoder.column].tolist()))
    ]


def has_dummy_prefix(dummy_names: list[str], column: str) -> bool:
    """Return whether `column` is the prefix of one of `dummy_names`."""
    return _normalize_prefix(column) in {
        _normalize_prefix(prefix) for name in dummy_names for prefix, _ in _iter_prefix_splits(name)
    }


def format_dummies_note(columns: list[str]) -> str:
    """Return the note that the dummies of `columns` are made for the model."""
    return translate(
        "The model reads dummies of {columns}. They are made as pd.get_dummies makes them, and "
        "explained as those columns. A value without a dummy counts as the dropped first level.",
        columns=format_quoted_list(columns),
    )


def _normalize_prefix(prefix: str) -> str:
    return normalize_column_name(_sanitize_name(prefix))


def _infer_dummy_encoders(
    dummy_names: list[str], values_by_column: dict[str, Any]
) -> list[_DummyEncoder]:
    """Assign each dummy name to a column that contains its level, or else to the longest prefix."""
    column_by_prefix = {_normalize_prefix(column): column for column in values_by_column}
    levels_in_table = {
        column: set(map(_sanitize_name, values)) for column, values in values_by_column.items()
    }

    def rank_candidate(candidate: tuple[str, str]) -> tuple[bool, int]:
        column, level = candidate
        return _sanitize_name(level) in levels_in_table[column], len(column)

    levels_by_column: dict[str, dict[str, str]] = defaultdict(dict)
    for name in dummy_names:
        candidates = [
            (column_by_prefix[key], level)
            for prefix, level in _iter_prefix_splits(name)
            if (key := _normalize_prefix(prefix)) in column_by_prefix
        ]
        if not candidates:  # the dummies of a Series have no prefix
            key = _sanitize_name(name)
            candidates = [
                (column, name) for column in levels_in_table if key in levels_in_table[column]
            ]
            if len(candidates) != 1 or not isinstance(normalize_value(name), str):
                continue
        column, level = max(candidates, key=rank_candidate)
        levels_by_column[column][name] = level
    return [_DummyEncoder(column, levels) for column, levels in levels_by_column.items()]


def _build_source_input(encoder: _DummyEncoder, values: list[Any]) -> ModelInput | None:
    """Return the encoder's input with the training categories, or None if `values` do not fit."""
    levels = list(encoder.levels.values())
    value_by_index = {}
    unmatched = []
    for value, index in zip(values, encoder.find_level_indices(values), strict=True):
        if index >= 0:
            value_by_index[index] = value
        elif normalize_text(str(value)) not in MISSING_TOKENS:
            unmatched.append(value)
    is_numeric = not any(isinstance(normalize_value(value), str) for value in unmatched)
    if len(unmatched) > max(1, len(value_by_index)) and (is_numeric or not value_by_index):
        return None  # such as `age_2` beside `age`, or `sex_male` beside M and F
    has_text_levels = isinstance(normalize_value(levels[0]), str)
    if unmatched and is_numeric and not value_by_index and has_text_levels:
        return None  # `income_log` beside a single income

    categories = [
        str(value_by_index.get(index, level)).strip()
        for index, level in enumerate(levels)
        if level != _DUMMY_NA
    ]
    if len(unmatched) == 1:  # the level that drop_first removed
        categories.append(str(unmatched[0]).strip())
    if not all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", category) for category in categories):
        return ModelInput(encoder.column, "category", tuple(sorted(set(categories))))
    numbers = np.array(list(map(normalize_value, categories)), float).tolist()
    numeric_categories = {int(number) if number % 1 == 0 else number for number in numbers}
    return ModelInput(encoder.column, "category", tuple(sorted(numeric_categories)))


def _iter_prefix_splits(name: str) -> Iterator[tuple[str, str]]:
    """Yield (prefix, level) for each separator in `name`."""
    for match in _SEPARATOR.finditer(name):
        yield name[: match.start()], name[match.end() :]


def _sanitize_name(value: object) -> str:
    """Return `value` as text, with an underscore for each space or punctuation mark."""
    return re.sub(r"\W", "_", str(value).strip()).lstrip("_")
