"""Search dispatch: branch and bound for tree ensembles, and beam search otherwise."""

from collections.abc import Collection

from explainers.analysis.recourse.beam_search import run_beam_search
from explainers.analysis.recourse.candidate_validation import validate_candidates
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.analysis.recourse.tree_search import SearchResult, run_tree_search
from explainers.backends.selection import select_backend
from explainers.utils import progress
from explainers.utils.array_types import Floats

SEARCH_BUDGET = 300_000_000  # leaf visits; about three seconds

_SAFETY_MARGINS = (0.0, 1e-5, 1e-3)  # tried in turn, in case the model's rounding misses the goal


def find_cheapest_candidate(
    problem: CounterfactualProblem, feature_indices: Collection[int], max_changes: int, budget: int
) -> SearchResult:
    """Return the cheapest valid candidate found. An exhaustive result is proven optimal."""
    backend = select_backend(problem.study.model_data)
    solutions = []
    if backend.tree_structure is not None:
        independent_indices = _exclude_columns(
            problem, feature_indices, _get_beam_only_columns(problem)
        )
        with progress.track_step(0, 2):
            tree_result = _find_cheapest_in_trees(problem, independent_indices, max_changes, budget)
        # The trees give probabilities, so they prove nothing about labels decided otherwise.
        if (
            tree_result.is_exhaustive
            and len(independent_indices) == len(feature_indices)
            and problem.required_class_index is None
        ):
            return tree_result
        solutions.append(tree_result.candidate)
    with progress.track_step(1, 2):
        beam_result = run_beam_search(problem, feature_indices, max_changes)
    candidates = [
        candidate for candidate in (*solutions, beam_result.candidate) if candidate is not None
    ]
    best = min(
        candidates, key=lambda candidate: problem.compute_costs(candidate[None])[0], default=None
    )
    return SearchResult(best, beam_result.is_exhaustive and not backend.calls_model)


def find_closest_candidate(
    problem: CounterfactualProblem, max_changes: int, budget: int
) -> Floats | None:
    """Return the feasible candidate found nearest to the goal, or None if no change helps."""
    feature_indices = list(problem.actionable_features)
    solutions = []
    if select_backend(problem.study.model_data).tree_structure is not None:
        independent_indices = _exclude_columns(
            problem,
            feature_indices,
            _get_beam_only_columns(problem) | _get_relation_columns(problem),
        )
        tree_result = run_tree_search(
            problem, independent_indices, max_changes, budget, find_closest=True
        )
        if tree_result.is_exhaustive and len(independent_indices) == len(feature_indices):
            return tree_result.candidate
        solutions.append(tree_result.candidate)
    solutions.append(
        run_beam_search(problem, feature_indices, max_changes, find_closest=True).candidate
    )
    candidates = [candidate for candidate in solutions if candidate is not None]
    return min(
        candidates,
        key=lambda candidate: problem.compute_goal_distances(candidate[None])[0],
        default=None,
    )


def _find_cheapest_in_trees(
    problem: CounterfactualProblem, feature_indices: list[int], max_changes: int, budget: int
) -> SearchResult:
    """Search without the relations first: a relaxed optimum that satisfies them is optimal."""
    is_unrestricted = True
    for margin in _SAFETY_MARGINS:
        candidate, is_exhaustive = run_tree_search(
            problem, feature_indices, max_changes, budget, safety_margin=margin
        )
        if candidate is not None and not problem.is_feasible(candidate[None])[0]:
            feature_indices = _exclude_columns(
                problem, feature_indices, _get_relation_columns(problem)
            )
            is_unrestricted = False
            candidate, is_exhaustive = run_tree_search(
                problem, feature_indices, max_changes, budget, safety_margin=margin
            )
        if candidate is None or validate_candidates(problem, candidate[None])[0]:
            return SearchResult(candidate, is_exhaustive and is_unrestricted)
        is_unrestricted = False
    return SearchResult(None, is_exhaustive=False)


def _get_beam_only_columns(problem: CounterfactualProblem) -> set[str]:
    """Return the columns whose effect the trees alone do not give."""
    exposure_column = problem.study.exposure_column
    return problem.constraints.parents | ({exposure_column} if exposure_column else set())


def _get_relation_columns(problem: CounterfactualProblem) -> set[str]:
    return {name for _, relation in problem.constraints.relations for name in relation.columns}


def _exclude_columns(
    problem: CounterfactualProblem, feature_indices: Collection[int], names: set[str]
) -> list[int]:
    return [index for index in feature_indices if problem.column_names[index] not in names]
