"""The backend for sums of decision trees, which runs the compiled kernels of `trees`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from explainers.backends.base import (
    COARSE_PROBABILITY_CLIP,
    AttributionConfig,
    GridPredictor,
    TreeStructure,
    get_axis_features,
)
from explainers.backends.provenance import Method, Provenance
from explainers.backends.results import AttributionArray
from explainers.backends.structural import KernelBackend, get_raw_output_index
from explainers.core.feature_groups import GroupIndices
from explainers.core.model_data import ModelData, cached_by_background
from explainers.models.custom_links import AffineLink
from explainers.trees import pair_variances, shapley
from explainers.trees.ensemble import LEAF
from explainers.trees.forest import NO_INDEX, CompiledForest, Forest
from explainers.trees.grid_prediction import (
    CodeGrid,
    predict_forest_margins,
    predict_forest_on_grid,
)
from explainers.trees.permutation import compute_permutation_deltas
from explainers.utils.array_types import Floats, Integers, Matrix
from explainers.utils.i18n import translate
from explainers.utils.threads import make_balanced_slices, run_blocks

_PERMUTED_ROWS_PER_BLOCK = 500
_BATCHES_FOR_PAIR_RANKING = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeBackend(KernelBackend):
    """Holds the compiled `forests` and the rows' bin `codes` (tested_column_count, row_count)."""

    name: ClassVar[str] = "tree"
    grid_method: ClassVar[Method] = "tree"

    forests: CompiledForest
    codes: Integers

    @property
    def tree_structure(self) -> TreeStructure:
        """The compiled trees and the binned rows."""
        return TreeStructure(self.forests, self.codes, self.link)

    def bind_new_rows(self, model_data: ModelData) -> Self:
        """Encode and bin the new rows."""
        codes = self.forests.bin_mapper.transform(model_data.model.encode(model_data.rows))
        return replace(self, codes=codes, background=self)

    def format_description(self, method_label: str) -> str:
        """State that the trees are used."""
        return translate(
            "Read straight from the model's trees, and checked against its own predictions."
        )

    def compute_raw_outputs(self, encoded: Matrix) -> Floats:
        """Bin the rows and sum their leaf values."""
        return self._sum_leaf_values(self.forests.bin_mapper.transform(encoded))

    def rescale_margins(self, affine: AffineLink) -> Self:
        """Rescale the leaf values and biases."""
        outputs = tuple(
            forest._replace(
                values=affine.slope * forest.values, bias=affine.slope * forest.bias + affine.offset
            )
            for forest in self.forests.outputs
        )
        return replace(self, link=affine.link, forests=replace(self.forests, outputs=outputs))

    def compute_attributions(
        self,
        model_data: ModelData,
        group_indices: GroupIndices,
        output_index: int,
        row_indices: Integers | slice,
        config: AttributionConfig,
    ) -> AttributionArray:
        """Return interventional Tree SHAP values; very deep trees use a background sample."""
        forest, shap_state, provenance = self._get_prepared_forest(
            model_data, group_indices, output_index
        )
        codes = np.ascontiguousarray(self.codes[:, row_indices])
        background_codes = (self.background or self).codes
        values, baseline, errors = shapley.compute_tree_shap(
            forest, shap_state, background_codes, codes
        )
        return AttributionArray(
            values.T, baseline, provenance, None if errors is None else errors.T
        )

    def has_slow_attributions(
        self, model_data: ModelData, group_indices: GroupIndices, output_index: int
    ) -> bool:
        """Return whether each row needs many tree traversals."""
        return self._get_prepared_forest(model_data, group_indices, output_index).shap_state.is_slow

    def compute_native_importances(self, model_data: ModelData) -> Floats | None:
        """Sum the library's importances over each feature's encoded columns."""
        importances = model_data.model.adapter.get_native_importances()
        if importances is None:
            return None
        tested_columns = self.forests.bin_mapper.column_indices
        features = self.source_feature_indices[tested_columns]
        feature_count = model_data.rows.shape[1]
        return np.bincount(features, importances[tested_columns], feature_count).astype(float)

    def compute_exact_pair_variances(
        self, model_data: ModelData, output_index: int
    ) -> pair_variances.InteractionVariances | None:
        """Compute the variances from lookup tables, unless a tree is too deep to have them."""
        forest = self.forests.outputs[get_raw_output_index(model_data, output_index)]
        partition = shapley.partition_trees(forest, len(model_data.rows))
        if len(partition.traversed_roots) > 0:
            return None
        batches = partition.batches
        if self.uses_clipped_log_odds(model_data):
            batches = batches[:_BATCHES_FOR_PAIR_RANKING]
        return pair_variances.compute_interaction_variances(
            forest, batches, self.codes, model_data.weights
        )

    def _get_probability_clip(self, model_data: ModelData) -> float:
        return COARSE_PROBABILITY_CLIP

    def _get_prepared_forest(
        self, model_data: ModelData, group_indices: GroupIndices, output_index: int
    ) -> "_PreparedForest":
        raw_index = get_raw_output_index(model_data, output_index)
        return _prepare_forest(model_data, self.background or self, group_indices, raw_index)

    def _sum_leaf_values(self, codes: Integers) -> Floats:
        return np.column_stack(
            [predict_forest_margins(forest, codes) for forest in self.forests.outputs]
        )

    def _build_kernel_predictor(
        self, model_data: ModelData, axes: Sequence[pd.DataFrame], encoded_axes: Sequence[Matrix]
    ) -> GridPredictor:
        axis_by_feature = np.full(model_data.rows.shape[1], NO_INDEX)
        for axis_index, axis in enumerate(axes):
            axis_by_feature[get_axis_features(model_data, axis)] = axis_index
        first_codes, second_codes = map(self.forests.bin_mapper.transform, encoded_axes)
        grid = CodeGrid(axis_by_feature, (first_codes, second_codes))

        def predict(row_indices: Integers) -> Floats:
            codes = self.codes.take(row_indices, axis=1)
            outputs = [
                predict_forest_on_grid(forest, codes, grid)[..., None]
                for forest in self.forests.outputs
            ]
            return outputs[0] if len(outputs) == 1 else np.concatenate(outputs, axis=-1)

        return predict

    def _compute_permuted_outputs(
        self, group_indices: Integers, row_indices: Integers, permutations: Integers
    ) -> Iterator[Floats]:
        codes = self.codes.take(row_indices, axis=1)
        codes_by_row = np.ascontiguousarray(codes.T)

        def compute_deltas(block: slice) -> Floats:
            source_codes = codes_by_row.take(permutations.T[block], axis=0)
            deltas_by_output = [
                compute_permutation_deltas(forest, group_indices, codes_by_row[block], source_codes)
                for forest in self.forests.outputs
            ]
            return np.stack(deltas_by_output, axis=-1)

        outputs = self._sum_leaf_values(codes)
        blocks = make_balanced_slices(len(row_indices), _PERMUTED_ROWS_PER_BLOCK)
        deltas = np.concatenate(run_blocks(compute_deltas, blocks))
        yield outputs
        for group, permutation_index in np.ndindex(deltas.shape[1:3]):
            yield outputs + deltas[:, group, permutation_index]


