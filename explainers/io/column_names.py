"""Lookup of column names, tolerant of case, whitespace and punctuation."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import normalize_text
from explainers.utils.quoting import format_quoted_list, quote_value

# Chinese settings and records of release 0.1.0 name the columns of a headerless table this way.
_STORED_CHINESE_NAME = re.compile(r"^第(\d+)列$")


def normalize_column_name(name: str) -> str:
    """Return `name` case-folded, with runs of spaces and underscores as one underscore.

    LightGBM replaces the spaces in feature names with underscores.
    """
    name = _STORED_CHINESE_NAME.sub(r"Column \1", name)
    return re.sub(r"[ _]+", "_", normalize_text(name))


def _normalize_punctuation(name: str) -> str:
    """Return `name` case-folded, with punctuation as underscores, as ONNX converters write it."""
    return re.sub(r"\W", "_", normalize_text(name)).removeprefix("_")


def find_columns(names: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Map each of `names` that has a match to its entry in `columns`. Stricter matches win.

    Raises `InputError` if a name matches several columns equally well.
    """
    column_by_name: dict[str, str] = {}
    normalizers: tuple[Callable[[str], str], ...] = (
        str,
        str.strip,
        normalize_column_name,
        _normalize_punctuation,
    )
    for normalize in normalizers:
        matched_columns = set(column_by_name.values())
        unmatched_columns = defaultdict(list)
        for column in columns:
            if column not in matched_columns:
                unmatched_columns[normalize(column)].append(column)
        for name in names:
            if name not in column_by_name and (
                matches := unmatched_columns.pop(normalize(name), None)
            ):
                column_by_name[name] = _get_unique_match(name, matches)
        if len(column_by_name) == len(names):
            break
    return column_by_name


def _get_unique_match(name: str, matches: list[str]) -> str:
    if len(matches) > 1:
        raise InputError(
            translate(
                "More than one column could be {name}: {columns}. Rename or remove the others.",
                name=quote_value(name),
                columns=format_quoted_list(matches),
            )
        )
    return matches[0]
