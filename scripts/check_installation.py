"""Smoke-test an installed copy in a browser: `check_installation EXECUTABLE [EXAMPLE ...]`."""

import sys

from playwright.sync_api import expect

from explainers.examples import EXAMPLES
from tests.support.browser_driver import (
    click_menu_link,
    open_example_study,
    run_whybench_in_browser,
)


def main(executable: str, *example_keys: str) -> None:
    """Check the Host guard, and open each of `example_keys` (default: every example)."""
    with run_whybench_in_browser(executable) as (server, page):
        assert server.get_websocket_status("localhost") == 101
        assert server.get_websocket_status("other.invalid") == 403
        for key in example_keys or [example.key for example in EXAMPLES]:
            open_example_study(page, server.url, key)
            click_menu_link(page, "Overview")
            expect(page.locator(".js-plotly-plot").first).to_be_visible()
            sys.stdout.write(f"  opened {key}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
