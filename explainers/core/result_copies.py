"""Isolate the results of public functions from the cache, so that a caller may edit them."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.study import Study

# From pandas 3 on, a shallow copy shares its data only until one of the two is written to.
_HAS_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


def copy_result(value: Any) -> Any:
    """Return `value` with every mutable part copied, and every read-only array shared.

    A study is not a result, and is returned as it is. A function in a result, such as
    `Finding.table`, is wrapped so that it returns copies too.
    """
    if isinstance(value, np.ndarray):
        return value.copy(order="K") if value.flags.writeable else value.view()
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.copy(deep=not _HAS_COPY_ON_WRITE)
    if isinstance(value, pd.Index):
        return value.copy(deep=True)
    if isinstance(value, dict | list | tuple):
        return _copy_container(value)
    if inspect.isfunction(value) or isinstance(value, functools.partial):
        return functools.partial(_call_and_copy, value)
    if dataclasses.is_dataclass(value) and not isinstance(value, Study | type):
        duplicate = copy.copy(value)
        vars(duplicate).update(copy_result(vars(value)))
        return duplicate
    return value


def _copy_container(container: dict[Any, Any] | list[Any] | tuple[Any, ...]) -> Any:
    """The copy has the same class, which may be a subclass or a named tuple."""
    if isinstance(container, tuple):
        return getattr(container, "_make", tuple)(map(copy_result, container))
    duplicate = copy.copy(container)
    for key, item in container.items() if isinstance(container, dict) else enumerate(container):
        duplicate[key] = copy_result(item)
    return duplicate


def _call_and_copy(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return copy_result(function(*args, **kwargs))
