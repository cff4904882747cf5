"""Map each encoded column to the feature that it encodes, by probing the preprocessing."""

from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import sparse

from explainers.backends.hybrid_rows import build_encoded_masker
from explainers.core.model_data import ModelData, build_hybrid_rows
from explainers.models.prediction_errors import UnscorableRowsError
from explainers.models.vectorizers import find_vectorizer_terms
from explainers.utils.array_types import Booleans, Integers, Matrix, to_dense
from explainers.utils.threads import make_slices

_CELLS_PER_BATCH = 5_000_000
_UNKNOWN = -1
_PROBE_OFFSETS = np.outer([-1, 1], np.geomspace(1e-3, 1e12, 200)).ravel()


def find_source_features(model_data: ModelData, encoded: Matrix) -> Integers:
    """Return, for each encoded column, the index of a feature that changes it.

    A vectorizer's terms are too many to probe, so they are traced through the pipeline. A column
    that no probe changes is assigned to the first text feature, or else to feature 0.

    Args:
        model_data: The model and its rows.
        encoded: `model_data.rows` after preprocessing, of shape (row_count, encoded_column_count).
    """
    source_features = np.full(encoded.shape[1], _UNKNOWN)
    for terms in find_vectorizer_terms(model_data.model):
        source_features[terms.encoded_indices] = terms.feature_index
    _probe_with_table_values(model_data, encoded, source_features)
    if (source_features == _UNKNOWN).any():
        _probe_with_unseen_values(model_data, encoded[:1], source_features)
    text_features = model_data.rows.columns.get_indexer(pd.Index(model_data.text_features))
    return np.where(source_features == _UNKNOWN, next(iter(text_features), 0), source_features)


def is_columnwise_encoding(
    source_feature_indices: Integers,
    encoded: Matrix,
    source_row_indices: Integers,
    encoded_hybrids: Matrix,
) -> bool:
    """Return whether encoding hybrid rows equals building hybrids of the encoded rows.

    Args:
        source_feature_indices: The result of `find_source_features`.
        encoded: The encoded table.
        source_row_indices: The hybrid rows to test, of shape (hybrid_count, feature_count).
        encoded_hybrids: Those hybrid rows after the model's own preprocessing.
    """
    pool_indices, pool_positions = np.unique(source_row_indices, return_inverse=True)
    masker = build_encoded_masker(encoded[pool_indices], source_feature_indices)
    expected = masker(pool_positions.reshape(source_row_indices.shape))
    return not _compute_difference_mask(expected, encoded_hybrids).sum()


def _probe_with_table_values(
    model_data: ModelData, encoded: Matrix, source_features: Integers
) -> None:
    """Fill in `source_features` for the encoded columns that vary in the table.

    Each has a probe row in which it differs from row 0. The probe rows' values are substituted
    into row 0 one feature at a time.
    """
    rows = model_data.rows
    is_unknown = source_features == _UNKNOWN
    unassigned = encoded if is_unknown.all() else encoded[:, is_unknown]
    differences = _compute_difference_mask(unassigned, unassigned[:1])
    probe_rows = np.unique(_find_first_true_rows(differences))
    probes = [
        (feature, probe_row)
        for feature, (_, values) in enumerate(rows.iloc[probe_rows].items())
        for probe_row in probe_rows[~values.duplicated().to_numpy()]
    ]
    cells_per_probe = len(rows.columns) + (0 if sparse.issparse(encoded) else encoded.shape[1])
    for batch in make_slices(len(probes), max(1, _CELLS_PER_BATCH // cells_per_probe)):
        features, source_rows = np.transpose(probes[batch])
        source_row_indices = np.zeros((len(features), len(rows.columns)), np.int64)
        source_row_indices[np.arange(len(features)), features] = source_rows
        encoded_probes = model_data.model.encode(build_hybrid_rows(rows, source_row_indices))
        probe_indices, changed = _compute_difference_mask(encoded_probes, encoded[:1]).nonzero()
        source_features[changed] = features[probe_indices]


def _probe_with_unseen_values(
    model_data: ModelData, encoded_first_row: Matrix, source_features: Integers
) -> None:
    """Fill in `source_features` for the encoded columns that are constant in the table.

    The probes are the model's known categories, distant numbers and a missing value. Features
    without an encoded column so far are probed first.
    """
    rows = model_data.rows
    has_encoded_column = np.bincount(source_features + 1, minlength=rows.shape[1] + 1)[1:] > 0
    for feature in np.argsort(has_encoded_column):
        column = rows.iloc[:, feature]
        candidates = model_data.model.inputs[feature].categories
        if not candidates and pd.api.types.is_any_real_numeric_dtype(column):
            candidates = tuple(np.nan_to_num(float(column.iloc[0])) + _PROBE_OFFSETS)
        for values in ([value for value in candidates if value is not None], [np.nan]):
            if not values or not (source_features == _UNKNOWN).any():
                continue
            probes = rows.take(np.zeros(len(values), int))
            probe_values = pd.Series(values) if candidates else column[:1].mask([True])
            probes.isetitem(feature, probe_values.array)
            with suppress(UnscorableRowsError), np.errstate(all="ignore"):
                encoded_probes = model_data.model.encode(probes)
                changed = _compute_difference_mask(encoded_probes, encoded_first_row).nonzero()[1]
                source_features[changed[source_features[changed] == _UNKNOWN]] = feature


def _compute_difference_mask(matrix: Matrix, other: Matrix) -> Booleans | sparse.csr_array:
    """Return `matrix != other` with NaN equal to itself. `other` may be a single row."""
    if isinstance(matrix, np.ndarray):
        other = to_dense(other)
        return np.asarray((matrix != other) & ((matrix == matrix) | (other == other)))
    repeated = sparse.csr_array(other)[np.arange(matrix.shape[0]) % other.shape[0]]
    return sparse.csr_array(_replace_nan(matrix) != _replace_nan(repeated))


def _replace_nan(matrix: sparse.csr_array) -> sparse.csr_array:
    data = np.where(np.isnan(matrix.data), np.inf, matrix.data)
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def _find_first_true_rows(mask: Booleans | sparse.csr_array) -> Integers:
    """Return the first true row of each column of `mask`, or row 0 where there is none."""
    if isinstance(mask, np.ndarray):
        return np.asarray(mask.argmax(axis=0))
    by_column = sparse.csc_array(mask)
    starts = by_column.indptr[:-1][np.diff(by_column.indptr) > 0]
    return np.append(by_column.indices[starts], 0)
