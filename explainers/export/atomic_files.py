"""Atomic file replacement through a temporary part file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_PART_FILE_PREFIX = ".whybench-"


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` on success, and is deleted on failure."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(translate('"{path}" is not a file. Name a file to write.', path=path))
        with _write_part_file(Path(os.path.realpath(path))) as file:
            yield file
    except OSError as error:
        message = translate(
            'Could not write "{path}": {reason}. Choose another path.',
            path=path,
            reason=error.strerror or error,
        )
        raise InputError(message) from error


@contextmanager
def _write_part_file(path: Path) -> Iterator[BinaryIO]:
    _remove_orphaned_part_files(path.parent)
    part_path = path.with_name(f"{_PART_FILE_PREFIX}{secrets.token_hex(8)}.part")
    path.parent.stat()  # raises if the directory is missing; FileLock would create it
    with _lock_part_file(part_path):
        with part_path.open("xb") as file:
            if path.exists():
                shutil.copymode(path, part_path)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
        part_path.replace(path)


@contextmanager
def _lock_part_file(part_path: Path) -> Iterator[None]:
    """Lock `part_path`, and delete it on exit. Raises TimeoutError if a running writer has it."""
    lock_path = part_path.with_suffix(".lock")
    lock = FileLock(lock_path)
    lock.acquire(timeout=0)
    try:
        yield
    finally:
        part_path.unlink(missing_ok=True)
        lock.release()
        lock_path.unlink(missing_ok=True)


def _remove_orphaned_part_files(directory: Path) -> None:
    """Delete what killed processes left behind. The operating system has released their locks."""
    for part_path in directory.glob(f"{_PART_FILE_PREFIX}{'[0-9a-f]' * 16}.part"):
        with suppress(OSError), _lock_part_file(part_path):  # locked, or another user's
            pass
