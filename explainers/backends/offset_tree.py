"""The backend for a sum of trees plus an offset, the log of an exposure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from explainers.backends.base import (
    AttributionConfig,
    GridPredictor,
    TreeStructure,
    get_axis_features,
)
from explainers.backends.results import AttributionArray
from explainers.backends.tree import TreeBackend
from explainers.core.feature_groups import GroupIndices
from explainers.core.model_data import ModelData
from explainers.models.exposure import get_offsets
from explainers.trees.pair_variances import InteractionVariances
from explainers.utils.array_types import Floats, Integers, Matrix
from explainers.utils.weights import compute_mean, compute_variance


@dataclass(frozen=True, eq=False, kw_only=True)
class OffsetTreeBackend(TreeBackend):
    """Adds each row's `offsets`, which depend on the feature at `exposure_index` alone."""

    offsets: Floats
    exposure_index: int

    @property
    def tree_structure(self) -> TreeStructure:
        """The compiled trees, the binned rows and their offsets."""
        return super().tree_structure._replace(offsets=self.offsets)

    def bind_new_rows(self, model_data: ModelData) -> Self:
        """Encode and bin the new rows."""
        encoded = model_data.model.encode(model_data.rows)
        codes = self.forests.bin_mapper.transform(encoded)
        return replace(self, codes=codes, offsets=get_offsets(encoded), background=self)

    def compute_raw_outputs(self, encoded: Matrix) -> Floats:
        """Add the offsets to the sums of leaf values."""
        return super().compute_raw_outputs(encoded) + get_offsets(encoded)[:, None]

    def compute_attributions(
        self,
        model_data: ModelData,
        group_indices: GroupIndices,
        output_index: int,
        row_indices: Integers | slice,
        config: AttributionConfig,
    ) -> AttributionArray:
        """Add the offset minus its background mean, the Shapley value of an additive term."""
        result = super().compute_attributions(
            model_data, group_indices, output_index, row_indices, config
        )
        mean = float(compute_mean((self.background or self).offsets, model_data.background.weights))
        values = result.values.copy()
        values[:, group_indices[self.exposure_index]] += self.offsets[row_indices] - mean
        return replace(result, values=values, baseline=result.baseline + mean)

    def compute_exact_pair_variances(
        self, model_data: ModelData, output_index: int
    ) -> InteractionVariances | None:
        """Add the offset to the output. None if it is also part of a pair's joint dependence."""
        variances = super().compute_exact_pair_variances(model_data, output_index)
        if variances is None or self.exposure_index in variances.pairs:
            return None
        margins = self._sum_leaf_values(self.codes)[:, 0] + self.offsets
        return variances._replace(output=float(compute_variance(margins, model_data.weights)))

    def _build_kernel_predictor(
        self, model_data: ModelData, axes: Sequence[pd.DataFrame], encoded_axes: Sequence[Matrix]
    ) -> GridPredictor:
        predict = super()._build_kernel_predictor(model_data, axes, encoded_axes)
        for axis, encoded, shape in zip(axes, encoded_axes, [(-1, 1, 1), (-1, 1)], strict=True):
            if self.exposure_index in get_axis_features(model_data, axis):
                grid_offsets = get_offsets(encoded).reshape(shape)
                break
        else:
            return lambda indices: predict(indices) + self.offsets[indices, None, None, None]
        return lambda indices: predict(indices) + grid_offsets

    def _compute_permuted_outputs(
        self, group_indices: Integers, row_indices: Integers, permutations: Integers
    ) -> Iterator[Floats]:
        offsets = self.offsets[row_indices, None]
        outputs = super()._compute_permuted_outputs(group_indices, row_indices, permutations)
        yield next(outputs) + offsets
        for index, tree_outputs in enumerate(outputs):
            group, permutation_index = np.divmod(index, len(permutations))
            is_permuted = group == group_indices[self.exposure_index]
            yield tree_outputs + (
                offsets[permutations[permutation_index]] if is_permuted else offsets
            )
