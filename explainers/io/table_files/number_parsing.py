"""Exact parsing of numbers from text, with either decimal mark, digit grouping and currencies."""

import contextlib
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from explainers.utils.array_types import Floats
from explainers.utils.normalization import BOOLEAN_LITERALS

DecimalMark = Literal[".", ","]

DECIMAL_MARKS: tuple[DecimalMark, ...] = (".", ",")

MISSING_TOKENS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat", "null", "none", "\\n"}
    | {"?", "-", "–", "—", ".", "#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!"}
)
SAMPLE_ROWS = 1_000

# Digits are spelled [0-9] throughout, because \d takes pandas off its fast engine.
_GROUP_SEPARATOR = "[ '’\u00a0\u202f\u2009]"
_SPACES = "[ \u00a0\u202f]*"
_CURRENCY_SIGN = r"(?:(?:us|hk|nt|[acrs])?\$|[€£¥￥₹₩₽₺₪₫฿元円]|usd|eur|gbp|chf|cny|rmb|zł|kč)"
_CURRENCY = _SPACES + _CURRENCY_SIGN + _SPACES
# The accounting format shows zero as a dash, beside a currency sign or padded for alignment.
_ACCOUNTING_ZERO = f"{_SPACES}(?:{_CURRENCY}[-–—]|[-–—]{_CURRENCY}|- ){_SPACES}"
_FULL_WIDTH = "[\uff01-\uff5e]"  # digits and signs typed with a Chinese or Japanese input method
_PLAIN_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_GROUPED = r"[1-9][0-9]{{0,2}}(?:(?:{0}[0-9]{{2}})*{0}[0-9]{{3}}|(?:{0}[0-9]{{3}})+)"
_NUMBER = (
    r"[+-]?(?:(?:(?:[0-9]+|{grouped})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[+-]?[0-9]+)?"
    r"|inf(?:inity)?)"
)
_NUMBER_PATTERNS: dict[DecimalMark, str] = {
    ".": _NUMBER.format(grouped=_GROUPED.format(f"(?:,|{_GROUP_SEPARATOR})"), mark=r"\."),
    ",": _NUMBER.format(grouped=_GROUPED.format(rf"(?:\.|{_GROUP_SEPARATOR})"), mark=","),
}


@dataclass(frozen=True)
class NumberParseFailure:
    """Why a column is not numeric, and the index of the first cell that shows it."""

    row_index: int
    reason: Literal["text", "ambiguous", "mixed"]


def is_number_like(cell: str) -> bool:
    """Return whether the lowercase `cell` is a number under either decimal mark."""
    return any(
        re.fullmatch(pattern, re.sub(_CURRENCY, "", cell)) for pattern in _NUMBER_PATTERNS.values()
    )


def detect_decimal_mark(cells: pd.DataFrame, delimiter: str | None) -> DecimalMark | None:
    """Return the decimal mark that some column of `cells` requires, or None if columns conflict.

    If no column requires one, the mark is a point for a comma `delimiter`, and otherwise None.
    """
    stacked = pd.concat(dict(cells.head(SAMPLE_ROWS).items())).droplevel(1)  # indexed by column
    text = _normalize_number_text(stacked).dropna()
    fits_point = text.str.fullmatch(_NUMBER_PATTERNS["."]).groupby(level=0).all()
    fits_comma = text.str.fullmatch(_NUMBER_PATTERNS[","]).groupby(level=0).all()
    requires_point = (fits_point & ~fits_comma).any()
    requires_comma = (fits_comma & ~fits_point).any()
    if requires_comma:
        return None if requires_point else ","
    return "." if requires_point or delimiter == "," else None


def parse_numbers(
    column: pd.Series, mark: DecimalMark | None, is_mark_fixed: bool = False
) -> pd.Series | NumberParseFailure:
    """Parse a text `column`. `mark` resolves ambiguous cells such as 1,234.

    A column that is valid only under the other mark is parsed with that, unless `is_mark_fixed`.
    """
    is_castable = mark == "." or not column.str.contains(".", regex=False).any()
    if is_castable and (plain_numbers := _cast_to_numbers(column.mask(column == ""))) is not None:
        return plain_numbers
    text = _normalize_number_text(column)
    is_valid = {
        candidate: text.str.fullmatch(pattern) | text.isna()
        for candidate, pattern in _NUMBER_PATTERNS.items()
    }
    valid_marks = [candidate for candidate in is_valid if is_valid[candidate].all()]
    if not valid_marks:
        if not (is_number := is_valid["."] | is_valid[","]).all():
            return NumberParseFailure(int(is_number.argmin()), "text")
        return NumberParseFailure(int(max(is_valid.values(), key=pd.Series.sum).argmin()), "mixed")
    if is_mark_fixed and mark and mark not in valid_marks:
        return NumberParseFailure(int(is_valid[mark].argmin()), "mixed")
    if len(valid_marks) > 1 and mark is None and (has_separator := text.str.contains("[.,]")).any():
        return NumberParseFailure(int(has_separator.argmax()), "ambiguous")
    numbers = _cast_to_numbers(
        _remove_grouping(text, mark if mark in valid_marks else valid_marks[0])
    )
    return NumberParseFailure(0, "text") if numbers is None else numbers


