"""Handling of termination signals and of a standard output that cannot be written."""

import errno
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_TERMINATION_SIGNALS = [member for member in signal.Signals if member.name in ("SIGTERM", "SIGHUP")]
_WRITE_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF}


class _Terminated(BaseException):
    """Like KeyboardInterrupt, it passes through `except Exception`."""


@contextmanager
def unwind_on_termination() -> Iterator[None]:
    """On SIGTERM or SIGHUP, run the pending `finally` blocks and then die by that signal.

    A second signal terminates at once. A signal that is ignored, as under nohup, stays ignored.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    handled_signals = [
        number
        for number in _TERMINATION_SIGNALS
        if is_main_thread and signal.getsignal(number) is signal.SIG_DFL
    ]
    received_signals: list[int] = []

    def restore_handlers() -> None:
        for number in handled_signals:
            signal.signal(number, signal.SIG_DFL)

    def handle_signal(number: int, _frame: object) -> None:
        restore_handlers()
        received_signals.append(number)
        raise _Terminated

    for number in handled_signals:
        signal.signal(number, handle_signal)
    try:
        yield
    finally:
        restore_handlers()
        if received_signals:  # even if a library has replaced the exception
            signal.raise_signal(received_signals[0])


@contextmanager
def report_write_errors() -> Iterator[None]:
    """Raise InputError if a write fails for lack of space, or on an unwritable descriptor."""
    try:
        yield
    except OSError as error:
        if error.errno not in _WRITE_ERRNOS:
            raise
        _discard_buffered_output()
        message = translate(
            "Could not write the output: {reason}. Free some space, or send it elsewhere.",
            reason=error.strerror,
        )
        raise InputError(message) from error


def _discard_buffered_output() -> None:
    """Otherwise Python's flush at exit fails again, and prints a second message."""
    with suppress(OSError), open(os.devnull, "wb") as null_device:  # noqa: PTH123
        os.dup2(null_device.fileno(), sys.stdout.fileno())
