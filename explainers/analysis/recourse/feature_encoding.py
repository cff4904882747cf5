"""The float encoding of columns in a candidate: numbers as they are, categories as indices."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from explainers.backends.sampling import subsample_indices
from explainers.core.dummy_groups import find_dummy_groups
from explainers.core.feature_stats import FeatureStats, get_column_stats, get_feature_stats
from explainers.core.model_data import ModelData, cached_by_background
from explainers.core.settings import Rule
from explainers.core.study import Study
from explainers.utils.array_types import Booleans, Floats
from explainers.utils.i18n import translate

MAX_DISCRETE_VALUES = 12

_ROWS_PER_LEVEL = 30


@dataclass(frozen=True, eq=False)
class FeatureEncoding:
    """One column's encoding and scale. NaN encodes a missing value."""

    name: str
    dtype: Any
    categories: pd.Index | None  # the table's, then any others that the model knows
    observed_values: Floats  # encoded, distinct and ascending
    is_integer: bool
    median_or_mode: float
    std: float  # the unit of cost
    round_step: float

    @property
    def is_categorical(self) -> bool:
        """Whether the values have no order or distance."""
        return self.categories is not None

    @property
    def decimals(self) -> int:
        """The decimals of a proposed value where no rule sets a step: two beyond `round_step`."""
        return max(0, 2 - int(np.floor(np.log10(self.round_step))))

    def encode_value(self, value: Any) -> float:
        """Return `value` as a float; NaN if it is missing or an unknown category."""
        if pd.isna(value):
            return np.nan
        if self.categories is None:
            return float(value)
        for labels in (self.categories, self.categories.astype(str)):
            if len(matches := np.flatnonzero(np.asarray(labels, object) == value)):
                return float(matches[0])
        return np.nan

    def decode_values(self, numbers: Floats) -> Any:
        """Return `numbers` as model input, in the column's dtype if it can represent them."""
        if self.categories is not None:
            indices = np.nan_to_num(numbers, nan=-1).astype(int)
            return self.categories.array.take(indices, allow_fill=bool((indices < 0).any()))
        if self.dtype.kind == "f":
            return numbers.astype(self.dtype)
        return numbers.astype(np.int64) if (numbers == numbers.round()).all() else numbers

    def decode_value(self, number: float) -> Any:
        """Return `number` as a Python value. A float is not narrowed to the column's dtype."""
        if not (self.is_categorical or self.is_integer):
            return float(number)
        value = self.decode_values(np.array([number]))[0]
        value = value.item() if isinstance(value, np.generic) else value
        return (
            int(value)
            if self.is_integer and not self.is_categorical and not np.isnan(value)
            else value
        )


def get_column_encoding(study: Study, name: str) -> FeatureEncoding | None:
    """Return a table column's encoding, or None for a date, text or empty column."""
    if name in study.model_data.rows.columns:
        return get_feature_encodings(study.model_data).get(name)
    return _build_encoding(study.background.table[name], get_column_stats(study, name), ())


@cached_by_background
def get_feature_encodings(model_data: ModelData) -> dict[str, FeatureEncoding]:
    """Return the encoding of each feature that a counterfactual can change."""
    encodings = (
        _build_encoding(
            model_data.rows[name], get_feature_stats(model_data, name), model_input.categories
        )
        for name, model_input in zip(model_data.rows, model_data.model.inputs, strict=True)
        if model_input.kind != "text"
    )
    return {encoding.name: encoding for encoding in encodings if encoding}


