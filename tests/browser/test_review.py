from playwright.sync_api import expect

from tests.support.browser_driver import (
    click_button,
    click_menu_link,
    get_main_area,
    open_example_study,
    wait_until_idle,
)


def test_review_page_lists_pins_and_groups_findings(page, app_server):
    main_area = get_main_area(page)
    open_example_study(page, app_server.url, "loans_retrain")
    click_menu_link(page, "Review")
    expect(page.get_by_text("points to discuss, 2 of them severe")).to_be_visible()
    findings = page.locator('[class*="st-key-finding_"]')
    expect(findings.nth(0)).to_contain_text("leaking through collection calls")
    expect(findings.nth(1)).to_contain_text("sex through title")
    expect(main_area).to_contain_text("should rise with loan amount")
    expect(main_area).to_contain_text("cliff in yearly income")
    expect(page.get_by_text("checks found nothing to discuss")).to_be_in_viewport()

    correlation = findings.filter(has_text="Credit is shared between yearly income and loan amount")
    correlation.locator("summary").click()
    correlation.get_by_role("button", name="Pin this finding").click()
    expect(page.get_by_text("Pinned as slide 1")).to_be_visible()
    correlation.get_by_role("button", name="Explain them as one").click()
    expect(page.get_by_text("Grouped on every page")).to_be_visible()
    expect(page.get_by_text("points to discuss")).to_be_visible()
    expect(correlation).to_have_count(0)

    wait_until_idle(page)
    click_button(page, "Refit on five folds")
    expect(main_area).to_contain_text("saved with its training settings")
