import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from components.state.settings_edits import update_feature_group, update_glossary, update_settings
from components.state.store import Workspace
from components.widgets.option_labels import make_labels_unique
from explainers.export.records.hashes import compute_input_hashes
from explainers.io.study_loading import open_study
from explainers.settings_file import settings_from_yaml, settings_to_yaml
from tests.support.app_driver import add_workspace, get_element_text, get_widget

LABELS = st.sampled_from(["a", "b", "a (b)", "a #2", "a (b) #2"])


def make_one_hot_study(**options):
    table = pd.get_dummies(pd.DataFrame({"job": list("abc") * 10}), dtype=int)
    table["target"] = np.linspace(0, 1, 30)
    model = LinearRegression().fit(table.drop(columns="target"), table["target"])
    return open_study(model, table, **options)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(LABELS, LABELS)))
def test_make_labels_unique_never_repeats_a_label(pairs):
    labels = [label for label, _ in pairs]
    unique_labels = make_labels_unique(labels, [value for _, value in pairs])
    assert len(set(unique_labels)) == len(labels)
    assert all(map(str.startswith, unique_labels, labels))


def test_segment_picker_distinguishes_duplicate_labels(open_tab, loans):
    term_entry = {"label": "same", "values": {24: "short", 36: "short"}}
    update_glossary(loans, {"term_months": term_entry, "debt": {"label": "same"}})
    tab = open_tab(study=loans.token)
    picker = get_widget(tab.selectbox, "Segment")
    assert {"same (term_months)", "same (debt)"} <= set(picker.options)
    picker.set_value("term_months").run()
    assert get_widget(tab.multiselect, "Values").options[:2] == ["short (24)", "short (36)"]
    get_widget(tab.multiselect, "Values").set_value([0, 1]).run()
    assert (loans.segment.column, loans.segment.values) == ("term_months", (24, 36))


def test_segment_range_uses_percent_format(open_tab, loans):
    tab = open_tab(study=loans.token, segment="card_use", to="0.57")
    assert get_widget(tab.number_input, "To (%)").value == 57
    get_widget(tab.number_input, "From (%)").set_value(7).run()
    assert (loans.segment.low, loans.segment.high) == (0.07, 0.57)


@pytest.mark.parametrize("percent", [0, 100, 150, -1])
def test_cutoff_error_is_in_percent(open_tab, loans, percent):
    expected_cutoff = loans.study.cutoff
    tab = open_tab(study=loans.token)
    get_widget(tab.number_input, "Cut-off (%)").set_value(percent).run()
    assert f"but is {percent}%. For 30%, type 30." in get_element_text(tab.error)
    assert loans.study.cutoff == expected_cutoff


def test_regression_cutoff_uses_percent_format(open_tab):
    workspace = add_workspace(make_one_hot_study())
    update_glossary(workspace, {"target": {"format": "percent"}})
    get_widget(open_tab(study=workspace.token).number_input, "Cut-off (%)").set_value(35).run()
    assert workspace.study.cutoff == 0.35


def test_settings_to_yaml_keeps_emptied_groups_empty():
    workspace = Workspace(make_one_hot_study())
    assert list(workspace.study.settings.groups) == ["job"]
    update_feature_group(workspace, "job", [])
    loaded = settings_from_yaml(settings_to_yaml(workspace.study.settings), "settings.yaml")
    assert make_one_hot_study(settings=loaded).settings.groups == {}


def test_settings_hash_ignores_which_fields_were_set(loans):
    expected = compute_input_hashes(loans.study)
    update_settings(loans, groups={})
    assert compute_input_hashes(loans.study) == expected
    assert "groups" not in expected["settings"]
