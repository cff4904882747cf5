"""Each analysis through the app, the library, the CLI and HTTP, on every case in `cases.py`."""

import json
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.browser import (
    CHART_SELECTOR,
    WHYBENCH_EXECUTABLE,
    open_browser_tab,
    run_server,
    time_until_selector,
)
from benchmarks.cases import CASES, save_case
from benchmarks.timing import time_call
from explainers import counterfactuals, effect, interactions, open_study, review, story
from tests.support.browser_driver import upload_to_dropzone, wait_until_idle

CasePaths = tuple[Path, Path]  # the model file and the table file

ROW_INDEX = 7
# For each page, the selector of its main result.
PAGE_SELECTORS = {
    "Overview": CHART_SELECTOR,
    "Customer": ".st-key-card_waterfall .trace",
    "Effects": ".st-key-card_effect .trace",
    "Interactions": "[class*=st-key-card_pair] .trace",
    "Sandbox": "#what-if",
    "Review": ".st-key-findings_review [data-testid=stExpander]",
}


class SweepResult(NamedTuple):
    """The timings of one case. The lists follow the order of `PAGE_SELECTORS`."""

    case: str
    page_seconds: list[float]
    library_seconds: list[float]
    command_seconds: float
    request_seconds: float

    @property
    def first_heading(self) -> str:
        """The heading that identifies the sweep's table."""
        return "Case"

    def has_same_key(self, cells: list[str]) -> bool:
        """Return whether `cells` are for the same case."""
        return cells[0] == self.case

    def to_markdown(self) -> str:
        """Return the table row. An analysis's cell holds "page seconds / library seconds"."""
        cells = [
            self.case,
            *map("{:.1f} / {:.2f}".format, self.page_seconds, self.library_seconds),
            f"{self.command_seconds:.1f}",
            f"{self.request_seconds:.2f}",
        ]
        return f"| {' | '.join(cells)} |"


def run_benchmark(case_names: Sequence[str] = tuple(CASES)) -> Iterator[SweepResult]:
    """Yield one result for each of `case_names`."""
    for name in case_names:
        with tempfile.TemporaryDirectory() as directory:
            paths = save_case(CASES[name](), Path(directory))
            yield SweepResult(
                name,
                list(_time_pages(paths)),
                list(_time_library_calls(paths)),
                _time_record_command(paths),
                _time_request(paths),
            )


def _time_pages(paths: CasePaths) -> Iterator[float]:
    """Yield the seconds from the upload to the first chart, then those from each menu click."""
    with run_server([WHYBENCH_EXECUTABLE], paths[0].parent) as server, open_browser_tab() as page:
        page.goto(server.url)
        page.locator(".st-key-example_loans").wait_for()
        time.sleep(5)  # simulates the time that a user takes to pick the files

        def upload_files() -> None:
            upload_to_dropzone(page, "study", *paths)
            page.get_by_role("button", name="See what drives the model").click()

        wait_until_idle(page)
        for title, selector in PAGE_SELECTORS.items():
            link = page.locator(".st-key-menu").get_by_role("link", name=title)
            action = upload_files if title == "Overview" else link.click
            yield time_until_selector(page, selector, action)


def _time_library_calls(paths: CasePaths) -> Iterator[float]:
    open_seconds, study = time_call(partial(open_study, *paths), repeats=1)
    yield open_seconds
    yield _time_once(partial(story, study, ROW_INDEX))
    yield _time_once(partial(effect, study, study.features[0]))
    yield _time_once(partial(interactions, study))
    yield _time_once(partial(counterfactuals, study, ROW_INDEX))
    yield _time_once(partial(review, study))


def _time_record_command(paths: CasePaths) -> float:
    command = [WHYBENCH_EXECUTABLE, "record", *map(str, paths), f"--row={ROW_INDEX}"]
    return _time_once(partial(subprocess.run, command, check=True, capture_output=True))


def _time_request(paths: CasePaths) -> float:
    row = json.loads(open_study(*paths).table.iloc[ROW_INDEX].to_json())
    with run_server([WHYBENCH_EXECUTABLE, "serve", *paths], paths[0].parent) as server:
        request = urllib.request.Request(f"{server.url}/explain", json.dumps(row).encode())  # noqa: S310
        return _time_once(lambda: urllib.request.urlopen(request).close())  # noqa: S310


def _time_once(function: Callable[[], object]) -> float:
    """Return the seconds of one call, without clearing the cache."""
    return time_call(function, repeats=1, setup=None)[0]
