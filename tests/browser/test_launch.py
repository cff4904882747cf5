"""`launch`, called from a user's script in another directory."""

import signal
import socket
import sys

import pytest
from playwright.sync_api import expect

from components.shell.server import Server
from explainers.utils.errors import InputError
from tests.support.app_server import find_free_port, run_server_process
from tests.support.browser_driver import click_menu_link, wait_for_study

USER_SCRIPT = """
import signal
import sys
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from explainers import launch

class HousePriceModel(RegressorMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.feature_names_in_ = np.array(X.columns, dtype=object)
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X):
        return np.asarray(100 * X["bedrooms"] + X["garden"], dtype=float)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
table = pd.DataFrame({"bedrooms": [1, 2, 3, 4] * 10, "garden": range(40)})
launch(HousePriceModel().fit(table), table, port=int(sys.argv[1]))
print("launch returned")
"""


def test_launch_serves_user_defined_model_until_interrupted(page, tmp_path):
    port = find_free_port()
    command = [sys.executable, "-c", USER_SCRIPT, str(port)]
    with run_server_process(command, port, tmp_path) as server:
        assert server.get_local_addresses() == {"127.0.0.1"}
        assert server.get_http_status("/", {"Host": "other.invalid"}) == 403
        assert server.get_websocket_status("other.invalid") == 403

        page.goto(server.wait_for_printed_url())
        wait_for_study(page)
        click_menu_link(page, "Overview")
        expect(page.locator(".js-plotly-plot").first).to_contain_text("bedrooms", ignore_case=True)

        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(timeout=60) == 0
    assert server.log_path.read_text().endswith("launch returned\n")
    assert list(tmp_path.iterdir()) == [server.log_path]


def test_server_port_in_use_raises():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(InputError, match=f"Port {port} is taken"):
            Server(port)
