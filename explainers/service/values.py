"""Parsing of JSON values by the rules for table files, and detection of unseen categories."""

from typing import Any

import pandas as pd

from explainers.core.study import Study
from explainers.export.records.hashes import to_json_value
from explainers.export.records.schema import Json
from explainers.io.matching.column_types import PANDAS_NA_VALUES
from explainers.io.table_files.number_parsing import DecimalMark, NumberParseFailure, parse_numbers
from explainers.utils.i18n import translate
from explainers.utils.normalization import BOOLEAN_LITERALS, TEXT_DTYPE, normalize_text
from explainers.utils.quoting import quote_value


def parse_json_number(value: Any, *, is_binary: bool, decimal_mark: DecimalMark | None) -> Any:
    """Return `value` with text parsed. True and false are numbers only if `is_binary`."""
    if isinstance(value, str) and normalize_text(value) in BOOLEAN_LITERALS:
        value = bool(BOOLEAN_LITERALS[normalize_text(value)])
    if isinstance(value, bool) and not is_binary:
        raise ValueError("value is a boolean, and the column does not hold only 0 and 1")
    if not isinstance(value, str):
        return value
    numbers = parse_numbers(pd.Series([value], dtype=TEXT_DTYPE), decimal_mark)
    if isinstance(numbers, NumberParseFailure):
        raise ValueError(f"value cannot be parsed as a number ({numbers.reason})")
    return None if numbers.hasnans else float(numbers.iloc[0])


class CategoryIndex:
    """The categories of each categorical feature: the model's own, or else the table's."""

    def __init__(self, study: Study) -> None:
        self._options = study.settings.table
        self._model_categories: dict[str, set[Any]] = {}
        self._table_categories: dict[str, set[Any]] = {}
        for name, expected in zip(study.features, study.model.inputs, strict=True):
            column = study.table[name]
            if expected.categories:
                self._model_categories[name] = set(map(to_json_value, expected.categories))
            elif expected.kind == "category" or (not expected.kind and column.dtype.kind == "O"):
                self._table_categories[name] = set(map(to_json_value, column.unique()))

    def normalize_text(self, name: str, text: str) -> str | None:
        """Trim `text` and read NA as missing. The model's own categories are matched later."""
        if name not in self._table_categories or text in self._table_categories[name]:
            return text
        if text.strip() in ({""} if self._options.na_is_category else PANDAS_NA_VALUES):
            return None
        return text if self._options.exact_spelling else text.strip()

    def list_warnings(self, row: Json) -> list[Json]:
        """Return a warning for each unseen category in `row`, the `input` of a record."""
        warnings = []
        for name, categories in (self._model_categories | self._table_categories).items():
            if (value := row[name]) is None or value in categories:
                continue
            params = {"column": quote_value(name), "value": quote_value(value)}
            if name in self._model_categories:
                message = translate(
                    "{column} is {value}, a category that the model never saw.", **params
                )
            else:
                message = translate(
                    "{column} is {value}, a category that is not in the table.", **params
                )
            warnings.append({"feature": name, "value": value, "message": message})
        return warnings
