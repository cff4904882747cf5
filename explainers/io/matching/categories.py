"""Conversion of a column's values to the categories that the model was fitted on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.parse_report import (
    add_note,
    append_parse_hint,
    get_current_report,
    report_detected,
    report_unnamed_categories,
)
from explainers.core.settings import ParseOptions
from explainers.io.table_files import date_parsing
from explainers.io.table_files.number_parsing import MISSING_TOKENS
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import TEXT_DTYPE, ValueMatcher, normalize_text, normalize_value
from explainers.utils.quoting import format_quoted_list, quote_value


def match_known_categories(
    column: pd.Series, categories: Sequence[Any], options: ParseOptions
) -> pd.Series:
    """Return `column` with each value replaced by its match in `categories`, if it has one.

    Tokens such as "NA" become missing unless they are categories, or `options` says otherwise.
    """
    categories = [category for category in categories if category is not None]
    codes, unique_values = pd.factorize(column)
    raw_values = unique_values.tolist()
    matched_values = _match_values(raw_values, categories, options)
    _report_value_changes(str(column.name), raw_values, matched_values, categories)
    if list(map(repr, matched_values)) == list(map(repr, raw_values)):
        return column
    if (codes < 0).any():
        matched_values.append(np.nan)  # selected by code -1
    values = pd.Series(matched_values)
    if values.isna().all() and any(isinstance(category, str) for category in categories):
        values = values.astype(TEXT_DTYPE)
    return pd.Series(values.array.take(codes), index=column.index, name=column.name)


def apply_training_categories(
    column: pd.Series, categories: Sequence[Any], options: ParseOptions
) -> pd.Series:
    """Return `column` as a categorical whose codes follow the user's list of `categories`."""
    report_unnamed_categories(str(column.name), tuple(categories))
    values = match_known_categories(column, categories, options)
    codes = pd.Index(categories).unique().get_indexer(pd.Index(values))
    unlisted_values = values[(codes < 0) & values.notna()].unique()
    if len(unlisted_values) or len(set(categories)) < len(categories):
        message = translate(
            "List each category of {column} once, in the order of training. The table has "
            "{values}.",
            column=quote_value(column.name),
            values=format_quoted_list(values.dropna().unique()),
        )
        raise InputError(append_parse_hint(message, f"categories: {{{column.name}: [a, b, c]}}"))
    categorical = pd.Categorical.from_codes(codes, pd.Index(categories))
    return pd.Series(categorical, index=column.index, name=column.name)


def _match_values(raw_values: list[Any], categories: list[Any], options: ParseOptions) -> list[Any]:
    matcher = ValueMatcher(categories)
    is_numeric = not any(isinstance(category, str) for category in categories)
    date_matches = _match_dates(raw_values, categories, options)

    def match_value(value: Any) -> Any:
        category = matcher.find_match(value)
        if not isinstance(value, str):
            if is_numeric:
                return value
            return str(value).removesuffix(".0") if category is None else category
        if normalize_text(value) in MISSING_TOKENS and (
            is_numeric or not _is_token_a_category(value, category is not None, options)
        ):
            return np.nan
        if is_numeric:
            number = normalize_value(value) if category is None else category
            return value.strip() if isinstance(number, str) else number
        matched = date_matches.get(value, value.strip()) if category is None else category
        if matched != value:
            report_detected(exact_spelling=options.exact_spelling)
        return value if options.exact_spelling else matched

    return list(map(match_value, raw_values))


def _is_token_a_category(token: str, is_known: bool, options: ParseOptions) -> bool:
    """Return whether a missing-value `token`, such as "NA", is a category, and report that."""
    is_category = is_known if options.na_is_category is None else options.na_is_category
    if not token.strip():
        return is_category and is_known
    if not get_current_report().detected.get("na_is_category"):
        report_detected(na_is_category=is_category and (options.na_is_category or "if_known"))
    return is_category


def _match_dates(
    raw_values: list[Any], categories: list[Any], options: ParseOptions
) -> dict[Any, Any]:
    """If `categories` are unambiguous dates, map each raw value to the one with the same date."""
    interpretations = date_parsing.list_date_interpretations(
        pd.Series(categories, dtype=TEXT_DTYPE)
    )
    if len(interpretations) != 1:
        return {}
    dates = date_parsing.try_parse_dates(pd.Series(raw_values, dtype=TEXT_DTYPE), options)
    if dates is None:
        return {}
    (category_dates,) = interpretations.values()
    category_by_date = dict(zip(category_dates, categories, strict=True))
    return {
        value: category_by_date[date]
        for value, date in zip(raw_values, dates, strict=True)
        if date in category_by_date
    }


def _report_value_changes(
    column_name: str, raw_values: list[Any], matched_values: list[Any], categories: list[Any]
) -> None:
    category_set = set(categories)
    changes = [
        (before, after)
        for before, after in zip(raw_values, matched_values, strict=True)
        if isinstance(after, str) and after in category_set and str(before).strip() != after.strip()
    ]
    if changes:
        add_note(
            translate(
                "In {column}, values are read in the model's spelling: {raw_values} as "
                "{categories}.",
                column=quote_value(column_name),
                raw_values=format_quoted_list((before for before, _ in changes), 3),
                categories=format_quoted_list((after for _, after in changes), 3),
            )
        )
    if unseen_values := dict.fromkeys(
        value for value in matched_values if value not in category_set and not pd.isna(value)
    ):
        add_note(
            translate(
                "{column} holds values that the model never saw: {values}.",
                column=quote_value(column_name),
                values=format_quoted_list(unseen_values, 5),
            )
        )
