"""A long-lived worker that keeps state, such as a loaded model, between calls."""

import threading
import weakref
from pathlib import Path
from typing import Any

from explainers.utils.isolation.environments import EnvironmentSpec, ensure_environment
from explainers.utils.isolation.worker import Worker, WorkerError

IDLE_SECONDS = 600


class PersistentWorker:
    """Starts a `Worker` on the first call, and again if it has exited. Calls are serialized.

    Each new process first receives the call "start" with `start_arguments`. It is closed when this
    object is garbage-collected, or after `IDLE_SECONDS` without a call. A pickled copy starts its
    own process.
    """

    def __init__(
        self,
        environment_spec: EnvironmentSpec,
        script: Path,
        name: str,
        start_arguments: dict[str, Any],
    ) -> None:
        self.environment_spec = environment_spec
        self.script = script
        self.name = name
        self.start_arguments = start_arguments
        self._lock = threading.Lock()
        self._worker: Worker | None = None
        self._idle_timer: threading.Timer | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = (self.environment_spec, self.script, self.name, self.start_arguments)
        return PersistentWorker, arguments

    def call(self, name: str, /, **arguments: Any) -> Any:
        """Return the result of the handler `name`. It must be idempotent, as it may be retried."""
        with self._lock:
            if self._idle_timer:
                self._idle_timer.cancel()
            if self._worker:
                try:
                    return self._call_worker(self._worker, name, arguments)
                except WorkerError:
                    if self._worker.is_alive:
                        raise
            return self._call_worker(self._start_worker(), name, arguments)

    def _start_worker(self) -> Worker:
        self._worker = None
        worker = Worker(ensure_environment(self.environment_spec), self.script, self.name)
        weakref.finalize(self, worker.close)
        try:
            worker.call("start", **self.start_arguments)
        except BaseException:
            worker.close()
            raise
        self._worker = worker
        return worker

    def _call_worker(self, worker: Worker, name: str, arguments: dict[str, Any]) -> Any:
        """Call the handler, then restart the idle timer."""
        try:
            return worker.call(name, **arguments)
        finally:
            if worker.is_alive:
                self._idle_timer = threading.Timer(IDLE_SECONDS, worker.close)
                self._idle_timer.daemon = True
                self._idle_timer.start()
