"""Select a model's backend. A fast backend must first reproduce the model's own predictions."""

import logging

import numpy as np

from explainers.backends.base import Backend, TreeStructure
from explainers.backends.budgets import Workload
from explainers.backends.gradient import GradientBackend
from explainers.backends.hybrid_rows import densify_if_narrow, sample_validation_rows
from explainers.backends.linear import LinearBackend
from explainers.backends.model_agnostic import ModelAgnosticBackend
from explainers.backends.offset_tree import OffsetTreeBackend
from explainers.backends.sampling import subsample_indices
from explainers.backends.source_features import find_source_features, is_columnwise_encoding
from explainers.backends.structural import StructuralBackend
from explainers.backends.tree import TreeBackend
from explainers.core.model_data import ModelData, build_hybrid_rows
from explainers.models.base import to_output_matrix
from explainers.models.custom_links import AnyLink, CustomLink, simplify_link
from explainers.models.exposure import ExposureModel, add_offset_coefficient, get_offsets
from explainers.models.model import Model
from explainers.models.networks import Network
from explainers.models.prediction_errors import UnscorableRowsError, is_allocation_failure
from explainers.models.structure import LinearCoefficients, ModelStructure
from explainers.models.transform_steps import has_combined_inputs
from explainers.trees.ensemble import UnsupportedTreesError
from explainers.trees.forest import compile_forest
from explainers.utils.array_types import Floats, Integers, Matrix
from explainers.utils.cache import cached
from explainers.utils.i18n import translate

_MAX_TERM_CODES = 200_000_000  # a tree backend stores one code per row and tested column
_RELATIVE_TOLERANCE = 2e-5  # of the largest prediction: float32 sums over thousands of trees

logger = logging.getLogger(__name__)


@cached
def select_backend(model_data: ModelData) -> Backend:
    """Return the fastest backend that reproduces the model on table rows and on hybrid rows.

    Only rejected rows or a failed validation cause a fallback to the model-agnostic backend, and
    each fallback is logged. Any other failure, such as a dead worker, propagates and is not cached.
    """
    if model_data.background_data:
        return select_backend(model_data.background_data).bind_new_rows(model_data)
    model = model_data.model
    if has_combined_inputs(model):  # a rare condition could pass the test on sampled rows below
        return _make_fallback_backend(_format_combined_columns_reason())
    source_row_indices = sample_validation_rows(model_data.rows)
    validation_rows = build_hybrid_rows(model_data.rows, source_row_indices)
    try:
        expected = model.predict(validation_rows)
        encoded = model.encode(model_data.rows)
        encoded_validation = model.encode(validation_rows)
        source_features = find_source_features(model_data, encoded)
    except UnscorableRowsError as error:
        logger.info("The model rejected a validation row: %s", error)
        return _make_fallback_backend(
            translate("The model's input cannot be read as plain numbers.")
        )
    if not is_columnwise_encoding(source_features, encoded, source_row_indices, encoded_validation):
        return _make_fallback_backend(_format_combined_columns_reason())

    try:
        structure = model.adapter.extract_structure()
        if structure and isinstance(model, ExposureModel):
            structure = add_offset_coefficient(structure)
        if structure is None:
            reason = _format_no_structure_reason()
            log_level = logging.INFO  # there was no fast backend to fall back from
        else:
            backend = _build_structural_backend(model_data, structure, source_features, encoded)
            return _validate_backend(backend, model, encoded_validation, expected)
    except UnsupportedTreesError as error:
        reason = str(error)
        log_level = logging.WARNING
    can_reuse_encoding = _can_predict_encoded_rows(model, encoded_validation, expected)
    return _make_fallback_backend(
        reason, source_features if can_reuse_encoding else None, log_level
    )


def get_output_link(model_data: ModelData, output_index: int) -> AnyLink:
    """Return the link from the margin of the output at `output_index` to its prediction."""
    link = select_backend(model_data).link
    return link.select_class(output_index) if model_data.model.task == "binary" else link


def require_tree_structure(model_data: ModelData) -> TreeStructure:
    """Return the model's trees. Raises `TypeError` if its backend has none."""
    backend = select_backend(model_data)
    if backend.tree_structure is None:
        raise TypeError(f"model_data must have a tree structure; its backend is {backend.name!r}.")
    return backend.tree_structure


