"""Loading of a table, with its columns matched to a model's inputs and converted to their types."""

from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from explainers.core.parse_report import (
    add_note,
    report_detected,
    suppress_reporting,
    update_report,
)
from explainers.core.settings import ParseOptions, Settings
from explainers.io.column_names import find_columns
from explainers.io.matching import transform_binding
from explainers.io.matching.ambiguous_numbers import AmbiguousColumn, infer_mark_from_model
from explainers.io.matching.by_name import match_by_name
from explainers.io.matching.by_position import infer_model_inputs, match_by_position
from explainers.io.matching.column_types import (
    HEAD_SAMPLE_ROWS,
    NonNumericCellError,
    convert_feature_column,
    convert_text_column,
    convert_unused_column,
    format_number_error,
    is_percent_column,
)
from explainers.io.matching.dummies import prepend_dummy_encoder
from explainers.io.matching.row_errors import RowError
from explainers.io.matching.saved_preprocessors import defer_label_encoders, skip_preprocessors
from explainers.io.matching.unscorable_rows import get_scorable_mask
from explainers.io.sources import FileSource, read_file_source
from explainers.io.table_files import date_parsing
from explainers.io.table_files.arrow_tables import convert_arrow_frame, read_parquet_directory
from explainers.io.table_files.number_parsing import NumberParseFailure, get_non_numeric_mask
from explainers.io.table_files.raw_table import RawTable, convert_frame_to_raw_table, read_raw_table
from explainers.io.table_files.source_info import SourceInfo
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import TEXT_DTYPE
from explainers.utils.quoting import format_quoted_list


@dataclass(frozen=True)
class MatchedTable:
    """A converted table with all of its columns and a RangeIndex."""

    name: str
    frame: pd.DataFrame
    features: list[str]  # the column for each of the model's inputs
    line_numbers: pd.Index | None  # the line of the file on which each row starts
    model: Model  # including any steps that matching has prepended
    source_info: SourceInfo
    # Parsed as decimals until `resolve_ambiguous_numbers` has probed the model.
    ambiguous_columns: dict[str, AmbiguousColumn] = field(default_factory=dict)


def snapshot_table_input(data: object) -> FileSource | pd.DataFrame:
    """Return the bytes of a file, or a copy of a DataFrame or array, safe from later changes."""
    if isinstance(data, str | PathLike) and (path := Path(data).expanduser()).is_dir():
        return read_parquet_directory(path.resolve())
    if isinstance(data, str | PathLike | FileSource):
        return read_file_source(data)
    data = convert_arrow_frame(data)
    if isinstance(data, pd.DataFrame) or (isinstance(data, np.ndarray) and data.ndim == 2):
        return pd.DataFrame(data).copy()
    raise InputError(
        translate(
            "The table must be a file or a pandas DataFrame, not {type_name}. The model comes "
            "first, then the table.",
            type_name=type(data).__name__,
        )
    )


def read_table(
    data: FileSource | pd.DataFrame, model: Model, settings: Settings, options: ParseOptions
) -> MatchedTable:
    """Parse `data`, match its columns to `model.inputs`, and convert each column."""
    model = defer_label_encoders(skip_preprocessors(model, options.skip_preprocessors), options)
    if isinstance(data, FileSource):
        raw_table = read_raw_table(data, model.inputs, options)
    else:
        raw_table = convert_frame_to_raw_table(data, translate("the table"), model.inputs)
    update_report(columns=tuple(raw_table.frame.columns))
    raw_table, model, features = _match_model(raw_table, model, settings, options)
    frame = raw_table.frame
    inputs = dict(zip(features, model.inputs, strict=True))
    inputs |= {name: ModelInput(name) for name in _find_dates_in_numeric_inputs(frame, inputs)}
    percent_columns = tuple(
        name
        for name, model_input in inputs.items()
        if model_input.accepts_any_number and is_percent_column(frame[name])
    )
    update_report(percent_columns=percent_columns)
    # `resolve_percent_columns` decides the unit of those that `options` does not name.
    percent_units = dict.fromkeys(percent_columns, "number") | options.percent
    options = options.model_copy(update={"percent": percent_units})
    try:
        converted, ambiguous_columns = _convert_all_columns(raw_table, inputs, model, options)
    except NonNumericCellError as error:
        row_errors = find_non_numeric_cells(raw_table, inputs, str(error))
        raw_table = raw_table.select_rows(
            get_scorable_mask(row_errors, len(frame), raw_table.source_info.line_numbers, options)
        )
        converted, ambiguous_columns = _convert_all_columns(raw_table, inputs, model, options)
    source_info = raw_table.source_info
    return MatchedTable(
        source_info.name,
        converted,
        features,
        source_info.line_numbers,
        model,
        source_info,
        ambiguous_columns,
    )


