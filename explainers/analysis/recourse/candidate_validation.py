"""Validation of candidates from either search against the constraints and the model itself."""

import numpy as np

from explainers.analysis.recourse.actionable_features import ROBUSTNESS_MARGIN, is_changed
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.utils.array_types import Booleans, Floats

_OVERSHOOT_FRACTIONS = np.linspace(0, ROBUSTNESS_MARGIN, 5)[1:]


def validate_candidates(problem: CounterfactualProblem, candidates: Floats) -> Booleans:
    """Return a mask of the candidates that are feasible, meet the goal and need every change.

    With the rule `room_to_spare`, the goal must also hold when each change, and all of them
    together, overshoot by up to `ROBUSTNESS_MARGIN`.
    """
    probes = [candidates]
    candidate_indices = [np.arange(len(candidates))]
    expectations = [np.ones(len(candidates), bool)]

    def add_probes(mask: Booleans, variant: Floats, must_meet_goal: bool) -> None:
        probes.append(variant[mask])
        candidate_indices.append(np.flatnonzero(mask))
        expectations.append(np.full(mask.sum(), must_meet_goal))

    needs_robustness = problem.constraints.get_enabling_rule("room_to_spare")
    all_overshot = candidates.copy()
    change_mask = is_changed(candidates, problem.factual)
    for index in np.flatnonzero(change_mask.any(axis=0)).tolist():
        has_change = change_mask[:, index]
        variant = candidates.copy()
        variant[:, index] = problem.factual[index]
        add_probes(has_change, variant, must_meet_goal=False)
        for fraction in _OVERSHOOT_FRACTIONS if needs_robustness else ():
            overshot = problem.actionable_features[index].apply_overshoot(
                candidates[has_change, index], fraction
            )
            variant[has_change, index] = all_overshot[has_change, index] = overshot
            add_probes(has_change, variant, must_meet_goal=True)
    if needs_robustness:
        add_probes(np.ones(len(candidates), bool), all_overshot, must_meet_goal=True)

    propagated = problem.propagate_dependencies(np.vstack(probes))
    is_met = problem.score_candidates(propagated)[1] < 0
    expected = np.concatenate(expectations)
    # A change is also necessary if the candidate would be infeasible without it.
    is_failure = np.where(expected, ~is_met, is_met & problem.is_feasible(propagated))
    has_failure = np.bincount(np.concatenate(candidate_indices), is_failure, len(candidates)) > 0
    return problem.is_feasible(propagated[: len(candidates)]) & ~has_failure
