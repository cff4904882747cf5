"""In-memory extraction of the model file from an MLflow model directory or a zip archive."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import yaml

from explainers.io.file_formats import (
    FileFormat,
    decompress_source,
    detect_format,
    extract_single_member,
    list_archive_members,
    make_damaged_file_error,
)
from explainers.io.limits import MEGABYTE
from explainers.io.sources import FileInput, FileSource, read_file_source
from explainers.models.adapters.onnx_graph import embed_external_data
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.optional_imports import require_optional_library

_MANIFEST_NAME = "MLmodel"
_FILE_KEY_BY_FLAVOR = {
    "sklearn": "pickled_model",
    "xgboost": "data",
    "lightgbm": "data",
    "catboost": "data",
    "onnx": "data",
}


def read_model_source(file: FileInput) -> FileSource:
    """Return the decompressed model file, named after the file or directory that was given."""
    if not isinstance(file, FileSource) and (directory := Path(file).expanduser()).is_dir():
        return decompress_source(_read_from_directory(directory.resolve()))
    source = decompress_source(read_file_source(file))
    if detect_format(source) != FileFormat.ARCHIVE:  # also checks an archive's size
        return source
    try:
        return decompress_source(_read_from_archive(source))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise make_damaged_file_error(source) from error


def _read_from_directory(directory: Path) -> FileSource:
    if not (directory / _MANIFEST_NAME).is_file():
        raise InputError(
            translate(
                "{directory} is a folder without an MLmodel file. Give the model's file itself.",
                directory=directory.name,
            )
        )

    def read_member(path: str) -> bytes:
        resolved = (directory / path).resolve()
        if not resolved.is_relative_to(directory) or not resolved.is_file():
            raise _make_outside_path_error(directory.name)
        return FileSource.from_path(resolved).content

    return _read_mlflow_model(
        directory.name, FileSource.from_path(directory / _MANIFEST_NAME).content, read_member
    )


def _read_from_archive(source: FileSource) -> FileSource:
    archive = zipfile.ZipFile(io.BytesIO(source.content))
    names = list_archive_members(source)
    manifests = [name for name in names if posixpath.basename(name) == _MANIFEST_NAME]
    if len(manifests or names) != 1:
        raise InputError(
            translate(
                "{file} is a zip archive that holds neither one file nor one MLflow model. Unpack "
                "it and use the model inside.",
                file=source.name,
            )
        )
    if not manifests:
        return extract_single_member(source)

    def read_member(path: str) -> bytes:
        member = posixpath.normpath(posixpath.join(posixpath.dirname(manifests[0]), path))
        if member not in names:
            raise _make_outside_path_error(source.name)
        return archive.read(member)

    return _read_mlflow_model(source.name, archive.read(manifests[0]), read_member)


def _read_mlflow_model(
    name: str, manifest: bytes, read_member: Callable[[str], bytes]
) -> FileSource:
    """Return the file that `manifest` names. External ONNX tensors are copied into it."""
    model_path = _get_manifest_model_path(manifest, name)
    source = FileSource(name, read_member(model_path))
    if detect_format(source) != FileFormat.ONNX:
        return source
    with require_optional_library("onnx"):
        import onnx

    def read_tensor_file(location: str) -> bytes:
        return read_member(posixpath.join(posixpath.dirname(model_path), location))

    try:
        model = onnx.load_model_from_string(source.content)
    except Exception as error:  # protobuf's DecodeError, which ONNX does not export
        raise make_damaged_file_error(source) from error
    try:
        has_external_data = embed_external_data(model, read_tensor_file)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise make_damaged_file_error(source) from error
    return FileSource(name, model.SerializeToString()) if has_external_data else source


def _get_manifest_model_path(manifest: bytes, name: str) -> str:
    """Return the relative path of the model file for the first supported flavor in `manifest`."""
    try:
        flavors = yaml.safe_load(manifest[:MEGABYTE])["flavors"]
        paths = [
            flavors[flavor][key] for flavor, key in _FILE_KEY_BY_FLAVOR.items() if flavor in flavors
        ]
    except (yaml.YAMLError, RecursionError, ValueError, KeyError, TypeError) as error:
        raise make_damaged_file_error(FileSource(f"{name}/{_MANIFEST_NAME}", manifest)) from error
    if not paths:
        raise InputError(
            translate(
                "{file} is an MLflow model of a flavour that Whybench does not read. It reads "
                "{flavors}. Load the model in your own Python and call explainers.launch.",
                file=name,
                flavors=", ".join(_FILE_KEY_BY_FLAVOR),
            )
        )
    if not isinstance(paths[0], str) or "\0" in paths[0] or ".." in paths[0].split("/"):
        raise _make_outside_path_error(name)
    return paths[0]


def _make_outside_path_error(name: str) -> InputError:
    return InputError(
        translate("The MLmodel file in {file} names a model file that is not inside it.", file=name)
    )
