"""Match LightGBM's category lists to features.

A model stores one list for each pandas categorical column, in column order, without the column's
index. `categorical_feature` does not identify them: it can declare an integer column, which has
no list, and omit a categorical column, whose codes are then split as numbers.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from explainers.utils.array_types import Booleans, Floats

CategoryLists = Sequence[tuple[Any, ...]]

_NUMERIC_RANGE = re.compile(r"\[(.+):(.+)\]")
_NON_NUMERIC_BONUS = 4.0  # a column of text can only be read through a list
_DECLARED_BONUS = 1e-3  # breaks ties


def find_candidate_features(feature_infos: Sequence[str], lists: CategoryLists) -> Booleans:
    """Return a (list_count, feature_count) mask of the pairs that some assignment contains.

    The codes of a list are the integers below its length, and `feature_infos` records the
    values that each feature had in training.
    """
    max_codes = np.array([_parse_max_code(info) for info in feature_infos])
    mask = max_codes < np.array([len(categories) for categories in lists])[:, None]
    for view in (mask, mask[::-1, ::-1]):  # the lists are in column order
        start = 0
        for row in view:
            row[:start] = False
            start = int(row.argmax()) + 1
    return mask


def assign_category_lists_by_values(
    features: pd.DataFrame, lists: CategoryLists, candidates: Booleans, declared: Sequence[int]
) -> list[int] | None:
    """Return the feature index for each list that best fits `features`, or None if none does."""
    scores = np.full(candidates.shape, -np.inf)
    for index in np.flatnonzero(candidates.any(axis=0)).tolist():
        column = features.iloc[:, index]
        values = set(column.dropna().unique().tolist())
        bonus = _DECLARED_BONUS if index in declared else 0.0
        if not pd.api.types.is_numeric_dtype(column):
            bonus += _NON_NUMERIC_BONUS
        for list_index in np.flatnonzero(candidates[:, index]).tolist():
            overlap = len(values.intersection(lists[list_index])) / max(len(values), 1)
            scores[list_index, index] = overlap + bonus
    return _find_best_increasing_assignment(scores)


def _parse_max_code(feature_info: str) -> float:
    """Return the highest training value, or infinity if the values cannot be category codes."""
    if feature_info == "none":  # a constant feature
        return -1
    if match := _NUMERIC_RANGE.fullmatch(feature_info):
        low, high = map(float, match.groups())
        return high if low >= 0 and low.is_integer() and high.is_integer() else np.inf
    return max(map(float, feature_info.split(":")))


def _find_best_increasing_assignment(scores: Floats) -> list[int] | None:
    """Return one column for each row of `scores`, in increasing order, with the highest total."""
    totals = scores.copy()
    for row in range(1, len(totals)):
        totals[row] += np.append(-np.inf, np.maximum.accumulate(totals[row - 1])[:-1])
    if not np.isfinite(totals[-1].max()):
        return None
    columns = [totals.shape[1]]
    for row_totals in totals[::-1]:
        columns.append(int(row_totals[: columns[-1]].argmax()))
    return columns[:0:-1]
