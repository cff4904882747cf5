"""Inspection of an ONNX graph: class labels, input categories, operators and external data."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_PASSTHROUGH_INPUT_INDICES = {"Cast": 0, "Identity": 0, "Reshape": 0, "Flatten": 0, "Where": 2}
_RESHAPING_OPERATORS = ("Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")


def check_self_contained(model: Any) -> None:
    """Raise InputError if `model` references external files or non-standard operators."""
    for proto in _iter_messages(model):
        if _is_external_tensor(proto):
            raise InputError(
                translate(
                    "This ONNX model keeps its weights in other files, which Whybench does not "
                    "open. Save it as one file, with save_as_external_data=False."
                )
            )
        if proto.DESCRIPTOR.name == "NodeProto" and proto.domain not in _STANDARD_DOMAINS:
            raise InputError(
                translate(
                    "This ONNX model uses {operator}, which is not a standard operator. Give the "
                    "model that it was converted from.",
                    operator=f"{proto.domain}.{proto.op_type}"[:200],
                )
            )


def embed_external_data(model: Any, read_file: Callable[[str], bytes]) -> bool:
    """Copy external tensors into `model`, and return whether it had any.

    `read_file` returns the content at a tensor's `location`. Raises `ValueError` if a tensor is
    outside its file, or if the tensors are together larger than the file.
    """
    read_once = functools.cache(read_file)
    embedded_bytes: Counter[str] = Counter()
    tensors = [proto for proto in _iter_messages(model) if _is_external_tensor(proto)]
    for tensor in tensors:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = entries.get("location", "")
        offset = int(entries.get("offset", 0))
        content = read_once(location)
        length = int(entries.get("length", len(content) - offset))
        embedded_bytes[location] += length
        if min(offset, length) < 0 or max(offset + length, embedded_bytes[location]) > len(content):
            raise ValueError(f"Tensor {tensor.name!r} exceeds its {len(content)}-byte file.")
        tensor.raw_data = content[offset : offset + length]
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return bool(tensors)


def _is_external_tensor(proto: Any) -> bool:
    return proto.DESCRIPTOR.name == "TensorProto" and bool(
        proto.data_location or proto.external_data
    )


def _iter_messages(message: Any) -> Iterator[Any]:
    """Yield the protobuf `message` and all nested messages, including subgraphs and functions."""
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for proto in [value] if hasattr(value, "ListFields") else value:
                yield from _iter_messages(proto)


def read_class_labels(graph: Any) -> tuple[Any, ...]:
    """Return the labels of the last node that lists any. Earlier nodes are sub-estimators."""
    label_lists = [
        labels for node in graph.node if (labels := _read_list_attribute(node, "classlabels"))
    ]
    has_zip_map = any(node.op_type == "ZipMap" for node in graph.node)
    constants = [values for name, values in _read_initializers(graph).items() if name == "classes"]
    if constants and not has_zip_map:
        return tuple(constants[-1].ravel().tolist())
    return label_lists[-1] if label_lists else ()


def get_final_activation(graph: Any, output_name: str) -> str:
    """Return the operator that computes an output, ignoring changes of shape and type.

    For an `ai.onnx.ml` operator with `post_transform` LOGISTIC, this is "Sigmoid".
    """
    for node in reversed(graph.node):  # nodes are in topological order
        if output_name not in node.output:
            continue
        if node.op_type not in _RESHAPING_OPERATORS:
            is_logistic = any(attribute.s == b"LOGISTIC" for attribute in node.attribute)
            return "Sigmoid" if is_logistic else str(node.op_type)
        output_name = node.input[0]
    return ""


def drop_zip_maps(graph: Any) -> None:
    """Modify `graph` to output probabilities as a tensor instead of one dict for each row."""
    for node in graph.node:
        if node.op_type == "ZipMap":
            node.op_type = "Identity"
            node.domain = ""
            node.ClearField("attribute")
    for output in graph.output:
        if output.type.HasField("sequence_type"):
            output.ClearField("type")


def find_input_categories(graph: Any, widths: dict[str, int]) -> dict[int, tuple[Any, ...]]:
    """Return the categories by input column index, tracing each column to its encoder.

    `widths` is the column count of each input tensor.
    """
    offsets = np.cumsum([0, *widths.values()])
    columns_by_tensor = {
        name: np.arange(offsets[index], offsets[index + 1]) for index, name in enumerate(widths)
    }
    constants = _read_initializers(graph)
    categories_by_index = {}
    for node in graph.node:
        sources = [columns_by_tensor.get(name) for name in node.input]
        if node.op_type in _PASSTHROUGH_INPUT_INDICES:
            sources = [sources[_PASSTHROUGH_INPUT_INDICES[node.op_type]]]
        if not sources or sources[0] is None:
            continue
        if node.op_type in ("Gather", "ArrayFeatureExtractor") and node.input[1] in constants:
            columns_by_tensor[node.output[0]] = sources[0].take(
                constants[node.input[1]].ravel(), mode="wrap"
            )
        elif node.op_type in ("Concat", *_PASSTHROUGH_INPUT_INDICES) and all(
            source is not None for source in sources
        ):
            columns_by_tensor[node.output[0]] = np.concatenate(
                [source for source in sources if source is not None]
            )
        elif (
            len(sources[0]) == 1
            and len(categories := _read_list_attribute(node, ("cats_", "keys_"))) > 1
        ):
            categories_by_index[int(sources[0][0])] = categories
    return categories_by_index


def _read_list_attribute(node: Any, prefix: str | tuple[str, ...]) -> tuple[Any, ...]:
    for attribute in node.attribute:
        if str(attribute.name).startswith(prefix):  # a damaged name comes as bytes
            return (*attribute.ints, *(text.decode(errors="replace") for text in attribute.strings))
    return ()


def _read_initializers(graph: Any) -> dict[str, Any]:
    from onnx.numpy_helper import to_array

    return {tensor.name: to_array(tensor) for tensor in graph.initializer}
