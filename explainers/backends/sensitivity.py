"""A fast sensitivity ranking of the features, for views that cannot wait for attributions."""

import numpy as np

from explainers.backends.sampling import SEED
from explainers.core.model_data import ModelData, build_hybrid_rows
from explainers.utils.cache import cached

_MAX_CELLS = 2_000_000
_MIN_SAMPLE_SIZE = 8
_MAX_SAMPLE_SIZE = 300


@cached
def rank_features_by_sensitivity(model_data: ModelData, output_index: int) -> tuple[str, ...]:
    """Return the non-text features, most sensitive first.

    Sensitivity is the mean absolute change of the output when a random row takes the feature's
    value from another random row.
    """
    rows = model_data.rows
    feature_count = rows.shape[1]
    sample_size = int(np.clip(_MAX_CELLS // feature_count**2, _MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE))
    generator = np.random.default_rng(SEED)
    row_indices, swap_indices = generator.integers(len(rows), size=(2, sample_size))
    # Block j swaps feature j, and the last block swaps nothing.
    is_swapped = np.eye(feature_count + 1, feature_count, dtype=bool)[:, None]
    source_row_indices = np.where(is_swapped, swap_indices[:, None], row_indices[:, None])
    hybrid_rows = build_hybrid_rows(rows, source_row_indices.reshape(-1, feature_count))
    outputs = model_data.model.predict(hybrid_rows)[:, output_index].reshape(-1, sample_size)
    sensitivities = np.abs(outputs[:-1] - outputs[-1]).mean(axis=1)
    ranked_features = rows.columns[np.argsort(-sensitivities, kind="stable")]
    return tuple(name for name in ranked_features if name not in model_data.text_features)
