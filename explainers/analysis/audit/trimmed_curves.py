"""Effect curves of the most important ordered features, with the tails trimmed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from explainers.analysis.audit.attribution_sample import compute_ungrouped_shares
from explainers.analysis.dependence.curves import compute_effect_curves
from explainers.core.feature_stats import get_column_stats, is_ordered_column
from explainers.core.study import Study
from explainers.utils.array_types import Floats

_TRIM_FRACTION = 0.02  # of the rows, at each end
_MAX_FEATURE_COUNT = 6
_MIN_IMPORTANCE_SHARE = 0.05


class CurveSegment(NamedTuple):
    """The change in mean prediction between the feature values `start` and `end`."""

    start: Any
    end: Any
    change: float


@dataclass(frozen=True, eq=False)
class TrimmedCurve:
    """The primary curve (PDP or ALE) at ascending `values`, without missing values or tails."""

    values: list[Any]
    predictions: Floats

    def get_segment(self, start: int, end: int) -> CurveSegment:
        """Return the segment between the indices `start` and `end` of `values`."""
        change = float(self.predictions[end] - self.predictions[start])
        return CurveSegment(self.values[start], self.values[end], change)


def compute_trimmed_curve(study: Study, feature: str) -> TrimmedCurve:
    """Return the curve of the numeric or date `feature`, without its top and bottom 2% of rows."""
    curves = compute_effect_curves(study, feature, "prediction")
    stats = get_column_stats(study, feature)
    indices = [
        index
        for index, value in enumerate(curves.points[: curves.value_count])
        if max(stats.compute_fraction_below(value), stats.compute_fraction_above(value))
        <= 1 - _TRIM_FRACTION
    ]
    indices.sort(key=curves.points.__getitem__)
    values = [curves.points[index] for index in indices]
    return TrimmedCurve(values, np.asarray(curves.primary_curve[indices]))


def list_top_ordered_features(study: Study) -> list[str]:
    """Return the most important ordered features, in descending order of importance."""
    shares = compute_ungrouped_shares(study)
    important_features = shares.index[shares >= _MIN_IMPORTANCE_SHARE]
    ordered_features = [name for name in important_features if is_ordered_column(study, name)]
    return ordered_features[:_MAX_FEATURE_COUNT]
