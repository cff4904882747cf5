from playwright.sync_api import expect

from explainers.examples import Example
from tests.support.browser_driver import (
    click_menu_link,
    get_main_area,
    open_example_study,
    upload_to_dropzone,
    wait_until_idle,
)


def test_compare_page_keeps_uploaded_table_after_error_and_reload(page, app_server):
    main_area = get_main_area(page)
    open_example_study(page, app_server.url, "loans_retrain")
    click_menu_link(page, "Compare")
    expect(main_area).to_contain_text("from the change of model")
    expect(page.locator(".st-key-card_pdp_comparison")).to_contain_text("loan amount is reversed")
    expect(page.locator(".st-key-findings_compare")).to_contain_text("drifted in card use")

    page.locator(".st-key-other_files label").click()
    table_bytes = Example("loans_retrain").table_path.read_bytes()
    upload_to_dropzone(page, "other_table", ("copy.csv", table_bytes))
    expect(main_area).to_contain_text("0.0 percentage points from the change in applicants")
    wait_until_idle(page)
    upload_to_dropzone(page, "other_model", ("notes.pkl", b"not a model"))
    expect(main_area.get_by_test_id("stAlertContentError")).to_contain_text("notes.pkl")

    page.reload()
    main_area.get_by_text("Two tables", exact=True).click()
    expect(page.locator(".st-key-card_drift")).to_contain_text("From copy.csv")
