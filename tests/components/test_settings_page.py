import pytest

from components.state.settings_edits import apply_settings_file, update_glossary, update_outcome
from explainers.core.settings import GlossaryEntry
from explainers.examples import open_example
from explainers.io.sources import FileSource
from explainers.presentation.glossary_tables import (
    apply_value_label_edits,
    build_glossary_table,
    build_value_label_table,
)
from explainers.utils.errors import InputError
from tests.support.app_driver import add_workspace, run_page


def run_settings_page(workspace, section="glossary", **query_params):
    tab = run_page("settings", workspace, {"settings_section": section}, **query_params)
    assert not tab.exception
    return tab


def test_glossary_editor_has_all_fields_and_selected_feature_first(loans):
    table = run_settings_page(loans, column="card_use").dataframe[0].value
    assert {*table.columns, "values"} == set(GlossaryEntry.model_fields)
    assert (table.index[0], table["format"].iloc[0]) == ("card_use", "percent")
    assert sorted(table.index) == sorted(loans.study.table.columns)


def test_update_glossary_changes_only_edited_fields_and_rejects_atomically(loans):
    original = loans.study.settings.glossary
    update_glossary(loans, {"age": {"label": " how old ", "unit": None}, "housing": {"label": ""}})
    expected = original | {"age": GlossaryEntry(label="how old", protected=True)}
    del expected["housing"]
    with pytest.raises(InputError, match=r"glossary\.age\.phrase"):
        update_glossary(loans, {"age": {"phrase": "old"}})
    assert loans.study.settings.glossary == expected


def test_value_label_edits_keep_codes_absent_from_table(loans):
    update_glossary(loans, {"term_months": {"values": {"24": "short", 84: "endless"}}})
    codes, table = build_value_label_table(loans.study, "term_months")
    assert codes == [24, 36, 60, 84]
    assert table["name"].fillna("").tolist() == ["short", "", "", "endless"]
    entry = loans.study.settings.glossary["term_months"]
    assert apply_value_label_edits(entry, {24: "", 36: "usual "}) == {84: "endless", 36: "usual"}


def test_group_editor_adds_and_removes_group(loans):
    tab = run_settings_page(loans, "groups")
    tab.text_input(key="new_group").set_value("owed")
    assert tab.button(key="add_group").click().run().error
    tab.multiselect(key="new_members").set_value(["debt", "debt_to_income"])
    tab.button(key="add_group").click().run()
    assert loans.study.settings.groups == {"owed": ("debt", "debt_to_income")}
    tab.multiselect(key=f"group_owed_{loans.token}").set_value([]).run()
    assert loans.study.settings.groups == {}


def test_score_scale_editor_rejects_negative_odds(loans):
    tab = run_settings_page(loans, "outcome")
    key = f"score_odds_{loans.token}"
    tab.number_input(key=key).set_value(20).run()
    assert tab.number_input(key=key).set_value(-1).run().error
    assert loans.study.settings.score.odds == 20


def test_settings_page_keeps_and_reports_unmatched_entries(loans):
    apply_settings_file(loans, FileSource("other.yaml", b"glossary: {Postcode: {label: area}}"))
    assert "Postcode" in run_settings_page(loans).warning[0].value
    assert build_glossary_table(loans.study).loc["Postcode", "label"] == "area"


def test_update_outcome_reverses_or_restores_directions(loans):
    update_outcome(loans, 0)
    assert loans.study.settings.glossary["income"].direction == "raises"
    wine = add_workspace(open_example("wine"))
    update_glossary(wine, {"hue": {"direction": "raises"}})
    update_outcome(wine, 2)
    assert wine.study.settings.glossary["hue"] == GlossaryEntry(label="hue")
    update_outcome(wine, 0)
    assert wine.study.settings.glossary["hue"].direction == "raises"
