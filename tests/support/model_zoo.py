"""Small fitted models of every supported kind, each with a reference function for its margin."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import sklearn
import xgboost as xgb
from packaging.version import Version
from scipy.special import logit
from sklearn import ensemble, linear_model, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier

ROW_COUNT = 160
CALIBRATES_LOGITS = Version(sklearn.__version__) >= Version("1.10")


def make_mixed_table(seed=0, rows=ROW_COUNT):
    """Return four columns of different kinds, and three targets with a three-way interaction."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": rng.normal(50, 15, rows).round(2),
            "visits": rng.integers(0, 6, rows),
            "ratio": np.where(rng.random(rows) < 0.15, np.nan, rng.normal(size=rows)),
            "job": rng.choice(["clerk", "nurse", "pilot", "baker", "smith"], rows),
        }
    )
    signal = (
        2.5 * ((table.income > 48) & (table.visits > 1) & table.job.isin(["nurse", "baker"]))
        + table.ratio.fillna(1.0)
        + 0.03 * table.income
        + rng.normal(0, 0.4, rows)
    )
    targets = {
        "binary": (signal > signal.median()).astype(int),
        "classes": pd.qcut(signal, 3, labels=False),
        "amount": np.exp(signal / 3),
    }
    return table, targets


def keep_columns(table):
    return table


def cast_job_to_category(table):
    return table.astype({"job": "category"})


def select_numeric_columns(table):
    return table.drop(columns="job")


def impute_numeric_columns(table):
    return select_numeric_columns(table).fillna(0.5)


def make_one_hot_pipeline(estimator, sparse=False, **options):
    numeric_pipeline = make_pipeline(
        SimpleImputer(add_indicator=True), preprocessing.StandardScaler()
    )
    columns = make_column_transformer(
        (preprocessing.OneHotEncoder(**options), ["job"]),
        (numeric_pipeline, ["income", "visits", "ratio"]),
        sparse_threshold=float(sparse),
    )
    return make_pipeline(columns, estimator)


def predict_probability(model, table):
    return model.predict_proba(table)[:, 1]


def predict_log_odds(model, table):
    return logit(predict_probability(model, table).astype(float))


def predict_value(model, table):
    return model.predict(table)


def predict_log_value(model, table):
    return np.log(model.predict(table).astype(float))


def predict_decision_score(model, table):
    scores = model.decision_function(table)
    return scores if scores.ndim == 1 else scores[:, 1]


def predict_xgboost_margin(model, table):
    margins = model.predict(table, output_margin=True)
    return margins if margins.ndim == 1 else margins[:, 1]


def predict_lightgbm_margin(model, table):
    margins = model.predict(table, raw_score=True)
    return margins if margins.ndim == 1 else margins[:, 1]


class ModelCase(NamedTuple):
    model: Any
    prepare_table: Callable
    target: str
    predict_margin: Callable
    method: str = "tree"
    tolerance: float = 1e-9


def predict_catboost_margin(model, table):
    margins = model.predict(table, prediction_type="RawFormulaVal")
    return margins if margins.ndim == 1 else margins[:, 1]


def predict_calibrated_forest_margin(model, table):
    if CALIBRATES_LOGITS:
        return predict_probability(model.calibrated_classifiers_[0].estimator, table)
    return predict_log_odds(model, table)


def predict_calibrated_xgboost_margin(model, table):
    if CALIBRATES_LOGITS:
        return predict_log_odds(model, table)
    return predict_xgboost_margin(model.calibrated_classifiers_[0].estimator, table)


def predict_log1p_value(model, table):
    return np.log1p(model.predict(table))


def make_calibrated_classifier(model, method="sigmoid"):
    return CalibratedClassifierCV(model, method=method, cv=2, ensemble=False)


def make_xgboost_case(model, prepare_table, target, predict_margin=predict_xgboost_margin):
    return ModelCase(model, prepare_table, target, predict_margin, tolerance=5e-6)


