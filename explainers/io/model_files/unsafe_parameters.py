"""Detection of parameters that make an allow-listed estimator open files or call any method."""

import functools
from collections.abc import Iterator
from types import ModuleType

import numpy as np

_RESPONSE_METHODS = {
    "auto",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "drop",
}
_SAFE_VALUES = {
    "input": {"content"},  # other values make a text vectorizer open the files named in cells
    "response_method": _RESPONSE_METHODS,  # these two name a method, which is then called
    "stack_method_": _RESPONSE_METHODS,
}
_SAFE_VALUES_BY_CLASS = {
    # feature-engine passes it to `DataFrame.agg`, which calls any method by name.
    "MathFeatures": {"func": {"max", "mean", "median", "min", "prod", "std", "sum", "var"}},
}


def find_unsafe_parameter(model: object) -> str | None:
    """Return the first unsafe parameter in `model` as `Class(name=value)`, or None."""
    for instance in iter_nested_objects(model):
        class_values = _SAFE_VALUES_BY_CLASS.get(type(instance).__name__, {})
        for key, safe_values in (_SAFE_VALUES | class_values).items():
            value = getattr(instance, "__dict__", {}).get(key)
            values = value if isinstance(value, list | tuple) else [value]
            if value is not None and not all(
                isinstance(item, str) and item in safe_values for item in values
            ):
                return f"{type(instance).__name__}({key}={value!r})"
    return None


def iter_nested_objects(model: object) -> Iterator[object]:
    """Yield `model` and each object reachable from it once, except strings, numbers and modules.

    A module's contents do not come from the file. SciPy's splines hold their array namespace.
    """
    stack = [model]
    visited = {}  # holds a reference to each object, so that no id is reused
    while stack:
        instance = stack.pop()
        if id(instance) in visited or isinstance(instance, str | int | float | ModuleType):
            continue
        visited[id(instance)] = instance
        yield instance
        if isinstance(instance, dict):
            stack += [*instance, *instance.values()]
        elif isinstance(instance, list | tuple | set | frozenset):
            stack += instance
        elif isinstance(instance, np.ndarray) and instance.dtype.hasobject:
            stack += instance.ravel().tolist()
        elif isinstance(instance, functools.partial):
            stack += [instance.func, instance.args, instance.keywords]
        if not isinstance(instance, type):
            stack += getattr(instance, "__dict__", {}).values()
