"""Baseline models, cross-validated on the table itself."""

from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from explainers.analysis.audit.evaluation import EvaluationSet
from explainers.backends.sampling import SEED
from explainers.core.feature_stats import get_feature_stats
from explainers.core.grids import to_float_array
from explainers.core.model_data import ModelData
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached
from explainers.utils.weights import select_weights

BaselineKind = Literal["linear", "trees"]

FOLD_COUNT = 5

_MAX_CATEGORIES = 20  # so that free text and IDs contribute almost nothing
_MAX_Z_SCORE = 5
_XGBOOST_PARAMS = {"n_estimators": 40, "max_depth": 4, "learning_rate": 0.25, "n_jobs": 1}


@cached
def cross_validate_baseline(
    model_data: ModelData,
    evaluation_set: EvaluationSet,
    kind: BaselineKind,
    features: tuple[str, ...],
) -> Floats:
    """Return out-of-fold predictions of a baseline estimator fitted on `features`.

    The shape is (row_count, class_count), or (row_count, 1) for regression. For a quantile
    regression, the predicted mean is shifted by that quantile of the training residuals.
    """
    encoded = np.hstack([_encode_feature(model_data, evaluation_set, name) for name in features])
    y_true = evaluation_set.y_true
    predictions = np.zeros((len(encoded), max(1, len(model_data.model.classes))))
    for train, test in split_folds(evaluation_set):
        weights = select_weights(evaluation_set.weights, train)
        if evaluation_set.is_regression:
            regressor = _make_regressor(kind).fit(
                encoded[train], y_true[train], sample_weight=weights
            )
            predictions[test, 0] = regressor.predict(encoded[test])
            if evaluation_set.quantile is not None:
                residuals = y_true[train] - regressor.predict(encoded[train])
                predictions[test, 0] += np.quantile(residuals, evaluation_set.quantile)
            continue
        classes, codes = np.unique(y_true[train].astype(int), return_inverse=True)
        probabilities = 1.0
        if len(classes) > 1:
            classifier = _make_classifier(kind).fit(encoded[train], codes, sample_weight=weights)
            probabilities = classifier.predict_proba(encoded[test])
        predictions[np.ix_(test, classes)] = probabilities
    return predictions


def compute_best_baseline_score(
    model_data: ModelData, evaluation_set: EvaluationSet, features: tuple[str, ...]
) -> float:
    """Return the higher cross-validated score of the linear and tree baselines on `features`."""
    return max(
        evaluation_set.compute_score(
            cross_validate_baseline(model_data, evaluation_set, kind, features)
        )
        for kind in get_args(BaselineKind)
    )


def split_folds(evaluation_set: EvaluationSet) -> list[tuple[Integers, Integers]]:
    """Return the training and test indices of each fold, stratified by class or by value."""
    tie_breaker = np.random.default_rng(SEED).random(len(evaluation_set.y_true))
    fold_indices = np.lexsort((tie_breaker, evaluation_set.y_true)).argsort() % FOLD_COUNT
    return list(PredefinedSplit(fold_indices).split())


def _encode_feature(model_data: ModelData, evaluation_set: EvaluationSet, feature: str) -> Floats:
    """One-hot encode the most frequent categories, or standardize and add a missing indicator."""
    values = model_data.rows[feature].take(evaluation_set.row_indices)
    if get_feature_stats(model_data, feature).kind == "category":
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        frequent_codes = np.argsort(-np.bincount(codes), kind="stable")[:_MAX_CATEGORIES]
        return np.equal.outer(codes, frequent_codes).astype(float)
    numbers = to_float_array(values)
    is_finite = np.isfinite(numbers)
    z_scores = np.zeros(len(numbers))
    if is_finite.any():
        finite = numbers[is_finite]
        z_scores[is_finite] = (finite - finite.mean()) / (finite.std() or 1)
    columns = [z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)]
    if not is_finite.all():
        columns.append(~is_finite)
    return np.column_stack(columns)


def _make_regressor(kind: BaselineKind) -> Any:
    from sklearn.linear_model import Ridge
    from xgboost import XGBRegressor

    return Ridge() if kind == "linear" else XGBRegressor(**_XGBOOST_PARAMS)


def _make_classifier(kind: BaselineKind) -> Any:
    from sklearn.linear_model import LogisticRegression
    from xgboost import XGBClassifier

    return (
        LogisticRegression(max_iter=1000) if kind == "linear" else XGBClassifier(**_XGBOOST_PARAMS)
    )
