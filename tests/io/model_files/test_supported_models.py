"""Each documented model is fitted, saved, opened on a CSV file, and checked for additivity."""

import re
import warnings
from functools import partial

import catboost
import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import PowerTransformer, StandardScaler

from explainers import attributions, open_study
from explainers.io.model_files.versions import get_installed_version
from tests.support import model_files, model_zoo
from tests.support.model_zoo import (
    CATBOOST_PARAMS,
    LIGHTGBM_PARAMS,
    MODEL_CASES,
    SMALL_ENSEMBLE_PARAMS,
    XGBOOST_PARAMS,
    cast_job_to_category,
    impute_numeric_columns,
    keep_columns,
    make_calibrated_classifier,
    make_one_hot_pipeline,
    select_numeric_columns,
)
from tests.support.paths import PROJECT_ROOT

TABLE, TARGETS = model_zoo.make_mixed_table()
TABLE_ROW_PATTERN = re.compile(
    r"^\| (.+) \| (.+) \| (tree|linear|network|general) \| (.+) \|$", re.MULTILINE
)
DOCUMENTED_MODELS = TABLE_ROW_PATTERN.findall(
    (PROJECT_ROOT / "docs/files.md").read_text(encoding="utf-8")
)


def make_xgboost_forest():
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # deprecated in 3.5
        return xgb.XGBRFClassifier(**XGBOOST_PARAMS)


def make_forest():
    return ensemble.RandomForestClassifier(**SMALL_ENSEMBLE_PARAMS)


def make_transformed_regressor(**transform):
    return TransformedTargetRegressor(
        ensemble.GradientBoostingRegressor(**SMALL_ENSEMBLE_PARAMS), **transform
    )


ZOO_CASE_BY_NAME = {
    "XGBoost": "xgboost",
    "XGBoost, DART": "xgboost dart",
    "XGBoost, its own missing marker": "xgboost marker",
    "XGBoost, after a sparse encoder": "xgboost sparse",
    "LightGBM": "lightgbm",
    "LightGBM, DART": "lightgbm dart",
    "LightGBM, forest mode": "lightgbm forest",
    "LightGBM, linear leaves": "lightgbm linear leaves",
    "CatBoost, numbers and one-hot categories": "catboost",
    "CatBoost, three classes": "catboost lopsided classes",
    "CatBoost, category statistics": "catboost statistics",
    "Random forest, extra trees": "forest",
    "Gradient boosting": "boosting",
    "Histogram gradient boosting": "histogram",
    "Logistic regression": "logistic",
    "Trees in a grid search": "grid search",
    "Sigmoid calibration of one forest": "calibrated forest",
    "Sigmoid calibration of one XGBoost model": "calibrated xgboost",
    "Trees on log1p of the target": "log1p target",
    "SVM": "svm",
    "Nearest neighbours": "neighbours",
}
VOTERS = [("a", lgb.LGBMClassifier(**LIGHTGBM_PARAMS)), ("b", xgb.XGBClassifier(**XGBOOST_PARAMS))]
STACKED = [
    ("a", make_one_hot_pipeline(Ridge())),
    ("b", make_one_hot_pipeline(ensemble.ExtraTreesRegressor(**SMALL_ENSEMBLE_PARAMS))),
]
FROZEN = FrozenEstimator(make_forest().fit(select_numeric_columns(TABLE), TARGETS["binary"]))
MODELS = {name: MODEL_CASES[case][:3] for name, case in ZOO_CASE_BY_NAME.items()} | {
    "XGBoost, random forest": (
        make_xgboost_forest(),
        cast_job_to_category,
        "binary",
    ),
    "XGBoost, Tweedie": (
        xgb.XGBRegressor(objective="reg:tweedie", **XGBOOST_PARAMS),
        select_numeric_columns,
        "amount",
    ),
    "CatBoost, Poisson": (
        catboost.CatBoostRegressor(loss_function="Poisson", learning_rate=0.1, **CATBOOST_PARAMS),
        select_numeric_columns,
        "amount",
    ),
    "Trees in RFE": (RFE(make_forest(), n_features_to_select=2), impute_numeric_columns, "binary"),
    "Trees, frozen, with a tuned threshold": (
        TunedThresholdClassifierCV(FROZEN, cv=2, thresholds=5),
        select_numeric_columns,
        "binary",
    ),
    "Trees in an imblearn Pipeline": (
        make_sampling_pipeline(StandardScaler(), SMOTE(), make_forest()),
        impute_numeric_columns,
        "binary",
    ),
    "Sigmoid calibration, averaged over folds": (
        CalibratedClassifierCV(lgb.LGBMClassifier(**LIGHTGBM_PARAMS), cv=2),
        cast_job_to_category,
        "binary",
    ),
    "Isotonic calibration": (
        make_calibrated_classifier(make_one_hot_pipeline(make_forest()), "isotonic"),
        keep_columns,
        "binary",
    ),
    "Trees on a standardised target": (
        make_transformed_regressor(transformer=StandardScaler()),
        impute_numeric_columns,
        "amount",
    ),
    "Trees on the log of the target": (
        make_transformed_regressor(func=np.log, inverse_func=np.exp),
        impute_numeric_columns,
        "amount",
    ),
    "Trees on a power transform of the target": (
        make_transformed_regressor(transformer=PowerTransformer()),
        impute_numeric_columns,
        "amount",
    ),
    "Multi-layer perceptron": (
        make_one_hot_pipeline(MLPClassifier(4, tol=9, random_state=0)),
        keep_columns,
        "binary",
    ),
    "Voting": (ensemble.VotingClassifier(VOTERS, voting="soft"), cast_job_to_category, "binary"),
    "Stacking": (ensemble.StackingRegressor(STACKED, cv=2), keep_columns, "amount"),
    "Any model converted to ONNX": (LogisticRegression(), impute_numeric_columns, "binary"),
}
# The docs' table is for earlier releases; 1.10 calibrates the logit of `predict_proba`.
SCALES_FROM_SKLEARN_1_10 = {
    "Sigmoid calibration of one forest": "raw score",
    "Sigmoid calibration of one XGBoost model": "log-odds",
}
SAVERS = {
    "joblib": model_files.save_joblib,
    "pickle": model_files.save_pickle,
    "skops": model_files.save_skops,
    "JSON": model_files.make_native_saver("json"),
    "UBJ": model_files.make_native_saver("ubj"),
    "text": model_files.make_native_saver("txt"),
    "cbm": model_files.make_native_saver("cbm"),
    "MLflow folder": model_files.save_mlflow_directory,
    "MLflow zip": model_files.save_mlflow_zip,
    "ONNX": partial(model_files.save_onnx, rows=impute_numeric_columns(TABLE).to_numpy(np.float32)),
}


