"""Matching of columns by position, if the model or the table has no names and it is unambiguous."""

from collections.abc import Collection, Sequence

import pandas as pd

from explainers.core.parse_report import (
    append_parse_hint,
    report_detected,
    suppress_reporting,
    update_report,
)
from explainers.core.settings import ParseOptions
from explainers.io.matching.by_name import check_distinct_columns, resolve_column_name
from explainers.io.matching.column_roles import has_id_name, has_target_name
from explainers.io.matching.column_types import convert_unused_column
from explainers.io.table_files.source_info import SourceInfo
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.models.pipeline_inspection import TransformStep
from explainers.models.transform_steps import prepend_steps
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import TEXT_DTYPE, ValueMatcher
from explainers.utils.quoting import format_quoted_list

_SAMPLE_ROW_COUNT = 500
_DROPPED_INPUT = ModelInput(None)
_EXAMPLE_SETTING = "inputs: [first, second, third]"


def match_by_position(
    frame: pd.DataFrame,
    model: Model,
    source_info: SourceInfo,
    excluded_columns: Collection[str],
    options: ParseOptions,
) -> list[str]:
    """Return the column for each of `model.inputs`. `options.inputs` takes precedence.

    Raises `InputError` if the number of candidate columns differs from the number in training.
    """
    training_inputs = _list_training_inputs(model)
    input_count = len(training_inputs)
    update_report(input_count=input_count)
    if options.inputs:
        columns = _resolve_selected_columns(
            options.inputs, list(frame.columns), input_count, source_info.name
        )
    else:
        columns = _infer_input_columns(frame, model, source_info, excluded_columns)
    report_detected(inputs=tuple(columns))
    if len(columns) != input_count:
        raise InputError(_format_column_count_error(columns, model, source_info.name))
    return [
        name
        for name, model_input in zip(columns, training_inputs, strict=True)
        if model_input is not _DROPPED_INPUT
    ]


def infer_model_inputs(
    model: Model,
    frame: pd.DataFrame,
    excluded_columns: Collection[str],
    file_name: str,
    options: ParseOptions,
) -> Model:
    """Return `model`, which declares no inputs, reading every column that has no other role."""
    columns = list(frame.columns)
    names = [resolve_column_name(name, columns, file_name) for name in options.inputs] or [
        name
        for name in columns
        if not (name in excluded_columns or has_target_name(name) or _is_id_column(frame[name]))
    ]
    check_distinct_columns(names)
    if not names:
        message = translate("The model does not say which columns it reads.")
        raise InputError(append_parse_hint(message, _EXAMPLE_SETTING))
    note = translate(
        "The model does not say which columns it reads, so it is given these: {names}.",
        names=format_quoted_list(names),
    )
    return prepend_steps(
        [TransformStep(tuple(map(ModelInput, names)), pd.DataFrame)], model, note, names
    )


def _is_id_column(column: pd.Series) -> bool:
    return has_id_name(str(column.name)) and bool(column.is_unique)


def _resolve_selected_columns(
    names: Sequence[str], columns: list[str], input_count: int, file_name: str
) -> list[str]:
    selected_columns = [resolve_column_name(name, columns, file_name) for name in names]
    check_distinct_columns(selected_columns)
    if len(selected_columns) != input_count:
        params = {"input_count": input_count, "column_count": len(selected_columns)}
        message = translate(
            "The model reads {input_count:,} columns, not the {column_count:,} chosen.", **params
        )
        raise InputError(append_parse_hint(message, _EXAMPLE_SETTING))
    return selected_columns


