"""Links, presenter mode and the glossary editor, on a server that starts with an open study."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.app_server import run_streamlit_app
from tests.support.browser_driver import (
    click_button,
    click_download,
    click_menu_link,
    get_sidebar,
    upload_to_dropzone,
    wait_until_idle,
)
from tests.support.paths import PROJECT_ROOT

ADD_LOANS_WORKSPACE = f"""
import sys

sys.path.insert(0, {str(PROJECT_ROOT)!r})
from components.state.store import WORKSPACES, Workspace
from explainers.examples import open_example

WORKSPACES.add(Workspace(open_example("loans"), token="loans"))
"""
FULL_QUERY = (
    "study=loans&row=17&other=40&column=income&first=age&second=debt&unit=score&segment=age&from=40"
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with run_streamlit_app(tmp_path_factory.mktemp("app"), ADD_LOANS_WORKSPACE) as server_process:
        yield server_process


def type_first_glossary_label(page, label):
    """Type into the first row's Label cell, and leave the cell editor open."""
    page.locator(".dvn-scroller").click(position={"x": 180, "y": 52})
    expect(page.locator("[role=gridcell][aria-selected=true]")).to_be_attached()
    page.keyboard.press("Enter")
    page.locator(".gdg-input").fill(label)


def test_deep_link_as_first_request_applies_all_parameters(page, server):
    page.goto(f"{server.url}/customer?{FULL_QUERY}")
    expect(page.locator(".st-key-card_difference")).to_contain_text(re.compile("L-10018.*L-10041"))
    expect(page.get_by_label("From (years)", exact=True)).to_have_value("40")
    click_menu_link(page, "Interactions")
    expect(page.get_by_role("combobox", name="Unit")).to_have_value("Score (higher is better)")
    expect(page.get_by_role("combobox", name="Paired with")).to_have_value("existing debt")
    click_menu_link(page, "Effects")
    expect(page.locator(".st-key-card_effect")).to_contain_text("yearly income")


def test_presenter_mode_scales_font_fits_chart_and_hides_ids(page, server):
    page.goto(f"{server.url}/customer?study=loans&row=17&unit=prediction")
    card = page.locator(".st-key-card_waterfall")
    expect(card).to_contain_text("L-10018")
    get_sidebar(page).get_by_text("Present", exact=True).click()
    page.mouse.move(900, 5)

    expect(card).to_contain_text("row 17")
    for width, height, font_size in ((1280, 720, "16px"), (1920, 1080, "23px")):
        page.set_viewport_size({"width": width, "height": height})
        expect(card.locator(".ytick text").first).to_have_css("font-size", font_size)
        expect(card.locator("[data-testid=stCaptionContainer] p")).to_be_in_viewport(ratio=1)
        expect(page.locator(".st-key-menu")).not_to_be_in_viewport()
    wait_until_idle(page)
    assert "L-10018" not in page.content()

    page.mouse.move(3, 500)
    get_sidebar(page).get_by_text("Present", exact=True).click()
    expect(card).to_contain_text("L-10018")


def test_settings_page_loads_edits_and_saves_glossary(page, server):
    page.goto(f"{server.url}/settings?study=loans&column=card_use")
    click_button(page, "Load")
    upload_to_dropzone(page, "settings", ("old.yaml", b"glossary: {Postcode: {label: area}}"))
    expect(page.get_by_test_id("stAlertContentWarning")).to_contain_text("Postcode")
    page.keyboard.press("Escape")
    wait_until_idle(page)

    type_first_glossary_label(page, "plastic habit")
    page.keyboard.press("Enter")

    expect(page.locator(".st-key-narrative")).to_contain_text("plastic habit")
    wait_until_idle(page)
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)  # class labels changed
    download = click_download(page, page.get_by_role("button", name="Save"))
    saved_settings = yaml.safe_load(download.path().read_bytes())
    assert saved_settings["glossary"] == {
        "Postcode": {"label": "area"},
        "card_use": {"label": "plastic habit"},
    }


@pytest.mark.parametrize("leaves_page", [False, True])
def test_settings_save_includes_cell_typed_without_enter(page, server, leaves_page):
    label = f"typed label {leaves_page}"
    page.goto(f"{server.url}/settings?study=loans&column=card_use")
    expect(page.locator(".dvn-scroller")).to_be_visible()
    wait_until_idle(page)
    type_first_glossary_label(page, label)
    if leaves_page:
        click_menu_link(page, "Deck")
        click_menu_link(page, "Settings")
    download = click_download(page, page.get_by_role("button", name="Save"))
    saved_settings = yaml.safe_load(download.path().read_bytes())
    assert download.suggested_filename == "settings.yaml"
    assert saved_settings["glossary"]["card_use"]["label"] == label
