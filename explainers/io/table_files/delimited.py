"""Decoding of delimited text files, dialect detection, and splitting into text cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from explainers.core.parse_report import append_parse_hint, report_detected
from explainers.core.settings import ParseOptions
from explainers.io.limits import check_table_shape
from explainers.io.sources import FileSource
from explainers.io.table_files.header import make_header_line_error
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import TEXT_DTYPE
from explainers.utils.quoting import format_truncated_numbers, quote_value

_HEAD_BYTES = 2**20

_DELIMITERS = [",", ";", "\t", "|"]
_HEAD_LINE_COUNT = 60
_MAX_LISTED_LINES = 10
_QUOTED_LINE = re.compile(rb'(?<![^\r\n])"((?:[^"\r\n]++|"")*+)"(?![^\r\n])')


def detect_encoding(content: bytes, file_name: str) -> str:
    """Return the lowercase name of the encoding of `content`. Raises `InputError` if binary."""
    if _is_ascii(content):
        return "utf-8"
    if (encoding := chardet.detect(content, max_bytes=len(content))["encoding"]) is None:
        raise _make_unreadable_table_error(file_name)
    return encoding.lower()


@contextmanager
def wrap_decoding_errors(file_name: str, encoding: str) -> Iterator[None]:
    """Convert an unknown encoding or a decoding failure to `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        params = {"file": file_name, "encoding": quote_value(encoding)}
        message = translate("{file} is not written in the encoding {encoding}.", **params)
        raise InputError(append_parse_hint(message, "encoding: utf-8")) from error


def _make_unreadable_table_error(file_name: str) -> InputError:
    """Return the error for content that cannot be parsed as a table."""
    return InputError(
        translate(
            "{file} is not a table that can be read. Save it as CSV, Parquet or Excel.",
            file=file_name,
        )
    )


def _convert_to_utf8(source: FileSource, options: ParseOptions) -> bytes:
    """Return the content of `source` in UTF-8. ASCII, the usual case, is not copied."""
    content = source.content
    requested_encoding = options.encoding
    report_detected(encoding=None)
    encoding = requested_encoding or detect_encoding(content, source.name)
    report_detected(encoding=encoding.lower())
    if requested_encoding is None and _is_ascii(content):
        return content
    with wrap_decoding_errors(source.name, encoding):
        text = content.decode(encoding, errors="strict" if requested_encoding else "replace")
        return text.removeprefix("\N{BYTE ORDER MARK}").encode()


def _is_ascii(content: bytes) -> bool:
    return content.isascii() and b"\0" not in content[:_HEAD_BYTES]


class Dialect(NamedTuple):
    """The delimiter and line structure of a delimited file."""

    delimiter: str
    title_line_count: int  # lines above the table
    first_field_count: int  # in the table's first line
    modal_field_count: int  # the most frequent field count
    named_field_count: int  # in the first line, without its trailing empty fields
    has_quoted_lines: bool  # each whole line is one quoted field, which holds the real line


def read_delimited(source: FileSource, options: ParseOptions) -> tuple[pd.DataFrame, str]:
    """Return the table's cells, header included, indexed by line number, and the delimiter."""
    content = _convert_to_utf8(source, options)
    dialect = detect_dialect(content, source.name, options)
    line_count = content.count(b"\n") or content.count(b"\r")
    check_table_shape(source.name, line_count - 1, dialect.first_field_count)
    return split_cells(content, source.name, dialect), dialect.delimiter


def detect_dialect(content: bytes, file_name: str, options: ParseOptions) -> Dialect:
    """Return the dialect inferred from the start of `content`, which is UTF-8."""
    _reject_null_bytes(content[:_HEAD_BYTES], file_name, 0)
    lines = content[:_HEAD_BYTES].splitlines(keepends=True)
    header_line = options.header
    skipped_count = header_line - 1 if header_line else 0
    report_detected(header=None)
    head = b"\n".join(line.rstrip(b"\r\n") for line in lines[skipped_count:][:_HEAD_LINE_COUNT])
    if has_quoted_lines := _has_quoted_lines(head):
        head = _unquote_lines(head)
    sample = head.decode(errors="ignore") + "\n"
    if header_line and not sample.partition("\n")[0].strip():
        raise make_header_line_error(header_line, file_name)
    delimiter = options.separator or _detect_delimiter(sample)
    report_detected(separator=delimiter)
    try:
        title_count, first_fields, modal_field_count = _measure_line_structure(
            file_name, sample, delimiter, skip_titles=not header_line
        )
    except csv.Error as error:
        raise _make_unreadable_table_error(file_name) from error
    named_field_count = max(index for index, field in enumerate(first_fields) if field.strip()) + 1
    return Dialect(
        delimiter,
        skipped_count + title_count,
        len(first_fields),
        modal_field_count,
        named_field_count,
        has_quoted_lines,
    )


def _has_quoted_lines(head: bytes) -> bool:
    """Return whether a spreadsheet has read each delimited line as one cell, and saved it so."""
    lines = [line for line in head.splitlines() if line.strip()]
    if not lines or not all(map(_QUOTED_LINE.fullmatch, lines)):
        return False
    return any(all(delimiter.encode() in line for line in lines) for delimiter in _DELIMITERS)


def _unquote_lines(content: bytes) -> bytes:
    return _QUOTED_LINE.sub(lambda match: match[1].replace(b'""', b'"'), content)


def split_cells(
    content: bytes, file_name: str, dialect: Dialect, line_offset: int = 0
) -> pd.DataFrame:
    """Split whole UTF-8 lines, which follow `line_offset` others, into cells by line number.

    The last cell of a ragged line is NaN. Unless it is a note, `check_field_counts` rejects it.
    """
    _reject_null_bytes(content, file_name, line_offset)
    head_lines = content[:_HEAD_BYTES].splitlines(keepends=True)
    body = content[sum(map(len, head_lines[: dialect.title_line_count])) :]
    if dialect.has_quoted_lines:
        body = _unquote_lines(body)
    body_offset = line_offset + dialect.title_line_count
    column_count = dialect.first_field_count
    cells = _split_regular(body, dialect.delimiter, column_count)
    try:
        if cells is None:
            cells = _split_irregular(file_name, body.decode(), dialect, body_offset)
    except csv.Error as error:
        raise _make_unreadable_table_error(file_name) from error
    cells = cells.set_axis(cells.index + body_offset + 1)
    return cells.set_axis(range(column_count), axis="columns")


def check_field_counts(cells: pd.DataFrame, file_name: str) -> None:
    """Raise `InputError` if `cells` come from lines with too many or too few fields."""
    ragged_lines = cells.index[cells.iloc[:, -1].isna()]
    if len(ragged_lines):
        raise InputError(
            translate(
                "{file} has {column_count} columns, but these lines have more or fewer fields: "
                "{lines}. Look there for a stray delimiter or quote, a note, or a line that was "
                "cut short.",
                file=file_name,
                column_count=cells.shape[1],
                lines=format_truncated_numbers(ragged_lines, _MAX_LISTED_LINES),
            )
        )


def make_unclosed_quote_error(line: int, file_name: str) -> InputError:
    """Return the error for a quote that opens on `line` and is never closed."""
    return InputError(
        translate(
            "A quote that opens on line {line} of {file} is never closed. Close or remove it.",
            line=line,
            file=file_name,
        )
    )


def _reject_null_bytes(content: bytes, file_name: str, line_offset: int) -> None:
    if (null_index := content.find(b"\0")) >= 0:
        raise InputError(
            translate(
                "Line {line:,} of {file} holds a zero byte, so it is damaged or is not a table. "
                "Export it again as CSV.",
                line=line_offset + content.count(b"\n", 0, null_index) + 1,
                file=file_name,
            )
        )


def _detect_delimiter(sample: str) -> str:
    dialect = clevercsv.Detector().detect(sample[: 2**14], delimiters=_DELIMITERS)
    return (dialect and dialect.delimiter) or ","


def _iter_records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line offset and the fields of each non-blank record."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line_offset = 0
    for fields in reader:
        if "".join(fields).strip():
            yield line_offset, fields
        line_offset = reader.line_num


def _measure_line_structure(
    file_name: str, head: str, delimiter: str, skip_titles: bool
) -> tuple[int, list[str], int]:
    """Return the title line count, the fields of the first line, and the modal field count."""
    records = list(_iter_records(head, delimiter))
    field_counts = Counter(len(fields) for _, fields in records)
    if not field_counts:
        raise InputError(translate("{file} is empty. Save it again.", file=file_name))
    modal_count = max(field_counts, key=lambda count: (count > 1, field_counts[count], count))
    if not skip_titles:
        return 0, records[0][1], modal_count
    for line_offset, fields in records:
        is_full_width = len(fields) >= modal_count - 1 and (len(fields) > 1 or modal_count == 1)
        if is_full_width and not fields[0].startswith("# "):
            return line_offset, fields, modal_count
    return 0, next(fields for _, fields in records if len(fields) == modal_count), modal_count


def _split_regular(content: bytes, delimiter: str, column_count: int) -> pd.DataFrame | None:
    """Split with Arrow's fast parser, or return None if a line is ragged or irregularly quoted."""
    quote_count = content.count(b'"')
    if quote_count % 2 or (quote_count and f'{delimiter} "'.encode() in content):
        return None
    column_names = [str(index) for index in range(column_count)]
    try:
        arrow_table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=column_names, block_size=2**23),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=quote_count > 0, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(column_names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    cells = pd.DataFrame(
        {column: pd.array(arrow_table[column], dtype=TEXT_DTYPE) for column in column_names},
        copy=False,
    )
    if quote_count and content.count(b"\n", 0, -1) >= len(cells):  # some cells span lines
        newline_counts = np.sum([cells[column].str.count("\n") for column in column_names], axis=0)
        cells.index += newline_counts.cumsum() - newline_counts
    return cells


def _split_irregular(file_name: str, text: str, dialect: Dialect, body_offset: int) -> pd.DataFrame:
    """Split with the `csv` module, which tolerates blank lines and trailing delimiters."""
    batches = []
    records = _iter_records(text, dialect.delimiter)
    while batch := list(islice(records, 20_000)):
        rows = [_fit_to_width(fields, dialect) for _, fields in batch]
        batches.append(
            pd.DataFrame(rows, index=[line_offset for line_offset, _ in batch], dtype=TEXT_DTYPE)
        )
        last_offset, last_fields = batch[-1]
    if not batches:  # a chunk may hold only blank lines
        return pd.DataFrame(
            index=pd.RangeIndex(0), columns=range(dialect.first_field_count), dtype=TEXT_DTYPE
        )
    if "\n" in last_fields[-1] and text.endswith(last_fields[-1]):
        raise make_unclosed_quote_error(body_offset + last_offset + 1, file_name)
    return pd.concat(batches)


def _fit_to_width(fields: list[str], dialect: Dialect) -> Sequence[str | None]:
    """Return `dialect.first_field_count` cells, which end in None if the line is ragged."""
    width = dialect.first_field_count
    has_expected_count = len(fields) in (width, dialect.modal_field_count) and len(fields) >= width
    if has_expected_count and not "".join(fields[width:]).strip():
        return fields[:width]
    if dialect.named_field_count <= len(fields) == dialect.modal_field_count < width:
        return [*fields, *[""] * (width - len(fields))]  # only the header has trailing delimiters
    cells = fields[: width - 1]
    return [*cells, *[None] * (width - len(cells))]
