"""Prepending separately saved transformers to a model, matched by their output columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, permutations
from typing import Any

import pandas as pd

from explainers.models.base import get_declared_inputs
from explainers.models.inputs import ModelInput
from explainers.models.model import Model, make_not_fitted_error
from explainers.models.pipeline_inspection import (
    flatten_pipeline,
    has_vectorizer,
    infer_pipeline_inputs,
    to_category_tuple,
)
from explainers.models.transform_steps import ColumnMapping, build_mapping_step, prepend_steps
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_DEFAULT_ORDER = ("Imputer", "Encoder", "ColumnTransformer", "Pipeline", "Scaler")
_MAX_PERMUTATIONS = 120


def is_pipeline_step(model: Model, transformer: Any) -> bool:
    """Return whether `transformer` is already a step of `model`.

    Raises InputError for a different object of a step's class, which could be a copy of that step.
    """
    first_step = flatten_pipeline(transformer)[0]
    if any(first_step is step for step in model.steps):
        return True
    if any(type(first_step) is type(step) for step in model.steps):
        raise InputError(
            translate(
                "The model is a Pipeline with a {name} of its own, so a second is probably not "
                "meant. Give the model alone, or save both as one Pipeline.",
                name=type(first_step).__name__,
            )
        )
    return False


def prepend_preprocessors(model: Model, transformers: Sequence[Any]) -> Model:
    """Prepend `transformers` in the default order, or the next one whose columns match."""
    default_order = sorted(transformers, key=_get_default_order_index)
    for order in islice(permutations(default_order), _MAX_PERMUTATIONS):
        combined: Model | None = model
        for transformer in reversed(order):
            combined = combined and _try_prepend(transformer, combined)
        if combined:
            return combined
    raise InputError(
        translate(
            "The {count:,} columns that the model reads are not those that come out of {names}. "
            "Check that they were fitted together, or save them as one Pipeline.",
            count=len(model.inputs),
            names=", ".join(type(transformer).__name__ for transformer in transformers),
        )
    )


def prepend_label_encoders(model: Model, encoders: Mapping[str, Any]) -> Model:
    """Prepend the `encoders` whose key is an input name. The others encode the target."""
    names = [model_input.name for model_input in model.inputs]
    mappings = [
        ColumnMapping(
            (ModelInput(name, "category", to_category_tuple(encoder.classes_)),),
            (name,),
            partial(_encode_labels, encoder),
        )
        for name, encoder in encoders.items()
        if name in names and None not in names
    ]
    if not mappings:
        return model
    note = translate(
        "These columns pass through the label encoders saved beside the model: {columns}.",
        columns=", ".join(mapping.output_names[0] for mapping in mappings),
    )
    return prepend_steps([build_mapping_step(model.inputs, mappings)], model, note)


def _encode_labels(encoder: Any, column: pd.DataFrame) -> Any:
    values = column.iloc[:, 0]
    has_nan_class = "nan" in encoder.classes_.tolist()  # fitted after astype(str)
    return encoder.transform(values.astype(object).fillna("nan") if has_nan_class else values)


def _get_default_order_index(transformer: Any) -> int:
    name = type(transformer).__name__
    return next(
        (rank for rank, suffix in enumerate(_DEFAULT_ORDER) if name.endswith(suffix)),
        len(_DEFAULT_ORDER),
    )


def _try_prepend(transformer: Any, model: Model) -> Model | None:
    """Match the outputs to some model inputs by name, or to all by position; else return None."""
    steps = flatten_pipeline(transformer)
    expected_names = [model_input.name for model_input in model.inputs]
    output_names = _get_output_names(transformer)
    inputs = infer_pipeline_inputs(steps, ())
    note = translate(
        "The table passes through the separately saved {name} on its way to the model, so it "
        "must hold the values from before that step.",
        name=type(transformer).__name__,
    )
    has_names = None not in (*expected_names, *(model_input.name for model_input in inputs))
    if (
        has_names
        and output_names
        and output_names != expected_names
        and set(output_names) <= set(expected_names)
    ):
        mapping = ColumnMapping(inputs, tuple(output_names), transformer.transform)
        return prepend_steps([build_mapping_step(model.inputs, [mapping])], model, note)
    if output_names and len(output_names) != len(expected_names):
        return None
    preprocessed = prepend_steps(steps, model, note)
    if (
        None in expected_names
        or any(model_input.name for model_input in preprocessed.inputs)
        or not _is_positional_identity(output_names)
    ):
        return preprocessed
    named_inputs = (
        replace(model_input, name=name)
        for model_input, name in zip(preprocessed.inputs, expected_names, strict=True)
    )
    return prepend_steps([build_mapping_step(tuple(named_inputs), [])], preprocessed, "")


def _is_positional_identity(output_names: list[str]) -> bool:
    """Return whether `output_names` are x0, x1, ..., as for an unnamed one-to-one transformer."""
    default_names = [f"x{index}" for index in range(len(output_names))]
    return bool(output_names) and output_names == default_names


def _get_output_names(transformer: Any) -> list[str]:
    """Return the output column names, or [] if `transformer` does not report them."""
    steps = flatten_pipeline(transformer)
    if not has_vectorizer(steps) and not any(map(get_declared_inputs, steps)):
        raise make_not_fitted_error(transformer)
    try:
        return list(map(str, transformer.get_feature_names_out()))
    except (AttributeError, ValueError):
        return []
