"""Matching of `table.transforms` to a table's columns, and their insertion before a model."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.expressions import convert_to_floats
from explainers.core.parse_report import add_note, suppress_reporting
from explainers.core.settings import ParseOptions
from explainers.core.transforms import (
    ColumnOperation,
    apply_operations,
    build_operation,
    list_operations,
)
from explainers.io.column_names import find_columns
from explainers.io.matching import dummies
from explainers.io.matching.column_types import convert_unused_column
from explainers.io.matching.saved_preprocessors import find_saved_codes
from explainers.io.table_files.raw_table import RawTable
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.models.pipeline_inspection import TransformStep
from explainers.models.prediction_errors import TransformStepError
from explainers.models.transform_steps import prepend_steps
from explainers.utils.errors import InputError
from explainers.utils.i18n import join_with_commas, translate
from explainers.utils.normalization import normalize_value
from explainers.utils.quoting import format_quoted_list

# The kinds of operation that make dummies: one finds each cell's level, and one tests each level.
_LEVEL_INDEX = "level_index"
_DUMMY = "dummy"


def needs_input_names(raw_table: RawTable, model: Model, options: ParseOptions) -> bool:
    """Return whether the steps refer to a headerless table's columns by the model's names."""
    if raw_table.has_header or not any(model_input.name for model_input in model.inputs):
        return False
    names = [
        *_list_free_names(list_operations(options.transforms)),
        *model.saved_preprocessing.codes,
    ]
    return bool(names) and not find_columns(names, raw_table.frame.columns.tolist())


def resolve_operations(
    raw_table: RawTable, model: Model, options: ParseOptions
) -> list[ColumnOperation]:
    """Return the operations of `options.transforms`, under the column names of `raw_table`.

    Dummy columns that a step or the model reads are made just before their first use, and the
    codes of a saved mapping are applied just before their column is first read as a number.
    """
    input_names = [
        options.columns.get(model_input.name, model_input.name)
        for model_input in model.inputs
        if model_input.name is not None
    ] or list(options.inputs)
    declared = list_operations(options.transforms)
    saved_codes = find_saved_codes(model, raw_table.frame)
    if not declared and not saved_codes:
        return []
    computed_names = find_columns(input_names, list({entry.output: None for entry in declared}))
    all_names = [
        *_list_free_names(declared),
        *(name for name in input_names if name not in computed_names),
    ]
    resolved: list[ColumnOperation] = []
    for _, entries in groupby(declared, attrgetter("step_number")):
        step = list(entries)
        step_names = _list_free_names(step)
        resolved += _build_dummies(raw_table, resolved, step_names, all_names, input_names, options)
        for operation in step:
            columns = _list_columns(raw_table, resolved)
            new_names = find_columns(operation.source_names, columns)
            if operation.output not in columns:
                new_names |= _match_output(operation.output, raw_table, input_names)
            renamed = operation.rename_columns(new_names)
            renamed.check_sources(columns)
            numeric_names = [source.name for source in renamed.sources if source.kind == "number"]
            resolved += [*_pop_saved_encodings(saved_codes, numeric_names), renamed]
            if renamed.kind in ("encode", "derive"):
                saved_codes.pop(renamed.output, None)
    encoded_names = (
        find_columns(input_names, list(saved_codes)).values() if input_names else saved_codes
    )
    resolved += _pop_saved_encodings(saved_codes, list(encoded_names))
    return resolved + _build_dummies(
        raw_table, resolved, input_names, input_names, input_names, options
    )


def _pop_saved_encodings(
    saved_codes: dict[str, Any], names: Sequence[str | None]
) -> list[ColumnOperation]:
    return [
        build_operation(0, "encode", name, saved_codes.pop(name))
        for name in names
        if name in saved_codes
    ]


def add_placeholder_columns(raw_table: RawTable, operations: list[ColumnOperation]) -> RawTable:
    """Return `raw_table` with zeros in each column that `operations` compute, for matching."""
    if not operations:
        return raw_table
    zero = "0" if raw_table.source_info.is_all_text else 0
    columns: dict[Any, Any] = dict(raw_table.frame.items())
    for operation in operations:
        if operation.preserves_type:
            columns[operation.output] = columns[operation.source_names[0]]
        elif operation.kind != _LEVEL_INDEX:
            columns[operation.output] = zero
    return replace(raw_table, frame=pd.DataFrame(columns, raw_table.frame.index, copy=False))


def prepend_operations(
    model: Model, output_names: list[str], operations: list[ColumnOperation], options: ParseOptions
) -> Model:
    """Return `model` behind `operations`. `output_names` has a column for each of its inputs."""
    used_operations = _select_operations(operations, output_names)
    unused_operations = set(operations) - set(used_operations)
    _report_unused_operations([entry for entry in operations if entry in unused_operations])
    inputs = {
        name: replace(model_input, name=name)
        for name, model_input in zip(output_names, model.inputs, strict=True)
    }
    typed_operations = [_propagate_inputs(entry, inputs) for entry in reversed(used_operations)]
    sources = _trace_sources(used_operations, output_names)
    source_names = dict.fromkeys(name for names in sources for name in names)
    if not source_names:
        raise InputError(
            translate("With table.transforms, the model reads no column of the table.")
        )
    step = TransformStep(
        tuple(inputs[name] for name in source_names),
        partial(_compute_outputs, typed_operations[::-1], output_names),
        combines_inputs=any(len(names) > 1 for names in sources),
    )
    if dummy_sources := [
        entry.source_names[0] for entry in used_operations if entry.kind == _LEVEL_INDEX
    ]:
        add_note(dummies.format_dummies_note(dummy_sources))
    if encoded_names := [
        entry.output
        for entry in used_operations
        if entry.kind == "encode" and not entry.step_number
    ]:
        note = translate(
            "These columns are encoded by the mappings saved beside the model: {columns}.",
            columns=format_quoted_list(encoded_names),
        )
        add_note(note)
    identity = (
        [transform.model_dump(exclude_defaults=True) for transform in options.transforms],
        [(entry.output, entry.sources) for entry in used_operations],
        output_names,
    )
    return prepend_steps([step], model, _format_reconstruction_note(used_operations), identity)


def _compute_outputs(
    operations: list[ColumnOperation], output_names: list[str], frame: pd.DataFrame
) -> pd.DataFrame:
    try:
        columns = apply_operations(frame.reset_index(drop=True), operations)
    except InputError as error:
        raise TransformStepError(*error.args) from error
    return pd.DataFrame({name: columns[name] for name in output_names}, copy=False)


def _list_columns(raw_table: RawTable, operations: list[ColumnOperation]) -> list[str]:
    outputs = [operation.output for operation in operations if operation.kind != _LEVEL_INDEX]
    return list(dict.fromkeys([*raw_table.frame.columns.tolist(), *outputs]))


def _list_free_names(operations: Sequence[ColumnOperation]) -> list[str]:
    """Return the names that `operations` read before any of them has written that name."""
    outputs = set()
    names: list[str] = []
    for operation in operations:
        names += [name for name in operation.source_names if name not in outputs]
        outputs.add(operation.output)
    return list(dict.fromkeys(names))


def _match_output(name: str, raw_table: RawTable, input_names: list[str]) -> dict[str, str]:
    """Map `name` to the column that it spells differently, unless the model reads both."""
    matches = find_columns([name], raw_table.frame.columns.tolist())
    return {} if {name, *matches.values()} <= set(input_names) else matches


def _select_operations(
    operations: list[ColumnOperation], output_names: Collection[str]
) -> list[ColumnOperation]:
    """Return the operations on which the final values of `output_names` depend, in order."""
    required_names = set(output_names)
    selected = []
    for operation in reversed(operations):
        if operation.output in required_names:
            required_names.remove(operation.output)
            required_names.update(operation.source_names)
            selected.append(operation)
    return selected[::-1]


def _trace_sources(operations: list[ColumnOperation], output_names: list[str]) -> list[list[str]]:
    """Return, for each of `output_names`, the table columns from which it is computed."""
    sources: dict[str, list[str]] = {}
    for operation in operations:
        names = (source for name in operation.source_names for source in sources.get(name, [name]))
        sources[operation.output] = list(dict.fromkeys(names))
    return [sources.get(name, [name]) for name in output_names]


def _propagate_inputs(operation: ColumnOperation, inputs: dict[str, ModelInput]) -> ColumnOperation:
    """Update `inputs`, the types required after `operation`, to those required before it.

    Returns `operation`, with a conversion to numbers if it removes text from a numeric column.
    """
    required = inputs.pop(operation.output)
    sources = operation.sources
    if operation.preserves_type:
        source = replace(required, name=sources[0].name)
        if operation.kind == "impute" and required.kind == "text":
            source = replace(source, imputes_missing=True)
        if required.categories:
            source = _merge_inputs(source, ModelInput(None, categories=operation.sentinels))
        elif required.kind == "number" and any(map(_is_text, operation.sentinels)):
            source = ModelInput(source.name)
            operation = replace(operation, function=partial(_mask_numbers, operation))
        sources = (source,)
    for name, source in zip(operation.source_names, sources, strict=True):
        inputs[name] = _merge_inputs(source, inputs[name]) if name in inputs else source
    return operation


def _is_text(value: object) -> bool:
    return isinstance(normalize_value(value), str)


def _mask_numbers(operation: ColumnOperation, column: pd.Series) -> Any:
    return convert_to_floats(pd.Series(operation.function(column), name=column.name))


def _merge_inputs(first: ModelInput, second: ModelInput) -> ModelInput:
    """Return the input for a column that is read as both `first` and `second`."""
    categories = tuple(dict.fromkeys([*first.categories, *second.categories]))
    kind = "category" if categories else first.kind or second.kind
    return ModelInput(first.name, kind, categories, first.imputes_missing or second.imputes_missing)


def _build_dummies(
    raw_table: RawTable,
    operations: list[ColumnOperation],
    required_names: list[str],
    all_names: list[str],
    input_names: list[str],
    options: ParseOptions,
) -> list[ColumnOperation]:
    """Return operations that make the dummies in `required_names`, after `operations`.

    The other dummies of the same columns in `all_names` are made with them. A column in
    `input_names` is read as it is, and so has no dummies.
    """
    columns = _list_columns(raw_table, operations)
    missing_names = [
        name
        for name in dict.fromkeys(all_names)
        if name not in columns and not find_columns([name], columns)
    ]
    if not set(missing_names) & set(required_names):
        return []
    direct_inputs = set(find_columns(input_names, columns).values())
    outputs = {operation.output for operation in operations}
    candidates = [
        name
        for name in columns
        if name not in direct_inputs
        if name not in outputs or dummies.has_dummy_prefix(missing_names, name)
    ]
    frame = _compute_columns(raw_table, operations, candidates, options)
    dummy_operations = []
    for source, encoder in dummies.infer_dummy_sources(missing_names, frame):
        if not set(encoder.levels) & set(required_names):
            continue
        index_name = f"{encoder.column}\0{len(operations)}"
        dummy_operations.append(
            ColumnOperation(0, _LEVEL_INDEX, index_name, (source,), encoder.find_cell_indices)
        )
        dummy_operations += [
            ColumnOperation(0, _DUMMY, name, (ModelInput(index_name),), partial(_test_level, index))
            for index, name in enumerate(encoder.levels)
        ]
    return dummy_operations


def _test_level(level_index: int, cell_indices: pd.Series) -> Any:
    return (cell_indices.to_numpy() == level_index).astype(np.uint8)


def _compute_columns(
    raw_table: RawTable, operations: list[ColumnOperation], names: list[str], options: ParseOptions
) -> pd.DataFrame:
    """Return the columns `names` after `operations`. Those that no operation reads stay raw."""
    selected = _select_operations(operations, names)
    frame = raw_table.frame.copy(deep=False)
    with suppress_reporting():
        for name in _list_free_names(selected):
            categories = tuple(
                category
                for operation in selected
                for source in operation.sources
                if source.name == name
                for category in source.categories
            )
            frame[name] = convert_unused_column(
                frame[name], raw_table.source_info, categories, options
            )
    columns = apply_operations(frame, selected)
    return pd.DataFrame({name: columns[name] for name in names}, copy=False)


def _report_unused_operations(operations: list[ColumnOperation]) -> None:
    """Raise `InputError` for an unused derived column, which may be misspelled. Note the others."""
    for operation in operations:
        if operation.kind == "derive":
            with operation.label_errors():
                raise InputError(
                    translate(
                        "Neither the model nor a later step reads this column. Check its name, "
                        "or remove it."
                    )
                )
    if names := dict.fromkeys(entry.output for entry in operations if entry.step_number):
        add_note(
            translate(
                "The model does not read {columns}, so their table.transforms have no effect.",
                columns=format_quoted_list(names),
            )
        )


def _format_reconstruction_note(operations: list[ColumnOperation]) -> str:
    declared = (operation for operation in operations if operation.step_number)
    steps = [
        f"{kind} {format_quoted_list((entry.output for entry in entries), 3)}"
        for kind, entries in groupby(declared, attrgetter("kind"))
    ]
    if not steps:
        return ""
    return translate(
        "These steps were not saved with the model, and are reconstructed from table.transforms: "
        "{steps}. Explanations use the table's own values.",
        steps=join_with_commas(steps),
    )
