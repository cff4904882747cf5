"""CatBoost, ONNX, calibration and transformed targets."""

import sys

import catboost
import lightgbm as lgb
import numpy as np
import onnx
import pytest
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier, VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from explainers import Goal, InputError, attributions, counterfactuals, effect, open_study
from explainers.backends.scales import convert_prediction_to_unit
from explainers.io.sources import FileSource
from tests.support import model_files
from tests.support.model_outputs import AMOUNT, NUMBERS, TABLE, TARGETS, TENSOR
from tests.support.model_zoo import (
    CATBOOST_PARAMS,
    SMALL_ENSEMBLE_PARAMS,
    fit_model_case,
    select_numeric_columns,
)
from tests.support.oracles import compute_ice_by_loop

TEXT_LABELS = TARGETS["classes"].map({0: "low", 1: "middle", 2: "high"})


def compute_tree_backend_output(study):
    result = attributions(study).in_unit("prediction")
    assert result.provenance.method == "tree"
    return result.output


@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise"])
@pytest.mark.parametrize("nan_mode", ["Min", "Max"])
def test_catboost_with_scale_bias_and_unseen_missing_values(policy, nan_mode):
    model = catboost.CatBoostRegressor(grow_policy=policy, nan_mode=nan_mode, **CATBOOST_PARAMS)
    model.fit(select_numeric_columns(TABLE), AMOUNT).set_scale_and_bias(2.5, [100.0])
    table = select_numeric_columns(TABLE).assign(income=TABLE.income.mask(TABLE.visits == 2))
    np.testing.assert_allclose(
        compute_tree_backend_output(open_study(model, table)), model.predict(table)
    )


@pytest.mark.parametrize("one_hot_max_size", [9, 1])
@pytest.mark.parametrize("levels", [["01", "02", "10"], [" a", " b", " c"], ["1.0", "2.0", "nan"]])
def test_catboost_infers_category_text_form(levels, one_hot_max_size):
    table = NUMBERS.assign(kind=np.array(levels)[TARGETS["classes"]])
    model = catboost.CatBoostRegressor(
        cat_features=("kind",), one_hot_max_size=one_hot_max_size, **CATBOOST_PARAMS
    )
    for estimator in (model, VotingRegressor([("first", model), ("second", model)])):
        estimator.fit(table, AMOUNT)
        study = open_study(estimator, FileSource("table.csv", table.to_csv(index=False).encode()))
        np.testing.assert_allclose(study.predictions, estimator.predict(table))


def test_catboost_keeps_labels_and_cutoff_and_writes_no_file(tmp_path, monkeypatch):
    model = catboost.CatBoostClassifier(**CATBOOST_PARAMS).fit(
        NUMBERS, np.where(AMOUNT > 3, "bad", "good")
    )
    model.set_probability_threshold(0.7)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(catboost.CatBoost, "save_model", None)

    study = open_study(model, NUMBERS, outcome="bad")

    np.testing.assert_allclose(
        compute_tree_backend_output(study), model.predict_proba(NUMBERS)[:, 0]
    )
    assert (study.decision_rule.get_outcome_mask() == (model.predict(NUMBERS) == "bad")).all()
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="not been fitted"):
        open_study(catboost.CatBoostClassifier(), NUMBERS)


def test_early_stopping_note_for_lightgbm_and_catboost():
    training = (NUMBERS[:99], AMOUNT[:99])
    validation = (NUMBERS[99:], AMOUNT[99:])
    lightgbm_model = lgb.train(
        {"learning_rate": 1, "early_stopping_round": 3, "verbose": -1, "num_threads": 1},
        lgb.Dataset(*training),
        valid_sets=[lgb.Dataset(*validation)],
        keep_training_booster=True,
    )
    catboost_model = catboost.CatBoostRegressor(learning_rate=1, **CATBOOST_PARAMS).fit(
        *training, eval_set=validation
    )
    for model, rounds in (
        (lightgbm_model, lightgbm_model.best_iteration),
        (catboost_model, catboost_model.best_iteration_ + 1),
    ):
        study = open_study(model, NUMBERS)
        np.testing.assert_allclose(compute_tree_backend_output(study), model.predict(NUMBERS))
        assert any(f"best round, {rounds}." in note for note in study.notes)


def test_calibration_link_for_first_class():
    case, table = fit_model_case("calibrated xgboost")
    study = open_study(case.model, table, outcome=0)

    def predict_first_class(rows):
        return case.model.predict_proba(rows)[:, 0]

    np.testing.assert_allclose(
        compute_tree_backend_output(study), predict_first_class(table), atol=1e-6
    )
    curves = effect(study, "visits")
    np.testing.assert_allclose(
        curves.ice,
        compute_ice_by_loop(predict_first_class, table, "visits", curves.grid),
        atol=1e-6,
    )
    margin = convert_prediction_to_unit(study, study.predictions[0], "additive")
    assert margin == pytest.approx(attributions(study, [0]).output[0], abs=1e-4)
    recourse = counterfactuals(
        study, int(predict_first_class(table).argmax()), rules=[], goal=Goal(at_most=0.5)
    )
    assert recourse.proven
    assert recourse.plans[0].prediction <= 0.5


