"""Splitting a file or table into row batches with the dtypes of the background table."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from explainers.core.parse_report import add_note, collect_parse_report, suppress_reporting
from explainers.core.settings import ParseOptions
from explainers.core.study import Study
from explainers.io.column_names import find_columns
from explainers.io.matching import column_roles
from explainers.io.matching.ambiguous_numbers import infer_mark_from_reference
from explainers.io.matching.column_types import (
    NonNumericCellError,
    convert_text_column,
    convert_unused_column,
)
from explainers.io.matching.input_schema import InputSchema
from explainers.io.matching.table_loading import find_ambiguous_columns, find_non_numeric_cells
from explainers.io.matching.unscorable_rows import get_scorable_mask
from explainers.io.table_files import chunks
from explainers.io.table_files.number_parsing import DecimalMark
from explainers.io.table_files.raw_table import RawTable
from explainers.utils.errors import InputError
from explainers.utils.i18n import join_sentences, translate
from explainers.utils.quoting import POSITION_INDEX_NAME, format_row_location
from explainers.utils.threads import make_slices


@dataclass(frozen=True)
class RowBatch:
    """Consecutive rows of a file."""

    file_name: str
    rows: pd.DataFrame  # the model's inputs
    ids: pd.DataFrame  # one column, or none
    line_numbers: pd.Index  # each row's location in the file
    is_first: bool
    fraction_done: float  # of the file, after this batch
    notes: tuple[str, ...] = ()  # from parsing it


def iter_file_batches(study: Study, path: Path) -> Iterator[RowBatch]:
    """Yield the rows of the file at `path`, which has the columns of the study's table."""
    options = study.settings.table
    schema = InputSchema.from_model_data(study.model_data, options)
    table_chunks = chunks.iter_table_chunks(path, study.model.inputs, options)
    column_marks: dict[str, DecimalMark] = {}
    for chunk_index in itertools.count():
        with collect_parse_report(options) as collector:
            if (chunk := next(table_chunks, None)) is None:
                return
            raw_table = _apply_background_names(chunk.raw_table, study)
            if chunk_index == 0:
                columns = schema.match_columns(raw_table)
                id_columns = _find_id_columns(raw_table, study, columns)
            raw_table, column_marks = _resolve_ambiguous_numbers(
                raw_table, study, columns, column_marks
            )
            raw_table, rows = _convert_columns(raw_table, schema, columns, options)
        report = collector.report
        if (day_first := report.detected.get("day_first")) is not None:
            options = options.model_copy(update={"day_first": day_first})
        ids = raw_table.frame[id_columns]
        if raw_table.source_info.is_all_text and id_columns:
            ids = ids.apply(convert_text_column, options=options)
        line_numbers = raw_table.source_info.line_numbers
        if line_numbers is None:
            line_numbers = pd.RangeIndex(len(rows), name=POSITION_INDEX_NAME)
        is_first = chunk_index == 0
        yield RowBatch(
            raw_table.source_info.name,
            rows,
            ids,
            line_numbers,
            is_first,
            chunk.fraction_read,
            report.notes,
        )


def iter_table_batches(study: Study) -> Iterator[RowBatch]:
    """Yield the rows of the study's table."""
    row_count = len(study.table)
    ids = study.table[[study.id_column] if study.id_column else []]
    for row_slice in make_slices(row_count, max(1, chunks.CELLS_PER_CHUNK // len(study.features))):
        rows, batch_ids = (
            frame.iloc[row_slice].reset_index(drop=True) for frame in (study.model_data.rows, ids)
        )
        line_numbers = pd.RangeIndex(row_slice.start, row_slice.stop, name=POSITION_INDEX_NAME)
        yield RowBatch(
            study.table_name,
            rows,
            batch_ids,
            line_numbers,
            row_slice.start == 0,
            row_slice.stop / row_count,
        )


@contextmanager
def add_row_range_to_errors(
    file_name: str, line_numbers: pd.Index | None, row_count: int
) -> Iterator[None]:
    """Append the batch's row range to an InputError, whose counts cover only that batch."""
    try:
        yield
    except InputError as error:
        first, last = (
            format_row_location(position, file_name, line_numbers)
            for position in (0, row_count - 1)
        )
        scope = translate("Any counts cover only {first} to {last}.", first=first, last=last)
        raise InputError(join_sentences([str(error), scope])) from error


def _apply_background_names(raw_table: RawTable, study: Study) -> RawTable:
    """Give a headerless `raw_table` the background's column names, if the counts match."""
    names = study.table.columns
    if raw_table.has_header or len(names) != raw_table.frame.shape[1]:
        return raw_table
    return replace(
        raw_table, frame=raw_table.frame.set_axis(names, axis="columns"), has_header=True
    )


def _resolve_ambiguous_numbers(
    raw_table: RawTable, study: Study, columns: list[str], earlier_marks: dict[str, DecimalMark]
) -> tuple[RawTable, dict[str, DecimalMark]]:
    """Read numbers such as 18.913 as in earlier chunks, or else as the background's range shows."""
    inputs = dict(zip(columns, study.model.inputs, strict=True))
    features = dict(zip(columns, study.features, strict=True))
    frame = raw_table.frame.copy(deep=False)
    marks = dict(earlier_marks)
    for name, column in find_ambiguous_columns(raw_table, inputs).items():
        reference = study.table[features[name]]
        if name not in marks and reference.dtype.kind in "iuf":
            if mark := infer_mark_from_reference(column, reference):
                marks[name] = mark
            if mark and mark != raw_table.source_info.decimal_mark:
                add_note(column.format_note(mark))
        if name in marks:
            frame[name] = column.rewrite_cells(marks[name])
    return replace(raw_table, frame=frame), marks


def _find_id_columns(raw_table: RawTable, study: Study, inputs: list[str]) -> list[str]:
    """Return the column that matches the background's ID, or else an inferred one, or []."""
    if study.settings.id_column is False:
        return []
    names = list(raw_table.frame.columns)
    background_id = study.settings.id_column or study.id_column
    if background_id and (matches := find_columns([background_id], names)):
        return [matches[background_id]]
    with suppress_reporting():
        candidates = {
            name: convert_unused_column(
                raw_table.frame[name], raw_table.source_info, (), ParseOptions()
            )
            for name in names
            if name not in inputs and name != study.target
        }
    inferred_id = column_roles.infer_id_column(
        pd.DataFrame(candidates, raw_table.frame.index), list(candidates)
    )
    return [inferred_id] if inferred_id else []


def _convert_columns(
    raw_table: RawTable, schema: InputSchema, columns: list[str], options: ParseOptions
) -> tuple[RawTable, pd.DataFrame]:
    try:
        return raw_table, schema.convert_columns(raw_table, columns, options)
    except NonNumericCellError as error:
        expected = (column_schema.model_input for column_schema in schema.columns.values())
        row_errors = find_non_numeric_cells(
            raw_table, dict(zip(columns, expected, strict=True)), str(error)
        )
    source_info = raw_table.source_info
    row_count = len(raw_table.frame)
    with add_row_range_to_errors(source_info.name, source_info.line_numbers, row_count):
        is_scorable = get_scorable_mask(row_errors, row_count, source_info.line_numbers, options)
        raw_table = raw_table.select_rows(is_scorable)
    return raw_table, schema.convert_columns(raw_table, columns, options)
