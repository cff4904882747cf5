"""Link functions defined by a callable, such as a calibration or an inverse target transform."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from explainers.models.links import Link
from explainers.utils.array_types import Floats

_PROBE_POINT_COUNT = 257
_BISECTION_STEPS = 50
_SEARCH_OFFSETS = np.sinh(np.linspace(-6, 6, 4001))  # in units of `high - low`
_MIN_INTERVAL_WIDTH = 1e-6  # in units of `high - low`


@dataclass(frozen=True)
class CustomLink:
    """A link given by `function`. After `simplify_link`, it increases on [`low`, `high`]."""

    value: ClassVar[str] = "raw score"
    function: Callable[[Floats], Floats]
    low: float = 0.0
    high: float = 1.0

    def to_prediction(self, margins: Floats) -> Floats:
        """Return the predictions for `margins` of any shape."""
        with np.errstate(all="ignore"):
            return np.asarray(self.function(np.ravel(margins)), float).reshape(np.shape(margins))

    def to_margin(self, prediction: float) -> float:
        """Return the margin of `prediction`; infinite beyond the increasing branch."""
        return float(self.to_margins(np.array([prediction]))[0])

    def to_margins(self, predictions: Floats) -> Floats:
        """Vectorized `to_margin`: bracket each root on a coarse grid, then bisect."""
        grid = (self.low + self.high) / 2 + (self.high - self.low) * _SEARCH_OFFSETS
        values = self.to_prediction(grid)
        breaks = np.flatnonzero(~(np.diff(values) > 0))
        middle = len(grid) // 2
        first = breaks[breaks < middle].max(initial=-1) + 1
        last = breaks[breaks >= middle].min(initial=len(grid) - 1)
        grid = grid[first : last + 1]
        values = values[first : last + 1]
        upper_indices = np.searchsorted(values, predictions).clip(1, len(grid) - 1)
        lower, upper = grid[upper_indices - 1], grid[upper_indices]
        for _ in range(_BISECTION_STEPS):
            midpoints = (lower + upper) / 2
            is_below = self.to_prediction(midpoints) < predictions
            lower = np.where(is_below, midpoints, lower)
            upper = np.where(is_below, upper, midpoints)
        out_of_range = [predictions <= values[0], predictions >= values[-1]]
        return np.select(out_of_range, [-np.inf, np.inf], upper)

    def compute_mean_slope(self, lower: Floats, upper: Floats) -> Floats:
        """Return the secant slopes. Very narrow intervals are widened to avoid cancellation."""
        padding = np.maximum(0, _MIN_INTERVAL_WIDTH * (self.high - self.low) - (upper - lower)) / 2
        lower, upper = lower - padding, upper + padding
        return (self.to_prediction(upper) - self.to_prediction(lower)) / (upper - lower)

    def select_class(self, class_index: int) -> "CustomLink":
        """Return the link of a binary model's class. For class 0 it is `1 - link(-margin)`."""
        if class_index:
            return self
        return CustomLink(lambda margins: 1 - self.to_prediction(-margins), -self.high, -self.low)


AnyLink = Link | CustomLink


class AffineLink(NamedTuple):
    """A custom link expressed as `link(slope * margin + offset)`."""

    link: AnyLink
    slope: float
    offset: float


def simplify_link(
    custom_link: CustomLink, observed_margins: Floats, *, is_probability: bool
) -> AffineLink | None:
    """Express `custom_link` through a standard link, or else as an increasing `CustomLink`.

    Returns None if it is not strictly monotonic over the range of `observed_margins`.
    """
    low, high = float(observed_margins.min()), float(observed_margins.max())
    if low == high:
        low, high = low - 0.5, high + 0.5
    probe_margins = np.linspace(2 * low - high, 2 * high - low, _PROBE_POINT_COUNT)
    probe_values = custom_link.to_prediction(probe_margins)
    standard_links = [Link.LOGIT] if is_probability else [Link.IDENTITY, Link.LOG]
    for link in standard_links:
        if coefficients := _fit_affine_map(probe_margins, probe_values, link):
            return AffineLink(link, *coefficients)
    increments = np.diff(custom_link.to_prediction(np.linspace(low, high, _PROBE_POINT_COUNT)))
    if (increments > 0).all():
        return AffineLink(CustomLink(custom_link.function, low, high), 1.0, 0.0)
    if (increments < 0).all():
        return AffineLink(
            CustomLink(lambda margins: custom_link.function(-margins), -high, -low), -1.0, 0.0
        )
    return None


def _fit_affine_map(margins: Floats, values: Floats, link: Link) -> tuple[float, float] | None:
    """Return the (slope, offset) for which `link(slope * margins + offset) == values`, if any."""
    # Use central points, because probabilities saturate in the tails.
    first = _PROBE_POINT_COUNT * 4 // 9
    second = _PROBE_POINT_COUNT * 5 // 9
    with np.errstate(all="ignore"):
        start, end = link.to_margin(values[first]), link.to_margin(values[second])
        slope = (end - start) / (margins[second] - margins[first])
        offset = start - slope * margins[first]
        reconstructed = link.to_prediction(slope * margins + offset)
        is_close = np.isclose(reconstructed, values, rtol=1e-9, atol=1e-12 * abs(values[first]))
    return (float(slope), float(offset)) if is_close.all() else None
