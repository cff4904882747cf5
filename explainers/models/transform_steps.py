"""Prepending preprocessing steps that were not saved inside a model."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
from scipy import sparse

from explainers.models.inputs import ModelInput
from explainers.models.model import Model
from explainers.models.pipeline_inspection import TransformStep, infer_pipeline_inputs


@dataclass(frozen=True, eq=False)
class PreprocessedModel(Model):
    """A model whose `steps` produce the inputs of `inner_model`. The two share an adapter."""

    inner_model: Model
    note: str

    @property
    def notes(self) -> tuple[str, ...]:
        """The note on the prepended steps, followed by the inner model's notes."""
        return (self.note, *self.inner_model.notes) if self.note else self.inner_model.notes

    @property
    def description(self) -> str:
        """The display name of the inner model."""
        return self.inner_model.description

    @cached_property
    def training_inputs(self) -> tuple[ModelInput, ...]:
        """See the base class. `adapter` may have newer metadata than `inner_model`."""
        return infer_pipeline_inputs(
            self.steps, replace(self.inner_model, adapter=self.adapter).inputs
        )

    def _preprocess(self, frame: pd.DataFrame) -> Any:
        transformed = super()._preprocess(frame)
        return self.inner_model._preprocess(
            transformed if sparse.issparse(transformed) else pd.DataFrame(transformed)
        )


def prepend_steps(steps: Sequence[Any], model: Model, note: str, identity: object = None) -> Model:
    """Return `model` with `steps` prepended. `identity` distinguishes the steps in the digest."""
    digest = hashlib.sha256(repr((model.digest, identity)).encode()).hexdigest()
    return PreprocessedModel(
        steps=tuple(steps),
        adapter=model.adapter,
        threshold=model.threshold,
        digest=digest,
        inner_model=model,
        note=note,
        file_hash=model.file_hash,
    )


def list_all_steps(model: Model) -> list[Any]:
    """Return the steps of `model` and of its inner models, in the order in which they run."""
    inner_steps = list_all_steps(model.inner_model) if isinstance(model, PreprocessedModel) else []
    return [*model.steps, *inner_steps]


def has_combined_inputs(model: Model) -> bool:
    """Return whether a step declares that it computes one column from several."""
    return any(
        isinstance(step, TransformStep) and step.combines_inputs for step in list_all_steps(model)
    )


@dataclass(frozen=True)
class ColumnMapping:
    """A `transform` from the table columns `inputs` to the model columns `output_names`."""

    inputs: tuple[ModelInput, ...]
    output_names: tuple[str, ...]
    transform: Callable[[pd.DataFrame], Any]


def build_mapping_step(
    expected_inputs: Sequence[ModelInput], mappings: Sequence[ColumnMapping]
) -> TransformStep:
    """Return a step that produces `expected_inputs`. Columns without a mapping pass through."""
    mapping_by_output = {name: mapping for mapping in mappings for name in mapping.output_names}
    sources = (
        mapping_by_output[expected.name].inputs
        if expected.name in mapping_by_output
        else [expected]
        for expected in expected_inputs
    )
    inputs = {source.name: source for group in sources for source in group}

    def transform(frame: pd.DataFrame) -> pd.DataFrame:
        columns = {name: values.array for name, values in frame.items()}
        for mapping in mappings:
            transformed = mapping.transform(frame[[source.name for source in mapping.inputs]])
            if sparse.issparse(transformed):
                transformed = transformed.toarray()
            arrays = [values.array for _, values in pd.DataFrame(transformed).items()]
            columns.update(zip(mapping.output_names, arrays, strict=True))
        return pd.DataFrame(
            {expected.name: columns[expected.name] for expected in expected_inputs}, copy=False
        )

    branches = tuple(
        (tuple(source.name for source in mapping.inputs), mapping.transform.__self__)
        for mapping in mappings
        if hasattr(mapping.transform, "__self__")  # the method of a fitted transformer
    )
    return TransformStep(tuple(inputs.values()), transform, branches=branches)
