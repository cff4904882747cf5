"""The plausibility of a counterfactual, from its distance to its k nearest neighbors."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from explainers.analysis.recourse.candidate_decoding import Counterfactual
from explainers.analysis.recourse.feature_encoding import FeatureEncoding, get_feature_encodings
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.utils.array_types import Floats
from explainers.utils.cache import cached

_SAMPLE_SIZE = 500
_NEIGHBOR_COUNT = 5


class _ReferenceSample(NamedTuple):
    row_indices: list[int]
    encoded: Floats  # of shape (row_count, feature_count)
    knn_distances: Floats


def compute_plausibility(study: Study, row_index: int, counterfactual: Counterfactual) -> float:
    """Return the fraction of rows that are further from their neighbors than the changed row.

    It is estimated on a sample. A value near 0 means that the changed row is an outlier.
    """
    encodings = list(get_feature_encodings(study.model_data).values())
    reference = _build_reference_sample(study.model_data)
    changed = _encode_rows(encodings, study.model_data.rows.iloc[[row_index]])
    for index, encoding in enumerate(encodings):
        if encoding.name in counterfactual.changes:
            changed[0, index] = encoding.encode_value(counterfactual.changes[encoding.name])
    distances = _compute_distances(encodings, changed, reference.encoded)[
        :, np.not_equal(reference.row_indices, row_index)
    ]
    return float((reference.knn_distances >= _sum_nearest_distances(distances)[0]).mean())


@cached
def _build_reference_sample(model_data: ModelData) -> _ReferenceSample:
    encodings = list(get_feature_encodings(model_data).values())
    row_indices = np.random.default_rng(0).permutation(len(model_data.rows))[:_SAMPLE_SIZE]
    encoded = _encode_rows(encodings, model_data.rows.iloc[row_indices])
    distances = _compute_distances(encodings, encoded, encoded)[
        ~np.eye(len(row_indices), dtype=bool)
    ]
    return _ReferenceSample(
        row_indices.tolist(),
        encoded,
        _sum_nearest_distances(distances.reshape(len(row_indices), -1)),
    )


def _encode_rows(encodings: list[FeatureEncoding], rows: pd.DataFrame) -> Floats:
    def encode_column(encoding: FeatureEncoding) -> Floats:
        series = rows[encoding.name]
        if encoding.categories is None:
            return np.asarray(series.to_numpy(float))
        return np.asarray(encoding.categories.get_indexer(series), float)

    encoded = np.column_stack([encode_column(encoding) for encoding in encodings])
    return np.where(np.isfinite(encoded), encoded, np.nan)


def _compute_distances(
    encodings: list[FeatureEncoding], rows: Floats, reference_rows: Floats
) -> Floats:
    """Return standardized Euclidean distances. A mismatch in category or missingness counts 1."""
    squares = np.zeros((len(rows), len(reference_rows)))
    for encoding, values, reference_values in zip(encodings, rows.T, reference_rows.T, strict=True):
        differences = (values[:, None] - reference_values) / encoding.std
        is_one_missing = np.isnan(values)[:, None] != np.isnan(reference_values)
        squares += (
            differences != 0
            if encoding.is_categorical
            else np.nan_to_num(differences) ** 2 + is_one_missing
        )
    return np.sqrt(squares)


def _sum_nearest_distances(distances: Floats) -> Floats:
    return np.asarray(np.sort(distances, axis=1)[:, :_NEIGHBOR_COUNT].sum(axis=1))
