"""The cost of each rule for one row, measured by searching with that rule disabled."""

from dataclasses import dataclass, replace

from explainers.analysis.recourse import search
from explainers.analysis.recourse.candidate_decoding import Counterfactual, decode_candidate
from explainers.analysis.recourse.constraints import build_constraint_set
from explainers.analysis.recourse.counterfactuals import (
    CounterfactualResult,
    build_counterfactual_problem,
)
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.core.settings import Rule
from explainers.core.study import Study
from explainers.utils import progress
from explainers.utils.cache import cached

_MIN_SAVING = 0.01

_BUDGET_PER_RULE = search.SEARCH_BUDGET // 10


@dataclass(frozen=True)
class RuleCost:
    """The best counterfactual found with `rule` disabled, or with all rules if it is None.

    `saving` is a fraction of the cost under all rules, or None if those allow no counterfactual.
    """

    rule: Rule | None
    counterfactual: Counterfactual
    saving: float | None


def compute_rule_costs(
    study: Study, row_index: int, result: CounterfactualResult
) -> tuple[RuleCost, ...]:
    """Return the binding rules, most costly first. `result` is the search under all rules.

    If no counterfactual exists and no single rule is the cause, all rules are disabled together.
    """
    if result.already_met:
        return ()
    problem = build_counterfactual_problem(study, row_index, goal=result.goal)
    rules = problem.constraints.rules
    costs = []
    for index, rule in enumerate(rules):
        with progress.track_step(index, len(rules) + 1):
            counterfactual = _solve_without_rules(problem, (rule,), result.max_changes)
        saving = (
            1 - counterfactual.cost / result.plans[0].cost
            if counterfactual and result.plans
            else None
        )
        if counterfactual and (saving is None or saving >= _MIN_SAVING):
            costs.append(RuleCost(rule, counterfactual, saving))
    if not (costs or result.plans) and (
        counterfactual := _solve_without_rules(problem, rules, result.max_changes)
    ):
        return (RuleCost(None, counterfactual, None),)
    return tuple(sorted(costs, key=lambda cost: cost.counterfactual.cost))


def _solve_without_rules(
    problem: CounterfactualProblem, disabled_rules: tuple[Rule, ...], max_changes: int
) -> Counterfactual | None:
    """Search without `disabled_rules`, keeping their effort weights so that costs compare."""
    rules = problem.constraints.rules
    if all(_has_only_effort(rule) for rule in disabled_rules):
        return None
    remaining_rules = [
        Rule(effort=rule.effort) if rule in disabled_rules else rule for rule in rules
    ]
    return _find_cheapest_counterfactual(
        replace(problem, constraints=build_constraint_set(problem.study, remaining_rules)),
        max_changes,
    )


def _has_only_effort(rule: Rule) -> bool:
    return rule == Rule(name=rule.name, effort=rule.effort)


@cached
def _find_cheapest_counterfactual(
    problem: CounterfactualProblem, max_changes: int
) -> Counterfactual | None:
    candidate = search.find_cheapest_candidate(
        problem, list(problem.actionable_features), max_changes, _BUDGET_PER_RULE
    ).candidate
    return None if candidate is None else decode_candidate(problem, candidate)
