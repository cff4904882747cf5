"""Friedman's H-statistic and the interaction strength, for pairs and for single features."""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from explainers.backends.provenance import Provenance
from explainers.backends.sampling import subsample_indices
from explainers.backends.selection import select_backend
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.trees.pair_variances import InteractionVariances
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached

H_THRESHOLD = 0.3
RELATIVE_STRENGTH_THRESHOLD = 0.05  # of the output's standard deviation

_RELATIVE_TOLERANCE = 1e-6  # of the output's standard deviation; below it, rounding error
_MAX_SAMPLED_PAIRS = 28
_SCREENING_ROW_COUNT = 32


@dataclass(frozen=True)
class PairInteraction:
    """One row of `Interactions.pairs`, with the strength also relative to `output_spread`."""

    h: float
    strength: float
    relative_strength: float
    flagged: bool
    provenance: Provenance


@dataclass(frozen=True, eq=False)
class Interactions:
    """Friedman's H-statistic and the interaction strength of pairs and of single features.

    Attributes
    ----------
    pairs : pandas.DataFrame
        Columns `first`, `second`, `h`, `strength` and `flagged`, by decreasing strength.
    columns : pandas.DataFrame
        `h` and `strength` of each feature against all others, indexed by feature, by decreasing
        strength.
    has_every_pair : bool
        False if only the top pairs were measured.
    output_spread : float
        The standard deviation of the model output f.
    scale : str
        The scale of `strength` and `output_spread`, such as "log-odds".
    provenance : Provenance
        The method, the number of rows used, and whether the values are exact.

    Notes
    -----
    With centered partial dependences PD evaluated at the table's rows, a pair has ``strength =
    std(PD_jk - PD_j - PD_k)`` and ``h = strength / std(PD_jk)``. A single feature has ``strength =
    std(f - PD_j - PD_-j)`` and ``h = strength / std(f)``.

    Two weak features can have a large H, so `flagged` requires both `h` above 0.3 and a `strength`
    of at least 5% of `output_spread`.
    """

    pairs: pd.DataFrame
    columns: pd.DataFrame
    has_every_pair: bool
    output_spread: float
    scale: str
    provenance: Provenance

    def compute_relative_strength(self, strength: float) -> float:
        """Return `strength` as a fraction of `output_spread`."""
        return strength / self.output_spread if self.output_spread else 0.0

    def get_pair_by_rank(self, rank: int) -> tuple[str, str]:
        """Return the pair at `rank`, with flagged pairs first and then by strength."""
        pair = self._pairs_by_priority.iloc[rank]
        return pair["first"], pair["second"]

    def get_top_pairs(self, max_count: int) -> pd.DataFrame:
        """Return up to `max_count` interacting pairs by strength, selecting flagged ones first."""
        pairs = self._pairs_by_priority
        return pairs[pairs.strength > 0].head(max_count).sort_index()

    @property
    def _pairs_by_priority(self) -> pd.DataFrame:
        return self.pairs.sort_values("flagged", ascending=False, kind="stable")

    def strongest_partner(self, column: str) -> str | None:
        """Return the feature that interacts most with `column`, or None if none does."""
        pairs = self.pairs[self.pairs.strength > 0]
        matches = pairs[(pairs["first"] == column) | (pairs["second"] == column)]
        if matches.empty:
            return None
        first, second = matches.iloc[0][["first", "second"]]
        return str(second if first == column else first)


def interactions(study: Study) -> Interactions:
    """Compute Friedman's H-statistic and the interaction strength of the model's features.

    If the backend has an exact method, all pairs are measured on all rows. Otherwise the top pairs
    are measured on a seeded row sample. Text features are not paired.

    Parameters
    ----------
    study : Study
        The model and table. For a multiclass model, the study's outcome class is measured.

    Returns
    -------
    Interactions
        The statistics of each pair, and of each feature against all others.
    """
    return _compute_interactions(study.model_data, _get_output_index(study))


def compute_pair_interaction(study: Study, first: str, second: str) -> PairInteraction:
    """Return the statistics of any pair. An unlisted pair is measured on the same sample."""
    result = interactions(study)
    features = [first, second]
    matches = result.pairs[
        result.pairs["first"].isin(features) & result.pairs["second"].isin(features)
    ]
    if matches.empty:
        feature_indices = np.sort(study.model_data.rows.columns.get_indexer(pd.Index(features)))
        sample_size = result.provenance.background_size
        matches = _compute_sampled_interactions(
            study.model_data, _get_output_index(study), feature_indices[None], sample_size
        ).pairs
    h, strength, flagged = matches.iloc[0][["h", "strength", "flagged"]]
    return PairInteraction(
        float(h),
        float(strength),
        result.compute_relative_strength(strength),
        bool(flagged),
        result.provenance,
    )


