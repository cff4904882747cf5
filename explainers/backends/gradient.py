"""The backend for neural networks, which adds Integrated Gradients and shap's Deep explainer.

Both attribute to encoded columns, which are then summed by group; neither gives Shapley values.
A row's convergence delta is recorded and then redistributed, so that its attributions add up.
"""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self, cast

import numpy as np

from explainers.backends.base import AttributionConfig, BaselineKind
from explainers.backends.model_agnostic import ModelAgnosticBackend
from explainers.backends.provenance import Provenance
from explainers.backends.results import AttributionArray
from explainers.backends.sampling import SEED, sample_background_rows, subsample_indices
from explainers.backends.structural import StructuralBackend, get_raw_output_index
from explainers.core.feature_groups import GroupIndices
from explainers.core.model_data import ModelData, cached_by_background
from explainers.core.settings import MethodName
from explainers.models.custom_links import AffineLink
from explainers.models.networks import Network
from explainers.models.prediction_errors import is_allocation_failure
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers, Matrix, compute_column_means, to_dense
from explainers.utils.i18n import translate
from explainers.utils.threads import make_slices
from explainers.utils.weights import Weights, compute_median

if TYPE_CHECKING:
    from explainers.models.adapters.torch_network import TorchNetwork

CONVERGENCE_TOLERANCE = 1e-3  # relative to the sum of a row's absolute attributions

_STEP_COUNTS = (20, 50, 100, 200, 400, 800, 1600)
_CELLS_PER_BLOCK = 400_000
_RELATIVE_NOISE_FLOOR = 1e-3  # of the output: smaller attribution sums are float32 noise
_DEEP_BACKGROUND_SIZE = 100
_DEEP_VALIDATION_ROWS = 4
_DEEP_ROWS_PER_BLOCK = 50
_MAX_DEEP_COLUMNS = 5000  # the Deep explainer's background is dense

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, kw_only=True)
class GradientBackend(StructuralBackend, ModelAgnosticBackend):
    """Holds the `network` and the `encoded` rows. A margin is `slope * network output + offset`."""

    name: ClassVar[str] = "network"

    network: Network
    encoded: Matrix
    slope: float = 1.0
    offset: float = 0.0

    @property
    def default_method(self) -> MethodName:
        """Integrated Gradients, which needs far fewer predictions than Shapley values."""
        return "integrated_gradients"

    def supports_method(self, model_data: ModelData, method: MethodName) -> bool:
        """Support every method, but the Deep explainer only if its attributions add up."""
        return method != "deep" or _supports_deep_explainer(model_data, self.background or self)

    def bind_new_rows(self, model_data: ModelData) -> Self:
        """Encode the new rows."""
        return replace(self, encoded=model_data.model.encode(model_data.rows), background=self)

    def format_description(self, method_label: str) -> str:
        """Name the attribution method in use."""
        return translate(
            "A neural network, checked against its own predictions. Chosen method: {method}.",
            method=method_label,
        )

    def compute_raw_outputs(self, encoded: Matrix) -> Floats:
        """Run the network's forward pass."""
        return self.slope * self.network.compute_margins(encoded) + self.offset

    def compute_table_margins(self, model_data: ModelData) -> Floats:
        """Run the network on the encoded rows."""
        return self._predict_encoded_margins(model_data.model, self.encoded)

    def rescale_margins(self, affine: AffineLink) -> Self:
        """Set `slope` and `offset`."""
        return replace(self, link=affine.link, slope=affine.slope, offset=affine.offset)

    def compute_attributions(
        self,
        model_data: ModelData,
        group_indices: GroupIndices,
        output_index: int,
        row_indices: Integers | slice,
        config: AttributionConfig,
    ) -> AttributionArray:
        """Return attributions by `config.method`."""
        if config.method == "shapley":
            return super().compute_attributions(
                model_data, group_indices, output_index, row_indices, config
            )
        raw_index = get_raw_output_index(model_data, output_index)
        encoded = self.encoded[row_indices]
        if config.method == "deep":
            return self._compute_deep_attributions(
                encoded, group_indices, raw_index, model_data.background.weights
            )
        return self._compute_integrated_gradients(
            model_data, encoded, group_indices, raw_index, config.baseline_kind
        )

    def _compute_integrated_gradients(
        self,
        model_data: ModelData,
        encoded: Matrix,
        group_indices: GroupIndices,
        raw_index: int,
        baseline_kind: BaselineKind,
    ) -> AttributionArray:
        """Raise each row's step count until its convergence delta is within the tolerance."""
        row_count = encoded.shape[0]
        baseline_row = _compute_baseline_row(model_data, self.background or self, baseline_kind)
        baseline = float(self.compute_raw_outputs(baseline_row[None])[0, raw_index])
        outputs = self.compute_raw_outputs(encoded)[:, raw_index]
        column_groups = np.take(group_indices, self.source_feature_indices)
        values = np.zeros((row_count, max(group_indices) + 1))
        max_step_count = _STEP_COUNTS[0]
        unconverged = np.arange(row_count)
        for step_count in _STEP_COUNTS:
            rows_per_block = max(
                1, _CELLS_PER_BLOCK // (step_count * self.network.floats_per_gradient)
            )
            for block in make_slices(len(unconverged), rows_per_block):
                indices = unconverged[block]
                block_values = self.network.compute_integrated_gradients(
                    encoded[indices], baseline_row, column_groups, raw_index, step_count
                )
                values[indices, : column_groups.max() + 1] = self.slope * block_values
                max_step_count = step_count
            deltas = _compute_convergence_deltas(
                values[unconverged], baseline, outputs[unconverged]
            )
            unconverged = unconverged[deltas > CONVERGENCE_TOLERANCE]
            progress.report_fraction(1 - len(unconverged) / max(1, row_count))
        provenance = Provenance(
            "integrated gradients",
            exact=False,
            background_size=len(model_data.background.rows),
            start=baseline_kind,
            steps=max_step_count,
        )
        return _enforce_completeness(values, baseline, outputs, provenance)

    def _compute_deep_attributions(
        self, encoded: Matrix, group_indices: GroupIndices, raw_index: int, weights: Weights
    ) -> AttributionArray:
        """Average DeepLIFT attributions over a seeded sample of background rows."""
        table = (self.background or self).encoded
        background = table[sample_background_rows(table.shape[0], _DEEP_BACKGROUND_SIZE, weights)]
        column_groups = np.take(group_indices, self.source_feature_indices)
        explain = cast("TorchNetwork", self.network).build_deep_explainer(background, column_groups)
        values = np.zeros((encoded.shape[0], max(group_indices) + 1))
        for block in make_slices(len(values), _DEEP_ROWS_PER_BLOCK):
            block_values = explain(encoded[block])[:, :, raw_index]
            values[block, : column_groups.max() + 1] = self.slope * block_values
            progress.report_fraction(block.stop / len(values))
        baseline = float(self.compute_raw_outputs(background)[:, raw_index].mean())
        outputs = self.compute_raw_outputs(encoded)[:, raw_index]
        provenance = Provenance("deep", False, background.shape[0], SEED)
        return _enforce_completeness(values, baseline, outputs, provenance)


