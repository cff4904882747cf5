"""ONNX models, run by onnxruntime as black boxes."""

import copy
import os
from typing import Any

import numpy as np
import pandas as pd

from explainers.models.adapters import onnx_graph
from explainers.models.adapters.custom import format_margin_note
from explainers.models.adapters.onnx_outputs import OutputSpec, infer_output_spec
from explainers.models.base import ModelAdapter
from explainers.models.inputs import ModelInput
from explainers.models.links import Link
from explainers.models.prediction_errors import is_input_error
from explainers.utils.array_types import Floats
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.optional_imports import require_optional_library

_STRING_TENSOR = "tensor(string)"
_DTYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


def is_onnx_model(candidate: Any) -> bool:
    """Return whether `candidate` is a `ModelProto`, without importing onnx."""
    return type(candidate).__name__ == "ModelProto"


def make_adapter(estimator: Any) -> ModelAdapter | None:
    """Return the adapter for `estimator` if it is an ONNX model."""
    return OnnxAdapter(estimator) if is_onnx_model(estimator) else None


class OnnxAdapter(ModelAdapter):
    """The graph takes one tensor for each named column, or tensors of several unnamed columns."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        onnx_graph.check_self_contained(estimator)
        self._inference_session = _create_session(estimator)
        self._types = {tensor.name: tensor.type for tensor in self._inference_session.get_inputs()}
        self._ranks = {
            tensor.name: len(tensor.shape) for tensor in self._inference_session.get_inputs()
        }
        self._widths = {
            tensor.name: _get_input_width(tensor) for tensor in self._inference_session.get_inputs()
        }
        self._inputs = self._read_inputs()
        self._output = self._infer_output_spec()

    @property
    def description(self) -> str:
        """The format's name."""
        return "ONNX"

    @property
    def classes(self) -> tuple[Any, ...]:
        """The stored labels, or else numbers from 0."""
        return self._output.classes

    @property
    def has_predict_proba(self) -> bool:
        """False if the graph outputs only labels and uncalibrated scores."""
        return not self._output.is_label

    @property
    def notes(self) -> tuple[str, ...]:
        """The conversion applied to the output, if any."""
        return () if self._output.link is Link.IDENTITY else (format_margin_note(),)

    @property
    def inputs(self) -> tuple[ModelInput, ...]:
        """Numeric and string inputs, with the categories that the graph's encoders list."""
        return self._inputs

    def predict(self, features: Any) -> Floats:
        """See the base class."""
        return self._output.convert(self._run_session(features))

    @property
    def has_independent_labels(self) -> bool:
        """Whether it is a support vector classifier, whose labels come from its margins."""
        return any(node.op_type == "SVMClassifier" for node in self.estimator.graph.node)

    def _predict_labels(self, features: Any) -> Any:
        return next(
            (output for output in self._run_session(features) if output.dtype.kind != "f"), None
        )

    def _read_inputs(self) -> tuple[ModelInput, ...]:
        categories = onnx_graph.find_input_categories(self.estimator.graph, self._widths)
        names = [name for name, width in self._widths.items() for _ in range(width)]
        are_named = len(names) == len(self._widths) > 1
        return tuple(
            ModelInput(
                name if are_named else None,
                "category" if self._types[name] == _STRING_TENSOR else "number",
                categories.get(index, ()) if self._types[name] == _STRING_TENSOR else (),
            )
            for index, name in enumerate(names)
        )

    def _infer_output_spec(self) -> OutputSpec:
        """Infer the meaning of the outputs from the graph and from one synthetic row."""
        row = [column.categories[0] if column.categories else 1 for column in self._inputs]
        classes = onnx_graph.read_class_labels(self.estimator.graph)
        try:
            outputs = self._run_session(pd.DataFrame([row]))
        except Exception as error:
            if not is_input_error(error):
                raise
            return OutputSpec(classes, indices=(1 if classes else 0,))
        return infer_output_spec(self.estimator, classes, outputs)

    def _run_session(self, features: Any) -> list[Any]:
        table = pd.DataFrame(features)
        feed = {}
        start = 0
        for name, width in self._widths.items():
            tensor = self._build_tensor(
                table.iloc[:, start : start + width], self._types[name], start
            )
            feed[name] = tensor.ravel() if self._ranks[name] == 1 else tensor
            start += width
        return list(map(np.asarray, self._inference_session.run(None, feed)))

    def _build_tensor(self, block: pd.DataFrame, tensor_type: str, start: int) -> Any:
        if tensor_type == _STRING_TENSOR:
            columns = enumerate(block.items(), start)
            return np.column_stack(
                [_to_string_array(column, self._inputs[index]) for index, (_, column) in columns]
            )
        dtype = np.dtype(_DTYPES.get(tensor_type, tensor_type[len("tensor(") : -1]))
        values = block.to_numpy()
        if dtype.kind != "f" and not (values.astype(float).round() == values).all():
            raise InputError(
                translate(
                    "An integer input of the ONNX model received a fractional or missing value."
                )
            )
        return values.astype(dtype)


def _create_session(model: Any) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # telemetry would start on import
    with require_optional_library("onnxruntime"):
        import onnxruntime

    onnxruntime.disable_telemetry_events()
    model_copy = copy.deepcopy(model)
    options = onnxruntime.SessionOptions()
    onnx_graph.drop_zip_maps(model_copy.graph)
    options.log_severity_level = 4  # errors are raised, and need not be printed too
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        content = model_copy.SerializeToString()
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        message = translate("onnxruntime cannot load this model: {reason}", reason=str(error)[:300])
        raise InputError(message) from error


def _get_input_width(tensor: Any) -> int:
    batch_size, width, *extra_dimensions = [*tensor.shape, 1, 1][: max(2, len(tensor.shape))]
    if extra_dimensions or isinstance(batch_size, int) or not isinstance(width, int):
        raise InputError(
            translate(
                "The ONNX input “{name}” has the shape {shape}. Convert the model with the shape "
                "[None, number of columns], so that it reads any number of a table's rows.",
                name=tensor.name,
                shape=tensor.shape,
            )
        )
    return width


def _to_string_array(values: pd.Series, expected: ModelInput) -> Any:
    """A string tensor has no missing values. Converters list that category as "nan"."""
    codes, unique_values = pd.factorize(values)
    missing = "nan" if "nan" in expected.categories else ""
    return np.array([*map(str, unique_values.tolist()), missing], object)[codes]
