"""Hybrid rows, which take each feature from a different source row.

They are described by `source_row_indices`, of shape (row_count, feature_count): hybrid row i takes
feature j from row `source_row_indices[i, j]` of a pool of rows.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse

from explainers.utils.array_types import Floats, Integers, Matrix, to_dense
from explainers.utils.threads import make_slices

HybridPredictor = Callable[[Integers], Floats]  # source_row_indices -> (row_count, output_count)

_RANDOM_VALIDATION_ROWS = 128  # this many table rows, and as many hybrid rows
_MAX_EDGE_CASE_ROWS = 2000
_MAX_EDGE_CASE_CATEGORIES = 100
_MAX_DENSE_COLUMNS = 500
_CELLS_PER_BLOCK = 4_000_000


def densify_if_narrow(encoded: Matrix) -> Matrix:
    """Return `encoded` as a dense array, unless it is both sparse and wide."""
    return to_dense(encoded) if encoded.shape[1] <= _MAX_DENSE_COLUMNS else encoded


def build_encoded_masker(
    encoded: Matrix, source_feature_indices: Integers
) -> Callable[[Integers], Matrix]:
    """Return a function from `source_row_indices` to encoded hybrid rows.

    Args:
        encoded: The encoded pool, of shape (pool_size, encoded_column_count).
        source_feature_indices: For each encoded column, the feature that it encodes.
    """
    pool = densify_if_narrow(encoded)
    if isinstance(pool, np.ndarray):
        columns = np.arange(len(source_feature_indices))
        return lambda sources: pool[sources[:, source_feature_indices], columns]
    blocks_by_feature = {
        feature: pool[:, np.flatnonzero(source_feature_indices == feature)]
        for feature in np.unique(source_feature_indices)
    }
    column_order = np.argsort(np.argsort(source_feature_indices, kind="stable"))

    def build_sparse_rows(sources: Integers) -> Matrix:
        blocks = [block[sources[:, feature]] for feature, block in blocks_by_feature.items()]
        return sparse.csr_array(sparse.hstack(blocks, "csr")[:, column_order]).sorted_indices()

    return build_sparse_rows


def limit_batch_size(predict: HybridPredictor, cells_per_row: float) -> HybridPredictor:
    """Wrap `predict` so that its memory is bounded for rows of `cells_per_row` 8-byte cells."""
    batch_size = max(1, int(_CELLS_PER_BLOCK / max(1, cells_per_row)))

    def predict_in_batches(sources: Integers) -> Floats:
        return np.vstack(
            [predict(sources[batch]) for batch in make_slices(len(sources), batch_size)]
        )

    return predict_in_batches


def build_grid_rows(rows: pd.DataFrame, axis: pd.DataFrame) -> pd.DataFrame:
    """Return one copy of the first of `rows` per point of `axis`, with that point's values set."""
    grid_rows = rows.take(np.zeros(len(axis), int)).reset_index(drop=True)
    for name, values in axis.items():
        grid_rows[name] = values.array
    return grid_rows


def sample_validation_rows(rows: pd.DataFrame) -> Integers:
    """Return `source_row_indices` of edge-case rows, random rows and random hybrids of both."""
    generator = np.random.default_rng(0)
    feature_count = len(rows.columns)
    edge_cases = np.unique(np.concatenate([_find_edge_case_rows(rows[name]) for name in rows]))
    edge_cases = generator.permutation(edge_cases)[:_MAX_EDGE_CASE_ROWS]
    table_rows = np.append(edge_cases, generator.integers(len(rows), size=_RANDOM_VALIDATION_ROWS))
    hybrids = generator.choice(table_rows, (_RANDOM_VALIDATION_ROWS, feature_count))
    return np.vstack([np.repeat(table_rows[:, None], feature_count, axis=1), hybrids])


def _find_edge_case_rows(column: pd.Series) -> Integers:
    """Return a row per category; for numbers, those with NaN, zero, the minimum and the maximum."""
    if not pd.api.types.is_numeric_dtype(column):
        return np.flatnonzero(~column.duplicated())[:_MAX_EDGE_CASE_CATEGORIES]
    values = column.to_numpy(float, na_value=np.nan)
    is_missing = np.isnan(values)
    filled = np.where(is_missing, 0, values)
    return np.array([is_missing.argmax(), (values == 0).argmax(), filled.argmin(), filled.argmax()])
