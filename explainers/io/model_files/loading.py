"""Loading of a `Model`, in this process or in an environment with matching library versions."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from explainers.io.file_formats import FileFormat, detect_format
from explainers.io.model_files.compatibility import OtherVersionError
from explainers.io.model_files.directories import read_model_source
from explainers.io.model_files.environment_specs import build_matching_spec, check_saved_versions
from explainers.io.model_files.pickles import extract_searchable_bytes
from explainers.io.model_files.readers import read_model_bundle
from explainers.io.sources import FileInput, FileSource
from explainers.models.factory import wrap_model
from explainers.models.model import Model
from explainers.models.remote import build_remote_model
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.isolation.environments import (
    EnvironmentBuildError,
    EnvironmentSpec,
    ensure_environment,
)
from explainers.utils.isolation.persistent_worker import PersistentWorker

_HOST_SCRIPT = Path(__file__).with_name("remote_host.py")
_MATCHABLE_FORMATS = {
    FileFormat.PICKLE,
    FileFormat.SKOPS,
    FileFormat.XGBOOST,
    FileFormat.LIGHTGBM,
    FileFormat.CATBOOST,
    FileFormat.JSON,
    FileFormat.OTHER,  # a column list
}


def load_model(
    model: object, preprocessor: object = None, *, trust: bool = False, match_versions: bool = False
) -> tuple[Model, str]:
    """Return the model, including its preprocessors, and its display name. See `open_study`."""
    preprocessors = preprocessor if isinstance(preprocessor, list) else [preprocessor]
    arguments = [model, *(part for part in preprocessors if part is not None)]
    parts = [
        read_model_source(part) if isinstance(part, str | PathLike | FileSource) else part
        for part in arguments
    ]
    directories = _list_import_directories(model) if trust else []
    sys.path.extend(directory for directory in directories if directory not in sys.path)
    files = [part for part in parts if isinstance(part, FileSource)]
    try:
        loaded_model = wrap_model(read_model_bundle(parts, trust=trust))
    except OtherVersionError as error:
        if len(files) < len(parts) or not _are_matchable(files):
            hint = translate(
                "Save the model and its preprocessor as one Pipeline, where they were made."
            )
            raise InputError(f"{error.mismatch} {hint}") from error
        error.spec = _build_environment_spec(files)
        if not match_versions:
            raise
        loaded_model = _load_in_matching_environment(
            files, error.spec, trust, directories, error.mismatch
        )
    if len(files) == len(parts):
        loaded_model = replace(loaded_model, file_hash=_compute_files_hash(files))
    name = parts[0].name if isinstance(parts[0], FileSource) else loaded_model.description
    return loaded_model, name


def has_matching_environment(files: Sequence[FileInput]) -> bool:
    """Return whether the environment for `files`, a model and its preprocessors, is built."""
    try:
        sources = list(map(read_model_source, files))
        return _are_matchable(sources) and _build_environment_spec(sources).directory.is_dir()
    except InputError:
        return False


def _are_matchable(files: list[FileSource]) -> bool:
    return set(map(detect_format, files)) <= _MATCHABLE_FORMATS


def _build_environment_spec(files: list[FileSource]) -> EnvironmentSpec:
    """Return the one environment for all `files`. Raises `InputError` if there can be none."""
    contents = list(map(extract_searchable_bytes, files))
    check_saved_versions(list(zip((file.name for file in files), contents, strict=True)))
    is_skops = FileFormat.SKOPS in map(detect_format, files)
    return build_matching_spec(b"".join(contents), files[0].name, is_skops=is_skops)


def _compute_files_hash(files: list[FileSource]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.content)
    return digest.hexdigest()


def _list_import_directories(model: object) -> list[str]:
    """Return the directories in which a trusted file's custom modules are searched for."""
    directories = [Path.cwd()]
    if isinstance(model, str | Path):
        directories.insert(0, Path(model).expanduser().resolve().parent)
    return list(map(str, directories))


def _load_in_matching_environment(
    files: list[FileSource],
    spec: EnvironmentSpec,
    trust: bool,
    directories: list[str],
    mismatch: str,
) -> Model:
    """Return a proxy for the model in `files`, which runs in a persistent worker process."""
    source = files[0]
    try:
        ensure_environment(spec)
    except EnvironmentBuildError as error:
        hint = translate(
            "{file} could not be given a matching environment. The other way needs no download of "
            "old libraries: install Whybench into the environment that made the model.",
            file=source.name,
        )
        raise EnvironmentBuildError(f"{mismatch} {hint}\n{error}") from error
    file_payloads = [[file.name, np.frombuffer(file.content, np.uint8)] for file in files]
    arguments = {"files": file_payloads, "trust": trust, "directories": directories}
    content = b"".join(file.content for file in files)
    return build_remote_model(PersistentWorker(spec, _HOST_SCRIPT, source.name, arguments), content)
