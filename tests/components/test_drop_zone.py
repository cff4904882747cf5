"""The Start page's drop zone: roles, replacement of one file, and transforms."""

import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

from components.state.settings_edits import update_glossary
from explainers import open_study
from tests.support.app_driver import (
    drop_files,
    get_element_text,
    get_error_messages,
    get_tab_workspace,
    get_widget,
)

TABLE = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (60, 2)), columns=["income", "debt"])
TARGET = TABLE.income - 2 * TABLE.debt
SCALER = StandardScaler().set_output(transform="pandas").fit(TABLE)
INVALID_MODEL_FILE = ("invalid.pkl", b"\x80\x04not a model")


def make_model_file(features=TABLE, target=TARGET, name="model.pkl"):
    return name, pickle.dumps(LinearRegression().fit(features, target))


def make_table_file(table=TABLE, name="table.csv", **csv_options):
    return name, table.to_csv(index=False, **csv_options).encode()


def click_button(tab, label):
    get_widget(tab.button, label).click().run()


def assert_predictions(tab, expected):
    assert get_error_messages(tab) == []
    np.testing.assert_allclose(get_tab_workspace(tab).study.predictions, expected, atol=1e-6)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_drop_zone_combines_files_in_any_order(open_tab, order):
    scaler_file = ("scaler.pkl", pickle.dumps(SCALER))
    files = [make_model_file(SCALER.transform(TABLE)), scaler_file, make_table_file()]
    tab = open_tab()
    for index in order:
        drop_files(tab, files[index])
    assert_predictions(tab, TARGET)


def test_drop_zone_lists_roles_and_missing_file(open_tab):
    tab = drop_files(open_tab(), make_model_file(), ("words.yaml", b"wording: {row: loan}"))
    text = get_element_text(tab.markdown)
    assert "**Model** model.pkl **Settings** words.yaml **Table** still needed" in text
    drop_files(tab, make_table_file())
    assert get_tab_workspace(tab).study.settings.wording.row == "loan"


def test_drop_zone_asks_which_of_two_tables(open_tab):
    test_file = make_table_file(TABLE[:20], "test.csv")
    tab = drop_files(open_tab(), make_table_file(), make_model_file(), test_file)
    assert "study" not in tab.query_params
    click_button(tab, "test.csv")
    assert_predictions(tab, TARGET[:20])


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (make_model_file(target=TARGET + 1, name="retrained.pkl"), TARGET + 1),
        (make_table_file(TABLE[:30], "march.csv", sep=";"), TARGET[:30]),
    ],
    ids=["model", "table"],
)
def test_drop_zone_replaces_one_file_and_keeps_work(open_tab, file, expected):
    settings_file = ("settings.yaml", b"table: {separator: ','}\nrules: [{frozen: [income]}]")
    tab = drop_files(open_tab(), make_model_file(), make_table_file(), settings_file)
    previous = get_tab_workspace(tab)
    update_glossary(previous, {"debt": {"label": "money owed"}})
    previous.pins["importance"] = "slide"

    drop_files(tab, file)

    assert_predictions(tab, expected)
    workspace = get_tab_workspace(tab)
    assert workspace.study.settings.glossary["debt"].label == "money owed"
    assert workspace.study.settings.rules[0].frozen == ("income",)
    assert workspace.pins == previous.pins
    assert workspace.pins is not previous.pins
    np.testing.assert_allclose(previous.study.predictions, TARGET)


def test_drop_zone_replaces_table_of_launched_study(open_tab, monkeypatch):
    study = open_study(LinearRegression().fit(TABLE, TARGET), TABLE)
    monkeypatch.setattr("explainers.cli.launcher.get_launched_study", lambda _: study)
    tab = drop_files(open_tab(open="launched-replacement"), make_table_file(TABLE[:25]))
    assert_predictions(tab, TARGET[:25])


def test_drop_zone_model_and_table_start_new_study(open_tab, loans):
    tab = drop_files(open_tab(study=loans.token), make_model_file())
    assert get_error_messages(tab) == []
    drop_files(tab, make_table_file())
    assert_predictions(tab, TARGET)
    assert get_tab_workspace(tab).study.settings.glossary == {}


def test_drop_zone_invalid_file_keeps_open_study(open_tab):
    tab = drop_files(open_tab(), make_model_file(), make_table_file())
    workspace = get_tab_workspace(tab)
    drop_files(tab, INVALID_MODEL_FILE)
    assert "invalid.pkl" in get_element_text(tab.error)
    click_button(tab, "Keep the open study")
    assert get_tab_workspace(tab) is workspace
    assert_predictions(tab, TARGET)


def test_drop_zone_removal_restores_replaced_file(open_tab):
    tab = drop_files(drop_files(open_tab(), make_table_file()), ("notes.csv", b"a,b\n1,2\n"))
    click_button(tab, "Remove notes.csv")
    assert_predictions(drop_files(tab, make_model_file()), TARGET)


def test_drop_zone_applies_settings_file_only_on_click(open_tab, loans):
    tab = drop_files(open_tab(study=loans.token), ("settings.yaml", b"cutoff: 0.4"))
    assert loans.study.cutoff == 0.2
    click_button(tab, "Apply these settings to the open study")
    assert loans.study.cutoff == 0.4


def test_transform_editor_derives_missing_input_and_survives_table_replacement(open_tab):
    features = TABLE.assign(burden=np.sqrt(TABLE.debt) / (TABLE.income + 7))
    model_file = make_model_file(features, features.burden)
    tab = drop_files(open_tab(), model_file, make_table_file())
    assert get_widget(tab.selectbox, "Name").value == "burden"
    get_widget(tab.text_input, "Formula").set_value("sqrt(debt) / (income + 7)")
    click_button(tab, "Add")
    click_button(tab, "Apply these steps")
    assert_predictions(tab, features.burden)

    drop_files(tab, make_table_file(TABLE[:30]))
    assert_predictions(tab, features.burden[:30])


def test_transform_editor_adds_and_removes_step_of_open_study(open_tab):
    settings_file = ("settings.yaml", b"table: {check_inputs: false}")
    model_file = make_model_file(SCALER.transform(TABLE))
    tab = drop_files(open_tab(), model_file, make_table_file(), settings_file)
    unscaled_predictions = get_tab_workspace(tab).study.predictions
    get_widget(tab.selectbox, "Add a step").set_value("standardize").run()
    get_widget(tab.multiselect, "Columns").set_value(["income", "debt"])
    click_button(tab, "Add")
    click_button(tab, "Apply these steps")
    assert_predictions(tab, TARGET)

    click_button(tab, "Remove")
    click_button(tab, "Apply these steps")
    assert_predictions(tab, unscaled_predictions)


def test_drop_zone_asks_for_output_of_multi_output_model(open_tab):
    model_file = make_model_file(target=np.column_stack([TARGET, -TARGET]))
    tab = drop_files(open_tab(), model_file, make_table_file())
    get_widget(tab.selectbox, "Output to explain").select_index(1).run()
    assert_predictions(tab, -TARGET)
    get_widget(tab.selectbox, "Output to explain").select_index(0).run()
    assert_predictions(tab, TARGET)
