"""Inference of the target column and its label encoding, including under a wrong model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

from explainers import open_study
from explainers.analysis.audit.registry import run_check

RNG = np.random.default_rng(0)
ROW_COUNT = 400
X = pd.DataFrame(RNG.normal([45, 50, 0.5], [12, 9, 0.2], (ROW_COUNT, 3)), columns=list("abc"))
SCALED = pd.DataFrame(StandardScaler().fit_transform(X), columns=X.columns)
MARGIN = SCALED @ [1, -1, 0.8] - 0.7
Y = (MARGIN + RNG.logistic(size=ROW_COUNT) > 0).astype(int)
AMOUNT = (100 + 20 * MARGIN + RNG.normal(0, 8, ROW_COUNT)).round(1)
RANDOM_LABELS = RNG.integers(0, 2, ROW_COUNT)
MODEL = LogisticRegression().fit(X, Y)
SWAPPED_MODEL = LogisticRegression().fit(X, 1 - Y)

TARGET_NAMES = ["defaulted", "Churn", "is_fraud", "y_true", "是否违约", "Kreditausfall", "q17"]
OUTPUT_NAMES = ["flag", "target", "label", "defaulted", "结果", "y_pred"]
LABEL_PAIRS = [
    (0, 1),
    (False, True),
    (-1, 1),
    ("No", "Yes"),
    ("N", "Y"),
    ("否", "是"),
    ("nein", "ja"),
    ("non", "oui"),
    ("current", "default"),
    ("benign", "malignant"),
]


def run_fit_check(study):
    (finding,) = run_check("fit", study)
    return finding


@pytest.mark.parametrize("labels", LABEL_PAIRS, ids=str)
def test_infer_target_swapped_labels_are_severe(labels):
    for name in TARGET_NAMES:
        table = X.assign(
            **{"coin": RANDOM_LABELS, name: np.array(labels)[Y], "sex": 1 - RANDOM_LABELS}
        )
        for model, severity in ((SWAPPED_MODEL, "severe"), (MODEL, "passed")):
            study = open_study(model, table)
            assert study.target == name
            np.testing.assert_array_equal(study.y_true, Y)
            assert run_fit_check(study).severity == severity


@pytest.mark.parametrize(("model", "severity"), [(MODEL, "note"), (SWAPPED_MODEL, "warning")])
def test_check_fit_pairing_without_convention_never_passes(model, severity):
    finding = run_fit_check(open_study(model, X.assign(risk=np.where(Y, "bad", "good"))))
    assert finding.severity == severity
    assert "swapped labels" in finding.message


def test_check_fit_two_of_three_classes_swapped():
    classes = np.digitize(MARGIN, np.quantile(MARGIN, [0.6, 0.8]))
    model = LogisticRegression(max_iter=500).fit(X, np.array([0, 2, 1])[classes])
    finding = run_fit_check(open_study(model, X.assign(grade=classes)))
    assert finding.severity == "severe"
    assert "swapped" in finding.message


@pytest.mark.parametrize("name", TARGET_NAMES)
def test_infer_target_missing_scaler_is_severe(name):
    for model, target in ((LogisticRegression(), Y), (LinearRegression(), AMOUNT)):
        study = open_study(
            model.fit(SCALED, target),
            X.assign(**{"coin": RANDOM_LABELS, name: target}),
            table={"check_inputs": False},
        )
        assert study.target == name
        assert run_fit_check(study).severity == "severe"


@pytest.mark.parametrize("name", OUTPUT_NAMES)
@pytest.mark.parametrize("model", [MODEL, DecisionTreeClassifier(max_depth=2).fit(X, Y)])
def test_infer_target_rejects_saved_decisions(model, name):
    probabilities = model.predict_proba(X)[:, 1]
    for decisions in (
        model.predict(X),
        probabilities > 0.3,
        np.where(probabilities < 0.4, "Yes", "No"),
        np.where(probabilities > 0.5, "decline", "approve"),
    ):
        table = X.assign(**{name: decisions})
        assert open_study(model, table).target is None
        assert open_study(model, table.assign(q17=Y)).target == "q17"


@pytest.mark.parametrize("name", [*OUTPUT_NAMES, "price"])
def test_infer_target_rejects_saved_scores(name):
    model = LinearRegression().fit(X, AMOUNT)
    scores = model.predict(X)
    for values in (scores, scores.astype(np.float32), scores.round(), (scores / 10).round(2)):
        table = X.assign(**{name: values})
        assert open_study(model, table).target is None
        assert open_study(model, table.assign(q17=AMOUNT)).target == "q17"


@pytest.mark.parametrize("name", OUTPUT_NAMES)
def test_infer_target_rejects_saved_multiclass_decisions(name):
    classes = np.digitize(AMOUNT, [75, 100])
    model = LogisticRegression(max_iter=500).fit(X, classes)
    assert open_study(model, X.assign(**{name: model.predict(X)})).target is None


@pytest.mark.parametrize(
    ("model", "name", "target"),
    [
        (RandomForestClassifier(60, random_state=0), "defaulted", Y),
        (DecisionTreeClassifier(), "label", Y),
        (XGBClassifier(n_jobs=1), "Churn", Y),
        (RandomForestClassifier(60, random_state=0), "class", np.digitize(AMOUNT, [75, 100])),
        (DecisionTreeRegressor(), "price", AMOUNT),
    ],
)
def test_infer_target_perfect_fit_needs_a_name(model, name, target):
    model.fit(X, target)
    study = open_study(model, X.assign(**{name: target}))
    assert (study.target, run_fit_check(study).severity) == (name, "warning")
    assert run_fit_check(open_study(model, study.table, target=name)).severity == "passed"
    assert open_study(model, X.assign(q17=target)).target is None


def test_infer_target_perfect_fit_before_last_feature():
    table = X.assign(q17=Y)[["a", "q17", "b", "c"]]
    assert open_study(DecisionTreeClassifier().fit(X, Y), table).target == "q17"
    saved_decisions = table.assign(q17=MODEL.predict(X))
    assert open_study(MODEL, saved_decisions).target is None


def test_infer_target_overconfident_model_on_holdout():
    boosting = XGBClassifier(n_jobs=1).fit(X[:250], Y[:250])
    label_only_model = SVC().fit(X[:250], Y[:250])
    holdout = X[250:]
    assert open_study(boosting, holdout.assign(outcome=boosting.predict(holdout))).target is None
    for model in (boosting, label_only_model):
        table = holdout.assign(outcome=model.predict(holdout), q17=Y[250:])
        assert open_study(model, table).target == "q17"


def test_infer_target_ignores_predictable_protected_column():
    assert open_study(MODEL, X.assign(gender_M=Y)).target is None


def test_check_fit_warns_about_chosen_saved_output():
    finding = run_fit_check(open_study(MODEL, X.assign(flag=MODEL.predict(X)), target="flag"))
    assert finding.severity == "warning"
    assert "saved output" in finding.message
