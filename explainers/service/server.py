"""The socket and the uvicorn server of the HTTP service."""

import gc
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

MAX_CONNECTIONS = 512  # each may buffer a request body; further ones get HTTP 503


@contextmanager
def bind_socket(host: str, port: int) -> Iterator[socket.socket]:
    """Reserve `port`. The socket refuses connections until `run_server` is called."""
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            listener.bind((host, port))
        except OSError as error:
            message = translate(
                "Cannot listen on {host}, port {port}: {reason}. Choose another --host or --port.",
                host=host,
                port=port,
                reason=error.strerror,
            )
            raise InputError(message) from error
        yield listener


def get_socket_url(listener: socket.socket) -> str:
    """Return the base URL of the service on `listener`."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_server(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until SIGINT or SIGTERM. Requests are not logged, since even a URL may hold data."""
    gc.freeze()  # otherwise full collections would scan the libraries' objects
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, ws="none", limit_concurrency=MAX_CONNECTIONS
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
