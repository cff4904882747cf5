"""The steps of `table.transforms` as editable tables, and new steps prefilled from a table."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from explainers.core.expressions import convert_to_floats
from explainers.core.parse_report import suppress_reporting
from explainers.core.settings import Label, ParseOptions, Transform
from explainers.io.matching.column_types import convert_unused_column
from explainers.io.sources import FileSource
from explainers.io.table_files.raw_table import convert_frame_to_raw_table, read_raw_table
from explainers.settings_file import validate_settings
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value

# The fields of each kind's table. The kinds are in the order in which scripts usually run them.
FIELDS_BY_KIND = {
    "missing": ("column", "value"),
    "impute": ("column", "value"),
    "encode": ("column", "value", "code"),
    "derive": ("column", "formula"),
    "scale": ("column", "center", "scale"),
}
MAX_CODE_COUNT = 1000

_NUMBER_PATTERN = re.compile(r"-?(0|[1-9]\d*)(?P<fraction>(\.\d+)?([eE][-+]?\d+)?)")


def read_source_table(data: FileSource | pd.DataFrame, options: ParseOptions) -> pd.DataFrame:
    """Return `data` with inferred column types, before any transform and without a model."""
    with suppress_reporting():
        if isinstance(data, FileSource):
            raw_table = read_raw_table(data, (), options)
        else:
            raw_table = convert_frame_to_raw_table(data, translate("the table"), ())
        return pd.DataFrame(
            {
                name: convert_unused_column(column, raw_table.source_info, (), options)
                for name, column in raw_table.frame.items()
            }
        )


def build_step_table(kind: str, entries: dict[str, Any]) -> pd.DataFrame:
    """Return the `entries` of a step as text cells, in the columns `FIELDS_BY_KIND[kind]`."""
    rows: list[tuple[object, ...]] = []
    for column, argument in entries.items():
        if kind == "missing":
            rows += [(column, value) for value in argument]
        elif kind == "encode":
            rows += [(column, *pair) for pair in argument.items()]
        elif kind == "scale":
            rows.append((column, argument["center"], argument["scale"]))
        else:
            rows.append((column, argument))
    cells = [list(map(str, row)) for row in rows]
    return pd.DataFrame(cells, columns=list(FIELDS_BY_KIND[kind]), dtype="str")


def parse_step_tables(steps: Sequence[tuple[str, pd.DataFrame]]) -> tuple[Transform, ...]:
    """Return the transforms for (kind, table) pairs. Empty rows and empty tables are skipped."""
    transforms = [
        {kind: entries}
        for step_number, (kind, table) in enumerate(steps, 1)
        if (entries := _parse_entries(kind, table, step_number))
    ]
    settings = validate_settings({"table": {"transforms": transforms}}, translate("these steps"))
    return settings.table.transforms


def fit_label_codes(column: pd.Series) -> dict[Any, int]:
    """Return the codes that scikit-learn's `LabelEncoder` gives the values of `column`."""
    values = column.dropna().unique().tolist()
    if len(values) > MAX_CODE_COUNT:
        raise InputError(
            translate(
                "{column} has {count:,} distinct values, and at most {limit:,} can be listed "
                "here. Drop the saved encoder instead.",
                column=quote_value(column.name),
                count=len(values),
                limit=MAX_CODE_COUNT,
            )
        )
    values.sort(key=lambda value: (isinstance(value, str), value))
    return {value: code for code, value in enumerate(values)}


def fit_standard_scaling(column: pd.Series) -> dict[str, float]:
    """Return the `center` and `scale` of a `StandardScaler` fitted on `column`."""
    values = _get_finite_values(column)
    return {"center": float(values.mean()), "scale": float(values.std()) or 1.0}


def fit_min_max_scaling(column: pd.Series) -> dict[str, float]:
    """Return the `center` and `scale` of a `MinMaxScaler` fitted on `column`."""
    values = _get_finite_values(column)
    return {"center": float(values.min()), "scale": float(np.ptp(values)) or 1.0}


def fit_fill_value(column: pd.Series) -> Any:
    """Return the median of a numeric `column`, or else its mode. "" if every value is missing."""
    if column.isna().all():
        return ""
    return column.median() if column.dtype.kind in "iuf" else column.mode().iloc[0]


def _get_finite_values(column: pd.Series) -> Any:
    values = convert_to_floats(column)
    values = values[np.isfinite(values)]
    return values if len(values) else np.zeros(1)


def _parse_entries(kind: str, table: pd.DataFrame, step_number: int) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for column, *cells in table.fillna("").itertuples(index=False):
        if not column and not any(cells):
            continue
        if not column or not cells[-1].strip():  # an empty value in "encode" is a missing value
            message = translate("Step {number} has an empty cell. Fill it in.", number=step_number)
            raise InputError(message)
        values = list(map(_parse_cell, cells))
        is_duplicate = (
            values[0] in entries.get(column, ()) if kind == "encode" else column in entries
        )
        if kind == "missing":
            entries.setdefault(column, []).append(values[0])
        elif is_duplicate:
            raise InputError(
                translate(
                    "Step {number} has two rows for {name}. Remove one.",
                    number=step_number,
                    name=quote_value(cells[0] if kind == "encode" else column),
                )
            )
        elif kind == "encode":
            entries.setdefault(column, {})[values[0]] = values[1]
        elif kind == "scale":
            entries[column] = {"center": values[0], "scale": values[1]}
        else:
            entries[column] = cells[0] if kind == "derive" else values[0]
    return entries


def _parse_cell(text: str) -> Label:
    """Return the number or boolean that `text` spells, or else `text`. "007" stays text."""
    if match := _NUMBER_PATTERN.fullmatch(text.strip()):
        return float(text) if match["fraction"] else int(text)
    return {"True": True, "False": False}.get(text, text)
