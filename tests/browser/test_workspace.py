"""Persistence of the workspace across reloads, invalid uploads and several tabs."""

import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from sklearn.ensemble import GradientBoostingClassifier

from explainers.backends.margin_attributions import _compute_all_rows
from tests.support.browser_driver import (
    click_menu_link,
    get_main_area,
    get_menu_titles,
    get_narrative_sentences,
    get_sidebar,
    get_visible_text,
    make_model_upload,
    make_table_upload,
    open_example_study,
    open_study_files,
    select_sidebar_option,
    submit_text,
    upload_to_dropzone,
    wait_for_study,
)

MARKUP_NAMES = ["$a$ b$", "<b>bold</b>", "*star*", "![x](x.png)", "年龄", ":red[x] -> :smile:"]
PAGES_WITHOUT_ALL_NAMES = {"Review", "Compare", "Grandma test", "Deck", "Settings"}


def make_study_uploads(features, seed):
    """Return model and table uploads. Every feature matters; `seed` avoids shared cache entries."""
    values = np.random.default_rng(seed).normal(size=(400, len(features)))
    X = pd.DataFrame(values, columns=features)
    y = np.where(X.sum(axis=1) > 1, "<i>$yes$</i>", "**no**")
    model = GradientBoostingClassifier(n_estimators=30, random_state=0).fit(X, y)
    return make_model_upload(model), make_table_upload(X.assign(target=y), "*rows*.csv")


def test_workspace_persists_after_reload(page, app_server):
    open_example_study(page, app_server.url, "loans")
    submit_text(page, "Call one row", "borrower")
    submit_text(page, "Cut-off (%)", "35")
    select_sidebar_option(page, "Unit", "Log-odds")
    select_sidebar_option(page, "Segment", "age")
    submit_text(page, "From (years)", "40")
    expect(get_sidebar(page)).to_contain_text("of 5,000 borrowers")
    page.goto(f"{page.url}&row=17&column=income")
    wait_for_study(page)
    click_menu_link(page, "Overview")
    click_menu_link(page, "Customer")
    url = page.url
    sentences = get_narrative_sentences(page)
    assert "borrower" in sentences[0]
    assert {"row=17", "column=income"} <= set(re.split("[?&]", url))

    page.reload()

    assert get_narrative_sentences(page) == sentences
    assert page.url == url
    for label, value in {"Cut-off (%)": "35", "From (years)": "40"}.items():
        expect(page.get_by_label(label, exact=True)).to_have_value(value)
    for label, value in {"Unit": "Log-odds", "Segment": "age"}.items():
        expect(page.get_by_role("combobox", name=label)).to_have_value(value)


def test_workspace_persists_after_invalid_upload(page, app_server):
    open_example_study(page, app_server.url, "wine")
    url = page.url

    invalid_model = ("invalid.joblib", b"\x80\x04not a model")
    upload_to_dropzone(page, "study", invalid_model, ("rows.csv", b"a,b\n1,2\n"))

    expect(page.get_by_test_id("stAlertContentError")).to_contain_text("invalid.joblib")
    assert page.url == url
    click_menu_link(page, "Overview")
    expect(page.locator(".st-key-card_importance")).to_contain_text("178")


def test_attributions_computed_once_across_pages_and_tabs(page, app_server):
    def count_computations():
        return app_server.log_path.read_text().count(f"computed {_compute_all_rows.__name__} ")

    initial_count = count_computations()
    open_study_files(page, app_server.url, *make_study_uploads(list("abcd"), seed=1))
    second_tab = page.context.new_page()
    second_tab.goto(page.url)
    wait_for_study(second_tab)
    tabs = [page, second_tab]

    for tab in tabs:  # without waiting for either to render
        tab.get_by_role("button", name="See what drives the model").dispatch_event("click")
    for tab in tabs:
        expect(tab.locator(".st-key-card_importance")).to_be_visible()
    submit_text(page, "Cut-off (%)", "30")
    for title in get_menu_titles(page):
        for tab in tabs:
            click_menu_link(tab, title)

    assert count_computations() - initial_count == 1
    expect(second_tab.get_by_label("Cut-off (%)", exact=True)).to_have_value("30")


def test_pages_escape_markup_in_names(page, app_server):
    expected_names = [*MARKUP_NAMES, "<i>$yes$</i>", "*rows*.csv"]
    open_study_files(page, app_server.url, *make_study_uploads(MARKUP_NAMES, seed=2))
    for title in get_menu_titles(page):
        click_menu_link(page, title)
        for chart in page.get_by_test_id("stPlotlyChart").all():
            expect(chart.locator(".trace").first).to_be_attached()
        text = get_visible_text(page)
        missing_names = [name for name in expected_names if name not in text]
        assert not missing_names or title in PAGES_WITHOUT_ALL_NAMES, title
        assert get_main_area(page).locator("img, em, i, b, .katex").count() == 0, title


def test_page_without_study_links_to_start(page, app_server):
    page.goto(f"{app_server.url}/overview")
    expect(get_main_area(page)).to_contain_text("This page needs a model and a table")
    page.goto(f"{app_server.url}/customer?study=expired&row=3")
    expect(get_main_area(page)).to_contain_text("no longer open")
    page.get_by_role("link", name="Open a study").click()
    expect(page.locator(".st-key-zone_study")).to_be_visible()


def test_charts_rerender_on_theme_change(page, app_server):
    open_example_study(page, app_server.url, "diabetes")
    click_menu_link(page, "Overview")
    chart = page.locator(".main-svg").first
    expect(chart).to_have_css("background-color", "rgb(255, 255, 255)")

    page.get_by_test_id("stMainMenu").click()
    page.get_by_text("Dark").click()

    expect(chart).not_to_have_css("background-color", "rgb(255, 255, 255)")
    app = page.get_by_test_id("stApp")
    page_color = app.evaluate("node => getComputedStyle(node).backgroundColor")
    expect(chart).to_have_css("background-color", page_color)
