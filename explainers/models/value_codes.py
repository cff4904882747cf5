"""`ValueEncoder`: replaces the values of a column by the codes that they had in training."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import ValueMatcher
from explainers.utils.quoting import format_quoted_list, quote_value


class ValueEncoder:
    """Encodes values in any spelling that identifies one key of `code_by_value`.

    A missing value stays missing, unless a key is None, NaN, "" or "nan" (from `astype(str)`).
    """

    def __init__(self, code_by_value: Mapping[Any, Any]) -> None:
        self._code_by_value = {}
        self._missing_code = np.nan
        for value, code in code_by_value.items():
            if pd.isna(value) or value in ("", "nan"):
                self._missing_code = code
            else:
                self._code_by_value[value.item() if isinstance(value, np.generic) else value] = code
        self.categories = tuple(self._code_by_value)
        self._matcher = ValueMatcher(self.categories)

    def encode(self, column: pd.Series) -> Any:
        """Return the code of each cell. Raises `InputError` for a value that has no code."""
        value_indices, values = pd.factorize(column)
        codes = [self._get_code(value, column.name) for value in values.tolist()]
        if (value_indices < 0).any():
            codes.append(self._missing_code)  # selected by index -1
        return pd.Series(codes).array.take(value_indices)

    def _get_code(self, value: Any, column_name: object) -> Any:
        if (category := self._matcher.find_match(value)) is not None:
            return self._code_by_value[category]
        message = translate(
            "{column} holds {value}, which has no code. There are codes for {values}. Add a code, "
            "or correct the value.",
            column=quote_value(column_name),
            value=quote_value(value),
            values=format_quoted_list(self.categories),
        )
        raise InputError(message)
