"""Infer which outputs of an ONNX model hold its prediction, and on which scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from explainers.models.adapters.onnx_graph import get_final_activation
from explainers.models.base import to_output_matrix
from explainers.models.links import Link
from explainers.models.probabilities import (
    get_classifier_link,
    is_distribution,
    is_in_unit_interval,
)
from explainers.utils.array_types import Floats


@dataclass(frozen=True)
class OutputSpec:
    """How the list of output tensors becomes a prediction matrix."""

    classes: tuple[Any, ...] = ()
    indices: tuple[int, ...] = (0,)  # the outputs whose columns are concatenated
    link: Link = Link.IDENTITY
    is_label: bool = False

    def convert(self, outputs: Sequence[Any]) -> Floats:
        """Return one column for each class, or one for a regression."""
        if self.is_label:
            labels = outputs[self.indices[0]].reshape(-1, 1)
            return np.asarray(labels == np.array(self.classes, labels.dtype), float)
        scores = np.hstack([to_output_matrix(outputs[index], 0) for index in self.indices])
        if self.link is Link.LOGIT:
            scores = scores[:, -1:]  # a binary `ai.onnx.ml` classifier returns (-margin, margin)
        return to_output_matrix(self.link.to_prediction(scores), len(self.classes))


def infer_output_spec(model: Any, classes: tuple[Any, ...], outputs: Sequence[Any]) -> OutputSpec:
    """Return the specification for `model`, given its stored `classes` and `outputs` for a row."""
    float_indices = tuple(index for index, output in enumerate(outputs) if output.dtype.kind == "f")
    candidates: list[tuple[int, ...]] = [(index,) for index in float_indices]
    if len(float_indices) > 1 and all(outputs[index].size == 1 for index in float_indices):
        candidates.append(float_indices)  # `zipmap="columns"` makes an output for each class
    for indices in candidates:
        scores = OutputSpec(indices=indices).convert(outputs)
        if is_distribution(scores):
            return OutputSpec(classes or tuple(range(scores.shape[1])), indices)
    for index in float_indices:
        if spec := _infer_score_spec(model, index, outputs[index]):
            return replace(spec, classes=classes or tuple(range(max(2, outputs[index].size))))
    return OutputSpec(classes, is_label=bool(classes))


def _infer_score_spec(model: Any, index: int, scores: Any) -> OutputSpec | None:
    """Recognize one probability, logits or log-probabilities in the output at `index`."""
    name = str(model.graph.output[index].name)
    activation = get_final_activation(model.graph, name)
    if scores.size == 1:
        if "logit" in name.lower() and activation != "Sigmoid":
            return OutputSpec(indices=(index,), link=Link.LOGIT)
        is_probability = activation == "Sigmoid" or "prob" in name.lower()
        is_valid = is_probability and is_in_unit_interval(scores)
        return OutputSpec(indices=(index,)) if is_valid else None
    operators = {node.op_type for node in model.graph.node}
    if operators & {"LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier"}:
        # The margins of an SVM or a ridge classifier are not log-odds.
        is_logistic = "Logistic" in str(model.graph.name)
        is_booster = any(
            attribute.name == "base_values"
            for node in model.graph.node
            for attribute in node.attribute
        )
        if activation == "Sigmoid":  # one-versus-rest probabilities
            return OutputSpec(indices=(index,))
        if not is_logistic and not is_booster:
            return None
        return OutputSpec(indices=(index,), link=get_classifier_link(scores.size - 1))
    is_regressor = any(str(operator).endswith("Regressor") for operator in operators)
    if is_regressor or activation == "Sigmoid" or model.producer_name == "skl2onnx":
        return None  # several targets, or scores that are not logits
    return OutputSpec(indices=(index,), link=Link.SOFTMAX)