@cached_by_background
def _supports_deep_explainer(model_data: ModelData, background: GradientBackend) -> bool:
    """Return whether the Deep explainer converges. It only sees activations that are modules."""
    is_too_wide = len(background.source_feature_indices) > _MAX_DEEP_COLUMNS
    if is_too_wide or not hasattr(background.network, "build_deep_explainer"):
        return False
    row_indices = subsample_indices(np.arange(len(model_data.rows)), _DEEP_VALIDATION_ROWS)
    group_indices = tuple(range(model_data.rows.shape[1]))
    try:
        result = background.compute_attributions(
            model_data, group_indices, 0, row_indices, AttributionConfig("deep")
        )
    except (RuntimeError, AssertionError, AttributeError) as error:  # an unsupported layer
        if is_allocation_failure(error):
            raise
        logger.info("The Deep explainer does not support this network: %s", error)
        return False
    return result.provenance.gap is not None and result.provenance.gap <= CONVERGENCE_TOLERANCE


@cached_by_background
def _compute_baseline_row(
    model_data: ModelData, background: GradientBackend, baseline_kind: BaselineKind
) -> Floats:
    """Return the mean or the median of each encoded column of the background."""
    encoded = background.encoded
    weights = model_data.weights
    if baseline_kind == "mean":
        return compute_column_means(encoded, weights)
    medians = np.zeros(encoded.shape[1])  # the median of a mostly zero column is zero
    dense_columns = np.flatnonzero(compute_column_means(encoded != 0, weights) >= 0.5)
    medians[dense_columns] = compute_median(to_dense(encoded[:, dense_columns]), weights)
    return medians


def _compute_convergence_deltas(values: Floats, baseline: float, outputs: Floats) -> Floats:
    """Return each row's completeness error, relative to the sum of its absolute `values`."""
    noise_floor = _RELATIVE_NOISE_FLOOR * np.maximum(np.abs(outputs), abs(baseline))
    magnitudes = np.maximum(np.abs(values).sum(axis=1), noise_floor + np.finfo(float).tiny)
    return np.abs(outputs - baseline - values.sum(axis=1)) / magnitudes


def _enforce_completeness(
    values: Floats, baseline: float, outputs: Floats, provenance: Provenance
) -> AttributionArray:
    """Distribute each row's completeness error in proportion to its absolute `values`."""
    max_delta = float(_compute_convergence_deltas(values, baseline, outputs).max(initial=0))
    magnitudes = np.abs(values)
    magnitudes[~magnitudes.any(axis=1)] = 1
    fractions = magnitudes / magnitudes.sum(axis=1, keepdims=True)
    residuals = outputs - baseline - values.sum(axis=1)
    completed = values + fractions * residuals[:, None]
    return AttributionArray(completed, baseline, replace(provenance, gap=max_delta))
