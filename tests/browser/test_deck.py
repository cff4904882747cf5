"""Downloads, pins and deck export, in the dark theme and with markup in the column names."""

import io
import re
import xml.etree.ElementTree as ET

import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser_driver import (
    click_button,
    click_download,
    click_menu_link,
    get_visible_text,
    make_model_upload,
    make_table_upload,
    open_local_tab,
    open_study_files,
    submit_text,
    wait_until_idle,
)
from tests.support.hostile_text import HOSTILE_NAMES, make_hostile_model_and_table


def download_bytes(page, button_key):
    button = page.locator(f".st-key-{button_key} button")
    return click_download(page, button).path().read_bytes()


def open_export_menu(page, chart_key):
    """Open the menu with the keyboard, and return the chart's title."""
    card = page.locator(f".st-key-card_{chart_key}")
    card.get_by_role("button", name="Download or pin").press("Enter")
    first_button = page.locator(f".st-key-png_{chart_key} button")
    expect(first_button).to_be_visible()
    page.keyboard.press("Tab")
    expect(first_button).to_be_focused()
    return card.get_by_role("heading").inner_text().replace("\N{WORD JOINER}", "")


def pin_chart(page, note, slide_number):
    page.get_by_label("Note for the slide").fill(note)
    click_button(page, "Pin to the deck")
    expect(page.get_by_text(f"Pinned as slide {slide_number}")).to_be_visible()
    page.keyboard.press("Escape")


def assert_importance_downloads(page, title):
    image = Image.open(io.BytesIO(download_bytes(page, "png_importance"))).convert("L")
    assert image.size == (2560, 1440)
    left, top, right, bottom = image.point(lambda luminance: luminance < 250).getbbox()
    assert 0 < left < 100
    assert 2300 < right < 2560
    assert 0 < top < 100
    assert 1340 < bottom < 1440
    svg_text = "".join(ET.fromstring(download_bytes(page, "svg_importance")).itertext())
    assert all(text in svg_text for text in [title, "Exact SHAP values.", *HOSTILE_NAMES])
    table = pd.read_csv(io.BytesIO(download_bytes(page, "csv_importance")))
    assert set(table["Column"]) == {*HOSTILE_NAMES[:3], "'=1+1"}


def test_deck_download_pin_reload_and_export(browser, app_server, tmp_path):
    model, table = make_hostile_model_and_table()
    with open_local_tab(browser, color_scheme="dark") as page:
        open_study_files(page, app_server.url, make_model_upload(model), make_table_upload(table))
        click_menu_link(page, "Overview")
        assert all(name in get_visible_text(page) for name in HOSTILE_NAMES)
        importance_title = open_export_menu(page, "importance")
        assert_importance_downloads(page, importance_title)
        pin_chart(page, HOSTILE_NAMES[1], 1)

        click_menu_link(page, "Customer")
        assert all(name in get_visible_text(page) for name in HOSTILE_NAMES[:2])
        open_export_menu(page, "waterfall")
        pin_chart(page, "", 2)
        click_button(page, "Notice")
        page.locator(".st-key-notice_outcome_is").get_by_text("Neither, or not sure").click()
        assert b"Principal reasons" in download_bytes(page, "notice_files_html")
        page.keyboard.press("Escape")

        click_menu_link(page, "Deck")
        submit_text(page, "Title of slide 2", HOSTILE_NAMES[2])
        page.get_by_role("button", name=re.compile("Down$")).first.click()
        expect(page.get_by_label("Title of slide 2").first).to_have_value(importance_title)
        page.reload()
        expect(page.get_by_label("Title of slide 1").first).to_have_value(HOSTILE_NAMES[2])
        wait_until_idle(page)
        deck_path = tmp_path / "deck.html"
        deck_path.write_bytes(download_bytes(page, "pinned_files_html"))
        page.get_by_role("button", name="Remove").first.click()
        expect(page.get_by_label("Title of slide 1").first).to_have_value(importance_title)

        page.goto(deck_path.as_uri())
        expect(page.locator("h1")).to_have_text([HOSTILE_NAMES[2], importance_title])
        expect(page.locator('[data-role="note"]')).to_have_text(HOSTILE_NAMES[1])
        for name in HOSTILE_NAMES:
            expect(page.locator("figure > svg").last).to_contain_text(name)
