"""The adapter for objects of unknown classes, whose task is inferred from their output."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from explainers.models.base import ModelAdapter, to_output_matrix
from explainers.models.links import Link
from explainers.models.prediction_errors import call_with_fallback_input
from explainers.models.probabilities import get_classifier_link, has_row_sums, is_distribution
from explainers.utils.array_types import Floats, Matrix
from explainers.utils.i18n import translate

_MAX_LABEL_COUNT = 100


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for `estimator`, unless its class is one of scikit-learn's."""
    return (
        None if type(estimator).__module__.startswith("sklearn.") else CustomModelAdapter(estimator)
    )


class CustomModelAdapter(ModelAdapter):
    """Any object with `predict` or `predict_proba`. Its metadata is inferred by scoring rows."""

    infers_output = True

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self._classes = super().classes
        self._is_inferred = False
        self._method = "predict_proba" if hasattr(estimator, "predict_proba") else "predict"
        self._returns_labels = False
        self._link = Link.IDENTITY
        self._divisor = 1

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels in `classes_`, or else those inferred from the output."""
        return self._classes

    @property
    def has_predict_proba(self) -> bool:
        """False if the object only returns labels."""
        return not self._returns_labels

    @property
    def notes(self) -> tuple[str, ...]:
        """The conversion applied to the output, if any."""
        return () if self._link is Link.IDENTITY else (format_margin_note(),)

    @property
    def has_complete_metadata(self) -> bool:
        """Whether the kind of output has been inferred."""
        return self._is_inferred

    @property
    def can_refit(self) -> bool:
        """False if the output needs a conversion, which a refitted copy would lack."""
        is_converted = self._link is not Link.IDENTITY or self._divisor != 1
        return super().can_refit and not is_converted and self._classes == super().classes

    def infer_metadata(self, features: Any) -> "CustomModelAdapter":
        """Return a copy that has inferred its task and classes from its output on `features`."""
        adapter = copy.copy(self)
        adapter._is_inferred = True
        outputs = self._call_estimator(self._method, features)
        if self._method == "predict_proba":
            adapter._infer_scale(to_output_matrix(outputs, 0))
            if not self._classes:
                probabilities = adapter._convert_scores(outputs)
                adapter._classes = self._infer_classes(features, probabilities)
        elif outputs.size == len(outputs):
            adapter._classes = self._classes or _infer_label_set(outputs.ravel())
            is_probability = outputs.dtype.kind == "f" and not np.isin(outputs, self._classes).all()
            adapter._returns_labels = bool(adapter._classes) and not is_probability
        elif is_distribution(to_output_matrix(outputs, 0)):
            adapter._classes = self._classes or tuple(range(outputs.shape[1]))
        return adapter

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        if not self._is_inferred:
            return self.infer_metadata(features).predict(features)
        outputs = self._call_estimator(self._method, features)
        if self._returns_labels:
            is_class = outputs.reshape(-1, 1) == np.asarray(self._classes)
            return np.where(is_class.any(axis=1, keepdims=True), is_class, np.nan)
        return self._convert_scores(outputs) if self._classes else to_output_matrix(outputs, 0)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """Unavailable if the object does not declare its inputs, because it may need names."""
        if not self.inputs:
            raise NotImplementedError
        return super().predict_encoded(encoded)

    def _predict_labels(self, features: Any) -> Any:
        has_labels = self._method == "predict_proba" and hasattr(self.estimator, "predict")
        return self._call_estimator("predict", features) if has_labels else None

    def _call_estimator(self, method: str, features: Any) -> Any:
        function = getattr(self.estimator, method)
        if isinstance(features, pd.DataFrame):
            return np.asarray(call_with_fallback_input(function, features, features.to_numpy))
        outputs = call_with_fallback_input(function, features, lambda: pd.DataFrame(features))
        return np.asarray(outputs)

    def _infer_scale(self, scores: Floats) -> None:
        """Recognize percentages, and raw scores or log-probabilities by their negative values."""
        if has_row_sums(scores, 100):
            self._divisor = 100
        elif (scores < 0).any() and not has_row_sums(scores, 1):
            self._link = get_classifier_link(scores.shape[1])

    def _convert_scores(self, outputs: Any) -> Floats:
        scores = to_output_matrix(outputs, 0) / self._divisor
        return to_output_matrix(self._link.to_prediction(scores), class_count=2)

    def _infer_classes(self, features: Any, probabilities: Floats) -> tuple[Any, ...]:
        """Match each label that `predict` returns to the column in which it is most probable."""
        indices = tuple(range(probabilities.shape[1]))
        if not hasattr(self.estimator, "predict"):
            return indices
        predictions = self._call_estimator("predict", features).ravel()
        codes, labels = pd.factorize(predictions, sort=True)
        is_fractional = predictions.dtype.kind == "f" and (predictions % 1 > 0).any()
        if is_fractional or len(codes) != len(probabilities) or len(labels) > len(indices):
            return indices
        means = pd.DataFrame(probabilities).groupby(codes).mean().reindex(range(len(labels)))
        label_indices, columns = linear_sum_assignment(means.fillna(0), maximize=True)
        column_labels = dict(zip(columns.tolist(), labels[label_indices].tolist(), strict=True))
        if len(labels) == len(indices):
            return tuple(column_labels[index] for index in indices)
        if set(labels.tolist()) <= set(indices):
            return indices
        return tuple(str(column_labels.get(index, f"#{index}")) for index in indices)


def format_margin_note() -> str:
    """Return the note for a classifier whose own output is a raw score."""
    return translate("The classifier returns raw scores, which are converted to probabilities.")


def _infer_label_set(predictions: Any) -> tuple[Any, ...]:
    """Return the classes if `predictions` are booleans, 0/1 integers or text, and else ()."""
    if predictions.dtype.kind == "b":
        return (False, True)
    if predictions.dtype.kind in "iu" and np.isin(predictions, (0, 1)).all():
        return (0, 1)
    if pd.api.types.infer_dtype(predictions) == "string":
        labels = tuple(sorted(set(predictions.tolist())))
        return labels if 1 < len(labels) <= _MAX_LABEL_COUNT else ()
    return ()
