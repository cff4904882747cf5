import subprocess
import sys

import pytest

from explainers.cli import COMMANDS, launcher
from explainers.cli.terminal import print_to_stderr

LIST_MODULES_AFTER_HELP = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from explainers.cli import main
main(["--help"])
"""


@pytest.fixture
def serve_calls(monkeypatch):
    calls = []

    def record_call(study_factory, port, **_):
        calls.append((study_factory and study_factory(), port))

    monkeypatch.setattr(launcher, "serve_app", record_call)
    return calls


def test_help_imports_no_heavy_library():
    tokens = subprocess.check_output(
        [sys.executable, "-c", LIST_MODULES_AFTER_HELP], text=True
    ).split()
    assert "explain" in tokens
    assert not {"numba", "numpy", "pandas", "pydantic", "sklearn", "streamlit"} & set(tokens)


@pytest.mark.parametrize("command", COMMANDS)
def test_command_has_common_options(whybench, command):
    tokens = whybench(command, "--help").out.split()
    assert {"--target", "--outcome", "--cutoff", "--settings"} <= set(tokens)


def test_main_without_arguments_starts_empty_app(whybench, serve_calls):
    assert whybench().code == 0
    assert serve_calls == [(None, None)]


def test_open_command_passes_files_and_options(whybench, serve_calls, files):
    options = ("--port", 8600, "--cutoff", 0.3, "--outcome", "good", "--target", "status")
    assert whybench(*options, "classifier.joblib", "table.csv").code == 0
    [(study, port)] = serve_calls
    assert (port, study.cutoff, study.outcome, study.target) == (8600, 0.3, "good", "status")


@pytest.mark.parametrize("arguments", [("model.json",), ("--cutoff", "0")])
def test_open_command_requires_model_and_table(whybench, serve_calls, arguments):
    result = whybench(*arguments)
    assert (result.code, serve_calls) == (2, [])
    assert "both a model and a table" in result.err


def test_print_to_stderr_escapes_control_characters(capsys):
    print_to_stderr("[red]年龄\x1b[2J\r")
    assert capsys.readouterr().err == "[red]年龄\\x1b[2J\\r\n"
