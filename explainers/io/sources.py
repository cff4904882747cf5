"""`FileSource`: the name and bytes of an uploaded or local file."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from explainers.io.limits import check_file_size
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


@dataclass(frozen=True)
class FileSource:
    """A file in memory. `name` is for display only: the format is detected from `content`."""

    name: str
    content: bytes = field(repr=False)

    @classmethod
    def from_path(cls, path: str | PathLike[str]) -> "FileSource":
        """Read the file at `path`. Raises `InputError` if it is unreadable, empty or too large."""
        file_path = Path(path).expanduser()
        try:
            if file_path.is_file():
                check_file_size(file_path.name, file_path.stat().st_size)
            return cls(file_path.name, file_path.read_bytes())
        except OSError as error:
            raise make_unreadable_file_error(file_path, error) from error


def make_unreadable_file_error(path: Path, error: OSError) -> InputError:
    """Return the `InputError` for an `OSError` raised while opening `path`."""
    return InputError(translate("Cannot read {path}: {reason}.", path=path, reason=error.strerror))


FileInput = str | PathLike[str] | FileSource


def read_file_source(file: FileInput) -> FileSource:
    """Return `file` as a `FileSource`. Raises `InputError` if it is empty or too large."""
    source = file if isinstance(file, FileSource) else FileSource.from_path(file)
    check_file_size(source.name, len(source.content))
    return source
