"""The one cache of results: process-wide, bounded in bytes, computing each key once."""

import dataclasses
import functools
import logging
import os
import sys
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, MutableMapping
from contextvars import ContextVar
from typing import Any, NamedTuple, ParamSpec, TypeVar

import cachetools
import numpy as np
import pandas as pd
from scipy import sparse

P = ParamSpec("P")
R = TypeVar("R")

DEFAULT_MAX_BYTES = 2048 * 2**20

logger = logging.getLogger(__name__)


def compute_byte_size(value: object) -> int:
    """Return the memory that `value` keeps alive, including any table that it refers to."""
    if isinstance(value, pd.DataFrame | pd.Series | pd.Index):
        return int(np.sum(value.memory_usage(deep=True)))
    if hasattr(type(value), "nbytes"):
        return int(value.nbytes)  # type: ignore[attr-defined]
    if sparse.issparse(value):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, list | tuple):
        return sys.getsizeof(value) + sum(map(compute_byte_size, value))
    return sys.getsizeof(value)


class _Entry(NamedTuple):
    value: Any
    byte_count: int  # of the key and the value


class ResultCache(MutableMapping[Hashable, Any]):
    """A least-recently-used mapping with a size limit in bytes. It is not thread-safe.

    `max_bytes` is a hard limit. If it is None, the limit is `DEFAULT_MAX_BYTES` or the largest
    reservation of a live object, whichever is greater.
    """

    def __init__(self, max_bytes: int | None) -> None:
        self.max_bytes = max_bytes
        self.byte_count = 0
        self.reservations: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()

    def get_capacity(self) -> int:
        """Return the current limit, in bytes."""
        if self.max_bytes is not None:
            return self.max_bytes
        return max([DEFAULT_MAX_BYTES, *self.reservations.values()])

    def __getitem__(self, key: Hashable) -> Any:
        self._entries.move_to_end(key)
        return self._entries[key].value

    def __setitem__(self, key: Hashable, value: Any) -> None:
        """Store `value`, unless that would evict a result that it was computed from.

        Otherwise the two would evict each other, and both would be recomputed on every request.
        """
        self.pop(key, None)
        entry = _Entry(value, compute_byte_size((key, value)))
        capacity = self.get_capacity()
        dependencies = [other for other in _dependency_keys.get(set()) if other in self._entries]
        dependency_bytes = sum(self._entries[other].byte_count for other in dependencies)
        if entry.byte_count + dependency_bytes > capacity:
            return
        for dependency in dependencies:
            self._entries.move_to_end(dependency)
        self._entries[key] = entry
        self.byte_count += entry.byte_count
        while self.byte_count > capacity:
            del self[next(iter(self._entries))]

    def __delitem__(self, key: Hashable) -> None:
        self.byte_count -= self._entries.pop(key).byte_count

    def __iter__(self) -> Iterator[Hashable]:
        return iter(list(self._entries))  # a copy, because a lookup reorders the entries

    def __len__(self) -> int:
        return len(self._entries)

    def clear(self) -> None:
        """Remove every entry."""
        self._entries.clear()
        self.byte_count = 0


_max_megabytes = os.environ.get("WHYBENCH_CACHE_MB")
_results = ResultCache(int(_max_megabytes) * 2**20 if _max_megabytes else None)
_condition = threading.Condition()
# The keys of the cached results that the computation in progress has requested.
_dependency_keys: ContextVar[set[Hashable]] = ContextVar("dependency_keys")


def reserve_capacity(owner: object, byte_count: int) -> None:
    """Raise the default size limit to at least `byte_count` for as long as `owner` is alive."""
    if byte_count > DEFAULT_MAX_BYTES:
        with _condition:
            _results.reservations[owner] = byte_count


def cached(function: Callable[P, R]) -> Callable[P, R]:
    """Cache the results of `function`. Concurrent callers share one computation.

    An argument is keyed by its `fingerprint` if it has one, an array by its bytes, and anything
    else by itself. Results are shared between callers and must not be modified. A first argument
    with a `local_cache` is short-lived, and stores them there so that they are freed with it.
    """

    def make_key(*args: object, **kwargs: object) -> Hashable:
        keyword_keys = ((name, _make_argument_key(value)) for name, value in sorted(kwargs.items()))
        return (function, *map(_make_argument_key, args), *keyword_keys)

    @cachetools.cached(_results, lambda key, _: key, condition=_condition)
    def compute_once(key: Hashable, call: Callable[[], R]) -> R:
        start_time = time.perf_counter()
        result = call()
        logger.debug("computed %s in %.3f s", function.__name__, time.perf_counter() - start_time)
        return result

    @functools.wraps(function)
    def get_or_compute(*args: P.args, **kwargs: P.kwargs) -> R:
        key = make_key(*args, **kwargs)
        local_cache = _get_local_cache(args)
        if local_cache is not None:
            if key not in local_cache:
                local_cache[key] = function(*args, **kwargs)
            return local_cache[key]
        _dependency_keys.get(set()).add(key)
        token = _dependency_keys.set(set())
        try:
            return compute_once(key, functools.partial(function, *args, **kwargs))
        finally:
            _dependency_keys.reset(token)

    get_or_compute.cache_key = make_key  # type: ignore[attr-defined]
    return get_or_compute


def get_cached(function: Callable[..., R], *args: object) -> R | None:
    """Return the stored result of the cached `function` for `args`, or None. Never computes it."""
    key = function.cache_key(*args)  # type: ignore[attr-defined]
    local_cache = _get_local_cache(args)
    if local_cache is not None:
        return local_cache.get(key)
    with _condition:
        return _results.get(key)


def clear_cache() -> None:
    """Remove every result from the shared cache."""
    with _condition:
        _results.clear()


def _get_local_cache(args: tuple[object, ...]) -> dict[Hashable, Any] | None:
    return getattr(args[0], "local_cache", None) if args else None


def _make_argument_key(argument: object) -> object:
    if isinstance(argument, np.ndarray):
        return argument.dtype.str, argument.shape, argument.tobytes()
    return getattr(argument, "fingerprint", argument)
