"""Review findings on public data sets."""

import json

import joblib
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRegressor

from explainers import open_study, review
from explainers.analysis.audit.checks.proxies import check_proxies
from explainers.cli import main
from explainers.export.finding_slides import build_finding_slides

ADULT_COLUMNS = """age workclass fnlwgt education education_num marital_status occupation
    relationship race sex capital_gain capital_loss hours_per_week native_country income"""


def fit_with_holdout(table, target, unused_columns, model_class=XGBClassifier):
    """Return a model fitted on two thirds of the rows, and the remaining third."""
    training_table = table.sample(frac=2 / 3, random_state=0)
    features = training_table.drop(columns=[target, *unused_columns])
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    categorical_features = list(features.select_dtypes(exclude="number"))
    model = make_pipeline(
        make_column_transformer((encoder, categorical_features), remainder="passthrough"),
        model_class(n_estimators=60, max_depth=3, learning_rate=0.1, n_jobs=1),
    )
    return model.fit(features, training_table[target]), table.drop(index=training_table.index)


@pytest.mark.parametrize(
    ("unused_columns", "exit_code", "leaking_columns"),
    [([], 1, [["registered", "casual"]]), (["casual", "registered"], 0, [])],
)
def test_review_command_flags_components_of_target(
    shared_data, tmp_path, capsys, unused_columns, exit_code, leaking_columns
):
    table = pd.read_csv(shared_data / "bike_day/day_iso.csv")
    model, holdout = fit_with_holdout(
        table, "cnt", ["instant", "dteday", *unused_columns], XGBRegressor
    )
    joblib.dump(model, tmp_path / "model.joblib")
    holdout.to_csv(tmp_path / "days.csv", index=False)
    with pytest.raises(SystemExit) as exit_info:
        main(
            ["review", f"{tmp_path}/model.joblib", f"{tmp_path}/days.csv", "--target=cnt", "--json"]
        )
    findings = json.loads(capsys.readouterr().out)
    assert exit_info.value.code == exit_code
    assert {tuple(finding) for finding in findings} == {("check", "severity", "columns", "message")}
    assert [
        finding["columns"] for finding in findings if finding["severity"] == "severe"
    ] == leaking_columns


def test_check_proxies_finds_relationship_in_adult(shared_data):
    table = pd.read_csv(shared_data / "adult/adult.data", names=ADULT_COLUMNS.split(), nrows=6000)
    model, holdout = fit_with_holdout(
        table.assign(income=(table["income"] == " >50K") * 1), "income", ["sex"]
    )
    findings = [
        finding
        for finding in check_proxies(open_study(model, holdout))
        if finding.severity != "passed"
    ]
    assert [finding.columns for finding in findings] == [("relationship", "sex")]


def test_review_sound_churn_model_has_only_notes(shared_data):
    table = pd.read_csv(shared_data / "telco_churn/Telco-Customer-Churn.csv", na_values=" ")
    table["Churn"] = (table["Churn"] == "Yes") * 1
    findings = review(open_study(*fit_with_holdout(table, "Churn", ["customerID"])))
    reported_findings = [
        finding for finding in findings if finding.severity not in ("passed", "skipped")
    ]
    assert len(reported_findings) <= 5
    assert {finding.severity for finding in reported_findings} == {"note"}
    lines = [line for slide in build_finding_slides(findings) for _, line in slide.facts]
    assert lines[: len(reported_findings)] == [finding.message for finding in reported_findings]