def _infer_input_columns(
    frame: pd.DataFrame, model: Model, source_info: SourceInfo, excluded_columns: Collection[str]
) -> list[str]:
    """Return the columns that could be inputs.

    While there are too many, these are removed in order: a column named like a target, columns
    named like an ID, and the first or last column if exactly one of them can be the target.
    """
    training_inputs = _list_training_inputs(model)
    input_count = len(training_inputs)
    columns = [name for name in frame.columns if name not in excluded_columns]
    target_columns = [name for name in columns if has_target_name(name)]
    if len(target_columns) == 1 and (len(columns) > input_count or target_columns[0] == "target"):
        columns.remove(target_columns[0])
    if len(columns) > input_count:
        columns = [name for name in columns if not _is_id_column(frame[name])]
    if input_count == 1 and training_inputs[0].kind == "text" and len(columns) > 1:
        return _find_text_columns(frame[columns].head(_SAMPLE_ROW_COUNT)) or columns
    if len(columns) == input_count + 1:
        head = frame[columns].head(_SAMPLE_ROW_COUNT)
        with suppress_reporting():
            sample = pd.DataFrame(
                {
                    name: convert_unused_column(head[name], source_info, (), ParseOptions())
                    for name in columns
                }
            )
        columns = _drop_first_or_last_as_target(sample, model)
    return columns


def _find_text_columns(sample: pd.DataFrame) -> list[str]:
    """Return the column with by far the most characters if it holds free text, or no column."""
    texts = sample.astype(TEXT_DTYPE)
    lengths = texts.apply(lambda cells: cells.str.len().sum()).nlargest(2)
    is_prose = texts[lengths.index[0]].str.contains("[^!-~]", na=False).mean() > 0.5
    return [lengths.index[0]] if is_prose and lengths.iloc[0] >= 2 * lengths.iloc[1] else []


def _list_training_inputs(model: Model) -> list[ModelInput]:
    """Return one entry for each training column, with `_DROPPED_INPUT` for those it ignores."""
    inputs = list(model.inputs)
    for index in sorted(model.dropped_indices):
        inputs.insert(index, _DROPPED_INPUT)
    return inputs


def _drop_first_or_last_as_target(sample: pd.DataFrame, model: Model) -> list[str]:
    """Return the columns without the first or the last, if exactly one can be the target."""
    columns = list(sample.columns)
    training_inputs = _list_training_inputs(model)
    inputs_by_target = {columns[-1]: columns[:-1], columns[0]: columns[1:]}
    targets = [
        target
        for target, inputs in inputs_by_target.items()
        if _matches_input_types(sample[inputs], training_inputs)
    ]
    if len(targets) > 1 and model.classes:
        matcher = ValueMatcher(model.classes)
        targets = [
            target
            for target in targets
            if set(map(matcher.find_match, sample[target].dropna().unique())) == set(model.classes)
        ]
    return inputs_by_target[targets[0]] if len(targets) == 1 else columns


def _matches_input_types(sample: pd.DataFrame, inputs: Sequence[ModelInput]) -> bool:
    """Return whether numeric inputs get numbers, and categorical inputs mostly known values."""
    for (_, column), model_input in zip(sample.items(), inputs, strict=True):
        if model_input.categories:
            matcher = ValueMatcher(model_input.categories)
            values = column.dropna()
            if 2 * sum(matcher.find_match(value) is not None for value in values) < len(values):
                return False
        elif model_input.kind == "number" and column.dtype.kind not in "biuf":
            return False
    return True


def _format_column_count_error(columns: list[str], model: Model, file_name: str) -> str:
    input_count = len(_list_training_inputs(model))
    params = {"input_count": input_count, "column_count": len(columns), "file": file_name}
    if model.inputs[0].name is not None:
        return translate(
            "{file} has no header and {column_count:,} columns, and the model reads "
            "{input_count:,}: {names}. Add a first line with the column names.",
            names=format_quoted_list(model_input.name for model_input in model.inputs),
            **params,
        )
    if len(columns) < input_count:
        return translate(
            "The model reads {input_count:,} columns, and {file} has only {column_count:,} that "
            "could be inputs. Use the table as it was when the model was fitted, after any "
            "encoding.",
            **params,
        )
    message = translate(
        "The model keeps no column names and reads {input_count:,} columns, but {file} has "
        "{column_count:,} that could be inputs: {names}. Name the target, or pick the model's "
        "columns in the order of training.",
        names=format_quoted_list(columns),
        **params,
    )
    return append_parse_hint(message, _EXAMPLE_SETTING)
