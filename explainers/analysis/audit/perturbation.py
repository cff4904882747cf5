"""The stability of decisions and attributions under a one-percentile perturbation."""

import uuid
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from explainers.backends.attributions import has_slow_attributions
from explainers.backends.base import AttributionConfig
from explainers.backends.margin_attributions import compute_margin_attributions
from explainers.backends.options import get_attribution_config
from explainers.backends.sampling import SEED, subsample_indices
from explainers.core.feature_groups import GroupIndices, get_feature_groups
from explainers.core.feature_stats import get_column_stats, is_ordered_column
from explainers.core.grids import to_float_array
from explainers.core.model_data import ModelData, build_hybrid_rows
from explainers.core.study import Study
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.cache import cached

PERTURBATION_STEP = 0.01  # in quantiles of the feature

_MIN_DISTINCT_VALUES = 20  # with fewer, a step to the next value is not a small change
_DECISION_ROW_COUNT = 2000
_ATTRIBUTION_ROW_COUNT = 400
_SLOW_MODEL_ROW_COUNT = 24
_RANKING_ROW_COUNT = 50_000
_TOP_FEATURE_COUNT = 3


@dataclass(frozen=True)
class ChangeCount:
    """The number of changed rows, out of `row_count`."""

    changed_count: int
    row_count: int

    @property
    def fraction(self) -> float:
        """`changed_count` as a fraction of `row_count`."""
        return self.changed_count / self.row_count


@dataclass(frozen=True)
class PerturbationResult:
    """What the perturbation changed. `decisions` is None if the study makes no decisions."""

    decisions: ChangeCount | None
    main_reason: ChangeCount
    top_three: ChangeCount  # compared as a set


def list_continuous_features(study: Study) -> tuple[str, ...]:
    """Return the ordered features that have enough distinct values for a small step."""
    ordered = (name for name in study.features if is_ordered_column(study, name))
    return tuple(
        name
        for name in ordered
        if len(get_column_stats(study, name).values) >= _MIN_DISTINCT_VALUES
    )


def measure_perturbation(study: Study) -> PerturbationResult:
    """Move each continuous feature one percentile up or down at random, and count the changes."""
    features = list_continuous_features(study)
    row_indices, perturbed_data = perturb_features(study.model_data, features)
    decision_changes = None
    if study.decision_rule.has_decisions:
        new_decisions = replace(study, model_data=perturbed_data).decision_rule.get_decisions()
        decision_changes = _count_changes(
            study.decision_rule.get_decisions(row_indices) != new_decisions
        )

    sample_size = _SLOW_MODEL_ROW_COUNT if has_slow_attributions(study) else _ATTRIBUTION_ROW_COUNT
    sample_indices = subsample_indices(np.arange(len(row_indices)), sample_size)
    group_indices = get_feature_groups(study).group_indices
    config = get_attribution_config(study)
    original_values = compute_margin_attributions(
        study.model_data, group_indices, study.outcome_index, row_indices[sample_indices], config
    ).values
    perturbed_values = _compute_perturbed_attributions(
        study.model_data, features, group_indices, study.outcome_index, sample_indices, config
    )
    original_top = _get_top_feature_indices(original_values)
    perturbed_top = _get_top_feature_indices(perturbed_values)
    return PerturbationResult(
        decisions=decision_changes,
        main_reason=_count_changes(original_top[:, 0] != perturbed_top[:, 0]),
        top_three=_count_changes((np.sort(original_top) != np.sort(perturbed_top)).any(axis=1)),
    )


def perturb_features(
    model_data: ModelData, features: tuple[str, ...]
) -> tuple[Integers, ModelData]:
    """Return sampled row indices, and those rows with `features` moved to nearby values."""
    row_indices, rows = _perturb_rows(model_data, features)
    return row_indices, ModelData(
        model_data.model, rows, uuid.uuid4().hex, model_data, local_cache={}
    )


@cached
def _perturb_rows(
    model_data: ModelData, features: tuple[str, ...]
) -> tuple[Integers, pd.DataFrame]:
    """Only the frame is cached, since a cached `ModelData` would keep the whole table alive."""
    rng = np.random.default_rng(SEED)
    rows = model_data.rows
    all_indices = np.arange(len(rows))
    row_indices = subsample_indices(all_indices, _DECISION_ROW_COUNT)
    pool_indices = np.union1d(row_indices, subsample_indices(all_indices, _RANKING_ROW_COUNT))
    source_row_indices = np.repeat(row_indices[:, None], rows.shape[1], axis=1)
    for feature in features:
        values = to_float_array(rows[feature].take(pool_indices))
        non_null_count = np.count_nonzero(~np.isnan(values))
        order = np.lexsort((rng.random(len(values)), values))  # NaN last; ties in random order
        ranks = order.argsort()[pool_indices.searchsorted(row_indices)]
        step_size = max(1, round(PERTURBATION_STEP * non_null_count))
        steps = rng.choice([-1, 1], len(row_indices)) * step_size
        neighbor_indices = pool_indices[order[np.clip(ranks + steps, 0, non_null_count - 1)]]
        source_row_indices[:, rows.columns.get_loc(feature)] = np.where(
            ranks < non_null_count, neighbor_indices, row_indices
        )
    return row_indices, build_hybrid_rows(rows, source_row_indices)


@cached
def _compute_perturbed_attributions(
    model_data: ModelData,
    features: tuple[str, ...],
    group_indices: GroupIndices,
    output_index: int,
    sample_indices: Integers,
    config: AttributionConfig,
) -> Floats:
    _, perturbed_data = perturb_features(model_data, features)
    return compute_margin_attributions(
        perturbed_data, group_indices, output_index, sample_indices, config
    ).values


def _count_changes(is_changed: Booleans) -> ChangeCount:
    return ChangeCount(int(is_changed.sum()), len(is_changed))


def _get_top_feature_indices(values: Floats) -> Integers:
    return np.argsort(-np.abs(values), axis=1, kind="stable")[:, :_TOP_FEATURE_COUNT]
