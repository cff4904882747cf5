"""Take the documentation's screenshots from the running app: `make screenshots`."""

import io
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, expect

from explainers.utils.paths import APP_DIRECTORY
from tests.support.browser_driver import (
    click_menu_link,
    open_example_study,
    run_whybench_in_browser,
    wait_until_idle,
)

# By example and page title, the selector of the element that is rendered last.
SCREENSHOT_SELECTORS = {
    "loans": {
        "Overview": "text=Flagged as acting together",
        "Customer": "text=The model would say",
        "Sandbox": "text=What the rules cost",
    },
    "loans_retrain": {"Review": "text=points to discuss"},
}


def save_screenshot(page: Page, name: str) -> None:
    """Write the viewport to docs/images/`name`.png."""
    page.mouse.move(0, 0)
    image = Image.open(io.BytesIO(page.screenshot(animations="disabled"))).convert("RGB")
    image.save(APP_DIRECTORY / "docs" / "images" / f"{name}.png", optimize=True)


def main() -> None:
    """Take one screenshot for each entry of `SCREENSHOT_SELECTORS`."""
    executable = Path(sys.executable).with_name("whybench")
    with run_whybench_in_browser(executable, device_scale_factor=1.5) as (server, page):
        for example, selectors in SCREENSHOT_SELECTORS.items():
            open_example_study(page, server.url, example)
            for title, selector in selectors.items():
                click_menu_link(page, title)
                expect(page.locator(selector).first).to_be_visible()
                wait_until_idle(page)
                expect(page.locator(".js-plotly-plot:not(:has(.main-svg))")).to_have_count(0)
                save_screenshot(page, title.lower())


if __name__ == "__main__":
    main()
