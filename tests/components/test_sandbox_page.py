import pytest

from components.state.settings_edits import update_settings
from explainers import Goal
from explainers.analysis.recourse.counterfactuals import counterfactuals
from explainers.analysis.recourse.suggested_rules import suggest_rules
from explainers.analysis.recourse.text.counterfactuals import format_instructions
from explainers.core.settings import Rule
from explainers.examples import open_example
from explainers.presentation.formatter import StudyFormatter
from tests.support.app_driver import (
    add_workspace,
    get_element_text,
    get_error_messages,
    get_widget,
    run_page,
    run_script,
)

RULE_EDITOR_SCRIPT = """
from components.state.workspace import get_current_workspace
from components.views.rule_editor import render_rule_editor

render_rule_editor(get_current_workspace())
"""

PREFILLED_CONSTRAINTS_SCRIPT = """
import streamlit as st

from components.state.workspace import get_current_view
from components.views.rule_editor import render_constraint_inputs
from explainers.analysis.recourse.constraints import list_constraints
from explainers.presentation.formatter import StudyFormatter

study = get_current_view().study
originals = [item for rule in study.settings.rules for item in list_constraints(rule)]
st.session_state["originals"] = originals
st.session_state["entered"] = [
    render_constraint_inputs(StudyFormatter(study), original, str(index))
    for index, original in enumerate(originals)
]
"""


def assert_counterfactuals_rendered(tab, study, **search_options):
    """Assert that `tab` lists every step of the library's result, and return that result."""
    assert get_error_messages(tab) == []
    result = counterfactuals(study, int(tab.query_params["row"]), **search_options)
    assert result.plans
    for counterfactual in result.plans:
        for instruction in format_instructions(StudyFormatter(study), counterfactual):
            assert instruction in get_element_text(tab.markdown)
    return result


@pytest.fixture
def diabetes():
    return add_workspace(open_example("diabetes"))


def test_sandbox_page_class_goal_and_try_button():
    wine = add_workspace(open_example("wine"))
    tab = run_page("sandbox", wine)
    assert_counterfactuals_rendered(tab, wine.study)
    assert all(toggle.value for toggle in tab.toggle if toggle.key.startswith("rule_"))

    get_widget(tab.selectbox, "Goal").set_value("class").run()
    assert "already meets the goal" in get_element_text(tab.markdown)
    get_widget(tab.selectbox, "Class").set_value(1).run()
    result = assert_counterfactuals_rendered(tab, wine.study, goal=Goal(label=1))

    tab.button(key="try_plan_1").click().run()
    assert set(result.plans[0].changes.values()) <= {widget.value for widget in tab.number_input}


def test_sandbox_page_range_goal(diabetes):
    tab = run_page("sandbox", diabetes)
    get_widget(tab.selectbox, "Goal").set_value("between").run()
    get_widget(tab.number_input, "From").set_value(400).run()
    assert "lower end" in get_element_text(tab.error)

    get_widget(tab.number_input, "From").set_value(130)
    get_widget(tab.number_input, "To").set_value(150).run()
    tab.selectbox(key="max_changes").set_value(2).run()
    assert_counterfactuals_rendered(tab, diabetes.study, goal=Goal(130, 150), max_changes=2)


def test_rule_toggles_resolve_conflicting_and_blocking_rules(diabetes):
    feature = diabetes.study.features[2]
    rules = [
        Rule(name="All frozen", frozen=diabetes.study.features),
        Rule(name="Up", only_up=(feature,)),
        Rule(name="Down", only_down=(feature,)),
    ]
    update_settings(diabetes, rules=rules)
    tab = run_page("sandbox", diabetes)
    assert "These rules conflict: “Up”, “Down”" in get_element_text(tab.error)

    get_widget(tab.toggle, "Up").set_value(False).run()
    assert "Proven impossible within 3 changes" in get_element_text(tab.markdown)
    assert "“All frozen” blocks this patient" in get_element_text(tab.markdown)

    get_widget(tab.toggle, "All frozen").set_value(False).run()
    assert [rule.enabled for rule in diabetes.study.settings.rules] == [False, False, True]
    assert_counterfactuals_rendered(tab, diabetes.study)


def test_rule_editor_adds_renames_edits_and_removes_rule(loans):
    def select_kind(kind):
        get_widget(tab.selectbox, "Kind of limit").set_value(kind).run()

    def select_option(label, option):
        picker = get_widget(tab.selectbox, label)
        picker.set_value(picker.options.index(option)).run()

    def save_rule():
        tab.button(key="save_constraint").click().run()
        return loans.study.settings.rules[-1]

    update_settings(loans, rules=None)
    tab = run_script(RULE_EDITOR_SCRIPT, study=loans.token)
    tab.button(key="new_rule").click().run()
    get_widget(tab.text_input, "Name").set_value("*Cards*").run()
    select_kind("between")
    select_option("Column", "card use")
    get_widget(tab.number_input, "Lowest (%)").set_value(30).run()
    assert save_rule() == Rule(name="*Cards*", between={"card_use": (0.3, None)})

    tab.button(key="edit_constraint_0").click().run()
    get_widget(tab.number_input, "Highest (%)").set_value(90).run()
    assert save_rule().between == {"card_use": (0.3, 0.9)}

    select_kind("relation")
    get_widget(tab.text_input, "What must hold").set_value("debt.__class__()").run()
    assert save_rule().relation is None
    assert "is not a formula" in get_element_text(tab.error)

    select_kind("moves")
    select_option("Column", "housing")
    select_option("From", "renting")
    targets = get_widget(tab.multiselect, "To")
    targets.set_value([targets.options.index("mortgage")]).run()
    assert save_rule().moves == {"housing": {"renting": ("mortgage",)}}

    tab.button(key="remove_rule").click().run()
    assert loans.study.settings.rules == suggest_rules(loans.study)


def test_constraint_inputs_prefilled_return_original(loans):
    extra_rule = Rule(
        only_down=("debt", "elsewhere"),
        between={"card_use": (0.07, 0.9)},
        step={"debt": 500},
        moves={"housing": {"renting": ("mortgage",)}},
    )
    update_settings(loans, rules=[*loans.study.settings.rules, extra_rule])

    state = run_script(PREFILLED_CONSTRAINTS_SCRIPT, study=loans.token).session_state

    assert state["entered"] == state["originals"]
