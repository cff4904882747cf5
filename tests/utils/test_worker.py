import sys
from pathlib import Path

import numpy as np
import pytest

from explainers.utils.isolation.worker import Worker, WorkerError

SCRIPT = """
def apply_callback(call_parent, values):
    print("output that must not corrupt the response")
    return call_parent("increment", values=2 * values)

HANDLERS = {"transform": apply_callback}
"""
CALLBACKS = {"increment": lambda values: values + 1}


@pytest.fixture
def worker(tmp_path):
    script_path = tmp_path / "script.py"
    script_path.write_text(SCRIPT)
    with Worker(Path(sys.executable), script_path, "the test script") as worker:
        yield worker


def test_worker_call_dispatches_by_handler_key_not_function_name(worker):
    with pytest.raises(WorkerError, match="KeyError: 'apply_callback'"):
        worker.call("apply_callback", CALLBACKS, values=np.arange(3))
    assert worker.call("transform", CALLBACKS, values=np.arange(3)).tolist() == [1, 3, 5]


def test_worker_call_closes_worker_after_unknown_callback(worker):
    with pytest.raises(WorkerError, match="invalid callback"):
        worker.call("transform", values=np.arange(3))
    assert not worker.is_alive
