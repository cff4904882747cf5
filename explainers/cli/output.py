"""Opening a command's output file."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from explainers.export.atomic_files import open_atomic
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


@contextmanager
def open_output(output_path: Path | None, input_paths: Iterable[Path | None]) -> Iterator[BinaryIO]:
    """Open `output_path` atomically, or standard output if it is None.

    Enter this before long computations, so that an invalid path fails early.
    """
    if (
        output_path
        and output_path.exists()
        and any(path and path.exists() and path.samefile(output_path) for path in input_paths)
    ):
        raise InputError(
            translate('"{path}" is one of the inputs. Give --out another name.', path=output_path)
        )
    if output_path is None and sys.stdout is None:
        raise InputError(translate("Standard output is closed. Redirect it to a file."))
    with (
        nullcontext(sys.stdout.buffer) if output_path is None else open_atomic(output_path) as file
    ):
        yield file
        file.flush()
