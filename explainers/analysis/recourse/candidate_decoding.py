"""Conversion of an encoded candidate to a counterfactual in the table's own values."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from explainers.analysis.recourse.actionable_features import is_changed
from explainers.analysis.recourse.feature_bins import compute_feature_bins
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.backends.selection import select_backend
from explainers.utils.array_types import Floats

_RANGE_PROBE_COUNT = 60
_SIGNIFICANT_DIGITS = range(3, 18)  # 17 reproduce any float


@dataclass(frozen=True)
class FeatureChange:
    """The change of one column in a counterfactual.

    Attributes
    ----------
    column : str
        The column's name.
    before, after : object
        The row's value and the new value.
    cost : float
        The effort weight times the change in standard deviations; 0 for a dependent column.
    farthest_valid_value : object or None
        The goal is also met at every probed value from `after` to this one.
    rounded_after : object or None
        For a dependent column, `after` rounded for display such that the goal is still met.
    """

    column: str
    before: Any
    after: Any
    cost: float = 0.0
    farthest_valid_value: Any = None
    rounded_after: Any = None


@dataclass(frozen=True)
class Counterfactual:
    """A set of changes to one row, and the model's output for the changed row.

    Attributes
    ----------
    steps : tuple of FeatureChange
        The direct changes, by descending cost.
    follows : tuple of FeatureChange
        The changes to dependent columns that result from `steps`.
    prediction : float
        The value of `study.predict` for the changed row.
    probabilities : tuple of float
        The model's output for each class; empty for a regression.
    prediction_delta : float
        `prediction` minus the prediction for the original row.
    """

    steps: tuple[FeatureChange, ...]
    follows: tuple[FeatureChange, ...]
    prediction: float
    probabilities: tuple[float, ...]
    prediction_delta: float = 0.0

    @property
    def changes(self) -> dict[str, Any]:
        """The new value of each column in `steps` and `follows`."""
        return {step.column: step.after for step in (*self.steps, *self.follows)}

    @property
    def cost(self) -> float:
        """The total cost of `steps`."""
        return sum(step.cost for step in self.steps)


def decode_candidate(problem: CounterfactualProblem, candidate: Floats) -> Counterfactual:
    """Score `candidate` with the model, and probe how far each of its changes could extend."""
    changed_indices = np.flatnonzero(is_changed(candidate, problem.factual)).tolist()
    probe_values = [
        _list_overshoot_probe_values(problem, index, candidate[index]) for index in changed_indices
    ]
    offsets = np.cumsum([1, *map(len, probe_values)])
    probes = np.tile(candidate, (offsets[-1], 1))
    for index, values, start in zip(changed_indices, probe_values, offsets, strict=False):
        probes[start : start + len(values), index] = values
    probes = problem.propagate_dependencies(probes)
    outputs, distances = problem.score_candidates(probes)
    is_valid = (distances < 0) & problem.is_feasible(probes)

    def build_change(index: int, cost: float = 0.0, farthest: float | None = None) -> FeatureChange:
        decode = problem.encodings[index].decode_value
        farthest_value = None if farthest is None else decode(farthest)
        return FeatureChange(
            problem.column_names[index],
            decode(problem.factual[index]),
            decode(probes[0, index]),
            cost,
            farthest_value,
        )

    steps = []
    for index, values, start in zip(changed_indices, probe_values, offsets, strict=False):
        valid_count = int(np.logical_and.accumulate(is_valid[start : start + len(values)]).sum())
        cost = float(
            problem.actionable_features[index].compute_costs(candidate[index : index + 1])[0]
        )
        steps.append(build_change(index, cost, values[valid_count - 1] if valid_count else None))
    prediction = float(outputs[0, problem.study.outcome_index])
    return Counterfactual(
        steps=tuple(sorted(steps, key=lambda change: -change.cost)),
        follows=tuple(
            replace(build_change(index), rounded_after=problem.encodings[index].decode_value(value))
            for index, value in _round_dependent_values(problem, candidate, probes[0]).items()
        ),
        prediction=prediction,
        prediction_delta=prediction - float(problem.study.predictions[problem.row_index]),
        probabilities=tuple(outputs[0].tolist()) if problem.study.model.classes else (),
    )


def _round_dependent_values(
    problem: CounterfactualProblem, candidate: Floats, propagated: Floats
) -> dict[int, float]:
    """Return, by column index, the values that follow from the steps of `candidate`.

    They have the fewest significant digits that change neither the goal's result nor, beyond
    the fourth digit, the prediction.
    """
    indices = np.flatnonzero(is_changed(propagated, candidate)).tolist()
    if not indices:
        return {}
    variants = np.tile(propagated, (len(_SIGNIFICANT_DIGITS), 1))
    for variant, digits in zip(variants, _SIGNIFICANT_DIGITS, strict=True):
        variant[indices] = [
            np.round(value) if abs(value) >= 10**digits else float(f"{value:.{digits}g}")
            for value in propagated[indices]
        ]
    outputs, distances = problem.score_candidates(variants)
    is_met = distances < 0
    is_equivalent = (is_met == is_met[-1]) & np.isclose(outputs, outputs[-1], 1e-4, 0).all(axis=1)
    return {index: float(variants[is_equivalent.argmax(), index]) for index in indices}


def _list_overshoot_probe_values(
    problem: CounterfactualProblem, index: int, new_value: float
) -> Floats:
    """Return allowed values beyond `new_value`, nearest first, including one per tree bin."""
    feature = problem.actionable_features[index]
    model_data = problem.study.model_data
    if not feature.has_distance:
        return np.empty(0)
    observed = feature.encoding.observed_values
    direction = np.sign(new_value - feature.factual_value)
    end = observed[-1] if direction > 0 else observed[0]
    values = feature.snap_outward(
        new_value + (end - new_value) * np.linspace(0, 1, _RANGE_PROBE_COUNT) ** 2
    )
    if (
        select_backend(model_data).tree_structure is not None
        and feature.encoding.name in model_data.rows.columns
    ):
        bins = compute_feature_bins(model_data).intervals[feature.encoding.name]
        values = np.union1d(values, feature.find_nearest_in_intervals(bins.lows, bins.highs))
    values = values[(direction * (values - new_value) > 0) & (direction * (end - values) >= 0)]
    return values if direction > 0 else values[::-1]
