"""Model-agnostic counterfactual search: a beam search that adds one change per batch."""

from collections.abc import Collection

import numpy as np

from explainers.analysis.recourse.actionable_features import ActionableFeature, is_changed
from explainers.analysis.recourse.candidate_validation import validate_candidates
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.analysis.recourse.tree_search import SearchResult
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers
from explainers.utils.threads import make_slices

_CANDIDATES_PER_ROUND = 15_000
_TOTAL_GRID_SIZE = 600  # values per round, divided among the features
_MIN_GRID_SIZE = 6
_MAX_GRID_SIZE = 60
_COST_BAND_COUNT = 8
_VALIDATION_BATCH_SIZE = 50
_MAX_VALIDATED = 400
_REFINED_SUBSET_COUNT = 3
_REFINEMENT_COUNT = 9
_CANDIDATES_PER_REFINEMENT = 300


def run_beam_search(
    problem: CounterfactualProblem,
    feature_indices: Collection[int],
    max_changes: int,
    find_closest: bool = False,
) -> SearchResult:
    """Return the cheapest valid candidate found, or with `find_closest` the nearest to the goal.

    At most `max_changes` of `feature_indices` change. The result is exhaustive only if every
    combination of allowed values was evaluated.
    """
    grid_size = int(
        np.clip(_TOTAL_GRID_SIZE // max(1, len(feature_indices)), _MIN_GRID_SIZE, _MAX_GRID_SIZE)
    )
    grids = {
        index: _build_value_grid(problem.actionable_features[index], grid_size)
        for index in feature_indices
    }
    grid_sizes = [len(grid) for grid, _ in grids.values()]
    move_feature_indices = np.repeat(np.array(list(grids), int), grid_sizes)
    values = np.concatenate([np.empty(0), *(grid for grid, _ in grids.values())])
    is_exhaustive = all(has_all_values for _, has_all_values in grids.values())

    beam = problem.factual[None]
    rounds = []
    max_cost = np.inf
    for size in range(min(max_changes, len(feature_indices))):
        candidates = _extend_beam(
            problem, beam, move_feature_indices, values, is_ordered=is_exhaustive
        )
        candidates = candidates[problem.compute_costs(candidates) < max_cost]
        if len(candidates) == 0:
            break
        distances = problem.compute_goal_distances(candidates)
        is_feasible = problem.is_feasible(problem.propagate_dependencies(candidates))
        rounds.append((candidates[is_feasible], distances[is_feasible]))
        if not find_closest:
            best, is_complete = _find_cheapest_valid(
                problem, candidates[is_feasible & (distances < 0)]
            )
            max_cost = max_cost if best is None else problem.compute_costs(best[None])[0]
            is_exhaustive &= is_complete
        beam = candidates
        if (
            size + 1 < min(max_changes, len(feature_indices))
            and len(candidates) * len(values) > 3 * _CANDIDATES_PER_ROUND
        ):
            width = max(_COST_BAND_COUNT, _CANDIDATES_PER_ROUND // len(values))
            beam = _select_beam(problem, candidates, distances, width)
            is_exhaustive = False
        progress.report_fraction((size + 1) / (max_changes + 1))

    candidates = np.vstack([problem.factual[None], *(batch for batch, _ in rounds)])
    distances = np.concatenate(
        [problem.compute_goal_distances(candidates[:1]), *(batch for _, batch in rounds)]
    )
    if find_closest:
        closest = np.lexsort((problem.compute_costs(candidates), distances))[0]
        return SearchResult(candidates[closest] if closest else None, is_exhaustive)
    successful = candidates[distances < 0]
    if not is_exhaustive:
        seeds = _select_cheapest_per_subset(problem, successful)[:_REFINED_SUBSET_COUNT]
        successful = np.vstack([successful, *(_refine_candidate(problem, seed) for seed in seeds)])
    return SearchResult(_find_cheapest_valid(problem, successful, max_cost)[0], is_exhaustive)


def _build_value_grid(feature: ActionableFeature, count: int) -> tuple[Floats, bool]:
    """Return about `count` allowed values, denser near the factual one, and whether that is all."""
    if feature.allowed_values is not None:
        alternatives = feature.allowed_values[
            is_changed(feature.allowed_values, feature.factual_value)
        ]
        if len(alternatives) <= count or feature.encoding.is_categorical:
            max_count = max(count, _MAX_GRID_SIZE)
            return alternatives[:max_count], len(alternatives) <= max_count
    if feature.step and (feature.high - feature.low) / feature.step <= count:
        half_steps = np.arange(feature.low, feature.high + feature.step, feature.step / 2)
        return feature.snap_outward(half_steps), True
    observed = feature.encoding.observed_values
    start = feature.reference_value
    width = max(observed[-1] - observed[0], feature.encoding.std)
    ends = np.clip([observed[0] - width, observed[-1] + width], feature.low, feature.high)
    ends = ends[ends != start]
    fractions = np.geomspace(0.01, 1, max(2, count // max(1, len(ends))))
    return feature.snap_outward(start + np.outer(ends - start, fractions).ravel()), False


def _extend_beam(
    problem: CounterfactualProblem,
    beam: Floats,
    move_feature_indices: Integers,
    values: Floats,
    is_ordered: bool,
) -> Floats:
    """Extend each candidate by each move, which sets a feature to its entry of `values`.

    With `is_ordered`, no combination is made twice.
    """
    is_blocked = is_changed(beam, problem.factual)
    if is_ordered:
        is_blocked = np.logical_or.accumulate(is_blocked[:, ::-1], axis=1)[:, ::-1]
    parent_indices, selected_moves = np.nonzero(~is_blocked[:, move_feature_indices])
    candidates = beam[parent_indices]
    changed_indices = move_feature_indices[selected_moves]
    candidates[np.arange(len(candidates)), changed_indices] = values[selected_moves]
    return candidates


def _select_beam(
    problem: CounterfactualProblem, candidates: Floats, distances: Floats, width: int
) -> Floats:
    """Return, per cost band, the candidates nearest to the goal with distinct feature subsets."""
    unsuccessful = np.flatnonzero(distances >= 0)
    by_cost = unsuccessful[problem.compute_costs(candidates[unsuccessful]).argsort(kind="stable")]
    kept = [np.empty(0, int)]
    for band in np.array_split(by_cost, _COST_BAND_COUNT):
        ranked = band[distances[band].argsort(kind="stable")]
        kept.append(
            ranked[_find_first_per_subset(problem, candidates[ranked])[: width // _COST_BAND_COUNT]]
        )
    return candidates[np.concatenate(kept)]


def _find_first_per_subset(problem: CounterfactualProblem, candidates: Floats) -> Integers:
    subsets = np.packbits(is_changed(candidates, problem.factual), axis=1)
    return np.sort(np.unique(subsets, axis=0, return_index=True)[1])


def _select_cheapest_per_subset(problem: CounterfactualProblem, candidates: Floats) -> Floats:
    ranked = candidates[problem.compute_costs(candidates).argsort(kind="stable")]
    return ranked[_find_first_per_subset(problem, ranked)]


def _refine_candidate(problem: CounterfactualProblem, candidate: Floats) -> Floats:
    """Return the feasible candidates that meet the goal on ever finer grids around `candidate`."""
    changed_indices = [
        index
        for index, feature in problem.actionable_features.items()
        if feature.has_distance and candidate[index] != feature.factual_value
    ]
    batches = [candidate[None]]
    radius = 1.0
    grid_size = int(
        min(33, max(3, _CANDIDATES_PER_REFINEMENT ** (1 / max(1, len(changed_indices)))))
    )
    for _ in range(_REFINEMENT_COUNT if changed_indices else 0):
        fractions = 1 + radius * np.linspace(-1, 1, grid_size)
        axes = [
            np.append(
                problem.actionable_features[index].snap_outward(
                    problem.factual[index] + fractions * (candidate[index] - problem.factual[index])
                ),
                candidate[index],
            )
            for index in changed_indices
        ]
        grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(changed_indices))
        candidates = np.tile(candidate, (len(grid), 1))
        candidates[:, changed_indices] = grid
        candidates = candidates[
            problem.is_feasible(problem.propagate_dependencies(candidates))
            & (problem.compute_goal_distances(candidates) < 0)
        ]
        batches.append(candidates)
        candidate = (
            candidates[problem.compute_costs(candidates).argmin()] if len(candidates) else candidate
        )
        radius *= 0.4
    return np.vstack(batches)


def _find_cheapest_valid(
    problem: CounterfactualProblem, candidates: Floats, max_cost: float = np.inf
) -> tuple[Floats | None, bool]:
    """Return the cheapest valid candidate, and whether every cheaper one was validated.

    Only the `_MAX_VALIDATED` cheapest, and those that cost exactly `max_cost`, are validated.
    """
    costs = problem.compute_costs(candidates)
    order = costs.argsort(kind="stable")
    indices = np.append(order[:_MAX_VALIDATED], np.flatnonzero(costs == max_cost)[:_MAX_VALIDATED])
    for batch in make_slices(len(indices), _VALIDATION_BATCH_SIZE):
        is_valid = validate_candidates(problem, candidates[indices[batch]])
        if is_valid.any():
            return candidates[indices[batch][is_valid.argmax()]], batch.start < _MAX_VALIDATED
    return None, len(candidates) <= _MAX_VALIDATED
