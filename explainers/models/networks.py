"""The `Network` interface for gradient-based attribution, and a NumPy multilayer perceptron."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from explainers.utils.array_types import Floats, Integers, Matrix

# For each activation: the function, and its derivative in terms of the function's output.
ACTIVATIONS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "identity": (lambda preactivations: preactivations, np.ones_like),
    "logistic": (special.expit, lambda activations: activations * (1 - activations)),
    "relu": (
        lambda preactivations: np.maximum(preactivations, 0),
        lambda activations: np.asarray(activations > 0),
    ),
    "tanh": (np.tanh, lambda activations: 1 - activations**2),
}

MAX_GAUSS_STEPS = 50  # slower convergence implies kinks, which suit the midpoint rule


class Network(ABC):
    """A differentiable function of encoded rows. A binary model has one output."""

    @property
    @abstractmethod
    def floats_per_gradient(self) -> int:
        """The approximate number of floats held in memory by one gradient evaluation."""

    @abstractmethod
    def compute_margins(self, encoded: Matrix) -> Floats:
        """Return the outputs before any sigmoid or softmax, of shape (row_count, output_count)."""

    @abstractmethod
    def compute_integrated_gradients(
        self,
        encoded: Matrix,
        baseline: Floats,
        source_feature_indices: Integers,
        output_index: int,
        step_count: int,
    ) -> Floats:
        """Return `(row - baseline)` times the mean gradient between them, summed by source feature.

        The mean is taken over `step_count` points: Gauss-Legendre nodes up to `MAX_GAUSS_STEPS`,
        and midpoints beyond. The shape is (row_count, max(source_feature_indices) + 1).
        """


@dataclass(frozen=True)
class DenseNetwork(Network):
    """Fully connected layers that share one hidden activation function."""

    weights: tuple[Floats, ...]  # each (inputs, outputs)
    biases: tuple[Floats, ...]
    activation: str

    @property
    def floats_per_gradient(self) -> int:
        """The total number of units."""
        return sum(map(len, self.biases))

    def compute_margins(self, encoded: Matrix) -> Floats:
        """See the base class."""
        return self._run_forward_pass(encoded @ self.weights[0] + self.biases[0])[-1]

    def compute_integrated_gradients(
        self,
        encoded: Matrix,
        baseline: Floats,
        source_feature_indices: Integers,
        output_index: int,
        step_count: int,
    ) -> Floats:
        """Integrate along the image of the path under the first layer, which is also a line.

        The first layer is then applied once instead of at every step, and sparse rows stay sparse.
        """
        input_weights = self.weights[0]
        points, quadrature_weights = _build_quadrature(step_count)
        projected_baseline = baseline @ input_weights
        directions = encoded @ input_weights - projected_baseline
        preactivations = projected_baseline + self.biases[0] + points[:, None, None] * directions
        flat_preactivations = preactivations.reshape(-1, len(projected_baseline))
        gradients = self._backpropagate(flat_preactivations, output_index)
        gradients = gradients.reshape(preactivations.shape)
        mean_gradients = np.tensordot(quadrature_weights, gradients, axes=1)
        attributions = np.zeros((encoded.shape[0], source_feature_indices.max() + 1))
        if isinstance(encoded, np.ndarray):
            column_attributions = (encoded - baseline) * (mean_gradients @ input_weights.T)
            np.add.at(attributions.T, source_feature_indices, column_attributions.T)
            return attributions
        for feature_index in np.unique(source_feature_indices):
            columns = np.flatnonzero(source_feature_indices == feature_index)
            feature_weights = input_weights[columns]
            deltas = encoded[:, columns] @ feature_weights - baseline[columns] @ feature_weights
            attributions[:, feature_index] = (deltas * mean_gradients).sum(axis=1)
        return attributions

    def _run_forward_pass(self, preactivations: Floats) -> list[Floats]:
        """Return each hidden layer's activations and then the margins, from the first layer on."""
        activations = []
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            activations.append(ACTIVATIONS[self.activation][0](preactivations))
            preactivations = activations[-1] @ weights + biases
        return [*activations, preactivations]

    def _backpropagate(self, preactivations: Floats, output_index: int) -> Floats:
        """Return the gradient of one margin with respect to the first layer's `preactivations`."""
        *hidden_activations, margins = self._run_forward_pass(preactivations)
        gradients = np.eye(margins.shape[1])[output_index]
        for weights, activations in zip(self.weights[:0:-1], hidden_activations[::-1], strict=True):
            gradients = (gradients @ weights.T) * ACTIVATIONS[self.activation][1](activations)
        return np.broadcast_to(gradients, preactivations.shape)


def _build_quadrature(step_count: int) -> tuple[Floats, Floats]:
    """Return quadrature nodes in [0, 1] and their weights, which sum to 1."""
    if step_count <= MAX_GAUSS_STEPS:
        return special.roots_sh_legendre(step_count)
    return (np.arange(step_count) + 0.5) / step_count, np.full(step_count, 1 / step_count)
