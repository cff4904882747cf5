"""Conversion of date features to the type that the model was fitted on: text, dates or numbers."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import combinations, islice

import numpy as np
import pandas as pd

from explainers.core.parse_report import add_note
from explainers.core.settings import ParseOptions
from explainers.io.matching.row_errors import can_score
from explainers.io.matching.table_loading import MatchedTable
from explainers.io.table_files import date_parsing
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.models.pipeline_inspection import TransformStep
from explainers.models.prediction_errors import UnscorableRowsError
from explainers.models.transform_steps import prepend_steps
from explainers.utils.array_types import Floats, to_dense
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import format_quoted_list, quote_value

_TICKS_PER_SECOND = np.array([1, 1e3, 1e6, 1e9])
_MAX_SERIAL_SUBSETS = 64
_PROBE_ROW_COUNT = 20
_MAX_DISTANCE_RATIO = 0.9  # of a date's encoded magnitude to that of the Unix epoch


def parse_required_dates(table: MatchedTable, model: Model, options: ParseOptions) -> MatchedTable:
    """Return `table` with its text dates parsed, if `model` can score it only in that form."""
    date_features = {}
    for name, model_input in zip(table.features, model.inputs, strict=True):
        if model_input.kind is None:
            column = table.frame[name]
            if interpretations := date_parsing.list_date_interpretations(column, options.day_first):
                date_features[name] = next(iter(interpretations.values()))
    if not date_features:
        return table
    parsed_frame = table.frame.copy(deep=False)
    for name, dates in date_features.items():
        parsed_frame[name] = dates
    probe_index = int(parsed_frame[table.features].isna().sum(axis=1).argmin())
    text_row = table.frame[table.features].iloc[[probe_index]]
    date_row = parsed_frame[table.features].iloc[[probe_index]]
    if can_score(model, text_row) or not can_score(model, date_row):
        return table
    for name in date_features:
        parsed_frame[name] = date_parsing.parse_unambiguous_dates(
            table.frame[name], table.name, options
        )
    add_note(_format_dates_note(date_features))
    return replace(table, frame=parsed_frame)


def parse_serial_dates(table: MatchedTable, model: Model) -> MatchedTable:
    """Return `table` with its Excel serial numbers as dates, where `model` needs dates.

    Such a model rejects numbers, or reads them as nanoseconds and so as one and the same day.
    """
    candidates = {
        name: dates
        for name, model_input in zip(table.features, model.inputs, strict=True)
        if model_input.kind is None and model.steps
        if (dates := date_parsing.try_parse_serial_dates(table.frame[name])) is not None
    }
    if not candidates:
        return table
    probe_indices = table.frame[table.features].isna().sum(axis=1).nsmallest(_PROBE_ROW_COUNT).index
    probes = table.frame.loc[probe_indices, table.features]
    if can_score(model, probes.head(1)):
        names = [name for name in candidates if _reads_only_dates(model, probes, candidates[name])]
    else:
        subsets = (
            list(subset)
            for size in range(1, len(candidates) + 1)
            for subset in combinations(candidates, size)
        )
        scorable_subsets = (
            subset
            for subset in islice(subsets, _MAX_SERIAL_SUBSETS)
            if can_score(model, probes.head(1).assign(**{key: candidates[key] for key in subset}))
        )
        names = next(scorable_subsets, [])
    if not names:
        return table
    add_note(_format_dates_note(names))
    return replace(table, frame=table.frame.assign(**{name: candidates[name] for name in names}))


def _reads_only_dates(model: Model, probes: pd.DataFrame, dates: pd.Series) -> bool:
    """Return whether the encoding of a column varies with its `dates`, but not with its numbers."""

    def changes_encoding(column: pd.Series) -> bool:
        rows = probes.iloc[[0] * len(probes)].assign(**{str(dates.name): column.to_numpy()})
        return bool((pd.DataFrame(to_dense(model.encode(rows))).nunique() > 1).any())

    try:
        return not changes_encoding(probes[dates.name]) and changes_encoding(dates[probes.index])
    except UnscorableRowsError:
        return False


def encode_dates_as_numbers(table: MatchedTable, options: ParseOptions) -> MatchedTable:
    """Parse the dates in numeric inputs, and prepend a step that converts them to Unix time.

    Raises `InputError` if the time unit of a text column cannot be inferred from the model.
    """
    inputs = table.model.inputs
    frame = table.frame.copy(deep=False)
    date_features = {
        index: name
        for index, name in enumerate(table.features)
        if inputs[index].accepts_any_number and frame[name].dtype.kind in "MO"
    }
    if not date_features:
        return table
    text_features = [name for name in date_features.values() if frame[name].dtype.kind == "O"]
    for name in text_features:
        frame[name] = date_parsing.parse_unambiguous_dates(frame[name], table.name, options)
    rows_in_seconds = _convert_dates_to_ticks(
        dict.fromkeys(date_features, 1.0), frame[table.features]
    )
    tick_rates = {
        index: rate
        for index in date_features
        if (rate := _infer_tick_rate(table.model, rows_in_seconds, index))
    }
    unresolved = [
        name
        for index, name in date_features.items()
        if index not in tick_rates and name in text_features
    ]
    if unresolved:
        message = translate(
            "{column} holds dates, but the model takes a number there and does not show which. "
            "Write the column as the number that the model was fitted on.",
            column=quote_value(unresolved[0]),
        )
        raise InputError(message)
    if not tick_rates:
        return table
    step_inputs = tuple(
        ModelInput(model_input.name) if index in tick_rates else model_input
        for index, model_input in enumerate(inputs)
    )
    note = _format_dates_note(date_features[index] for index in tick_rates)
    model = prepend_steps(
        [TransformStep(step_inputs, partial(_convert_dates_to_ticks, tick_rates))],
        table.model,
        note,
        tick_rates,
    )
    return replace(table, frame=frame, model=model)


def _format_dates_note(columns: Iterable[str]) -> str:
    return translate(
        "Read as dates, which the model needs: {columns}.", columns=format_quoted_list(columns)
    )


def _convert_dates_to_ticks(tick_rates: dict[int, float], rows: pd.DataFrame) -> pd.DataFrame:
    """Return `rows` with dates as Unix time. `tick_rates` maps column index to ticks per second."""
    rows = rows.copy(deep=False)
    for index, rate in tick_rates.items():
        rows.isetitem(index, _to_unix_seconds(rows.iloc[:, index]) * rate)
    return rows


def _to_unix_seconds(column: pd.Series) -> Floats:
    return (column.to_numpy("datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _infer_tick_rate(
    model: Model, rows_in_seconds: pd.DataFrame, feature_index: int
) -> float | None:
    """Return the only tick rate at which the median date is encoded nearer to 0 than the epoch.

    A centering scaler maps its training dates near 0. Returns None unless exactly one rate fits.
    """
    timestamps = np.append(0, rows_in_seconds.iloc[:, feature_index].median() * _TICKS_PER_SECOND)
    probe_index = rows_in_seconds.isna().sum(axis=1).argmin()
    probes = rows_in_seconds.iloc[[probe_index] * len(timestamps)].copy()
    probes.isetitem(feature_index, timestamps)
    try:
        encoded = to_dense(model.encode(probes))
    except UnscorableRowsError:
        return None
    distances = np.abs(encoded[:, np.ptp(encoded, axis=0) > 0]).sum(axis=1)
    plausible_rates = _TICKS_PER_SECOND[distances[1:] < _MAX_DISTANCE_RATIO * distances[0]]
    return float(plausible_rates[0]) if len(plausible_rates) == 1 else None
