"""Parsing and validation of JSON request bodies, with errors reported by field."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Annotated, Any

import numpy as np
import orjson
import pandas as pd
from fastapi import HTTPException, status
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    create_model,
)

from explainers.core.feature_stats import get_column_stats
from explainers.export.records.creation import RecordBuilder
from explainers.export.records.hashes import to_json_value
from explainers.export.records.schema import Json
from explainers.service.values import CategoryIndex, parse_json_number
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value

RequestRow = tuple[Any, ...]  # a value for each of `RecordBuilder.input_columns`

MAX_REPORTED_ERRORS = 20

_Text = Annotated[str, StringConstraints(max_length=100_000)]
_Id = Annotated[int, Field(strict=True, ge=-(2**63), lt=2**63)] | _Text
_CONFIG = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, title="Row")


class RequestParser:
    """Parses each field as the type of its table column. Unknown fields are ignored."""

    def __init__(self, builder: RecordBuilder) -> None:
        study = builder.study
        self._study = study
        self.categories = CategoryIndex(study)
        self._field_types = {
            name: _get_field_type(study.table[name]) for name in builder.input_columns
        }
        if study.id_column and study.id_column not in study.features:
            self._field_types[study.id_column] = _Id
        fields: dict[str, Any] = {
            f"column_{index}": (
                self._annotate_field_type(name, field_type),
                Field(... if name in study.features else None, alias=name),
            )
            for index, (name, field_type) in enumerate(self._field_types.items())
        }
        self._row_model = create_model("Row", __config__=_CONFIG, **fields)

    def parse_rows(self, body: bytes, max_rows: int) -> tuple[list[RequestRow], bool]:
        """Return the rows in `body`, and whether it is a list. Invalid input raises HTTP 4xx."""
        try:
            payload = orjson.loads(body)
        except orjson.JSONDecodeError as error:
            message = translate(
                "The body is not valid JSON at character {position}. Write a missing value as "
                "null.",
                position=error.pos,
            )
            raise make_http_error(status.HTTP_400_BAD_REQUEST, message) from None
        is_list = isinstance(payload, list)
        items = payload if is_list else [payload]
        if len(items) > max_rows:
            raise make_http_error(
                413,
                translate("Send at most {max_rows:,} rows in one such request.", max_rows=max_rows),
            )
        if not items:
            raise make_http_error(
                422, translate("There are no rows to explain. Give at least one.")
            )
        if not is_list:
            return [self._parse_row(payload, [])], False
        return [self._parse_row(item, [index]) for index, item in enumerate(items)], True

    def build_frame(self, rows: Sequence[RequestRow]) -> pd.DataFrame:
        """Return `rows` as a DataFrame."""
        columns = {}
        column_values = zip(*rows, strict=True)
        for (name, field_type), values in zip(
            self._field_types.items(), column_values, strict=True
        ):
            if field_type is float:
                columns[name] = np.array(values, float)
            else:
                columns[name] = pd.Series(values, dtype=None if field_type is datetime else object)
        return pd.DataFrame(columns)

    def build_schema(self) -> Json:
        """Return the JSON schema of one row."""
        return self._row_model.model_json_schema()

    def build_example(self) -> Json:
        """Return a synthetic row of each feature's median or mode."""
        return {
            name: to_json_value(get_column_stats(self._study, name).median_or_mode)
            for name in self._study.features
        }

    def _annotate_field_type(self, name: str, field_type: Any) -> Any:
        """Return the nullable type of the field `name`, which reads values as in a file."""
        if field_type is float:
            is_binary = set(self._study.table[name].dropna().unique()) <= {0, 1}
            # A JSON number has a point, so "1.234" is ambiguous beside a table of decimal commas.
            table_mark = self._study.load_result.parse_report.detected.get("decimal_mark")
            mark = self._study.settings.table.decimal_mark or (None if table_mark == "," else ".")
            parse = partial(parse_json_number, is_binary=is_binary, decimal_mark=mark)
            return Annotated[float | None, BeforeValidator(parse)]
        if field_type is _Text:
            normalize = partial(self.categories.normalize_text, name)
            return Annotated[_Text, AfterValidator(normalize)] | None
        return field_type | None

    def _parse_row(self, item: object, location: list[int]) -> RequestRow:
        try:
            return tuple(vars(self._row_model.model_validate(item)).values())
        except ValidationError as error:
            errors_by_field = {
                field_error["loc"][:1]: field_error for field_error in error.errors()
            }
            detail = [
                {"loc": ["body", *location, *field], "msg": self._format_field_error(field_error)}
                for field, field_error in list(errors_by_field.items())[:MAX_REPORTED_ERRORS]
            ]
            raise HTTPException(422, detail) from None

    def _format_field_error(self, field_error: Mapping[str, Any]) -> str:
        if not field_error["loc"]:
            return translate("A row must be a JSON object, with a field for each column.")
        name = field_error["loc"][0]
        field = quote_value(name)
        field_type = self._field_types[name]
        if field_error["type"] == "missing":
            return translate("{field} is required. Send null if its value is missing.", field=field)
        if field_type is float:
            return translate("{field} must be a number, or null.", field=field)
        if field_type is datetime:
            return translate("{field} must be a date such as 2027-01-31, or null.", field=field)
        return translate("{field} must be text of up to 100,000 characters, or null.", field=field)


def make_http_error(
    status_code: int, message: str, headers: dict[str, str] | None = None
) -> HTTPException:
    """Return an error about the whole request, in the same format as a field error."""
    return HTTPException(status_code, [{"loc": [], "msg": message}], headers)


def _get_field_type(column: pd.Series) -> Any:
    dtype = column.dtype
    kind = (dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype).kind
    if kind in "biuf":
        return float
    return datetime if kind == "M" else _Text
