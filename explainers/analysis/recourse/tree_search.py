"""Translation of a counterfactual problem to and from the exact search over tree bins."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy import special

from explainers.analysis.recourse.feature_bins import FeatureBins, compute_feature_bins
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.backends.selection import require_tree_structure
from explainers.core.model_data import ModelData, cached_by_background
from explainers.models.custom_links import CustomLink
from explainers.models.links import Link
from explainers.trees.counterfactual_search import find_optimal_moves
from explainers.trees.forest import NO_INDEX
from explainers.trees.leaf_boxes import PlayerBins, compute_node_intervals
from explainers.trees.reachable_leaves import (
    MEASURE_CLASS_GAP,
    MEASURE_LOG_ODDS,
    MEASURE_MARGIN,
    MarginGoal,
    MoveTable,
    SearchForest,
)
from explainers.utils.array_types import Floats, Integers


class SearchResult(NamedTuple):
    """The best candidate found, if any, and whether the whole search space was covered."""

    candidate: Floats | None
    is_exhaustive: bool


def run_tree_search(
    problem: CounterfactualProblem,
    feature_indices: Collection[int],
    max_changes: int,
    budget: int,
    find_closest: bool = False,
    safety_margin: float = 0.0,
) -> SearchResult:
    """Search over `feature_indices`, which must have no dependents and exclude the exposure.

    Relations are ignored. `safety_margin` tightens the goal, on the additive scale. `budget` is in
    leaf visits.
    """
    model_data = problem.study.model_data
    goal, output_indices = _build_margin_goal(problem, safety_margin)
    trees, factual_bins = _locate_factual_bins(
        problem, _build_search_forest(model_data, output_indices)
    )
    moves, values = _build_move_table(
        problem, compute_feature_bins(model_data), feature_indices, factual_bins
    )
    move_indices, is_exhaustive = find_optimal_moves(
        trees, moves, goal, max_changes, budget, find_closest
    )
    if move_indices is None:
        return SearchResult(None, is_exhaustive)
    candidate = problem.factual.copy()
    for feature_index in np.flatnonzero(move_indices != NO_INDEX):
        index = problem.column_names.index(model_data.rows.columns[feature_index])
        candidate[index] = values[feature_index, move_indices[feature_index]]
    return SearchResult(candidate, is_exhaustive)


def _build_margin_goal(
    problem: CounterfactualProblem, safety_margin: float
) -> tuple[MarginGoal, tuple[int, ...]]:
    """Return the goal on the additive scale, and the indices of the forests that it depends on."""
    model = problem.study.model
    trees = require_tree_structure(problem.study.model_data)
    output_index, direction = problem.objective
    all_outputs = tuple(range(len(trees.forests.outputs)))
    if problem.goal.label is not None:
        return MarginGoal(
            MEASURE_CLASS_GAP, output_index, 1.0, 1e-8 + safety_margin, np.inf
        ), all_outputs

    low, high = problem.goal.bounds
    if model.task == "binary" and output_index == 0:  # the single margin is that of class 1
        low, high, direction = 1 - high, 1 - low, -direction
    bounds = np.array([low, high])
    if trees.link in (Link.LOGIT, Link.SOFTMAX):
        bounds = special.logit(bounds.clip(0, 1))
    elif trees.link is Link.LOG:
        with np.errstate(divide="ignore"):
            bounds = np.log(bounds.clip(0))
    elif isinstance(trees.link, CustomLink):
        bounds = np.array([trees.link.to_margin(low), trees.link.to_margin(high)])
    if trees.offsets is not None:
        bounds -= trees.offsets[problem.row_index]
    min_score, max_score = sorted(direction * bounds)
    if trees.link is Link.SOFTMAX:
        return MarginGoal(
            MEASURE_LOG_ODDS,
            output_index,
            float(direction),
            min_score + safety_margin,
            max_score - safety_margin,
        ), all_outputs
    forest_index = 0 if model.task == "binary" else output_index
    return MarginGoal(
        MEASURE_MARGIN, 0, float(direction), min_score + safety_margin, max_score - safety_margin
    ), (forest_index,)


@cached_by_background
def _build_search_forest(model_data: ModelData, output_indices: tuple[int, ...]) -> SearchForest:
    forests = [
        require_tree_structure(model_data).forests.outputs[index] for index in output_indices
    ]
    bins = compute_feature_bins(model_data)
    roots = [forest.roots for forest in forests]
    return SearchForest(
        forest=forests[0]._replace(roots=np.concatenate(roots)),
        output_indices=np.repeat(np.arange(len(roots)), list(map(len, roots))),
        values=np.array([forest.values for forest in forests]),
        biases=np.array([forest.bias for forest in forests]),
        codes=bins.codes,
        node_intervals=bins.node_intervals,
    )


def _locate_factual_bins(
    problem: CounterfactualProblem, trees: SearchForest
) -> tuple[SearchForest, Integers]:
    """Return `trees` and the row's bins. An unbinned value, such as a date, gets the extra bin."""
    model_data = problem.study.model_data
    bins = compute_feature_bins(model_data)
    factual_codes = require_tree_structure(model_data).codes[:, problem.row_index]
    factual_bins = bins.bin_counts.copy()
    columns = np.arange(len(factual_codes))
    for name, value in zip(problem.column_names, problem.factual, strict=True):
        if name in bins.intervals and not np.isnan(value):
            feature_index = model_data.rows.columns.get_loc(name)
            factual_bins[feature_index] = bins.intervals[name].find_bin_indices(value)
    sources = bins.source_feature_indices
    unbinned = np.unique(sources[bins.codes[columns, factual_bins[sources]] != factual_codes])
    if len(unbinned) == 0:
        return trees, factual_bins
    factual_bins[unbinned] = bins.bin_counts[unbinned]
    codes = bins.codes.copy()
    codes[columns, bins.bin_counts[sources]] = factual_codes
    node_intervals = compute_node_intervals(
        require_tree_structure(model_data).forests.outputs[0],
        PlayerBins(bins.bin_counts + 1, codes),
    )
    return trees._replace(codes=codes, node_intervals=node_intervals), factual_bins


