"""Check a recorded counterfactual against the rules, and score it again."""

import math
from dataclasses import replace

import numpy as np

from explainers.analysis.recourse.candidate_decoding import Counterfactual, decode_candidate
from explainers.analysis.recourse.counterfactuals import (
    CounterfactualResult,
    build_counterfactual_problem,
    counterfactuals,
)
from explainers.analysis.recourse.goals import Goal
from explainers.analysis.recourse.monotonic_directions import get_glossary_direction
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.core.study import Study
from explainers.export.records.creation import serialize_counterfactual
from explainers.export.records.releases import is_from_other_release
from explainers.export.records.schema import Json
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.array_types import Floats
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate, use_locale


def rescore_counterfactual(study: Study, row_index: int, record: Json) -> Json:
    """Return the `counterfactual_example` of `record`, scored by the model again.

    Raises InputError if it breaks a rule or misses the goal. No search runs, so `proven` is kept.
    """
    recorded = record["counterfactual_example"]
    problem = _build_problem(study, row_index, record)
    rescored: tuple[Counterfactual, ...] = ()
    if recorded["steps"]:
        candidate = _build_candidate(problem, recorded)
        if is_from_other_release(record) and _requires_sensible_directions(study):
            _check_stated_directions(problem, candidate)
        rescored = (decode_candidate(problem, candidate),)
    result = CounterfactualResult(
        plans=rescored,
        proven=recorded["proven"],
        goal=problem.goal,
        max_changes=recorded["max_changes"],
        already_met=problem.is_already_met,
        closest=None,
        absent_columns=(),
    )
    with use_locale(study.settings.language):
        return serialize_counterfactual(StudyFormatter(study), result)


def can_repeat_proof(study: Study, record: Json) -> bool:
    """Return whether the rules of the recorded search are known.

    They are not if another release suggested them, or inferred the sensible directions.
    """
    has_inferred_rules = study.settings.rules is None or _requires_sensible_directions(study)
    return not (is_from_other_release(record) and has_inferred_rules)


def check_optimality_proof(study: Study, row_index: int, record: Json, tolerance: float) -> None:
    """Repeat the search. Raises InputError unless it proves what `record` marks as proven."""
    recorded = record["counterfactual_example"]
    goal = _get_recorded_goal(record)
    result = counterfactuals(study, row_index, recorded["max_changes"], goal=goal, max_plans=1)
    cost = math.inf if recorded["cost"] is None else recorded["cost"]
    if result.plans and result.plans[0].cost < cost * (1 - tolerance):
        raise InputError(translate("The record claims a proof, but a search finds a better plan."))
    if not result.proven:
        raise InputError(translate("The record claims a proof, but a search cannot repeat it."))


def _build_problem(study: Study, row_index: int, record: Json) -> CounterfactualProblem:
    """A record from another release is held to the stated rules only, never to inferred ones."""
    if is_from_other_release(record):
        stated_rules = tuple(
            rule.model_copy(update={"sensible_directions": False})
            for rule in study.settings.rules or ()
        )
        study = replace(study, settings=study.settings.model_copy(update={"rules": stated_rules}))
    return build_counterfactual_problem(study, row_index, goal=_get_recorded_goal(record))


def _get_recorded_goal(record: Json) -> Goal | None:
    """Without a decision the goal is the baseline, which another release may have estimated."""
    has_decision = record["outcome"] is not None or record["cutoff"] is not None
    if has_decision or not is_from_other_release(record):
        return None
    baseline = record["baseline"]
    return Goal(at_least=baseline) if record["prediction"] < baseline else Goal(at_most=baseline)


def _build_candidate(problem: CounterfactualProblem, recorded: Json) -> Floats:
    candidate = problem.factual.copy()
    mutable_indices = {problem.column_names[index]: index for index in problem.actionable_features}
    for name in recorded["steps"]:
        value = recorded["changes"].get(name)
        if name not in mutable_indices or value is None:
            raise _make_rule_error()
        column = problem.encodings[mutable_indices[name]]
        if isinstance(value, str) and not column.is_categorical:
            raise _make_rule_error()
        candidate[mutable_indices[name]] = column.encode_value(value)
    candidates = candidate[np.newaxis]
    if not problem.is_feasible(problem.propagate_dependencies(candidates))[0]:
        raise _make_rule_error()
    if problem.compute_goal_distances(candidates)[0] >= 0:
        raise InputError(translate("The recorded plan does not reach its goal."))
    return candidate


def _requires_sensible_directions(study: Study) -> bool:
    return any(rule.enabled and rule.sensible_directions for rule in study.settings.rules or ())


def _check_stated_directions(problem: CounterfactualProblem, candidate: Floats) -> None:
    """Raise InputError if a step goes against a `direction` in the glossary."""
    output_index, goal_sign = problem.objective
    for column, change in zip(problem.encodings, candidate - problem.factual, strict=True):
        is_numeric = not column.is_categorical and column.name not in problem.constraints.dummy_sets
        sign = get_glossary_direction(problem.study, column.name, output_index)
        if is_numeric and sign and change * sign * goal_sign < 0:
            raise _make_rule_error()


def _make_rule_error() -> InputError:
    return InputError(translate("The recorded plan is not one that the rules allow."))