def subsample_for_backend(
    model_data: ModelData, workload: Workload, row_indices: Integers | None = None
) -> Integers:
    """Return `row_indices` (None for all), subsampled to the backend's budget for `workload`."""
    if row_indices is None:
        row_indices = np.arange(len(model_data.rows))
    return subsample_indices(row_indices, select_backend(model_data).budget.max_rows[workload])


def _make_fallback_backend(
    reason: str, source_feature_indices: Integers | None = None, log_level: int = logging.WARNING
) -> ModelAgnosticBackend:
    logger.log(log_level, "Using the model-agnostic backend. %s", reason)
    return ModelAgnosticBackend(
        fallback_reason=reason, source_feature_indices=source_feature_indices
    )


def _format_combined_columns_reason() -> str:
    return translate("The preprocessing combines several columns into one.")


def _format_no_structure_reason() -> str:
    return translate("The model is neither linear nor a sum of trees.")


def _build_structural_backend(
    model_data: ModelData,
    structure: ModelStructure,
    source_feature_indices: Integers,
    encoded: Matrix,
) -> StructuralBackend:
    if isinstance(structure.margin_model, LinearCoefficients):
        return LinearBackend(
            link=structure.link,
            source_feature_indices=source_feature_indices,
            coefficients=structure.margin_model,
            encoded=encoded,
        )
    if isinstance(structure.margin_model, Network):
        return GradientBackend(
            link=structure.link,
            fallback_reason=_format_no_structure_reason(),
            source_feature_indices=source_feature_indices,
            network=structure.margin_model,
            encoded=encoded,
        )
    forests = compile_forest(
        structure.margin_model, source_feature_indices, len(model_data.rows.columns)
    )
    code_count = len(forests.bin_mapper.column_indices) * len(model_data.rows)
    if model_data.text_features and code_count > _MAX_TERM_CODES:
        raise UnsupportedTreesError(
            translate("The trees use too many terms to hold for every row.")
        )
    backend = TreeBackend(
        link=structure.link,
        source_feature_indices=source_feature_indices,
        forests=forests,
        codes=forests.bin_mapper.transform(encoded),
    )
    if not isinstance(model_data.model, ExposureModel):
        return backend
    return OffsetTreeBackend(
        **vars(backend),
        offsets=get_offsets(encoded),
        exposure_index=model_data.model.exposure_index,
    )


def _validate_backend(
    backend: StructuralBackend, model: Model, encoded: Matrix, expected: Floats
) -> StructuralBackend:
    """Return `backend`, with a custom link replaced by a standard one where they are equivalent.

    Raises:
        UnsupportedTreesError: The link is not invertible, or the backend's predictions for the
            `encoded` rows differ from `expected`.
    """
    if isinstance(backend.link, CustomLink):
        raw_outputs = backend.compute_raw_outputs(encoded)
        affine = simplify_link(backend.link, raw_outputs, is_probability=bool(model.classes))
        if affine is None:
            raise UnsupportedTreesError(translate("The wrapper's link is not strictly monotonic."))
        backend = backend.rescale_margins(affine)
    predictions = backend.link.to_prediction(backend.compute_raw_outputs(encoded))
    if not _are_predictions_close(to_output_matrix(predictions, len(model.classes)), expected):
        raise UnsupportedTreesError(
            translate("The model's trees or weights alone do not give its predictions.")
        )
    return backend


def _can_predict_encoded_rows(model: Model, encoded: Matrix, expected: Floats) -> bool:
    """Return whether the final estimator predicts `expected` from a plain `encoded` array."""
    try:
        return _are_predictions_close(model.predict_encoded(densify_if_narrow(encoded)), expected)
    except (UnscorableRowsError, RuntimeError) as error:  # the fallback gives the same values
        if is_allocation_failure(error):
            raise
        logger.info("Hybrid rows will pass through the preprocessing: %s", error)
        return False


def _are_predictions_close(actual: Floats, expected: Floats) -> bool:
    if actual.shape != expected.shape:
        return False
    return bool(np.abs(actual - expected).max() <= _RELATIVE_TOLERANCE * np.abs(expected).max())
