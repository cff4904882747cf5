"""Less common ways to fit and save the supported libraries' models."""

import inspect
from types import SimpleNamespace

import catboost
import joblib
import lightgbm as lgb
import numpy as np
import onnx
import pandas as pd
import pytest
import xgboost as xgb
from onnx import helper, numpy_helper
from packaging.version import Version
from scipy.special import expit, softmax
from sklearn import ensemble, linear_model, svm, tree
from sklearn.calibration import CalibratedClassifierCV

from explainers import InputError, open_study
from explainers.io.sources import FileSource
from explainers.utils.compat.sklearn import get_calibrated_estimator, replace_calibrated_estimator
from tests.support import model_files
from tests.support.model_outputs import (
    AMOUNT,
    BINARY,
    NUMBERS,
    TABLE,
    TARGETS,
    TENSOR,
    assert_predictions,
)
from tests.support.model_zoo import (
    CATBOOST_PARAMS,
    LIGHTGBM_PARAMS,
    XGBOOST_PARAMS,
    cast_job_to_category,
)

JOBS = ["smith", "clerk", "pilot", "baker", "nurse"]


def make_csv(table):
    return FileSource("table.csv", table.to_csv(index=False).encode())


def fit_with_early_stopping(table, **options):
    model = xgb.XGBClassifier(early_stopping_rounds=3, learning_rate=1, n_jobs=1, **options)
    model.fit(table[:60], BINARY[:60], eval_set=[(table[60:], BINARY[60:])], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    return model


def test_xgboost_early_stopping_keeps_category_names():
    training = TABLE.assign(job=pd.Categorical(TABLE.job, JOBS))
    model = fit_with_early_stopping(training, enable_categorical=True)
    for table in (make_csv(TABLE), cast_job_to_category(TABLE)):
        assert_predictions(open_study(model, table), model.predict_proba(training)[:, 1], "tree")


@pytest.mark.filterwarnings("ignore:(?s).*gblinear. is deprecated")
def test_xgboost_linear_booster_with_early_stopping():
    scaled = (NUMBERS - NUMBERS.mean()) / NUMBERS.std()
    model = fit_with_early_stopping(scaled, booster="gblinear")
    study = open_study(model, scaled)
    assert_predictions(study, model.predict_proba(scaled)[:, 1])
    assert (study.model.adapter.get_native_importances() > 0).all()


def test_xgboost_vector_leaves_are_exact():
    model = xgb.XGBClassifier(multi_strategy="multi_output_tree", **XGBOOST_PARAMS)
    expected = model.fit(NUMBERS, TARGETS["classes"]).predict_proba(NUMBERS)[:, 2]
    assert_predictions(open_study(model, NUMBERS, outcome=2), expected, "tree")


@pytest.mark.skipif(Version(xgb.__version__) < Version("3.5"), reason="needs XGBoost 3.5")
@pytest.mark.parametrize(
    "options",
    [
        {"objective": "reg:expectileerror", "expectile_alpha": 0.8},
        {"objective": "reg:normal"},
        {"rate_drop": 0.4},
    ],
)
def test_xgboost_3_5_options_are_exact(options):
    model = xgb.XGBRegressor(**options, **XGBOOST_PARAMS).fit(cast_job_to_category(TABLE), AMOUNT)
    expected = model.predict(cast_job_to_category(TABLE)).reshape(len(TABLE), -1)[:, 0]
    assert_predictions(open_study(model, TABLE), expected, "tree")


def test_catboost_sum_models():
    members = [
        catboost.CatBoostClassifier(random_seed=seed, **CATBOOST_PARAMS).fit(NUMBERS, BINARY)
        for seed in (0, 1)
    ]
    model = catboost.sum_models(members, [0.3, 0.7])
    study = open_study(model, NUMBERS)
    assert_predictions(study, model.predict(NUMBERS, prediction_type="Probability")[:, 1], "tree")
    assert not study.model.can_refit


@pytest.mark.parametrize("labels", [[0, 2, 3], [0, 3, 3]])
def test_catboost_classes_count_above_classes_seen(labels):
    model = catboost.CatBoostClassifier(
        loss_function="MultiClass", classes_count=5, **CATBOOST_PARAMS
    )
    expected = model.fit(NUMBERS, np.take(labels, TARGETS["classes"])).predict_proba(NUMBERS)[:, 3]
    assert_predictions(open_study(model, NUMBERS, outcome=3), expected, "tree")


def test_catboost_uncertainty_loss_explains_mean():
    model = catboost.CatBoostRegressor(loss_function="RMSEWithUncertainty", **CATBOOST_PARAMS)
    expected = model.fit(NUMBERS, AMOUNT).predict(NUMBERS)[:, 0]
    assert_predictions(open_study(model, NUMBERS), expected, "tree")


@pytest.mark.parametrize("method", ["sigmoid", "temperature"])
@pytest.mark.parametrize(
    ("member", "backend"),
    [
        (svm.LinearSVC(), None),
        (linear_model.LogisticRegression(), "linear"),
        (lgb.LGBMClassifier(**LIGHTGBM_PARAMS), "tree"),
        (xgb.XGBClassifier(**XGBOOST_PARAMS), "tree"),
    ],
)
def test_calibrated_adapter_matches_predict_proba(member, backend, method):
    model = CalibratedClassifierCV(member, method=method, cv=2, ensemble=False).fit(NUMBERS, BINARY)
    assert_predictions(open_study(model, NUMBERS), model.predict_proba(NUMBERS)[:, 1], backend)


@pytest.mark.parametrize("attribute", ["estimator", "base_estimator"])
def test_calibrated_estimator_under_either_attribute(attribute):
    fold = SimpleNamespace(**{attribute: "original"})
    assert vars(replace_calibrated_estimator(fold, "new")) == {attribute: "new"}
    assert get_calibrated_estimator(fold) == "original"


@pytest.mark.skipif(
    "categorical_features" not in inspect.signature(tree.DecisionTreeRegressor).parameters,
    reason="needs scikit-learn 1.10",
)
@pytest.mark.parametrize(
    "kind",
    [tree.DecisionTreeRegressor, ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # from a forest's `fit`
def test_sklearn_categorical_trees_are_exact(kind, tmp_path):
    training = TABLE.assign(job=TABLE.job.mask(TABLE.visits == 0)).iloc[:, [0, 3, 1, 2]]
    model = kind(categorical_features=["job"], max_depth=4, random_state=0).fit(training, AMOUNT)
    joblib.dump(model, tmp_path / "model.joblib")
    table = training.replace("pilot", "diver")
    study = open_study(tmp_path / "model.joblib", make_csv(table))
    assert_predictions(study, model.predict(table), "tree")


@pytest.mark.parametrize("seed", range(12))
def test_lightgbm_declared_and_undeclared_categories(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": TABLE.income,
            "visits": TABLE.visits % 5,
            "flag": TABLE.ratio.isna().astype(int),
            "job": pd.Categorical(TABLE.job, JOBS),
            "grade": pd.Categorical(np.take([3, 1, 2], TARGETS["classes"]), [2, 3, 1]),
        }
    )
    table = table[rng.permutation(table.columns)].drop(columns=["grade"][: seed % 2])
    discrete = table.columns.drop("income")
    declared = rng.choice(discrete, 2 - seed % 2, replace=False).tolist()
    model = lgb.LGBMRegressor(**LIGHTGBM_PARAMS).fit(table, AMOUNT, categorical_feature=declared)
    for data in (table, make_csv(table)):
        assert_predictions(open_study(model, data), model.predict(table), "tree")


def make_onnx_network(weights, activation, output_name="y"):
    nodes = [
        helper.make_node("MatMul", ["x", "weights"], ["scores"]),
        helper.make_node(activation, ["scores"], ["activated"]),
        helper.make_node("Identity", ["activated"], [output_name]),
    ]
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [None, len(weights)])],
        [helper.make_tensor_value_info(output_name, onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])


