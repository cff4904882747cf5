"""The two sides of a comparison, and their attributions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explainers.backends.attributions import Attributions, attributions, has_slow_attributions
from explainers.backends.sampling import subsample_indices
from explainers.core.study import Study
from explainers.utils.array_types import Integers

_SLOW_MODEL_ROW_COUNT = 200


class StudyPair(NamedTuple):
    """Two studies of one outcome, without groups. They share either their table or their model."""

    before: Study
    after: Study


@dataclass(frozen=True)
class Comparison:
    """A pair of `models` on one table, a pair of `tables` under one model, or both.

    `tables` use the earlier table as background. If both pairs are present they share one study, so
    their two changes sum to that from the old model and table to the new ones.
    """

    models: StudyPair | None
    tables: StudyPair | None


class ShiftDecomposition(NamedTuple):
    """The initial mean prediction, and its changes due to the table and to the model."""

    initial_mean: float
    population_effect: float
    model_effect: float


def decompose_prediction_shift(models: StudyPair, tables: StudyPair) -> ShiftDecomposition:
    """Split the change in the mean prediction. This is exact, since every row is scored."""
    old_table_mean, new_table_mean = (study.mean_prediction for study in tables)
    old_model_mean, new_model_mean = (study.mean_prediction for study in models)
    model_changes_first = models.after.model_data is tables.before.model_data
    return ShiftDecomposition(
        initial_mean=old_model_mean if model_changes_first else old_table_mean,
        population_effect=new_table_mean - old_table_mean,
        model_effect=new_model_mean - old_model_mean,
    )


def compute_paired_attributions(
    pair: StudyPair, row_indices: Integers | None = None
) -> tuple[Attributions, Attributions]:
    """Return both studies' attributions in the units of `predict`, sampled if either is slow."""
    is_sampled = any(map(has_slow_attributions, pair))

    def explain_study(study: Study) -> Attributions:
        indices = row_indices
        if is_sampled:
            candidates = np.arange(len(study.table)) if row_indices is None else row_indices
            indices = subsample_indices(candidates, _SLOW_MODEL_ROW_COUNT)
        return attributions(study, indices).in_unit("prediction")

    return explain_study(pair.before), explain_study(pair.after)


def is_exact_comparison(
    pair: StudyPair, paired_attributions: tuple[Attributions, Attributions]
) -> bool:
    """Return whether `paired_attributions` are exact and cover every row of both studies."""
    return all(
        result.provenance.exact and len(result.values) == len(study.table)
        for study, result in zip(pair, paired_attributions, strict=True)
    )
