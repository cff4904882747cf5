"""An in-process server for the app, so that `launch` can pass it Python objects."""

import runpy
import socket
import threading
import webbrowser
from contextlib import suppress

import streamlit as st
import uvicorn
from streamlit.web import bootstrap

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.paths import APP_DIRECTORY

_LOOPBACK_ADDRESS = "127.0.0.1"
_DEFAULT_PORT = 8501
_STARTUP_POLL_SECONDS = 0.05


class Server:
    """Serve the app on a daemon thread until the process exits. Streamlit allows one per process.

    The constructor returns once the server accepts requests. If `port` is None, the server uses
    8501, or any free port if that is taken.
    """

    def __init__(self, port: int | None) -> None:
        listener = _create_listener(port)
        self.port: int = listener.getsockname()[1]
        self.url = f"http://{_LOOPBACK_ADDRESS}:{self.port}/"
        app = runpy.run_path(str(APP_DIRECTORY / "app.py"))["app"]
        bootstrap.load_config_options({})  # Streamlit finds config.toml only after app.py has run
        # An access log would flood a notebook, and would expose the workspace tokens.
        config = uvicorn.Config(app, log_config=None, log_level="warning", access_log=False)
        server = uvicorn.Server(config)
        self._thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not server.started:
            self._thread.join(_STARTUP_POLL_SECONDS)
            if not self._thread.is_alive():
                raise RuntimeError(f"The app's server failed to start on port {self.port}.")

    def open_browser(self, url: str) -> None:
        """Open `url` in the default browser, unless `server.headless` is set."""
        if not st.get_option("server.headless"):
            webbrowser.open(url)

    def wait_for_interrupt(self) -> None:
        """Block until Ctrl+C."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(1)  # Windows cannot interrupt a join that has no timeout


def _create_listener(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((_LOOPBACK_ADDRESS, _DEFAULT_PORT))
    try:
        return socket.create_server((_LOOPBACK_ADDRESS, port or 0))
    except (OSError, OverflowError) as error:
        message = translate(
            "Port {port} is taken or not allowed. Choose another, or leave it out.", port=port
        )
        raise InputError(message) from error
