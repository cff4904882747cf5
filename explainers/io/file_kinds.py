"""Classification of a file as a model, preprocessor, table or settings, without executing it."""

import pickletools
import re
from typing import Literal

from explainers.core.settings import Settings
from explainers.io.file_formats import (
    MODEL_FORMATS,
    FileFormat,
    decompress_source,
    detect_format,
    extract_single_member,
    list_archive_members,
)
from explainers.io.model_files.pickles import extract_searchable_bytes
from explainers.io.model_files.text_preprocessors import read_text_preprocessor
from explainers.io.sources import FileSource

FileKind = Literal["model", "preprocessor", "table", "settings"]

# A class's module in pickle protocols 4 and 5, in earlier protocols, and in a skops schema.
_CLASS_MODULE = re.compile(
    rb"\x8c.([\w.]{1,200})\x94?\x8c.[\w.]{1,200}\x94?\x93"
    rb"|c([a-z_][\w.]{3,200})\n\w{2,200}\n"
    rb'|"__module__": "([\w.]{1,200})"',
    re.DOTALL,
)
_NON_PREDICTOR_MODULE = re.compile(
    rb"(builtins|__builtin__|copy_?reg|_codecs|collections|datetime|functools|joblib|numpy|pandas"
    rb"|pyarrow|scipy|category_encoders|feature_engine|skrub|imblearn\.pipeline"
    rb"|sklearn\.(compose\._column_transformer|decomposition|feature_extraction|feature_selection"
    rb"|impute|pipeline|preprocessing|utils))(\.|$)"
)
_MODEL_SUFFIXES = (
    *(".pkl", ".pickle", ".joblib", ".skops", ".onnx", ".cbm", ".ubj"),
    *(".pt", ".pth", ".h5", ".keras", ".bin", ".model"),
)
_YAML_KEY = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|#[^\n]*+|---)*+(\w+):(?:\s|$)")


def detect_file_kind(source: FileSource) -> FileKind:
    """Return the role of `source` in a study. An unknown format usually counts as a table.

    Raises `InputError` for a damaged or oversized archive, or a Git LFS pointer.
    """
    source = decompress_source(source)
    if detect_format(source) == FileFormat.ARCHIVE:
        if any(name.endswith("MLmodel") for name in list_archive_members(source)):
            return "model"
        source = extract_single_member(source)
    file_format = detect_format(source)
    if file_format in (FileFormat.PICKLE, FileFormat.SKOPS):
        return "model" if _names_predictor(source) else "preprocessor"
    if file_format in MODEL_FORMATS:
        return "model"
    if source.name.lower().endswith((".yaml", ".yml")) or _starts_with_settings_key(source):
        return "settings"
    if file_format == FileFormat.OTHER and source.name.lower().endswith(_MODEL_SUFFIXES):
        return "model"  # so that loading it reports an unsupported model file
    contents = read_text_preprocessor(source)
    if file_format == FileFormat.JSON:
        return _classify_json(contents)
    return "table" if contents is None else "preprocessor"


def _names_predictor(source: FileSource) -> bool:
    content = extract_searchable_bytes(source)
    matches = _CLASS_MODULE.findall(content)
    if not matches:  # plain data, or else a damaged file, which loading as a model reports
        return not _is_complete_pickle(content)
    return not all(_NON_PREDICTOR_MODULE.match(b"".join(groups)) for groups in matches)


def _is_complete_pickle(content: bytes) -> bool:
    try:
        return any(opcode.name == "STOP" for opcode, _, _ in pickletools.genops(content))
    except ValueError:
        return False


def _starts_with_settings_key(source: FileSource) -> bool:
    match = _YAML_KEY.match(source.content)
    return match is not None and match[1].decode() in Settings.model_fields


def _classify_json(document: object) -> FileKind:
    if isinstance(document, list):
        return "preprocessor" if all(isinstance(item, str) for item in document) else "table"
    if not isinstance(document, dict) or "data" in document:
        return "table"
    if document.keys() <= Settings.model_fields.keys():
        return "settings"
    columns = list(document.values())
    if all(isinstance(column, dict) for column in columns):
        is_rectangular = len(set(map(tuple, columns))) == 1 and all(map(str.isdigit, columns[0]))
    else:
        is_rectangular = (
            all(isinstance(column, list) for column in columns) and len(set(map(len, columns))) == 1
        )
    return "table" if is_rectangular and len(columns) > 1 else "preprocessor"
