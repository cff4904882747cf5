"""Inference of input names, kinds and categories from the steps of a pipeline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from explainers.models.base import get_declared_inputs
from explainers.models.inputs import ModelInput
from explainers.models.prediction_errors import call_with_fallback_input
from explainers.utils.compat.sklearn import get_branch_input_indices

VECTORIZER_TYPES = (CountVectorizer, HashingVectorizer)  # TfidfVectorizer is a CountVectorizer

_NUMERIC_LIBRARIES = ("sklearn.preprocessing", "sklearn.decomposition", "sklearn.impute")
_MAX_ADDED_COLUMNS = 32


@dataclass(frozen=True)
class TransformStep:
    """A preprocessing step built by Whybench, which declares its inputs."""

    inputs: tuple[ModelInput, ...]
    transform: Callable[[pd.DataFrame], pd.DataFrame]
    combines_inputs: bool = False  # whether an output is known to depend on several inputs
    branches: tuple[tuple[tuple[Any, ...], Any], ...] = ()  # inner transformers, by input names


def flatten_pipeline(step: Any) -> list[Any]:
    """Return the steps that run at prediction time, with nested pipelines expanded."""
    if isinstance(step, Pipeline):
        return [nested_step for _, child in step.steps for nested_step in flatten_pipeline(child)]
    only_resamples = hasattr(step, "fit_resample") and not hasattr(step, "transform")
    return [] if step is None or isinstance(step, str) or only_resamples else [step]


def has_vectorizer(steps: Sequence[Any]) -> bool:
    """Return whether `steps` contain a text vectorizer, directly or in a FeatureUnion."""
    for step in steps:
        if isinstance(step, VECTORIZER_TYPES):
            return True
        if isinstance(step, FeatureUnion) and any(
            has_vectorizer(flatten_pipeline(member)) for _, member in step.transformer_list
        ):
            return True
    return False


def infer_pipeline_inputs(
    steps: Sequence[Any], estimator_inputs: Sequence[ModelInput]
) -> tuple[ModelInput, ...]:
    """Return the training columns of the first step, given the final estimator's inputs."""
    if not steps:
        return tuple(estimator_inputs)
    if isinstance(steps[0], TransformStep):
        return steps[0].inputs
    declared = get_declared_inputs(steps[0])
    if not declared and has_vectorizer(steps):
        return (ModelInput(None, "text"),)
    if not declared:  # a stateless first step
        outputs = infer_pipeline_inputs(steps[1:], estimator_inputs)
        if outputs and outputs[0].name is None:
            return (ModelInput(None),) * _infer_input_count(steps[0], len(outputs))
        return tuple(ModelInput(column.name) for column in outputs)
    inferred = _infer_kinds(steps, len(declared), estimator_inputs)
    return tuple(
        replace(kind, name=declared_input.name)
        for declared_input, kind in zip(declared, inferred, strict=True)
    )


def _infer_input_count(step: Any, output_count: int) -> int:
    """Return the only input width for which `step` returns `output_count` columns, or else 0."""

    def has_output_count(input_count: int) -> bool:
        rows = np.arange(1.0, 2 * input_count + 1).reshape(2, input_count)
        try:
            with np.errstate(all="ignore"):
                output = call_with_fallback_input(step.transform, rows, lambda: pd.DataFrame(rows))
        except MemoryError:
            raise
        except Exception:  # noqa: BLE001 - a custom step may reject synthetic rows in any way
            return False
        return np.shape(output)[1:] == (output_count,)

    counts = range(max(1, output_count - _MAX_ADDED_COLUMNS), output_count + 2)
    matches = list(filter(has_output_count, counts))
    return matches[0] if len(matches) == 1 else 0


def find_dropped_indices(steps: Sequence[Any]) -> frozenset[int]:
    """Return the indices of the columns that a leading ColumnTransformer drops."""
    if not steps or not isinstance(steps[0], ColumnTransformer):
        return frozenset()
    used_indices = {index for _, _, indices in list_branches(steps[0]) for index in indices}
    return frozenset(range(steps[0].n_features_in_)) - used_indices


def list_branches(column_transformer: ColumnTransformer) -> list[tuple[str, Any, list[int]]]:
    """Return (name, transformer, input indices) for each active branch."""
    indices = get_branch_input_indices(column_transformer)
    return [
        (name, transformer, list(indices[name]))
        for name, transformer, _ in column_transformer.transformers_
        if transformer != "drop" and len(indices[name])
    ]


def _infer_kinds(
    steps: Sequence[Any], input_count: int, estimator_inputs: Sequence[ModelInput]
) -> list[ModelInput]:
    """Trace `input_count` columns through `steps` until a step determines their kinds."""
    unknown = [ModelInput(None)] * input_count
    if not steps:
        return list(estimator_inputs) if len(estimator_inputs) == input_count else unknown
    step, *remaining_steps = steps
    if input_count == 1 and has_vectorizer(steps):
        return [ModelInput(None, "text", imputes_missing=isinstance(step, SimpleImputer))]
    if isinstance(step, ColumnTransformer):
        return _infer_branch_kinds(step, infer_pipeline_inputs(remaining_steps, estimator_inputs))
    if len(getattr(step, "categories_", ())) == input_count:
        return [
            ModelInput(None, "category", to_category_tuple(categories))
            for categories in step.categories_
        ]
    if isinstance(step, FunctionTransformer):
        return (
            _infer_kinds(remaining_steps, input_count, estimator_inputs)
            if step.func is None
            else unknown
        )
    if isinstance(step, SimpleImputer) and step.strategy in ("most_frequent", "constant"):
        downstream_inputs = _infer_kinds(remaining_steps, input_count, estimator_inputs)
        return (
            downstream_inputs
            if step.statistics_.dtype == object
            else _default_to_numeric(downstream_inputs)
        )
    if type(step).__module__.startswith(_NUMERIC_LIBRARIES):
        return [ModelInput(None, "number")] * input_count
    return unknown


def _infer_branch_kinds(
    column_transformer: ColumnTransformer, estimator_inputs: Sequence[ModelInput]
) -> list[ModelInput]:
    kinds = [ModelInput(None)] * column_transformer.n_features_in_
    for name, transformer, indices in list_branches(column_transformer):
        branch = _infer_kinds(
            flatten_pipeline(transformer),
            len(indices),
            estimator_inputs[column_transformer.output_indices_[name]],
        )
        for index, kind in zip(indices, branch, strict=True):
            if kinds[index].kind != "number":  # a number may also be encoded as a category
                kinds[index] = kind if kind.kind else kinds[index]
    return kinds


def _default_to_numeric(columns: list[ModelInput]) -> list[ModelInput]:
    return [column if column.kind else ModelInput(None, "number") for column in columns]


def to_category_tuple(categories: Any) -> tuple[Any, ...]:
    """Return an encoder's `categories` as Python scalars, with None for a missing value."""
    return tuple(None if pd.isna(value) else value for value in np.asarray(categories).tolist())
