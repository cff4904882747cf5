"""Tree SHAP for a forest: lookup tables for the trees that allow them, traversal for the rest."""

from dataclasses import dataclass

import numpy as np

from explainers.trees.ensemble import LEAF
from explainers.trees.forest import Forest
from explainers.trees.leaf_groups import MAX_PATTERN_BITS, count_path_players, find_group_roots
from explainers.trees.shap_exact import (
    ShapleyTables,
    TableBatch,
    add_table_attributions,
    build_shapley_tables,
    iter_table_batches,
)
from explainers.trees.shap_sampled import (
    TraversalPlan,
    add_traversal_attributions,
    plan_exact_traversal,
    plan_sampled_traversal,
)
from explainers.utils import progress
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.weights import Weights

TRAVERSAL_SEED = 0

_MAX_TABLE_ENTRIES = 2**28
_MAX_LOOKUPS = 5 * 10**8  # groups times background rows
_MAX_ALWAYS_EXACT_GROUPS = 50_000  # up to this many groups, `_MAX_LOOKUPS` does not apply
_TRAVERSALS_PER_ROW = 1600  # divided among the trees
_MIN_ROWS_PER_TREE = 16
_ENTRIES_PER_TRAVERSAL = 20  # table entries that can be built in the time of one traversal
_MAX_FAST_TRAVERSALS_PER_ROW = 100


@dataclass(frozen=True)
class TreePartition:
    """Which trees use tables and which are traversed. It is independent of the explained rows."""

    batches: tuple[TableBatch, ...]
    traversed_roots: Integers
    max_path_players: int


@dataclass(frozen=True)
class TreeShapState:
    """The precomputed state for one forest and background."""

    partition: TreePartition
    tables: ShapleyTables | None  # None for several batches, which are too large to retain
    sampled_traversal: TraversalPlan | None
    exact_traversal: TraversalPlan | None  # replaces several batches when few rows are explained
    row_weights: Weights = None  # of the background; traversed trees then always use a sample

    @property
    def is_slow(self) -> bool:
        """Whether explaining one row takes many traversals."""
        traversal_count = len(self.partition.traversed_roots) * (self.rows_per_tree or 0)
        return traversal_count > _MAX_FAST_TRAVERSALS_PER_ROW

    @property
    def rows_per_tree(self) -> int | None:
        """The background size of each traversed tree, or None if no tree is traversed."""
        if self.sampled_traversal is None:
            return None
        return int(self.sampled_traversal.background.shape[1])


def partition_trees(forest: Forest, background_size: int) -> TreePartition:
    """Assign tables to every tree with short enough paths, unless that exceeds `_MAX_LOOKUPS`."""
    path_player_counts = count_path_players(forest.nodes)
    uses_tables = _get_table_mask(forest, path_player_counts)
    group_roots = find_group_roots(forest.nodes, forest.roots[uses_tables], path_player_counts)
    group_count = len(group_roots)
    if group_count > _MAX_ALWAYS_EXACT_GROUPS and group_count * background_size > _MAX_LOOKUPS:
        uses_tables = np.zeros_like(uses_tables)
        group_roots = group_roots[:0]
    return TreePartition(
        batches=tuple(iter_table_batches(forest, group_roots, path_player_counts)),
        traversed_roots=forest.roots[~uses_tables],
        max_path_players=int(path_player_counts.max()),
    )


def prepare_tree_shap(
    forest: Forest, background: Integers, row_weights: Weights = None
) -> TreeShapState:
    """Build the tables and traversal plans for `background`, of shape (column_count, row_count)."""
    partition = partition_trees(forest, background.shape[1])
    tables = exact_traversal = None
    if len(partition.batches) == 1:
        tables = build_shapley_tables(forest, partition.batches[0], background, row_weights)
    elif partition.batches and row_weights is None:
        table_roots = np.setdiff1d(forest.roots, partition.traversed_roots)
        exact_traversal = plan_exact_traversal(
            forest, table_roots, background, partition.max_path_players
        )
    sampled_traversal = _plan_traversed_trees(forest, partition, background, row_weights)
    return TreeShapState(partition, tables, sampled_traversal, exact_traversal, row_weights)


def compute_tree_shap(
    forest: Forest, state: TreeShapState, background: Integers, codes: Integers
) -> tuple[Floats, float, Floats | None]:
    """Return the SHAP values of the rows in `codes`, the baseline, and the standard errors.

    Values and errors have shape (player_count, row_count). Exact values have None as their errors.
    """
    batches = state.partition.batches
    plans = [state.sampled_traversal] if state.sampled_traversal else []
    if exact_plan := state.exact_traversal:
        traversal_count = codes.shape[1] * len(exact_plan.roots) * exact_plan.distinct_row_count
        if traversal_count * _ENTRIES_PER_TRAVERSAL < batches[-1].stop:
            batches = ()
            plans.insert(0, exact_plan)

    attributions = np.zeros((forest.player_count, codes.shape[1]))
    baseline = forest.bias
    standard_errors = None
    step_count = len(batches) + len(plans)
    for step_index, batch in enumerate(batches):
        with progress.use_callback(lambda _: None):
            tables = state.tables or build_shapley_tables(
                forest, batch, background, state.row_weights
            )
        with progress.track_step(step_index, step_count):
            add_table_attributions(forest, tables, codes, attributions)
        baseline += tables.mean
    for step_index, plan in enumerate(plans, len(batches)):
        with progress.track_step(step_index, step_count):
            variances = add_traversal_attributions(forest, plan, codes, attributions)
        baseline += plan.mean
        if plan.background.shape[1] < background.shape[1] or state.row_weights is not None:
            standard_errors = np.sqrt(variances)
    return attributions, baseline, standard_errors


def _get_table_mask(forest: Forest, path_player_counts: Integers) -> Booleans:
    """Return which trees fit `MAX_PATTERN_BITS`, or none if they exceed `_MAX_TABLE_ENTRIES`."""
    is_leaf = forest.nodes["right"] == LEAF
    table_sizes = is_leaf * np.exp2(np.minimum(path_player_counts, MAX_PATTERN_BITS))
    trees = [slice(root, forest.nodes["end"][root]) for root in forest.roots]
    mask = np.array([path_player_counts[tree].max() <= MAX_PATTERN_BITS for tree in trees], bool)
    entry_count = sum(table_sizes[trees[index]].sum() for index in np.flatnonzero(mask))
    return mask if entry_count <= _MAX_TABLE_ENTRIES else np.zeros_like(mask)


def _plan_traversed_trees(
    forest: Forest, partition: TreePartition, background: Integers, row_weights: Weights
) -> TraversalPlan | None:
    """Return the plan for the trees without tables, sampled to fit `_TRAVERSALS_PER_ROW`."""
    roots = partition.traversed_roots
    if len(roots) == 0:
        return None
    rows_per_tree = background.shape[1]
    if rows_per_tree * len(roots) > _TRAVERSALS_PER_ROW:
        max_rows_per_tree = max(_MIN_ROWS_PER_TREE, _TRAVERSALS_PER_ROW // len(forest.roots))
        rows_per_tree = min(rows_per_tree, max_rows_per_tree)
    return plan_sampled_traversal(
        forest,
        roots,
        background,
        rows_per_tree,
        partition.max_path_players,
        TRAVERSAL_SEED,
        row_weights,
    )
