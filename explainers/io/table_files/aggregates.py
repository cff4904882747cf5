"""Running column aggregates, and the evidence that a row's numbers equal them.

Evidence is measured in decimal digits: 4 means that a match this close occurs by coincidence
about once in 10,000 rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explainers.utils.array_types import Booleans, Floats

_ROUNDING_UNITS = 10.0 ** np.arange(-9, 5)
_FLOAT32_TOLERANCE = 1e-6
_MAX_ACCUMULATED_ROUNDING = 1e-3  # relative to the sum
_COUNT_EVIDENCE = 2.0
_MIN_MATCHED_COUNT = 10


@dataclass(frozen=True)
class Totals:
    """Additive statistics of a range of rows. The last axis of each array is the column."""

    sums: Floats
    counts: Floats
    nonzero_counts: Floats

    @classmethod
    def from_values(cls, values: Floats) -> "Totals":
        """Return the totals of `values`, shape (row_count, column_count), ignoring NaN."""
        return cls(
            np.nansum(values, axis=0),
            (~np.isnan(values)).sum(axis=0, dtype=float),
            (np.abs(values) > 0).sum(axis=0, dtype=float),
        )

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.sums + other.sums,
            self.counts + other.counts,
            self.nonzero_counts + other.nonzero_counts,
        )

    def __sub__(self, other: "Totals") -> "Totals":
        return self + Totals(-other.sums, -other.counts, -other.nonzero_counts)


class AggregateMatch(NamedTuple):
    """For each cell, whether it equals an aggregate, and the evidence that this gives."""

    is_equal: Booleans
    evidence: Floats


def compute_rounding_units(values: Floats) -> Floats:
    """Return the largest power of ten that divides each value: 0.01 for 1.25, 100 for 300."""
    units = np.full(values.shape, _ROUNDING_UNITS[0] / 10)
    for unit in _ROUNDING_UNITS:
        multiples = values / unit
        units[np.abs(multiples - multiples.round()) <= 1e-14 * np.abs(multiples)] = unit
    return units


def match_sums(
    values: Floats, units: Floats, totals: Totals, column_units: Floats
) -> AggregateMatch:
    """Compare `values` with the sums, which may have been computed before cells were rounded."""
    magnitudes = np.abs(values)
    accumulated_rounding = np.minimum(
        column_units * np.sqrt(totals.counts), _MAX_ACCUMULATED_ROUNDING * magnitudes
    )
    return _match_aggregate(values, units, totals.sums, magnitudes, accumulated_rounding)


def match_statistics(
    values: Floats, units: Floats, statistics: Floats, stds: Floats
) -> AggregateMatch:
    """Compare `values` with a statistic, such as the mean, of columns with these `stds`."""
    return _match_aggregate(values, units, statistics, stds, 0.0)


def match_counts(values: Floats, totals: Totals) -> AggregateMatch:
    """Compare `values` with the number of rows."""
    row_counts = totals.counts.max(axis=-1, keepdims=True)
    is_equal = (values == totals.counts) | (values == row_counts)
    return AggregateMatch(
        is_equal, np.where(is_equal & (values >= _MIN_MATCHED_COUNT), _COUNT_EVIDENCE, 0)
    )


def _match_aggregate(
    values: Floats, units: Floats, expected: Floats, scales: Floats, extra_tolerance: Floats | float
) -> AggregateMatch:
    errors = np.abs(values - expected)
    is_equal = errors <= (
        np.minimum(units, 1) / 2 + _FLOAT32_TOLERANCE * np.abs(values) + extra_tolerance
    )
    resolutions = np.maximum(units, 2 * errors)
    return AggregateMatch(
        is_equal, np.where(is_equal, np.log10(np.maximum(scales / resolutions, 1)), 0)
    )
