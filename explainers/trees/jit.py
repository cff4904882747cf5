"""The decorator that compiles numba kernels and caches their machine code."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Every kernel is defined directly in this directory, so editing a converter recompiles nothing.
SOURCE_PATHS = tuple(sorted(Path(__file__).parent.glob("*.py")))
_SOURCE_HASH = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCE_PATHS)).hexdigest()[:8]


def jit_kernel(function: Function) -> Function:
    """Compile `function` on first use, without the GIL, and cache it on disk where possible."""
    # numba invalidates its cache when a kernel's own file changes, but not when a callee's does.
    function.__qualname__ += f"_{_SOURCE_HASH}"
    dispatcher = numba.njit(function, nogil=True, error_model="numpy")
    with contextlib.suppress(RuntimeError):  # no cache directory is writable
        dispatcher.enable_caching()
    return cast(Function, dispatcher)
