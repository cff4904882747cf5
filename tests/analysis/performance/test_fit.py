import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from explainers.analysis.performance.fit import AccuracyMetrics, compute_fit_metrics
from explainers.analysis.study_summary import format_poor_fit_warning
from explainers.io.study_loading import open_study


@pytest.fixture
def rows():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=list("abc"))


def fit_shallow_tree(rows, target):
    """Fit a tree that gives many rows the same probability, to exercise tie handling."""
    return DecisionTreeClassifier(max_depth=2, random_state=0).fit(rows, target)


@pytest.mark.parametrize("outcome", ["bad", "good"])
def test_fit_metrics_binary_match_sklearn_at_cutoff(rows, outcome):
    target = np.where(rows.sum(axis=1) > 0.5, "bad", "good")
    model = fit_shallow_tree(rows, target)
    probabilities = model.predict_proba(rows)[:, list(model.classes_).index(outcome)]

    result = compute_fit_metrics(open_study(model, rows.assign(y=target), "y", outcome, cutoff=0.3))

    assert result.auc == pytest.approx(metrics.roc_auc_score(target == outcome, probabilities))
    rates = metrics.confusion_matrix(target == outcome, probabilities >= 0.3, normalize="true")
    assert [result.false_positive_rate, result.true_positive_rate] == pytest.approx(rates[:, 1])


def test_fit_metrics_multiclass_match_sklearn(rows):
    target = rows.idxmax(axis=1)
    model = fit_shallow_tree(rows, target)
    result = compute_fit_metrics(open_study(model, rows.assign(y=target), "y"))
    assert result.accuracy == pytest.approx(model.score(rows, target))
    assert result.dummy_accuracy == pytest.approx(target.value_counts(normalize=True).max())


def test_fit_metrics_regression_skip_missing_targets(rows):
    target = rows.sum(axis=1)
    model = DecisionTreeRegressor(max_depth=3, random_state=0).fit(rows, target)

    result = compute_fit_metrics(open_study(model, rows.assign(y=target[:200]), "y"))

    assert result.row_count == 200
    assert result.r_squared == pytest.approx(model.score(rows[:200], target[:200]))
    error = metrics.mean_absolute_error(target[:200], model.predict(rows[:200]))
    assert result.mae == pytest.approx(error)


def test_fit_metrics_without_target_or_with_single_class(rows):
    target = (rows["a"] > 0).astype(int)
    model = fit_shallow_tree(rows, target)
    assert compute_fit_metrics(open_study(model, rows)) is None
    one_class = open_study(model, rows.assign(y=target)[target == 1], "y")
    assert compute_fit_metrics(one_class) == AccuracyMetrics(
        target.sum(), accuracy=1, dummy_accuracy=1
    )


def test_poor_fit_warning_only_for_unpredictable_target(rows):
    target = (rows["a"] > 0).astype(int)
    table = rows.assign(right=target, wrong=1 - target)
    model = fit_shallow_tree(rows, target)
    assert format_poor_fit_warning(open_study(model, table, "right")) is None
    assert "“wrong” little or no better" in format_poor_fit_warning(
        open_study(model, table, "wrong")
    )
