from playwright.sync_api import expect

from tests.support.app_server import run_streamlit_app
from tests.support.browser_driver import get_main_area, get_menu_titles


def test_deep_link_as_first_request_renders_navigation(page, tmp_path):
    with run_streamlit_app(tmp_path) as server:
        page.goto(f"{server.url}/customer?study=from-before-a-restart")
        expect(get_main_area(page)).to_contain_text("no longer open")
        expect(page).to_have_title("Customer · Whybench")
        assert get_menu_titles(page)[:2] == ["Start", "Overview"]
