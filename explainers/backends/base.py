"""The backend interface, with default implementations that only call the model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from scipy import special

from explainers.backends.budgets import MODEL_CALL_BUDGET, Budget
from explainers.backends.hybrid_rows import (
    HybridPredictor,
    build_encoded_masker,
    build_grid_rows,
    densify_if_narrow,
    limit_batch_size,
)
from explainers.backends.provenance import Method, Provenance
from explainers.backends.results import AttributionArray, GridPredictions
from explainers.backends.sampling import SEED
from explainers.core.feature_groups import GroupIndices
from explainers.core.model_data import ModelData, build_hybrid_rows, get_model_outputs
from explainers.core.settings import MethodName
from explainers.models.custom_links import AnyLink
from explainers.models.links import Link
from explainers.models.model import Model
from explainers.models.structure import LinearCoefficients
from explainers.trees.forest import CompiledForest
from explainers.trees.pair_variances import InteractionVariances
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers, Matrix
from explainers.utils.i18n import translate
from explainers.utils.threads import make_slices, run_blocks
from explainers.utils.weights import compute_mean, compute_variance

Result = TypeVar("Result")
BaselineKind = Literal["mean", "median"]
GridPredictor = Callable[[Integers], Floats]  # row indices -> `GridPredictions.margins`

COARSE_PROBABILITY_CLIP = 0.01  # for models that can predict a probability of exactly 0

_FINE_PROBABILITY_CLIP = 1e-6
_MAX_ROWS_PER_BLOCK = 2500
_CELLS_PER_BLOCK = 2_000_000


class AttributionConfig(NamedTuple):
    """The attribution method, and the baseline row of Integrated Gradients."""

    method: MethodName = "shapley"
    baseline_kind: BaselineKind = "mean"


class TreeStructure(NamedTuple):
    """Compiled trees that reproduce the model, and its rows as bin `codes` (column, row)."""

    forests: CompiledForest
    codes: Integers
    link: AnyLink
    offsets: Floats | None = None  # by row: the exposure's term, which is added to the trees' sum


class LinearStructure(NamedTuple):
    """Coefficients that reproduce the model, and its `encoded` rows (row, encoded column)."""

    coefficients: LinearCoefficients
    encoded: Matrix
    source_feature_indices: Integers


@dataclass(frozen=True, eq=False, kw_only=True)
class Backend(ABC):
    """Computes attributions and predictions of modified rows for one model and one table.

    A backend is cached and must not keep its table alive, so each method takes the `model_data`
    for which it was selected. A *margin* is a model output before `link`; attributions are
    additive on that scale. `output_index` is a class index, or 0 for a regression.

    Attributes:
        name: Identifies the backend, in cache keys too.
        calls_model: Whether modified rows are scored by calling the model.
        budget: The sample sizes that this backend's cost per prediction allows.
        link: Maps margins to predictions.
        fallback_reason: Why the model has no exact, fast backend. None if this is one.
        source_feature_indices: For each encoded column, the feature that it encodes. None if
            hybrid rows have to pass through the model's preprocessing.
        background: For out-of-sample rows, the backend of the background table.
    """

    name: ClassVar[str]
    calls_model: ClassVar[bool] = True
    budget: ClassVar[Budget] = MODEL_CALL_BUDGET
    grid_method: ClassVar[Method] = "batched"

    link: AnyLink = Link.IDENTITY
    fallback_reason: str | None = None
    source_feature_indices: Integers | None = None
    background: Self | None = None

    @property
    def fingerprint(self) -> str:
        """The cache key of this backend, which is unique together with that of its model data."""
        return self.name

    @property
    def tree_structure(self) -> TreeStructure | None:
        """The model's trees, if it is a sum of trees."""
        return None

    @property
    def linear_structure(self) -> LinearStructure | None:
        """The model's coefficients, if it is linear in its encoded columns."""
        return None

    def bind_new_rows(self, model_data: ModelData) -> Self:
        """Return the backend for out-of-sample `model_data`, with this one as its background."""
        return self

    def format_description(self, method_label: str) -> str:
        """Return a sentence on how the model is explained. `method_label` names the method."""
        return translate(
            "The general method, which asks the model many times and is slower. {why}",
            why=self.fallback_reason or "",
        )

    # Attributions

    @abstractmethod
    def compute_attributions(
        self,
        model_data: ModelData,
        group_indices: GroupIndices,
        output_index: int,
        row_indices: Integers | slice,
        config: AttributionConfig,
    ) -> AttributionArray:
        """Return the attributions of the rows at `row_indices`, on the margin scale.

        A row's values must not depend on which other rows are requested. For a binary classifier
        `output_index` is 1. `config.method` is one for which `supports_method` is true.
        """

    @property
    def default_method(self) -> MethodName:
        """The attribution method that is used unless another supported one is requested."""
        return "shapley"

    def supports_method(self, model_data: ModelData, method: MethodName) -> bool:
        """Return whether `compute_attributions` implements `method` for this model."""
        return method == "shapley"

    def has_slow_attributions(
        self, model_data: ModelData, group_indices: GroupIndices, output_index: int
    ) -> bool:
        """Return whether a row costs so much that interactive views should start from a sample."""
        return self.calls_model

    def compute_native_importances(self, model_data: ModelData) -> Floats | None:
        """Return the model's built-in importance of each feature, unnormalized, or None."""
        return None

    # Predictions of modified rows

    def predict_margins(self, model_data: ModelData, rows: pd.DataFrame) -> Floats:
        """Return the margins of any `rows`, of shape (row_count, output_count)."""
        return model_data.model.predict(rows)

    def predict_on_grid(
        self,
        model_data: ModelData,
        row_indices: Integers,
        axes: Sequence[pd.DataFrame],
        reduce_block: Callable[[GridPredictions], Result],
        encoded_axis: Matrix | None = None,
    ) -> list[Result]:
        """Predict each row at every point of a grid, and reduce the predictions block by block.

        Args:
            model_data: The model and its rows.
            row_indices: The rows to modify.
            axes: One or two frames, with a row per grid point and a column per feature to set.
            reduce_block: Called with each block of rows, possibly on several threads at once.
            encoded_axis: The result of `encode_axes` for axes that include `axes[0]`, if known.

        Returns:
            The results of `reduce_block`, in row order.
        """
        both_axes = [*axes, pd.DataFrame(index=[0])][:2]
        predict = self._build_grid_predictor(model_data, both_axes, encoded_axis)
        is_binary = model_data.model.task == "binary"

        def process_block(block: slice) -> Result:
            margins = predict(row_indices[block])
            return reduce_block(GridPredictions(block, margins, self.link, is_binary))

        cells_per_row = len(both_axes[0]) * len(both_axes[1])
        if self.calls_model:
            cells_per_row *= model_data.rows.shape[1]
        rows_per_block = max(1, min(_MAX_ROWS_PER_BLOCK, _CELLS_PER_BLOCK // cells_per_row))
        blocks = make_slices(len(row_indices), rows_per_block)
        if not self.calls_model:
            return run_blocks(process_block, blocks)
        results = []
        for block in blocks:  # sequential, because the model may not be thread-safe
            results.append(process_block(block))
            progress.report_fraction(block.stop / len(row_indices))
        return results

    def encode_axes(self, model_data: ModelData, axes: Sequence[pd.DataFrame]) -> Matrix | None:
        """Encode `axes` of distinct features in one call, for reuse by `predict_on_grid`.

        Row i of the result holds point i of every axis, or its last point. The result is None if
        this backend has no use for it.
        """
        return None

    def build_grid_provenance(
        self, model_data: ModelData, used_row_count: int, row_indices: Integers | None
    ) -> Provenance:
        """Describe a mean over `used_row_count` of the rows at `row_indices` (None for all)."""
        is_exact = used_row_count == len(model_data.rows if row_indices is None else row_indices)
        seed = None if is_exact else SEED
        return Provenance(
            self.grid_method, is_exact, used_row_count, seed, why_general=self.fallback_reason
        )

    def predict_permuted_rows(
        self,
        model_data: ModelData,
        group_indices: GroupIndices,
        row_indices: Integers,
        permutations: Integers,
    ) -> Iterator[Floats]:
        """Yield the rows' predictions unchanged, then for each group under each permutation.

        Args:
            model_data: The model and its rows.
            group_indices: The features of one group are permuted together.
            row_indices: The rows to predict.
            permutations: Orders of those rows, of shape (permutation_count, row_count).

        Yields:
            Arrays of shape (row_count, output_count), in the unit of `predict`.
        """
        model = model_data.model
        pool = model_data.rows.take(row_indices)
        predict = self._build_hybrid_predictor(model, pool, model.predict_encoded)
        feature_count = len(group_indices)
        group_count = max(group_indices) + 1
        identity = np.arange(len(row_indices))[:, None]
        yield predict(identity.repeat(feature_count, axis=1))
        for group in range(group_count):
            sources = np.where(np.equal(group_indices, group), permutations[:, :, None], identity)
            yield from np.split(predict(sources.reshape(-1, feature_count)), len(permutations))
            progress.report_fraction((group + 1) / group_count)

    def get_permutation_budget(self, model_data: ModelData) -> int:
        """Return the most predictions to request from one call of `predict_permuted_rows`."""
        return self.budget.max_permuted_predictions

    # Interactions

    def compute_exact_pair_variances(
        self, model_data: ModelData, output_index: int
    ) -> InteractionVariances | None:
        """Return the H-statistic's variances over all rows and pairs, if they have a closed form.

        They are on the margin scale. Where `uses_clipped_log_odds`, they only rank the pairs.
        """
        return None

    def compute_pair_variances(
        self, model_data: ModelData, output_index: int, pairs: Integers, row_indices: Integers
    ) -> InteractionVariances:
        """Return the H-statistic's variances on the interaction scale, from a row sample.

        Args:
            model_data: The model and its rows.
            output_index: The output to measure.
            pairs: Feature indices, of shape (pair_count, 2).
            row_indices: The sample. Each partial dependence costs its squared length.
        """
        features = np.unique(pairs).tolist() or [0]
        step_count = len(features) + len(pairs)
        weights = model_data.get_weights(row_indices)
        dependences = {}
        versus_rest = np.full(model_data.rows.shape[1], np.nan)
        for step, feature in enumerate(features, 1):
            swapped = self.predict_swapped_rows(model_data, output_index, [feature], row_indices)
            outputs = swapped.diagonal()
            dependences[feature] = compute_mean(swapped, weights)
            residuals = outputs - dependences[feature] - compute_mean(swapped, weights, axis=1)
            versus_rest[feature] = compute_variance(residuals, weights)
            progress.report_fraction(step / step_count)
        interaction_variances = np.empty(len(pairs))
        joint_variances = np.empty(len(pairs))
        for index, pair in enumerate(pairs.tolist()):
            swapped = self.predict_swapped_rows(model_data, output_index, pair, row_indices)
            joint = compute_mean(swapped, weights)
            interaction = joint - dependences[pair[0]] - dependences[pair[1]]
            interaction_variances[index] = compute_variance(interaction, weights)
            joint_variances[index] = compute_variance(joint, weights)
            progress.report_fraction((len(features) + index + 1) / step_count)
        output_variance = float(compute_variance(outputs, weights))
        return InteractionVariances(
            output_variance, versus_rest, pairs, interaction_variances, joint_variances
        )

    def predict_swapped_rows(
        self, model_data: ModelData, output_index: int, features: list[int], row_indices: Integers
    ) -> Floats:
        """Return at [i, s] the interaction-scale output of row i with `features` from row s."""
        axis = model_data.rows.iloc[row_indices, features]

        def convert_block(block: GridPredictions) -> Floats:
            return self.convert_to_interaction_scale(model_data, block, output_index)

        with progress.use_callback(lambda _: None):
            blocks = self.predict_on_grid(model_data, row_indices, [axis], convert_block)
        return np.vstack(blocks)[:, :, 0]

    def uses_clipped_log_odds(self, model_data: ModelData) -> bool:
        """Return whether the margins are probabilities, whose bounds create false interactions."""
        return bool(model_data.model.classes) and self.link is Link.IDENTITY

    def get_interaction_scale(self, model_data: ModelData) -> str:
        """Return the name of the scale on which interactions are measured."""
        return "clipped log-odds" if self.uses_clipped_log_odds(model_data) else self.link.value

    def convert_to_interaction_scale(
        self, model_data: ModelData, block: GridPredictions, output_index: int
    ) -> Floats:
        """Return one output of `block` as margins, or as clipped log-odds of probabilities."""
        margins = block.get_margins(output_index)
        if not self.uses_clipped_log_odds(model_data):
            return margins
        clip = self._get_probability_clip(model_data)
        return np.asarray(special.logit(margins.clip(clip, 1 - clip)))

    # Hooks for subclasses

    def _get_probability_clip(self, model_data: ModelData) -> float:
        has_zero = get_model_outputs(model_data).min() == 0
        return COARSE_PROBABILITY_CLIP if has_zero else _FINE_PROBABILITY_CLIP

    def _predict_encoded_margins(self, model: Model, encoded: Matrix) -> Floats:
        """Return the margins of `encoded` rows, of shape (row_count, output_count)."""
        return model.predict_encoded(encoded)

    def build_margin_predictor(self, model: Model, pool: pd.DataFrame) -> HybridPredictor:
        """Return a function from `source_row_indices` into `pool` to the hybrid rows' margins."""
        return self._build_hybrid_predictor(
            model, pool, lambda encoded: self._predict_encoded_margins(model, encoded)
        )

    def _build_hybrid_predictor(
        self, model: Model, pool: pd.DataFrame, predict_encoded: Callable[[Matrix], Floats]
    ) -> HybridPredictor:
        """Encode `pool` once if the encoding is column-wise; otherwise call `model.predict`."""
        if self.source_feature_indices is None:
            cells_per_row = pool.memory_usage(deep=True).sum() / 8 / len(pool)
            return limit_batch_size(
                lambda sources: model.predict(build_hybrid_rows(pool, sources)), cells_per_row
            )
        encoded = densify_if_narrow(model.encode(pool))
        masker = build_encoded_masker(encoded, self.source_feature_indices)
        return limit_batch_size(
            lambda sources: predict_encoded(masker(sources)), encoded.size / len(pool)
        )

    def _build_grid_predictor(
        self, model_data: ModelData, axes: Sequence[pd.DataFrame], encoded_axis: Matrix | None
    ) -> GridPredictor:
        """Return the predictor for exactly two `axes`. The second may set no feature."""
        points = pd.concat(
            [build_grid_rows(model_data.rows, axis) for axis in axes], ignore_index=True
        )
        first_length, second_length = map(len, axes)
        first_features, second_features = (get_axis_features(model_data, axis) for axis in axes)
        feature_count = model_data.rows.shape[1]

        def predict(row_indices: Integers) -> Floats:
            pool = pd.concat([points, model_data.rows.take(row_indices)], ignore_index=True)
            shape = (len(row_indices), first_length, second_length)
            sources = np.empty((*shape, feature_count), np.int64)
            sources[...] = np.arange(len(points), len(pool))[:, None, None, None]
            sources[..., first_features] = np.arange(first_length)[:, None, None]
            sources[..., second_features] = np.arange(first_length, len(points))[:, None]
            predict_hybrids = self.build_margin_predictor(model_data.model, pool)
            return predict_hybrids(sources.reshape(-1, feature_count)).reshape(*shape, -1)

        return predict


def get_axis_features(model_data: ModelData, axis: pd.DataFrame) -> Integers:
    """Return the indices of the features that a grid `axis` sets."""
    return np.asarray(model_data.rows.columns.get_indexer(axis.columns))