XGBOOST_PARAMS = {"n_estimators": 8, "max_depth": 4, "enable_categorical": True, "n_jobs": 1}
LIGHTGBM_PARAMS = {"n_estimators": 8, "min_child_samples": 4, "verbose": -1, "n_jobs": 1}
LIGHTGBM_PARAMS |= {"min_data_per_group": 4, "cat_smooth": 0, "cat_l2": 0, "max_cat_to_onehot": 1}
CATBOOST_PARAMS = {
    "iterations": 12,
    "depth": 4,
    "verbose": 0,
    "thread_count": 1,
    "allow_writing_files": False,
}
CATBOOST_ONE_HOT_PARAMS = {"cat_features": ("job",), "one_hot_max_size": 9, "random_strength": 0}
SMALL_ENSEMBLE_PARAMS = {"n_estimators": 6, "random_state": 0}
HIST_BOOSTING_PARAMS = {"max_iter": 8, "min_samples_leaf": 4}

MODEL_CASES = {
    "xgboost": make_xgboost_case(
        xgb.XGBClassifier(**XGBOOST_PARAMS), cast_job_to_category, "binary"
    ),
    "xgboost classes": make_xgboost_case(
        xgb.XGBClassifier(**XGBOOST_PARAMS), cast_job_to_category, "classes"
    ),
    "xgboost softmax": make_xgboost_case(
        xgb.XGBClassifier(objective="multi:softmax", **XGBOOST_PARAMS),
        select_numeric_columns,
        "classes",
    ),
    "xgboost softmax of two": make_xgboost_case(
        xgb.XGBClassifier(objective="multi:softprob", num_class=2, **XGBOOST_PARAMS),
        select_numeric_columns,
        "binary",
        lambda model, table: np.diff(model.predict(table, output_margin=True))[:, 0],
    ),
    "xgboost regression": make_xgboost_case(
        xgb.XGBRegressor(**XGBOOST_PARAMS), cast_job_to_category, "amount"
    ),
    "xgboost gamma": make_xgboost_case(
        xgb.XGBRegressor(objective="reg:gamma", **XGBOOST_PARAMS), select_numeric_columns, "amount"
    ),
    "xgboost dart": make_xgboost_case(
        xgb.XGBRegressor(booster="dart", rate_drop=0.4, **XGBOOST_PARAMS),
        select_numeric_columns,
        "amount",
    ),
    "xgboost pruned": make_xgboost_case(
        xgb.XGBRegressor(n_estimators=8, tree_method="exact", gamma=0.5),
        select_numeric_columns,
        "amount",
    ),
    "xgboost forest": make_xgboost_case(
        xgb.XGBRegressor(num_parallel_tree=3, **XGBOOST_PARAMS), select_numeric_columns, "amount"
    ),
    "xgboost marker": make_xgboost_case(
        xgb.XGBClassifier(missing=0, **XGBOOST_PARAMS), impute_numeric_columns, "binary"
    ),
    "xgboost one-hot": make_xgboost_case(
        make_one_hot_pipeline(xgb.XGBClassifier(**XGBOOST_PARAMS)), keep_columns, "binary"
    ),
    "xgboost sparse": make_xgboost_case(
        make_one_hot_pipeline(xgb.XGBClassifier(**XGBOOST_PARAMS), sparse=True),
        keep_columns,
        "binary",
    ),
    "lightgbm": ModelCase(
        lgb.LGBMClassifier(**LIGHTGBM_PARAMS),
        cast_job_to_category,
        "binary",
        predict_lightgbm_margin,
    ),
    "lightgbm classes": ModelCase(
        lgb.LGBMClassifier(**LIGHTGBM_PARAMS),
        cast_job_to_category,
        "classes",
        predict_lightgbm_margin,
    ),
    "lightgbm sigmoid": ModelCase(
        lgb.LGBMClassifier(sigmoid=2.0, **LIGHTGBM_PARAMS),
        select_numeric_columns,
        "binary",
        predict_log_odds,
    ),
    "lightgbm poisson": ModelCase(
        lgb.LGBMRegressor(objective="poisson", **LIGHTGBM_PARAMS),
        cast_job_to_category,
        "amount",
        predict_log_value,
    ),
    "lightgbm dart": ModelCase(
        lgb.LGBMRegressor(boosting_type="dart", **LIGHTGBM_PARAMS),
        select_numeric_columns,
        "amount",
        predict_value,
    ),
    "lightgbm forest": ModelCase(
        lgb.LGBMClassifier(boosting_type="rf", subsample=0.7, subsample_freq=1, **LIGHTGBM_PARAMS),
        cast_job_to_category,
        "binary",
        predict_log_odds,
    ),
    "lightgbm zero is missing": ModelCase(
        lgb.LGBMRegressor(zero_as_missing=True, **LIGHTGBM_PARAMS),
        select_numeric_columns,
        "amount",
        predict_value,
    ),
    "lightgbm linear leaves": ModelCase(
        lgb.LGBMRegressor(linear_tree=True, **LIGHTGBM_PARAMS),
        impute_numeric_columns,
        "amount",
        predict_value,
        "enumeration",
    ),
    "catboost": ModelCase(
        catboost.CatBoostClassifier(nan_mode="Max", **CATBOOST_ONE_HOT_PARAMS, **CATBOOST_PARAMS),
        keep_columns,
        "binary",
        predict_catboost_margin,
    ),
    "catboost lopsided classes": ModelCase(
        catboost.CatBoostClassifier(
            grow_policy="Lossguide", **CATBOOST_ONE_HOT_PARAMS, **CATBOOST_PARAMS
        ),
        keep_columns,
        "classes",
        predict_catboost_margin,
    ),
    "catboost statistics": ModelCase(
        catboost.CatBoostRegressor(cat_features=["job"], **CATBOOST_PARAMS),
        keep_columns,
        "amount",
        predict_value,
        "enumeration",
    ),
    "calibrated forest": ModelCase(
        make_calibrated_classifier(
            make_one_hot_pipeline(ensemble.RandomForestClassifier(**SMALL_ENSEMBLE_PARAMS))
        ),
        keep_columns,
        "binary",
        predict_calibrated_forest_margin,
    ),
    "calibrated xgboost": make_xgboost_case(
        make_calibrated_classifier(xgb.XGBClassifier(**XGBOOST_PARAMS)),
        cast_job_to_category,
        "binary",
        predict_calibrated_xgboost_margin,
    ),
    "log1p target": ModelCase(
        TransformedTargetRegressor(
            lgb.LGBMRegressor(**LIGHTGBM_PARAMS), func=np.log1p, inverse_func=np.expm1
        ),
        cast_job_to_category,
        "amount",
        predict_log1p_value,
    ),
    "tree": ModelCase(
        DecisionTreeClassifier(random_state=0),
        select_numeric_columns,
        "binary",
        predict_probability,
    ),
    "forest": ModelCase(
        make_one_hot_pipeline(ensemble.RandomForestClassifier(**SMALL_ENSEMBLE_PARAMS)),
        keep_columns,
        "binary",
        predict_probability,
    ),
    "forest classes": ModelCase(
        ensemble.RandomForestClassifier(**SMALL_ENSEMBLE_PARAMS),
        select_numeric_columns,
        "classes",
        predict_probability,
    ),
    "extra trees sparse": ModelCase(
        make_one_hot_pipeline(
            ensemble.ExtraTreesRegressor(**SMALL_ENSEMBLE_PARAMS), sparse=True, drop="first"
        ),
        keep_columns,
        "amount",
        predict_value,
    ),
    "boosting": ModelCase(
        make_one_hot_pipeline(
            ensemble.GradientBoostingClassifier(**SMALL_ENSEMBLE_PARAMS), max_categories=3
        ),
        keep_columns,
        "binary",
        predict_decision_score,
    ),
    "boosting exponential": ModelCase(
        ensemble.GradientBoostingClassifier(loss="exponential", **SMALL_ENSEMBLE_PARAMS),
        impute_numeric_columns,
        "binary",
        predict_log_odds,
    ),
    "boosting classes": ModelCase(
        ensemble.GradientBoostingClassifier(max_depth=5, **SMALL_ENSEMBLE_PARAMS),
        impute_numeric_columns,
        "classes",
        predict_decision_score,
    ),
    "boosting bins": ModelCase(
        make_pipeline(
            preprocessing.KBinsDiscretizer(3, strategy="uniform"),
            ensemble.GradientBoostingRegressor(**SMALL_ENSEMBLE_PARAMS),
        ),
        impute_numeric_columns,
        "amount",
        predict_value,
    ),
    "histogram": ModelCase(
        ensemble.HistGradientBoostingClassifier(**HIST_BOOSTING_PARAMS),
        cast_job_to_category,
        "binary",
        predict_decision_score,
    ),
    "histogram classes": ModelCase(
        ensemble.HistGradientBoostingClassifier(**HIST_BOOSTING_PARAMS),
        select_numeric_columns,
        "classes",
        predict_decision_score,
    ),
    "histogram poisson": ModelCase(
        ensemble.HistGradientBoostingRegressor(loss="poisson", **HIST_BOOSTING_PARAMS),
        cast_job_to_category,
        "amount",
        predict_log_value,
    ),
    "grid search": ModelCase(
        GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2, 4]}, cv=2),
        select_numeric_columns,
        "binary",
        predict_probability,
    ),
    "logistic": ModelCase(
        make_one_hot_pipeline(linear_model.LogisticRegression()),
        keep_columns,
        "binary",
        predict_decision_score,
        "linear",
    ),
    "logistic classes": ModelCase(
        make_one_hot_pipeline(linear_model.LogisticRegression(), sparse=True),
        keep_columns,
        "classes",
        predict_decision_score,
        "linear",
    ),
    "ridge splines": ModelCase(
        make_pipeline(preprocessing.SplineTransformer(), linear_model.Ridge()),
        impute_numeric_columns,
        "amount",
        predict_value,
        "linear",
    ),
    "gamma": ModelCase(
        make_one_hot_pipeline(linear_model.GammaRegressor()),
        keep_columns,
        "amount",
        predict_log_value,
        "linear",
    ),
    "polynomial": ModelCase(
        make_pipeline(preprocessing.PolynomialFeatures(), linear_model.LinearRegression()),
        impute_numeric_columns,
        "amount",
        predict_value,
        "enumeration",
    ),
    "pca": ModelCase(
        make_pipeline(PCA(2), ensemble.RandomForestClassifier(**SMALL_ENSEMBLE_PARAMS)),
        impute_numeric_columns,
        "binary",
        predict_probability,
        "enumeration",
    ),
    "svm": ModelCase(
        make_one_hot_pipeline(SVR()), keep_columns, "amount", predict_value, "enumeration"
    ),
    "decisions only": ModelCase(
        make_one_hot_pipeline(LinearSVC()), keep_columns, "binary", predict_value, "enumeration"
    ),
    "neighbours": ModelCase(
        KNeighborsClassifier(),
        impute_numeric_columns,
        "classes",
        predict_probability,
        "enumeration",
    ),
    "calibrated": ModelCase(
        CalibratedClassifierCV(make_one_hot_pipeline(linear_model.LogisticRegression()), cv=2),
        keep_columns,
        "binary",
        predict_probability,
        "enumeration",
    ),
    "transformed target": ModelCase(
        TransformedTargetRegressor(linear_model.Ridge(), func=np.log, inverse_func=np.exp),
        impute_numeric_columns,
        "amount",
        predict_log_value,
        "linear",
    ),
}


@cache
def fit_model_case(name):
    """Return the case called `name` with its model fitted, and its training table."""
    case = MODEL_CASES[name]
    table, targets = make_mixed_table()
    table = case.prepare_table(table)
    case.model.fit(table, targets[case.target])
    return case, table


def predict_with_library(case, table):
    """Return the library's probability of class 1, or its regression value."""
    function = predict_probability if hasattr(case.model, "predict_proba") else predict_value
    return function(case.model, table)


def get_case_outcome(case):
    return None if case.target == "amount" else 1
