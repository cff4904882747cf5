"""A minimal explanation of one row for a lay reader: decision, reasons and counterfactual."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from explainers.analysis.local.explanation import LocalExplanation, compute_local_explanation
from explainers.analysis.recourse.candidate_decoding import FeatureChange
from explainers.analysis.recourse.counterfactuals import (
    CounterfactualResult,
    build_counterfactual_problem,
    counterfactuals,
)
from explainers.analysis.recourse.feature_encoding import MAX_DISCRETE_VALUES
from explainers.analysis.recourse.goals import get_recourse_goal, get_recourse_mask
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.analysis.recourse.what_if import list_editable_columns
from explainers.core.decisions import select_predicted_class
from explainers.core.study import Study
from explainers.utils.array_types import Floats

_MAX_DISTRACTORS = 2

_MAX_SUPPORTING_REASONS = 3
_MAX_OPPOSING_REASONS = 2
_MIN_BAR_FRACTION = 0.04  # of the longest bar; shorter bars are omitted
_MAX_DISTRACTOR_FEATURES = 12


class SimpleReason(NamedTuple):
    """A feature's value and attribution, signed so that positive supports the decision."""

    feature: str
    value: Any
    attribution: float


@dataclass(frozen=True, eq=False)
class SimpleExplanation:
    """The content of one comprehension test. For multiclass, `study` explains the row's class."""

    study: Study
    local_explanation: LocalExplanation
    is_high: bool  # whether a higher output supports the decision
    reasons: tuple[SimpleReason, ...]  # all features, by descending absolute attribution
    counterfactual_result: CounterfactualResult
    is_goal_favorable: bool  # False if the favorable side is unknown
    distractors: tuple[FeatureChange, ...]  # changes that do not reduce the goal distance

    @property
    def main_reason(self) -> SimpleReason | None:
        """The largest attribution that supports the decision."""
        return next((reason for reason in self.reasons if reason.attribution > 0), None)

    @property
    def plotted_reasons(self) -> tuple[list[SimpleReason], list[SimpleReason]]:
        """The supporting and the opposing reasons that are large enough to plot."""
        threshold = _MIN_BAR_FRACTION * abs(self.reasons[0].attribution)
        supporting = [
            reason
            for reason in self.reasons
            if reason.attribution > threshold or reason is self.main_reason
        ]
        opposing = [reason for reason in self.reasons if reason.attribution < -threshold]
        return supporting[:_MAX_SUPPORTING_REASONS], opposing[:_MAX_OPPOSING_REASONS]


def build_simple_explanation(study: Study, row_index: int) -> SimpleExplanation:
    """Explain one row, with the counterfactual that has the fewest changes, whatever its cost."""
    explained_study = (
        select_predicted_class(study, row_index) if study.model.task == "multiclass" else study
    )
    local = compute_local_explanation(explained_study, row_index)
    is_high = local.decision.is_above_cutoff
    if is_high is None:
        is_high = local.is_above_base_value or study.outcome is not None
    data = local.attributions.data
    attributions = local.attribution_values * (1 if is_high else -1)
    reasons = tuple(
        SimpleReason(data.columns[index], data.iloc[0, index], float(attributions[index]))
        for index in np.argsort(-np.abs(attributions), kind="stable").tolist()
    )

    is_unfavorable = bool(get_recourse_mask(study)[row_index])
    goal = get_recourse_goal(study) if is_unfavorable else None
    for max_changes in (1, 2, 3):
        result = counterfactuals(study, row_index, max_changes, goal=goal, max_plans=1)
        if result.plans:
            break
    is_goal_favorable = is_unfavorable and study.decision_rule.is_favorable_side_known
    distractors = _select_distractors(
        build_counterfactual_problem(study, row_index, goal=goal), result
    )
    return SimpleExplanation(
        explained_study, local, is_high, reasons, result, is_goal_favorable, distractors
    )


def _select_distractors(
    problem: CounterfactualProblem, result: CounterfactualResult
) -> tuple[FeatureChange, ...]:
    """Return unhelpful changes to the most influential features outside the counterfactual."""
    changes = result.plans[0].changes if result.plans else {}
    constraints = problem.constraints
    frozen = {name for rule in constraints.rules for name in rule.frozen}
    names = [
        name
        for name in list_editable_columns(problem)
        if name in constraints.encodings
        and name not in {*changes, *constraints.dependents, *frozen}
    ]
    indices = [problem.column_names.index(name) for name in names[:_MAX_DISTRACTOR_FEATURES]]
    moves = [
        (index, value)
        for index in indices
        for value in _list_distractor_values(problem, index).tolist()
    ]
    candidates = np.tile(problem.factual, (len(moves) + 1, 1))
    for candidate, (index, value) in zip(candidates[1:], moves, strict=True):
        candidate[index] = value
    factual_distance, *distances = problem.compute_goal_distances(candidates)
    unhelpful = [
        (distance, move)
        for distance, move in zip(distances, moves, strict=True)
        if distance >= factual_distance
    ]
    # The top feature and the least harmful change make the most plausible wrong answers.
    selected = dict(move for _, move in unhelpful[:1])
    for _, (index, value) in sorted(unhelpful, key=lambda item: item[0]):
        if len(selected) < _MAX_DISTRACTORS:
            selected.setdefault(index, value)
    return tuple(
        FeatureChange(
            problem.column_names[index],
            *map(problem.encodings[index].decode_value, (problem.factual[index], value)),
        )
        for index, value in selected.items()
    )


def _list_distractor_values(problem: CounterfactualProblem, index: int) -> Floats:
    """Return the most frequent other categories, or round values about one std to each side."""
    encoding, factual_value = problem.encodings[index], problem.factual[index]
    if encoding.is_categorical:
        values = encoding.observed_values[:4]
    elif np.isnan(factual_value):
        values = np.round([encoding.median_or_mode], encoding.decimals)
    else:
        targets = factual_value + np.array([-1, 1]) * encoding.std
        values = encoding.observed_values[
            np.abs(encoding.observed_values[:, None] - targets).argmin(axis=0)
        ]
        if len(encoding.observed_values) > MAX_DISCRETE_VALUES:
            values = ((values / encoding.round_step).round() * encoding.round_step).round(12)
            values = values[np.abs(values - factual_value) >= encoding.round_step]
    return np.asarray(values[values != factual_value])