def _get_output_index(study: Study) -> int:
    """Return the output to measure. Both classes of a binary model have equal statistics."""
    return 1 if study.model.task == "binary" else study.outcome_index


@cached
def _compute_interactions(model_data: ModelData, output_index: int) -> Interactions:
    feature_indices = _get_tabular_feature_indices(model_data)
    all_pairs = feature_indices[np.column_stack(np.triu_indices(len(feature_indices), 1))]
    backend = select_backend(model_data)
    exact_variances = backend.compute_exact_pair_variances(model_data, output_index)
    if exact_variances is not None and not backend.uses_clipped_log_odds(model_data):
        return _build_interactions(model_data, exact_variances, all_pairs, len(model_data.rows))

    if exact_variances is None or len(all_pairs) <= _MAX_SAMPLED_PAIRS:
        top_pairs = np.array(
            list(combinations(_screen_features(model_data, output_index), 2)), int
        ).reshape(-1, 2)
    else:
        top_pairs = exact_variances.pairs[np.argsort(-exact_variances.interaction, kind="stable")]
        top_pairs = top_pairs[np.isin(top_pairs, feature_indices).all(axis=1)][:_MAX_SAMPLED_PAIRS]
    sample_size = backend.budget.compute_pair_sample_size(
        len(top_pairs) + len(np.unique(top_pairs))
    )
    return _compute_sampled_interactions(model_data, output_index, top_pairs, sample_size)


@cached
def _compute_sampled_interactions(
    model_data: ModelData, output_index: int, pairs: Integers, sample_size: int
) -> Interactions:
    row_indices = subsample_indices(np.arange(len(model_data.rows)), sample_size)
    variances = select_backend(model_data).compute_pair_variances(
        model_data, output_index, pairs, row_indices
    )
    return _build_interactions(model_data, variances, pairs, len(row_indices))


def _get_tabular_feature_indices(model_data: ModelData) -> Integers:
    """Return the indices of the non-text features. Text has no axis to plot a pair on."""
    return np.flatnonzero(~model_data.rows.columns.isin(model_data.text_features))


def _screen_features(model_data: ModelData, output_index: int) -> list[int]:
    """Return the features whose swapped values vary the output most, interactions included."""
    feature_indices = _get_tabular_feature_indices(model_data)
    backend = select_backend(model_data)
    max_count = backend.budget.max_pair_features
    if len(feature_indices) <= max_count:
        return feature_indices.tolist()
    row_indices = subsample_indices(np.arange(len(model_data.rows)), _SCREENING_ROW_COUNT)
    sensitivities = [
        backend.predict_swapped_rows(model_data, output_index, [index], row_indices)
        .var(axis=1)
        .mean()
        for index in feature_indices
    ]
    return sorted(
        feature_indices[np.argsort(np.negative(sensitivities), kind="stable")[:max_count]].tolist()
    )


def _build_interactions(
    model_data: ModelData, variances: InteractionVariances, reported_pairs: Integers, row_count: int
) -> Interactions:
    """Build the result. An unmeasured pair shares no tree path, so its interaction is zero."""
    names = model_data.rows.columns
    output_std = float(np.sqrt(variances.output))

    def compute_statistics(
        interaction_variance: Floats, total_variance: Floats | float
    ) -> dict[str, Floats]:
        strength = np.sqrt(interaction_variance.clip(0))
        strength[strength <= _RELATIVE_TOLERANCE * output_std] = 0
        min_variance = max((_RELATIVE_TOLERANCE * output_std) ** 2, np.finfo(float).tiny)
        return {
            "h": strength / np.sqrt(np.maximum(total_variance, min_variance)),
            "strength": strength,
        }

    strides = [len(names), 1]  # encode each pair of indices as one integer key
    measured = pd.DataFrame(
        compute_statistics(variances.interaction, variances.joint), variances.pairs @ strides
    )
    pairs = measured.reindex(reported_pairs @ strides, fill_value=0.0).reset_index(drop=True)
    pairs.insert(0, "first", names[reported_pairs[:, 0]])
    pairs.insert(1, "second", names[reported_pairs[:, 1]])
    is_strong = pairs.strength >= RELATIVE_STRENGTH_THRESHOLD * output_std
    pairs["flagged"] = (pairs.h > H_THRESHOLD) & is_strong
    overall = pd.DataFrame(
        compute_statistics(variances.with_rest, variances.output), names
    ).dropna()
    return Interactions(
        pairs=pairs.sort_values("strength", ascending=False, kind="stable", ignore_index=True),
        columns=overall.sort_values("strength", ascending=False, kind="stable"),
        has_every_pair=len(pairs) == comb(len(_get_tabular_feature_indices(model_data)), 2),
        output_spread=output_std,
        scale=select_backend(model_data).get_interaction_scale(model_data),
        provenance=select_backend(model_data).build_grid_provenance(model_data, row_count, None),
    )
