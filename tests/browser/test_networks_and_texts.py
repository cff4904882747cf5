from playwright.sync_api import expect

from tests.support.browser_driver import (
    click_menu_link,
    get_narrative_sentences,
    open_example_study,
    search_row_id,
    select_sidebar_option,
    submit_text,
)


def test_method_picker_selection_persists_after_reload(page, app_server):
    open_example_study(page, app_server.url, "pumps")
    click_menu_link(page, "Customer")
    waterfall = page.locator(".st-key-card_waterfall")
    expect(waterfall).to_contain_text("Integrated Gradients from the mean row")
    page.get_by_text("Compare methods").click()
    legend = page.locator(".st-key-card_methods .legendtext")
    expect(legend).to_have_text(["Integrated Gradients", "Shapley values"])

    select_sidebar_option(page, "Method", "Shapley values")
    expect(waterfall).to_contain_text("standard error")
    page.reload()
    expect(waterfall).to_contain_text("standard error")


def test_text_feature_is_filtered_highlighted_and_edited(page, app_server):
    open_example_study(page, app_server.url, "tickets")
    click_menu_link(page, "Overview")
    submit_text(page, "Filter the words", "^law|^refu")
    expect(page.locator(".st-key-card_words_0_0 .ytick")).to_have_text(["lawyer", "refund"])

    click_menu_link(page, "Customer")
    search_row_id(page, "T-0002")
    assert "“urgent”" in get_narrative_sentences(page)[1]
    expect(page.locator(".highlighted-text p mark").first).to_have_text("Urgent")
    expect(page.locator(".st-key-card_waterfall")).to_be_in_viewport(ratio=1)

    click_menu_link(page, "Sandbox")
    text_area = page.locator(".st-key-what_if textarea")
    text_area.fill("No hurry, thanks!")
    text_area.blur()
    expect(page.locator(".st-key-what_if_result")).to_contain_text("Now routine, was urgent")