@pytest.mark.parametrize(
    ("transform", "inverse", "scale"),
    [
        (np.log10, lambda x: 10**x, "log"),
        (np.negative, np.negative, "prediction"),
        (np.reciprocal, np.reciprocal, "raw score"),
        (np.sqrt, np.square, "raw score"),
        (np.array, lambda x: x.clip(2.5), None),
    ],
)
def test_transformed_target_uses_tree_backend_if_strictly_monotonic(transform, inverse, scale):
    regressor = GradientBoostingRegressor(**SMALL_ENSEMBLE_PARAMS)
    model = TransformedTargetRegressor(
        regressor, func=transform, inverse_func=inverse, check_inverse=False
    )
    result = attributions(open_study(model.fit(NUMBERS, AMOUNT), NUMBERS), [0, 1, 2])

    assert (result.scale if result.provenance.method == "tree" else None) == scale
    np.testing.assert_allclose(result.in_unit("prediction").output, model.predict(NUMBERS[:3]))


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_with_named_columns_and_categories(zipmap, tmp_path):
    table = NUMBERS.astype({"income": "f4", "visits": "f4", "ratio": "f4"})
    table["job-kind"] = TABLE.job.replace("baker", "NA").astype(object)
    table["shift"] = np.where(TABLE.visits > 2, " day", " night").astype(object)
    steps = (OneHotEncoder(), ["job-kind", "shift"]), (StandardScaler(), list(NUMBERS))
    model = make_pipeline(make_column_transformer(*steps), LogisticRegression()).fit(
        table, TEXT_LABELS
    )
    source = FileSource("table.csv", table.iloc[:, ::-1].to_csv(index=False).encode())

    study = open_study(
        model_files.save_onnx(model, tmp_path, table, zipmap=zipmap), source, outcome="low"
    )

    expected = model.predict_proba(table)[:, list(model.classes_).index("low")]
    result = attributions(study, [0])
    np.testing.assert_allclose(study.predictions, expected, atol=1e-5)
    np.testing.assert_allclose(result.output, expected[:1], atol=1e-5)
    assert set(result.values) == set(table)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (RandomForestClassifier(**SMALL_ENSEMBLE_PARAMS), TEXT_LABELS == "low"),
        (MLPClassifier(3, max_iter=5), TEXT_LABELS),
        (LinearSVC(), TEXT_LABELS),
        (Ridge(), AMOUNT),
    ],
)
def test_onnx_with_one_tensor(model, target, tmp_path):
    options = {"zipmap": False} if hasattr(model, "predict_proba") else {}
    path = model_files.save_onnx(model.fit(TENSOR, target), tmp_path, TENSOR, **options)

    # The barely trained network is saturated, which the input check takes for a missing scaler.
    study = open_study(path, NUMBERS, table={"check_inputs": False})

    assert study.model.classes == tuple(getattr(model, "classes_", ()))
    if options:
        expected = model.predict_proba(TENSOR)[:, study.outcome_index]
    else:
        expected = (
            model.predict(TENSOR) == study.outcome if study.outcome else model.predict(TENSOR)
        )
    np.testing.assert_allclose(study.predictions, expected, atol=1e-4)


def test_onnx_rejects_external_data_and_custom_operators(tmp_path):
    path = model_files.save_onnx(Ridge().fit(TENSOR, AMOUNT), tmp_path, TENSOR)
    external = onnx.load(path)
    custom = onnx.load(path)
    weights = external.graph.initializer.add(name="w", data_location=onnx.TensorProto.EXTERNAL)
    weights.external_data.add(key="location", value="weights.bin")
    custom.graph.node[0].domain = "my.operators"
    for model, message in ((external, "other files"), (custom, "my.operators")):
        with pytest.raises(InputError, match=message):
            open_study(FileSource("model.onnx", model.SerializeToString()), NUMBERS)


@pytest.mark.parametrize("library", ["catboost", "onnx"])
def test_open_study_reports_truncated_file_and_missing_library(library, tmp_path, monkeypatch):
    if library == "onnx":
        path = model_files.save_onnx(Ridge().fit(TENSOR, AMOUNT), tmp_path, TENSOR)
    else:
        path = model_files.make_native_saver("cbm")(fit_model_case("catboost")[0].model, tmp_path)
    with pytest.raises(InputError, match="cut short"):
        open_study(FileSource(path.name, path.read_bytes()[:150]), NUMBERS)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=f"pip install {library}"):
        open_study(path, NUMBERS)
