"""The quantile of the target that a regression was trained to predict."""

import json
import re
from collections.abc import Callable
from typing import Any

from explainers.models.sub_estimators import get_sub_estimators
from explainers.utils.compat.catboost import get_loss_function

_MEDIAN = 0.5


def read_quantile(estimator: Any) -> float | None:
    """Return the quantile of a model trained with the pinball loss, or None for any other."""
    library = type(estimator).__module__.partition(".")[0]
    reader = _READERS.get(library)
    return reader(estimator) if reader else None


def _read_sklearn_quantile(estimator: Any) -> float | None:
    if hasattr(estimator, "steps"):
        return read_quantile(estimator.steps[-1][1])
    if members := get_sub_estimators(estimator):
        final_estimator = getattr(estimator, "final_estimator_", None)
        quantiles = set(
            map(read_quantile, members if final_estimator is None else [final_estimator])
        )
        return quantiles.pop() if len(quantiles) == 1 else None
    if type(estimator).__name__ == "QuantileRegressor":
        return float(estimator.quantile)
    if getattr(estimator, "loss", None) == "quantile":
        return float(estimator.quantile if hasattr(estimator, "quantile") else estimator.alpha)
    return None


def read_xgboost_quantiles(estimator: Any) -> list[float]:
    """Return the quantile of each output, or [] for an objective other than the pinball loss."""
    booster = estimator.get_booster() if hasattr(estimator, "get_booster") else estimator
    objective = json.loads(booster.save_config())["learner"]["objective"]
    if objective["name"] != "reg:quantileerror":
        return []
    alphas = objective["quantile_loss_param"]["quantile_alpha"].strip("[]()")
    return [round(float(alpha), 6) for alpha in alphas.split(",")]  # stored as float32


def _read_lightgbm_quantile(estimator: Any) -> float | None:
    text = getattr(estimator, "booster_", estimator).model_to_string(num_iteration=1)
    if not re.search(r"^objective=quantile\b", text, re.MULTILINE):
        return None
    match = re.search(r"^\[alpha: (.+)\]$", text, re.MULTILINE)
    return float(match[1]) if match else None


def _read_catboost_quantile(estimator: Any) -> float | None:
    if get_loss_function(estimator).partition(":")[0] != "Quantile":
        return None
    match = re.search(r"alpha=([^;]+)", estimator.get_all_params()["loss_function"])
    return float(match[1]) if match else _MEDIAN


_READERS: dict[str, Callable[[Any], float | None]] = {
    "sklearn": _read_sklearn_quantile,
    "xgboost": lambda estimator: next(iter(read_xgboost_quantiles(estimator)), None),
    "lightgbm": _read_lightgbm_quantile,
    "catboost": _read_catboost_quantile,
    "statsmodels": lambda results: getattr(results, "q", None),
}
