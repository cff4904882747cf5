"""The latency from a click to the redrawn chart at 100,000 rows, against a bare Streamlit page."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from playwright.sync_api import Locator, Page
from xgboost import XGBClassifier

from benchmarks.browser import (
    CHART_SELECTOR,
    WHYBENCH_EXECUTABLE,
    get_page_url,
    open_browser_tab,
    run_bare_page_server,
    run_server,
    time_until_selector,
)
from benchmarks.cases import fit_pipeline_case, make_mixed_table, save_case
from benchmarks.timing import TimingComparison
from tests.support.browser_driver import click_menu_link, wait_until_idle

CLICK_COUNT = 7

# Prepares the page for the click with the given index, and returns the element to click.
ClickPreparer = Callable[[Page, int], Locator]

# Measures inside the page, so that Playwright's overhead is excluded.
_REDRAW_TIMER_SCRIPT = """selector => {
  const getText = () => document.querySelector(selector)?.textContent;
  const initialText = getText();
  window.redrawSeconds = new Promise(resolve => addEventListener("pointerup", () => {
    const startTime = performance.now();
    const poll = () => getText() && getText() !== initialText
      ? resolve((performance.now() - startTime) / 1000) : requestAnimationFrame(poll);
    poll();
  }, { once: true, capture: true }));
}"""
_PLOT_SELECTOR = ".js-plotly-plot"


def _get_next_button(page: Page, click_index: int) -> Locator:
    return page.get_by_role("button", name="Next")


def _make_option_preparer(label: str, get_option_index: Callable[[int], int]) -> ClickPreparer:
    def open_dropdown(page: Page, click_index: int) -> Locator:
        page.get_by_role("combobox", name=label).first.click()
        return page.get_by_role("option").nth(get_option_index(click_index))

    return open_dropdown


def _prepare_rule_toggle(page: Page, click_index: int) -> Locator:
    """Move to a new row before each toggle, so that no result comes from the cache."""
    if click_index:
        _get_next_button(page, click_index).click()
        _pause_until_idle(page)
    return page.locator(".st-key-rules label", has_text="Round numbers")


# For each changed input: the page's title, the click, and the selector of what is redrawn.
_SCENARIOS: dict[str, tuple[str, ClickPreparer, str]] = {
    "customer": ("Customer", _get_next_button, _PLOT_SELECTOR),
    "column": ("Effects", _make_option_preparer("Column", lambda index: index + 1), _PLOT_SELECTOR),
    "pair": (
        "Interactions",
        _make_option_preparer("Paired with", lambda index: index),
        "[class*=st-key-card_pair] .js-plotly-plot",
    ),
    "rule": ("Sandbox", _prepare_rule_toggle, ".st-key-plans"),
    "unit": (
        "Overview",
        _make_option_preparer("Unit", lambda index: (index + 1) % 3),
        _PLOT_SELECTOR,
    ),
}


def run_benchmark() -> Iterator[TimingComparison]:
    """Time each scenario, as the median of `CLICK_COUNT` clicks."""
    with tempfile.TemporaryDirectory() as directory_name, open_browser_tab() as page:
        directory = Path(directory_name)
        bare_page_seconds = statistics.median(_time_bare_page(page, directory))
        paths = save_case(fit_pipeline_case(XGBClassifier(), make_mixed_table(100_000)), directory)
        with run_server([WHYBENCH_EXECUTABLE, *paths], directory) as server:
            url = get_page_url(server, "overview")
            time_until_selector(page, CHART_SELECTOR, lambda: page.goto(url))
            for name, (title, prepare_click, selector) in _SCENARIOS.items():
                click_menu_link(page, title)
                durations = _time_clicks(page, prepare_click, selector)
                yield TimingComparison(
                    f"Another {name}, 100,000 rows",
                    statistics.median(durations),
                    "a bare page",
                    bare_page_seconds,
                    f"slowest {max(durations):.2f} s",
                )


def _time_bare_page(page: Page, directory: Path) -> list[float]:
    with run_bare_page_server(directory) as server:
        time_until_selector(page, CHART_SELECTOR, lambda: page.goto(server.url))
        return _time_clicks(page, _get_next_button, _PLOT_SELECTOR)


def _time_clicks(page: Page, prepare_click: ClickPreparer, selector: str) -> list[float]:
    durations = []
    for click_index in range(CLICK_COUNT):
        _pause_until_idle(page)
        element = prepare_click(page, click_index)
        page.evaluate(_REDRAW_TIMER_SCRIPT, selector)
        element.click()
        durations.append(page.evaluate("window.redrawSeconds"))
    return durations


def _pause_until_idle(page: Page) -> None:
    time.sleep(0.5)
    wait_until_idle(page)
    time.sleep(0.5)
