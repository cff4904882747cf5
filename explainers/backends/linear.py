"""The backend for models that are linear in their encoded columns. All results are exact."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from explainers.backends.base import (
    AttributionConfig,
    GridPredictor,
    LinearStructure,
    get_axis_features,
)
from explainers.backends.provenance import Method, Provenance
from explainers.backends.results import AttributionArray
from explainers.backends.structural import KernelBackend, get_raw_output_index
from explainers.core.feature_groups import GroupIndices
from explainers.core.model_data import ModelData, cached_by_background
from explainers.models.custom_links import AffineLink
from explainers.models.structure import LinearCoefficients
from explainers.trees.pair_variances import InteractionVariances
from explainers.utils.array_types import Floats, Integers, Matrix, compute_column_means, to_dense
from explainers.utils.i18n import translate
from explainers.utils.weights import compute_variance


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearBackend(KernelBackend):
    """Holds the `coefficients` and the `encoded` rows (row_count, encoded_column_count)."""

    name: ClassVar[str] = "linear"
    grid_method: ClassVar[Method] = "linear"

    coefficients: LinearCoefficients
    encoded: Matrix

    @property
    def linear_structure(self) -> LinearStructure:
        """The coefficients and the encoded rows."""
        return LinearStructure(self.coefficients, self.encoded, self.source_feature_indices)

    def bind_new_rows(self, model_data: ModelData) -> Self:
        """Encode the new rows."""
        return replace(self, encoded=model_data.model.encode(model_data.rows), background=self)

    def format_description(self, method_label: str) -> str:
        """State that the coefficients are used."""
        return translate(
            "Read straight from the coefficients, and checked against its own predictions."
        )

    def compute_raw_outputs(self, encoded: Matrix) -> Floats:
        """Apply the weights and intercepts."""
        return np.asarray(encoded @ self.coefficients.weights.T + self.coefficients.intercepts)

    def rescale_margins(self, affine: AffineLink) -> Self:
        """Rescale the weights and intercepts."""
        weights = affine.slope * self.coefficients.weights
        intercepts = affine.slope * self.coefficients.intercepts + affine.offset
        return replace(self, link=affine.link, coefficients=LinearCoefficients(weights, intercepts))

    def compute_attributions(
        self,
        model_data: ModelData,
        group_indices: GroupIndices,
        output_index: int,
        row_indices: Integers | slice,
        config: AttributionConfig,
    ) -> AttributionArray:
        """Return each group's weighted sum of encoded columns, minus its background mean."""
        raw_index = get_raw_output_index(model_data, output_index)
        weights, means = _compute_group_weights(
            model_data, self.background or self, group_indices, raw_index
        )
        values = to_dense(self.encoded[row_indices] @ weights) - means
        baseline = float(self.coefficients.intercepts[raw_index] + means.sum())
        background_size = len(model_data.background.rows)
        return AttributionArray(values, baseline, Provenance("linear", True, background_size))

    def compute_native_importances(self, model_data: ModelData) -> Floats:
        """Sum |weight| times standard deviation over each feature's encoded columns."""
        encoded = self.encoded.astype(np.float64)
        row_weights = model_data.weights
        if sparse.issparse(encoded):
            means = compute_column_means(encoded, row_weights)
            variances = np.maximum(
                0, compute_column_means(encoded * encoded, row_weights) - means**2
            )
        else:
            variances = compute_variance(encoded, row_weights)
        importances = np.abs(self.coefficients.weights).mean(axis=0) * np.sqrt(variances)
        feature_count = model_data.rows.shape[1]
        return np.bincount(self.source_feature_indices, importances, feature_count).astype(float)

    def compute_exact_pair_variances(
        self, model_data: ModelData, output_index: int
    ) -> InteractionVariances:
        """Return the output's variance and no pairs: a linear model has no interactions."""
        raw_index = get_raw_output_index(model_data, output_index)
        margins = self.compute_raw_outputs(self.encoded)[:, raw_index]
        output_variance = float(compute_variance(margins, model_data.weights))
        versus_rest = np.zeros(model_data.rows.shape[1])
        no_pairs = np.empty((0, 2), int)
        return InteractionVariances(
            output_variance, versus_rest, no_pairs, np.empty(0), np.empty(0)
        )

    def _build_kernel_predictor(
        self, model_data: ModelData, axes: Sequence[pd.DataFrame], encoded_axes: Sequence[Matrix]
    ) -> GridPredictor:
        weights = self.coefficients.weights.T
        first_mask, second_mask = (
            np.isin(self.source_feature_indices, get_axis_features(model_data, axis))[:, None]
            for axis in axes
        )
        first_terms = encoded_axes[0] @ (weights * first_mask)
        second_terms = encoded_axes[1] @ (weights * second_mask)
        grid_terms = first_terms[:, None] + second_terms + self.coefficients.intercepts
        fixed_weights = weights * ~(first_mask | second_mask)
        return lambda indices: (self.encoded[indices] @ fixed_weights)[:, None, None] + grid_terms

    def _compute_permuted_outputs(
        self, group_indices: Integers, row_indices: Integers, permutations: Integers
    ) -> Iterator[Floats]:
        encoded = self.encoded[row_indices]
        outputs = self.compute_raw_outputs(encoded)
        yield outputs
        column_groups = group_indices[self.source_feature_indices]
        for group in range(group_indices.max() + 1):
            terms = encoded @ (self.coefficients.weights * (column_groups == group)).T
            for permutation in permutations:
                yield outputs + (terms[permutation] - terms)


@cached_by_background
def _compute_group_weights(
    model_data: ModelData, background: LinearBackend, group_indices: GroupIndices, raw_index: int
) -> tuple[sparse.csr_array, Floats]:
    """Return weights of shape (encoded_column_count, group_count), and each group's mean term."""
    column_groups = np.take(group_indices, background.source_feature_indices)
    columns = np.arange(len(column_groups))
    weights = sparse.csr_array(
        (background.coefficients.weights[raw_index], (columns, column_groups)),
        shape=(len(columns), max(group_indices) + 1),
    )
    return weights, compute_column_means(background.encoded, model_data.weights) @ weights
