"""Conversion of columns to the dtype that the model expects, or else to an inferred dtype."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from explainers.core.parse_report import append_parse_hint, get_current_report, report_detected
from explainers.core.settings import ParseOptions
from explainers.io.matching.categories import apply_training_categories, match_known_categories
from explainers.io.table_files import date_parsing
from explainers.io.table_files.number_parsing import (
    NumberParseFailure,
    parse_booleans,
    parse_numbers,
)
from explainers.io.table_files.source_info import SourceInfo
from explainers.models.inputs import ModelInput
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import TEXT_DTYPE
from explainers.utils.quoting import format_row_location, quote_value

HEAD_SAMPLE_ROWS = 50
PANDAS_NA_VALUES = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}
_PERCENT_SIGN = "[%\uff05] *$"
_DEFAULT_TEXT_DTYPE = pd.Series([""]).dtype  # object before pandas 3


class NonNumericCellError(InputError):
    """A cell holds text where the model needs a number."""


def convert_feature_column(
    column: pd.Series, model_input: ModelInput, source_info: SourceInfo, options: ParseOptions
) -> pd.Series:
    """Convert `column` for `model_input`. Text gets pandas's default dtype, as in training."""
    converted = _convert_to_input_type(column, model_input, source_info, options)
    if converted.dtype == TEXT_DTYPE and _DEFAULT_TEXT_DTYPE != TEXT_DTYPE:
        return converted.astype(_DEFAULT_TEXT_DTYPE)
    return converted


def _convert_to_input_type(
    column: pd.Series, model_input: ModelInput, source_info: SourceInfo, options: ParseOptions
) -> pd.Series:
    column = _to_numpy_backed(column)
    if model_input.kind == "text":  # verbatim: to a vectorizer, "NA" and " 007" are tokens
        text = column.astype(TEXT_DTYPE)
        return text.mask(text == "") if model_input.imputes_missing else text.fillna("")
    if model_input.categories:
        return match_known_categories(column, model_input.categories, options)
    if model_input.kind == "category" and (categories := options.categories.get(str(column.name))):
        return apply_training_categories(column, categories, options)
    if model_input.kind == "number" and column.dtype.kind == "O":
        text = column.astype(TEXT_DTYPE)
        percent_unit = options.percent.get(str(column.name))
        cells = text.str.replace(_PERCENT_SIGN, "", regex=True) if percent_unit else text
        numbers = _parse_numeric_column(cells, source_info)
        if isinstance(numbers, NumberParseFailure):
            error_type = NonNumericCellError if numbers.reason == "text" else InputError
            raise error_type(format_number_error(column, numbers, source_info))
        if percent_unit == "fraction":
            return numbers.astype(float).mask(text.str.contains(_PERCENT_SIGN), numbers / 100)
        return numbers
    if not source_info.is_all_text:
        return column
    parsed = _parse_numeric_column(column, source_info)
    if not isinstance(parsed, NumberParseFailure):
        return parsed
    if parsed.reason != "text":
        raise InputError(format_number_error(column, parsed, source_info))
    return convert_text_column(column, options, is_exact=options.exact_spelling)


def is_percent_column(column: pd.Series) -> bool:
    """Return whether `column` is text, and all of its numbers end in a percent sign."""
    if column.dtype.kind != "O":
        return False
    for cells in (column.head(HEAD_SAMPLE_ROWS), column):  # most columns fail in their first rows
        text = cells.astype(TEXT_DTYPE)
        has_sign = text.str.contains(_PERCENT_SIGN)
        if not (has_sign | ~text.str.contains("[1-9]")).all():
            return False
    return bool(has_sign.any())


def convert_unused_column(
    column: pd.Series, source_info: SourceInfo, classes: tuple[object, ...], options: ParseOptions
) -> pd.Series:
    """Convert a non-feature column. It may be the target, so `classes` never become missing."""
    if not source_info.is_all_text:
        return _to_numpy_backed(column)
    if not _has_digit_codes(column):
        parsed = _parse_numeric_column(column, source_info)
        if not isinstance(parsed, NumberParseFailure):
            return parsed
    text = convert_text_column(
        column, options, protected_values={str(label).strip() for label in classes}
    )
    dates = date_parsing.try_parse_dates(text, options)
    return text if dates is None else dates


