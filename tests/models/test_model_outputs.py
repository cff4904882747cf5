"""A model's task comes from what it returns, and a classifier's outputs are probabilities."""

import copy
import logging

import catboost
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from scipy.special import expit, softmax
from sklearn import cluster, ensemble, linear_model, mixture, naive_bayes, neighbors, svm
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.covariance import EllipticEnvelope
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from explainers import InputError, open_study
from explainers.utils.compat.catboost import serialize_model
from explainers.utils.isolation.worker import WorkerError
from tests.support.model_outputs import AMOUNT, BINARY, NUMBERS, TABLE, TARGETS, assert_predictions
from tests.support.model_zoo import (
    CATBOOST_PARAMS,
    LIGHTGBM_PARAMS,
    XGBOOST_PARAMS,
)


def compute_logistic_gradients(y_true, margins):
    probabilities = expit(margins)
    return probabilities - y_true, probabilities * (1 - probabilities)


def compute_softmax_gradients(y_true, margins):
    probabilities = softmax(margins, axis=1)
    return probabilities - np.eye(3)[y_true.astype(int)], probabilities * (1 - probabilities)


class CatBoostLogLoss:
    def calc_ders_range(self, margins, targets, weights):
        gradients, hessians = compute_logistic_gradients(np.array(targets), np.array(margins))
        return list(zip(-gradients, -hessians, strict=True))


class ClassifierWrapper:
    """Has no `classes_`. `convert` is applied to the probabilities."""

    def __init__(self, estimator, convert=np.asarray):
        self.estimator = estimator
        self.convert = convert

    def predict(self, rows):
        return self.estimator.predict(rows)

    def predict_proba(self, rows):
        return self.convert(self.estimator.predict_proba(rows))


class FunctionModel:
    def __init__(self, predict):
        self.predict = predict


CLASSIFIERS = [
    linear_model.LogisticRegression(max_iter=500),
    LinearDiscriminantAnalysis(),
    naive_bayes.GaussianNB(),
    neighbors.KNeighborsClassifier(),
    ensemble.AdaBoostClassifier(n_estimators=4),
    ensemble.BaggingClassifier(n_estimators=3),
    ensemble.HistGradientBoostingClassifier(max_iter=3),
    lgb.LGBMClassifier(**LIGHTGBM_PARAMS),
    catboost.CatBoostClassifier(**CATBOOST_PARAMS),
]
LABEL_SETS = [["no", "yes"], [1, 2], [False, True], [-1, 1], ["c", "a", "b"], [7, 3, 5]]
CONVERSIONS = [
    np.asarray,
    pd.DataFrame,
    lambda probabilities: 100 * probabilities,
    lambda probabilities: np.log(probabilities + 1e-12),
]


@pytest.mark.parametrize("seed", range(2 * len(CLASSIFIERS)))
def test_classifier_outputs_match_predict_proba(seed):
    rng = np.random.default_rng(seed)
    labels = np.array(LABEL_SETS[rng.integers(len(LABEL_SETS))])
    target = labels[BINARY if len(labels) == 2 else TARGETS["classes"]]
    model = clone(CLASSIFIERS[seed % len(CLASSIFIERS)]).fit(NUMBERS, target)

    for candidate in (model, ClassifierWrapper(model, CONVERSIONS[seed % len(CONVERSIONS)])):
        study = open_study(candidate, NUMBERS)
        outputs = study.model.predict(NUMBERS)
        assert study.model.classes == tuple(model.classes_)
        assert ((outputs >= 0) & (outputs <= 1)).all()
        np.testing.assert_allclose(outputs, model.predict_proba(NUMBERS), atol=1e-9)


@pytest.mark.parametrize(
    ("objective", "target"),
    [(compute_logistic_gradients, "binary"), (compute_softmax_gradients, "classes")],
)
def test_lightgbm_custom_objective_gives_probabilities(objective, target):
    metric = "auc" if target == "binary" else "multi_logloss"
    model = lgb.LGBMClassifier(
        objective=objective, metric=metric, learning_rate=0.5, **LIGHTGBM_PARAMS
    )
    margins = model.fit(NUMBERS, TARGETS[target]).predict(NUMBERS, raw_score=True)
    expected = expit(margins) if target == "binary" else softmax(margins, axis=1)[:, 1]
    for candidate in (model, model.booster_):
        assert_predictions(open_study(candidate, NUMBERS, outcome=1), expected, "tree")


