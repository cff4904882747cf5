import io
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from explainers.utils import cache
from explainers.utils.paths import APP_DIRECTORY

EXPLAIN_CLASSIFIER = ("explain", "classifier.joblib", "table.csv")


def parse_output(result):
    assert result.code == 0, result.err
    return pd.read_csv(io.StringIO(result.out))


def sum_contributions(table):
    return table["baseline"] + table.filter(like="contribution_").sum(axis=1)


def test_explain_column_order(whybench, files):
    table = parse_output(whybench(*EXPLAIN_CLASSIFIER))
    leading_columns = [
        "customer_id",
        "prediction",
        "baseline",
        "contribution_income",
        "contribution_=debt",
    ]
    assert list(table.columns[:6]) == [*leading_columns, "reason_1"]
    assert list(table["customer_id"][:2]) == ["'=1+1", "C001"]
    assert not table["reason_1"].str.startswith("=", na=False).any()


@pytest.mark.parametrize(("outcome", "class_index"), [("bad", 0), ("good", 1)])
def test_explain_contributions_sum_to_probability(whybench, files, outcome, class_index):
    table = parse_output(whybench(*EXPLAIN_CLASSIFIER, "--outcome", outcome))
    expected = files.classifier.predict_proba(files.rows)[:, class_index]
    np.testing.assert_allclose(table["prediction"], expected, atol=1e-14)
    np.testing.assert_allclose(sum_contributions(table), expected, atol=1e-12)


def test_explain_linear_contributions_match_closed_form(whybench, files):
    table = parse_output(whybench("explain", "regressor.joblib", "table.csv"))
    expected = (files.rows - files.rows.mean()) * files.regressor.coef_
    np.testing.assert_allclose(table.filter(like="contribution_"), expected, atol=1e-12)


def test_explain_applies_separate_preprocessor(whybench, files, tmp_path):
    scaler = StandardScaler().fit(files.rows)
    model = Ridge().fit(scaler.transform(files.rows), files.rows.sum(axis=1))
    for name, estimator in (("scaler.pkl", scaler), ("model.pkl", model)):
        joblib.dump(estimator, tmp_path / name)
    options = ("--preprocessor", tmp_path / "scaler.pkl")
    table = parse_output(whybench("explain", tmp_path / "model.pkl", "table.csv", *options))
    np.testing.assert_allclose(
        sum_contributions(table), model.predict(scaler.transform(files.rows))
    )


def test_explain_reasons_use_glossary(whybench):
    directory = APP_DIRECTORY / "data" / "loans"
    inputs = (directory / "loans_model.json", directory / "loans.csv")
    table = parse_output(whybench("explain", *inputs, "--settings", directory / "settings.yaml"))
    assert len(table) == 5_000
    assert table["reason_1"].str.contains("card use", case=False).any()
    np.testing.assert_allclose(sum_contributions(table), table["prediction"], atol=1e-5)


def test_explain_prefixes_conflicting_id_column(whybench, files):
    files.rows.assign(prediction=range(60)).to_csv("table.csv", index=False)
    (files.directory / "settings.yaml").write_text("id_column: prediction")
    table = parse_output(whybench(*EXPLAIN_CLASSIFIER, "--settings", "settings.yaml"))
    assert list(table.columns[:2]) == ["id_prediction", "prediction"]


def test_explain_redirects_model_prints_to_stderr(whybench, files, monkeypatch):
    quiet_result = whybench(*EXPLAIN_CLASSIFIER)
    predict_proba = LogisticRegression.predict_proba

    def print_and_predict(model, rows):
        sys.stdout.write("scoring\n")
        return predict_proba(model, rows)

    monkeypatch.setattr(LogisticRegression, "predict_proba", print_and_predict)
    cache.clear_cache()
    verbose_result = whybench(*EXPLAIN_CLASSIFIER)
    assert verbose_result.out == quiet_result.out
    assert "scoring" in verbose_result.err


def test_explain_output_file_equals_stdout(whybench, files):
    result = whybench(*EXPLAIN_CLASSIFIER, "--out", "out.csv")
    assert (result.code, result.out) == (0, "")
    assert "customer_id" in result.err  # the detected ID column is reported
    assert result.err.endswith("from 0 to 1. The contributions are exact.\n")
    assert (files.directory / "out.csv").read_text() == whybench(*EXPLAIN_CLASSIFIER).out


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (("explain", "gone.joblib", "table.csv", "--out", "out.csv"), "gone.joblib"),
        (("explain", "table.csv", "classifier.joblib", "--out", "out.csv"), "table.csv"),
        ((*EXPLAIN_CLASSIFIER, "--target", "nothing"), "nothing"),
        ((*EXPLAIN_CLASSIFIER, "--outcome", "ugly"), "ugly"),
        ((*EXPLAIN_CLASSIFIER, "--cutoff", "7"), "7"),
        ((*EXPLAIN_CLASSIFIER, "--settings", "gone.yaml"), "gone.yaml"),
        ((*EXPLAIN_CLASSIFIER, "--out", "table.csv"), "one of the inputs"),
        ((*EXPLAIN_CLASSIFIER, "--out", "out.xlsx"), "End the name in .csv"),
        ((*EXPLAIN_CLASSIFIER, "--out", "no/out.csv"), "no/out.csv"),
    ],
)
def test_explain_bad_input_prints_one_message_and_changes_no_file(
    whybench, files, arguments, expected_text
):
    (files.directory / "out.csv").write_text("yesterday's")
    before = {path: path.read_bytes() for path in files.directory.iterdir()}
    result = whybench(*arguments)
    assert (result.code, result.out) == (2, "")
    [message] = result.err.splitlines()
    assert expected_text in message
    assert {path: path.read_bytes() for path in files.directory.iterdir()} == before