def _build_move_table(
    problem: CounterfactualProblem,
    bins: FeatureBins,
    feature_indices: Collection[int],
    factual_bins: Integers,
) -> tuple[MoveTable, Floats]:
    """Return each feature's moves to the nearest allowed value of other bins, and those values."""
    shape = (len(factual_bins), bins.bin_counts.max() + 1)
    move_counts = np.zeros(len(factual_bins), np.int64)
    cheapest_moves = np.zeros(len(factual_bins), np.int64)
    move_bins, overshoot_bins = np.zeros((2, *shape), np.int64)
    costs, values = np.zeros((2, *shape))
    move_offsets = np.zeros((len(factual_bins), shape[1] + 1), np.int64)
    needs_robustness = problem.constraints.get_enabling_rule("room_to_spare")
    for index in feature_indices:
        feature = problem.actionable_features[index]
        intervals = bins.intervals[problem.column_names[index]]
        feature_index = problem.study.model_data.rows.columns.get_loc(problem.column_names[index])
        nearest = feature.find_nearest_in_intervals(intervals.lows, intervals.highs)
        nearest[factual_bins[feature_index] : factual_bins[feature_index] + 1] = np.nan
        allowed_bins = np.flatnonzero(~np.isnan(nearest))
        move_counts[feature_index] = len(allowed_bins)
        entries = (feature_index, slice(len(allowed_bins)))
        move_bins[entries], values[entries] = allowed_bins, nearest[allowed_bins]
        costs[entries] = feature.compute_costs(values[entries])
        overshoot_bins[entries] = (
            intervals.find_bin_indices(feature.apply_overshoot(values[entries]))
            if needs_robustness
            else allowed_bins
        )
        move_offsets[feature_index] = allowed_bins.searchsorted(np.arange(shape[1] + 1))
        if len(allowed_bins):
            deviations = np.abs(values[entries] - feature.encoding.median_or_mode)
            cheapest_moves[feature_index] = (
                costs[entries] if feature.has_distance else deviations
            ).argmin()
    return MoveTable(
        factual_bins, move_counts, cheapest_moves, move_bins, costs, overshoot_bins, move_offsets
    ), values
