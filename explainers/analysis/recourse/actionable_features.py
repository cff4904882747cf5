"""The action set of one row: the values that each feature may take, and their costs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from explainers.analysis.recourse.constraints import (
    ConstraintSet,
    FeatureConstraint,
    resolve_open_range,
)
from explainers.analysis.recourse.feature_encoding import MAX_DISCRETE_VALUES, FeatureEncoding
from explainers.core.settings import Rule
from explainers.utils.array_types import Booleans, Floats

ROBUSTNESS_MARGIN = 0.25

_STEP_TOLERANCE = 1e-9  # as a fraction of a step, so that 0.3 counts as a multiple of 0.1
_MAX_EXTRA_DECIMALS = 10


class FeatureBounds(NamedTuple):
    """The new values that one rule allows. The factual value is always allowed."""

    rule: Rule
    low: float = -np.inf
    high: float = np.inf
    step: float = 0.0
    allowed_values: Floats | None = None
    applies_to_propagated: bool = True  # False if only direct changes are restricted

    def is_allowed(self, values: Floats) -> Booleans:
        """Return a mask of the `values` that satisfy these bounds."""
        mask = (self.low <= values) & (values <= self.high)
        if self.step:
            multiples = values / self.step
            mask &= np.abs(multiples - multiples.round()) <= 1e-6
        if self.allowed_values is not None:
            mask &= np.isin(values, self.allowed_values)
        return mask


def iter_feature_bounds(
    constraints: ConstraintSet, encoding: FeatureEncoding, factual_value: float
) -> Iterator[FeatureBounds]:
    """Yield a feature's bounds, except its monotonic direction, which depends on the goal."""
    feature_constraints = constraints.feature_constraints.get(encoding.name, [])
    yield from (
        bounds
        for constraint in feature_constraints
        if (bounds := _convert_to_bounds(constraint, encoding, factual_value))
    )
    for dependent in constraints.dependents.values():
        # A change from a missing value has no size to propagate.
        if np.isnan(factual_value) and encoding.name in dependent.rates:
            yield FeatureBounds(dependent.rule, np.inf, -np.inf)
    if unverifiable_rule := constraints.unverifiable_rules.get(encoding.name):
        yield FeatureBounds(unverifiable_rule, np.inf, -np.inf)
    if (
        factual_value == 1
        and (dummy_set := constraints.dummy_sets.get(encoding.name))
        and not dummy_set.may_be_empty
    ):
        yield FeatureBounds(
            dummy_set.rule, factual_value, factual_value, applies_to_propagated=False
        )
    kinds = {constraint.kind for constraint in feature_constraints}
    if rule := constraints.get_enabling_rule("within_data"):
        yield FeatureBounds(rule, encoding.observed_values[0], encoding.observed_values[-1])
    if (
        encoding.is_categorical
        or encoding.name in constraints.dependents
        or kinds & {"step", "allowed", "moves"}
    ):
        return
    if len(encoding.observed_values) <= MAX_DISCRETE_VALUES and (
        rule := constraints.get_enabling_rule("known_values")
    ):
        yield FeatureBounds(rule, allowed_values=encoding.observed_values)
    elif rule := constraints.get_enabling_rule("round_numbers"):
        yield FeatureBounds(rule, step=encoding.round_step)


def _convert_to_bounds(
    constraint: FeatureConstraint, encoding: FeatureEncoding, factual_value: float
) -> FeatureBounds | None:
    """Return the bounds of one constraint. Limits on a change do not apply to a missing value."""
    rule, kind, value = constraint
    match kind:
        case "frozen":
            return FeatureBounds(rule, np.inf, -np.inf)
        case "between":
            return FeatureBounds(rule, *resolve_open_range(value))
        case "step":
            return FeatureBounds(rule, step=value)
        case "allowed":
            return FeatureBounds(
                rule, allowed_values=np.array([encoding.encode_value(item) for item in value])
            )
        case "moves":
            targets = [
                target
                for start, destinations in value.items()
                if encoding.encode_value(start) == factual_value
                for target in destinations
            ]
            return FeatureBounds(
                rule, allowed_values=np.array([encoding.encode_value(target) for target in targets])
            )
        case "only_up" if not np.isnan(factual_value):
            return FeatureBounds(rule, low=factual_value)
        case "only_down" if not np.isnan(factual_value):
            return FeatureBounds(rule, high=factual_value)
        case "max_change" if not np.isnan(factual_value):
            max_change = (
                abs(factual_value) * float(value.rstrip("% ")) / 100
                if isinstance(value, str)
                else value
            )
            return FeatureBounds(rule, factual_value - max_change, factual_value + max_change)
    return None


