import re
import sys

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from sklearn.linear_model import LinearRegression

from explainers.backends.attributions import attributions
from explainers.examples import open_example
from explainers.presentation.formatter import StudyFormatter
from tests.support.app_server import find_free_port, run_server_process, wait_until
from tests.support.browser_driver import (
    click_at_pointer,
    click_menu_link,
    get_sidebar,
    get_url_row_index,
    hover_over_marker,
    make_model_upload,
    make_table_upload,
    open_example_study,
    open_study_files,
)

# The empty Start page's last step blocks until the file "resume" exists.
SLOW_START_PAGE_SCRIPT = """
import pathlib, threading, time
from explainers.cli import main, warmup

def preload_backend():
    while not pathlib.Path("resume").exists():
        time.sleep(0.05)
    threading.Timer(0.5, pathlib.Path("finished").touch).start()

warmup.preload_backend = preload_backend
main()
"""


def test_overview_page_bar_opens_effects_and_point_opens_row(page, app_server):
    study = open_example("loans")
    values = attributions(study).in_unit("prediction").values
    top_feature, second_feature = values.abs().mean().nlargest(2).index
    page.goto(app_server.url)
    page.locator(".st-key-example_loans button").click()
    page.wait_for_url(re.compile("study="))
    get_sidebar(page).get_by_role("link", name="Overview").click()
    caption = page.locator(".st-key-card_importance").get_by_test_id("stCaptionContainer")
    bars = page.locator(".barlayer .point path")
    expect(bars.first).to_be_visible()
    expect(caption).to_be_in_viewport(ratio=1)

    hover_over_marker(page, bars.nth(1))
    click_at_pointer(page)
    page.wait_for_url(re.compile(rf"/effects\?.*column={second_feature}"))
    expect(page.locator(".st-key-card_effect")).to_be_in_viewport(ratio=1)
    click_menu_link(page, "Overview")

    points = page.locator(".scatterlayer .trace").first.locator(".point")
    x_positions = points.evaluate_all("nodes => nodes.map(node => node.getBoundingClientRect().x)")
    hover_over_marker(page, points.nth(x_positions.index(max(x_positions))))
    hover_text = page.locator(".hovertext").text_content()
    click_at_pointer(page)
    page.wait_for_url(re.compile(rf"/customer\?(?=.*column={second_feature}).*row=\d+"))
    row_index = get_url_row_index(page)
    assert StudyFormatter(study).get_row_id(row_index) in hover_text
    assert values[top_feature][row_index] > values[top_feature].quantile(0.99)


def test_superseded_run_does_not_discard_next_page_fragments(page, tmp_path):
    port = find_free_port()
    command = [sys.executable, "-c", SLOW_START_PAGE_SCRIPT, f"--port={port}"]
    with run_server_process(command, port, tmp_path) as server:
        open_example_study(page, server.url, "loans")
        click_menu_link(page, "Overview")
        (tmp_path / "resume").touch()
        wait_until((tmp_path / "finished").exists, server)

        hover_over_marker(page, page.locator(".barlayer .point path").first)
        click_at_pointer(page)

        expect(page).to_have_title("Effects · Whybench")


def test_effects_page_point_opens_row_and_link_opens_pair(page, app_server):
    formatter = StudyFormatter(open_example("loans"))
    open_example_study(page, app_server.url, "loans")
    click_menu_link(page, "Effects")
    point = page.locator(".st-key-card_dependence .scatterlayer .point").last
    point.scroll_into_view_if_needed()
    hover_over_marker(page, point)
    hover_text = page.locator(".hovertext").text_content()
    click_at_pointer(page)
    page.wait_for_url(re.compile(r"/customer\?.*row=\d+"))
    assert formatter.get_row_id(get_url_row_index(page)) in hover_text

    click_menu_link(page, "Effects")
    page.locator(".st-key-pair_link_0 button").click()
    page.wait_for_url(re.compile(r"/interactions\?(?=.*first=card_use).*second=late_payments"))


def test_effects_page_escapes_markup_and_thumbnail_selects_feature(page, app_server):
    name = "<b>$x$</b> *y*"
    table = pd.DataFrame({name: np.arange(60.0), "size": np.arange(60.0) % 7})
    model = LinearRegression().fit(table, table.sum(axis=1))
    open_study_files(page, app_server.url, make_model_upload(model), make_table_upload(table))
    click_menu_link(page, "Effects")
    card = page.locator(".st-key-card_effect")
    expect(card.locator(".xtitle")).to_have_text(name)
    expect(card.get_by_role("heading")).to_contain_text(f"rises with {name}")

    curve = page.locator(".st-key-card_gallery_0 .subplot.x2y2 .trace").last
    curve.scroll_into_view_if_needed()
    hover_over_marker(page, curve.locator(".point").nth(3))
    click_at_pointer(page)
    expect(card.get_by_role("heading")).to_contain_text("rises with size")
    expect(card).to_be_in_viewport()
