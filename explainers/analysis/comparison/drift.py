"""Drift between two tables: PSI and KS of each feature, and shifts in the mean attributions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from explainers.analysis.comparison.study_pair import (
    StudyPair,
    compute_paired_attributions,
    is_exact_comparison,
)
from explainers.core import grids
from explainers.core.feature_stats import get_feature_stats
from explainers.core.model_data import ModelData
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached
from explainers.utils.weights import (
    Counts,
    Weights,
    compute_effective_size,
    compute_frame_means,
    compute_mean,
    compute_total_weight,
    compute_variance,
    select_weights,
)

# The customary limits of the population stability index (PSI).
MODERATE_PSI = 0.1
SEVERE_PSI = 0.25

_BIN_COUNT = 10
_MAX_CATEGORIES = 20
_ALPHA = 0.001  # the significance level of each feature's test
_MISSING_BIN = -1
_OTHER_BIN = -2


class DistributionDistance(NamedTuple):
    """The PSI and the KS statistic of two samples. `ks` is NaN for categories."""

    psi: float
    ks: float
    is_significant: bool  # by a chi-squared test of `psi`


@dataclass(frozen=True, eq=False)
class DriftReport:
    """The drift of each feature and of the predictions.

    `features` is indexed by feature, largest |`shift`| first. Its columns are the fields of
    `DistributionDistance`; `shift`, the change in the mean attribution; `is_shifted`, whether that
    is significant; and `share`, the feature's fraction of the importance on the earlier table.
    """

    features: pd.DataFrame
    predictions: DistributionDistance
    row_counts: tuple[int, int]  # the explained rows of each table
    is_exact: bool

    @property
    def drifted_features(self) -> pd.DataFrame:
        """The rows of `features` with a significant PSI of 0.1 or more, largest first."""
        is_drifted = self.features["is_significant"] & (self.features["psi"] >= MODERATE_PSI)
        return self.features[is_drifted].sort_values("psi", ascending=False)


def compute_drift(tables: StudyPair) -> DriftReport:
    """Measure drift. Both tables use the earlier as background, so the shifts sum to the mean's."""
    paired_attributions = compute_paired_attributions(tables)
    before, after = (result.values for result in paired_attributions)
    features = _compute_feature_distances(tables.after.model_data, tables.before.model_data)
    old_weights, new_weights = table_weights = tuple(study.model_data.weights for study in tables)
    importances = compute_frame_means(before.abs(), old_weights)
    features = features.assign(
        shift=compute_frame_means(after, new_weights) - compute_frame_means(before, old_weights),
        is_shifted=_has_mean_shift(before, after, table_weights),
        share=importances / (importances.sum() or 1),
    )
    old, new = (pd.Series(study.predictions, dtype=float) for study in tables)
    distance = compute_distribution_distance(old, new, False, old_weights, new_weights)
    return DriftReport(
        features.sort_values("shift", key=abs, ascending=False, kind="stable"),
        distance._replace(
            is_significant=distance.is_significant or bool(_has_mean_shift(old, new, table_weights))
        ),
        (len(before), len(after)),
        is_exact_comparison(tables, paired_attributions),
    )


def _has_mean_shift(
    before: pd.DataFrame | pd.Series,
    after: pd.DataFrame | pd.Series,
    table_weights: tuple[Weights, ...],
) -> Any:
    """Run a z-test on each column, with the larger variance since a small sample understates it."""
    samples = [
        (values.to_numpy(), select_weights(weights, values.index.to_numpy()))
        for values, weights in zip((before, after), table_weights, strict=True)
    ]
    variance = np.maximum(*(compute_variance(*sample) for sample in samples))
    inverse_size = sum(
        1 / compute_effective_size(len(values), weights) for values, weights in samples
    )
    standard_error = np.sqrt(variance * inverse_size)
    return (
        abs(compute_mean(*samples[1]) - compute_mean(*samples[0]))
        > special.ndtri(1 - _ALPHA / 2) * standard_error
    )


