"""Planted leaks of varied kind and strength."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from explainers import open_study
from explainers.analysis.audit.checks.leakage import check_leakage
from tests.support.audit_factories import TRUE_WEIGHTS, make_credit_table


def make_leak(kind, auc, y_true, rng):
    """Return a column whose expected AUC alone is `auc`."""
    draws = rng.random(len(y_true))
    flags = np.where(draws < auc, y_true, 1 - y_true)
    is_revealed = (y_true == 1) & (draws < 2 * auc - 1)
    amounts = rng.lognormal(6, 1, len(y_true))
    return {
        "flag": flags,
        "inverted_flag": 1 - flags,
        "category": pd.Categorical(np.array([*"adbc"])[2 * flags + rng.integers(0, 2, len(flags))]),
        "amount": np.where(is_revealed, amounts, 0),
        "missing": np.where(is_revealed, np.nan, amounts),
    }[kind]


def run_leakage_check(features, y_true, model=None):
    if model is None:
        model = XGBClassifier(n_estimators=5, max_depth=2, enable_categorical=True, n_jobs=1)
    model.fit(features, y_true)
    (finding,) = check_leakage(open_study(model, features.assign(y=y_true), target="y"))
    return finding


@pytest.mark.parametrize(
    ("seed", "kind"), list(enumerate(["flag", "inverted_flag", "category", "amount", "missing"]))
)
@pytest.mark.parametrize(
    ("auc", "severity"), [(0.95, "severe"), (0.91, "warning"), (0.8, "passed")]
)
def test_check_leakage_severity_follows_strength(seed, kind, auc, severity):
    table = make_credit_table(1500, seed)
    leak = make_leak(kind, auc, table["default"].to_numpy(), np.random.default_rng(seed + 100))
    finding = run_leakage_check(table[list(TRUE_WEIGHTS)].assign(leak=leak), table["default"])
    assert finding.severity == severity
    assert finding.columns == (() if severity == "passed" else ("leak",))
    assert finding.metrics["score_alone"].value == pytest.approx(auc, abs=0.03)


def test_check_leakage_two_leaks_do_not_hide_each_other():
    table = make_credit_table()
    rng = np.random.default_rng(1)
    leaks = {kind: make_leak(kind, 0.98, table["default"], rng) for kind in ("flag", "amount")}
    finding = run_leakage_check(table[list(TRUE_WEIGHTS)].assign(**leaks), table["default"])
    assert (finding.severity, set(finding.columns)) == ("severe", set(leaks))


def test_check_leakage_regression():
    table = make_credit_table(400)
    y_true = table["debt"] + table["noise"]
    leak = y_true + np.random.default_rng(1).normal(0, 0.2, len(table))
    features = table[list(TRUE_WEIGHTS)].assign(leak=leak)
    finding = run_leakage_check(features, y_true, LinearRegression())
    assert (finding.severity, finding.columns) == ("severe", ("leak",))


@pytest.mark.parametrize("model", [None, DecisionTreeClassifier(max_depth=1)])
def test_check_leakage_breast_cancer_passes(model):
    features, y_true = load_breast_cancer(return_X_y=True, as_frame=True)
    finding = run_leakage_check(features, y_true, model)
    assert finding.severity == "passed"
    best_auc = max(roc_auc_score(y_true, -features[name]) for name in features)
    assert finding.metrics["score_alone"].value == pytest.approx(best_auc, abs=0.005)


def test_check_leakage_copy_of_target_among_strong_features():
    features, y_true = load_breast_cancer(return_X_y=True, as_frame=True)
    finding = run_leakage_check(features.assign(copy=y_true), y_true)
    assert (finding.severity, finding.columns) == ("severe", ("copy",))
