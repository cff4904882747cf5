"""Selection and error rates in the groups of one column, computed with Fairlearn."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from explainers.analysis.audit.attribution_sample import compute_sample_attributions
from explainers.backends.sampling import subsample_indices
from explainers.core.binning import MISSING_BIN, compute_quantile_bin_means
from explainers.core.feature_stats import get_column_stats, is_ordered_column
from explainers.core.study import Study
from explainers.utils.array_types import Booleans, Integers
from explainers.utils.weights import (
    Weights,
    compute_effective_size,
    compute_frame_means,
    select_weights,
)

MIN_GROUP_SIZE = 30

_MAX_GROUP_COUNT = 8
_QUANTILE_BIN_COUNT = 4
_MAX_ROW_COUNT = 100_000
_Z_95 = float(stats.norm.ppf(0.975))


class RateEstimate(NamedTuple):
    """A rate or a ratio of rates, with its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class GroupRates:
    """The rates of the rows with values from `low` to `high`. Unknown error rates are None."""

    low: Any
    high: Any
    row_indices: Integers
    selection_rate: RateEstimate
    false_positive_rate: RateEstimate | None  # selected, among rows with an unfavorable target
    false_negative_rate: RateEstimate | None  # not selected, among those with a favorable one
    effective_size: float  # the row count, if the rows are unweighted


@dataclass(frozen=True, eq=False)
class GroupParity:
    """The groups by ascending selection rate, and the ratio of the lowest rate to the highest."""

    column: str
    groups: tuple[GroupRates, ...]
    ratio: RateEstimate | None  # None unless `wording.outcome_is` is set
    is_binned: bool  # the groups are quartile bins, not single values
    is_sample: bool


def compute_group_parity(study: Study, column: str) -> GroupParity | None:
    """Return the rates by `column`, or None unless two groups have `MIN_GROUP_SIZE` rows.

    `study` must have classes or a cutoff. A row is selected if its decision is the favorable one.
    If `wording.outcome_is` is not set, the outcome counts as selected, and there is no ratio and
    no error rate, since both depend on the favorable side.
    """
    from fairlearn import metrics

    table_weights = study.model_data.weights
    row_indices: Integers = (
        np.arange(len(study.table)) if table_weights is None else np.flatnonzero(table_weights)
    )
    row_indices = subsample_indices(row_indices, _MAX_ROW_COUNT)
    values = study.table[column].take(row_indices)
    is_binned = _needs_binning(study, column)
    codes = _assign_group_codes(values, is_binned, select_weights(table_weights, row_indices))
    is_grouped = codes >= 0
    row_indices, values, codes = row_indices[is_grouped], values[is_grouped], codes[is_grouped]
    if len(np.unique(codes)) < 2:
        return None
    y_pred, y_true, is_labeled = (mask[row_indices] for mask in _compute_selection_masks(study))

    weights = select_weights(table_weights, row_indices)

    def compute_size(mask: Booleans) -> float:
        return compute_effective_size(int(mask.sum()), select_weights(weights, mask))

    def compute_rates(mask: Booleans, pos_label: int = 1) -> dict[int, RateEstimate]:
        """Return, by group code, the rate of `y_pred == pos_label` among the rows in `mask`."""
        if not mask.any():
            return {}
        data = pd.DataFrame({"y_true": y_true, "y_pred": y_pred, "sensitive_features": codes})
        frame = metrics.MetricFrame(
            metrics=lambda *labels, **params: metrics.selection_rate(
                *labels, pos_label=pos_label, **params
            ),
            sample_params=None if weights is None else {"sample_weight": weights[mask]},
            **data[mask].astype(int),
        )
        return {
            code: _compute_wilson_interval(rate, compute_size(mask & (codes == code)))
            for code, rate in frame.by_group.items()
        }

    selection_rates = compute_rates(np.ones(len(row_indices), bool))
    false_positive_rates = compute_rates(is_labeled & ~y_true)
    false_negative_rates = compute_rates(is_labeled & y_true, pos_label=0)
    groups = []
    for code, rate in sorted(selection_rates.items(), key=lambda item: item[1].value):
        group_values = values[codes == code]
        groups.append(
            GroupRates(
                low=group_values.min() if is_binned else group_values.iloc[0],
                high=group_values.max() if is_binned else group_values.iloc[0],
                row_indices=row_indices[codes == code],
                selection_rate=rate,
                false_positive_rate=false_positive_rates.get(code),
                false_negative_rate=false_negative_rates.get(code),
                effective_size=compute_size(codes == code),
            )
        )
    has_favorable_side = study.settings.wording.outcome_is is not None
    ratio = _compute_rate_ratio(groups[0], groups[-1]) if has_favorable_side else None
    return GroupParity(column, tuple(groups), ratio, is_binned, len(study.table) > _MAX_ROW_COUNT)


