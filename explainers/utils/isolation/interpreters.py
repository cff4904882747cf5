"""Discovery of the Python interpreters that are installed on this computer."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CURRENT_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

_PRINT_VERSION = "import sys; print('%d.%d' % sys.version_info[:2])"
_TIMEOUT_SECONDS = 30


def find_interpreter(version: str) -> str | None:
    """Return the path of an interpreter of `version`, such as "3.12", or None."""
    if version == CURRENT_PYTHON:
        return sys.executable
    return next((path for path in _list_candidates(version) if _has_version(path, version)), None)


def _list_candidates(version: str) -> Iterator[str]:
    """Yield the matches in pyenv, on PATH and in conda's environments."""
    home = os.path.expanduser("~")  # noqa: PTH111 - Path.home() raises if there is no home
    pyenv_versions = Path(os.environ.get("PYENV_ROOT") or Path(home, ".pyenv"), "versions")
    directories = [*sorted(pyenv_versions.glob(f"{version}.*/bin")), *os.get_exec_path()]
    with suppress(OSError, UnicodeError):
        conda_prefixes = Path(home, ".conda", "environments.txt").read_text("utf-8").splitlines()
        directories += [Path(prefix, "bin") for prefix in conda_prefixes]
    for directory in map(str, directories):
        if Path(directory).is_absolute() and (
            path := shutil.which(f"python{version}", path=directory)
        ):
            yield path


def _has_version(path: str, version: str) -> bool:
    """Run the interpreter, because a pyenv shim exists even for a version that is not active."""
    try:
        output = subprocess.check_output(  # noqa: S603 - no shell, and fixed arguments
            [path, "-I", "-S", "-c", _PRINT_VERSION],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return output.strip() == version.encode()
