import threading

from explainers.analysis.audit import check_run, registry
from explainers.analysis.audit.findings import Finding

TIMEOUT_SECONDS = 60


def test_check_run_stops_between_checks_while_not_polled(monkeypatch):
    resume = threading.Event()

    def run_check(check_id, study, on_error):
        if check_id == "slow":
            resume.wait(TIMEOUT_SECONDS)
        yield Finding(check_id, "note", "A finding.")

    monkeypatch.setattr(check_run, "CHECKS", ("quick", "slow"))
    monkeypatch.setattr(check_run, "run_check", run_check)
    monkeypatch.setattr(check_run, "_IDLE_TIMEOUT_SECONDS", -float("inf"))
    run = check_run.CheckRun(study=None)

    first = run.poll(TIMEOUT_SECONDS)
    assert [finding.check for finding in first.findings] == ["quick"]
    assert (first.completed_count, first.status.is_pending) == (1, True)
    assert run.poll() == first
    resume.set()
    last = run.poll(TIMEOUT_SECONDS)
    assert [finding.check for finding in last.findings] == ["quick", "slow"]
    assert not last.status.is_pending


def test_check_run_retries_only_the_failed_check(monkeypatch):
    calls, errors = [], [MemoryError()]

    def check_flaky(study):
        calls.append("flaky")
        if errors:
            raise errors.pop()
        yield Finding("flaky", "passed", "A finding.")

    def check_stable(study):
        calls.append("stable")
        yield Finding("stable", "note", "A finding.")

    for module in (registry, check_run):
        monkeypatch.setattr(module, "CHECKS", {"flaky": check_flaky, "stable": check_stable})
    run = check_run.CheckRun(study=None)

    first = run.poll(TIMEOUT_SECONDS)
    assert [finding.severity for finding in first.findings] == ["skipped", "note"]
    assert "MemoryError" in first.status.error_message
    last = run.poll(TIMEOUT_SECONDS)
    assert [finding.severity for finding in last.findings] == ["passed", "note"]
    assert (last.status.is_pending, calls) == (False, ["flaky", "stable", "flaky"])
