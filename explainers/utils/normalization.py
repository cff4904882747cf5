"""Normalize names and values, so that different spellings of one value compare equal."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T", bound=Hashable)

TEXT_DTYPE = pd.StringDtype("pyarrow", na_value=np.nan)
BOOLEAN_LITERALS = {"true": 1, "false": 0}
YES_NO_LITERALS = BOOLEAN_LITERALS | {"yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0}

_NUMBER_PATTERN = re.compile(r"[+-]?\d+([.,]\d+)?(e[+-]?\d+)?")
_MAX_EXACT_INTEGER = 2**53  # in float64


class ValueMatcher(Generic[T]):
    """Looks up known values by any spelling that identifies exactly one of them."""

    def __init__(self, known_values: Iterable[T]) -> None:
        self._by_value = {value: value for value in known_values if value is not None}
        # In these two, None marks an ambiguous key. A normalized value is keyed as a 1-tuple, so
        # that it cannot collide with stripped text.
        self._by_spelling: dict[Hashable, T | None] = {}
        self._by_unaccented_text: dict[str, T | None] = {}
        for value in self._by_value:
            text = _remove_accents(value)
            self._by_unaccented_text[text] = None if text in self._by_unaccented_text else value
            for key in (str(value).strip(), (normalize_value(value),)):
                self._by_spelling[key] = None if key in self._by_spelling else value

    def find_match(self, value: object) -> T | None:
        """Return the known value that matches `value`, trying the strictest comparison first."""
        if value in self._by_value:
            return self._by_value[value]
        match = self._by_spelling.get(str(value).strip())
        if match is None:
            match = self._by_spelling.get((normalize_value(value),))
        if match is None:
            match = self._by_unaccented_text.get(_remove_accents(value))
        return match


def normalize_text(text: str) -> str:
    """Return `text` in NFKC form, case-folded, and with its whitespace collapsed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def split_name_tokens(name: str) -> list[str]:
    """Return the normalized words of a column name: ["customer", "id"] for `customerID`."""
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", normalize_text(spaced_name))


def normalize_value(value: object) -> Hashable:
    """Return a comparison key that ignores spelling: "01", 1.0 and "TRUE" all equal 1."""
    if isinstance(value, int | float | np.number | np.bool_):
        return value.item() if isinstance(value, np.generic) else value
    text = normalize_text(str(value))
    if _NUMBER_PATTERN.fullmatch(text):
        number = float(text.replace(",", "."))
        return number if abs(number) < _MAX_EXACT_INTEGER else text
    return BOOLEAN_LITERALS.get(text, text)


def _remove_accents(value: object) -> str:
    """Return the normalized text without accents on Latin letters: "zurich" for "Zürich"."""
    decomposed = unicodedata.normalize("NFD", normalize_text(str(value)))
    return re.sub("(?<=[a-z])[\u0300-\u036f]+", "", decomposed)
