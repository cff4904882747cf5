"""Cached attributions on the margin scale, from whichever backend a model has."""

from dataclasses import replace

from explainers.backends.base import AttributionConfig
from explainers.backends.results import AttributionArray, get_binary_margin_sum
from explainers.backends.selection import select_backend
from explainers.core.feature_groups import GroupIndices
from explainers.core.model_data import ModelData
from explainers.utils.array_types import Integers
from explainers.utils.cache import cached, get_cached


def compute_margin_attributions(
    model_data: ModelData,
    group_indices: GroupIndices,
    output_index: int,
    row_indices: Integers | None,
    config: AttributionConfig,
) -> AttributionArray:
    """Return attributions that sum to a margin. A row's values do not depend on the other rows.

    Args:
        model_data: The model and its rows.
        group_indices: For each feature, the index of its group.
        output_index: The class to explain, or 0 for a regression.
        row_indices: The rows to explain, or None for all.
        config: The attribution method.
    """
    if model_data.model.task == "binary" and output_index == 0:
        positive = compute_margin_attributions(model_data, group_indices, 1, row_indices, config)
        baseline = get_binary_margin_sum(select_backend(model_data).link) - positive.baseline
        return replace(positive, values=0.0 - positive.values, baseline=baseline)  # avoids -0.0
    if row_indices is None:
        return _compute_all_rows(model_data, group_indices, output_index, config)
    # A gradient method's provenance describes the requested rows, so its result is never sliced.
    if config.method == "shapley":
        all_rows = get_cached(_compute_all_rows, model_data, group_indices, output_index, config)
        if all_rows is not None:
            return all_rows.take_rows(row_indices)
    return _compute_row_subset(model_data, group_indices, output_index, row_indices, config)


@cached
def _compute_all_rows(
    model_data: ModelData, group_indices: GroupIndices, output_index: int, config: AttributionConfig
) -> AttributionArray:
    backend = select_backend(model_data)
    return backend.compute_attributions(
        model_data, group_indices, output_index, slice(None), config
    )


@cached
def _compute_row_subset(
    model_data: ModelData,
    group_indices: GroupIndices,
    output_index: int,
    row_indices: Integers,
    config: AttributionConfig,
) -> AttributionArray:
    backend = select_backend(model_data)
    return backend.compute_attributions(
        model_data, group_indices, output_index, row_indices, config
    )