def test_docs_list_every_model_and_format():
    assert {row[0] for row in DOCUMENTED_MODELS} == set(MODELS)
    assert {row[1] for row in DOCUMENTED_MODELS} == set(SAVERS)


@pytest.mark.filterwarnings("ignore:.*booster=dart. is deprecated:UserWarning")  # XGBoost 3.5
@pytest.mark.parametrize(("name", "file_format", "backend", "scale"), DOCUMENTED_MODELS)
def test_documented_model_backend_and_additivity(name, file_format, backend, scale, tmp_path):
    model, prepare_table, target = MODELS[name]
    if get_installed_version("scikit-learn") >= (1, 10):
        scale = SCALES_FROM_SKLEARN_1_10.get(name, scale)
    table = prepare_table(TABLE)
    if name in ZOO_CASE_BY_NAME:
        model_zoo.fit_model_case(ZOO_CASE_BY_NAME[name])
    else:
        model.fit(table, TARGETS[target])
    column_step = 1 if file_format == "ONNX" else -1  # one tensor has no names to match
    table.iloc[:, ::column_step].to_csv(tmp_path / "table.csv", index=False)
    outcome = None if target == "amount" else 1

    study = open_study(
        SAVERS[file_format](model, tmp_path), tmp_path / "table.csv", outcome=outcome
    )
    result = attributions(study, [0, 1, 2])

    backend_by_method = {"tree": "tree", "linear": "linear", "integrated gradients": "network"}
    assert (backend_by_method.get(result.provenance.method, "general"), result.scale) == (
        backend,
        scale,
    )
    expected = model.predict(table) if outcome is None else model.predict_proba(table)[:, 1]
    np.testing.assert_allclose(study.predictions, expected, atol=5e-6)
    np.testing.assert_allclose(result.in_unit("prediction").output, expected[:3], atol=5e-6)
