"""The HTTP service on a background thread, and a client for it."""

import threading
from contextlib import contextmanager

import httpx
import uvicorn

from explainers.service.routes import build_service_app
from explainers.service.server import bind_socket, get_socket_url


@contextmanager
def start_test_service(study, token=None):
    server = uvicorn.Server(
        uvicorn.Config(build_service_app(study, token), log_config=None, ws="none")
    )
    with bind_socket("127.0.0.1", 0) as listener:
        listener.listen()
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with make_http_client(get_socket_url(listener)) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def make_http_client(url):
    transport = httpx.HTTPTransport(retries=8)  # connection retries, while the server starts
    return httpx.Client(base_url=url, timeout=120, transport=transport, trust_env=False)