def compute_distribution_distance(
    before: pd.Series,
    after: pd.Series,
    is_categorical: bool,
    before_weights: Weights = None,
    after_weights: Weights = None,
) -> DistributionDistance:
    """PSI = Σ (a − b) ln(a / b) over the shares of bins, and the two-sample KS statistic.

    The bins are the deciles of `before`, or the commonest categories; missing values have their
    own. An empty bin counts as half a row. Under no drift, PSI / (1/n + 1/m) is χ², where n
    and m are the effective sample sizes.
    """
    before, old_weights = _drop_weightless_rows(before, before_weights)
    after, new_weights = _drop_weightless_rows(after, after_weights)
    bin_values = _bin_categories if is_categorical else _bin_numbers
    codes, ks = bin_values(before, after, (old_weights, new_weights))
    _, bins = np.unique(codes, return_inverse=True)
    old, new = (
        _compute_bin_shares(sample, bins.max() + 1, weights)
        for sample, weights in zip(
            np.split(bins, [len(before)]), (old_weights, new_weights), strict=True
        )
    )
    psi = float((new - old) @ np.log(new / old))
    critical_value = special.chdtri(max(1, bins.max()), _ALPHA)
    old_size = compute_effective_size(len(before), old_weights)
    new_size = compute_effective_size(len(after), new_weights)
    return DistributionDistance(psi, ks, bool(psi > critical_value * (1 / old_size + 1 / new_size)))


def _drop_weightless_rows(values: pd.Series, weights: Weights) -> tuple[pd.Series, Weights]:
    return (values, None) if weights is None else (values[weights > 0], weights[weights > 0])


def _compute_bin_shares(bins: Integers, bin_count: int, weights: Weights) -> Floats:
    counts = np.bincount(bins, weights, bin_count)
    return np.where(counts, counts, 0.5) / compute_total_weight(len(bins), weights)


@cached
def _compute_feature_distances(after: ModelData, before: ModelData) -> pd.DataFrame:
    distances = [
        compute_distribution_distance(
            values,
            after.rows[name],
            get_feature_stats(before, name).kind == "category",
            before.weights,
            after.weights,
        )
        for name, values in before.rows.items()
    ]
    return pd.DataFrame(distances, index=before.rows.columns)


def _bin_categories(
    before: pd.Series, after: pd.Series, weights: tuple[Weights, Weights]
) -> tuple[np.ndarray, float]:
    """Return the bin of each value of both samples, and NaN in place of a KS statistic."""
    codes, _ = pd.factorize(np.concatenate([before.to_numpy(object), after.to_numpy(object)]))
    counts = sum(
        np.bincount(sample + 1, sample_weights, codes.max() + 2)[1:]
        for sample, sample_weights in zip(np.split(codes, [len(before)]), weights, strict=True)
    )
    frequent_codes = np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]
    return np.where((codes < 0) | np.isin(codes, frequent_codes), codes, _OTHER_BIN), np.nan


def _sort_numbers(numbers: Floats, weights: Weights) -> tuple[Floats, Counts]:
    """Return the non-null `numbers` in order, and their cumulative weights, starting with 0."""
    count = np.count_nonzero(~np.isnan(numbers))
    if weights is None:
        return np.sort(numbers)[:count], np.arange(count + 1)
    order = numbers.argsort()[:count]
    return numbers[order], np.append(0, weights[order].cumsum())


def _bin_numbers(
    before: pd.Series, after: pd.Series, weights: tuple[Weights, Weights]
) -> tuple[np.ndarray, float]:
    """Return the bin of each value of both samples, and the KS statistic."""
    numbers = np.concatenate([grids.to_float_array(before), grids.to_float_array(after)])
    (old, old_ranks), (new, new_ranks) = map(
        _sort_numbers, np.split(numbers, [len(before)]), weights
    )
    if not len(old) or not len(new):
        return np.isnan(numbers), np.nan
    edges = old[old_ranks[1:].searchsorted(np.arange(1, _BIN_COUNT) / _BIN_COUNT * old_ranks[-1])]
    # A value that fills a decile gets a bin to itself, or a column of zeros would have just one.
    edge_weights = old_ranks[old.searchsorted(edges, "right")] - old_ranks[old.searchsorted(edges)]
    frequent_values = edges[edge_weights >= old_ranks[-1] / _BIN_COUNT]
    edges = np.union1d(edges, np.nextafter(frequent_values, -np.inf))
    pooled = np.concatenate([old, new])  # scipy's `ks_2samp` takes no weights
    old_cdf = old_ranks[old.searchsorted(pooled, "right")] / old_ranks[-1]
    new_cdf = new_ranks[new.searchsorted(pooled, "right")] / new_ranks[-1]
    ks = float(np.abs(old_cdf - new_cdf).max())
    return np.where(np.isnan(numbers), _MISSING_BIN, edges.searchsorted(numbers)), ks
