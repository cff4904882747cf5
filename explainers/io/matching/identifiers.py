"""Detection of columns that identify a person, an account or a row."""

import math
import re

import numpy as np
import pandas as pd

from explainers.utils.normalization import split_name_tokens

_SAMPLE_ROW_COUNT = 2_000
_MIN_DISTINCT_COUNT = 20
_MIN_DISTINCT_FRACTION = 0.9
_MIN_CODE_DIGITS = 8  # of an integer code whose column has no identifier name
_MAX_SMALL_COUNT = 100  # `visits_num` starts below it, and `account_num` does not
_MAX_SEQUENCE_SPARSITY = 10  # the range of a sequence of IDs, in multiples of the row count

_IDENTIFIER_WORD = re.compile(
    r"id|uid|uuid|guid|identifier|ssn|iban|mrn|msisdn|imei|vin|passport"
    r"|(account|acct|app|card|case|client|cust|customer|loan|member|order|patient|policy|user)"
    r"(id|no|nr|num|number|key)"
    r"|.+nummer|.*(编号|序号|账号|帐号|卡号|证号|工号|学号|单号|号码|手机号)"
)
_IDENTIFIER_SUFFIXES = {"key", "ref", "reference", "number", "num", "nbr", "no", "nr", "phone"}
_CODE_PATTERN = r"\S*[0-9@]\S*|[A-Z]{0,4}[0-9 ()+-]{7,}"


def is_identifier(values: pd.Series) -> bool:
    """Return whether the column `values` holds IDs, judged by its name and its values.

    IDs may repeat or be missing. Fractions, dates and columns of a few categories are never IDs.
    """
    step = max(1, math.ceil(len(values) / _SAMPLE_ROW_COUNT))
    sample = values.iloc[::step].dropna()
    if isinstance(sample.dtype, pd.CategoricalDtype):
        sample = sample.astype(sample.dtype.categories.dtype)
    is_numeric = sample.dtype.kind in "iuf"
    if sample.empty or sample.dtype.kind in "bmM":
        return False
    if is_numeric and not (np.modf(sample.to_numpy(float))[0] == 0).all():
        return False
    distinct_count = sample.nunique()
    has_many_values = distinct_count >= _MIN_DISTINCT_COUNT
    is_nearly_unique = distinct_count >= _MIN_DISTINCT_FRACTION * len(sample)
    name = str(values.name)
    if has_identifier_name(name):
        is_count = is_numeric and sample.min() < _MAX_SMALL_COUNT and not _has_identifier_word(name)
        return is_nearly_unique or (has_many_values and not is_count)
    if not (has_many_values and is_nearly_unique):
        return False
    if is_numeric:
        return _is_integer_code(values, sample)
    texts = sample.astype(str)
    return all(text.isascii() and re.fullmatch(_CODE_PATTERN, text) for text in texts)


def has_identifier_name(name: str) -> bool:
    """Return whether `name` reads like that of an ID column, such as `account_number`."""
    has_suffix = not _IDENTIFIER_SUFFIXES.isdisjoint(split_name_tokens(name)[-1:])
    return has_suffix or name.endswith("#") or _has_identifier_word(name)


def _has_identifier_word(name: str) -> bool:
    return any(map(_IDENTIFIER_WORD.fullmatch, split_name_tokens(name)))


def _is_integer_code(values: pd.Series, sample: pd.Series) -> bool:
    """Return whether the integers are long and of one length, or else a dense unique sequence."""
    low, high = float(sample.min()), float(sample.max())
    if low >= 10 ** (_MIN_CODE_DIGITS - 1) and len(f"{low:.0f}") == len(f"{high:.0f}"):
        return bool((sample % 10 != 0).any())  # rounded amounts are not codes
    is_dense = high - low < _MAX_SEQUENCE_SPARSITY * len(values)
    is_year = low >= 1800 and high <= 2100
    return is_dense and not is_year and sample.is_unique and values.dropna().is_unique
