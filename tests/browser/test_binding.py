import re

from playwright.sync_api import expect

from tests.support.browser_driver import click_menu_link, get_sidebar


def test_bound_widgets_keep_values_when_navigation_interrupts_run(page, app_server):
    page.goto(app_server.url)
    page.locator(".st-key-example_loans button").click()
    page.wait_for_url(re.compile("study="))

    for title in ("Overview", "Customer"):
        click_menu_link(page, title)
        outcome_picker = get_sidebar(page).get_by_role("combobox", name="Outcome explained")
        expect(outcome_picker).to_have_value("default")
        expect(page.get_by_label("Cut-off (%)", exact=True)).to_have_value("20")
