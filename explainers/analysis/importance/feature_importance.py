"""Global feature importance: the mean absolute attribution and the trend of each feature."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from explainers.analysis.importance.attribution_subset import AttributionSubset
from explainers.analysis.importance.trends import Trend, classify_trend
from explainers.utils import progress
from explainers.utils.array_types import Floats
from explainers.utils.cache import cached
from explainers.utils.weights import compute_mean, compute_quantiles

Strength = Literal["strong", "moderate", "weak", "negligible", "none"]

# The minimum `mean_abs` of each strength, as a fraction of the largest `mean_abs`.
_STRENGTH_THRESHOLDS: tuple[tuple[float, Strength], ...] = (
    (0.5, "strong"),
    (0.2, "moderate"),
    (0.05, "weak"),
)


@dataclass(frozen=True)
class FeatureImportance:
    """Summary statistics of one feature's attributions."""

    feature: str
    mean_abs: float  # mean absolute attribution
    share: float  # fraction of the sum of `mean_abs` over all features
    mean: float  # mean signed attribution
    strength: Strength
    trend: Trend


@dataclass(frozen=True)
class GlobalImportance:
    """All features by decreasing importance, and percentiles of the output on the same rows."""

    features: tuple[FeatureImportance, ...]
    output_p10: float
    output_median: float
    output_p90: float

    @property
    def nonzero_features(self) -> tuple[FeatureImportance, ...]:
        """The features with a nonzero attribution in at least one row."""
        return tuple(importance for importance in self.features if importance.strength != "none")


@cached
def compute_global_importance(subset: AttributionSubset) -> GlobalImportance:
    """Rank the features by mean absolute attribution, with ties in model order.

    `subset` must have at least one row.
    """
    mean_abs_by_feature = {
        feature: float(compute_mean(np.abs(subset.get_attributions(feature)), subset.weights))
        for feature in subset.features
    }
    total = sum(mean_abs_by_feature.values())
    max_mean_abs = max(mean_abs_by_feature.values())
    importances: list[FeatureImportance] = []
    for feature in sorted(mean_abs_by_feature, key=mean_abs_by_feature.__getitem__, reverse=True):
        attributions = subset.get_attributions(feature)
        mean_abs = mean_abs_by_feature[feature]
        importance = FeatureImportance(
            feature=feature,
            mean_abs=mean_abs,
            share=mean_abs / total if total else 0.0,
            mean=float(compute_mean(attributions, subset.weights)),
            strength=_classify_strength(mean_abs, max_mean_abs),
            trend=_classify_feature_trend(subset, feature, attributions),
        )
        importances.append(importance)
        progress.report_fraction(len(importances) / len(mean_abs_by_feature))
    outputs = subset.attributions.output[subset.indices]
    p10, median, p90 = compute_quantiles(outputs, [0.1, 0.5, 0.9], subset.weights).tolist()
    return GlobalImportance(tuple(importances), p10, median, p90)


def _classify_strength(mean_abs: float, max_mean_abs: float) -> Strength:
    if mean_abs == 0:
        return "none"
    return next(
        (
            strength
            for threshold, strength in _STRENGTH_THRESHOLDS
            if mean_abs >= threshold * max_mean_abs
        ),
        "negligible",
    )


def _classify_feature_trend(subset: AttributionSubset, feature: str, attributions: Floats) -> Trend:
    if not attributions.any():
        return Trend("none")
    if subset.is_group(feature):
        return Trend("group")
    if feature in subset.model_data.text_features:
        return Trend("text")
    is_categorical = feature in subset.categorical_features
    return classify_trend(
        subset.get_feature_values(feature), attributions, is_categorical, subset.weights
    )
