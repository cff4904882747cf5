"""The scheduler of background jobs: priorities, cancellation, logged errors and retries.

A job only fills the cache. A page that needs the same result computes it at once, or shares the
running computation, so no page waits in the queue.
"""

import enum
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from explainers.utils import progress
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

JobFunction = Callable[[], object]

_MAX_QUEUE_LENGTH = 40  # a queued job keeps its study in memory, so the oldest are cancelled
_MAX_PAUSE_SECONDS = 10.0  # a page may be waiting for the paused job's own computation
_RETRY_DELAYS_SECONDS = (0, 2, 5, 15, 60)  # after the first failure, the second, and so on

logger = logging.getLogger(__name__)


class Priority(enum.Enum):
    """When a job runs, relative to the pages."""

    FOREGROUND = enum.auto()  # at once, on its own thread
    BACKGROUND = enum.auto()  # on its own thread, pausing while a page is drawn
    PREFETCH = enum.auto()  # one at a time, newest batch first, started between page runs


class JobCancelledError(BaseException):
    """Stops a job, which may be submitted again. It passes through `except Exception`."""


@dataclass(frozen=True)
class JobStatus:
    """Whether a job has yet to succeed, and the message of its last failure."""

    is_pending: bool
    error_message: str | None = None


class Job:
    """The state of one piece of work. Its owner keeps it, and submits it until it has succeeded.

    Between runs it holds neither its function nor an exception, so it keeps no study in memory.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.status = JobStatus(is_pending=True)
        self.is_running = False
        self.is_cancelled = False
        self.failure_count = 0
        self.retry_time = 0.0  # on the clock of time.monotonic

    @property
    def is_startable(self) -> bool:
        """Whether the job is pending, not running, and past the delay after its last failure."""
        is_due = time.monotonic() >= self.retry_time
        return self.status.is_pending and not self.is_running and is_due


class Scheduler:
    """Runs jobs on daemon threads. A failure is logged, and a later submission retries the job."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._queue: dict[Job, JobFunction] = {}  # the last entry runs next
        self._pause_count = 0
        self._pause_deadline = 0.0  # background jobs resume then, even if a page is still drawn
        self._has_queue_thread = False

    def submit(self, job: Job, function: JobFunction, priority: Priority) -> None:
        """Run `function` as `job`, unless the job is not startable. A queued job is promoted."""
        with self._condition:
            if not job.is_startable:
                return
            self._queue.pop(job, None)
            if priority is Priority.PREFETCH:
                self._enqueue_job(job, function)
                return
            job.is_running = True
            job.is_cancelled = False
            threading.Thread(
                target=self._run_job, args=(job, function, priority), daemon=True
            ).start()

    def prefetch(self, batch: Sequence[tuple[Job, JobFunction]]) -> None:
        """Queue the jobs of `batch` in their order, ahead of all earlier batches."""
        with self._condition:
            for job, function in reversed(batch):
                self.submit(job, function, Priority.PREFETCH)

    def cancel(self, job: Job) -> None:
        """Remove `job` from the queue, or stop it at its next progress report."""
        with self._condition:
            self._queue.pop(job, None)
            job.is_cancelled = True
            self._condition.notify_all()

    def wait_for_status(self, job: Job, timeout_seconds: float) -> JobStatus:
        """Return the status of `job` once it is neither queued nor running, or at the timeout."""
        with self._condition:
            self._condition.wait_for(
                lambda: not job.is_running and job not in self._queue, timeout_seconds
            )
            return job.status

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Suspend prefetch and background jobs until the block ends."""
        with self._condition:
            self._pause_count += 1
            self._pause_deadline = time.monotonic() + _MAX_PAUSE_SECONDS
        try:
            yield
        finally:
            with self._condition:
                self._pause_count -= 1
                self._condition.notify_all()

    def _enqueue_job(self, job: Job, function: JobFunction) -> None:
        self._queue[job] = function
        if len(self._queue) > _MAX_QUEUE_LENGTH:
            self.cancel(next(iter(self._queue)))
        if not self._has_queue_thread:
            self._has_queue_thread = True
            threading.Thread(target=self._run_queue, daemon=True).start()

    def _run_queue(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: not self._pause_count)
                if not self._queue:
                    self._has_queue_thread = False
                    return
                job, function = self._queue.popitem()
                job.is_running = True
                job.is_cancelled = False
            self._run_job(job, function, Priority.PREFETCH)

    def _run_job(self, job: Job, function: JobFunction, priority: Priority) -> None:
        try:
            with progress.use_callback(lambda _: self._check_for_interruption(job, priority)):
                self._check_for_interruption(job, priority)
                function()
            job.status = JobStatus(is_pending=False)
        except JobCancelledError:
            logger.debug("The background job %s was cancelled", job.name)
        except BaseException as error:  # a model's sys.exit() must not end the queue's thread
            if threading.main_thread().is_alive():  # at shutdown, thread pools refuse all work
                logger.exception("The background job %s failed", job.name)
            _record_failure(job, error)
        finally:
            with self._condition:
                job.is_running = False
                self._condition.notify_all()

    def _check_for_interruption(self, job: Job, priority: Priority) -> None:
        """Pause a background job while a page is drawn, and stop a cancelled job."""
        if priority is Priority.BACKGROUND:
            with self._condition:
                self._condition.wait_for(
                    lambda: job.is_cancelled or not self._pause_count,
                    self._pause_deadline - time.monotonic(),
                )
        if job.is_cancelled:
            raise JobCancelledError


def _record_failure(job: Job, error: BaseException) -> None:
    if isinstance(error, InputError):
        message = str(error)
    else:
        message = translate(
            "It raised {error}. The details are in the terminal.", error=type(error).__name__
        )
    delay_index = min(job.failure_count, len(_RETRY_DELAYS_SECONDS) - 1)
    job.retry_time = time.monotonic() + _RETRY_DELAYS_SECONDS[delay_index]
    job.failure_count += 1
    job.status = JobStatus(is_pending=True, error_message=message)


SCHEDULER = Scheduler()
