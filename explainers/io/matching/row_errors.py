"""Detection of rows that the model cannot score, and of the cells that cause the failure."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from explainers.core.model_data import ModelData, get_model_outputs
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.models.prediction_errors import TransformStepError, UnscorableRowsError
from explainers.utils.array_types import Booleans, Integers
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import format_quoted_list, format_row_location, quote_value

_MAX_PROBED_FEATURES = 30


@dataclass(frozen=True)
class RowError:
    """Rows that fail for the same reason. `message` describes the first of them."""

    row_indices: Integers
    column: str | None
    message: str


def check_scoring(model_data: ModelData, file_name: str) -> None:
    """Raise `InputError`, naming the row, column and value, if a row cannot be scored."""
    for row_error in islice(find_row_errors(model_data, file_name), 1):
        raise InputError(row_error.message)


def find_row_errors(
    model_data: ModelData, file_name: str, line_numbers: pd.Index | None = None
) -> Iterator[RowError]:
    """Yield a `RowError` for each cause of failure, ordered by its first row."""
    model, rows = model_data.model, model_data.rows
    try:
        if np.isfinite(get_model_outputs(model_data)).all():
            return
        reason = translate("The model's prediction is not a finite number.")
    except UnscorableRowsError as error:
        reason = str(error)
    pairs = zip(rows, model.inputs, strict=True)
    is_suspect = np.column_stack(
        [_get_suspect_mask(rows[name], model_input) for name, model_input in pairs]
    )
    remaining = np.arange(len(rows))
    while len(remaining) and not can_score(model, rows.iloc[remaining]):
        remaining = remaining[_find_first_failure(model, rows.iloc[remaining]) :]
        row_index = int(remaining[0])
        location = format_row_location(row_index, file_name, line_numbers)
        feature_index = _find_failing_feature(model_data, row_index, is_suspect)
        if feature_index is None:
            message = translate(
                "The model cannot score {row}. {reason}", row=location, reason=reason
            )
            row_error = RowError(remaining[:1], None, message)
        else:
            column = rows.iloc[:, feature_index]
            model_input = model.inputs[feature_index]
            transform_message = _format_transform_error(model, rows.iloc[[row_index]], location)
            message = transform_message or _format_cell_error(
                column, row_index, model_input, location, reason
            )
            has_same_cause = _get_same_cause_mask(column, row_index, is_suspect[:, feature_index])
            row_error = RowError(remaining[has_same_cause[remaining]], str(column.name), message)
        yield row_error
        remaining = np.setdiff1d(remaining, row_error.row_indices, assume_unique=True)


def _get_same_cause_mask(column: pd.Series, row_index: int, is_suspect: Booleans) -> Booleans:
    """Return which values in `column` fail for the same reason as the one at `row_index`."""
    is_missing = column.isna().to_numpy()
    if is_missing[row_index]:
        return is_missing
    if is_suspect[row_index]:
        return is_suspect & ~is_missing
    return (column == column.iloc[row_index]).to_numpy()


def can_score(model: Model, rows: pd.DataFrame) -> bool:
    """Return whether `model` gives a finite prediction for every one of `rows`."""
    try:
        return bool(np.isfinite(model.predict(rows)).all())
    except UnscorableRowsError:
        return False


def _find_first_failure(model: Model, rows: pd.DataFrame) -> int:
    """Return the index of the first unscorable row, by bisection. There must be one."""
    low, high = 0, len(rows)
    while high - low > 1:
        middle = (low + high) // 2
        if can_score(model, rows.iloc[low:middle]):
            low = middle
        else:
            high = middle
    return low


def _get_suspect_mask(column: pd.Series, model_input: ModelInput) -> np.ndarray:
    """Return which values are missing, unseen in training, or outside the float32 range."""
    is_suspect = column.isna()
    if model_input.categories:
        is_suspect |= ~column.isin(model_input.categories)
    elif column.dtype.kind == "f":
        is_suspect |= column.abs() > np.finfo(np.float32).max
    return np.asarray(is_suspect)


def _find_failing_feature(
    model_data: ModelData, row_index: int, is_suspect: Booleans
) -> int | None:
    """Return the first feature whose value at `row_index` makes a valid row fail, if any."""
    model, rows = model_data.model, model_data.rows
    valid_row = rows.iloc[[0]].copy()
    for feature_index, source_index in enumerate(is_suspect.argmin(axis=0)):
        valid_row.isetitem(feature_index, rows.iloc[[source_index], feature_index].array)
    if not can_score(model, valid_row):
        valid_row = model_data.background.rows.iloc[[0]]
    if not can_score(model, valid_row):
        return next(iter(np.flatnonzero(is_suspect.all(axis=0)).tolist()), None)
    suspects_first = np.argsort(~is_suspect[row_index], kind="stable")
    for feature_index in suspects_first[:_MAX_PROBED_FEATURES].tolist():
        probe_row = valid_row.copy()
        probe_row.isetitem(feature_index, rows.iloc[[row_index], feature_index].array)
        if not can_score(model, probe_row):
            return feature_index
    return None


def _format_transform_error(model: Model, row: pd.DataFrame, location: str) -> str | None:
    """Return the message for `row` if a transform rejects it, as opposed to the model."""
    try:
        model.predict(row)
    except TransformStepError as error:
        return translate("The model cannot score {row}. {reason}", row=location, reason=str(error))
    except UnscorableRowsError:
        pass
    return None


def _format_cell_error(
    column: pd.Series, row_index: int, model_input: ModelInput, location: str, reason: str
) -> str:
    value = column.iloc[row_index]
    params = {"row": location, "column": quote_value(column.name), "value": quote_value(value)}
    if pd.isna(value):
        return translate(
            "{column} is missing in {row}, and the model cannot score a missing value there "
            "({count:,} missing in all). Fill in or remove those rows, or add an "
            "imputer to the model's Pipeline.",
            count=column.isna().sum(),
            **params,
        )
    if model_input.categories and value not in model_input.categories:
        return translate(
            "{column} is {value} in {row}, a value that the model never saw and "
            "cannot score. It knows {categories}. Correct or remove the rows with other values.",
            categories=format_quoted_list(
                level for level in model_input.categories if level is not None
            ),
            **params,
        )
    return translate(
        "{column} is {value} in {row}, which the model cannot score. Correct or "
        "remove that row. {reason}",
        reason=reason,
        **params,
    )
