"""Binding of a model to a table, which gives a study without a target, ID column or outcome."""

from dataclasses import replace
from itertools import islice

import pandas as pd
import pyarrow as pa

from explainers.core.model_data import ModelData
from explainers.core.parse_report import collect_parse_report
from explainers.core.settings import ParseOptions, Settings
from explainers.core.study import LoadInputs, LoadResult, Study
from explainers.io.matching.category_inference import resolve_model_categories
from explainers.io.matching.date_inputs import (
    encode_dates_as_numbers,
    parse_required_dates,
    parse_serial_dates,
)
from explainers.io.matching.fingerprint import compute_fingerprint
from explainers.io.matching.input_schema import InputSchema
from explainers.io.matching.output_selection import list_numbered_outputs, resolve_output_index
from explainers.io.matching.percentages import resolve_percent_columns
from explainers.io.matching.row_errors import find_row_errors
from explainers.io.matching.table_loading import MatchedTable, read_table, resolve_ambiguous_numbers
from explainers.io.matching.unscorable_rows import MAX_ROW_ERRORS, get_scorable_mask
from explainers.io.matching.weight_columns import bind_exposure, find_role_column, read_weights
from explainers.io.sources import FileSource
from explainers.models.exposure import remove_exposure
from explainers.models.model import Model
from explainers.models.outputs import select_model_output
from explainers.models.prediction_errors import MultipleOutputsError
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value


def bind_model_to_table(
    model: Model, model_name: str, data: FileSource | pd.DataFrame, settings: Settings
) -> Study:
    """Parse `data` for `model`, and check that every row gets a finite prediction."""
    output_names = model.adapter.output_names
    if not output_names:
        try:
            return _bind_single_output(model, model_name, data, settings)
        except MultipleOutputsError as error:  # most regressions do not declare their outputs
            output_names = list_numbered_outputs(error.output_count)
    if settings.output in (None, "0", output_names[0]) and model.adapter.has_default_output:
        output_index, selected_model = 0, model
    else:
        output_index = resolve_output_index(output_names, settings)
        selected_model = select_model_output(model, output_index)
    study = _bind_single_output(selected_model, model_name, data, settings)
    note = translate(
        "The model has {count} outputs, of which {output} is explained.",
        count=len(output_names),
        output=quote_value(output_names[output_index]),
    )
    result = study.load_result
    load_result = replace(
        result,
        notes=(note, *result.notes),
        parse_report=replace(result.parse_report, outputs=output_names),
        inputs=result.inputs and replace(result.inputs, model=model),
    )
    return replace(study, load_result=load_result)


def _bind_single_output(
    model: Model, model_name: str, data: FileSource | pd.DataFrame, settings: Settings
) -> Study:
    options = settings.table
    model = remove_exposure(model)
    with collect_parse_report(options) as collector:
        table = read_table(data, model, settings, options)
        pa.default_memory_pool().release_unused()  # the text cells are larger than the table
        table = encode_dates_as_numbers(table, options)
        table = parse_required_dates(table, table.model, options)
        table = parse_serial_dates(table, table.model)
        resolved_model = resolve_model_categories(table.model, table.frame[table.features], options)
        table = resolve_ambiguous_numbers(table, resolved_model, options)
        table, percent_units = resolve_percent_columns(table, resolved_model, options)
        options = options.model_copy(update={"percent": percent_units})
        weight_column = find_role_column(settings.weight_column, table)
        if exposure_column := find_role_column(settings.exposure_column, table):
            resolved_model, features = bind_exposure(resolved_model, table, exposure_column)
            table = replace(table, features=features)
        table, model_data = _build_scorable_model_data(
            table, resolved_model, options, weight_column
        )
    file_bytes = len(data.content) if isinstance(data, FileSource) else 0
    load_result = LoadResult(
        notes=tuple(dict.fromkeys([*resolved_model.notes, *collector.report.notes])),
        prepare_rows=InputSchema.from_model_data(model_data, options).prepare_rows,
        parse_report=collector.report,
        inputs=LoadInputs(model, model_name, data, file_bytes),
    )
    return Study(
        model_data,
        table.frame,
        model_name,
        table.name,
        load_result,
        settings,
        weight_column=weight_column,
        exposure_column=exposure_column,
    )


def reload_study(
    study: Study,
    settings: Settings,
    *,
    model: Model | None = None,
    model_name: str | None = None,
    data: FileSource | pd.DataFrame | None = None,
) -> Study:
    """Load `study` again under `settings`. The other arguments replace what it was loaded from."""
    if (inputs := study.load_result.inputs) is None:
        raise ValueError("study.load_result.inputs is None, so the study cannot be reloaded.")
    return bind_model_to_table(
        model or inputs.model,
        model_name or inputs.model_name,
        inputs.data if data is None else data,
        settings,
    )


def _build_scorable_model_data(
    table: MatchedTable, model: Model, options: ParseOptions, weight_column: str | None
) -> tuple[MatchedTable, ModelData]:
    """Return `table` without its unscorable rows, if `options` allows that, and its model data."""
    rows = table.frame[table.features]
    weights = read_weights(table, weight_column) if weight_column else None
    model_data = ModelData(model, rows, compute_fingerprint(model, rows, weights), weights=weights)
    line_numbers = table.line_numbers
    all_errors = find_row_errors(model_data, table.name, line_numbers)
    row_errors = list(islice(all_errors, MAX_ROW_ERRORS + 1))
    if not row_errors:
        return table, model_data
    is_scorable = get_scorable_mask(row_errors, len(rows), line_numbers, options)
    table = replace(
        table,
        frame=table.frame[is_scorable].reset_index(drop=True),
        line_numbers=None if line_numbers is None else line_numbers[is_scorable],
    )
    return _build_scorable_model_data(table, model, options, weight_column)