def decompose_group_difference(study: Study, first: GroupRates, second: GroupRates) -> pd.Series:
    """Return the mean attributions of `first` minus those of `second`, largest in size first.

    They sum to the difference between the two groups' mean predictions.
    """
    first_means, second_means = (
        compute_frame_means(
            compute_sample_attributions(study, group.row_indices).in_unit("prediction").values,
            study.model_data.weights,
        )
        for group in (first, second)
    )
    return (first_means - second_means).sort_values(key=abs, ascending=False, kind="stable")


def _needs_binning(study: Study, column: str) -> bool:
    return (
        is_ordered_column(study, column)
        and len(get_column_stats(study, column).values) > _MAX_GROUP_COUNT
    )


def _assign_group_codes(values: pd.Series, is_binned: bool, weights: Weights) -> Integers:
    """Return each row's group code, or -1 if its group is too small. Missing is a group too."""
    if is_binned:
        bins = compute_quantile_bin_means(
            values, np.zeros(len(values)), _QUANTILE_BIN_COUNT, weights
        )
        codes = bins.bin_indices - MISSING_BIN
    else:
        codes = pd.factorize(values, use_na_sentinel=False)[0]
    sizes = np.bincount(codes)
    largest_codes = np.argsort(-sizes, kind="stable")[:_MAX_GROUP_COUNT]
    valid_codes = largest_codes[sizes[largest_codes] >= MIN_GROUP_SIZE]
    return np.where(np.isin(codes, valid_codes), codes, -1)


def _compute_selection_masks(study: Study) -> tuple[Booleans, Booleans, Booleans]:
    """Return three row masks: selected, should be selected, and the latter is known."""
    y_true = np.full(len(study.table), np.nan) if study.y_true is None else study.y_true
    rule = study.decision_rule
    if study.model.classes:
        has_outcome = y_true == study.outcome_index
    else:
        has_outcome = rule.is_above_cutoff(y_true)
    outcome_is = study.settings.wording.outcome_is
    is_outcome_bad = outcome_is == "bad"
    is_labeled = np.isfinite(y_true) & (outcome_is is not None)
    return rule.get_outcome_mask() != is_outcome_bad, has_outcome != is_outcome_bad, is_labeled


def _compute_wilson_interval(rate: float, size: float) -> RateEstimate:
    """Return Wilson's interval for an effective sample `size`, which may be fractional."""
    correction = _Z_95**2 / size
    center = (rate + correction / 2) / (1 + correction)
    half_width = np.sqrt(correction * (max(0, rate * (1 - rate)) + correction / 4)) / (
        1 + correction
    )
    low = center - half_width if rate > 0 else 0.0
    high = center + half_width if rate < 1 else 1.0
    return RateEstimate(float(rate), float(low), float(high))


def _compute_rate_ratio(lowest: GroupRates, highest: GroupRates) -> RateEstimate:
    """Return the ratio with Katz's interval. Adding 0.5 to each count keeps it finite at zero."""
    if not highest.selection_rate.value:
        return RateEstimate(1.0, 1.0, 1.0)
    rates = np.array([lowest.selection_rate.value, highest.selection_rate.value])
    sizes = np.array([lowest.effective_size, highest.effective_size])
    selected_counts = sizes * rates + 0.5
    row_counts = sizes + 0.5
    center = np.divide(*(selected_counts / row_counts))
    factor = np.exp(_Z_95 * np.sqrt(np.sum(1 / selected_counts - 1 / row_counts)))
    ratio = float(rates[0] / rates[1])
    return RateEstimate(ratio, min(ratio, float(center / factor)), float(center * factor))
