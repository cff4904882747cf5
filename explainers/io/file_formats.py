"""File format detection from magic bytes, and decompression."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, BinaryIO

from joblib.compressor import BinaryZlibFile

from explainers.io.limits import MEGABYTE, check_decompressed_size
from explainers.io.sources import FileSource
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate


class FileFormat(Enum):
    """The file formats that have a dedicated reader or error message."""

    PICKLE = auto()
    SKOPS = auto()
    XGBOOST = auto()
    XGBOOST_LEGACY = auto()
    XGBOOST_DUMP = auto()
    LIGHTGBM = auto()
    CATBOOST = auto()
    ONNX = auto()
    TORCH_PROGRAM = auto()
    TORCH_PICKLE = auto()
    PARQUET = auto()
    FEATHER = auto()
    STATA = auto()
    SAS = auto()
    SAS_TRANSPORT = auto()
    SPSS = auto()
    WORKBOOK = auto()
    JSON = auto()
    ARCHIVE = auto()
    OTHER = auto()


TABLE_FORMATS = {
    FileFormat.PARQUET,
    FileFormat.FEATHER,
    FileFormat.STATA,
    FileFormat.SAS,
    FileFormat.SAS_TRANSPORT,
    FileFormat.SPSS,
    FileFormat.WORKBOOK,
}
MODEL_FORMATS = (
    set(FileFormat) - TABLE_FORMATS - {FileFormat.JSON, FileFormat.ARCHIVE, FileFormat.OTHER}
)
DECOMPRESSION_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid ")
_SIGNATURES = {
    FileFormat.PICKLE: (
        rb"\x80[\x02-\x05]|c(copy_reg|sklearn|xgboost|lightgbm|catboost|imblearn)[\w.]*\n"
    ),
    FileFormat.PARQUET: rb"PAR1\x15",
    FileFormat.FEATHER: rb"ARROW1\0\0",
    FileFormat.STATA: rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01[\0\x01]",
    FileFormat.SAS: rb"\0{12}\xc2\xea\x81\x60",
    FileFormat.SAS_TRANSPORT: rb"HEADER RECORD\*{7}LIB",
    FileFormat.SPSS: rb"\$FL[23]@\(#\)",
    FileFormat.WORKBOOK: rb"\xd0\xcf\x11\xe0",
    FileFormat.XGBOOST: (
        rb'\{\s*("(learner|Config)"\s*:\s*\{|"version"\s*:\s*\[)'
        rb"|\{[LlIiU].{1,8}(learner|Config|version)"
    ),
    FileFormat.XGBOOST_LEGACY: (
        rb"binf|CONFIG-offset|.{136}.\0{7}(binary|reg|multi|count|rank|survival):"
    ),
    FileFormat.XGBOOST_DUMP: rb'\[\s*\{\s*"nodeid"|booster\[0\]',
    FileFormat.LIGHTGBM: rb"tree\r?\n(version|num_class)=",
    FileFormat.CATBOOST: rb"CBM1",
    # The protobuf field ir_version, then the tag of another field.
    FileFormat.ONNX: rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a]",
    FileFormat.JSON: rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[{\["])',
}
_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ|\x5d\0\0": lzma.open,
    rb"\x78[\x01\x5e\x9c\xda]": BinaryZlibFile,
}


def detect_format(source: FileSource) -> FileFormat:
    """Return the format of `source`, which must already be decompressed."""
    if _LFS_POINTER.match(source.content):
        raise InputError(
            translate(
                "{file} is a Git LFS pointer, not the file itself. Run “git lfs pull” in its "
                "repository, or download the file from the repository's web page.",
                file=source.name,
            )
        )
    if source.content.startswith(b"PK\x03\x04"):
        return _detect_archive_format(source)
    for file_format, signature in _SIGNATURES.items():
        if re.match(signature, source.content, re.DOTALL):
            return file_format
    return FileFormat.OTHER


def open_decompressed(file: BinaryIO) -> BinaryIO:
    """Rewind `file` and return a decompressing stream, or `file` itself if it is uncompressed."""
    file.seek(0)
    head = file.read(16)
    file.seek(0)
    for signature, open_stream in _DECOMPRESSORS.items():
        if re.match(signature, head):
            return open_stream(file)
    return file


def decompress_source(source: FileSource) -> FileSource:
    """Return `source` decompressed, up to `MAX_DECOMPRESSED_BYTES`, or as is if uncompressed."""
    file = io.BytesIO(source.content)
    stream = open_decompressed(file)
    if stream is file:
        return source
    content = io.BytesIO()
    try:
        with stream:
            while block := stream.read(16 * MEGABYTE):
                content.write(block)
                check_decompressed_size(source.name, content.tell())
    except DECOMPRESSION_ERRORS as error:
        raise make_damaged_file_error(source) from error
    return FileSource(source.name, content.getvalue())


def list_archive_members(source: FileSource) -> list[str]:
    """Return the files in a zip archive, without macOS metadata and MLflow's duplicate manifest."""
    return [
        name
        for name in zipfile.ZipFile(io.BytesIO(source.content)).namelist()
        if not name.endswith(("/", ".DS_Store", "metadata/MLmodel")) and "__MACOSX/" not in name
    ]


def extract_single_member(source: FileSource) -> FileSource:
    """Return the only file in an `ARCHIVE`, decompressed, or `source` if it has several."""
    names = list_archive_members(source)
    if len(names) != 1:
        return source
    try:
        content = zipfile.ZipFile(io.BytesIO(source.content)).read(names[0])
    except (*DECOMPRESSION_ERRORS, zipfile.BadZipFile, RuntimeError) as error:
        raise make_damaged_file_error(source) from error
    return decompress_source(FileSource(source.name, content))


def make_damaged_file_error(source: FileSource) -> InputError:
    """Return the error for a file that has a valid signature but cannot be parsed."""
    return InputError(
        translate("{file} is damaged or cut short. Save or copy it again.", file=source.name)
    )


def _detect_archive_format(source: FileSource) -> FileFormat:
    try:
        members = zipfile.ZipFile(io.BytesIO(source.content)).infolist()
    except zipfile.BadZipFile as error:
        raise make_damaged_file_error(source) from error
    check_decompressed_size(source.name, sum(member.file_size for member in members))
    names = {member.filename for member in members}
    if "schema.json" in names:
        return FileFormat.SKOPS
    subpaths = {name.partition("/")[2] for name in names}  # PyTorch has one root directory
    if "archive_format" in subpaths or "serialized_exported_program.json" in names:
        return FileFormat.TORCH_PROGRAM
    if "data.pkl" in subpaths:
        return FileFormat.TORCH_PICKLE
    is_workbook = names & {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
    return FileFormat.WORKBOOK if is_workbook else FileFormat.ARCHIVE