def coerce_numbers(column: pd.Series, mark: DecimalMark) -> Floats:
    """Return a text column as floats, with NaN for each cell that is not a finite number."""
    if mark == "." and (plain_numbers := _cast_to_numbers(column.mask(column == ""))) is not None:
        numbers = plain_numbers.to_numpy(float)
    else:
        is_plain = column.str.fullmatch(_PLAIN_NUMBER if mark == "." else "-?[0-9]+").to_numpy(bool)
        text = _normalize_number_text(column[~is_plain]).str.removesuffix("%")
        text = _remove_grouping(text.where(text.str.fullmatch(_NUMBER_PATTERNS[mark])), mark)
        numbers = np.empty(len(column))
        numbers[is_plain] = _cast_to_numbers(column[is_plain])
        numbers[~is_plain] = _cast_to_numbers(text)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def find_ambiguous_separator(column: pd.Series) -> DecimalMark | None:
    """Return the separator of a text column whose numbers are all valid under either mark."""
    for cells in (column.head(SAMPLE_ROWS), column):
        if cells.str.contains("[.,](?:[0-9]{4}|[0-9]{1,2}$)").any():
            return None
    separators = [mark for mark in DECIMAL_MARKS if column.str.contains(mark, regex=False).any()]
    if len(separators) != 1:
        return None
    is_non_numeric = get_non_numeric_mask(column)
    text = _normalize_number_text(column[~is_non_numeric]).dropna()
    is_valid = all(text.str.fullmatch(pattern).all() for pattern in _NUMBER_PATTERNS.values())
    has_separator = text.str.contains(separators[0], regex=False).any()
    if is_valid and has_separator and 2 * len(text) > is_non_numeric.sum():
        return separators[0]
    return None


def get_non_numeric_mask(column: pd.Series) -> pd.Series:
    """Return which cells of a text `column` are not missing, Boolean or numeric."""
    text = _normalize_number_text(column)
    return (
        text.notna()
        & ~text.isin(BOOLEAN_LITERALS)
        & ~text.str.fullmatch("|".join(_NUMBER_PATTERNS.values()))
    )


def parse_booleans(column: pd.Series) -> pd.Series | None:
    """Parse True and False in any case, as floats if some are missing. None for other text."""
    text = column.str.strip().str.lower()
    is_missing = text.isin(MISSING_TOKENS) | text.isna()
    if is_missing.all() or not (text.isin(BOOLEAN_LITERALS) | is_missing).all():
        return None
    is_true = text == "true"
    return is_true.astype(float).mask(is_missing) if is_missing.any() else is_true


def _normalize_number_text(column: pd.Series) -> pd.Series:
    """Strip currency signs, normalize negative numbers, and mask missing-value tokens."""
    has_full_width = column.str.contains(_FULL_WIDTH).any()
    text = (column.str.normalize("NFKC") if has_full_width else column).str.lower()
    text = text.mask(text.str.fullmatch(_ACCOUNTING_ZERO), "0")
    text = text.str.strip().str.replace(_CURRENCY, "", regex=True)
    text = text.mask(text.isin(MISSING_TOKENS)).str.replace("−", "-").str.removeprefix("'")
    text = text.str.replace("([0-9])[.,][-–—]+$", r"\1", regex=True)  # 12,- is a whole amount
    return text.str.replace(r"^\((.+)\)$|^(.+)-$|^–(.+)$", r"-\1\2\3", regex=True)


def _remove_grouping(text: pd.Series, mark: DecimalMark) -> pd.Series:
    grouping = "," if mark == "." else r"\."
    ungrouped = text.str.replace(rf"^\+|{grouping}|{_GROUP_SEPARATOR}", "", regex=True)
    return ungrouped.str.replace(",", ".")


def _cast_to_numbers(text: pd.Series) -> pd.Series | None:
    """Cast with Arrow, whose parser rounds correctly, so floats round-trip. None on failure."""
    cells = pa.array(text)
    try:
        numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if not cells.null_count and (numbers.round() == numbers).all():
        with contextlib.suppress(pa.ArrowInvalid):
            numbers = cells.cast(pa.int64()).to_numpy(zero_copy_only=False)
    return pd.Series(numbers, index=text.index, name=text.name)
