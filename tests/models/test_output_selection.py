"""The selection of one of a model's outputs, and regressions that were fitted on a log target."""

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from explainers import InputError, attributions, compare, open_study, record, verify
from explainers.core.parse_report import TableError
from explainers.core.settings import Settings
from explainers.export.records.verification import read_recorded_settings
from explainers.io.matching.target_scale import infer_log_scale
from explainers.io.study_loading import apply_settings

RNG = np.random.default_rng(0)
FEATURES = pd.DataFrame(RNG.normal(size=(150, 3)), columns=["a", "b", "c"])
TARGETS = pd.DataFrame({"y0": FEATURES["a"] * 2, "y1": FEATURES["b"] - FEATURES["c"]})
TARGETS += RNG.normal(scale=0.3, size=TARGETS.shape)
TABLE = FEATURES.join(TARGETS)
XGBOOST_PARAMS = {"n_estimators": 5, "max_depth": 2, "n_jobs": 1}
CATBOOST_PARAMS = {"iterations": 5, "depth": 2, "verbose": 0, "allow_writing_files": False}


def assert_explains(study, expected, is_exact=True):
    np.testing.assert_allclose(study.predictions, expected, rtol=1e-5, atol=1e-6)
    result = attributions(study, [0, 1]).in_unit("prediction")
    totals = result.baseline + np.asarray(result.values).sum(axis=1)
    np.testing.assert_allclose(totals, expected[:2], rtol=1e-4, atol=1e-5)
    assert (result.provenance.why_general is None) == is_exact


@pytest.mark.parametrize(
    ("model", "is_exact"),
    [
        (LinearRegression(), True),
        (DecisionTreeRegressor(max_depth=4), True),
        (MultiOutputRegressor(GradientBoostingRegressor(n_estimators=5)), True),
        (xgb.XGBRegressor(**XGBOOST_PARAMS), True),
        (KNeighborsRegressor(), False),
    ],
)
def test_open_study_selects_target(model, is_exact):
    model.fit(FEATURES, TARGETS)
    with pytest.raises(TableError, match="has 2 outputs") as error:
        open_study(model, TABLE)
    assert error.value.report.outputs == ("0", "1")
    study = open_study(model, TABLE, output=1)
    assert study.target == "y1"
    assert_explains(study, model.predict(FEATURES)[:, 1], is_exact)
    first = apply_settings(study, Settings(output="0"))
    assert first.target == "y0"
    np.testing.assert_allclose(first.predictions, model.predict(FEATURES)[:, 0])


def test_open_study_selects_label():
    forest = RandomForestClassifier(3, max_depth=3).fit(FEATURES, (TARGETS > 0).astype(int))
    assert_explains(open_study(forest, FEATURES, output=1), forest.predict_proba(FEATURES)[1][:, 1])
    booster = xgb.XGBClassifier(**XGBOOST_PARAMS).fit(FEATURES, TARGETS > 0)
    assert_explains(open_study(booster, FEATURES, output=1), booster.predict_proba(FEATURES)[:, 1])


def test_open_study_selects_quantile():
    model = xgb.XGBRegressor(
        objective="reg:quantileerror", quantile_alpha=[0.1, 0.9], **XGBOOST_PARAMS
    ).fit(FEATURES, TARGETS["y0"])
    study = open_study(model, TABLE, output=0.9)
    assert study.model.adapter.quantile == 0.9
    assert_explains(study, model.predict(FEATURES)[:, 1])


@pytest.mark.parametrize(
    ("loss", "y", "output"),
    [
        ("MultiRMSE", TARGETS, "1"),
        ("MultiQuantile:alpha=0.1,0.9", TARGETS["y0"], "0.9"),
        ("RMSEWithUncertainty", TARGETS["y0"], "variance"),
    ],
)
def test_open_study_selects_catboost_output(loss, y, output):
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostRegressor(loss_function=loss, **CATBOOST_PARAMS).fit(FEATURES, y)
    assert_explains(open_study(model, TABLE, output=output), model.predict(FEATURES)[:, 1])


def test_open_study_invalid_output():
    with pytest.raises(InputError, match="has 2 outputs"):
        open_study(LinearRegression().fit(FEATURES, TARGETS), TABLE, output="y7")
    with pytest.raises(InputError, match="has one output"):
        open_study(LinearRegression().fit(FEATURES, TARGETS["y0"]), TABLE, output=1)


@pytest.mark.parametrize(
    ("to_log", "to_target", "scale"), [(np.log, np.exp, "log"), (np.log1p, np.expm1, "log1p")]
)
def test_open_study_log_target(to_log, to_target, scale):
    table = FEATURES.assign(price=to_target(TARGETS["y0"] / 2 + 4))
    model = LinearRegression().fit(FEATURES, to_log(table["price"]))
    study = open_study(model, table)
    assert_explains(study, to_target(model.predict(FEATURES)))
    assert any(f"predict {scale} of the target" in note for note in study.notes)
    expected = (FEATURES - FEATURES.mean()) * model.coef_
    np.testing.assert_allclose(attributions(study).in_unit("additive").values, expected, atol=1e-9)

    saved = record(study, 0, counterfactual=False)
    assert read_recorded_settings(saved).target_scale == scale
    assert verify(saved, study) == []
    unconverted = apply_settings(study, Settings(target_scale="identity"))
    np.testing.assert_allclose(unconverted.predictions, model.predict(FEATURES))
    saved = record(unconverted, 0, counterfactual=False)
    assert "target_scale" not in saved["computation_log"]["settings"]
    assert verify(saved, open_study(model, table, settings=read_recorded_settings(saved))) == []


def test_compare_log_target_with_plain_model():
    table = FEATURES.assign(price=np.exp(TARGETS["y0"] / 4 + 10))
    log_model = DecisionTreeRegressor().fit(FEATURES, np.log(table["price"]))
    plain_model = DecisionTreeRegressor().fit(FEATURES, table["price"])
    for model, other in [(log_model, plain_model), (plain_model, log_model)]:
        findings = compare(open_study(model, table, "price"), other)
        assert not [finding for finding in findings if finding.severity == "severe"]


@pytest.mark.parametrize("seed", range(10))
def test_infer_log_scale_no_false_alarm(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(np.exp(rng.uniform(-1, 3) + FEATURES["a"] * rng.uniform(0.1, 1)))
    predictions = PoissonRegressor(alpha=0).fit(FEATURES, counts).predict(FEATURES)
    for factor in (1, 0.7, 1e-3):
        assert infer_log_scale(counts.astype(float), predictions * factor) is None
