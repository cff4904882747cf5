import os

import pytest
from playwright.sync_api import sync_playwright

from tests.support.app_server import run_streamlit_app
from tests.support.browser_driver import find_chromium, launch_chromium, open_local_tab

ENABLE_CACHE_LOG = """
import logging

logger = logging.getLogger("explainers.utils.cache")
logger.setLevel(logging.DEBUG)
logger.addHandler(logging.StreamHandler())
"""


@pytest.fixture(scope="session")
def app_server(tmp_path_factory):
    """`streamlit run app.py`. Its log has a line for each result that the cache computes."""
    with run_streamlit_app(tmp_path_factory.mktemp("app"), ENABLE_CACHE_LOG) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    """Chromium. Playwright occupies the thread's event loop, so it stops after each module."""
    if find_chromium() is None:
        abort = pytest.fail if os.environ.get("CI") else pytest.skip
        abort("Browser tests need chromium on PATH, or CHROMIUM set to a Chrome executable.")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    """A 1280x720 tab. A request to an external host, from any tab of its context, fails."""
    with open_local_tab(browser) as tab:
        yield tab
