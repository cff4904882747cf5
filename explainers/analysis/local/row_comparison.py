"""Baseline Shapley values between two rows, and the search for a row to compare with."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explainers.analysis.local.explanation import (
    MAX_WATERFALL_STEPS,
    LocalExplanation,
    RoundedValue,
    compute_local_explanation,
    round_selected_attributions,
    round_value,
)
from explainers.backends.sampling import SEED
from explainers.backends.shapley import (
    build_prefix_masks,
    compute_marginal_contributions,
    enumerate_coalitions,
    sample_latin_permutations,
)
from explainers.backends.validation import validate_row_indices
from explainers.core.feature_stats import get_feature_stats
from explainers.core.filters import Segment, compute_segment_mask
from explainers.core.model_data import ModelData, build_hybrid_rows
from explainers.core.study import Study
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.cache import cached

_MAX_EXACT_FEATURES = 14  # differing features up to which all coalitions are enumerated

_MAX_SAMPLED_CELLS = 1_000_000  # total cells of the hybrid rows in a sampled estimate
_MAX_PERMUTATION_PAIRS = 200


@dataclass(frozen=True)
class FeatureDelta:
    """The attribution of changing one feature from `reference_value` to `value`."""

    feature: str
    value: Any
    reference_value: Any
    attribution: RoundedValue


@dataclass(frozen=True)
class RowComparison:
    """A comparison in which rounded `reference_prediction + deltas + remainder == prediction`.

    `deltas` are sorted by decreasing magnitude.
    """

    explanation: LocalExplanation
    reference_explanation: LocalExplanation
    prediction: RoundedValue
    reference_prediction: RoundedValue
    deltas: tuple[FeatureDelta, ...]
    remainder: RoundedValue
    differing_feature_count: int
    standard_error: float | None  # the maximum over features; None if exact


def compare_rows(study: Study, row_index: int, reference_row_index: int) -> RowComparison:
    """Attribute the difference between two rows' predictions to the features that differ.

    These are Shapley values with the reference row as the only background row, in the prediction
    unit. Unlike in a difference of two SHAP explanations, a feature with equal values gets zero.
    """
    row_indices = validate_row_indices(study, [row_index, reference_row_index])
    row_index, reference_row_index = map(int, row_indices)
    explanation = compute_local_explanation(study, row_index)
    reference_explanation = compute_local_explanation(study, reference_row_index)
    decimals = max(explanation.decimals, reference_explanation.decimals)
    prediction = round_value(explanation.prediction.exact, decimals)
    reference_prediction = round_value(reference_explanation.prediction.exact, decimals)

    feature_indices, values, standard_error = _compute_baseline_shapley(
        study.model_data, study.outcome_index, row_index, reference_row_index
    )
    order = np.argsort(-np.abs(values), kind="stable")[:MAX_WATERFALL_STEPS].tolist()
    total = prediction.rounded - reference_prediction.rounded
    attributions, remainder = round_selected_attributions(values, order, total, decimals)
    rows = study.model_data.rows
    deltas = tuple(
        FeatureDelta(
            feature=rows.columns[index],
            value=rows.iloc[row_index, index],
            reference_value=rows.iloc[reference_row_index, index],
            attribution=attribution,
        )
        for index, attribution in zip(feature_indices[order], attributions, strict=True)
        if attribution.rounded
    )
    exact_remainder = float(values.sum()) - sum(delta.attribution.exact for delta in deltas)
    return RowComparison(
        explanation=explanation,
        reference_explanation=reference_explanation,
        prediction=prediction,
        reference_prediction=reference_prediction,
        deltas=deltas,
        remainder=RoundedValue(exact_remainder, remainder.rounded),
        differing_feature_count=len(feature_indices),
        standard_error=standard_error,
    )


def find_nearest_unlike_neighbor(
    study: Study, row_index: int, segment: Segment | None = None
) -> int | None:
    """Return the nearest row in `segment` with a different decision, or None if there is none.

    Without decisions, the row is on the other side of the mean prediction.
    """
    if study.decision_rule.has_decisions:
        decisions = study.decision_rule.get_decisions()
    else:
        decisions = (study.predictions >= study.predictions.mean(dtype=float)).astype(int)
    is_opposite = (decisions != decisions[row_index]) & compute_segment_mask(segment, study.table)
    if not is_opposite.any():
        return None
    return int(
        np.where(is_opposite, _compute_distances(study.model_data, row_index), np.inf).argmin()
    )


@cached
def _compute_distances(model_data: ModelData, row_index: int) -> Floats:
    """Return L1 distances in standard deviations; a category or missing mismatch counts as 1."""
    distances = np.zeros(len(model_data.rows))
    for feature, values in model_data.rows.items():
        feature_distances = _get_difference_mask(values, values.iloc[row_index]).astype(float)
        stats = get_feature_stats(model_data, feature)
        if stats.kind != "category" and len(stats.values) > 2 and pd.notna(values.iloc[row_index]):
            numbers = values if stats.kind == "date" else values.astype(float)
            standardized = (
                ((numbers - numbers.iloc[row_index]) / numbers.std()).abs().to_numpy(dtype=float)
            )
            feature_distances = np.where(np.isfinite(standardized), standardized, feature_distances)
        distances += feature_distances
    return distances


def _get_difference_mask(values: pd.Series, value: Any) -> Booleans:
    is_equal = values.isna() if pd.isna(value) else values == value
    return ~is_equal.to_numpy(dtype=bool, na_value=False)


@cached
def _compute_baseline_shapley(
    model_data: ModelData, output_index: int, row_index: int, reference_row_index: int
) -> tuple[Integers, Floats, float | None]:
    """Return the differing features, their Shapley values, and the maximum standard error."""
    row_pair = model_data.rows.iloc[[reference_row_index, row_index]]
    feature_indices = np.flatnonzero(
        [_get_difference_mask(values, values.iloc[0])[1] for _, values in row_pair.items()]
    )
    feature_count = len(feature_indices)

    def predict_coalitions(masks: Booleans) -> Floats:
        source_row_indices = np.zeros((len(masks), row_pair.shape[1]), dtype=np.int64)
        source_row_indices[:, feature_indices] = masks
        hybrid_rows = build_hybrid_rows(row_pair, source_row_indices)
        return model_data.model.predict(hybrid_rows)[:, output_index].astype(float)

    if (
        feature_count <= _MAX_EXACT_FEATURES
        and 2**feature_count * row_pair.shape[1] <= 4 * _MAX_SAMPLED_CELLS
    ):
        masks, weights = enumerate_coalitions(feature_count)
        predictions = predict_coalitions(masks)
        return feature_indices, (predictions - predictions[0]) @ weights, None
    pair_count = int(
        np.clip(
            _MAX_SAMPLED_CELLS // (2 * feature_count * row_pair.shape[1]), 2, _MAX_PERMUTATION_PAIRS
        )
    )
    permutations = sample_latin_permutations(feature_count, pair_count, np.random.default_rng(SEED))
    predictions = predict_coalitions(build_prefix_masks(permutations))
    contributions = compute_marginal_contributions(permutations, predictions[:, None])[:, :, 0]
    max_error = float(contributions.std(axis=0, ddof=1).max() / math.sqrt(pair_count))
    return feature_indices, contributions.mean(axis=0), max_error
