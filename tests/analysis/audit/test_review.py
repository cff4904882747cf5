"""Protected columns, hold-out tables, the exit status and the language of a review."""

import json
import re

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from explainers import InputError, attributions, compare, effect, open_study, review, verify
from explainers.analysis.audit.registry import run_check
from explainers.analysis.audit.sensitive_features import list_protected_columns
from explainers.cli import main
from explainers.export.review_deck import review_deck
from explainers.presentation.theme import LIGHT_THEME
from tests.support.audit_factories import TRUE_WEIGHTS, make_credit_table, make_logistic_study

TABLE = make_credit_table(400)
X, Y = TABLE[list(TRUE_WEIGHTS)], TABLE["default"]
IS_WOMAN = (TABLE["sex"] == "f") * 1
CHINESE = re.compile("[\u4e00-\u9fff]")


@pytest.mark.parametrize(
    "name",
    ["gender", "gender_M", "Sex_female", "CODE_GENDER", "isFemale", "race_Black", "客户性别"],
)
def test_protected_columns_marked_add_to_recognized(name):
    columns = {name: IS_WOMAN, "job": TABLE["noise"] > 0, "race_time": X["debt"], "Essex": IS_WOMAN}
    table = TABLE.drop(columns="sex").assign(**columns)
    study = make_logistic_study(table=table, glossary={"job": {"protected": True}})
    assert list_protected_columns(study) == ["job", name]
    assert [finding.columns for finding in run_check("fairness", study)] == [("job",), (name,)]


def test_check_proxies_ignores_sibling_dummies():
    table = TABLE.drop(columns="sex").assign(gender_F=IS_WOMAN, gender_M=1 - IS_WOMAN)
    study = make_logistic_study(
        TRUE_WEIGHTS | {"gender_F": 0.3, "gender_M": -0.3}, table, glossary={}
    )
    assert [finding.severity for finding in run_check("proxies", study)] == ["passed"] * 2


def test_check_fairness_ratio_needs_favorable_side():
    arguments = TRUE_WEIGHTS | {"woman": 1}, TABLE.assign(woman=IS_WOMAN), -2.6
    (finding,) = run_check("fairness", make_logistic_study(*arguments, wording={}))
    assert finding.severity == "skipped"
    assert finding.metrics["lowest_rate"].value < 0.5 * finding.metrics["highest_rate"].value
    assert "ratio" not in finding.metrics
    chart = finding.chart(LIGHT_THEME)
    text = " ".join([finding.message, chart.title, chart.caption, *finding.table().columns])
    assert not re.search("ratio|of the highest|Wrongly", text)

    study = make_logistic_study(*arguments)
    (finding,) = run_check("fairness", study)
    rates = pd.Series(study.predictions < 0.5).groupby(IS_WOMAN).mean()
    assert finding.metrics["ratio"].value == pytest.approx(rates.min() / rates.max())


@pytest.mark.parametrize("seed", range(3))
def test_check_training_data_small_holdout_passes(seed):
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.uniform(-2, 2, (5150, 2)), columns=["a", "b"])
    y_true = (np.sin(3 * features).prod(axis=1) + rng.normal(0, 0.25, len(features)) > 0) * 1
    model = KNeighborsClassifier(25).fit(features[150:], y_true[150:])
    (finding,) = run_check("training_data", open_study(model, features.assign(y=y_true)[:150]))
    assert finding.metrics["baseline_lead"].value > 0.1
    assert finding.severity == "passed"


@pytest.mark.parametrize(
    ("y_train", "has_target", "settings", "exit_code", "severity"),
    [
        (Y, True, "{}", 0, "passed"),
        (1 - Y, True, "{}", 1, "severe"),
        (Y, False, "{}", 1, "warning"),
        (Y, False, "target: false", 0, "warning"),
    ],
    ids=["sound", "swapped", "no target", "target declined"],
)
def test_review_command_exit_code(
    tmp_path, capsys, y_train, has_target, settings, exit_code, severity
):
    model_path, table_path, settings_path = (
        tmp_path / file_name for file_name in ("m.joblib", "t.csv", "s.yaml")
    )
    joblib.dump(LogisticRegression().fit(X, y_train), model_path)
    (X.assign(defaulted=Y) if has_target else X).to_csv(table_path, index=False)
    settings_path.write_text(settings)
    with pytest.raises(SystemExit) as exit_info:
        main(
            ["review", str(model_path), str(table_path), f"--settings={settings_path}", "--metrics"]
        )
    findings = {finding["check"]: finding for finding in json.loads(capsys.readouterr().out)}
    assert (exit_info.value.code, findings["fit"]["severity"]) == (exit_code, severity)
    assert findings["identifiers"]["metrics"]["share"]["limits"]["severe"] == 0.05


def test_findings_evidence_uses_study_language():
    study = make_logistic_study(table=TABLE, language="zh")
    other_model = LogisticRegression().fit(X, 1 - Y)
    findings = [*review(study), *compare(study, other_model, make_credit_table(300, seed=1))]
    assert all(finding.metrics for finding in findings)
    for finding in findings:
        if finding.table:
            assert CHINESE.search(" ".join(finding.table().columns))
        if finding.chart:
            assert CHINESE.search(finding.chart(LIGHT_THEME).title)


def test_review_deck_uses_study_language():
    deck = review_deck(make_logistic_study(table=TABLE[:100], language="zh"))
    assert all(CHINESE.search(slide.title) for slide in deck.slides)


def test_public_functions_use_study_language():
    features = X[["debt", "income"]][:30]
    model = KNeighborsRegressor(2).fit(features, Y[:30])
    for language in ("en", "zh", "en"):  # the later studies read the first one's cached results
        study = open_study(model, features, language=language)
        result = attributions(study, [0])
        texts = [
            explanation.provenance.why_general
            for explanation in (result, result.in_unit("prediction"), effect(study, "debt"))
        ]
        for function, arguments in (
            (study.predict, [features[["debt"]]]),
            (result.in_unit, ["score"]),
            (verify, [{}, study]),
        ):
            with pytest.raises(InputError) as error_info:
                function(*arguments)
            texts.append(str(error_info.value))
        assert {bool(CHINESE.search(text)) for text in texts} == {language == "zh"}
