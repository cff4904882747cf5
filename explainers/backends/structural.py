"""Base classes of the backends that evaluate a structure extracted from the model."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from explainers.backends.base import Backend, GridPredictor
from explainers.backends.budgets import KERNEL_BUDGET, Budget
from explainers.backends.hybrid_rows import build_grid_rows
from explainers.backends.results import get_binary_margin_sum
from explainers.core.feature_groups import GroupIndices
from explainers.core.model_data import ModelData
from explainers.models.base import to_output_matrix
from explainers.models.custom_links import AffineLink
from explainers.models.model import Model
from explainers.utils.array_types import Floats, Integers, Matrix


@dataclass(frozen=True, eq=False, kw_only=True)
class StructuralBackend(Backend):
    """Computes margins from the model's trees, coefficients or layers.

    The structure has one *raw output* per class, but only that of class 1 for a binary classifier.
    `select_backend` checks that it reproduces the model's predictions.
    """

    source_feature_indices: Integers = field()

    @abstractmethod
    def compute_raw_outputs(self, encoded: Matrix) -> Floats:
        """Return the margins of `encoded` rows, of shape (row_count, raw_output_count)."""

    @abstractmethod
    def rescale_margins(self, affine: AffineLink) -> Self:
        """Return a copy with margins `affine.slope * margin + affine.offset` and `affine.link`."""

    def predict_margins(self, model_data: ModelData, rows: pd.DataFrame) -> Floats:
        """Encode `rows` and evaluate the structure."""
        return self._predict_encoded_margins(model_data.model, model_data.model.encode(rows))

    def _predict_encoded_margins(self, model: Model, encoded: Matrix) -> Floats:
        margins = self.compute_raw_outputs(encoded)
        if model.task != "binary":
            return margins
        return np.hstack([get_binary_margin_sum(self.link) - margins, margins])


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelBackend(StructuralBackend):
    """Predicts grids and permuted rows from the structure alone, without building hybrid rows."""

    calls_model: ClassVar[bool] = False
    budget: ClassVar[Budget] = KERNEL_BUDGET

    def encode_axes(self, model_data: ModelData, axes: Sequence[pd.DataFrame]) -> Matrix:
        """Encode `axes` side by side, which is valid because the encoding is column-wise."""
        positions = np.arange(max(map(len, axes)))
        padded = [axis.take(positions.clip(max=len(axis) - 1)).set_axis(positions) for axis in axes]
        return _encode_axis(model_data, pd.concat(padded, axis=1))

    def predict_permuted_rows(
        self,
        model_data: ModelData,
        group_indices: GroupIndices,
        row_indices: Integers,
        permutations: Integers,
    ) -> Iterator[Floats]:
        """Apply the link to the permuted rows' raw outputs."""
        class_count = len(model_data.model.classes)
        groups = np.array(group_indices)
        for raw_outputs in self._compute_permuted_outputs(groups, row_indices, permutations):
            yield to_output_matrix(self.link.to_prediction(raw_outputs), class_count)

    def get_permutation_budget(self, model_data: ModelData) -> int:
        """Divide the budget between the classes, because all margins are in memory at once."""
        return self.budget.max_permuted_predictions // max(1, len(model_data.model.classes) - 1)

    def _build_grid_predictor(
        self, model_data: ModelData, axes: Sequence[pd.DataFrame], encoded_axis: Matrix | None
    ) -> GridPredictor:
        if encoded_axis is None:
            encoded_axis = _encode_axis(model_data, axes[0])
        first = encoded_axis[: len(axes[0])]
        second = _encode_axis(model_data, axes[1]) if axes[1].size else first[:1]
        return self._build_kernel_predictor(model_data, axes, (first, second))

    @abstractmethod
    def _build_kernel_predictor(
        self, model_data: ModelData, axes: Sequence[pd.DataFrame], encoded_axes: Sequence[Matrix]
    ) -> GridPredictor:
        """Return the thread-safe grid predictor for two `axes` and their encodings."""

    @abstractmethod
    def _compute_permuted_outputs(
        self, group_indices: Integers, row_indices: Integers, permutations: Integers
    ) -> Iterator[Floats]:
        """Yield raw outputs in the order of `predict_permuted_rows`."""


def get_raw_output_index(model_data: ModelData, output_index: int) -> int:
    """Return the index of the raw output that determines the output at `output_index`."""
    return 0 if model_data.model.task == "binary" else output_index


def _encode_axis(model_data: ModelData, axis: pd.DataFrame) -> Matrix:
    return model_data.model.encode(build_grid_rows(model_data.rows, axis))
