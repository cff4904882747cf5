import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from explainers import open_study
from explainers.cli import launcher
from explainers.utils.errors import InputError

ROWS = pd.DataFrame({"x": [1.0, 2.0, 4.0]})


@pytest.fixture
def server(monkeypatch):
    server = Mock(port=8600, url="http://127.0.0.1:8600/")
    monkeypatch.setattr(launcher, "_server", server)
    return server


@pytest.fixture
def model():
    return LinearRegression().fit(ROWS, 2 * ROWS["x"])


def get_study_for_url(url):
    return launcher.get_launched_study(url.partition("?open=")[2])


def test_launch_blocks_only_in_a_script(server, model, monkeypatch):
    launcher.launch(model, ROWS)
    assert server.wait_for_interrupt.call_count == 1
    monkeypatch.setattr(sys, "ps1", "In : ", raising=False)
    launcher.launch(model, ROWS)
    assert server.wait_for_interrupt.call_count == 1


def test_launch_copies_model_and_table(server, model):
    rows = ROWS.copy()
    study = get_study_for_url(launcher.launch(model, rows))
    model.fit(rows, -rows["x"])
    rows.loc[0, "x"] = 100
    np.testing.assert_allclose(study.predict(study.table), [2, 4, 8])


def test_launch_evicts_oldest_study(server, model):
    urls = [launcher.launch(model, ROWS) for _ in range(launcher.MAX_LAUNCHED_STUDIES + 1)]
    assert [get_study_for_url(url) is not None for url in urls] == [False] + [
        True
    ] * launcher.MAX_LAUNCHED_STUDIES


def test_get_launched_study_waits_for_loading(server, model):
    study = open_study(model, ROWS)
    lookups = []
    with ThreadPoolExecutor() as pool:
        server.open_browser.side_effect = lambda url: lookups.append(
            pool.submit(get_study_for_url, url)
        )
        launcher.serve_app(lambda: lookups and study)
    assert lookups[0].result() is study


def test_launch_rejects_second_port(server, model):
    with pytest.raises(InputError, match="already runs on port 8600"):
        launcher.launch(model, ROWS, port=8601)


def test_serve_app_keeps_foreign_components_module(monkeypatch):
    monkeypatch.setitem(sys.modules, "components", ModuleType("components"))
    with pytest.raises(InputError, match='called "components"'):
        launcher.serve_app(None)
