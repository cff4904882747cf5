import threading

import pytest

from explainers import InputError
from explainers.utils import progress, scheduler
from explainers.utils.scheduler import Job, JobStatus, Priority, Scheduler

TIMEOUT_SECONDS = 120
SUCCEEDED = JobStatus(is_pending=False)


@pytest.mark.parametrize("priority", Priority)
@pytest.mark.parametrize(
    ("error", "expected_message"),
    [
        (InputError("No such column."), "No such column."),
        (MemoryError(), "It raised MemoryError."),
        (SystemExit(), "It raised SystemExit."),
    ],
)
def test_submit_logs_reports_and_retries_a_failure(priority, error, expected_message, caplog):
    runner = Scheduler()
    job = Job("flaky")
    errors = [error]

    def fail_once():
        if errors:
            raise errors.pop()

    runner.submit(job, fail_once, priority)
    status = runner.wait_for_status(job, TIMEOUT_SECONDS)
    assert status.is_pending
    assert status.error_message.startswith(expected_message)
    assert caplog.records[-1].exc_info[1] is error
    runner.submit(job, fail_once, priority)
    assert runner.wait_for_status(job, TIMEOUT_SECONDS) == SUCCEEDED


def test_submit_delays_the_retry_of_a_repeated_failure(monkeypatch):
    monkeypatch.setattr(scheduler, "_RETRY_DELAYS_SECONDS", (0, 3600))
    runner = Scheduler()
    job = Job("broken")
    for _ in range(5):
        runner.submit(job, lambda: 1 / 0, Priority.FOREGROUND)
        runner.wait_for_status(job, TIMEOUT_SECONDS)
    assert job.failure_count == 2


def test_prefetch_runs_the_newest_batch_first_and_each_job_once():
    runner = Scheduler()
    calls = []
    old_batch, new_batch = (
        [(Job(name), lambda name=name: calls.append(name)) for name in names]
        for names in ("ab", "cd")
    )
    with runner.pause():
        for batch in (old_batch, new_batch, [(Job("broken"), lambda: 1 / 0)], new_batch):
            runner.prefetch(batch)
        assert runner.wait_for_status(new_batch[0][0], 0.05).is_pending
    runner.wait_for_status(old_batch[-1][0], TIMEOUT_SECONDS)
    runner.prefetch(old_batch)
    assert runner.wait_for_status(old_batch[-1][0], TIMEOUT_SECONDS) == SUCCEEDED
    assert calls == list("cdab")


def test_prefetch_cancels_the_oldest_job_of_a_full_queue(monkeypatch):
    monkeypatch.setattr(scheduler, "_MAX_QUEUE_LENGTH", 2)
    runner = Scheduler()
    jobs = [Job(name) for name in "abc"]
    with runner.pause():
        for job in jobs:
            runner.submit(job, list, Priority.PREFETCH)
    is_pending = [runner.wait_for_status(job, TIMEOUT_SECONDS).is_pending for job in jobs]
    assert is_pending == [True, False, False]


def test_submit_promotes_a_queued_job_to_the_foreground():
    runner = Scheduler()
    job = Job("urgent")
    with runner.pause():
        runner.submit(job, list, Priority.PREFETCH)
        runner.submit(job, list, Priority.FOREGROUND)
        assert runner.wait_for_status(job, TIMEOUT_SECONDS) == SUCCEEDED


@pytest.mark.parametrize(("max_pause_seconds", "is_paused"), [(3600, True), (0, False)])
def test_pause_holds_a_background_job_until_the_deadline(max_pause_seconds, is_paused, monkeypatch):
    monkeypatch.setattr(scheduler, "_MAX_PAUSE_SECONDS", max_pause_seconds)
    runner = Scheduler()
    job = Job("long")
    with runner.pause():
        runner.submit(job, lambda: progress.report_fraction(0.5), Priority.BACKGROUND)
        status = runner.wait_for_status(job, 0.05 if is_paused else TIMEOUT_SECONDS)
        assert status.is_pending == is_paused
    assert runner.wait_for_status(job, TIMEOUT_SECONDS) == SUCCEEDED


def test_cancel_stops_a_running_job_which_can_be_resubmitted():
    runner = Scheduler()
    job = Job("long")
    started = threading.Event()
    resume = threading.Event()

    def run_until_resumed():
        started.set()
        resume.wait(TIMEOUT_SECONDS)
        progress.report_fraction(0.5)

    runner.submit(job, run_until_resumed, Priority.FOREGROUND)
    started.wait(TIMEOUT_SECONDS)
    runner.cancel(job)
    resume.set()
    assert runner.wait_for_status(job, TIMEOUT_SECONDS) == JobStatus(is_pending=True)
    runner.submit(job, run_until_resumed, Priority.FOREGROUND)
    assert runner.wait_for_status(job, TIMEOUT_SECONDS) == SUCCEEDED
