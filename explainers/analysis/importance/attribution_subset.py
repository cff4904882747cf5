"""The attributions of the rows in a segment, in one unit."""

import functools
import hashlib
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from explainers.backends.attributions import Attributions
from explainers.backends.scales import Unit
from explainers.core.feature_stats import is_ordered_column
from explainers.core.filters import Segment, compute_segment_mask
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.utils.array_types import Floats, Integers
from explainers.utils.weights import Weights


@dataclass(frozen=True, eq=False)
class AttributionSubset:
    """A view of some rows of `attributions`, which copies a feature only on access.

    `fingerprint` covers every input that changes the values, so it is a valid cache key.
    """

    model_data: ModelData
    attributions: Attributions
    indices: Integers  # positions in `attributions`, which may be a sample of the table
    row_indices: Integers  # positions of the same rows in the table
    segment: Segment | None
    segment_row_count: int  # of the table if there is no segment; includes unexplained rows
    categorical_features: frozenset[str]
    fingerprint: Hashable

    @property
    def features(self) -> list[str]:
        """The names of the features or feature groups, in model order."""
        return list(self.attributions.values.columns)

    @property
    def is_sample(self) -> bool:
        """Whether some rows of the segment have no attributions."""
        return len(self.indices) < self.segment_row_count

    @functools.cached_property
    def weights(self) -> Weights:
        """The weight of each row of the subset, or None if the rows are unweighted."""
        return self.model_data.get_weights(self.row_indices)

    def is_group(self, feature: str) -> bool:
        """Return whether `feature` names a group of features, which has no single value."""
        return len(self.attributions.feature_groups.members[feature]) > 1

    def get_attributions(self, feature: str) -> Floats:
        """Return the attribution of `feature` for each row of the subset."""
        return np.asarray(self.attributions.values[feature], dtype=float)[self.indices]

    def get_feature_values(self, feature: str) -> pd.Series:
        """Return the value of `feature` for each row of the subset."""
        return self.model_data.rows[feature].take(self.row_indices).reset_index(drop=True)


def select_attributions(
    study: Study, attributions: Attributions, segment: Segment | None = None
) -> AttributionSubset:
    """Return the subset of `attributions` whose rows are in `segment`, in the same unit."""
    explained_row_indices = attributions.values.index.to_numpy()
    segment_mask = compute_segment_mask(segment, study.table)
    indices = np.flatnonzero(segment_mask[explained_row_indices])
    row_indices = explained_row_indices[indices]
    categorical_features = frozenset(
        name for name in study.features if not is_ordered_column(study, name)
    )
    rows_digest = hashlib.sha256(row_indices).digest()
    return AttributionSubset(
        model_data=study.model_data,
        attributions=attributions,
        indices=indices,
        row_indices=row_indices,
        segment=segment,
        segment_row_count=int(segment_mask.sum()),
        categorical_features=categorical_features,
        fingerprint=(
            _get_attribution_key(study, attributions.unit),
            tuple(attributions.feature_groups.multi_feature_groups.items()),
            (attributions.provenance.method, attributions.provenance.start),
            rows_digest,
            categorical_features,
        ),
    )


def _get_attribution_key(study: Study, unit: Unit) -> Hashable:
    """Return the inputs that determine attributions. Only the score unit depends on settings."""
    score_settings = (
        (study.settings.score, study.settings.wording.outcome_is) if unit == "score" else None
    )
    return study.model_data.fingerprint, study.outcome_index, unit, score_settings