@pytest.mark.filterwarnings("ignore:Failed to optimize")
def test_catboost_custom_loss_gives_probabilities():
    model = catboost.CatBoostClassifier(
        loss_function=CatBoostLogLoss(), eval_metric="AUC", **CATBOOST_PARAMS
    )
    model.fit(NUMBERS, BINARY)
    loaded = catboost.CatBoost().load_model(blob=serialize_model(model))
    for candidate in (model, loaded):
        assert_predictions(
            open_study(candidate, NUMBERS), model.predict_proba(NUMBERS)[:, 1], "tree"
        )


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBClassifier(objective="reg:squarederror", learning_rate=1, **XGBOOST_PARAMS),
        lgb.LGBMClassifier(objective="regression", learning_rate=1, **LIGHTGBM_PARAMS),
    ],
)
def test_least_squares_classifier_is_clipped(model):
    unclipped = model.fit(NUMBERS, BINARY).predict_proba(NUMBERS)[:, 1]
    assert unclipped.max() > 1
    assert_predictions(open_study(model, NUMBERS), unclipped.clip(0, 1), "enumeration")


def test_output_on_unknown_scale_is_refused():
    model = ClassifierWrapper(
        naive_bayes.GaussianNB().fit(NUMBERS, BINARY), lambda probabilities: 3 * probabilities
    )
    with pytest.raises(InputError, match="as a probability"):
        open_study(model, NUMBERS)


def test_wrapper_does_not_hide_mismatched_column_names():
    model = ClassifierWrapper(naive_bayes.GaussianNB().fit(NUMBERS, BINARY))
    with pytest.raises(InputError, match="feature names"):
        open_study(model, NUMBERS.iloc[:, ::-1])


def test_predict_proba_without_classes_skips_unscorable_rows():
    model = naive_bayes.GaussianNB().fit(NUMBERS, np.where(BINARY, "bad", "good"))
    table = TABLE.drop(columns="job")
    study = open_study(
        ClassifierWrapper(model, lambda probabilities: probabilities[:, 1]),
        table,
        outcome="bad",
        table={"leave_out_unscorable": True},
    )
    assert_predictions(study, model.predict_proba(table.dropna())[:, 0])


@pytest.mark.parametrize(
    ("predict", "classes", "has_probabilities"),
    [
        (lambda rows: np.where(rows.visits > 2, "yes", "no"), ("no", "yes"), False),
        (lambda rows: rows.visits > 2, (False, True), False),
        (lambda rows: softmax(rows.to_numpy() / 50, axis=1), (0, 1, 2), True),
        (lambda rows: rows.visits, (), True),
        (lambda rows: rows[:, 0] / 100, (), True),
    ],
)
def test_task_is_inferred_from_predict(predict, classes, has_probabilities):
    model = open_study(FunctionModel(predict), NUMBERS).model
    assert (model.classes, model.has_predict_proba) == (classes, has_probabilities)


@pytest.mark.parametrize(
    ("model_class", "options", "target"),
    [
        (sm.Logit, {}, BINARY),
        (sm.Probit, {}, BINARY),
        (sm.GLM, {"family": sm.families.Binomial()}, BINARY),
        (sm.OLS, {}, AMOUNT),
        (sm.NegativeBinomial, {}, (AMOUNT**2).round()),
    ],
)
@pytest.mark.parametrize("prepend", [True, False])
def test_statsmodels_columns_match_exog_names(model_class, options, target, prepend):
    exog = sm.add_constant(NUMBERS, prepend=prepend)
    result = model_class(target, exog, **options).fit(disp=0, maxiter=200)
    study = open_study(result, NUMBERS.assign(paid=target).iloc[:, ::-1], target="paid")
    assert study.model.classes == ((0, 1) if target is BINARY else ())
    assert_predictions(study, result.predict(exog), "linear")


def test_statsmodels_fitted_on_arrays():
    exog = sm.add_constant(NUMBERS.to_numpy())
    result = sm.MNLogit(TARGETS["classes"].to_numpy(), exog).fit(disp=0)
    assert_predictions(open_study(result, NUMBERS, outcome=2), result.predict(exog)[:, 2])