def _build_encoding(
    series: pd.Series, stats: FeatureStats, model_categories: tuple[Any, ...]
) -> FeatureEncoding | None:
    if stats.kind == "category" and stats.non_null_count:
        categories = stats.values
        unobserved = [
            value for value in model_categories if value is not None and value not in categories
        ]
        if unobserved:
            categories = pd.Index([*categories, *unobserved])
        observed = np.arange(len(stats.values), dtype=float)
        return FeatureEncoding(series.name, series.dtype, categories, observed, True, 0.0, 1.0, 1.0)
    if stats.kind != "number" or not np.isfinite(stats.values).any():
        return None
    numbers = series.to_numpy(float)
    numbers = numbers[np.isfinite(numbers)]
    observed = stats.values.to_numpy(float)
    std = float(numbers.std()) or abs(float(numbers[0])) or 1.0
    central_range = float(np.ptp(np.quantile(numbers, [0.05, 0.95]))) or std
    step = _round_to_125_series(central_range / 100)
    return FeatureEncoding(
        name=series.name,
        dtype=series.dtype,
        categories=None,
        observed_values=observed[np.isfinite(observed)],
        is_integer=stats.is_integer,
        median_or_mode=float(stats.median_or_mode),
        std=std,
        round_step=max(step, 1.0) if stats.is_integer else step,
    )


def _round_to_125_series(size: float) -> float:
    """Return the value nearest to `size`, on a log scale, among ..., 0.5, 1, 2, 5, 10, ..."""
    exponent = int(np.floor(np.log10(size)))
    steps = [float(f"{mantissa}e{exponent}") for mantissa in (1, 2, 5, 10)]
    return min(steps, key=lambda step: abs(np.log(step / size)))


@dataclass(frozen=True)
class DummySet:
    """The one-hot columns of one variable. `flags` has shape (candidate_count, len(columns))."""

    name: str
    columns: tuple[str, ...]
    may_be_empty: bool  # some rows have none set, as after dropping the first level

    @property
    def rule(self) -> Rule:
        """The implicit one-hot rule. It cannot be disabled, since no real row violates it."""
        return Rule(name=translate("“{column}” has one value", column=self.name))

    def propagate_change(self, flags: Floats, factual: Floats) -> Floats:
        """Return `flags` with the `factual` level cleared wherever another level is set."""
        has_moved = (flags > factual).any(axis=1, keepdims=True)
        return np.where(has_moved & (factual == 1), 0.0, flags)

    def is_valid(self, flags: Floats) -> Booleans:
        """Return a mask of the candidates that encode exactly one level."""
        count = flags.sum(axis=1)
        return (count == 1) | ((count == 0) & self.may_be_empty)


@cached_by_background
def find_dummy_sets(model_data: ModelData) -> dict[str, DummySet]:
    """Return the set of each dummy column, inferred from the table and not from the settings."""
    dummy_sets = (
        DummySet(name, columns, not model_data.rows[list(columns)].any(axis=1).all())
        for name, columns in find_dummy_groups(model_data.rows).items()
    )
    return {column: dummy_set for dummy_set in dummy_sets for column in dummy_set.columns}


def to_binary_encoding(encoding: FeatureEncoding) -> FeatureEncoding:
    """Return a dummy's `encoding` as a category of 0 and 1, so that a change costs 1."""
    observed = np.sort(np.asarray(encoding.decode_values(encoding.observed_values), float))
    categories = pd.Index(np.array([0, 1], encoding.dtype))
    return replace(
        encoding, categories=categories, observed_values=observed, median_or_mode=0.0, std=1.0
    )


@cached_by_background
def compute_dummy_level_predictions(
    model_data: ModelData, output_index: int, columns: tuple[str, ...]
) -> Floats:
    """Return a sample's mean output with each of `columns` set, and last with none set."""
    row_indices = subsample_indices(np.arange(len(model_data.rows)), _ROWS_PER_LEVEL)
    levels = np.repeat(np.arange(len(columns) + 1), len(row_indices))
    frame = model_data.rows.take(np.resize(row_indices, len(levels)))
    for level, name in enumerate(columns):
        frame[name] = (levels == level).astype(frame[name].dtype)
    return (
        model_data.model.predict(frame)[:, output_index].reshape(-1, len(row_indices)).mean(axis=1)
    )
