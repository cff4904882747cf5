"""Adapters for a model with several outputs, before and after one of them is selected."""

from dataclasses import replace
from typing import Any

import numpy as np

from explainers.models.adapters.meta_estimators import WrapperAdapter
from explainers.models.adapters.sklearn import LinearAdapter, MLPAdapter, TreeAdapter
from explainers.models.base import NO_CLASS, ModelAdapter
from explainers.models.links import Link
from explainers.models.networks import DenseNetwork
from explainers.models.prediction_errors import MultipleOutputsError
from explainers.models.structure import LinearCoefficients, ModelStructure
from explainers.trees.converters.sklearn import convert_forest
from explainers.utils.array_types import Floats, Integers, Matrix


class MultiOutputAdapter(WrapperAdapter):
    """An estimator that declares several outputs. It cannot predict until one is selected."""

    def __init__(self, member: ModelAdapter) -> None:
        super().__init__(member.estimator, member)

    @property
    def description(self) -> str:
        """The member's name."""
        return self._member.description

    @property
    def classes(self) -> tuple[Any, ...]:
        """Empty, because each output has its own classes."""
        return ()

    @property
    def output_names(self) -> tuple[str, ...]:
        """The member's output names."""
        return self._member.output_names

    def infer_metadata(self, features: Any) -> "MultiOutputAdapter":
        """Infer the member's metadata."""
        return MultiOutputAdapter(self._member.infer_metadata(features))

    def select_output(self, output_index: int) -> ModelAdapter:
        """Return the adapter for the member's output at `output_index`."""
        return select_adapter_output(self._member, output_index)

    def predict(self, features: Any) -> Floats:
        """Raise `MultipleOutputsError`."""
        raise MultipleOutputsError(len(self.output_names))


def select_adapter_output(adapter: ModelAdapter, output_index: int) -> ModelAdapter:
    """Return the adapter for one output of `adapter`: its own if it has one, or a generic one."""
    return adapter.select_output(output_index) or SelectedOutputAdapter(adapter, output_index)


class SelectedOutputAdapter(WrapperAdapter):
    """One target of a regression, or one label of a scikit-learn multi-output classifier."""

    def __init__(self, member: ModelAdapter, output_index: int) -> None:
        super().__init__(member.estimator, member)
        self._output_index = output_index
        self.infers_output = member.infers_output

    @property
    def description(self) -> str:
        """The member's name."""
        return self._member.description

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes of the selected output. Those of a multilabel indicator are 0 and 1."""
        labels = getattr(self.estimator, "classes_", ())
        if not len(labels):
            return ()
        selected = labels[self._output_index]
        return tuple(np.asarray(selected).tolist()) if np.ndim(selected) else (0, 1)

    @property
    def target_count(self) -> int:
        """Always 1."""
        return 1

    @property
    def can_refit(self) -> bool:
        """False, because the estimator was fitted on all targets together."""
        return False

    def infer_metadata(self, features: Any) -> "SelectedOutputAdapter":
        """Infer the member's metadata."""
        return SelectedOutputAdapter(self._member.infer_metadata(features), self._output_index)

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        if not self.classes:
            return self._member.predict(features)[:, [self._output_index]]
        if not self.has_predict_proba:
            labels = np.asarray(self.estimator.predict(features))[:, [self._output_index]]
            return np.asarray(labels == np.asarray(self.classes), float)
        probabilities = self.estimator.predict_proba(features)
        if isinstance(probabilities, list):
            return np.asarray(probabilities[self._output_index], float)
        selected = np.asarray(probabilities[:, self._output_index], float)
        return np.column_stack([1 - selected, selected])

    def predict_class_indices(self, features: Any) -> Integers:
        """Return `NO_CLASS` for every row, so that decisions follow from `predict`."""
        return np.full(np.shape(features)[0], NO_CLASS)

    def predict_encoded(self, encoded: Matrix) -> Floats:
        """See the base class. It is unavailable for a classifier."""
        if self.classes:
            raise NotImplementedError
        return self._member.predict_encoded(encoded)[:, [self._output_index]]

    def get_native_importances(self) -> None:
        """Return None, because the estimator's importances cover all outputs."""

    def extract_structure(self) -> ModelStructure | None:
        """Return the selected output's part of a forest, a linear model or a perceptron."""
        indices = [self._output_index]
        if isinstance(self._member, TreeAdapter):
            trees = getattr(self.estimator, "estimators_", [self.estimator])
            return ModelStructure(convert_forest(trees, self._output_index), Link.IDENTITY)
        if not isinstance(self._member, LinearAdapter | MLPAdapter):
            return None
        if (structure := self._member.extract_structure()) is None:
            return None
        link = Link.LOGIT if self.classes else structure.link
        match structure.margin_model:
            case LinearCoefficients(weights, intercepts):
                coefficients = LinearCoefficients(weights[indices], intercepts[indices])
                return ModelStructure(coefficients, link)
            case DenseNetwork() as network:
                layers = (*network.weights[:-1], network.weights[-1][:, indices])
                biases = (*network.biases[:-1], network.biases[-1][indices])
                return ModelStructure(replace(network, weights=layers, biases=biases), link)
        return None