@dataclass(frozen=True, eq=False)
class ActionableFeature:
    """The intersection of a feature's bounds: a range, with an optional step or value set."""

    encoding: FeatureEncoding
    factual_value: float
    effort: float
    low: float
    high: float
    step: float
    allowed_values: Floats | None

    @property
    def has_distance(self) -> bool:
        """Whether the cost depends on the new value: False for a category or a missing value."""
        return not (self.encoding.is_categorical or np.isnan(self.factual_value))

    @property
    def reference_value(self) -> float:
        """The factual value, or the median or mode if it is missing."""
        is_missing = np.isnan(self.factual_value)
        return self.encoding.median_or_mode if is_missing else self.factual_value

    def compute_costs(self, values: Floats) -> Floats:
        """Return `effort` times the change in standard deviations, or times 1 if it has no size."""
        if self.has_distance:
            return np.asarray(self.effort * np.abs(values - self.factual_value) / self.encoding.std)
        return np.asarray(self.effort * is_changed(values, self.factual_value))

    def find_nearest_in_intervals(self, lows: Floats, highs: Floats) -> Floats:
        """Return the allowed value nearest to `reference_value` in each interval, or NaN."""
        lows, highs = np.maximum(lows, self.low), np.minimum(highs, self.high)
        start = self.reference_value
        if self.allowed_values is not None:
            first = self.allowed_values.searchsorted(lows)
            last = self.allowed_values.searchsorted(highs, "right") - 1
            nearest = np.abs(self.allowed_values - start).argmin().clip(first, last)
            return np.where(first <= last, self.allowed_values[nearest], np.nan)
        if self.step:
            return _find_nearest_multiples(start, lows, highs, self.step)
        return _find_nearest_decimals(start, lows, highs, self.encoding.decimals)

    def snap_outward(self, values: Floats) -> Floats:
        """Round `values` away from `reference_value` to allowed values, clipped to the range.

        The result is sorted and unique, and excludes the factual value.
        """
        resolution = float(f"1e-{self.encoding.decimals}")
        if self.allowed_values is None and not self.step and self.high - self.low > resolution:
            return replace(self, step=resolution).snap_outward(values)
        start = self.reference_value
        values = values.clip(self.low, self.high)
        is_increase = values >= start
        snapped = self.find_nearest_in_intervals(
            np.where(is_increase, values, -np.inf), np.where(is_increase, np.inf, values)
        )
        if self.step:  # the last multiple before the end of the range
            previous = values - np.where(is_increase, self.step, -self.step)
            last = self.find_nearest_in_intervals(
                np.minimum(values, previous), np.maximum(values, previous)
            )
            snapped = np.where(np.isnan(snapped), last, snapped)
        return np.unique(snapped[is_changed(snapped, self.factual_value) & ~np.isnan(snapped)])

    def apply_overshoot(self, values: Floats, fraction: float = ROBUSTNESS_MARGIN) -> Floats:
        """Return `values` with each change enlarged by `fraction`, within the observed range."""
        if not self.has_distance:
            return values
        lowest = np.minimum(values, self.encoding.observed_values[0])
        highest = np.maximum(values, self.encoding.observed_values[-1])
        extra = (values + fraction * (values - self.factual_value)).clip(lowest, highest) - values
        overshot = values + (np.trunc(extra) if self.encoding.is_integer else extra)
        if self.allowed_values is None:
            return np.asarray(overshot)
        below = self.allowed_values.searchsorted(overshot, "right") - 1
        above = self.allowed_values.searchsorted(overshot)
        indices = np.where(extra > 0, below, above).clip(0, len(self.allowed_values) - 1)
        return self.allowed_values[indices]