def test_statsmodels_formula_with_text_target():
    table = TABLE.assign(status=np.where(BINARY, "bad", "good"), log=1)
    formula = "status ~ np.log(income) + C(job, Treatment(reference='nurse')) + Q('visits')"
    result = smf.glm(formula, table, family=sm.families.Binomial()).fit()
    study = open_study(result, table, outcome="bad")
    assert set(study.features) == {"income", "job", "visits"}
    assert_predictions(study, result.predict(table))


def add_ratio(values):
    return np.column_stack([values, values[:, 1] / values[:, 0]])


class RatioAdder(TransformerMixin, BaseEstimator):
    def fit(self, values, target=None):
        return self

    def transform(self, values):
        return add_ratio(values)


@pytest.mark.parametrize(
    ("step", "table"),
    [
        (FunctionTransformer(add_ratio), NUMBERS),
        (RatioAdder(), NUMBERS),
        (
            make_column_transformer(
                (FunctionTransformer(add_ratio), [0, 1]), (OneHotEncoder(), [3])
            ),
            NUMBERS.assign(job=TABLE.job),
        ),
    ],
)
def test_pipeline_fitted_on_array_indexes_by_position(step, table):
    model = make_pipeline(step, StandardScaler(), linear_model.LogisticRegression())
    expected = model.fit(table.to_numpy(), BINARY).predict_proba(table.to_numpy())[:, 1]
    assert_predictions(open_study(model, table.assign(target=BINARY)), expected)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (ensemble.IsolationForest(n_estimators=5, random_state=0), "tree"),
        (ensemble.IsolationForest(n_estimators=5, max_features=2, contamination=0.1), "tree"),
        (svm.OneClassSVM(nu=0.2), None),
        (linear_model.SGDOneClassSVM(random_state=0), None),
        (EllipticEnvelope(random_state=0), None),
        (neighbors.LocalOutlierFactor(novelty=True), None),
    ],
)
def test_outlier_detector_explains_anomaly_score(model, method):
    rows = NUMBERS.to_numpy()
    study = open_study(model.fit(rows), NUMBERS)
    assert_predictions(study, -model.score_samples(rows), method)
    np.testing.assert_array_equal(study.predictions > study.cutoff, model.predict(rows) == -1)


@pytest.mark.parametrize("kind", [mixture.GaussianMixture, mixture.BayesianGaussianMixture])
def test_mixture_explains_cluster_probability(kind):
    model = kind(n_components=3, max_iter=500, random_state=0).fit(NUMBERS)
    assert_predictions(open_study(model, NUMBERS, outcome=2), model.predict_proba(NUMBERS)[:, 2])


@pytest.mark.parametrize("model", [cluster.KMeans(3, random_state=0), cluster.Birch(n_clusters=3)])
def test_clustering_explains_membership(model):
    study = open_study(model.fit(NUMBERS), NUMBERS, outcome=1)
    assert study.model.classes == (0, 1, 2)
    np.testing.assert_array_equal(study.predictions, model.predict(NUMBERS) == 1)


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError("disk full"),
        RuntimeError("can't start new thread"),
        xgb.core.XGBoostError("std::bad_alloc"),
        WorkerError("The worker ended."),
    ],
)
@pytest.mark.parametrize("failing_call", [1, 2])  # scoring the table, then selecting the backend
def test_transient_failure_propagates_and_is_not_cached(error, failing_call, monkeypatch):
    model = linear_model.Ridge().fit(NUMBERS, AMOUNT)
    model.cache_key = (repr(error), failing_call)
    predict = linear_model.Ridge.predict
    calls = []

    def fail_once(self, rows):
        calls.append(len(rows))
        if len(calls) == failing_call:
            raise copy.copy(error)
        return predict(self, rows)

    monkeypatch.setattr(linear_model.Ridge, "predict", fail_once)
    with pytest.raises(type(error)):
        open_study(model, NUMBERS)
    assert_predictions(open_study(model, NUMBERS), predict(model, NUMBERS), "linear")


def test_fallback_to_model_agnostic_backend_is_logged(caplog):
    model = lgb.LGBMRegressor(linear_tree=True, random_state=71, **LIGHTGBM_PARAMS).fit(
        NUMBERS, AMOUNT
    )
    with caplog.at_level(logging.INFO, "explainers"):
        open_study(model, NUMBERS)
    assert any("linear models" in message for message in caplog.messages)
