"""Streaming of a table file in chunks of bounded size, each parsed as in the whole file."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from explainers.core.settings import ParseOptions
from explainers.io.file_formats import (
    DECOMPRESSION_ERRORS,
    FileFormat,
    detect_format,
    make_damaged_file_error,
    open_decompressed,
)
from explainers.io.limits import MEGABYTE, check_file_size
from explainers.io.sources import FileSource, make_unreadable_file_error
from explainers.io.table_files import delimited, header
from explainers.io.table_files.arrow_tables import read_parquet_directory
from explainers.io.table_files.delimited import detect_encoding, wrap_decoding_errors
from explainers.io.table_files.number_parsing import SAMPLE_ROWS
from explainers.io.table_files.raw_table import (
    RawTable,
    build_raw_table,
    build_source_info,
    convert_frame_to_raw_table,
    find_excluded_lines,
    read_raw_table,
    select_data_rows,
)
from explainers.models.inputs import ModelInput
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import POSITION_INDEX_NAME

CHARACTERS_PER_CHUNK = 2 * MEGABYTE
CELLS_PER_CHUNK = 400_000

_HEAD_BYTES = 2**16
_MAX_ROW_LENGTH = 8 * MEGABYTE


@dataclass(frozen=True)
class TableChunk:
    """Consecutive rows, and the fraction of the file that has been read so far."""

    raw_table: RawTable
    fraction_read: float


def iter_table_chunks(
    path: Path, inputs: Sequence[ModelInput], options: ParseOptions
) -> Iterator[TableChunk]:
    """Yield the rows of a CSV or Parquet file of any length. Others are a single chunk."""
    if path.is_dir():
        yield TableChunk(read_raw_table(read_parquet_directory(path), inputs, options), 1.0)
        return
    if path.exists() and not path.is_file():
        raise InputError(translate('"{path}" is not a file. Name a file to read.', path=path))
    try:
        file = path.open("rb")
    except OSError as error:
        raise make_unreadable_file_error(path, error) from error
    with file:
        try:
            yield from _iter_chunks_by_format(file, path, inputs, options)
        except (*DECOMPRESSION_ERRORS, pa.ArrowException, csv.Error) as error:
            raise make_damaged_file_error(FileSource(path.name, b"")) from error


def _iter_chunks_by_format(
    file: BinaryIO, path: Path, inputs: Sequence[ModelInput], options: ParseOptions
) -> Iterator[TableChunk]:
    head = FileSource(path.name, open_decompressed(file).read(_HEAD_BYTES))
    check_file_size(head.name, len(head.content))
    file_format = (
        FileFormat.ARCHIVE if head.content.startswith(b"PK\x03\x04") else detect_format(head)
    )
    if file_format == FileFormat.PARQUET and open_decompressed(file) is file:
        yield from _iter_parquet_chunks(file, path.name, inputs)
    elif file_format == FileFormat.OTHER:
        file_bytes = path.stat().st_size
        for raw_table in _iter_delimited_chunks(file, path.name, inputs, options):
            yield TableChunk(raw_table, file.tell() / file_bytes)
    else:
        yield TableChunk(read_raw_table(FileSource.from_path(path), inputs, options), 1.0)


def _iter_parquet_chunks(
    file: BinaryIO, file_name: str, inputs: Sequence[ModelInput]
) -> Iterator[TableChunk]:
    parquet = pyarrow.parquet.ParquetFile(file, buffer_size=_HEAD_BYTES, pre_buffer=False)
    row_count = parquet.metadata.num_rows
    if not row_count:
        convert_frame_to_raw_table(pd.DataFrame(), file_name, inputs)  # raises InputError
    indexes = (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", ())
    range_index = next((index for index in indexes if isinstance(index, dict)), None)
    batch_size = max(1, CELLS_PER_CHUNK // parquet.metadata.num_columns)
    start = 0
    for batch in parquet.iter_batches(batch_size, use_threads=False):
        frame = batch.to_pandas(date_as_object=False)
        stop = start + len(frame)
        if range_index and range_index["name"]:  # pandas stores only the bounds of a RangeIndex
            labels = range(range_index["start"], range_index["stop"], range_index["step"])
            frame.index = pd.Index(labels[start:stop], name=range_index["name"])
        raw_table = convert_frame_to_raw_table(frame, file_name, inputs)
        positions = pd.RangeIndex(start, stop, name=POSITION_INDEX_NAME)
        source_info = replace(raw_table.source_info, line_numbers=positions)
        yield TableChunk(replace(raw_table, source_info=source_info), stop / row_count)
        start = stop


def _iter_delimited_chunks(
    file: BinaryIO, file_name: str, inputs: Sequence[ModelInput], options: ParseOptions
) -> Iterator[RawTable]:
    """Read the file twice: whether a line is a total can depend on all the others."""
    encoding = options.encoding or detect_encoding(_read_encoding_sample(file), file_name)
    blocks = _iter_cell_blocks(file, file_name, encoding, options)
    first_cells, delimiter = next(blocks)
    column_names, first_body = header.find_header(first_cells, inputs, file_name, options)
    mark = options.decimal_mark
    bodies = chain([first_body], (cells for cells, _ in blocks))
    excluded_lines = find_excluded_lines(bodies, column_names, mark)

    later_blocks = islice(_iter_cell_blocks(file, file_name, encoding, options), 1, None)
    bodies = chain([first_body], (cells for cells, _ in later_blocks))
    row_blocks = (
        select_data_rows(body, column_names, excluded_lines, file_name) for body in bodies
    )
    head = next(row_blocks)
    while len(head) < SAMPLE_ROWS and (rows := next(row_blocks, None)) is not None:
        head = pd.concat([head, rows])
    source_info = replace(
        build_source_info(head, file_name, delimiter, mark, options), is_mark_fixed=True
    )
    first_chunk = build_raw_table(column_names, head, source_info, inputs, options)
    yield first_chunk
    for rows in row_blocks:
        if not rows.empty:
            yield build_raw_table(
                column_names, rows, source_info, inputs, options, first_chunk=first_chunk
            )


def _iter_cell_blocks(
    file: BinaryIO, file_name: str, encoding: str, options: ParseOptions
) -> Iterator[tuple[pd.DataFrame, str]]:
    """Yield blocks of cells, indexed by line number, each with the file's delimiter."""
    with wrap_decoding_errors(file_name, encoding):
        stream = io.TextIOWrapper(open_decompressed(file), encoding, newline="")
    try:
        with wrap_decoding_errors(file_name, encoding):
            block = stream.read(CHARACTERS_PER_CHUNK).removeprefix("\N{BYTE ORDER MARK}")
        dialect = delimited.detect_dialect(block.encode(), file_name, options)
        line_offset = 0
        while block:
            with wrap_decoding_errors(file_name, encoding):
                block = _read_to_row_end(block, stream, dialect.delimiter, file_name, line_offset)
                content = block.encode()
            yield delimited.split_cells(content, file_name, dialect, line_offset), dialect.delimiter
            line_offset += content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")
            dialect = dialect._replace(title_line_count=0)
            with wrap_decoding_errors(file_name, encoding):
                block = stream.read(CHARACTERS_PER_CHUNK)
    finally:
        if not stream.closed:  # after an error, the caller may have closed the file already
            stream.detach()


