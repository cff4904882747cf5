"""Serialization of tables, matrices and model metadata for a worker process.

The processes have different pandas versions, so they exchange only scalars and numeric arrays.
Deserialization constructs only the types listed here.
"""

import dataclasses
import datetime as dt
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.models.model import DecisionThreshold
from explainers.models.networks import DenseNetwork
from explainers.models.structure import LinearCoefficients, ModelStructure
from explainers.trees.ensemble import EnsembleOutput, SplitSemantics, Tree, TreeEnsemble
from explainers.utils.i18n import LazyMessage, MessageKey, format_message

_RECORD_TYPES = (
    ModelInput,
    DecisionThreshold,
    ModelStructure,
    LinearCoefficients,
    DenseNetwork,
    TreeEnsemble,
    EnsembleOutput,
    SplitSemantics,
    Tree,
)
_NONE_CODE = -2  # NaN has code -1; an encoder can treat None and NaN as different categories


def serialize(value: Any) -> Any:
    """Return a scalar or array unchanged, and any other `value` as `[tag, *serialized_parts]`."""
    if isinstance(value, np.number | np.bool_):
        return value.item()
    if isinstance(value, LazyMessage):
        params = {name: _to_message_param(param) for name, param in value.params.items()}
        return ["message", serialize(tuple(value.key)), serialize(params)]
    if value is None or isinstance(value, str | int | float | np.ndarray):
        return value
    kind, parts = _decompose(value)
    return [kind, *map(serialize, parts)]


def deserialize(payload: Any) -> Any:
    """Invert `serialize`."""
    if not isinstance(payload, list):
        return payload
    kind, *parts = payload
    return _BUILDERS[kind](*map(deserialize, parts))


def _to_message_param(value: object) -> object:
    return value if isinstance(value, int | float | np.number) else str(value)


def _decompose(value: Any) -> tuple[str, Any]:
    if isinstance(value, _RECORD_TYPES):
        parts = (
            value
            if isinstance(value, tuple)
            else [getattr(value, field.name) for field in dataclasses.fields(value)]
        )
        return type(value).__name__, parts
    if isinstance(value, pd.DataFrame):
        return "frame", [tuple(value.columns), *(column for _, column in value.items())]
    if isinstance(value, pd.Series):
        return _decompose_column(value)
    if sparse.issparse(value):
        return "sparse", (value.data, value.indices, value.indptr, value.shape)
    if isinstance(value, dict):
        return "dict", value.items()
    if isinstance(value, tuple | list | range):
        return "tuple", value
    return _decompose_scalar(value)


def _decompose_scalar(value: Any) -> tuple[str, Any]:
    if isinstance(value, Link):
        return "link", [value.value]
    if value in (np.float32, np.float64):
        return "float_type", [np.dtype(value).name]
    if isinstance(value, dt.date):
        return "datetime" if isinstance(value, dt.datetime) else "date", [value.isoformat()]
    raise TypeError(f"A {type(value).__name__} cannot be passed to a model in another environment.")


def _decompose_column(column: pd.Series) -> tuple[str, Any]:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return "categories", (codes, pd.Series(dtype.categories), bool(dtype.ordered))
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        values = column.to_numpy()
        return "numbers", (values.view(np.int64) if dtype.kind in "mM" else values, dtype.str)
    codes, unique_values = pd.factorize(column)
    if dtype == np.dtype(object):
        missing_indices = np.flatnonzero(codes < 0)
        codes[missing_indices[[cell is None for cell in column.to_numpy()[missing_indices]]]] = (
            _NONE_CODE
        )
    is_text = dtype.kind == "O"  # pandas' text type is newer than these models
    return "factorized", (codes, unique_values.tolist(), "object" if is_text else str(dtype))


def _build_factorized_column(codes: Any, unique_values: tuple[Any, ...], dtype: str) -> pd.Series:
    return pd.Series(np.array([*unique_values, None, np.nan], object)[codes], dtype=dtype)


def _build_categorical_column(codes: Any, names: pd.Series, ordered: bool) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(names), ordered))


_BUILDERS: dict[str, Callable[..., Any]] = {
    **{record_type.__name__: record_type for record_type in _RECORD_TYPES},
    "frame": lambda names, *columns: pd.DataFrame(dict(zip(names, columns, strict=True))),
    "numbers": lambda values, dtype: pd.Series(values.view(dtype)),
    "categories": _build_categorical_column,
    "factorized": _build_factorized_column,
    "sparse": lambda *parts: sparse.csr_array(parts[:3], shape=parts[3]),
    "dict": lambda *pairs: dict(pairs),
    "tuple": lambda *items: items,
    "message": lambda key, params: format_message(MessageKey(*key), params),
    "link": Link,
    "float_type": lambda name: np.dtype(name).type,
    "datetime": pd.Timestamp,
    "date": dt.date.fromisoformat,
}
