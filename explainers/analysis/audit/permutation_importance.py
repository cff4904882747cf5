"""Permutation importance: the drop in score when a feature's values are permuted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from explainers.analysis.audit.evaluation import EvaluationSet
from explainers.backends.options import DEFAULT_OPTIONS, ExplainOptions
from explainers.backends.sampling import SEED
from explainers.backends.selection import select_backend
from explainers.core.feature_groups import GroupIndices, get_feature_groups
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached

REPEAT_COUNT = 10

_NOISE_FLOOR_STDS = 2
_MIN_ROWS = 100


@dataclass(frozen=True)
class PermutationImportance:
    """The model's unpermuted score on `row_count` rows, and its drop after each permutation.

    `score_drops` is indexed by feature group, largest drop first, and has the columns:

    - `drop` and `std`: the mean drop in score, and its standard deviation over the repeats;
    - `noise_floor`: the `drop` that noise can reach. For an uninformative feature the table's own
      order is just one more permutation, so this is twice `std`;
    - `rank` and `is_tied`: a feature shares the rank above it while its `drop` ± `std` overlaps
      that of the first feature with that rank.
    """

    baseline_score: float
    row_count: int
    score_drops: pd.DataFrame


def compute_permutation_importance(
    study: Study, evaluation_set: EvaluationSet, options: ExplainOptions = DEFAULT_OPTIONS
) -> PermutationImportance:
    """Permute each feature group as a whole. Rows are subsampled to the backend's budget."""
    groups = get_feature_groups(study, options.use_groups)
    max_predictions = select_backend(study.model_data).get_permutation_budget(study.model_data)
    max_row_count = max_predictions // (REPEAT_COUNT * len(groups.members))
    evaluation_set = evaluation_set.subsample_rows(max(_MIN_ROWS, max_row_count))
    score, drops = compute_score_drops(study.model_data, groups.group_indices, evaluation_set)
    table = pd.DataFrame(
        {"drop": drops.mean(axis=1), "std": drops.std(axis=1, ddof=1)}, list(groups.members)
    ).sort_values("drop", ascending=False, kind="stable")
    table = table.assign(
        noise_floor=_NOISE_FLOOR_STDS * table["std"], rank=_compute_tied_ranks(table)
    )
    table["is_tied"] = table["rank"].duplicated(keep=False)
    return PermutationImportance(score, len(evaluation_set.row_indices), table)


def sample_row_permutations(row_count: int) -> Integers:
    """Return the seeded permutations that all features use, of shape (repeats, row_count)."""
    rng = np.random.default_rng(SEED)
    return np.array([rng.permutation(row_count) for _ in range(REPEAT_COUNT)])


@cached
def compute_score_drops(
    model_data: ModelData, group_indices: GroupIndices, evaluation_set: EvaluationSet
) -> tuple[float, Floats]:
    """Return the unpermuted score, and its drops, of shape (group_count, repeats)."""
    row_indices = evaluation_set.row_indices
    permutations = sample_row_permutations(len(row_indices))
    backend = select_backend(model_data)
    scores = []
    for outputs in backend.predict_permuted_rows(
        model_data, group_indices, row_indices, permutations
    ):
        # Probabilities that differ only by rounding must stay tied, or the AUC would change.
        predictions = outputs if evaluation_set.is_regression else outputs.astype(np.float32)
        scores.append(evaluation_set.compute_score(predictions))
    baseline_score, *permuted_scores = scores
    return baseline_score, baseline_score - np.reshape(permuted_scores, (-1, REPEAT_COUNT))


def _compute_tied_ranks(table: pd.DataFrame) -> list[int]:
    ranks: list[int] = []
    lower_bound = np.inf  # drop - std of the first feature with the current rank
    for position, (drop, std) in enumerate(zip(table["drop"], table["std"], strict=True), 1):
        if drop + std >= lower_bound:
            ranks.append(ranks[-1])
        else:
            ranks.append(position)
            lower_bound = drop - std
    return ranks
