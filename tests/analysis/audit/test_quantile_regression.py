"""A quantile regression is judged by pinball loss and coverage."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import d2_pinball_score, mean_pinball_loss, r2_score
from xgboost import XGBRegressor

from explainers import open_study
from explainers.analysis.audit.registry import run_check
from explainers.analysis.study_summary import build_study_summary, format_poor_fit_warning

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(600, 2)), columns=["a", "b"])
Y = 10 + X["a"] + RNG.normal(size=len(X))
QUANTILE = 0.9
TREE_PARAMS = {"max_depth": 2, "learning_rate": 0.2}
MODELS = {
    "linear": QuantileRegressor(quantile=QUANTILE, alpha=0),
    "boosting": GradientBoostingRegressor(
        loss="quantile", alpha=QUANTILE, n_estimators=30, **TREE_PARAMS
    ),
    "histogram": HistGradientBoostingRegressor(
        loss="quantile", quantile=QUANTILE, max_iter=30, **TREE_PARAMS
    ),
    "transformed": TransformedTargetRegressor(
        QuantileRegressor(quantile=QUANTILE, alpha=0), func=np.log, inverse_func=np.exp
    ),
    "xgboost": XGBRegressor(
        objective="reg:quantileerror",
        quantile_alpha=QUANTILE,
        n_estimators=30,
        n_jobs=1,
        **TREE_PARAMS,
    ),
    "lightgbm": LGBMRegressor(
        objective="quantile", alpha=QUANTILE, n_estimators=30, n_jobs=1, verbose=-1, **TREE_PARAMS
    ),
    "catboost": CatBoostRegressor(
        loss_function=f"Quantile:alpha={QUANTILE}",
        iterations=40,
        thread_count=1,
        verbose=0,
        allow_writing_files=False,
        **TREE_PARAMS,
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_check_fit_quantile_model_passes(name):
    model = MODELS[name].fit(X, Y)
    y_pred = model.predict(X)
    study = open_study(model, X.assign(demand=Y))
    assert r2_score(Y, y_pred) < 0
    (fit,) = run_check("fit", study)
    (calibration,) = run_check("calibration", study)
    assert (fit.severity, calibration.severity) == ("passed", "passed")
    expected = {
        "pinball_loss": mean_pinball_loss(Y, y_pred, alpha=QUANTILE),
        "d2_pinball": d2_pinball_score(Y, y_pred, alpha=QUANTILE),
        "coverage": np.mean(y_pred >= Y),
    }
    assert {key: fit.metrics[key].value for key in expected} == pytest.approx(expected, abs=0.004)
    assert list(fit.table().iloc[:, 0]) == ["Pinball D²", "Pinball loss", "Coverage"]
    assert format_poor_fit_warning(study) is None
    assert "0.9 quantile" in build_study_summary(study)["Fit"]


def test_check_calibration_quantile_model_undercovers():
    study = open_study(MODELS["linear"].fit(X, Y), X.assign(demand=Y + 0.7))
    (finding,) = run_check("calibration", study)
    assert finding.severity == "warning"
    assert finding.metrics["coverage"].value == pytest.approx(0.72, abs=0.04)
