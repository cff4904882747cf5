"""Servers for the browser tests, each in a subprocess that listens on the loopback address."""

import http.client
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.paths import PROJECT_ROOT

STARTUP_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class ServerProcess:
    process: subprocess.Popen
    port: int
    log_path: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def get_http_status(self, path, headers=None):
        connection = http.client.HTTPConnection(
            "127.0.0.1", self.port, timeout=STARTUP_TIMEOUT_SECONDS
        )
        try:
            connection.request("GET", path, headers=headers or {})
            return connection.getresponse().status
        finally:
            connection.close()

    def get_websocket_status(self, host):
        """Return the status of a handshake whose Host header is `host`: 101 if it is accepted."""
        headers = {
            "Host": f"{host}:{self.port}",
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "A" * 22 + "==",
        }
        return self.get_http_status("/_stcore/stream", headers)

    def get_local_addresses(self):
        """Return the local address of every network socket of the process."""
        connections = psutil.Process(self.process.pid).net_connections()
        return {connection.laddr.ip for connection in connections}

    def wait_for_printed_url(self):
        match = wait_until(lambda: re.search(r"(http://\S+)\n", self.log_path.read_text()), self)
        return match[1]

    def is_healthy(self):
        try:
            return self.get_http_status("/_stcore/health") in {200, 404}  # 404: not Streamlit
        except ConnectionError:
            return False


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def run_server_process(command, port, directory):
    """Run `command` in `directory`. Yield once `port` responds, and kill the process on exit."""
    log_path = directory / "server.log"
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true", "PYTHONUNBUFFERED": "1"}
    with (
        log_path.open("w") as log_file,
        subprocess.Popen(
            command, cwd=directory, env=environment, stdout=log_file, stderr=log_file
        ) as process,
    ):
        try:
            server = ServerProcess(process, port, log_path)
            wait_until(server.is_healthy, server)
            yield server
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()


def run_streamlit_app(directory, setup_code=""):
    """Like `run_server_process`, for `streamlit run app.py` after the Python `setup_code`."""
    port = find_free_port()
    script = f"{setup_code}\nfrom streamlit.web.cli import main\nmain()"
    arguments = ["run", str(PROJECT_ROOT / "app.py"), f"--server.port={port}"]
    return run_server_process([sys.executable, "-c", script, *arguments], port, directory)


def wait_until(condition, server):
    """Return the first truthy result of `condition`. Raise if `server` exits or on timeout."""
    deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
    while server.process.poll() is None and time.monotonic() < deadline:
        if result := condition():
            return result
        time.sleep(0.1)
    raise RuntimeError(f"The server exited or timed out. Its log:\n{server.log_path.read_text()}")