def _to_numpy_backed(column: pd.Series) -> pd.Series:
    """Convert nullable, decimal and nested dtypes to NumPy numbers or text."""
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return column
    if isinstance(dtype, pd.CategoricalDtype) or dtype.kind in "mM":
        return column
    if dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan) if column.hasnans else np.asarray(column)
        return pd.Series(values, index=column.index, name=column.name)
    inferred_type = pd.api.types.infer_dtype(column)
    if inferred_type in ("decimal", "floating", "integer", "mixed-integer-float", "boolean"):
        return column.where(column.notna(), np.nan).astype(float)
    if inferred_type == "mixed-integer" or (dtype == np.dtype(object) and contains_none(column)):
        return column
    return column.astype(TEXT_DTYPE)


def contains_none(column: pd.Series) -> bool:
    """Return whether a missing value is None, which scikit-learn's encoders separate from NaN."""
    return any(value is None for value in column[column.isna()])


def _parse_numeric_column(
    text: pd.Series, source_info: SourceInfo
) -> pd.Series | NumberParseFailure:
    head = text.head(HEAD_SAMPLE_ROWS)
    if parse_booleans(head) is not None and (booleans := parse_booleans(text)) is not None:
        return booleans
    if len(text) > 100 * HEAD_SAMPLE_ROWS:  # reject a long text column from its first rows
        head_result = parse_numbers(head, source_info.decimal_mark)
        if isinstance(head_result, NumberParseFailure) and head_result.reason == "text":
            return head_result
    return parse_numbers(text, source_info.decimal_mark, source_info.is_mark_fixed)


def convert_text_column(
    column: pd.Series,
    options: ParseOptions,
    protected_values: Collection[str] = (),
    is_exact: bool = False,
) -> pd.Series:
    """Strip `column` unless `is_exact`, and mask the values that pandas reads as missing.

    That reproduces the table that the model was fitted on. `protected_values` are never masked.
    """
    text = column.str.strip()
    is_missing = text.isin(PANDAS_NA_VALUES - set(protected_values))
    if (is_missing & (text != "")).any() and "na_is_category" not in get_current_report().detected:
        report_detected(na_is_category=bool(options.na_is_category))
    if options.na_is_category:
        is_missing = text == ""
    return (column if is_exact else text).mask(is_missing)


def _has_digit_codes(text: pd.Series) -> bool:
    """Return whether parsing would lose digits: leading zeros, or more than a float holds."""
    return bool(text.str.fullmatch(" *(0[0-9]+|[0-9]{16,}) *").any())


def format_number_error(
    column: pd.Series, failure: NumberParseFailure, source_info: SourceInfo
) -> str:
    """Return the message for a column that cannot be read as numbers."""
    value = str(column.iloc[failure.row_index]).strip()
    location = format_row_location(failure.row_index, source_info.name, source_info.line_numbers)
    params = {"column": quote_value(column.name), "value": quote_value(value), "row": location}
    if failure.reason == "ambiguous":
        message = translate(
            "{column} is {value} in {row}, and nothing shows whether its separator marks "
            "decimals or thousands.",
            **params,
        )
        return append_parse_hint(message, 'decimal_mark: ","')
    if failure.reason == "mixed":
        return translate(
            "{column} mixes decimal points and decimal commas: it is {value} in {row}. "
            "Write all its numbers in one way.",
            **params,
        )
    if value.endswith("%"):
        return translate(
            "{column} is {value} in {row}. The model could have been fitted on "
            "percentages or on fractions, so write the column as it was then, without the % sign.",
            **params,
        )
    return translate(
        "{column} is {value} in {row}, but the model needs a number there. Correct "
        "the cell. If the column was encoded for training, use the encoded table, or save the "
        "encoder and the model as one Pipeline.",
        **params,
    )
