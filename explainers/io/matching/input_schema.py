"""The schema of a study's features, used to convert new rows as its table was converted.

A few rows do not determine a dtype: a single missing value has none, and codes look like numbers.
So the dtypes come from the table, and a row's conversion is independent of the other rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.model_data import ModelData
from explainers.core.parse_report import append_parse_hint
from explainers.core.settings import ParseOptions
from explainers.io.matching.by_name import match_by_name
from explainers.io.matching.by_position import match_by_position
from explainers.io.matching.categories import match_known_categories
from explainers.io.matching.column_types import (
    contains_none,
    convert_feature_column,
    convert_text_column,
)
from explainers.io.table_files import date_parsing
from explainers.io.table_files.arrow_tables import convert_arrow_frame
from explainers.io.table_files.raw_table import RawTable, convert_frame_to_raw_table
from explainers.io.table_files.source_info import SourceInfo
from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.normalization import TEXT_DTYPE
from explainers.utils.quoting import quote_value


@dataclass(frozen=True)
class ColumnSchema:
    """One model input, and its dtype and missing-value marker in the study's table."""

    model_input: ModelInput
    dtype: Any
    missing_value: Any = np.nan  # or None, which scikit-learn's encoders separate from NaN
    has_empty_text: bool = False

    @classmethod
    def from_column(cls, column: pd.Series, model_input: ModelInput) -> "ColumnSchema":
        """Return the schema of `column`, which the study's table supplies for `model_input`."""
        if column.dtype.kind == "O":
            missing_value = None if column.dtype == object and contains_none(column) else np.nan
            return cls(model_input, column.dtype, missing_value, bool(column.isin([""]).any()))
        is_number = column.dtype.kind in "biuf" and not model_input.categories
        return cls(replace(model_input, kind="number") if is_number else model_input, column.dtype)

    def convert_column(
        self, column: pd.Series, source_info: SourceInfo, options: ParseOptions
    ) -> pd.Series:
        """Return `column` in the schema's dtype, where that cast is lossless."""
        if self.model_input.kind == "text":
            return convert_feature_column(column, self.model_input, source_info, options)
        if self.dtype.kind in "biuf":
            return self._cast_numbers(
                convert_feature_column(column, self.model_input, source_info, options)
            )
        if self.model_input.categories:
            column = convert_feature_column(column, self.model_input, source_info, options)
        elif source_info.is_all_text:
            column = convert_text_column(column, options, is_exact=options.exact_spelling)
        if isinstance(self.dtype, pd.CategoricalDtype):
            return self._cast_categories(column, options)
        if self.dtype.kind == "M":
            return _convert_date_column(column, source_info, options)
        return self._cast_text(column) if self.dtype.kind == "O" else column

    def _cast_numbers(self, column: pd.Series) -> pd.Series:
        if column.dtype == self.dtype or column.dtype.kind not in "biuf":
            return column
        with np.errstate(all="ignore"):
            cast = column.to_numpy().astype(self.dtype)
        is_lossless = np.array_equal(cast, column.to_numpy(), equal_nan=True)
        return pd.Series(cast, column.index, name=column.name) if is_lossless else column

    def _cast_text(self, column: pd.Series) -> pd.Series:
        if column.dtype.kind in "iuf" and self.dtype != object:
            column = column.map(lambda code: str(code).removesuffix(".0"), na_action="ignore")
        cells = column.to_numpy(object, copy=True)
        cells[pd.isna(cells)] = self.missing_value
        if not self.has_empty_text:
            cells[cells == ""] = self.missing_value
        return pd.Series(cells, column.index, self.dtype, column.name)

    def _cast_categories(self, column: pd.Series, options: ParseOptions) -> pd.Series:
        categories = self.dtype.categories
        if not self.model_input.categories:
            column = match_known_categories(column, categories.tolist(), options)
        values = pd.Index(column.to_numpy(object))
        if unseen_values := values[~values.isin(categories) & values.notna()].unique().tolist():
            categories = pd.Index([*categories, *unseen_values])
        categorical = pd.Categorical.from_codes(
            categories.get_indexer(values), categories, self.dtype.ordered
        )
        return pd.Series(categorical, column.index, name=column.name)


@dataclass(frozen=True)
class InputSchema:
    """A `ColumnSchema` for each model input, keyed by its column name in the study's table."""

    model: Model
    columns: dict[str, ColumnSchema]
    options: ParseOptions

    @classmethod
    def from_model_data(cls, model_data: ModelData, options: ParseOptions) -> "InputSchema":
        """Return the schema of `model_data.rows`."""
        pairs = zip(model_data.rows.items(), model_data.model.inputs, strict=True)
        columns = {
            name: ColumnSchema.from_column(column, model_input)
            for (name, column), model_input in pairs
        }
        return cls(model_data.model, columns, options)

    def prepare_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the features in `frame`, with the names, order and dtypes of the schema."""
        raw_table = convert_frame_to_raw_table(
            pd.DataFrame(convert_arrow_frame(frame)), translate("the table"), self.model.inputs
        )
        return self.convert_columns(raw_table, self.match_columns(raw_table), self.options)

    def match_columns(self, raw_table: RawTable) -> list[str]:
        """Return the column of `raw_table` for each model input."""
        features = list(self.columns)
        names = raw_table.frame.columns.tolist()
        if raw_table.has_header or set(features) <= set(names):
            return match_by_name(features, names, raw_table.source_info.name, ParseOptions())
        return match_by_position(
            raw_table.frame,
            self.model,
            raw_table.source_info,
            raw_table.index_columns,
            ParseOptions(),
        )

    def convert_columns(
        self, raw_table: RawTable, columns: Sequence[str], options: ParseOptions
    ) -> pd.DataFrame:
        """Return `columns` of `raw_table`, with the names and dtypes of the schema."""
        rows = raw_table.frame[list(columns)].set_axis(list(self.columns), axis="columns")
        schemas = self.columns.values()
        for index, (schema, dtype) in enumerate(zip(schemas, rows.dtypes, strict=True)):
            if not schema.model_input.accepts_any_number or dtype != schema.dtype:
                column = schema.convert_column(rows.iloc[:, index], raw_table.source_info, options)
                rows.isetitem(index, column)
        return rows


def _convert_date_column(
    column: pd.Series, source_info: SourceInfo, options: ParseOptions
) -> pd.Series:
    if column.dtype.kind == "M":
        return column
    if column.isna().all():
        return pd.Series(pd.NaT, column.index, name=column.name)
    numbers = pd.to_numeric(column, errors="coerce")
    is_numeric = numbers.count() == column.count()
    if is_numeric and (dates := date_parsing.try_parse_serial_dates(numbers)) is not None:
        return dates
    if (dates := date_parsing.try_parse_dates(column.astype(TEXT_DTYPE), options)) is None:
        message = translate(
            "The model needs dates in {column}, and those in {file} cannot be read in one way. "
            "Write them as 2027-01-31, or say whether the day comes first.",
            column=quote_value(column.name),
            file=source_info.name,
        )
        raise InputError(append_parse_hint(message, "day_first: true"))
    return dates
