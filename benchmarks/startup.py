"""The time from process start to the first chart, against two dashboards and a bare page."""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.browser import (
    CHART_SELECTOR,
    WHYBENCH_EXECUTABLE,
    get_page_url,
    open_browser_tab,
    run_bare_page_server,
    run_server,
    time_until_selector,
)
from benchmarks.cases import CASES, save_case
from benchmarks.timing import TimingComparison
from tests.support.app_server import ServerProcess

_REFERENCE_APPS_PATH = Path(__file__).with_name("reference_apps.py")


def run_benchmark() -> Iterator[TimingComparison]:
    """Time Whybench three times and each reference once."""
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        paths = save_case(CASES["10,000 rows"](), directory)
        seconds = statistics.median(
            _time_first_chart(run_server([WHYBENCH_EXECUTABLE, *paths], directory), "overview")
            for _ in range(3)
        )
        reference_servers = {
            name: run_server([sys.executable, "-P", _REFERENCE_APPS_PATH, name, *paths], directory)
            for name in ("shapash", "explainerdashboard")
        }
        reference_servers["a bare page"] = run_bare_page_server(directory)
        job = "Process start to first chart, 10,000 × 20"
        for name, server_context in reference_servers.items():
            yield TimingComparison(job, seconds, name, _time_first_chart(server_context))


def _time_first_chart(
    server_context: AbstractContextManager[ServerProcess], page_name: str | None = None
) -> float:
    """Return the seconds from entering `server_context` until the page shows a chart."""
    with open_browser_tab() as page:
        start_time = time.perf_counter()
        with server_context as server:
            url = get_page_url(server, page_name) if page_name else server.url
            time_until_selector(page, CHART_SELECTOR, lambda: page.goto(url, wait_until="commit"))
            return time.perf_counter() - start_time