def find_ambiguous_columns(
    raw_table: RawTable, inputs: dict[str, ModelInput]
) -> dict[str, AmbiguousColumn]:
    """Return the numeric inputs whose cells are valid under either decimal mark."""
    if raw_table.source_info.is_mark_certain:
        return {}
    return {
        name: column
        for name, model_input in inputs.items()
        if model_input.kind in ("number", None) and not model_input.categories
        if (column := AmbiguousColumn.from_cells(raw_table.frame[name]))
    }


def resolve_ambiguous_numbers(
    table: MatchedTable, model: Model, options: ParseOptions
) -> MatchedTable:
    """Parse each ambiguous column with the mark inferred from `model`, or else the table's."""
    if not table.ambiguous_columns:
        return table
    rows = table.frame[table.features]
    frame = table.frame.copy(deep=False)
    inferred_marks = {
        name: infer_mark_from_model(column, model, rows)
        for name, column in table.ambiguous_columns.items()
    }
    default_mark = table.source_info.decimal_mark
    if default_mark is None and len(marks := set(inferred_marks.values()) - {None}) == 1:
        default_mark = marks.pop()
        report_detected(decimal_mark=default_mark)
    for name, column in table.ambiguous_columns.items():
        if (mark := inferred_marks[name] or default_mark) is None:
            row_index = int(column.cells.str.contains(column.separator, regex=False).argmax())
            failure = NumberParseFailure(row_index, "ambiguous")
            raise InputError(format_number_error(column.cells, failure, table.source_info))
        if mark != column.separator:
            frame[name] = convert_feature_column(
                column.rewrite_cells(mark), ModelInput(name), table.source_info, options
            )
        if inferred_marks[name] and mark != table.source_info.decimal_mark:
            add_note(column.format_note(mark))
    return replace(table, frame=frame, ambiguous_columns={})


def _find_dates_in_numeric_inputs(frame: pd.DataFrame, inputs: dict[str, ModelInput]) -> list[str]:
    """Return numeric inputs that hold dates. They stay text until `encode_dates_as_numbers`."""

    def is_date_column(cells: pd.Series) -> bool:
        with suppress_reporting():
            text = convert_text_column(cells.astype(TEXT_DTYPE), ParseOptions())
            return bool(date_parsing.list_date_interpretations(text))

    return [
        name
        for name, model_input in inputs.items()
        if model_input.accepts_any_number and frame[name].dtype.kind == "O"
        if is_date_column(frame[name].head(HEAD_SAMPLE_ROWS)) and is_date_column(frame[name])
    ]


def _convert_all_columns(
    raw_table: RawTable, inputs: dict[str, ModelInput], model: Model, options: ParseOptions
) -> tuple[pd.DataFrame, dict[str, AmbiguousColumn]]:
    raw_columns = dict(raw_table.frame.items())
    ambiguous_columns = find_ambiguous_columns(raw_table, inputs)
    for name, ambiguous in ambiguous_columns.items():
        raw_columns[name] = ambiguous.rewrite_cells(ambiguous.separator)
    columns = {
        name: convert_feature_column(column, inputs[name], raw_table.source_info, options)
        if name in inputs
        else convert_unused_column(column, raw_table.source_info, model.classes, options)
        for name, column in raw_columns.items()
    }
    if all(columns[name] is raw_columns[name] for name in raw_columns):
        return raw_table.frame, {}  # a single-block frame converts to an array without a copy
    return pd.DataFrame(columns, copy=False), ambiguous_columns


