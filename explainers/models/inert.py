"""`InertObject`: the pickled state of an object whose class is never imported or run."""

import functools
from typing import Any, Self

import numpy as np
import pandas as pd


class InertObject:
    """Stores what a pickle passes to a class: constructor `arguments`, and `state`.

    Each pickled name has its own subclass, with that name in `qualified_name`.
    """

    qualified_name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any, **_: Any) -> Self:
        """Store `arguments` here, because unpickling may skip `__init__`."""
        instance = super().__new__(cls)
        instance.arguments = arguments
        return instance

    def __reduce__(self) -> tuple[Any, ...]:
        return _make_inert_object, (self.qualified_name, self.arguments), self.state

    def __setstate__(self, state: Any) -> None:
        self.state = state

    @property
    def class_name(self) -> str:
        """The unqualified name of the pickled class."""
        return self.qualified_name.rpartition(".")[2]


@functools.cache
def make_inert_class(qualified_name: str) -> type[InertObject]:
    """Return the subclass of `InertObject` that is loaded in place of `qualified_name`."""
    return type(InertObject.__name__, (InertObject,), {"qualified_name": qualified_name})


def _make_inert_object(qualified_name: str, arguments: tuple[Any, ...]) -> InertObject:
    return make_inert_class(qualified_name)(*arguments)


def read_inert_columns(frame: InertObject) -> dict[Any, Any]:
    """Return a pickled DataFrame's columns by name. Those of an inert array type are omitted."""
    blocks, (names, _) = frame.state["_mgr"].arguments[:2]
    columns: dict[int, Any] = {}
    for block in blocks:
        values, placement = block.arguments[:2]
        if not isinstance(values, InertObject):
            indices = np.arange(len(names))[placement].tolist()
            columns.update(zip(indices, values if values.ndim == 2 else [values], strict=True))
    return {names[index]: columns[index] for index in sorted(columns)}


def restore_pandas_objects(value: Any) -> Any:
    """Return a copy of the dicts and lists in `value`, with inert Series and DataFrames rebuilt."""
    if isinstance(value, dict):
        return {key: restore_pandas_objects(item) for key, item in value.items()}
    if isinstance(value, list):
        return [restore_pandas_objects(item) for item in value]
    if not isinstance(value, InertObject):
        return value
    manager = value.state["_mgr"]
    if value.class_name == "DataFrame":
        return pd.DataFrame(read_inert_columns(value), index=manager.arguments[1][1])
    (index,), (values,) = manager.state[:2]
    return pd.Series(values, index, values.dtype, value.state.get("_name"))
