"""Disambiguation of numbers such as 18.913, whose separator may mark decimals or thousands.

The two interpretations differ by a factor of 1,000, so the model's input ranges often exclude one.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from explainers.io.table_files.number_parsing import (
    DECIMAL_MARKS,
    DecimalMark,
    coerce_numbers,
    find_ambiguous_separator,
)
from explainers.models.model import Model
from explainers.models.prediction_errors import MultipleOutputsError
from explainers.utils.array_types import Floats, to_dense
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value

Key = TypeVar("Key")

_MIN_DISTINCT_VALUES = 10
_PROBE_VALUE_COUNT = 20
_PROBE_ROW_COUNT = 10
_SCALED_STD_RANGE = (0.03, 30.0)  # of a column after a scaler that was fitted on its unit


@dataclass(frozen=True)
class AmbiguousColumn:
    """A column of text cells that are all valid numbers under either decimal mark."""

    cells: pd.Series
    separator: DecimalMark

    @classmethod
    def from_cells(cls, cells: pd.Series) -> "AmbiguousColumn | None":
        """Return the column if it is ambiguous."""
        separator = find_ambiguous_separator(cells)
        return cls(cells, separator) if separator else None

    def parse_numbers(self, mark: DecimalMark) -> Floats:
        """Return the numbers that the cells stand for if `mark` is the decimal mark."""
        return coerce_numbers(self.cells, mark)

    def rewrite_cells(self, mark: DecimalMark) -> pd.Series:
        """Return cells without a separator, which parse to `parse_numbers(mark)` under any mark."""
        replacement = r"\1e-3" if mark == self.separator else r"\1"
        return self.cells.str.replace(r"[.,]([0-9]{3})", replacement, regex=True)

    def format_note(self, mark: DecimalMark) -> str:
        """Return the note that reports how the column is parsed under `mark`."""
        index = int(self.cells.str.contains(self.separator, regex=False).argmax())
        return translate(
            "In {column}, {value} is read as {number}, which fits the model's range.",
            column=quote_value(self.cells.name),
            value=quote_value(self.cells.iloc[index].strip()),
            number=f"{self.parse_numbers(mark)[index]:g}",
        )


def infer_mark_from_model(
    column: AmbiguousColumn, model: Model, rows: pd.DataFrame
) -> DecimalMark | None:
    """Return the only decimal mark under which `column` is in the range that `model` was fitted on.

    `rows` are the model's inputs. Out of range, a column passes no split of a tree, and a scaler
    gives it a standard deviation far from 1.
    """
    if column.cells.nunique() < _MIN_DISTINCT_VALUES:
        return None
    candidates = {mark: column.parse_numbers(mark) for mark in DECIMAL_MARKS}
    return select_plausible_values(str(column.cells.name), candidates, model, rows)


def select_plausible_values(
    name: str, candidates: dict[Key, Floats], model: Model, rows: pd.DataFrame
) -> Key | None:
    """Return the key of the only one of `candidates` for the column `name` in `model`'s range."""
    base_rows = rows.iloc[np.linspace(0, len(rows) - 1, _PROBE_ROW_COUNT).astype(int)]
    is_responsive: dict[Key, bool] = {}
    is_scaled: dict[Key, bool] = {}
    for key, values in candidates.items():
        grid = np.nanquantile(values, np.linspace(0.1, 0.9, _PROBE_VALUE_COUNT))
        probes = base_rows.iloc[np.arange(len(base_rows)).repeat(len(grid))].reset_index(drop=True)
        probes[name] = np.tile(grid, len(base_rows))
        try:
            predictions = model.predict(probes).reshape(len(base_rows), len(grid), -1)
            is_responsive[key] = bool(np.ptp(predictions, axis=1).max() > 0)
            is_scaled[key] = _has_plausible_scaled_std(model, probes.head(len(grid)), grid)
        except MultipleOutputsError:
            raise
        except InputError:
            return None
    for is_plausible in (is_scaled, is_responsive):
        if sum(is_plausible.values()) == 1:
            return max(is_plausible, key=is_plausible.__getitem__)
    return None


def infer_mark_from_reference(column: AmbiguousColumn, reference: pd.Series) -> DecimalMark | None:
    """Return the only decimal mark under which most of `column` is in the range of `reference`."""
    low, high = reference.abs().quantile([0.05, 0.95])
    has_separator = column.cells.str.contains(column.separator, regex=False).to_numpy(bool)
    plausible_marks = []
    for mark in DECIMAL_MARKS:
        magnitude = np.median(np.abs(column.parse_numbers(mark)[has_separator]))
        if low / 3 <= magnitude <= 3 * high:
            plausible_marks.append(mark)
    return plausible_marks[0] if len(plausible_marks) == 1 else None


def _has_plausible_scaled_std(model: Model, probes: pd.DataFrame, grid: Floats) -> bool:
    if not model.steps:
        return False
    stds = to_dense(model.encode(probes)).std(axis=0)
    std = np.nanmax(stds, initial=0)
    is_rescaled = not np.isclose(std, grid.std(), rtol=1e-3)
    return bool(is_rescaled and _SCALED_STD_RANGE[0] < std < _SCALED_STD_RANGE[1])
