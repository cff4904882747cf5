from components.state.settings_edits import update_settings
from explainers.analysis.recourse.suggested_rules import suggest_rules
from tests.support.app_driver import get_tab_workspace


def test_tab_language_applies_to_next_study(open_tab):
    tab = open_tab()
    tab.button_group(key="tab_language").set_value("zh").run()
    assert tab.main.title[0].value == "要分析什么？"
    tab.button(key="example_wine").click().run()
    settings = get_tab_workspace(tab).study.settings
    assert (settings.language, settings.wording.row) == ("zh", "酒样")
    assert open_tab().main.title[0].value == "What shall we look at?"


def test_study_language_translates_stored_suggested_rules(open_tab, loans):
    rules = suggest_rules(loans.study)
    update_settings(loans, rules=rules)
    tab = open_tab(study=loans.token)
    tab.button_group(key=f"language_{loans.token}").set_value("zh").run()
    assert tab.main.title[0].value == "要分析什么？"
    assert loans.study.settings.rules[0].name == "个人特征保持不变"
    tab.button_group(key=f"language_{loans.token}").set_value("en").run()
    assert loans.study.settings.rules == rules
