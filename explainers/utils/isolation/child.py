"""The main loop of a `Worker`'s child process. It depends only on NumPy."""

import os
import runpy
import sys
from typing import Any

from explainers.utils.isolation.rpc import Message, receive_message, send_message


def serve_requests(script_path: str) -> None:
    """Dispatch calls to the script's `HANDLERS`, until the parent closes standard input."""
    input_pipe = sys.stdin.buffer
    output_pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # redirect stdout to stderr, so that a library's output cannot corrupt a message
    handlers = runpy.run_path(script_path)["HANDLERS"]

    def receive_or_exit() -> Message:
        try:
            return receive_message(input_pipe)
        except EOFError:
            sys.exit()

    def call_parent(name: str, /, **arguments: Any) -> Any:
        send_message(output_pipe, Message("call", name, arguments))
        return receive_or_exit().value

    while True:
        request = receive_or_exit()
        try:
            result = handlers[request.name](call_parent, **request.value)
            send_message(output_pipe, Message("result", request.name, result))
        except Exception as error:  # noqa: BLE001 - the parent reports it
            description = f"{type(error).__name__}: {error}"
            send_message(output_pipe, Message("failure", request.name, description))
