"""`RawTable`: a file or DataFrame with named columns, before conversion for a model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from explainers.core.parse_report import add_note, report_detected
from explainers.core.settings import ParseOptions
from explainers.io.column_names import find_columns
from explainers.io.file_formats import (
    MODEL_FORMATS,
    FileFormat,
    decompress_source,
    detect_format,
    extract_single_member,
)
from explainers.io.limits import check_table_shape
from explainers.io.sources import FileSource
from explainers.io.table_files.delimited import check_field_counts, read_delimited
from explainers.io.table_files.header import find_header, get_expected_names, remove_filler_rows
from explainers.io.table_files.number_parsing import DecimalMark, detect_decimal_mark
from explainers.io.table_files.source_info import SourceInfo
from explainers.io.table_files.summary_rows import find_non_data_rows, format_exclusion_note
from explainers.io.table_files.typed_formats import read_typed_table
from explainers.io.table_files.workbooks import UNCALCULATED, read_workbook
from explainers.models.inputs import ModelInput
from explainers.utils.array_types import Booleans
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import format_quoted_list, format_row_location, quote_value


@dataclass(frozen=True)
class RawTable:
    """A frame with unique column names and a RangeIndex, and where it came from."""

    frame: pd.DataFrame
    source_info: SourceInfo
    has_header: bool
    index_columns: tuple[str, ...] = ()  # columns that were a DataFrame's index
    field_indices: tuple[int, ...] = ()  # for text cells: the file's field for each column

    def select_rows(self, mask: Booleans) -> "RawTable":
        """Return the rows where `mask` is true, with their original line numbers."""
        line_numbers = self.source_info.line_numbers
        source_info = replace(
            self.source_info, line_numbers=None if line_numbers is None else line_numbers[mask]
        )
        return replace(self, frame=self.frame[mask].reset_index(drop=True), source_info=source_info)


def read_raw_table(
    source: FileSource, inputs: Sequence[ModelInput], options: ParseOptions
) -> RawTable:
    """Read a table file of any format. `inputs` help to find the sheet and header."""
    source = decompress_source(source)
    if detect_format(source) == FileFormat.ARCHIVE:
        source = extract_single_member(source)
    file_format = detect_format(source)
    if (frame := read_typed_table(source, file_format, inputs)) is not None:
        return convert_frame_to_raw_table(frame, source.name, inputs)
    if file_format == FileFormat.WORKBOOK:
        cells, mark = read_workbook(source, get_expected_names(inputs, options), options)
        delimiter = None
    elif file_format == FileFormat.OTHER:
        cells, delimiter = read_delimited(source, options)
        mark = options.decimal_mark
    else:
        raise InputError(_format_not_a_table_message(source.name, file_format))
    header, body = find_header(cells, inputs, source.name, options)
    excluded_lines = find_excluded_lines([body], header, mark)
    body = select_data_rows(body, header, excluded_lines, source.name)
    source_info = build_source_info(body, source.name, delimiter, mark, options)
    raw_table = build_raw_table(header, body, source_info, inputs, options)
    if file_format == FileFormat.WORKBOOK:
        return _clear_uncalculated_formulas(raw_table, inputs, options)
    return raw_table


def find_excluded_lines(
    blocks: Iterable[pd.DataFrame], header: list[str] | None, mark: DecimalMark | None
) -> list[int]:
    """Scan all `blocks` of cells below the header, and report the lines that are not data."""
    repeat_counts = []

    def iter_data_blocks() -> Iterator[pd.DataFrame]:
        for block in blocks:
            rows, repeat_count = remove_filler_rows(block, header)
            repeat_counts.append(repeat_count)
            yield rows

    excluded = find_non_data_rows(iter_data_blocks(), mark)
    if count := sum(repeat_counts):
        add_note(translate("Lines that repeat the header are left out ({count:,}).", count=count))
    if excluded:
        add_note(format_exclusion_note(excluded))
    return list(excluded)


def select_data_rows(
    cells: pd.DataFrame, header: list[str] | None, excluded_lines: list[int], file_name: str
) -> pd.DataFrame:
    """Return the rows of data among `cells`. Raises `InputError` if one of them is ragged."""
    rows, _ = remove_filler_rows(cells, header)
    if excluded_lines:
        rows = rows[~rows.index.isin(excluded_lines)]
    check_field_counts(rows, file_name)
    return rows


def build_source_info(
    body: pd.DataFrame,
    file_name: str,
    delimiter: str | None,
    mark: DecimalMark | None,
    options: ParseOptions,
) -> SourceInfo:
    """Return the `SourceInfo` for the first data rows, `body`. A workbook has no `delimiter`."""
    if mark is None and delimiter is not None and not body.empty:
        mark = detect_decimal_mark(body, delimiter)
    report_detected(decimal_mark=mark)
    is_mark_certain = delimiter == "," or options.decimal_mark is not None
    return SourceInfo(
        file_name, is_all_text=True, decimal_mark=mark, is_mark_certain=is_mark_certain
    )


def _clear_uncalculated_formulas(
    raw_table: RawTable, inputs: Sequence[ModelInput], options: ParseOptions
) -> RawTable:
    """Blank out formulas without a result. Raises `InputError` if the model may read one."""
    is_uncalculated = raw_table.frame == UNCALCULATED
    columns = raw_table.frame.columns[is_uncalculated.any()].tolist()
    if not columns:
        return raw_table
    names = [
        options.columns.get(model_input.name, model_input.name)
        for model_input in inputs
        if model_input.name
    ]
    matched = find_columns(names, list(raw_table.frame.columns))
    are_inputs_known = bool(names) and len(matched) == len(inputs)
    for column in columns:
        if column in matched.values() or not are_inputs_known:
            row_index = int(is_uncalculated[column].argmax())
            raise InputError(
                translate(
                    "{column} holds a formula that was never calculated, in {row}. Open the "
                    "workbook in a spreadsheet program, recalculate it and save it again.",
                    column=quote_value(column),
                    row=format_row_location(
                        row_index, raw_table.source_info.name, raw_table.source_info.line_numbers
                    ),
                )
            )
    add_note(
        translate(
            "Formulas that were never calculated are read as missing in {columns}, which the "
            "model does not read.",
            columns=format_quoted_list(columns),
        )
    )
    return replace(raw_table, frame=raw_table.frame.mask(is_uncalculated, ""))


def build_raw_table(
    header: list[str] | None,
    body: pd.DataFrame,
    source_info: SourceInfo,
    inputs: Sequence[ModelInput],
    options: ParseOptions,
    first_chunk: RawTable | None = None,
) -> RawTable:
    """Name the text cells in `body`. A later chunk takes its columns from `first_chunk`."""
    source_info = replace(source_info, line_numbers=body.index)
    if first_chunk:
        frame = body.iloc[:, list(first_chunk.field_indices)]
        frame = frame.set_axis(first_chunk.frame.columns, axis="columns")
        return replace(first_chunk, frame=frame.reset_index(drop=True), source_info=source_info)
    names = header or [""] * body.shape[1]
    field_indices = [
        index
        for index, name in enumerate(names)
        if name.strip() or not header or _has_values(body, index)
    ]
    frame = _assign_unique_names(
        body.iloc[:, field_indices], [names[index] for index in field_indices], source_info, inputs
    )
    has_index_column = header is not None and names[field_indices[0]].strip() in ("", "Unnamed: 0")
    index_columns = (frame.columns[0],) if has_index_column else ()
    return RawTable(frame, source_info, header is not None, index_columns, tuple(field_indices))


def convert_frame_to_raw_table(
    frame: pd.DataFrame, name: str, inputs: Sequence[ModelInput]
) -> RawTable:
    """Wrap `frame`. An index that is named or not integer becomes the leading columns."""
    check_table_shape(name, *frame.shape)
    has_header = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    index = frame.index
    index_column_count = 0
    is_informative = any(index.names) or index.dtype.kind not in "iu"
    if is_informative and not set(index.names) & set(frame.columns):
        frame = frame.reset_index(allow_duplicates=True)
        index_column_count = index.nlevels
    source_info = SourceInfo(name)
    frame = _assign_unique_names(
        frame, [str(column) for column in frame.columns.tolist()], source_info, inputs
    )
    return RawTable(frame, source_info, has_header, tuple(frame.columns[:index_column_count]))


def _has_values(body: pd.DataFrame, column_index: int) -> bool:
    return bool((body.iloc[:, column_index].str.strip() != "").any())


def _assign_unique_names(
    frame: pd.DataFrame, names: list[str], source_info: SourceInfo, inputs: Sequence[ModelInput]
) -> pd.DataFrame:
    if frame.empty:
        raise InputError(
            translate("{file} has no rows of data. Use a table that has.", file=source_info.name)
        )
    input_names = {model_input.name for model_input in inputs}
    name_counts: Counter[str] = Counter()
    unique_names = []
    for position, raw_name in enumerate(names, start=1):
        is_stripped = source_info.is_all_text and raw_name not in input_names
        name = raw_name.strip() if is_stripped else raw_name
        name = name or f"Column {position}"  # stored in settings and records, so not translated
        repeat_count = name_counts[name]
        name_counts[name] += 1
        if repeat_count:
            name = _rename_duplicate(name, repeat_count, input_names, source_info.name)
        unique_names.append(name)
    if len(set(unique_names)) < len(unique_names):
        return _assign_unique_names(frame, unique_names, source_info, inputs)
    return frame.set_axis(unique_names, axis="columns").reset_index(drop=True)


def _rename_duplicate(
    name: str, repeat_count: int, input_names: set[str | None], file_name: str
) -> str:
    """Return `name` with the suffix that pandas gives a duplicate, which the model may expect."""
    new_name = f"{name}.{repeat_count}"
    if name in input_names and new_name not in input_names:
        raise InputError(
            translate(
                "{file} has more than one column named {name}, which the model reads. Rename or "
                "remove the others.",
                file=file_name,
                name=quote_value(name),
            )
        )
    add_note(
        translate(
            "A repeated column {name} is called {new_name}.",
            name=quote_value(name),
            new_name=quote_value(new_name),
        )
    )
    return new_name


def _format_not_a_table_message(file_name: str, file_format: FileFormat) -> str:
    if file_format == FileFormat.PICKLE:
        return translate(
            "{file} is a model or another pickle, not a table. Check that the model and the table "
            "are not swapped. A table must be CSV, Parquet or Excel.",
            file=file_name,
        )
    if file_format in MODEL_FORMATS:
        return translate(
            "{file} is a model, not a table. Check that the two are not swapped.", file=file_name
        )
    return translate("{file} is a zip archive. Unpack it and use the table inside.", file=file_name)
