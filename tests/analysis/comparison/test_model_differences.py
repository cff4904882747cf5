import json

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

from explainers import InputError, compare, open_study
from explainers.analysis.comparison.decision_changes import (
    explain_decision_changes,
    find_decision_changes,
)
from explainers.analysis.comparison.loading import ComparisonInputs, load_comparison
from explainers.analysis.comparison.model_differences import compare_importances, compare_pdp
from explainers.cli import main
from explainers.presentation.theme import LIGHT_THEME

COLUMNS = ["a", "b", "<b>$c", "d"]
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 4)), columns=COLUMNS)
OLD_WEIGHTS = np.array([4, 3, 2, 0.5])
NEW_WEIGHTS = np.array([1, -3, 2, 5])


def fit_linear_model(weights, rows=ROWS):
    return LinearRegression().fit(rows, rows @ weights)


def fit_classifier(weights, labels):
    bins = pd.qcut(ROWS @ weights, len(labels), labels=False)
    return LogisticRegression().fit(ROWS, np.array(labels)[bins])


def load_model_pair(study, model):
    return load_comparison(study, ComparisonInputs(model)).apply_study_settings(study).models


def index_by_check(findings):
    return {finding.check: finding for finding in reversed(findings)}


@pytest.fixture(scope="module")
def study():
    return open_study(fit_linear_model(OLD_WEIGHTS), ROWS, cutoff=1.0)


def test_compare_importances_and_pdp_match_linear_weights(study):
    models = load_model_pair(study, fit_linear_model(NEW_WEIGHTS))
    result = compare_importances(models)
    mean_deviations = (ROWS - ROWS.mean()).abs().mean()
    np.testing.assert_allclose(
        result.importances.loc[COLUMNS].T,
        [mean_deviations * OLD_WEIGHTS, mean_deviations * abs(NEW_WEIGHTS)],
    )
    assert (result.get_top_features("before"), result.get_top_features("after")) == (
        COLUMNS[:3],
        ["d", "b", "<b>$c"],
    )
    curves = compare_pdp(models, "b")
    expected = [
        fit_linear_model(NEW_WEIGHTS).predict(ROWS.assign(b=point)).mean() for point in curves.grid
    ]
    np.testing.assert_allclose(curves.after, expected)
    assert curves.correlation == pytest.approx(-1)


def test_explain_decision_changes_picks_largest_move_toward_decision(study):
    models = load_model_pair(study, fit_linear_model(NEW_WEIGHTS))
    changes = find_decision_changes(models)
    is_above = ROWS @ NEW_WEIGHTS >= 1
    assert set(changes.row_indices) == set(np.flatnonzero((ROWS @ OLD_WEIGHTS >= 1) != is_above))
    deltas = (ROWS - ROWS.mean()) * (NEW_WEIGHTS - OLD_WEIGHTS)
    deltas["level"] = ROWS.mean() @ (NEW_WEIGHTS - OLD_WEIGHTS)
    for row_index, reason in explain_decision_changes(models, changes).iterrows():
        expected = (
            deltas.loc[row_index].idxmax()
            if is_above[row_index]
            else deltas.loc[row_index].idxmin()
        )
        assert (reason["column"] or "level") == expected
        assert reason["change"] == pytest.approx(deltas.loc[row_index, expected])


def test_compare_detects_planted_changes(study):
    findings = compare(study, fit_linear_model(NEW_WEIGHTS))
    findings_by_check = index_by_check(findings)
    assert findings[0].check == "decisions"
    assert (findings_by_check["decisions"].severity, findings_by_check["ranks"].severity) == (
        "severe",
        "warning",
    )
    assert (findings_by_check["curves"].severity, findings_by_check["curves"].columns) == (
        "warning",
        ("b",),
    )
    assert (
        "&lt;b&gt;&#36;c"
        in findings_by_check["ranks"].chart(LIGHT_THEME).figure.layout.yaxis.ticktext
    )
    assert findings_by_check["curves"].chart(LIGHT_THEME).title == "The effect of b is reversed"


