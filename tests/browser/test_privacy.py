"""The privacy settings of .streamlit/config.toml, verified on `streamlit run app.py`."""

import tomllib

import pytest
from playwright.sync_api import expect

from explainers.io.limits import MAX_FILE_BYTES, MEGABYTE
from explainers.utils.paths import APP_DIRECTORY

CONFIG = tomllib.loads((APP_DIRECTORY / ".streamlit" / "config.toml").read_text())


def test_server_listens_on_loopback_only(app_server):
    assert app_server.get_local_addresses() == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("host", "expected_status"), [("localhost", 101), ("127.0.0.1", 101), ("other.invalid", 403)]
)
def test_websocket_validates_host_header(app_server, host, expected_status):
    assert app_server.get_websocket_status(host) == expected_status


@pytest.mark.parametrize(("host", "expected_status"), [("localhost", 200), ("other.invalid", 403)])
def test_http_request_validates_host_header(app_server, host, expected_status):
    assert app_server.get_http_status("/_stcore/health", {"Host": host}) == expected_status


def test_start_page_has_no_deploy_button_or_external_request(app_server, page):
    page.goto(app_server.url)
    expect(page.get_by_role("heading", name="What shall we look at?")).to_be_visible()
    page.wait_for_load_state("networkidle")  # the `page` fixture validates the requests
    expect(page.get_by_role("button", name="Deploy")).to_have_count(0)


def test_config_disables_telemetry_and_tracebacks():
    assert CONFIG["browser"]["gatherUsageStats"] is False
    assert CONFIG["client"]["showErrorDetails"] == "none"


def test_config_upload_limit_equals_file_size_limit():
    assert CONFIG["server"]["maxUploadSize"] * MEGABYTE == MAX_FILE_BYTES
