"""One row's attributions as waterfall steps, rounded once for both text and plots."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from explainers.backends.attributions import Attributions, attributions
from explainers.backends.scales import Unit, convert_prediction_to_unit
from explainers.core.decisions import Decision, get_row_decision
from explainers.core.rounding import round_preserving_sum, round_to_decimal
from explainers.core.study import Study
from explainers.utils.array_types import Floats
from explainers.utils.weights import compute_variance

MAX_WATERFALL_STEPS = 8

_MIN_SECOND_REASON_RATIO = 0.2  # of the first reason's attribution
_NEAR_BASE_VALUE_FRACTION = 0.05  # of the sum of absolute attributions


@dataclass(frozen=True)
class RoundedValue:
    """An exact number and its rounded value for display."""

    exact: float
    rounded: Decimal


@dataclass(frozen=True)
class WaterfallStep:
    """A feature, its value in the row, and its attribution."""

    feature: str
    value: Any
    attribution: RoundedValue


@dataclass(frozen=True)
class LocalExplanation:
    """A row's explanation, in which rounded `base_value + steps + remainder == prediction`.

    The steps are sorted by decreasing magnitude and include the largest attribution of each sign.
    No step rounds to zero.
    """

    row_index: int
    attributions: Attributions
    decision: Decision
    base_value: RoundedValue
    steps: tuple[WaterfallStep, ...]
    remainder: RoundedValue
    prediction: RoundedValue
    cutoff: RoundedValue | None
    is_above_cutoff: bool | None  # in `unit`; a score can decrease with probability
    decimals: int

    @property
    def unit(self) -> Unit:
        """The unit of all values."""
        return self.attributions.unit

    @cached_property
    def attribution_values(self) -> Floats:
        """The unrounded attribution of every feature."""
        return np.asarray(self.attributions.values.to_numpy()[0])

    @property
    def remaining_feature_count(self) -> int:
        """The number of features summed in `remainder`."""
        return len(self.attribution_values) - len(self.steps)

    @cached_property
    def is_above_base_value(self) -> bool:
        """Whether the prediction is at least the base value."""
        return bool(self.attribution_values.sum() >= 0)

    @property
    def is_near_base_value(self) -> bool:
        """Whether the attributions nearly cancel or are all negligible."""
        net_change = self.prediction.rounded - self.base_value.rounded
        return not net_change or bool(
            abs(net_change) < _NEAR_BASE_VALUE_FRACTION * np.abs(self.attribution_values).sum()
        )

    @property
    def is_at_cutoff(self) -> bool:
        """Whether the rounded values fail to show which side of the cutoff the row is on."""
        if self.cutoff is None:
            return False
        return not _is_on_side(self.prediction.rounded, self.cutoff.rounded, self.is_above_cutoff)

    def round_attribution(self, attribution: float) -> Decimal:
        """Round for a table of all features: one extra decimal, unless steps have 4 digits."""
        has_four_digits = np.abs(self.attribution_values).max() * 10.0**self.decimals >= 1000
        return round_to_decimal(attribution, self.decimals + (0 if has_four_digits else 1))


def compute_local_explanation(
    study: Study, row_index: int, unit: Unit = "prediction"
) -> LocalExplanation:
    """Return the explanation, in `unit`, of the row at the zero-based `row_index`."""
    return build_local_explanation(
        study, row_index, attributions(study, rows=[row_index]).in_unit(unit)
    )


def build_local_explanation(
    study: Study, row_index: int, row_attributions: Attributions
) -> LocalExplanation:
    """Return the explanation of `row_index` from its one-row `row_attributions`."""
    decision = get_row_decision(study, row_index)
    unit = row_attributions.unit
    values = row_attributions.values.to_numpy()[0]
    output = decision.prediction if unit == "prediction" else float(row_attributions.output[0])
    cutoff, is_above_cutoff = _get_cutoff_and_side(study, decision, unit)
    default_decimals = _get_default_decimals(study, row_attributions)
    decimals = _select_decimals(default_decimals, row_attributions, output, cutoff, is_above_cutoff)

    base_value = round_value(float(row_attributions.baseline), decimals)
    prediction = round_value(output, decimals)
    step_indices = _select_step_indices(values, min_magnitude=10.0**-decimals / 2)
    total = prediction.rounded - base_value.rounded
    step_attributions, remainder = round_selected_attributions(
        values, step_indices, total, decimals
    )
    features = list(row_attributions.feature_groups.members)
    column_arrays = study.model_data.column_arrays
    steps = []
    for index, attribution in zip(step_indices, step_attributions, strict=True):
        if attribution.rounded:
            feature = features[index]
            value = column_arrays[feature][row_index] if feature in column_arrays else ""
            steps.append(WaterfallStep(feature, value, attribution))
    # Steps that round to zero were dropped, so they belong to the remainder.
    exact_remainder = float(values.sum()) - sum(step.attribution.exact for step in steps)

    rounded_cutoff = None
    if cutoff is not None:
        rounded_cutoff = RoundedValue(cutoff, _round_cutoff(cutoff, default_decimals, decimals))
    return LocalExplanation(
        row_index=row_index,
        attributions=row_attributions,
        decision=decision,
        base_value=base_value,
        steps=tuple(steps),
        remainder=RoundedValue(exact_remainder, remainder.rounded),
        prediction=prediction,
        cutoff=rounded_cutoff,
        is_above_cutoff=is_above_cutoff,
        decimals=decimals,
    )


def round_value(value: float, decimals: int) -> RoundedValue:
    """Return `value` paired with its rounding to `decimals`."""
    return RoundedValue(value, round_to_decimal(value, decimals))


def round_selected_attributions(
    values: Floats, indices: list[int], total: Decimal, decimals: int
) -> tuple[list[RoundedValue], RoundedValue]:
    """Return `values[indices]` and the sum of the others, rounded so that they sum to `total`."""
    exact = np.append(values[indices], np.delete(values, indices).sum())
    rounded = round_preserving_sum(exact, total, decimals)
    *selected, remainder = map(RoundedValue, exact.tolist(), rounded)
    return selected, remainder


def select_main_indices(values: Sequence[RoundedValue], is_positive: bool) -> list[int]:
    """Return the first one or two of `values` with the given sign, omitting a small second.

    `values` must be sorted by decreasing magnitude.
    """
    indices = [index for index, value in enumerate(values) if (value.rounded > 0) == is_positive]
    if not indices:
        return []
    min_magnitude = _MIN_SECOND_REASON_RATIO * abs(values[indices[0]].exact)
    return [index for index in indices[:2] if abs(values[index].exact) >= min_magnitude]


def _get_cutoff_and_side(
    study: Study, decision: Decision, unit: Unit
) -> tuple[float | None, bool | None]:
    rule = study.decision_rule
    if rule.cutoff is None or not rule.has_score_cutoff:
        return None, None
    if rule.uses_model_labels and (decision.prediction > rule.cutoff) != decision.is_above_cutoff:
        return None, None  # the cutoff does not explain this row's label
    cutoff = convert_prediction_to_unit(study, rule.cutoff, unit)
    is_reversed = unit == "score" and not rule.is_higher_favorable
    return cutoff, decision.is_above_cutoff != is_reversed


def _select_step_indices(values: Floats, min_magnitude: float) -> list[int]:
    """Return the features that a narrative can name plus the largest others, by magnitude."""
    magnitudes = np.abs(values)
    is_supporting = ((values > 0) == (values.sum() >= 0)).tolist()
    candidate_count = np.count_nonzero(magnitudes >= min_magnitude)
    order = np.argsort(-magnitudes, kind="stable")[:candidate_count].tolist()
    supporting = [index for index in order if is_supporting[index]]
    opposing = [index for index in order if not is_supporting[index]]
    max_steps = MAX_WATERFALL_STEPS
    if len(values) == max_steps + 1:
        max_steps += 1  # a remainder of one feature would save no space
    by_priority = list(dict.fromkeys(supporting[:2] + opposing[:1] + order))
    selected = set(by_priority[:max_steps])
    return [index for index in order if index in selected]


def _get_default_decimals(study: Study, row_attributions: Attributions) -> int:
    """Return decimals for whole percentage or score points, or else from the output's spread."""
    if row_attributions.scale == "score":
        return 0
    if row_attributions.scale in ("probability", "log-odds", "log", "raw score"):
        return 2
    prediction_std = float(
        np.sqrt(compute_variance(study.background.predictions, study.model_data.background.weights))
    )
    is_constant = prediction_std <= abs(row_attributions.baseline) * 1e-9
    if is_constant:
        prediction_std = abs(row_attributions.baseline) / 10 or 1.0
    decimals = 1 - math.floor(math.log10(prediction_std))
    return decimals if decimals >= 0 or prediction_std >= 1e7 else 0


