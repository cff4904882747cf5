"""The public counterfactual search for one row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from explainers.analysis.recourse import search
from explainers.analysis.recourse.actionable_features import is_changed
from explainers.analysis.recourse.candidate_decoding import Counterfactual, decode_candidate
from explainers.analysis.recourse.constraints import build_constraint_set
from explainers.analysis.recourse.goals import Goal, validate_goal
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.analysis.recourse.suggested_rules import get_effective_rules
from explainers.backends.validation import validate_feature, validate_row_indices
from explainers.core.settings import Rule
from explainers.core.study import Study
from explainers.settings_file import validate_settings
from explainers.utils import progress
from explainers.utils.array_types import Floats
from explainers.utils.cache import cached
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

MAX_CHANGE_COUNT = 6
MAX_COUNTERFACTUAL_COUNT = 5

_SECONDARY_BUDGET_DIVISOR = 20  # for each alternative, and for the closest candidate

Rules = Sequence[Rule | Mapping[str, Any]] | None


@dataclass(frozen=True)
class CounterfactualResult:
    """The result of `counterfactuals`.

    Attributes
    ----------
    plans : tuple of Counterfactual
        The counterfactuals, cheapest first. Each search after the first excludes the most
        influential feature of every earlier result.
    proven : bool
        Whether the search proved that no feasible counterfactual with at most `max_changes`
        changes is cheaper than `plans[0]` or, if `plans` is empty, that none exists.
    goal : Goal
        The goal that was searched for.
    max_changes : int
        The limit on direct changes per counterfactual.
    already_met : bool
        Whether the unchanged row meets the goal, in which case `plans` is empty.
    closest : Counterfactual or None
        If there is no counterfactual, the feasible change found nearest to the goal.
    absent_columns : tuple of str
        Columns that the study's rules name but the table lacks.
    """

    plans: tuple[Counterfactual, ...]
    proven: bool
    goal: Goal
    max_changes: int
    already_met: bool
    closest: Counterfactual | None
    absent_columns: tuple[str, ...]


def counterfactuals(
    study: Study,
    row: int,
    max_changes: int = 3,
    rules: Rules = None,
    goal: Goal | Mapping[str, Any] | None = None,
    max_plans: int = 3,
) -> CounterfactualResult:
    """Find the cheapest changes to one row that satisfy the rules and meet a goal.

    Tree ensembles are searched by branch and bound, and other models by beam search. The cost of
    a change is its size in standard deviations (1 for a category or a missing value) times its
    effort weight. A counterfactual describes the model's output, not a causal effect.

    Parameters
    ----------
    study : Study
        The model and table.
    row : int
        The row's 0-based position in the table.
    max_changes : int, default=3
        The maximum number of directly changed columns, from 1 to 6.
    rules : sequence of dict or Rule, optional
        Rules in the format of the settings file. They replace the study's rules.
    goal : Goal or dict, optional
        By default the other side of the cut-off, the second most likely class, or the baseline
        prediction for a regression without a cut-off.
    max_plans : int, default=3
        The maximum number of counterfactuals, from 1 to 5.

    Returns
    -------
    CounterfactualResult
        The counterfactuals, and whether the first is proven optimal.

    Raises
    ------
    InputError
        If an argument is invalid, or the rules conflict.
    """
    for name, value, maximum in (
        ("max_changes", max_changes, MAX_CHANGE_COUNT),
        ("max_plans", max_plans, MAX_COUNTERFACTUAL_COUNT),
    ):
        if value not in range(1, maximum + 1):
            raise InputError(
                translate(
                    "{name} must be a whole number from 1 to {maximum}, not {value}.",
                    name=name,
                    maximum=maximum,
                    value=repr(value),
                )
            )
    return _solve_problem(
        build_counterfactual_problem(study, row, rules, goal), int(max_changes), int(max_plans)
    )


def build_counterfactual_problem(
    study: Study, row_index: int, rules: Rules = None, goal: Goal | Mapping[str, Any] | None = None
) -> CounterfactualProblem:
    """Validate the arguments of `counterfactuals`, and combine them into a problem."""
    if np.ndim(row_index):
        raise InputError(translate("Give one row: its position in the table, from 0."))
    row_index = int(validate_row_indices(study, row_index)[0])
    custom_rules = None
    if rules is not None:
        custom_rules = validate_settings({"rules": rules}, translate("these rules")).rules
    constraints = build_constraint_set(
        study, get_effective_rules(study) if custom_rules is None else custom_rules
    )
    if custom_rules is not None and constraints.absent_columns:
        validate_feature(study, constraints.absent_columns[0])
    return CounterfactualProblem(
        study, row_index, constraints, validate_goal(study, row_index, goal)
    )


@cached
def _solve_problem(
    problem: CounterfactualProblem, max_changes: int, max_plans: int
) -> CounterfactualResult:
    absent_columns = tuple(dict.fromkeys(problem.constraints.absent_columns))
    empty_result = CounterfactualResult(
        plans=(),
        proven=True,
        goal=problem.goal,
        max_changes=max_changes,
        already_met=False,
        closest=None,
        absent_columns=absent_columns,
    )
    if problem.is_already_met:
        return replace(empty_result, already_met=True)

    feature_indices = list(problem.actionable_features)
    secondary_budget = search.SEARCH_BUDGET // _SECONDARY_BUDGET_DIVISOR
    with progress.track_step(0, max_plans):
        candidate, is_proven = search.find_cheapest_candidate(
            problem, feature_indices, max_changes, search.SEARCH_BUDGET
        )
    if candidate is None:
        closest = search.find_closest_candidate(problem, max_changes, secondary_budget)
        # A candidate that meets the goal here has failed only the robustness check.
        if closest is None or problem.compute_goal_distances(closest[None])[0] < 0:
            return replace(empty_result, proven=is_proven)
        return replace(empty_result, proven=is_proven, closest=decode_candidate(problem, closest))

    solutions = [decode_candidate(problem, candidate)]
    while len(solutions) < max_plans:
        feature_indices.remove(_find_most_influential_change(problem, candidate))
        with progress.track_step(len(solutions), max_plans):
            candidate = search.find_cheapest_candidate(
                problem, feature_indices, max_changes, secondary_budget
            ).candidate
        if candidate is None:
            break
        solutions.append(decode_candidate(problem, candidate))
    return replace(
        empty_result,
        plans=tuple(sorted(solutions, key=lambda counterfactual: counterfactual.cost)),
        proven=is_proven,
    )


def _find_most_influential_change(problem: CounterfactualProblem, candidate: Floats) -> int:
    """Return the index of the feature whose reversion moves `candidate` furthest from the goal."""
    changed_indices = np.flatnonzero(is_changed(candidate, problem.factual))
    reverted = np.tile(candidate, (len(changed_indices), 1))
    reverted[np.arange(len(changed_indices)), changed_indices] = problem.factual[changed_indices]
    return int(changed_indices[problem.compute_goal_distances(reverted).argmax()])
