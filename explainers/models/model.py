"""`Model`: preprocessing steps, an adapter for the final estimator and a decision threshold."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from explainers.models.base import ModelAdapter
from explainers.models.inputs import ModelInput
from explainers.models.pipeline_inspection import (
    TransformStep,
    find_dropped_indices,
    infer_pipeline_inputs,
)
from explainers.models.prediction_errors import (
    MultipleOutputsError,
    UnscorableRowsError,
    call_with_fallback_input,
    format_reason,
    wrap_prediction_errors,
)
from explainers.models.probabilities import validate_probabilities
from explainers.models.saved_preprocessing import SavedPreprocessing
from explainers.utils.array_types import Booleans, Floats, Integers, Matrix, stack_rows
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_TEXTS_PER_BLOCK = 2000
_MAX_PROBE_ROWS = 200


@dataclass(frozen=True)
class DecisionThreshold:
    """A binary model's rule: predict `class_index` when its probability exceeds `cutoff`."""

    class_index: int = 1
    cutoff: float = 0.5
    is_inclusive: bool = False
    overrides_predict: bool = False  # True if set by a wrapper or a bundle

    def get_class_cutoff(self, class_index: int) -> float:
        """Return the cutoff as a probability of the class at `class_index`."""
        return self.cutoff if class_index == self.class_index else 1 - self.cutoff

    def is_class_predicted(self, class_index: int, probabilities: Floats) -> Booleans:
        """Return whether `class_index` is predicted, given the `probabilities` of that class."""
        wins_ties = self.is_inclusive == (class_index == self.class_index)
        compare = np.greater_equal if wins_ties else np.greater
        return np.asarray(compare(probabilities, self.get_class_cutoff(class_index)))


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted model with its preprocessing.

    Frames are read by position: they have one column for each of `inputs`, under any names.
    """

    steps: tuple[Any, ...]  # the preprocessing
    adapter: ModelAdapter
    threshold: DecisionThreshold | None  # for binary models
    digest: str
    # The hash of the source files. Unlike `digest`, it is the same in every process.
    file_hash: str | None = field(default=None, kw_only=True)
    saved_preprocessing: SavedPreprocessing = field(
        default_factory=SavedPreprocessing, kw_only=True
    )

    @cached_property
    def inputs(self) -> tuple[ModelInput, ...]:
        """The columns that the model reads."""
        return tuple(
            model_input
            for index, model_input in enumerate(self.training_inputs)
            if index not in self.dropped_indices
        )

    @property
    def classes(self) -> tuple[Any, ...]:
        """The class labels; empty for a regression."""
        return self.adapter.classes

    @property
    def task(self) -> Literal["binary", "multiclass", "regression"]:
        """The learning task."""
        if not self.classes:
            return "regression"
        return "binary" if len(self.classes) == 2 else "multiclass"

    @property
    def has_predict_proba(self) -> bool:
        """False for a classifier that returns only labels, which `predict` then one-hot encodes."""
        return self.adapter.has_predict_proba

    @property
    def notes(self) -> tuple[str, ...]:
        """Messages for the user about how the model is interpreted."""
        return self.adapter.notes

    @property
    def description(self) -> str:
        """The display name."""
        name = self.adapter.description
        return translate("{model} in a Pipeline", model=name) if self.steps else name

    def infer_metadata(self, frame: pd.DataFrame) -> "Model":
        """Return the model with its missing metadata inferred from `frame`, the whole table."""
        if self.adapter.has_complete_metadata:
            return self
        if self.adapter.infers_output:
            return self._infer_task(frame)
        adapter = self._infer_adapter_metadata(frame)
        digest = hashlib.sha256(repr((self.digest, adapter.inputs)).encode()).hexdigest()
        return replace(self._replace_adapter(adapter), digest=digest)

    def _replace_adapter(self, adapter: ModelAdapter) -> "Model":
        threshold = (self.threshold or DecisionThreshold()) if len(adapter.classes) == 2 else None
        return replace(self, adapter=adapter, threshold=threshold)

    def _infer_adapter_metadata(self, frame: pd.DataFrame) -> ModelAdapter:
        with wrap_prediction_errors():
            return self.adapter.infer_metadata(self._preprocess(frame))

    def _infer_task(self, frame: pd.DataFrame) -> "Model":
        """Infer the task from the rows that can be scored. The caller reports the others."""
        sample = frame.sample(min(len(frame), _MAX_PROBE_ROWS), random_state=0)
        try:
            # Any row may hold a rare label, so unknown classes are inferred from all of them.
            adapter = self._infer_adapter_metadata(sample if self.classes else frame)
        except UnscorableRowsError:
            scorable_indices = []
            for index in range(len(sample)):
                with suppress(UnscorableRowsError):
                    self._infer_adapter_metadata(sample.iloc[[index]])
                    scorable_indices.append(index)
            if not scorable_indices:
                return self
            adapter = self._infer_adapter_metadata(sample.iloc[scorable_indices])
        return self._replace_adapter(adapter)

    @property
    def can_refit(self) -> bool:
        """Whether the training parameters of the final estimator are available."""
        return self.adapter.can_refit

    def refit(self, frame: pd.DataFrame, y: Any) -> "Model":
        """Return a copy with the final estimator trained on `frame` and `y`, for `predict` only."""
        try:
            adapter = self.adapter.refit(self._preprocess(frame), y)
        except MemoryError:
            raise
        except Exception as error:  # the user's model may raise anything
            message = translate(
                "The model could not be refitted: {reason}", reason=format_reason(error)
            )
            raise InputError(message) from error
        return replace(self, adapter=adapter, digest=uuid.uuid4().hex)

    def predict(self, frame: pd.DataFrame) -> Floats:
        """Return probabilities (row_count, class_count), or regression values (row_count, 1)."""
        with wrap_prediction_errors():
            outputs = stack_rows(
                list(map(self.adapter.predict, self._iter_preprocessed_blocks(frame)))
            )
        is_task_known = not self.adapter.infers_output or self.adapter.has_complete_metadata
        if is_task_known and outputs.shape[1] != max(1, len(self.classes)):
            raise MultipleOutputsError(outputs.shape[1])
        return self._validate_range(outputs)

    def predict_class_indices(self, frame: pd.DataFrame) -> Integers:
        """Return the labels of a classifier's own `predict`, as indices into `classes`."""
        with wrap_prediction_errors():
            blocks = map(self.adapter.predict_class_indices, self._iter_preprocessed_blocks(frame))
            return np.concatenate(list(blocks))

    def _validate_range(self, outputs: Floats) -> Floats:
        return validate_probabilities(outputs) if self.classes else outputs

    def encode(self, frame: pd.DataFrame) -> Matrix:
        """Return the numeric matrix that the final estimator computes with."""
        with wrap_prediction_errors():
            return stack_rows(list(map(self.adapter.encode, self._iter_preprocessed_blocks(frame))))

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """Like `predict`, for the output of `encode`."""
        with wrap_prediction_errors():
            return self._validate_range(self.adapter.predict_encoded(encoded))

    @cached_property
    def training_inputs(self) -> tuple[ModelInput, ...]:
        """All training columns, including those that the preprocessing drops."""
        return infer_pipeline_inputs(self.steps, self.adapter.inputs)

    @cached_property
    def dropped_indices(self) -> frozenset[int]:
        """The indices in `training_inputs` of the dropped columns."""
        return find_dropped_indices(self.steps)

    @cached_property
    def _expects_text_series(self) -> bool:
        """Whether the model was fitted on a 1-D sequence of texts instead of a table."""
        is_tabular = any(hasattr(step, "n_features_in_") for step in self.steps[:1])
        return not is_tabular and self.training_inputs[0].kind == "text"

    @cached_property
    def _has_text_input(self) -> bool:
        return any(model_input.kind == "text" for model_input in self.training_inputs)

    def _iter_preprocessed_blocks(self, frame: pd.DataFrame) -> Iterator[Any]:
        """Yield preprocessed rows. Text goes in blocks, to bound a vectorizer's peak memory."""
        if not self._has_text_input or len(frame) <= _TEXTS_PER_BLOCK:
            yield self._preprocess(frame)
            return
        for start in range(0, len(frame), _TEXTS_PER_BLOCK):
            yield self._preprocess(frame.iloc[start : start + _TEXTS_PER_BLOCK])

    def _preprocess(self, frame: pd.DataFrame) -> Any:
        """Apply the steps. Without names, they may have been fitted on an array or a DataFrame."""
        features = self._to_training_layout(frame)
        if not isinstance(features, pd.DataFrame) or not self._may_expect_array:
            return self._transform(features)
        if self._prefers_array(features):
            return call_with_fallback_input(self._transform, features.to_numpy(), lambda: features)
        return call_with_fallback_input(self._transform, features, features.to_numpy)

    @cached_property
    def _may_expect_array(self) -> bool:
        return all(column.name is None for column in self.training_inputs)

    def _prefers_array(self, features: pd.DataFrame) -> bool:
        """Whether `features` lose nothing that the model reads by conversion to an array."""
        kinds = {column.kind for column in self.inputs}
        if kinds == {"number"}:
            return True
        has_transform_step = any(isinstance(step, TransformStep) for step in self.steps)
        is_numeric = all(dtype.kind in "iuf" for dtype in features.dtypes)
        return is_numeric and not has_transform_step and None in kinds and kinds <= {"number", None}

    def _transform(self, features: Any) -> Any:
        for step in self.steps:
            features = step.transform(features)
        return features

    def _to_training_layout(self, frame: pd.DataFrame) -> Any:
        """Return `frame` under the training column names, or under indices if there are none."""
        if not self.training_inputs or sparse.issparse(frame):
            return frame
        if self.dropped_indices:
            used_indices = [
                index
                for index in range(len(self.training_inputs))
                if index not in self.dropped_indices
            ]
            frame = frame.set_axis(used_indices, axis=1).reindex(
                columns=range(len(self.training_inputs))
            )
        names = [model_input.name for model_input in self.training_inputs]
        if None not in names:
            return frame.set_axis(names, axis=1)
        frame = frame.set_axis(range(len(names)), axis=1)
        return frame[0] if self._expects_text_series else frame


def make_not_fitted_error(estimator: Any) -> InputError:
    """Return the error for an unfitted model or transformer."""
    kind = type(estimator).__name__
    return InputError(
        translate("This {kind} has not been fitted. Call fit, then save it again.", kind=kind)
    )
