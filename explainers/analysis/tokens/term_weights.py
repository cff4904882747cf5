"""The vocabulary and coefficients of a text feature in a linear model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from explainers.backends.selection import select_backend
from explainers.core.model_data import ModelData, cached_by_background
from explainers.models.vectorizers import find_vectorizer_terms
from explainers.utils.array_types import Floats, Integers, compute_column_means


@dataclass(frozen=True)
class TermWeights:
    """The terms of one text feature. A term's exact attribution is `weight * (value - mean)`."""

    terms: np.ndarray  # of strings
    vectorizers: tuple[Any, ...]
    vectorizer_indices: Integers  # by term: an index into `vectorizers`
    column_indices: Integers  # by term: its encoded column
    weights: Floats  # of shape (output_count, term_count)
    means: Floats

    def get_term_values(self, model_data: ModelData, row_indices: Integers) -> sparse.csr_array:
        """Return the encoded values, of shape (len(row_indices), term_count)."""
        linear = select_backend(model_data).linear_structure
        assert linear is not None
        return sparse.csr_array(linear.encoded[row_indices])[:, self.column_indices]


@cached_by_background
def extract_term_weights(model_data: ModelData, column: str) -> TermWeights | None:
    """Return None unless the model is linear and encodes `column` only as named terms."""
    linear = select_backend(model_data).linear_structure
    feature_index = model_data.rows.columns.get_loc(column)
    blocks = [
        block
        for block in find_vectorizer_terms(model_data.model)
        if block.feature_index == feature_index
    ]
    if linear is None or not blocks or not all(block.has_vocabulary for block in blocks):
        return None
    column_indices = np.concatenate([block.encoded_indices for block in blocks])
    if len(column_indices) != np.count_nonzero(linear.source_feature_indices == feature_index):
        return None
    weights = linear.coefficients.weights[:, column_indices]
    return TermWeights(
        terms=np.concatenate(
            [block.vectorizer.get_feature_names_out()[block.vocabulary_indices] for block in blocks]
        ),
        vectorizers=tuple(block.vectorizer for block in blocks),
        vectorizer_indices=np.repeat(
            np.arange(len(blocks)), [len(block.vocabulary_indices) for block in blocks]
        ),
        column_indices=column_indices,
        weights=np.vstack([-weights, weights]) if model_data.model.task == "binary" else weights,
        means=compute_column_means(linear.encoded)[column_indices],
    )
