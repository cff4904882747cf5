import errno
import io
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.paths import PROJECT_ROOT

RUN_CLI = (
    f"import sys; sys.path.insert(0, {str(PROJECT_ROOT)!r})\n"
    "from explainers.cli import main; main()"
)
# Stops `explain` where its part file holds rows: just before that file is synced and renamed.
PAUSE_BEFORE_RENAME = (
    "import os, sys\nos.fsync = lambda _: (os.write(1, b'paused\\n'), sys.stdin.read())\n"
)
INPUTS = ["classifier.joblib", "table.csv"]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and /dev/full")


def interrupt_explain(signal_number):
    script = PAUSE_BEFORE_RENAME + RUN_CLI
    command = [sys.executable, "-c", script, "explain", *INPUTS, "--out", "out.csv"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        assert process.stdout.readline() == b"paused\n"
        process.send_signal(signal_number)
        assert process.wait(timeout=120) == -signal_number
        assert b"Traceback" not in process.stderr.read()


def test_sigterm_removes_part_file_and_keeps_previous_output(files):
    (files.directory / "out.csv").write_text("previous")
    paths_before = set(files.directory.iterdir())
    interrupt_explain(signal.SIGTERM)
    assert set(files.directory.iterdir()) == paths_before
    assert (files.directory / "out.csv").read_text() == "previous"


def test_next_run_removes_part_file_after_sigkill(files, whybench):
    paths_before = set(files.directory.iterdir())
    interrupt_explain(signal.SIGKILL)
    (part_path,) = files.directory.glob(".*.part")
    assert b"C001" in part_path.read_bytes()
    assert whybench("explain", *INPUTS, "--out", "other.csv").code == 0
    assert set(files.directory.iterdir()) == paths_before | {files.directory / "other.csv"}


class FullDevice(io.RawIOBase):
    def writable(self):
        return True

    def write(self, content):
        if content:
            raise OSError(errno.ENOSPC, "No space left on device")
        return 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["explain", *INPUTS],
        ["explain", *INPUTS, "--background", "table.csv"],
        ["record", *INPUTS, "--row", 0],
        ["verify", "record.json", *INPUTS],
        ["review", *INPUTS, "--json"],
        ["compare", *INPUTS, "--data", "table.csv"],
        ["crosscheck", *INPUTS, "--shap-only"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_full_stdout_exits_with_one_message(files, whybench, monkeypatch, arguments):
    assert whybench("record", *INPUTS, "--row", 0, "--out", "record.json").code == 0
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(FullDevice(), "utf-8", write_through=True))
        result = whybench(*arguments)
    assert (result.code, result.err.count("No space left on device")) == (2, 1)


def test_full_stdout_is_not_reported_again_at_exit(files):
    command = [sys.executable, "-c", RUN_CLI, "record", *INPUTS, "--row", "0"]
    with Path("/dev/full").open("wb") as device:
        result = subprocess.run(command, stdout=device, stderr=subprocess.PIPE, check=False)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
