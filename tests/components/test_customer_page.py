import dataclasses

import numpy as np
import pytest

from explainers.analysis.local.text.narrative import story
from explainers.core.filters import CategoryFilter
from explainers.examples import EXAMPLES, open_example
from explainers.io.study_loading import apply_settings
from tests.support.app_driver import add_workspace, get_element_text, run_page


def get_row_index(tab):
    assert not tab.exception
    return int(tab.query_params["row"])


def select_sort_order(tab, sort_order):
    return tab.button_group(key="sort_order").set_value(sort_order).run()


def search_rows(tab, query):
    return tab.text_input(key="row_search").set_value(query).run()


def list_buttons(tab, key_prefix):
    return [button for button in tab.button if str(button.key).startswith(key_prefix)]


@pytest.mark.parametrize("example_key", [example.key for example in EXAMPLES])
def test_customer_page_defaults_to_highest_prediction(example_key):
    study = open_example(example_key)
    tab = run_page("customer", add_workspace(study))
    assert get_row_index(tab) == study.predictions.argmax()
    assert str(story(study, get_row_index(tab))) in get_element_text(tab.markdown)
    assert len(tab.dataframe[0].value) == len(study.features)


def test_row_picker_next_follows_table_order_from_url_row(loans):
    tab = run_page("customer", loans, row="7")
    assert "L-10008" in get_element_text(tab.header)
    assert get_row_index(tab.button(key="next").click().run()) == 8


def test_row_picker_next_and_back_follow_sort_order(loans):
    expected_order = np.argsort(np.abs(loans.study.predictions - 0.2), kind="stable")
    tab = select_sort_order(run_page("customer", loans), "borderline")
    assert get_row_index(tab) == expected_order[0]
    assert tab.button(key="back").disabled
    assert get_row_index(tab.button(key="next").click().run()) == expected_order[1]
    assert get_row_index(tab.button(key="back").click().run()) == expected_order[0]


def test_customer_page_marks_misclassified_row(loans):
    tab = select_sort_order(run_page("customer", loans), "wrong")
    assert "not as predicted" in get_element_text(tab.markdown)


def test_row_picker_segment_restricts_sorting_but_not_search(loans):
    tab = run_page("customer", loans)
    table = loans.study.table
    housing = table["housing"]
    first_row = get_row_index(tab)
    other_value = housing[housing != housing[first_row]].iloc[0]
    loans.segment = CategoryFilter("housing", (other_value,))
    assert housing[get_row_index(tab.run())] in loans.segment.values
    assert get_row_index(search_rows(tab, table["application_id"][first_row])) == first_row
    assert "Outside the segment" in get_element_text(tab.caption)


def test_row_picker_unknown_id_keeps_row_and_lists_similar_ids(loans):
    tab = search_rows(run_page("customer", loans, row="7"), "l-1002")
    assert get_row_index(tab) == 7
    assert "No applicant has the ID “l-1002”" in get_element_text(tab.warning)
    assert len(list_buttons(tab, "search_result")) == 6
    assert get_row_index(tab.button(key="search_result_20").click().run()) == 20
    assert not tab.warning


def test_row_picker_duplicate_id_lists_each_row(loans):
    table = loans.study.table.copy()
    table.loc[40, "application_id"] = "L-10004"
    workspace = add_workspace(dataclasses.replace(loans.study, table=table))
    tab = search_rows(run_page("customer", workspace), "L-10004")
    assert get_row_index(tab) == 3
    assert "2 rows have the ID" in get_element_text(tab.warning)
    assert get_row_index(tab.button(key="search_result_40").click().run()) == 40


def test_row_picker_without_id_column_searches_by_index():
    tab = run_page("customer", add_workspace(open_example("diabetes")))
    assert get_row_index(search_rows(tab, "12")) == 12
    assert "Rows run from 0 to 441" in get_element_text(search_rows(tab, "442").warning)


def test_customer_page_multiclass_explains_predicted_class():
    study = open_example("wine")
    tab = run_page("customer", add_workspace(study), row="177")
    tab.toggle[0].set_value(True).run()
    expected_study = apply_settings(study, study.settings.model_copy(update={"outcome": 2}))
    assert str(story(expected_study, 177)) in get_element_text(tab.markdown)


@pytest.mark.parametrize("example_key", ["breast_cancer", "wine"])
def test_notice_menu_asks_for_favorable_side_first(example_key):
    study = open_example(example_key)
    wording = study.settings.wording.model_copy(update={"outcome_is": None})
    study = apply_settings(study, study.settings.model_copy(update={"wording": wording}))
    workspace = add_workspace(study)
    tab = run_page("customer", workspace, {"notice": True})
    assert not list_buttons(tab, "notice_files")

    tab.radio(key="notice_outcome_is").set_value("bad")
    tab.session_state["notice"] = True
    tab.run()

    assert workspace.study.settings.wording.outcome_is == "bad"
    assert list_buttons(tab, "notice_files")
