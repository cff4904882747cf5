"""Browser tabs, server processes and page timing for the app benchmarks."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.support.app_server import ServerProcess, find_free_port, run_server_process
from tests.support.browser_driver import launch_chromium

CHART_SELECTOR = ".js-plotly-plot .trace"
WHYBENCH_EXECUTABLE = str(Path(sys.executable).with_name("whybench"))

_TIMEOUT_MILLISECONDS = 90_000


@contextmanager
def open_browser_tab() -> Iterator[Page]:
    """Open a 1280×720 tab in a new browser, whose cache is empty."""
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(_TIMEOUT_MILLISECONDS)
        yield page


@contextmanager
def run_server(command: Sequence[object], directory: Path) -> Iterator[ServerProcess]:
    """Run `command` with `--port` appended, and enter the block once the server responds."""
    port = find_free_port()
    with run_server_process([*map(str, command), f"--port={port}"], port, directory) as server:
        yield server


@contextmanager
def run_bare_page_server(directory: Path) -> Iterator[ServerProcess]:
    """Serve `bare_page.py`, whose timings are a lower bound for any Streamlit page."""
    port = find_free_port()
    script = str(Path(__file__).with_name("bare_page.py"))
    options = [
        f"--server.port={port}",
        "--server.address=127.0.0.1",
        "--browser.gatherUsageStats=false",
    ]
    command = [sys.executable, "-m", "streamlit", "run", script, *options]
    with run_server_process(command, port, directory) as server:
        yield server


def get_page_url(server: ServerProcess, page_name: str) -> str:
    """Return the URL of `page_name` for the study that `server` was started with."""
    return server.wait_for_printed_url().replace("/?", f"/{page_name}?")


def time_until_selector(page: Page, selector: str, action: Callable[[], object]) -> float:
    """Return the seconds from the start of `action` until an element matches `selector`."""
    start_time = time.perf_counter()
    action()
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
    return time.perf_counter() - start_time
