"""Ordinary models and tables on which explainers commonly return wrong results."""

import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder

from explainers import Goal, InputError, attributions, counterfactuals, effect, open_study, story
from tests.support.model_zoo import (
    LIGHTGBM_PARAMS,
    SMALL_ENSEMBLE_PARAMS,
    XGBOOST_PARAMS,
    fit_model_case,
    impute_numeric_columns,
    make_mixed_table,
    make_one_hot_pipeline,
)
from tests.support.oracles import compute_shapley_by_enumeration

TABLE, TARGETS = make_mixed_table()
NUMERIC_TABLE = impute_numeric_columns(TABLE)


@pytest.mark.parametrize(
    "model", [lgb.LGBMRegressor(**LIGHTGBM_PARAMS), xgb.XGBRegressor(**XGBOOST_PARAMS)], ids=type
)
def test_attributions_match_booster_columns_by_name(model):
    model.fit(NUMERIC_TABLE, TARGETS["amount"])
    booster = model.get_booster() if hasattr(model, "get_booster") else model.booster_

    study = open_study(booster, NUMERIC_TABLE.assign(spare=1.5).iloc[:, ::-1])

    np.testing.assert_allclose(attributions(study).output, model.predict(NUMERIC_TABLE), atol=1e-5)


def test_attributions_of_nested_pipelines_use_tree_backend():
    encoder, forest = make_one_hot_pipeline(RandomForestClassifier(**SMALL_ENSEMBLE_PARAMS))
    nested = make_pipeline(make_pipeline(encoder), make_pipeline(MaxAbsScaler(), forest))
    model = GridSearchCV(nested, {}, cv=2).fit(TABLE, TARGETS["binary"])

    result = attributions(open_study(model, TABLE), [3])

    expected, _ = compute_shapley_by_enumeration(
        lambda rows: model.predict_proba(rows)[:, 1], TABLE, 3
    )
    assert result.provenance.method == "tree"
    np.testing.assert_allclose(result.values.iloc[0], expected, atol=1e-9)


def test_attributions_of_deep_forest_on_sparse_data_are_exact():
    table = pd.DataFrame(
        {"shop": [f"s{index}" for index in range(200)] * 2, "till": np.arange(400) % 7}
    )
    model = make_pipeline(OneHotEncoder(), RandomForestRegressor(3, random_state=0))
    model.fit(table, 1.05 ** (np.arange(400) % 200) + table.till / 100)
    assert min(tree.get_depth() for tree in model[-1]) >= 90

    result = attributions(open_study(model, table), [3])

    expected, _ = compute_shapley_by_enumeration(model.predict, table, 3)
    np.testing.assert_allclose(result.values.iloc[0], expected, atol=1e-7)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "histogram", "catboost"])
def test_story_and_effect_name_native_categories(name):
    study = open_study(fit_model_case(name)[0].model, TABLE)
    row_index = int(attributions(study).values["job"].abs().argmax())
    assert TABLE.job[row_index] in " ".join(story(study, row_index).sentences)
    assert set(effect(study, "job").grid) == set(TABLE.job)


def test_open_study_selects_multiclass_outcome_by_name():
    labels = np.array(["poor", "fair", "good"])[TARGETS["classes"]]
    model = RandomForestClassifier(**SMALL_ENSEMBLE_PARAMS).fit(NUMERIC_TABLE, labels)

    study = open_study(model, NUMERIC_TABLE, outcome="poor")

    probabilities = model.predict_proba(NUMERIC_TABLE)[:, 2]
    np.testing.assert_allclose(attributions(study).output, probabilities, atol=1e-12)
    assert model.predict(NUMERIC_TABLE[:1])[0] in story(study, 0).sentences[0]


def test_effect_respects_best_iteration():
    model = xgb.XGBClassifier(early_stopping_rounds=5, learning_rate=1)
    labels = TARGETS["binary"]
    model.fit(
        NUMERIC_TABLE[:99], labels[:99], eval_set=[(NUMERIC_TABLE[99:], labels[99:])], verbose=False
    )

    curves = effect(open_study(model.get_booster(), NUMERIC_TABLE), "visits")

    means = [
        model.predict_proba(NUMERIC_TABLE.assign(visits=value))[:, 1].mean()
        for value in curves.grid
    ]
    np.testing.assert_allclose(curves.pdp, means, atol=1e-6)


def test_counterfactuals_respect_bounds_on_model_agnostic_backend():
    study = open_study(fit_model_case("svm")[0].model, TABLE)
    row_index = int(study.predictions.argmax())
    goal = Goal(at_most=float(np.median(study.predictions)))
    bounds = {"income": (40, 45), "ratio": (-0.5, 0), "visits": (1, 2)}

    result = counterfactuals(
        study, row_index, rules=[{"between": bounds, "frozen": ["job"]}], goal=goal
    )

    steps = [step for counterfactual in result.plans for step in counterfactual.steps]
    assert steps
    assert all(bounds[step.column][0] <= step.after <= bounds[step.column][1] for step in steps)


def test_open_study_rejects_unfitted_model(tmp_path):
    joblib.dump(make_one_hot_pipeline(LogisticRegression()), tmp_path / "model.joblib")
    with pytest.raises(InputError, match="not been fitted"):
        open_study(tmp_path / "model.joblib", TABLE)
