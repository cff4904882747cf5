"""Row lookup by ID, and by rank in a sort order."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from explainers.core.filters import Segment, compute_segment_mask
from explainers.core.study import Study
from explainers.utils.array_types import Booleans, Floats, Integers

SortOrder = Literal["highest", "lowest", "borderline", "wrong", "random"]

_BORDERLINE_ROW_COUNT = 20


@dataclass(frozen=True, eq=False)
class RowRanking:
    """A ranking of the increasing `row_indices` by `sort_keys`, with ties in table order.

    The rows are never sorted: each query takes linear time, which is fast on a million rows.
    """

    row_indices: Integers
    sort_keys: Floats

    def __len__(self) -> int:
        return len(self.row_indices)

    def get_rank(self, row_index: int) -> int | None:
        """Return the zero-based rank of `row_index`, or None if it is not ranked."""
        index = int(np.searchsorted(self.row_indices, row_index))
        if index == len(self) or self.row_indices[index] != row_index:
            return None
        key = self.sort_keys[index]
        return int((self.sort_keys < key).sum() + (self.sort_keys[:index] == key).sum())

    def get_row_at_rank(self, rank: int) -> int:
        """Return the row index at the zero-based `rank`."""
        key = np.partition(self.sort_keys, rank)[rank]
        tied_row_indices = self.row_indices[self.sort_keys == key]
        return int(tied_row_indices[rank - (self.sort_keys < key).sum()])

    def select_top(self, count: int) -> "RowRanking":
        """Return the ranking of the first `count` rows."""
        if len(self) <= count:
            return self
        max_key = np.partition(self.sort_keys, count - 1)[count - 1]
        mask = self.sort_keys < max_key
        mask[np.flatnonzero(self.sort_keys == max_key)[: count - mask.sum()]] = True
        return RowRanking(self.row_indices[mask], self.sort_keys[mask])


def list_sort_orders(study: Study) -> tuple[SortOrder, ...]:
    """Return the sort orders that are defined for `study`."""
    has_decision_margin = study.decision_rule.has_decisions and study.model.has_predict_proba
    availability: dict[SortOrder, bool] = {
        "highest": True,
        "lowest": True,
        "borderline": has_decision_margin,
        "wrong": study.y_true is not None,
        "random": True,
    }
    return tuple(sort_order for sort_order, is_available in availability.items() if is_available)


def rank_rows(
    study: Study, sort_order: SortOrder | None, segment: Segment | None = None, seed: int = 0
) -> RowRanking:
    """Rank the rows of `segment` by `sort_order`, or in table order if it is None.

    The "borderline" ranking holds only the 20 rows nearest the decision boundary. `seed` applies to
    the "random" order.
    """
    sort_keys = _compute_sort_keys(study, sort_order, seed)
    mask = ~np.isnan(sort_keys) & compute_segment_mask(segment, study.table)
    ranking = RowRanking(np.flatnonzero(mask), sort_keys[mask])
    return ranking.select_top(_BORDERLINE_ROW_COUNT) if sort_order == "borderline" else ranking


def find_rows_by_id(study: Study, text: str) -> Integers:
    """Return the rows whose ID equals `text`, ignoring case if there is no exact match.

    Without an ID column, `text` is a row index.
    """
    text = text.strip()
    ids = study.table.index.to_series() if study.id_column is None else study.table[study.id_column]
    if pd.api.types.is_any_real_numeric_dtype(ids):
        return np.flatnonzero(
            _to_boolean_mask(ids == pd.to_numeric(text.replace(",", ""), errors="coerce"))
        )
    ids = ids.astype("str").str.strip()
    is_exact_match = _to_boolean_mask(ids == text)
    return np.flatnonzero(
        is_exact_match
        if is_exact_match.any()
        else _to_boolean_mask(ids.str.lower() == text.lower())
    )


def find_rows_by_id_substring(study: Study, text: str) -> Integers:
    """Return the rows whose non-numeric ID contains `text`, ignoring case."""
    if study.id_column is None or pd.api.types.is_numeric_dtype(study.table[study.id_column]):
        return np.array([], dtype=int)
    ids = study.table[study.id_column].astype("str").str.lower()
    return np.flatnonzero(_to_boolean_mask(ids.str.contains(text.strip().lower(), regex=False)))


def _compute_sort_keys(study: Study, sort_order: SortOrder | None, seed: int) -> Floats:
    """Return each row's sort key, or NaN if `sort_order` excludes the row."""
    match sort_order:
        case "highest":
            return -study.predictions
        case "lowest":
            return study.predictions
        case "borderline":
            return study.decision_rule.compute_boundary_distances()
        case "wrong":
            return -_compute_errors(study)
        case "random":
            return np.random.default_rng(seed).random(len(study.table))
    return np.zeros(len(study.table))


def _compute_errors(study: Study) -> Floats:
    """Return each row's error size, or NaN if its class is correct or its target is missing."""
    assert study.y_true is not None
    if study.outcome is None:
        return np.asarray(np.abs(study.predictions - study.y_true))
    is_wrong = ~np.isnan(study.y_true) & (study.decision_rule.get_decisions() != study.y_true)
    return np.where(is_wrong, study.decision_rule.compute_boundary_distances(), np.nan)


def _to_boolean_mask(matches: pd.Series) -> Booleans:
    return np.asarray(matches.to_numpy(dtype=bool, na_value=False))
