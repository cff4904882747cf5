"""Virtual environments for workers, built with uv on first use and cached on disk."""

import hashlib
import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import filelock
import platformdirs
import uv

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.isolation.interpreters import find_interpreter

StatusCallback = Callable[[str], None]

_NAME_PATTERN = r"[A-Za-z0-9]([A-Za-z0-9._-]{0,80}[A-Za-z0-9])?"
_VERSION_PATTERN = r"[0-9]{1,9}(\.[0-9]{1,9}){0,4}((a|b|rc|\.post)[0-9]{1,9})?"
_PIN_PATTERN = f"{_NAME_PATTERN}=={_VERSION_PATTERN}"
_PYTHON_VERSION_PATTERN = r"3\.[0-9]{1,2}"
_UV_STATUS_PREFIXES = ("Resolved", "Downloading", "Prepared", "Installed")
_MAX_ERROR_LINES = 8
_INTERPRETER_PATH = "Scripts/python.exe" if os.name == "nt" else "bin/python"


class EnvironmentBuildError(InputError):
    """A virtual environment could not be built."""


@dataclass(frozen=True)
class EnvironmentSpec:
    """The contents of a virtual environment. No field can be parsed as an option, path or URL.

    Attributes:
        name: The prefix of the directory name.
        python_version: The minor version, such as "3.11".
        pins: Exact requirements, such as "name==1.2.3".
        excluded_packages: Dependencies that the pinned packages declare but do not need.
    """

    name: str
    python_version: str
    pins: tuple[str, ...]
    excluded_packages: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """Validate every field before uv reads it, because versions may come from a user's file."""
        values_by_pattern = {
            _NAME_PATTERN: (self.name, *self.excluded_packages),
            _PYTHON_VERSION_PATTERN: (self.python_version,),
            _PIN_PATTERN: self.pins,
        }
        for pattern, values in values_by_pattern.items():
            for value in values:
                if not re.fullmatch(pattern, value):
                    raise InputError(
                        translate(
                            '"{text}" is not a plain name or version, so it is not installed.',
                            text=value[:100],
                        )
                    )

    @property
    def directory(self) -> Path:
        """The environment's directory, whose name includes a hash of every field."""
        default_root = platformdirs.user_cache_path("whybench", appauthor=False) / "environments"
        root = Path(os.environ.get("WHYBENCH_ENVIRONMENTS") or default_root).absolute()
        # This text names existing directories, so changing it would rebuild every environment.
        cache_key = (
            f"Recipe(name={self.name!r}, python={self.python_version!r}, "
            f"pins={self.pins!r}, without={self.excluded_packages!r})"
        )
        return root / f"{self.name}-{hashlib.sha256(cache_key.encode()).hexdigest()[:12]}"

    @property
    def is_built(self) -> bool:
        """Whether the environment exists, so that using it downloads nothing."""
        return (self.directory / _INTERPRETER_PATH).exists()


def ensure_environment(
    spec: EnvironmentSpec, report_status: StatusCallback = lambda _: None
) -> Path:
    """Return the interpreter of the environment `spec`, building it first if it does not exist.

    One process builds while the others wait on a file lock. The directory is renamed into place
    once it is complete, so an interrupted build is never mistaken for a finished one.
    `report_status` receives the build's progress messages.
    """
    directory = spec.directory
    interpreter = directory / _INTERPRETER_PATH
    if spec.is_built:
        return interpreter
    report_status(
        translate("Setting up {directory}. This needs the network, once.", directory=directory)
    )
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{directory}.lock"):
            if not spec.is_built:
                _build_environment(spec, report_status)
    except OSError as error:
        message = translate(
            "Could not set up {directory}: {reason}. Set WHYBENCH_ENVIRONMENTS to another folder.",
            directory=directory,
            reason=error.strerror or error,
        )
        raise EnvironmentBuildError(message) from error
    return interpreter


def _build_environment(spec: EnvironmentSpec, report_status: StatusCallback) -> None:
    directory = spec.directory
    # A killed build leaves its staging directory; an uninstalled Python, a broken environment.
    for stale_directory in (directory, *directory.parent.glob(f"{directory.name}.*.part")):
        shutil.rmtree(stale_directory, ignore_errors=True)
    staging_directory = directory.with_name(f"{directory.name}.{secrets.token_hex(4)}.part")
    # Given a version in place of a path, uv downloads the interpreter.
    base_python = find_interpreter(spec.python_version) or spec.python_version
    try:
        venv_options = ("--relocatable", "--no-project", "--python", base_python)
        _run_uv(spec, report_status, "venv", *venv_options, staging_directory)
        excludes_path = staging_directory / "excludes.txt"
        excludes_path.write_text("\n".join(spec.excluded_packages))
        interpreter = staging_directory / _INTERPRETER_PATH
        # Wheels only, so that installing runs none of the packages' code.
        install_options = (
            "--only-binary=:all:",
            "--excludes",
            excludes_path,
            "--python",
            interpreter,
        )
        _run_uv(spec, report_status, "pip", "install", *install_options, *spec.pins)
        staging_directory.rename(directory)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def _run_uv(spec: EnvironmentSpec, report_status: StatusCallback, *arguments: str | Path) -> None:
    output_lines: list[str] = []
    with subprocess.Popen(  # noqa: S603 - no shell, and the spec is validated
        [uv.find_uv_bin(), "--color=never", *arguments],
        cwd=spec.directory.parent,  # so that uv ignores the settings of the user's own project
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stdout is not None
        try:
            for line in process.stdout:
                if line.startswith(_UV_STATUS_PREFIXES):
                    report_status("  " + line.strip())
                else:
                    output_lines.append(line.rstrip())
        except BaseException:
            process.kill()
            raise
    if process.returncode:
        raise EnvironmentBuildError(
            translate(
                "Could not install the {name} environment. It needs Python {python} and, the first "
                "time, a package index. If you are offline, connect and try again; behind a "
                "mirror, set UV_DEFAULT_INDEX. The installer said:\n{output}",
                name=spec.name,
                python=spec.python_version,
                output=_extract_error_text(output_lines),
            )
        )


def _extract_error_text(output_lines: list[str]) -> str:
    """Return a few lines from uv's first error, or the last lines if it printed no error."""
    error_indices = [index for index, line in enumerate(output_lines) if line.startswith("error")]
    start = min(error_indices, default=-_MAX_ERROR_LINES)
    return "\n".join(output_lines[start:][:_MAX_ERROR_LINES])
