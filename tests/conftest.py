import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.support.paths import PROJECT_ROOT

SHARED_DATA_DIRECTORY = PROJECT_ROOT.parent / "shared" / "data"
MAIN_MODULE = sys.modules["__main__"]

# Deterministic examples, and no failure that depends on the machine's speed.
settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def _restore_main_module(monkeypatch):
    """Streamlit leaves its script as `__main__`, and a spawned process would run it."""
    monkeypatch.setitem(sys.modules, "__main__", MAIN_MODULE)


@pytest.fixture(scope="session")
def shared_data():
    """The directory of public tables and saved models, next to the checkout."""
    if not SHARED_DATA_DIRECTORY.is_dir():
        fail_or_skip = pytest.fail if os.environ.get("CI") else pytest.skip
        fail_or_skip("The public tables are not in ../shared/data.")
    return SHARED_DATA_DIRECTORY
