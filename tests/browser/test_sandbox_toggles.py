from playwright.sync_api import expect

from explainers.analysis.recourse.counterfactuals import counterfactuals
from explainers.analysis.recourse.coverage import select_default_recourse_row
from explainers.analysis.recourse.suggested_rules import get_effective_rules
from explainers.analysis.recourse.text.counterfactuals import format_instructions
from explainers.examples import open_example
from explainers.presentation.formatter import StudyFormatter
from tests.support.browser_driver import click_menu_link, open_example_study


def format_first_instruction(study, rules):
    row_index = select_default_recourse_row(study, None)
    counterfactual = counterfactuals(study, row_index, 3, rules).plans[0]
    return format_instructions(StudyFormatter(study), counterfactual)[0]


def test_rule_toggle_changes_counterfactual_and_persists_after_reload(page, app_server):
    study = open_example("diabetes")
    other_rules = [rule for rule in get_effective_rules(study) if not rule.round_numbers]
    rounded_instruction = format_first_instruction(study, None)
    unrounded_instruction = format_first_instruction(study, other_rules)
    assert rounded_instruction != unrounded_instruction
    open_example_study(page, app_server.url, "diabetes")
    click_menu_link(page, "Sandbox")
    first_card = page.locator(".st-key-plan_1")
    rules_panel = page.locator(".st-key-rules")
    expect(first_card).to_contain_text(rounded_instruction)
    for element in (first_card, page.locator('[class*="st-key-plan_"]').last, rules_panel):
        expect(element).to_be_in_viewport(ratio=1)

    rules_panel.get_by_text("Round numbers").click()
    expect(first_card).to_contain_text(unrounded_instruction)

    page.reload()
    expect(first_card).to_contain_text(unrounded_instruction)
    first_card.get_by_role("button", name="Try it").click()
    expect(page.locator(".st-key-what_if_result")).to_be_in_viewport(ratio=0.5)
