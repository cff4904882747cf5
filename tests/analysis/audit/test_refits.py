"""Refitting uses the model's hyperparameters, so on the training rows it reproduces the model."""

import lightgbm
import numpy as np
import pytest
from catboost import CatBoostClassifier
from sklearn.ensemble import VotingClassifier
from xgboost import XGBClassifier

from explainers.analysis.audit.checks.refits import check_refits
from tests.support.audit_factories import make_audit_study, make_credit_table

TABLE = make_credit_table(300).astype({"sex": "category"})
X = TABLE[["debt", "income", "sex"]]
Y = TABLE["default"]
EVAL_SET = [(X, 1 - Y)]  # inverted labels, so early stopping is immediate
TREE_PARAMS = {"n_estimators": 6, "max_depth": 2}


def make_xgboost(**options):
    return XGBClassifier(enable_categorical=True, n_jobs=1, **TREE_PARAMS, **options)


def make_lightgbm(**options):
    return lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, **TREE_PARAMS, **options)


def make_catboost(**options):
    return CatBoostClassifier(cat_features=["sex"], thread_count=1, **TREE_PARAMS, **options)


def save_native_model(model, name):
    model.save_model(name)
    return name


MODELS = {
    "XGBoost, stopped early": lambda: make_xgboost(early_stopping_rounds=2).fit(
        X, Y, eval_set=EVAL_SET
    ),
    "LightGBM with class weights": lambda: make_lightgbm(class_weight={0: 1, 1: 3}).fit(X, Y),
    "LightGBM's file": lambda: save_native_model(
        make_lightgbm(learning_rate=0.4).fit(X, Y).booster_, "m.txt"
    ),
    "CatBoost, stopped early": lambda: make_catboost(
        use_best_model=True, early_stopping_rounds=2
    ).fit(X, Y, eval_set=EVAL_SET),
    "CatBoost's file": lambda: save_native_model(make_catboost().fit(X, Y), "m.cbm"),
    "a vote": lambda: VotingClassifier(
        [("x", make_xgboost()), ("l", make_lightgbm())], voting="soft"
    ).fit(X, Y),
}


@pytest.mark.parametrize("name", MODELS)
def test_refit_on_training_rows_reproduces_model_without_side_effects(
    name, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    study = make_audit_study(MODELS[name](), TABLE)
    (tmp_path / "clean").mkdir()
    monkeypatch.chdir(tmp_path / "clean")
    capsys.readouterr()

    refitted_model = study.model.refit(study.model_data.rows, Y.to_numpy())

    np.testing.assert_allclose(
        refitted_model.predict(study.model_data.rows)[:, 1], study.predictions, 1e-6
    )
    assert (capsys.readouterr().out, list((tmp_path / "clean").iterdir())) == ("", [])


def test_check_refits_skips_booster_but_not_wrapper():
    model = make_xgboost().fit(X, Y)
    assert [
        finding.severity for finding in check_refits(make_audit_study(model.get_booster(), TABLE))
    ] == ["skipped"]
    assert [finding.severity for finding in check_refits(make_audit_study(model, TABLE))] == [
        "passed"
    ]
