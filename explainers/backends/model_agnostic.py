"""The backend for any model: Shapley values from its predictions of hybrid rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from explainers.backends.base import AttributionConfig, Backend
from explainers.backends.coalition_samples import CoalitionSample, build_coalition_sample
from explainers.backends.provenance import Provenance
from explainers.backends.results import AttributionArray
from explainers.backends.sampling import SEED
from explainers.core.feature_groups import GroupIndices
from explainers.core.model_data import ModelData, cached_by_background, get_model_outputs
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached
from explainers.utils.threads import make_slices

_CELLS_PER_BATCH = 2_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelAgnosticBackend(Backend):
    """Treats the model as a black box."""

    name: ClassVar[str] = "general"

    def compute_table_margins(self, model_data: ModelData) -> Floats:
        """Return the margins of `model_data.rows`, of shape (row_count, output_count)."""
        return get_model_outputs(model_data)

    def compute_attributions(
        self,
        model_data: ModelData,
        group_indices: GroupIndices,
        output_index: int,
        row_indices: Integers | slice,
        config: AttributionConfig,
    ) -> AttributionArray:
        """Return exact Shapley values for a small table, else estimates with standard errors."""
        sample = _get_coalition_sample(model_data, self.background or self, max(group_indices) + 1)
        row_indices = np.arange(len(model_data.rows))[row_indices]
        values, errors = _compute_shapley_values(model_data, self, group_indices, row_indices)
        baseline = float(sample.baselines[output_index])
        if errors is None:
            size = len(model_data.background.rows)
            provenance = Provenance("enumeration", True, size, why_general=self.fallback_reason)
            return AttributionArray(values[:, :, output_index], baseline, provenance)
        size = len(np.unique(sample.background_indices))
        provenance = Provenance("permutation", False, size, SEED, why_general=self.fallback_reason)
        return AttributionArray(
            values[:, :, output_index], baseline, provenance, errors[:, :, output_index]
        )


@cached_by_background
def _get_coalition_sample(
    model_data: ModelData, background: ModelAgnosticBackend, group_count: int
) -> CoalitionSample:
    margins = background.compute_table_margins(model_data)
    return build_coalition_sample(model_data.rows, margins, group_count, model_data.weights)


@cached
def _compute_shapley_values(
    model_data: ModelData,
    backend: ModelAgnosticBackend,
    group_indices: GroupIndices,
    row_indices: Integers,
) -> tuple[Floats, Floats | None]:
    """Return values and standard errors (None if exact), each (row, group, output)."""
    group_count = max(group_indices) + 1
    feature_count = len(group_indices)
    sample = _get_coalition_sample(model_data, backend.background or backend, group_count)
    feature_masks = sample.masks[:, group_indices]
    background_indices, background_positions = np.unique(
        sample.background_indices, return_inverse=True
    )
    pool = _build_source_row_pool(model_data, background_indices, row_indices)
    predict = backend.build_margin_predictor(model_data.model, pool)
    row_positions = np.arange(len(background_indices), len(pool))

    values = np.empty((len(row_indices), group_count, len(sample.baselines)))
    errors = None if sample.is_exact else np.empty_like(values)
    for batch in make_slices(len(row_indices), max(1, _CELLS_PER_BATCH // feature_masks.size)):
        sources = np.where(
            feature_masks, row_positions[batch, None, None], background_positions[:, None]
        ).reshape(-1, feature_count)
        blocks = make_slices(len(sources), max(1, _CELLS_PER_BATCH // feature_count))
        margins = np.vstack([predict(sources[block]) for block in blocks])
        margins_by_row = margins.reshape(-1, len(feature_masks), margins.shape[1])
        for index, row_margins in enumerate(margins_by_row, batch.start):
            values[index], row_errors = sample.compute_values(row_margins)
            if errors is not None:
                errors[index] = row_errors
        progress.report_fraction(batch.stop / len(row_indices))
    return values, errors


def _build_source_row_pool(
    model_data: ModelData, background_indices: Integers, row_indices: Integers
) -> pd.DataFrame:
    """Return the background rows followed by the explained rows."""
    if model_data.background_data is None:
        return model_data.rows.take(np.append(background_indices, row_indices))
    background_rows = model_data.background_data.rows.take(background_indices)
    return pd.concat([background_rows, model_data.rows.take(row_indices)], ignore_index=True)