def _select_decimals(
    default_decimals: int,
    row_attributions: Attributions,
    output: float,
    cutoff: float | None,
    is_above_cutoff: bool | None,
) -> int:
    """Return `default_decimals`, or a few more if that avoids a misleading rounded value."""

    def find_min_decimals(is_sufficient: Callable[[int], bool], max_extra: int = 2) -> int:
        return next(
            filter(is_sufficient, range(default_decimals, default_decimals + max_extra + 1)),
            default_decimals,
        )

    def is_distinct_from_bounds(value: float, decimals: int) -> bool:
        bounds = {"probability": (0, 1), "prediction": (0,)}.get(row_attributions.scale, ())
        return value in bounds or round_to_decimal(value, decimals) not in bounds

    max_magnitude = float(np.abs(row_attributions.values.to_numpy()).max())
    required_decimals = [
        find_min_decimals(lambda count: is_distinct_from_bounds(output, count)),
        find_min_decimals(lambda count: is_distinct_from_bounds(row_attributions.baseline, count)),
        find_min_decimals(
            lambda count: max_magnitude * 10.0**count >= (3 if count < default_decimals + 2 else 1)
        ),
    ]
    if cutoff is None:
        return max(required_decimals)

    def is_side_preserved(decimals: int) -> bool:
        rounded_cutoff = _round_cutoff(cutoff, default_decimals, decimals)
        return decimals >= max(required_decimals) and _is_on_side(
            round_to_decimal(output, decimals), rounded_cutoff, is_above_cutoff
        )

    # For a round cutoff, "just under 20%" is clearer than 19.998%.
    is_round = float(round_to_decimal(cutoff, default_decimals)) == cutoff
    return max(
        *required_decimals, find_min_decimals(is_side_preserved, max_extra=1 if is_round else 3)
    )


def _round_cutoff(cutoff: float, default_decimals: int, decimals: int) -> Decimal:
    """Round `cutoff`, but keep a short user-entered value such as 12.5% unchanged."""
    literal_cutoff = Decimal(str(cutoff))
    if literal_cutoff == round_to_decimal(cutoff, default_decimals + 2):
        return literal_cutoff.normalize()
    return round_to_decimal(cutoff, decimals)


def _is_on_side(prediction: Decimal, cutoff: Decimal, is_above_cutoff: bool | None) -> bool:
    return prediction > cutoff if is_above_cutoff else prediction < cutoff
