"""Local explanations of one row before and after an edit, aligned step by step."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from explainers.analysis.local.explanation import (
    MAX_WATERFALL_STEPS,
    LocalExplanation,
    WaterfallStep,
    round_selected_attributions,
)


@dataclass(frozen=True)
class EditComparison:
    """Two explanations with the same steps in the same order. A step may round to zero."""

    before: LocalExplanation
    after: LocalExplanation
    changed_features: frozenset[str]  # the features or groups with an edited value


def compare_edited_row(
    before: LocalExplanation, after: LocalExplanation, changed_columns: Collection[str]
) -> EditComparison:
    """Align both explanations: edited features by change in attribution, then the largest."""
    members = before.attributions.feature_groups.members
    changed_features = frozenset(
        name for name in members if set(members[name]) & set(changed_columns)
    )
    is_changed = np.array([name in changed_features for name in members])
    attribution_changes = np.abs(after.attribution_values - before.attribution_values)
    magnitudes = np.where(is_changed, attribution_changes, np.abs(before.attribution_values))
    feature_indices = np.lexsort((-magnitudes, ~is_changed))[:MAX_WATERFALL_STEPS].tolist()
    return EditComparison(
        _rebuild_steps_for_features(before, feature_indices),
        _rebuild_steps_for_features(after, feature_indices),
        changed_features,
    )


def _rebuild_steps_for_features(
    explanation: LocalExplanation, feature_indices: list[int]
) -> LocalExplanation:
    feature_values = explanation.attributions.data
    total = explanation.prediction.rounded - explanation.base_value.rounded
    step_attributions, remainder = round_selected_attributions(
        explanation.attribution_values, feature_indices, total, explanation.decimals
    )
    steps = (
        WaterfallStep(feature_values.columns[index], feature_values.iloc[0, index], attribution)
        for index, attribution in zip(feature_indices, step_attributions, strict=True)
    )
    return replace(explanation, steps=tuple(steps), remainder=remainder)
