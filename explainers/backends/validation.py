"""Validate the arguments of the public analysis functions. Failures raise `InputError`."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, get_args

import numpy as np
import pandas as pd

from explainers.backends.scales import Unit, list_units
from explainers.core.feature_stats import get_column_stats
from explainers.core.study import Study
from explainers.utils.array_types import Integers
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

RowSelection = int | Sequence[int] | Integers | None  # positions in the table, or None for all

MAX_GRID_POINTS = 1000


def validate_row_indices(
    study: Study, rows: int | Sequence[int] | Integers, min_count: int = 0
) -> Integers:
    """Return `rows` as a 1-D int64 array of at least `min_count` valid positions in the table."""
    row_indices = np.atleast_1d(np.asarray(rows))
    is_integer = row_indices.size == 0 or row_indices.dtype.kind in "iu"
    if row_indices.ndim != 1 or len(row_indices) < min_count or not is_integer:
        raise InputError(
            translate("Give rows as whole numbers: their positions in the table, from 0.")
        )
    row_count = len(study.table)
    out_of_range = row_indices[(row_indices < 0) | (row_indices >= row_count)]
    if len(out_of_range):
        raise InputError(
            translate(
                "There is no row {row}. The table's rows run from 0 to {last}.",
                row=out_of_range[0],
                last=row_count - 1,
            )
        )
    return row_indices.astype(np.int64)


def validate_unit(study: Study, unit: Unit) -> Unit:
    """Return `unit` if the study's results can be expressed in it."""
    if unit not in get_args(Unit):
        raise InputError(
            translate('"{unit}" is not a unit. Choose prediction, additive or score.', unit=unit)
        )
    if unit == "score" and unit not in list_units(study):
        raise InputError(
            translate("Scores need a binary model that adds up in log-odds. Use another unit.")
        )
    return unit


def validate_feature(study: Study, column: str) -> str:
    """Return `column` if it is a feature. The error suggests the most similar names."""
    if column in study.features:
        return column
    suggestions = get_close_matches(str(column), study.features, n=3, cutoff=0)
    raise InputError(
        translate(
            'The model does not read a column "{column}". The nearest that it reads: {nearest}.',
            column=column,
            nearest=", ".join(suggestions),
        )
    )


def validate_tabular_feature(study: Study, column: str) -> str:
    """Return `column` if it is a feature other than free text."""
    if column in study.model_data.text_features:
        raise InputError(
            translate("“{column}” is free text, which has no curve. Choose another.", column=column)
        )
    return validate_feature(study, column)


def validate_grid(study: Study, column: str, grid: Sequence[Any]) -> tuple[Any, ...]:
    """Return `grid` converted to the type of `column`, with NaN (NaT for dates) for nulls."""
    if np.ndim(grid) != 1 or not 0 < len(grid) <= MAX_GRID_POINTS:
        raise InputError(
            translate(
                "Give the grid as a list of 1 to {max_count:,} values.", max_count=MAX_GRID_POINTS
            )
        )
    points = pd.Series(list(grid), dtype=object)
    kind = get_column_stats(study, column).kind
    try:
        if kind == "number":
            points = pd.to_numeric(points)
        elif kind == "date":
            points = pd.to_datetime(points, format="ISO8601")
    except (ValueError, TypeError) as error:
        raise InputError(
            translate(
                'The grid must hold the same kind of value as "{column}": {reason}',
                column=column,
                reason=str(error).partition("\n")[0],
            )
        ) from None
    return tuple(np.nan if pd.isna(point) and kind != "date" else point for point in points)
