"""Progress reporting: a computation reports its completed fraction to its caller's callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ProgressCallback = Callable[[float], None]

_callback: ContextVar[ProgressCallback | None] = ContextVar("progress_callback", default=None)


@contextmanager
def use_callback(callback: ProgressCallback) -> Iterator[None]:
    """Pass the block's progress reports to `callback`, on this thread. It may raise to cancel."""
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)


def report_fraction(fraction: float) -> None:
    """Report that `fraction`, from 0 to 1, of the current step is complete."""
    if callback := _callback.get():
        callback(fraction)


@contextmanager
def track_step(step_index: int, step_count: int) -> Iterator[None]:
    """Rescale the block's reports to step `step_index` (from 0) of `step_count` equal steps."""
    outer_callback = _callback.get() or (lambda _: None)
    with use_callback(lambda fraction: outer_callback((step_index + fraction) / step_count)):
        yield
