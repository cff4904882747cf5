"""Parse options: detected values are reported, and configured values override them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from explainers.core.parse_report import TableError
from explainers.core.settings import ParseOptions, Settings
from explainers.io.study_loading import apply_settings, open_study
from explainers.presentation.parse_summary import format_parse_summary
from explainers.settings_file import settings_from_yaml, settings_to_yaml
from explainers.utils.errors import InputError
from tests.support.table_files import (
    CLEAN_TABLE,
    MODEL,
    SAVED_VARIANTS,
    STUMP,
    format_csv,
    make_workbook,
    open_table_content,
    save_model_without_categories,
)

SUM_MODEL = LinearRegression().fit(pd.DataFrame({"a": [0, 1, 0], "b": [0, 0, 1]}), [0, 1, 1])


def capture_table_error(content, model=MODEL, **options):
    with pytest.raises(TableError) as raised:
        open_table_content(content, model, table=options)
    return raised.value


@pytest.mark.parametrize(
    ("variant", "summary"),
    [
        ("title", "header on line 4 · commas · UTF-8 · decimal point · NA is a category"),
        ("decimal commas", "semicolons · UTF-8 · decimal comma"),
        ("utf-16", "tabs · UTF-16"),
        ("upper case", "case and spaces ignored"),
        ("excel", "sheet “Loans” · header on line 3"),
    ],
)
def test_format_parse_summary_reports_detected_options(variant, summary):
    assert summary in format_parse_summary(
        open_table_content(SAVED_VARIANTS[variant]).load_result.parse_report
    )


@pytest.mark.parametrize(
    ("content", "options", "column", "values"),
    [
        ("x;y\n1.234;a\n", {"decimal_mark": ","}, "x", [1234]),
        ("x;y\n1.234;a\n", {"decimal_mark": "."}, "x", [1.234]),
        (
            make_workbook(A=pd.DataFrame({"x": [1.234, "2.345"]})),
            {"decimal_mark": ","},
            "x",
            [1.234, 2345],
        ),
        ("x,y\n1,2\nx,z\n3,4\n", {"header": 3}, "z", [4]),
        ("x\n1\n", {"header": False, "leave_out_unscorable": True}, "x", [1]),
        ("x|y,z\n1|2,3\n", {"separator": "|"}, "y,z", [2.3]),
        ("x,y\n1,Łódź\n".encode("cp1250"), {"encoding": "cp1250"}, "y", ["Łódź"]),
        ("x,y\n1,01/02/2024\n", {"day_first": True}, "y", [pd.Timestamp(2024, 2, 1)]),
        ("x,y\n1,01/02/2024\n", {"day_first": False}, "y", [pd.Timestamp(2024, 1, 2)]),
        ("x,y\n1,NA\n2,EU\n", {"na_is_category": True}, "y", ["NA", "EU"]),
        (
            make_workbook(A=pd.DataFrame({"x": [1]}), B=pd.DataFrame({"x": [2]})),
            {"sheet": "B"},
            "x",
            [2],
        ),
    ],
    ids=lambda value: json.dumps(value) if isinstance(value, dict) else "",
)
def test_parse_options_override_detection(content, options, column, values):
    assert open_table_content(content, STUMP, table=options).table[column].tolist() == values


@pytest.mark.parametrize(
    ("options", "expected_values"),
    [
        ({}, ["NA", "EU"]),
        ({"na_is_category": False}, ["missing", "EU"]),
        ({"exact_spelling": True}, ["NA", "eu "]),
    ],
)
def test_category_options_apply_to_table_and_new_rows(options, expected_values):
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression())
    model.fit(pd.DataFrame({"zone": ["NA", "EU", "US"]}), [1, 2, 7])
    study = open_table_content("zone,n\nNA,1\neu ,2\n", model, table=options)
    assert study.table["zone"].fillna("missing").tolist() == expected_values
    expected = model.predict(pd.DataFrame({"zone": expected_values}))
    np.testing.assert_allclose(study.predictions, expected)
    np.testing.assert_allclose(study.predict(pd.DataFrame({"zone": ["NA", "eu "]})), expected)


@pytest.mark.parametrize(
    ("variant", "options", "message"),
    [
        ("excel", {"sheet": "Lons"}, "no sheet “Lons”. It has “Notes”, “Loans”"),
        ("clean", {"header": 500}, "no header on line 500"),
        ("excel", {"header": 1}, "no header on line 1"),
        ("windows", {"encoding": "utf-8"}, "not written in the encoding"),
        ("clean", {"encoding": "klingon"}, "not written in the encoding"),
    ],
)
def test_parse_options_invalid_value_is_named(variant, options, message):
    error = capture_table_error(SAVED_VARIANTS[variant], **options)
    assert re.search(f"{message}.*Start page.*settings file", str(error))


def test_table_error_suggested_setting_works():
    misspelled = format_csv().replace("net income", "net incme")
    error = capture_table_error(misspelled)
    assert error.report.unmatched == {"net income": "net incme"}
    settings = settings_from_yaml(re.search("write “(.*)” in", str(error))[1], "settings.yaml")
    study = open_table_content(misspelled, settings=settings)
    np.testing.assert_allclose(study.predictions, MODEL.predict_proba(CLEAN_TABLE)[:, 1])
    assert settings_from_yaml(settings_to_yaml(study.settings), "saved").table == settings.table


def test_columns_option_duplicate_raises():
    assert "“c” is chosen for two" in str(
        capture_table_error("a,c\n1,2\n", SUM_MODEL, columns={"a": "c", "b": "c"})
    )


def test_apply_settings_reloads_only_for_table_options():
    study = open_table_content(make_workbook(A=CLEAN_TABLE, B=CLEAN_TABLE[:30]))
    other = apply_settings(study, Settings(table=ParseOptions(sheet="B")))
    assert (len(study.table), len(other.table)) == (80, 30)
    assert apply_settings(other, Settings(cutoff=0.3)).model_data is other.model_data


def test_inputs_option_nameless_model(shared_data):
    path = shared_data / "model_xgb_nameless/xgb_3.2.0.json"
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 30))).add_prefix("c")
    with pytest.raises(TableError, match=r"reads 27 columns.*has 30") as raised:
        open_study(path, table)
    assert raised.value.report.input_count == 27
    inputs = list(table.columns[:2:-1])
    study = open_study(path, table, table={"inputs": inputs})
    expected = xgboost.Booster(model_file=path).inplace_predict(table[inputs].to_numpy())
    np.testing.assert_allclose(study.predictions, expected, rtol=1e-6)
    with pytest.raises(InputError, match="not the 26 chosen"):
        open_study(path, table, table={"inputs": inputs[1:]})


@pytest.mark.parametrize("values", [["a", "b", "c", "d"], [10, 20, 30, 40]])
def test_categories_option_model_without_levels(tmp_path, values):
    path, table, expected = save_model_without_categories(values, tmp_path)
    is_kept = (table["kind"] != values[0]).to_numpy()
    partial_table = table[is_kept].assign(
        kind=lambda rows: rows["kind"].cat.remove_unused_categories()
    )
    for content in (format_csv(partial_table), partial_table.to_parquet(index=False)):
        error = capture_table_error(content, path)
        assert error.report.open_categories == {"kind": tuple(values[1:])}
        study = open_table_content(content, path, table={"categories": {"kind": values}})
        np.testing.assert_allclose(study.predictions, expected[is_kept], rtol=1e-6)
    assert "List each category" in str(
        capture_table_error(format_csv(table), path, categories={"kind": values[1:]})
    )


@pytest.mark.parametrize("separator", [",", ", "], ids=["arrow", "csv module"])
def test_leave_out_unscorable_reports_lines(separator):
    text = 'Title\n\na,b,note\n1,1,"two\nlines"\n\n,2,x\n3,3,x\n4,inf,x\n,5,x\n6,6,x\n'
    error = capture_table_error(text.replace(",", separator), SUM_MODEL)
    assert "“a” is missing in line 7 of table.dat" in str(error)
    assert "3 of 6 rows cannot be scored: “a” in line 7, 10; “b” in line 9." in str(error)
    study = open_table_content(
        text.replace(",", separator), SUM_MODEL, table={"leave_out_unscorable": True}
    )
    np.testing.assert_allclose(study.predictions, [2, 6, 12])
    assert "left out (3): “a”, “b” in line 7, 9, 10." in " ".join(study.notes)


def test_table_error_uses_sheet_row_numbers():
    assert "line 5 of" in str(
        capture_table_error(make_workbook(A=pd.DataFrame({"a": [1, None], "b": 1})), SUM_MODEL)
    )


def test_leave_out_unscorable_text_cells_and_nan_predictions():
    def compute_square_root(rows):
        return rows.where(rows >= 0) ** 0.5

    text = "a,b\n1,1\nten,1\n4,1\n"
    assert capture_table_error(text, SUM_MODEL).report.unscorable_count == 1
    options = {"leave_out_unscorable": True}
    assert open_table_content(text + ",1\n", SUM_MODEL, table=options).table["a"].tolist() == [1, 4]
    model = make_pipeline(FunctionTransformer(compute_square_root), LinearRegression())
    model.fit(pd.DataFrame({"a": [0, 1]}), [0, 1])
    study = open_study(model, pd.DataFrame({"a": [-1, 4, -2, 9, -1]}), table=options)
    np.testing.assert_allclose(study.predictions, [2, 3])


@pytest.mark.parametrize("text", ["a,b\n,1\n,2\n", "a,b\nten,1\nsix,2\n"])
def test_leave_out_unscorable_all_rows_raises(text):
    assert (
        capture_table_error(text, SUM_MODEL, leave_out_unscorable=True).report.unscorable_count == 0
    )


def test_open_study_single_row_and_duplicate_column():
    study = open_table_content("a,b,c,c\n1,2,3,4\n", SUM_MODEL)
    np.testing.assert_allclose(study.predictions, [3])
    assert "A repeated column “c” is called “c.1”." in study.notes
