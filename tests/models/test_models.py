"""Native categories, early stopping, decision thresholds and inferred model inputs."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier

from explainers import InputError, attributions, open_study
from explainers.models.factory import wrap_model
from tests.support.model_zoo import (
    CATBOOST_PARAMS,
    LIGHTGBM_PARAMS,
    MODEL_CASES,
    XGBOOST_PARAMS,
    cast_job_to_category,
    fit_model_case,
    make_mixed_table,
    make_one_hot_pipeline,
)

TABLE, TARGETS = make_mixed_table()
NUMBERS = TABLE[["income", "visits"]]
LABELS = (NUMBERS.median() < NUMBERS) * 1  # multilabel: a row may have both labels


def assert_tree_backend_output(model, table, expected):
    result = attributions(open_study(model, table)).in_unit("prediction")
    assert result.provenance.method == "tree"
    np.testing.assert_allclose(result.output, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "histogram"])
def test_native_categories_keep_training_codes_if_one_is_absent(name):
    case, training = fit_model_case(name)
    mask = training.job != "baker"
    assert_tree_backend_output(
        case.model, TABLE[mask], case.model.predict_proba(training[mask])[:, 1]
    )


def test_unseen_category_follows_library_behavior():
    table = TABLE.assign(job=TABLE.job.replace("pilot", "diver"))
    lightgbm = fit_model_case("lightgbm")[0].model
    assert_tree_backend_output(
        lightgbm, table, lightgbm.predict_proba(cast_job_to_category(table))[:, 1]
    )
    with pytest.raises(InputError, match="diver"):
        open_study(fit_model_case("xgboost")[0].model, table)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "histogram", "catboost"])
def test_native_categories_with_integer_values(name):
    codes = TABLE.job.map({"clerk": 30, "nurse": 5, "pilot": 12, "baker": 7, "smith": 100})
    table = TABLE.assign(job=codes)
    model = clone(MODEL_CASES[name].model).fit(cast_job_to_category(table), TARGETS["binary"])
    mask = table.job != 5
    assert_tree_backend_output(
        model, table[mask], model.predict_proba(cast_job_to_category(table)[mask])[:, 1]
    )


def test_xgboost_non_ascii_categories():
    table = TABLE.assign(
        job=TABLE.job.map(
            dict(
                zip(sorted(set(TABLE.job)), ["北京", "上海市", "广州", "深圳", "café"], strict=True)
            )
        )
    )
    model = xgb.XGBClassifier(**XGBOOST_PARAMS).fit(cast_job_to_category(table), TARGETS["binary"])
    assert_tree_backend_output(model, table, model.predict_proba(cast_job_to_category(table))[:, 1])


def test_lightgbm_ordered_categories():
    training = TABLE.assign(job=pd.Categorical(TABLE.job, TABLE.job.unique(), ordered=True))
    model = lgb.LGBMClassifier(**LIGHTGBM_PARAMS).fit(training, TARGETS["binary"])
    assert_tree_backend_output(model, TABLE, model.predict_proba(training)[:, 1])


def test_xgboost_file_uses_best_iteration(tmp_path):
    model = xgb.XGBClassifier(early_stopping_rounds=5, learning_rate=1)
    labels = TARGETS["binary"]
    model.fit(NUMBERS[:99], labels[:99], eval_set=[(NUMBERS[99:], labels[99:])], verbose=False)
    model.save_model(tmp_path / "model.ubj")

    assert_tree_backend_output(tmp_path / "model.ubj", NUMBERS, model.predict_proba(NUMBERS)[:, 1])
    assert any("best round" in note for note in open_study(model, NUMBERS).notes)


@pytest.mark.parametrize("name", ["lg_dart_breast_cancer", "genlin_fmtp_poisson_Frequency"])
def test_lightgbm_files_match_recorded_predictions(name, shared_data):
    directory = shared_data / "model_lightgbm_leaves"
    table = directory / ("breast_cancer_test.tsv" if "dart" in name else f"{name}_features.tsv")

    result = attributions(open_study(directory / f"{name}.model", table)).in_unit("prediction")

    assert result.provenance.method == "tree"
    recorded = np.loadtxt(directory / f"{name}_true_predictions.txt")
    np.testing.assert_allclose(result.output, recorded, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(2, random_state=0),
        FixedThresholdClassifier(RandomForestClassifier(4, random_state=0), threshold=0.25),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.3, pos_label=0),
        FixedThresholdClassifier(
            LogisticRegression(), threshold=0.7, response_method="decision_function"
        ),
        TunedThresholdClassifierCV(LogisticRegression(), scoring="f1", cv=2),
    ],
)
@pytest.mark.parametrize("outcome", [0, 1])
def test_decision_threshold_matches_predict_including_ties(model, outcome):
    study = open_study(model.fit(NUMBERS, TARGETS["binary"]), NUMBERS, outcome=outcome)
    is_outcome = study.decision_rule.get_outcome_mask()
    np.testing.assert_array_equal(is_outcome, model.predict(NUMBERS) == outcome)


def test_wrap_model_infers_pipeline_inputs():
    model = make_one_hot_pipeline(LogisticRegression()).fit(TABLE.assign(id=1), TARGETS["binary"])

    wrapped = wrap_model(model)

    kinds = {column.name: column.kind for column in wrapped.inputs}
    assert kinds == {"income": "number", "visits": "number", "ratio": "number", "job": "category"}
    assert set(wrapped.inputs[3].categories) == set(TABLE.job)
    assert [wrapped.training_inputs[index].name for index in wrapped.dropped_indices] == ["id"]


def test_open_study_is_unaffected_by_later_refit():
    model = LinearRegression().fit(NUMBERS, TARGETS["amount"])
    study = open_study(model, NUMBERS)
    original_predictions = model.predict(NUMBERS)

    model.fit(NUMBERS, -TARGETS["amount"])

    np.testing.assert_allclose(study.predict(NUMBERS), original_predictions)
    np.testing.assert_allclose(
        attributions(open_study(model, NUMBERS)).output, -original_predictions
    )


@pytest.mark.parametrize(
    "model",
    [
        lgb.LGBMClassifier(objective="multiclass", num_class=2, **LIGHTGBM_PARAMS),
        CatBoostClassifier(loss_function="MultiClass", **CATBOOST_PARAMS),
        lgb.LGBMClassifier(objective="multiclassova", num_class=2, **LIGHTGBM_PARAMS),
    ],
)
def test_multiclass_objective_on_two_classes_is_additive(model):
    probabilities = model.fit(NUMBERS, TARGETS["binary"]).predict_proba(NUMBERS)
    for outcome in (0, 1):
        result = attributions(open_study(model, NUMBERS, outcome=outcome), [0, 1])
        np.testing.assert_allclose(result.in_unit("prediction").output, probabilities[:2, outcome])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "not been fitted"),
        (make_one_hot_pipeline(xgb.XGBClassifier()), "not been fitted"),
        ({"a": 1}, "not a model"),
        (LinearRegression().fit(NUMBERS, NUMBERS), "^The model has 2 outputs"),
        (RandomForestClassifier(1).fit(NUMBERS, LABELS), "2 outputs"),
        (OneVsRestClassifier(LogisticRegression()).fit(NUMBERS, LABELS), "2 outputs"),
        (RidgeClassifier().fit(NUMBERS, LABELS), "2 outputs"),
        (xgb.XGBClassifier(**XGBOOST_PARAMS).fit(NUMBERS, LABELS), "2 outputs"),
        (
            CatBoostClassifier(loss_function="MultiLogloss", **CATBOOST_PARAMS).fit(
                NUMBERS, LABELS
            ),
            "2 outputs",
        ),
    ],
)
def test_open_study_rejects_unsupported_model(model, message):
    with pytest.raises(InputError, match=message):
        open_study(model, TABLE)
