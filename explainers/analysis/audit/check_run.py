"""A review that runs as a background job, for a page to show as its findings arrive."""

import time
from dataclasses import dataclass

from explainers.analysis.audit.findings import Finding
from explainers.analysis.audit.registry import CHECKS, run_check
from explainers.core.study import Study
from explainers.utils.i18n import bind_locale
from explainers.utils.scheduler import SCHEDULER, Job, JobCancelledError, JobStatus, Priority

_IDLE_TIMEOUT_SECONDS = 3.0


@dataclass(frozen=True)
class PartialFindings:
    """The findings of the checks that are complete."""

    findings: list[Finding]
    completed_count: int
    status: JobStatus


class CheckRun:
    """Runs the checks in order while it is polled, so a user who leaves starts no further check."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.optional_findings: dict[str, list[Finding]] = {}  # by the ID of an optional check
        self._results: dict[str, list[Finding]] = {}
        self._failed_ids: set[str] = set()
        self._last_poll_time = 0.0
        self._job = Job("run_checks")

    def is_valid_for(self, study: Study) -> bool:
        """Return whether the findings hold for `study` too."""
        return self.study.model_data is study.model_data and self.study.settings == study.settings

    def poll(self, timeout_seconds: float = 0) -> PartialFindings:
        """Start or resume the checks, and wait at most `timeout_seconds` for the last one."""
        self._last_poll_time = time.monotonic() + timeout_seconds
        SCHEDULER.submit(self._job, bind_locale(self._run_checks), Priority.FOREGROUND)
        status = SCHEDULER.wait_for_status(self._job, timeout_seconds)
        results = list(self._results.values())
        findings = [finding for result in results for finding in result]
        return PartialFindings(findings, len(results), status)

    def cancel(self) -> None:
        """Stop the running check."""
        SCHEDULER.cancel(self._job)

    def _run_checks(self) -> None:
        """Run the remaining checks, then the failed ones. Any failure fails the job at its end."""
        remaining_ids = [check_id for check_id in CHECKS if check_id not in self._results]
        errors: list[Exception] = []
        for index, check_id in enumerate([*remaining_ids, *sorted(self._failed_ids)]):
            if index and time.monotonic() - self._last_poll_time > _IDLE_TIMEOUT_SECONDS:
                raise JobCancelledError
            check_errors: list[Exception] = []
            self._results[check_id] = list(run_check(check_id, self.study, check_errors.append))
            if check_errors:
                self._failed_ids.add(check_id)
            else:
                self._failed_ids.discard(check_id)
            errors += check_errors
        if errors:
            raise errors[0]
