"""The parse options form on the Start page."""

import io

import joblib
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from tests.support.app_driver import drop_files, get_element_text, get_tab_workspace, get_widget
from tests.support.table_files import make_workbook, save_model_without_categories

TRAINING_TABLE = pd.DataFrame({"income": [0, 1, 0], "debt": [0, 0, 1]})


def make_model_bytes(features):
    buffer = io.BytesIO()
    joblib.dump(LinearRegression().fit(features, [0, 1, -1]), buffer)
    return buffer.getvalue()


def upload_study(tab, model_bytes, table_bytes):
    return drop_files(tab, ("model.bin", model_bytes), ("table.dat", table_bytes))


def submit_form(tab):
    get_widget(tab.button, "Read the table again").click().run()


def assert_predictions(tab, expected):
    assert not tab.error
    assert expected == pytest.approx(get_tab_workspace(tab).study.predictions.tolist(), rel=1e-6)


def test_parse_recovery_resolves_successive_errors_and_keeps_open_study(open_tab, loans):
    table_bytes = b"incme;debt\n1.234;4\n7;\n9;1\n"
    tab = upload_study(open_tab(study=loans.token), make_model_bytes(TRAINING_TABLE), table_bytes)
    assert get_widget(tab.selectbox, "The model's “income” is").value == "incme"
    submit_form(tab)
    assert "decimals or thousands" in get_element_text(tab.error)
    get_widget(tab.selectbox, "Decimal mark").set_value(",")
    submit_form(tab)
    assert "“debt” is missing in line 3" in get_element_text(tab.error)
    assert get_tab_workspace(tab) is loans

    get_widget(tab.button, "Leave those rows out (1) and go on").click().run()
    assert_predictions(tab, [1230, 8])
    assert "semicolons · UTF-8 · decimal comma" in str(tab.table[0].value.values).replace("\\", "")


def test_table_reload_switches_sheet_and_keeps_study_on_error(open_tab):
    notes = pd.DataFrame({"about": ["loans"]})
    workbook = make_workbook(A=TRAINING_TABLE, B=TRAINING_TABLE * 2, Notes=notes)
    tab = upload_study(open_tab(), make_model_bytes(TRAINING_TABLE), workbook)
    get_widget(tab.selectbox, "Sheet").set_value("B")
    submit_form(tab)
    assert_predictions(tab, [0, 2, -2])

    get_widget(tab.selectbox, "Sheet").set_value("Notes")
    submit_form(tab)
    assert "lacks 2 of the 2 columns" in get_element_text(tab.error)
    get_widget(tab.button, "Keep the table as it was read").click().run()
    assert_predictions(tab, [0, 2, -2])


def test_parse_recovery_selects_inputs_of_model_without_feature_names(open_tab):
    model_bytes = make_model_bytes(TRAINING_TABLE.to_numpy())
    tab = upload_study(open_tab(), model_bytes, b"a,b,c,d\n1,2,3,9\n")
    get_widget(tab.multiselect, "The model's 2 columns, in the order of training").set_value(
        ["d", "b"]
    )
    submit_form(tab)
    assert_predictions(tab, [7])


def test_parse_recovery_accepts_training_categories(open_tab, tmp_path):
    model_path, _, expected = save_model_without_categories([10, 20, 30, 40], tmp_path)
    tab = upload_study(open_tab(), model_path.read_bytes(), b"kind,n\n20,1\n40,1\n")
    assert tab.text_area[0].value == "20\n40"
    tab.text_area[0].set_value("10\n20\n30\n40")
    submit_form(tab)
    assert_predictions(tab, expected[[1, 3]].tolist())


def test_options_form_sets_percent_unit(open_tab):
    tab = upload_study(open_tab(), make_model_bytes(TRAINING_TABLE), b"income,debt\n50%,0\n20%,1\n")
    get_widget(tab.selectbox, "12% in “income” is read as").set_value("fraction")
    submit_form(tab)
    assert_predictions(tab, [0.5, -0.8])