def test_compare_intercept_change_names_no_feature(study):
    shifted_model = LinearRegression().fit(ROWS, ROWS @ OLD_WEIGHTS + 2)
    table = index_by_check(compare(study, shifted_model))["decisions"].table()
    assert set(table["Main reason"]) == {"The model's general level"}


def test_compare_identical_models_passes(study):
    assert {finding.severity for finding in compare(study, fit_linear_model(OLD_WEIGHTS))} == {
        "passed"
    }


def test_compare_other_is_earlier_reverses_direction(study):
    smaller_model = fit_linear_model(OLD_WEIGHTS[:3], ROWS[COLUMNS[:3]])
    assert index_by_check(compare(study, smaller_model))["columns_dropped"].columns == ("d",)
    assert index_by_check(compare(study, smaller_model, other_is_earlier=True))[
        "columns_added"
    ].columns == ("d",)


@pytest.mark.parametrize("labels", [["no", "yes"], ["low", "mid", "top"]])
def test_compare_decision_changes_match_predict(labels):
    old, new = fit_classifier(OLD_WEIGHTS, labels), fit_classifier(NEW_WEIGHTS, labels)
    table = index_by_check(compare(open_study(old, ROWS), new))["decisions"].table()
    rows = table.iloc[:, 0].astype(int)
    assert set(rows) == set(np.flatnonzero(old.predict(ROWS) != new.predict(ROWS)))
    assert list(table["Now"]) == list(new.predict(ROWS)[rows])


def test_compare_matches_classes_through_target():
    table = ROWS.assign(
        status=np.where((ROWS @ OLD_WEIGHTS).median() < ROWS @ OLD_WEIGHTS, "bad", "good")
    )
    study = open_study(fit_classifier(OLD_WEIGHTS, [0, 1]), table, target="status")
    findings_by_check = index_by_check(compare(study, fit_classifier(OLD_WEIGHTS, ["good", "bad"])))
    assert findings_by_check["decisions"].severity == "passed"


def test_compare_slow_model_is_marked_estimated():
    rows = ROWS[["a", "b"]]
    slow_model = KNeighborsRegressor(1).fit(rows[:8], rows["a"][:8])
    findings_by_check = index_by_check(
        compare(open_study(fit_linear_model(OLD_WEIGHTS[:2], rows), rows), slow_model)
    )
    assert "Estimated from 200" in findings_by_check["ranks"].chart(LIGHT_THEME).caption


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (None, "nothing to compare"),
        (fit_classifier(OLD_WEIGHTS, [0, 1]), "same target"),
        (fit_linear_model(OLD_WEIGHTS, ROWS.rename(columns={"a": "salary"})), "salary"),
    ],
)
def test_compare_rejects_incompatible_model(study, other, message):
    with pytest.raises(InputError, match=message):
        compare(study, other)


def test_compare_rejects_different_classes():
    with pytest.raises(InputError, match="no class"):
        compare(
            open_study(fit_classifier(OLD_WEIGHTS, ["x", "y", "z"]), ROWS),
            fit_classifier(OLD_WEIGHTS, ["w", "y", "z"]),
        )


@pytest.mark.parametrize(("other", "exit_code"), [("old", 0), ("new", 1), ("rows.csv", 2)])
def test_compare_command_exit_code(other, exit_code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("rows.csv", index=False)
    joblib.dump(fit_linear_model(OLD_WEIGHTS), "old")
    joblib.dump(fit_linear_model(NEW_WEIGHTS), "new")
    with pytest.raises(SystemExit) as exit_info:
        main(["compare", "old", "rows.csv", "--model", other, "--data", "rows.csv", "--json"])
    assert exit_info.value.code == exit_code
    if exit_code < 2:
        findings = json.loads(capsys.readouterr().out)
        assert {"shift", "decisions", "data_drift"} < {finding["check"] for finding in findings}
        assert list(findings[0]) == ["check", "severity", "columns", "message"]


def test_loaded_comparison_studies_exclude_base_study(study):
    other_model = fit_linear_model(NEW_WEIGHTS)
    loaded = load_comparison(study, ComparisonInputs(other_model))
    (other_study,) = loaded.studies
    np.testing.assert_allclose(other_study.predictions, other_model.predict(ROWS))
