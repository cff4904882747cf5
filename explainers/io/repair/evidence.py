"""Comparison of a column's values with a model's record of that column in training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from explainers.models.model import Model
from explainers.models.training_stats import MAX_COLUMN_COUNT, ColumnStats, read_training_stats
from explainers.trees.binning import BinMapper
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value

MAX_CONSISTENT_DISTANCE = 0.5  # a table drawn like the training rows is closer than this

_FLOAT32_TOLERANCE = 3e-7
_MAX_THRESHOLD = 1e30  # libraries mark splits on missing values with larger thresholds
_MAX_POINTS = 48
_MIDPOINT_NEIGHBORS = 12  # how far apart the two values on either side of a threshold may lie
_MIN_EXACT_MATCH_RATE = 0.5
POINT_KINDS = ("samples", "thresholds")


@dataclass(frozen=True)
class Comparison:
    """How well a column agrees with its training record.

    Attributes:
        distance: 0 for agreement, and about 1 or more for another unit or scale.
        excess: How far most rows lie beyond the training interval, in widths of that interval.
        match_rate: The share of stored values and thresholds that the column's values reproduce.
        is_exact: Whether the column equals the training column up to sampling error.
    """

    distance: float = 0.0
    excess: float = 0.0
    match_rate: float = 0.0
    is_exact: bool = False

    @property
    def cost(self) -> float:
        """The value by which candidates are ranked, lowest first."""
        return self.distance - self.match_rate - 0.25 * self.is_exact


@dataclass(frozen=True)
class Reference:
    """A training record, and the index of the input that reaches it unchanged, if there is one."""

    stats: ColumnStats
    input_index: int | None


def collect_references(
    model: Model, rows: pd.DataFrame, bin_mapper: BinMapper | None
) -> list[Reference]:
    """Return the training records of `model`, with the values that `rows` produce at each."""
    stats = read_training_stats(model, rows)
    if bin_mapper is not None and len(bin_mapper.column_indices) <= MAX_COLUMN_COUNT:
        stats += _list_threshold_stats(model, rows, bin_mapper)
    inputs = {
        index: column.to_numpy(np.float32, na_value=np.nan)
        for index, (_, column) in enumerate(rows.items())
        if stats and column.dtype.kind in "biuf"
    }
    index_by_bytes = {values.tobytes(): index for index, values in reversed(inputs.items())}
    incomplete = {index: values for index, values in inputs.items() if np.isnan(values).any()}

    def find_input_index(observed: Floats) -> int | None:
        values = observed.astype(np.float32)
        if (index := index_by_bytes.get(values.tobytes())) is not None:
            return index
        for index, original in incomplete.items():  # an imputer may have filled the other cells
            is_known = ~np.isnan(original)
            if is_known.any() and np.array_equal(values[is_known], original[is_known]):
                return index
        return None

    return [Reference(item, find_input_index(item.observed)) for item in stats]


def _list_threshold_stats(
    model: Model, rows: pd.DataFrame, bin_mapper: BinMapper
) -> list[ColumnStats]:
    encoded = model.encode(rows)
    if sparse.issparse(encoded):
        return []
    stats = []
    for position, column_index in enumerate(bin_mapper.column_indices):
        edges = bin_mapper.edges[slice(*bin_mapper.edge_offsets[position : position + 2])]
        edges = np.where(np.abs(edges) < 1 / _MAX_THRESHOLD, 0, edges)
        if len(edges := edges[np.abs(edges) < _MAX_THRESHOLD]):
            owner = model.adapter.description
            stats.append(ColumnStats("thresholds", owner, edges, encoded[:, column_index]))
    return stats


def compare_column(values: Floats, records: Sequence[ColumnStats]) -> Comparison:
    """Compare `values` with all `records` of one column. Missing values are ignored."""
    if not records:
        return Comparison()
    ordered = np.sort(values[np.isfinite(values)]).astype(float)
    if not len(ordered):
        return Comparison()
    results = [
        _compare_points(ordered, record)
        if record.kind in POINT_KINDS
        else _compare_summary(ordered, record)
        for record in records
    ]
    return Comparison(
        max(result.distance for result in results),
        max(result.excess for result in results),
        max(result.match_rate for result in results),
        any(result.is_exact for result in results),
    )


def _compare_summary(ordered: Floats, record: ColumnStats) -> Comparison:
    first_quartile, median, third_quartile = _get_quantiles(ordered, [0.25, 0.5, 0.75])
    center, spread = record.values[0], record.values[-1]
    if record.kind == "center":
        error = min(abs(median - center), abs(ordered.mean() - center))
        distance = np.log1p(error / (ordered.std() or abs(center) or 1))
        return Comparison(distance, error / (10 * abs(center)) if center and median else 0)
    if record.kind == "moments":
        actual_center, actual_spread, width = ordered.mean(), ordered.std(), 6 * spread
    elif record.kind == "quartiles":
        if spread == 1:  # RobustScaler's replacement for an interquartile range of 0
            return Comparison()
        actual_center, actual_spread, width = median, third_quartile - first_quartile, 6 * spread
    else:
        center, spread = record.values.mean(), np.ptp(record.values)
        actual_center, actual_spread, width = ordered[[0, -1]].mean(), np.ptp(ordered), spread
    if spread <= 1e-12 * abs(center):  # constant in training
        return Comparison()
    shift = abs(actual_center - center) / spread
    spread_error = abs(np.log(max(actual_spread / spread, 1e-9)))
    tolerance = 0.01 + 2.5 / np.sqrt(len(ordered))
    return Comparison(
        np.log1p(shift) + spread_error,
        _compute_excess(ordered, center - width / 2, center + width / 2, width),
        is_exact=bool(shift < tolerance and spread_error < 2 * tolerance),
    )


def _compare_points(ordered: Floats, record: ColumnStats) -> Comparison:
    points = np.unique(record.values)
    low, high = points[0], points[-1]
    width = high - low if len(points) >= 5 else max(high - low, abs(low), abs(high), 1)
    slack = _FLOAT32_TOLERANCE * np.abs(points)
    outside_rate = np.mean((points < ordered[0] - slack) | (points > ordered[-1] + slack))
    covered_rate = np.mean((ordered >= low - slack[0]) & (ordered <= high + slack[-1]))
    distance = outside_rate + (0.6 * (1 - covered_rate) ** 2 if len(points) >= 5 else 0)
    match_rate = _compute_match_rate(ordered, points, record.kind == "thresholds")
    is_exact = match_rate >= _MIN_EXACT_MATCH_RATE and len(points) >= 5 and outside_rate < 0.1
    excess = _compute_excess(ordered, low, high, width) if outside_rate else 0.0
    return Comparison(distance, excess, match_rate, bool(is_exact))


def _compute_match_rate(ordered: Floats, points: Floats, includes_midpoints: bool) -> float:
    """Return the share of `points` that are a value, or else the midpoint of two nearby values."""
    points = points[:: -(-len(points) // _MAX_POINTS)]
    distinct = ordered[np.append(True, np.diff(ordered) > 0)]
    offsets = np.arange(_MIDPOINT_NEIGHBORS if includes_midpoints else 1)
    positions = np.searchsorted(distinct, points)[:, None]
    below = distinct.take(positions - 1 - offsets, mode="clip") - points[:, None]
    above = distinct.take(positions + offsets, mode="clip") - points[:, None]
    errors = np.minimum(np.abs(below[:, 0]), np.abs(above[:, 0]))
    if includes_midpoints:
        errors = np.minimum(errors, np.abs(below[:, :, None] + above[:, None]).min(axis=(1, 2)) / 2)
    magnitudes = np.abs(points) + np.abs(above[:, 0])
    return float(np.mean(errors <= _FLOAT32_TOLERANCE * magnitudes + 1e-12))


def _compute_excess(ordered: Floats, low: float, high: float, width: float) -> float:
    if np.isin(ordered[[0, -1]], (0, 1)).all():  # a rare flag is far from its own mean
        return 0.0
    median = ordered[len(ordered) // 2]
    return float(max(low - median, median - high, 0) / width)


def _get_quantiles(ordered: Floats, levels: list[float]) -> Floats:
    return np.interp(np.multiply(levels, len(ordered) - 1), np.arange(len(ordered)), ordered)


def format_evidence(column: str | None, stats: ColumnStats) -> str:
    """Return a sentence that sets the values in `stats` beside its training record."""
    params = {
        "low": _format_number(float(np.nanmin(stats.observed))),
        "high": _format_number(float(np.nanmax(stats.observed))),
        "owner": stats.owner,
        "column": quote_value(column) if column else translate("A preprocessed column"),
    }
    if stats.kind in ("moments", "quartiles", "center"):
        return translate(
            "{column} runs from {low} to {high}, but {owner} was fitted on values around {center}.",
            center=_format_number(stats.values[0]),
            **params,
        )
    params |= {
        "first": _format_number(stats.values.min()),
        "last": _format_number(stats.values.max()),
    }
    if stats.kind == "thresholds":
        return translate(
            "{column} runs from {low} to {high}, but {owner} splits it between {first} and {last}.",
            **params,
        )
    return translate(
        "{column} runs from {low} to {high}, but {owner} was fitted on {first} to {last}.", **params
    )


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{round(value, 9) + 0:.3g}"
