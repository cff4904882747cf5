"""A model and its feature rows: the only inputs on which a cached result may depend."""

import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from explainers.models.model import Model
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.cache import cached, compute_byte_size, reserve_capacity
from explainers.utils.weights import Weights, select_weights

P = ParamSpec("P")
R = TypeVar("R")

# Table-sized arrays besides each output's attributions: the encoded table, two other units, and
# as much again for all smaller results.
_EXTRA_CACHED_ARRAYS = 4


@dataclass(frozen=True, eq=False)
class ModelData:
    """The cache key of results. Cached functions take it, not a study, so settings cannot leak in.

    Attributes:
        model: The wrapped model.
        rows: One column per feature, in the model's order and under the table's names, with a
            positional index.
        fingerprint: A hash of `model`, `rows` and `weights`.
        background_data: For out-of-sample rows, the data against which they are explained.
        local_cache: For out-of-sample rows, their results, which bypass the shared cache.
        weights: The number of rows that each row counts as, or None for unweighted rows.
    """

    model: Model
    rows: pd.DataFrame
    fingerprint: str
    background_data: "ModelData | None" = None
    local_cache: dict[Hashable, Any] | None = None
    weights: Weights = None

    def __post_init__(self) -> None:
        """Reserve cache capacity for the results that every page of this table needs."""
        if self.background_data is None:
            output_count = len(self.model.classes) if self.model.task == "multiclass" else 1
            array_bytes = self.rows.size * np.dtype(float).itemsize
            reserve_capacity(self, (output_count + _EXTRA_CACHED_ARRAYS) * array_bytes)

    @property
    def nbytes(self) -> int:
        """The memory of the rows that this object keeps alive, for the cache's size limit."""
        return compute_byte_size((self.rows, self.background_data))

    @property
    def background(self) -> "ModelData":
        """The data that supplies the background rows: `background_data`, or else this object."""
        return self.background_data or self

    def get_weights(self, row_indices: Integers | Booleans | None) -> Weights:
        """Return the weights of the rows at `row_indices` (None for all), or None if unweighted."""
        return select_weights(self.weights, row_indices)

    @functools.cached_property
    def column_arrays(self) -> dict[str, Any]:
        """Each feature's pandas array, in which a scalar lookup is much faster than in `rows`."""
        return {name: column.array for name, column in self.rows.items()}

    @functools.cached_property
    def text_features(self) -> tuple[str, ...]:
        """The features that the model reads as free text."""
        inputs = zip(self.rows.columns, self.model.inputs, strict=True)
        return tuple(name for name, model_input in inputs if model_input.kind == "text")


def cached_by_background(
    function: Callable[Concatenate[ModelData, P], R],
) -> Callable[Concatenate[ModelData, P], R]:
    """Like `cached`, with the first argument replaced by its `background`."""
    cached_function = cached(function)

    @functools.wraps(function)
    def call_with_background(model_data: ModelData, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return cached_function(model_data.background, *args, **kwargs)

    return call_with_background


@cached
def get_model_outputs(model_data: ModelData) -> Floats:
    """Return the read-only predictions for all rows, of shape (row_count, output_count).

    A classifier has one output per class, and a regression has one output.
    """
    outputs = model_data.model.predict(model_data.rows)
    outputs.flags.writeable = False
    return outputs


def build_hybrid_rows(rows: pd.DataFrame, source_row_indices: Integers) -> pd.DataFrame:
    """Return the frame whose cell (i, j) is column j of row `source_row_indices[i, j]`."""
    columns = {
        name: rows[name].array.take(source_row_indices[:, column_index])
        for column_index, name in enumerate(rows.columns)
    }
    return pd.DataFrame(columns, copy=False)
