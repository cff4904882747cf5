import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from sklearn.tree import DecisionTreeRegressor

from explainers.analysis.interaction.h_statistic import interactions
from explainers.examples import open_example
from explainers.presentation.formatter import StudyFormatter
from tests.support.browser_driver import (
    click_at_pointer,
    click_menu_link,
    get_url_row_index,
    hover_over_marker,
    make_model_upload,
    make_table_upload,
    open_example_study,
    open_study_files,
    wait_until_idle,
)


def get_card(page, key_prefix):
    return page.locator(f'[class*="st-key-card_{key_prefix}"]')


def parse_url_pair(url):
    params = parse_qs(urlsplit(url).query)
    return [*params.get("first", []), *params.get("second", [])]


def test_interactions_page_clicks_select_pair_and_open_row(page, app_server):
    study = open_example("loans")
    formatter = StudyFormatter(study)
    pairs = interactions(study).pairs[["first", "second"]].to_numpy().tolist()
    open_example_study(page, app_server.url, "loans")
    click_menu_link(page, "Interactions")
    title = get_card(page, "pair").get_by_role("heading")
    expect(title).to_have_text("The effect of card use depends on late payments")
    for chart_key in ("ranking", "pair"):
        caption = get_card(page, chart_key).get_by_test_id("stCaptionContainer")
        expect(caption).to_be_in_viewport(ratio=1)

    for chart_key, rank in (("ranking", 1), ("matrix", 2)):
        marker = get_card(page, chart_key).locator(".barlayer .point path").nth(rank)
        marker.scroll_into_view_if_needed()
        hover_over_marker(page, marker)
        click_at_pointer(page)
        page.wait_for_url(lambda url, rank=rank: parse_url_pair(url) == pairs[rank])
        expect(title).to_contain_text(formatter.get_column_label(pairs[rank][1]))
        expect(title).to_be_in_viewport()
        wait_until_idle(page)

    hover_over_marker(page, get_card(page, "pair").locator(".scatterlayer .point").first)
    hover_text = page.locator(".hovertext").text_content()
    click_at_pointer(page)
    page.wait_for_url(re.compile(r"/customer\?.*row=\d+"))
    assert formatter.get_row_id(get_url_row_index(page)) in hover_text
    assert parse_url_pair(page.url) == pairs[2]


def test_interactions_page_escapes_markup_in_every_chart(page, app_server):
    names = ["<b>$a$</b> %{x}", "**[b](c)** & d"]
    table = pd.DataFrame(np.random.default_rng(0).uniform(size=(200, 2)), columns=names)
    model = DecisionTreeRegressor(max_depth=4).fit(table, table.prod(axis=1))
    open_study_files(page, app_server.url, make_model_upload(model), make_table_upload(table))
    click_menu_link(page, "Interactions")
    for label, kind in (("Joint effect", "joint"), ("Simple lines", "slices")):
        page.get_by_text(label, exact=True).click()
        card = get_card(page, f"pair_{kind}")
        expect(card).to_be_visible()
        wait_until_idle(page)
        for name in names:
            expect(card.get_by_test_id("stPlotlyChart")).to_contain_text(name)
    for name in names:
        expect(get_card(page, "pair").get_by_role("heading")).to_contain_text(name)
        for chart_key in ("ranking", "matrix", "overall_interactions"):
            expect(get_card(page, chart_key).get_by_test_id("stPlotlyChart")).to_contain_text(name)
