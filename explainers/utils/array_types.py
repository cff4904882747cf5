"""Array type aliases, and operations that accept both dense and sparse matrices."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Booleans: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Floats | sparse.csr_array


def compute_column_means(matrix: Matrix, weights: Floats | None = None) -> Floats:
    """Return the column means in float64, without the copy that SciPy's sparse `mean` makes."""
    weights = np.ones(matrix.shape[0]) if weights is None else weights
    return np.ravel(weights @ matrix) / float(weights.sum())


def stack_rows(blocks: list[Matrix]) -> Matrix:
    """Concatenate `blocks` vertically. A single block is returned without a copy."""
    if len(blocks) == 1:
        return blocks[0]
    return sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)


def to_dense(matrix: Matrix) -> Floats:
    """Return `matrix` as a NumPy array."""
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())