class _PreparedForest(NamedTuple):
    forest: Forest
    shap_state: shapley.TreeShapState
    provenance: Provenance


@cached_by_background
def _prepare_forest(
    model_data: ModelData, background: TreeBackend, group_indices: GroupIndices, raw_index: int
) -> _PreparedForest:
    """Build the lookup tables and background samples of one raw output."""
    row_count = len(model_data.rows)
    forest = _assign_splits_to_groups(background.forests.outputs[raw_index], group_indices)
    shap_state = shapley.prepare_tree_shap(forest, background.codes, model_data.weights)
    uses_all_rows = shap_state.rows_per_tree == row_count and model_data.weights is None
    if shap_state.sampled_traversal is None or uses_all_rows:
        return _PreparedForest(forest, shap_state, Provenance("tree", True, row_count))
    provenance = Provenance(
        "tree", False, shap_state.sampled_traversal.distinct_row_count, shapley.TRAVERSAL_SEED
    )
    return _PreparedForest(forest, shap_state, provenance)


def _assign_splits_to_groups(forest: Forest, group_indices: GroupIndices) -> Forest:
    """Return `forest` with each split's player changed from its feature to that feature's group."""
    group_count = max(group_indices) + 1
    if group_count == len(group_indices):
        return forest
    nodes = forest.nodes.copy()
    is_split = nodes["right"] != LEAF
    nodes["player"][is_split] = np.take(group_indices, nodes["player"][is_split])
    return forest._replace(nodes=nodes, player_count=group_count)