def find_non_numeric_cells(
    raw_table: RawTable, inputs: dict[str, ModelInput], message: str
) -> list[RowError]:
    """Return a `RowError` for each numeric input that has non-numeric cells.

    Raises `InputError(message)` if there is none, or if most of a column is non-numeric.
    """
    row_errors = []
    for name, model_input in inputs.items():
        column = raw_table.frame[name]
        if model_input.accepts_any_number and column.dtype.kind == "O":
            is_non_numeric = get_non_numeric_mask(column.astype(TEXT_DTYPE))
            if is_non_numeric.mean() > 0.5:
                raise InputError(message)
            if is_non_numeric.any():
                row_errors.append(RowError(np.flatnonzero(is_non_numeric), name, message))
    if not row_errors:
        raise InputError(message)
    return row_errors


def _match_model(
    raw_table: RawTable, model: Model, settings: Settings, options: ParseOptions
) -> tuple[RawTable, Model, list[str]]:
    """Return the named table, `model` behind any transforms and dummies, and its features."""
    if transform_binding.needs_input_names(raw_table, model, options):
        frame, _ = _match_features(raw_table, model, settings, options)
        raw_table = replace(raw_table, frame=frame)
    operations = transform_binding.resolve_operations(raw_table, model, options)
    transformed = transform_binding.add_placeholder_columns(raw_table, operations)
    if not model.inputs:
        excluded_columns = _get_non_feature_columns(transformed, settings)
        model = infer_model_inputs(
            model, transformed.frame, excluded_columns, raw_table.source_info.name, options
        )
    if raw_table.has_header and not operations:
        model = prepend_dummy_encoder(model, raw_table.frame, options)
    frame, features = _match_features(transformed, model, settings, options)
    if not operations:
        return replace(raw_table, frame=frame), model, features
    old_names = dict(zip(frame.columns, transformed.frame.columns, strict=True))
    output_names = [old_names[name] for name in features]
    model = transform_binding.prepend_operations(model, output_names, operations, options)
    return raw_table, model, [str(model_input.name) for model_input in model.inputs]


def _match_features(
    raw_table: RawTable, model: Model, settings: Settings, options: ParseOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Return the frame, with the model's input names if it has no header, and its features."""
    columns = list(raw_table.frame.columns)
    file_name = raw_table.source_info.name
    names = [model_input.name for model_input in model.inputs if model_input.name is not None]
    if names and (raw_table.has_header or len(find_columns(names, columns)) == len(names)):
        features = match_by_name(names, columns, file_name, options)
        _report_inexact_matches(names, features)
        return raw_table.frame, features

    excluded_columns = _get_non_feature_columns(raw_table, settings)
    features = match_by_position(
        raw_table.frame, model, raw_table.source_info, excluded_columns, options
    )
    if names:
        add_note(
            translate(
                "The columns are taken in the model's order: {names}.",
                names=format_quoted_list(names),
            )
        )
        return raw_table.frame.rename(columns=dict(zip(features, names, strict=True))), names
    add_note(
        translate(
            "The model keeps no column names, so these are taken as its inputs, in this order: "
            "{names}.",
            names=format_quoted_list(features),
        )
    )
    return raw_table.frame, features


def _get_non_feature_columns(raw_table: RawTable, settings: Settings) -> set[str]:
    """Return the index columns, and the columns to which `settings` gives another role."""
    roles = settings.target, settings.id_column, settings.weight_column, settings.exposure_column
    role_columns = [name for name in roles if name]
    return {
        *raw_table.index_columns,
        *find_columns(role_columns, list(raw_table.frame.columns)).values(),
    }


def _report_inexact_matches(names: list[str], features: list[str]) -> None:
    pairs = [
        (name, feature)
        for name, feature in zip(names, features, strict=True)
        if name.strip() not in (feature, feature.replace(" ", "_"))
    ]
    if pairs:
        add_note(
            translate(
                "The table's {columns} will stand for the model's {names}.",
                columns=format_quoted_list((feature for _, feature in pairs), 3),
                names=format_quoted_list((name for name, _ in pairs), 3),
            )
        )
