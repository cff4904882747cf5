"""Remote procedure calls to a script in another interpreter, over its stdin and stdout."""

import subprocess
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.isolation.rpc import Message, receive_message, send_message

Callbacks = Mapping[str, Callable[..., Any]]

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[2]
_EXIT_TIMEOUT_SECONDS = 2
_MAX_STDERR_CHARACTERS = 300

# The child can import this package's modules, but none of the libraries installed beside it.
_BOOTSTRAP_CODE = """
import sys, types
sys.modules["explainers"] = package = types.ModuleType("explainers")
package.__path__ = [sys.argv[1]]
from explainers.utils.isolation.child import serve_requests
serve_requests(sys.argv[2])
"""


class WorkerError(InputError):
    """The child process raised an error, crashed, timed out or sent a malformed message."""


class Worker:
    """A child process, for use in a `with` block. It isolates versions, and is not a sandbox.

    The script defines `HANDLERS`, a dict from call names to functions. A handler's first argument
    is `call_parent`, and `call_parent(name, **arguments)` runs a callback in this process.
    Arguments and results consist of JSON types and numeric NumPy arrays.

    Args:
        interpreter: The Python executable.
        script: The path of the script.
        name: Identifies the process in error messages.
        timeout_seconds: The limit for each response. Time spent in a callback does not count.
    """

    def __init__(
        self, interpreter: Path, script: Path, name: str, timeout_seconds: float = 300
    ) -> None:
        self._name = name
        self._timeout_seconds = timeout_seconds
        self._lock = threading.Lock()
        self._timed_out = threading.Event()
        try:
            self._process = subprocess.Popen(  # noqa: S603 - no shell, and our own script
                [interpreter, "-I", "-c", _BOOTSTRAP_CODE, _PACKAGE_DIRECTORY, script],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise self._make_error(f"{interpreter}: {error.strerror}") from error
        self._stderr_tail: deque[bytes] = deque(maxlen=1)
        self._stderr_thread = threading.Thread(target=self._drain_stderr, daemon=True)
        self._stderr_thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_alive(self) -> bool:
        """Whether the child process is running."""
        return self._process.poll() is None

    def call(self, name: str, callbacks: Callbacks | None = None, /, **arguments: Any) -> Any:
        """Return the result of the handler `name`. Concurrent calls are serialized.

        An exception in the handler leaves the worker usable. Any other failure closes it.
        """
        with self._lock:
            try:
                response = self._run_request(Message("call", name, arguments), callbacks or {})
            except BaseException:
                self.close()
                raise
        if response.kind != "result":
            raise self._make_error(str(response.value))
        return response.value

    def close(self) -> None:
        """Kill the child process. It has no persistent state, so it needs no graceful shutdown."""
        self._process.kill()
        self._process.wait()
        if threading.current_thread() is not self._stderr_thread:  # a finalizer runs on any thread
            self._stderr_thread.join(_EXIT_TIMEOUT_SECONDS)
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()

    def _run_request(self, request: Message, callbacks: Callbacks) -> Message:
        """Send `request`, and serve the child's callbacks until its final response."""
        response = self._exchange_messages(request)
        while response.kind == "call":
            if str(response.name) not in callbacks or not isinstance(response.value, dict):
                raise self._make_error(translate("it requested an invalid callback"))
            result = callbacks[response.name](**response.value)
            response = self._exchange_messages(Message("result", response.name, result))
        return response

    def _exchange_messages(self, message: Message) -> Message:
        """Send `message` and read the reply. On timeout, killing the child unblocks the pipes."""
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        if self._process.stdin.closed:
            raise self._make_error(translate("it has been closed"))
        watchdog = threading.Timer(self._timeout_seconds, self._kill_on_timeout)
        watchdog.daemon = True
        watchdog.start()
        try:
            send_message(self._process.stdin, message)
            return receive_message(self._process.stdout)
        except (EOFError, OSError) as error:
            raise self._make_error(self._format_exit_reason()) from error
        except ValueError as error:
            raise self._make_error(translate("its response was malformed")) from error
        finally:
            watchdog.cancel()

    def _kill_on_timeout(self) -> None:
        self._timed_out.set()
        self._process.kill()

    def _drain_stderr(self) -> None:
        """Keep the last non-blank line of stderr. A full, unread pipe would block the child."""
        assert self._process.stderr is not None
        with self._process.stderr as lines:
            self._stderr_tail.extend(filter(bytes.strip, lines))

    def _format_exit_reason(self) -> str:
        if self._timed_out.is_set():
            return translate(
                "it timed out after {seconds:g} seconds", seconds=self._timeout_seconds
            )
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_SECONDS)
        self.close()
        exit_code = self._process.returncode
        last_line = b"".join(self._stderr_tail).decode(errors="replace").strip()
        if not last_line:
            return translate("it ended with code {code}", code=exit_code)
        return translate(
            'it ended with code {code}, after "{output}"',
            code=exit_code,
            output=last_line[-_MAX_STDERR_CHARACTERS:],
        )

    def _make_error(self, reason: str) -> WorkerError:
        return WorkerError(
            translate("The process for {name} failed: {reason}.", name=self._name, reason=reason)
        )
