"""Parsing of text columns as dates. An ambiguous day and month order is never guessed."""

import re

import pandas as pd

from explainers.core.parse_report import append_parse_hint, get_current_report, report_detected
from explainers.core.settings import ParseOptions
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value

_EXCEL_EPOCH = "1899-12-30"
_SERIAL_RANGE = (61, 73_050)  # March 1900 to the end of 2099
_ISO_DATE = re.compile(r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}([ T].+)?")
_NUMERIC_DATE = re.compile(r"\d{1,2}([-/.])\d{1,2}\1(\d{4}|\d{2})( \d{1,2}:\d\d(:\d\d)?)?")
_MONTH_NAME_DATE = re.compile(
    r"(\d{1,2}[- ][a-z]{3,9}[- ]|[a-z]{3,9} \d{1,2}, )(\d{4}|\d{2})", re.IGNORECASE
)


def list_date_interpretations(
    text: pd.Series, day_first: bool | None = None
) -> dict[bool | None, pd.Series]:
    """Return each distinct parse of all of `text` as dates: none, one, or two if ambiguous.

    The key is whether the day comes first, or None if the format is unambiguous.
    """
    if pd.api.types.infer_dtype(text) != "string" or not text.notna().any():
        return {}
    interpretations: dict[bool | None, pd.Series] = {}
    first_value = text.iloc[text.notna().argmax()]
    for is_day_first, date_format in _infer_date_formats(first_value, day_first).items():
        try:
            dates = pd.to_datetime(text, format=date_format)
        except ValueError:
            continue
        if not any(dates.equals(other) for other in interpretations.values()):
            interpretations[is_day_first] = dates
    return interpretations


def try_parse_dates(text: pd.Series, options: ParseOptions) -> pd.Series | None:
    """Return `text` as dates, or None unless it has exactly one interpretation."""
    interpretations = list_date_interpretations(text, options.day_first)
    if len(interpretations) > 1:
        report_detected(day_first=None)
    if len(interpretations) != 1:
        return None
    ((is_day_first, dates),) = interpretations.items()
    if is_day_first is not None and "day_first" not in get_current_report().detected:
        report_detected(day_first=is_day_first)
    return dates


def parse_unambiguous_dates(text: pd.Series, file_name: str, options: ParseOptions) -> pd.Series:
    """Return `text` as dates. Raises `InputError` unless it has exactly one interpretation."""
    if (dates := try_parse_dates(text, options)) is None:
        message = translate(
            "The model needs dates in {column}, and nothing in {file} shows whether the day or the "
            "month comes first.",
            column=quote_value(text.name),
            file=file_name,
        )
        raise InputError(append_parse_hint(message, "day_first: true"))
    return dates


def try_parse_serial_dates(column: pd.Series) -> pd.Series | None:
    """Return Excel serial day numbers as dates, or None if `column` has other values."""
    if column.dtype.kind not in "iuf" or not column.count():
        return None
    if not column.dropna().between(*_SERIAL_RANGE).all():
        return None
    return pd.to_datetime(column, unit="D", origin=_EXCEL_EPOCH).dt.round("s")


def _infer_date_formats(example: str, day_first: bool | None) -> dict[bool | None, str]:
    """Return the `to_datetime` formats that may apply to `example`, keyed by day-first order."""
    if _ISO_DATE.fullmatch(example):
        return {None: "ISO8601"}
    if _MONTH_NAME_DATE.fullmatch(example):
        return {None: "mixed"}
    if not (match := _NUMERIC_DATE.fullmatch(example)):
        return {}
    separator = match[1]
    year_and_time = "%Y" if len(match[2]) == 4 else "%y"
    if match[3]:
        year_and_time += " %H:%M:%S" if match[4] else " %H:%M"
    formats = {
        True: separator.join(["%d", "%m", year_and_time]),
        False: separator.join(["%m", "%d", year_and_time]),
    }
    if day_first is None and separator == ".":
        day_first = True
    return {
        is_day_first: date_format
        for is_day_first, date_format in formats.items()
        if day_first in (None, is_day_first)
    }