def build_actionable_feature(
    constraints: ConstraintSet,
    encoding: FeatureEncoding,
    factual_value: float,
    all_bounds: list[FeatureBounds],
) -> ActionableFeature | None:
    """Intersect `all_bounds`. Return None if they allow no value but `factual_value`."""
    low = max((bounds.low for bounds in all_bounds), default=-np.inf)
    high = min((bounds.high for bounds in all_bounds), default=np.inf)
    if (
        low > high
        or low == high == factual_value
        or np.isinf(factual_value)
        or encoding.name in constraints.dependents
    ):
        return None
    steps = [bounds.step for bounds in all_bounds if bounds.step]
    step = _compute_lcm([*steps, 1.0] if encoding.is_integer else steps)
    value_sets = [
        bounds.allowed_values for bounds in all_bounds if bounds.allowed_values is not None
    ]
    if encoding.categories is not None:
        value_sets.append(np.arange(float(len(encoding.categories))))
    allowed_values = None
    if value_sets:
        allowed_values = np.unique(value_sets[0])
        for bounds in all_bounds:
            allowed_values = allowed_values[bounds.is_allowed(allowed_values)]
        allowed_values = (
            allowed_values[allowed_values % 1 == 0] if encoding.is_integer else allowed_values
        )
        if not is_changed(allowed_values, factual_value).any():
            return None
    efforts = [
        item.value
        for item in constraints.feature_constraints.get(encoding.name, [])
        if item.kind == "effort"
    ]
    return ActionableFeature(
        encoding,
        factual_value,
        math.prod(efforts),
        low,
        high,
        0.0 if allowed_values is not None else step,
        allowed_values,
    )


def is_changed(values: Floats, factual_value: float | Floats) -> Booleans:
    """Return a mask of the `values` that differ from `factual_value`. NaN equals NaN."""
    return np.asarray((values != factual_value) & ~(np.isnan(values) & np.isnan(factual_value)))


def _find_nearest_multiples(start: float, lows: Floats, highs: Floats, step: float) -> Floats:
    """Return the multiple of `step` nearest to `start` in each range, or NaN if it has none."""
    decimals = len(np.format_float_positional(step).partition(".")[2])
    first, last = np.ceil(lows / step - _STEP_TOLERANCE), np.floor(highs / step + _STEP_TOLERANCE)
    first += (first * step).round(decimals) < lows
    last -= (last * step).round(decimals) > highs
    values = (np.clip(round(start / step), first, last) * step).round(decimals) + 0.0
    return np.where((lows <= values) & (values <= highs), values, np.nan)


def _find_nearest_decimals(start: float, lows: Floats, highs: Floats, decimals: int) -> Floats:
    """Return the number with `decimals` decimals nearest to `start` in each range.

    A range that is too narrow to hold one gets as many more decimals as it needs.
    """
    values = np.where(lows <= highs, np.clip(start, lows, highs), np.nan)
    pending = np.flatnonzero(lows <= highs)
    for count in range(decimals, decimals + _MAX_EXTRA_DECIMALS):
        if len(pending) == 0:
            break
        rounded = _find_nearest_multiples(
            start, lows[pending], highs[pending], float(f"1e-{count}")
        )
        is_resolved = ~np.isnan(rounded)
        values[pending[is_resolved]] = rounded[is_resolved]
        pending = pending[~is_resolved]
    return values


def _compute_lcm(steps: list[float]) -> float:
    """Return the least common multiple of the decimal `steps`, or 0 if there are none."""
    if len(steps) <= 1:
        return steps[0] if steps else 0.0
    fractions = [Fraction(repr(float(step))) for step in steps]
    numerator = math.lcm(*(fraction.numerator for fraction in fractions))
    denominator = math.gcd(*(fraction.denominator for fraction in fractions))
    return numerator / denominator