def make_weights(output_count):
    return np.random.default_rng(0).normal(0, 0.02, (3, output_count)).astype(np.float32)


@pytest.mark.parametrize(
    ("output_count", "activation", "output_name"),
    [
        (3, "Identity", "y"),
        (2, "Identity", "y"),
        (3, "LogSoftmax", "y"),
        (3, "Softmax", "y"),
        (1, "Sigmoid", "y"),
        (1, "Identity", "logits"),
    ],
)
def test_onnx_network_is_classifier(output_count, activation, output_name):
    weights = make_weights(output_count)
    margins = TENSOR @ weights
    expected = expit(margins[:, 0]) if output_count == 1 else softmax(margins, axis=1)[:, 1]
    study = open_study(make_onnx_network(weights, activation, output_name), NUMBERS, outcome=1)
    assert_predictions(study, expected)


def test_onnx_single_linear_output_is_regression():
    assert not open_study(make_onnx_network(make_weights(1), "Identity"), NUMBERS).model.classes


def test_onnx_several_targets_need_output(tmp_path):
    regression = model_files.save_onnx(linear_model.Ridge().fit(TENSOR, TENSOR), tmp_path, TENSOR)
    for model in (regression, make_onnx_network(make_weights(3), "Sigmoid")):
        with pytest.raises(InputError, match="3 outputs"):
            open_study(model, NUMBERS)


@pytest.mark.parametrize("options", [{"zipmap": "columns"}, {"raw_scores": True}])
@pytest.mark.parametrize("target", ["binary", "classes"])
@pytest.mark.parametrize(
    "model",
    [
        linear_model.LogisticRegression(max_iter=500),
        ensemble.GradientBoostingClassifier(n_estimators=3),
    ],
)
def test_onnx_converter_options_give_probabilities(model, target, options, tmp_path):
    model.fit(TENSOR, np.take(["a", "b", "c"], TARGETS[target]))
    converted = onnx.load(model_files.save_onnx(model, tmp_path, TENSOR, **options))
    study = open_study(converted, NUMBERS, outcome="b")
    np.testing.assert_allclose(study.predictions, model.predict_proba(TENSOR)[:, 1], atol=1e-5)


def save_mlflow_onnx(directory):
    directory.mkdir()
    model = make_onnx_network(make_weights(1), "Sigmoid")
    onnx.save_model(model, directory / "model.onnx", save_as_external_data=True, size_threshold=0)
    return model_files.make_mlflow_directory(directory, "onnx: {data: model.onnx}")


def test_mlflow_onnx_with_external_data(tmp_path):
    directory = save_mlflow_onnx(tmp_path / "run")
    for path in (directory, model_files.zip_directory(directory)):
        assert_predictions(open_study(path, NUMBERS), expit(TENSOR @ make_weights(1))[:, 0])


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("location", "../outside.data", "not inside"), ("length", "999", "damaged")],
)
def test_mlflow_onnx_with_invalid_external_data(key, value, message, tmp_path):
    directory = save_mlflow_onnx(tmp_path / "run")
    (tmp_path / "outside.data").write_bytes(bytes(12))
    model = onnx.load(directory / "model.onnx", load_external_data=False)
    next(item for item in model.graph.initializer[0].external_data if item.key == key).value = value
    (directory / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match=message):
        open_study(directory, NUMBERS)
