"""Classification of an effect curve's shape, for its title."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from explainers.analysis.importance.trends import TrendShape, fit_simplest_shape
from explainers.utils.array_types import Booleans, Floats, Integers

_MAX_FLAT_RANGE = 0.05  # of the standard deviation of the predictions
_MIN_STEP_FRACTION = 0.5  # of the curve's range, in one interval
_MIN_STEP_SLOPE_RATIO = 1.5  # relative to a straight line across the curve's range
_MAX_STRICT_DRAWDOWN = 0.15  # of the curve's range


@dataclass(frozen=True)
class CurveShape:
    """The shape of a curve. `point_index` is the point after a step, or the turning point."""

    kind: TrendShape | Literal["flat", "step"]
    point_index: int = 0
    is_strict: bool = True  # False if the curve reverses by more than `_MAX_STRICT_DRAWDOWN`


def is_flat_curve(curve: Floats, prediction_std: float) -> bool:
    """Return whether the range of `curve` is negligible relative to `prediction_std`."""
    return len(curve) == 0 or bool(
        np.ptp(curve) <= _MAX_FLAT_RANGE * prediction_std + 1e-9 * np.abs(curve).max()
    )


def classify_curve_shape(
    curve: Floats, feature_values: Floats, is_adjacent: Booleans, row_counts: Integers
) -> CurveShape:
    """Return the shape of a non-flat `curve` over increasing `feature_values`.

    `is_adjacent` marks the intervals with no table value strictly inside. Only those can be a step,
    so the reported threshold is exact. Points are weighted by `row_counts`, so that outliers do not
    determine the shape.
    """
    deltas = np.diff(curve)
    value_range = np.ptp(curve)
    jump_index = int(np.abs(deltas).argmax())
    jump_fraction = abs(deltas[jump_index]) / value_range
    width_fraction = np.diff(feature_values)[jump_index] / np.ptp(feature_values)
    is_steep = jump_fraction >= _MIN_STEP_SLOPE_RATIO * width_fraction
    level_shift = np.median(curve[jump_index + 1 :]) - np.median(curve[: jump_index + 1])
    is_persistent = level_shift / deltas[jump_index] >= 0.5  # excludes spikes
    if (
        is_adjacent[jump_index]
        and jump_fraction >= _MIN_STEP_FRACTION
        and is_steep
        and is_persistent
    ):
        return CurveShape("step", jump_index + 1)
    shape, _ = fit_simplest_shape(curve, row_counts)
    oriented = curve if shape in ("rises", "valley") else -curve
    turning_index = int(oriented.argmin()) if shape in ("valley", "peak") else 0
    if shape in ("valley", "peak") and oriented[turning_index] in (oriented[0], oriented[-1]):
        return CurveShape("mixed")
    if shape in ("rises", "falls") and oriented[-1] <= oriented[0]:
        return CurveShape("mixed")
    drawdown = max(
        _compute_max_drawdown(oriented[turning_index:]),
        _compute_max_drawdown(oriented[turning_index::-1]),
    )
    return CurveShape(shape, turning_index, bool(drawdown <= _MAX_STRICT_DRAWDOWN * value_range))


def _compute_max_drawdown(curve: Floats) -> float:
    """Return the largest decrease of `curve` from its running maximum."""
    return float((np.maximum.accumulate(curve) - curve).max())