def _read_encoding_sample(file: BinaryIO) -> bytes:
    """Return the start of `file` and its first non-ASCII lines, for encoding detection."""
    stream = open_decompressed(file)
    sample = stream.read(CHARACTERS_PER_CHUNK)
    if b"\0" in sample:  # UTF-16, whose lines cannot be split at a single byte
        return sample
    sample += stream.readline(_MAX_ROW_LENGTH)
    while len(sample) < 2 * CHARACTERS_PER_CHUNK and (block := stream.read(CHARACTERS_PER_CHUNK)):
        block += stream.readline(_MAX_ROW_LENGTH)
        if not block.isascii():
            sample += b"".join(line for line in block.splitlines(True) if not line.isascii())
    return sample


def _read_to_row_end(
    block: str, stream: io.TextIOBase, delimiter: str, file_name: str, line_offset: int
) -> str:
    """Return `block` with the rest of its last row, in which a quoted cell may span lines."""
    terminators = re.escape(delimiter) + r"\r\n"
    cell_pattern = rf'(?: *+"(?:[^"]++|"")*+"|(?! *"))[^{terminators}]*+'
    closed_cells = re.compile(rf"(?:{cell_pattern}(?:[{terminators}]|\Z))*+")

    def get_unclosed_cell(text: str) -> str:
        closed = closed_cells.match(text) if '"' in text else None
        return text[closed.end() :] if closed else ""

    lines = [block + stream.readline(_MAX_ROW_LENGTH)]
    unclosed = get_unclosed_cell(lines[0])
    length = 0
    start = len(lines[0]) - len(unclosed)
    while unclosed and (line := stream.readline(_MAX_ROW_LENGTH)):
        length += len(line)
        if length > _MAX_ROW_LENGTH:
            raise delimited.make_unclosed_quote_error(
                line_offset + lines[0].count("\n", 0, start) + 1, file_name
            )
        lines.append(line)
        unclosed = get_unclosed_cell('"' + line)
    return "".join(lines)
