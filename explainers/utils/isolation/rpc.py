"""The message format between parent and child: JSON, followed by the raw bytes of numeric arrays.

Nothing is pickled, so reading a message runs no code, and the processes may have different versions
of NumPy. The child process imports this module, so it depends only on NumPy.
"""

import json
import struct
from typing import IO, Any, NamedTuple

import numpy as np

MAX_MESSAGE_BYTES = 2**31

_HEADER = struct.Struct("<QQ")  # the byte counts of the JSON and of the array buffer
_ARRAY_KEY = "__array__"
_NUMERIC_DTYPE_KINDS = "biuf"


class Message(NamedTuple):
    """One message of a remote procedure call.

    Attributes:
        kind: "call", "result" or "failure".
        name: The name of the handler or callback.
        value: The keyword arguments, the return value or the error text, depending on `kind`.
    """

    kind: str
    name: str
    value: Any


def send_message(pipe: IO[bytes], message: Message) -> None:
    """Write `message`, whose value consists of JSON types and numeric NumPy arrays."""
    buffer = bytearray()

    def encode_array(array: object) -> dict[str, Any]:
        if not isinstance(array, np.ndarray) or array.dtype.kind not in _NUMERIC_DTYPE_KINDS:
            raise TypeError(
                f"message must hold JSON types and numeric arrays, got {type(array).__name__}."
            )
        start = len(buffer)
        buffer.extend(array.tobytes())
        return {_ARRAY_KEY: [array.dtype.str, array.shape, start, len(buffer)]}

    json_bytes = json.dumps(message, default=encode_array).encode()
    pipe.writelines([_HEADER.pack(len(json_bytes), len(buffer)), json_bytes, buffer])
    pipe.flush()


def receive_message(pipe: IO[bytes]) -> Message:
    """Read one message.

    Raises:
        EOFError: The other process has closed `pipe`.
        ValueError: The message is malformed or too large.
    """
    json_size, buffer_size = _HEADER.unpack(_read_exactly(pipe, _HEADER.size))
    byte_count = json_size + buffer_size
    if byte_count > MAX_MESSAGE_BYTES:
        raise ValueError(
            f"The message is too large: {byte_count} bytes, with a limit of {MAX_MESSAGE_BYTES}."
        )
    json_bytes = _read_exactly(pipe, json_size)
    buffer = memoryview(_read_exactly(pipe, buffer_size))

    def decode_array(fields: dict[str, Any]) -> Any:
        if _ARRAY_KEY not in fields:
            return fields
        dtype, shape, start, stop = fields[_ARRAY_KEY]
        if np.dtype(dtype).kind not in _NUMERIC_DTYPE_KINDS:
            raise ValueError(f"An array must have a numeric dtype, got {dtype!r}.")
        return np.frombuffer(buffer[start:stop], dtype).reshape(shape).copy()

    try:
        return Message(*json.loads(json_bytes, object_hook=decode_array))
    except (TypeError, RecursionError) as error:
        raise ValueError(f"The message is malformed: {error}") from error


def _read_exactly(pipe: IO[bytes], byte_count: int) -> bytes:
    content = pipe.read(byte_count)
    if len(content) < byte_count:
        raise EOFError
    return content
