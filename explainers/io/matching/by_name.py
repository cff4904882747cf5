"""Matching of a model's input names to a table's columns, with suggestions for missing names."""

import difflib
import json
from collections import Counter
from collections.abc import Sequence

from explainers.core.parse_report import append_parse_hint, update_report
from explainers.core.settings import ParseOptions
from explainers.io.column_names import find_columns, normalize_column_name
from explainers.utils.errors import InputError
from explainers.utils.i18n import join_sentences, translate
from explainers.utils.quoting import format_quoted_list, quote_value

_MAX_LISTED_NAMES = 8
MAX_MANUAL_MATCHES = 30  # more missing columns than this indicate the wrong table


def match_by_name(
    input_names: Sequence[str], columns: Sequence[str], file_name: str, options: ParseOptions
) -> list[str]:
    """Return the column for each of `input_names`, in order. `options.columns` takes precedence.

    Raises `InputError` if a name has no column.
    """
    manual_matches = {
        name: column
        for name, column in options.columns.items()
        if name in input_names and column in columns
    }
    available_columns = [column for column in columns if column not in manual_matches.values()]
    matches = manual_matches | find_columns(
        [name for name in input_names if name not in manual_matches], available_columns
    )
    update_report(unmatched=manual_matches)
    check_distinct_columns(list(manual_matches.values()))
    if missing_names := [name for name in input_names if name not in matches]:
        unused_columns = [column for column in columns if column not in matches.values()]
        suggestions = _suggest_columns(missing_names, unused_columns)
        update_report(unmatched=manual_matches | suggestions)
        raise InputError(
            _format_missing_columns_error(suggestions, len(input_names), unused_columns, file_name)
        )
    return [matches[name] for name in input_names]


def check_distinct_columns(columns: Sequence[str]) -> None:
    """Raise `InputError` if `columns` assigns one column to several inputs."""
    if duplicates := [column for column, count in Counter(columns).items() if count > 1]:
        raise InputError(
            translate(
                "{column} is chosen for two of the model's inputs. Choose it once.",
                column=quote_value(duplicates[0]),
            )
        )


def resolve_column_name(name: str, columns: Sequence[str], file_name: str) -> str:
    """Return the column that matches `name`, or raise `InputError` listing the most similar."""
    if matches := find_columns([name], columns):
        return matches[name]
    raise InputError(
        translate(
            "{file} has no column {name}. Choose one of {columns}.",
            file=file_name,
            name=quote_value(name),
            columns=format_quoted_list(
                _find_similar_columns(name, columns, min_similarity=0, max_count=len(columns))
            ),
        )
    )


def _find_similar_columns(
    name: str, columns: Sequence[str], min_similarity: float, max_count: int
) -> list[str]:
    columns_by_key = {normalize_column_name(column): column for column in columns}
    similar_keys = difflib.get_close_matches(
        normalize_column_name(name), columns_by_key, max_count, min_similarity
    )
    return [columns_by_key[key] for key in similar_keys]


def _suggest_columns(missing_names: list[str], unused_columns: list[str]) -> dict[str, str | None]:
    """Map each missing name to the most similar column not yet suggested, or to None."""
    suggestions: dict[str, str | None] = dict.fromkeys(missing_names)
    for name in missing_names[:MAX_MANUAL_MATCHES]:
        available_columns = [
            column for column in unused_columns if column not in suggestions.values()
        ]
        similar = _find_similar_columns(name, available_columns, min_similarity=0.7, max_count=1)
        suggestions[name] = similar[0] if similar else None
    return suggestions


def _format_missing_columns_error(
    suggestions: dict[str, str | None], input_count: int, unused_columns: list[str], file_name: str
) -> str:
    sentences = [
        translate(
            "{file} lacks {missing_count:,} of the {input_count:,} columns that the model "
            "reads: {names}.",
            file=file_name,
            missing_count=len(suggestions),
            input_count=input_count,
            names=format_quoted_list(suggestions, _MAX_LISTED_NAMES),
        )
    ]
    unencoded_columns = [
        column
        for column in unused_columns
        if any(name.startswith(f"{column}_") for name in suggestions)
    ]
    if unencoded_columns:
        sentences.append(
            translate(
                "The model seems to read {columns} in encoded form. Use the table as it was when "
                "the model was fitted, or save the encoder and the model as one Pipeline.",
                columns=format_quoted_list(unencoded_columns),
            )
        )
        return join_sentences(sentences)
    sentences += [
        translate(
            "Is {suggestion} meant to be {name}?",
            suggestion=quote_value(suggestion),
            name=quote_value(name),
        )
        for name, suggestion in list(suggestions.items())[:_MAX_LISTED_NAMES]
        if suggestion
    ]
    sentences.append(
        translate("Check that this is the model's table, or say which column is which.")
    )
    name, suggestion = next(iter(suggestions.items()))
    example = json.dumps({name: suggestion or "…"}, ensure_ascii=False)
    return append_parse_hint(join_sentences(sentences), f"columns: {example}")
