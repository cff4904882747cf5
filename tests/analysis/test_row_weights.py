"""Whole-number weights must equal repeated rows in every exact point estimate."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRegressor

import explainers
from explainers import InputError, Settings, open_study
from explainers.analysis.audit.group_parity import compute_group_parity
from explainers.analysis.audit.registry import run_check
from explainers.analysis.importance.attribution_subset import select_attributions
from explainers.analysis.importance.feature_importance import compute_global_importance
from explainers.analysis.performance.fit import compute_fit_metrics
from explainers.core.feature_stats import get_column_stats
from explainers.io.study_loading import apply_settings
from explainers.presentation.captions import format_attribution_caption
from explainers.utils.weights import compute_median, compute_quantiles

FEATURES = ["age", "debt", "region"]


def make_table(row_count=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, row_count),
            "debt": rng.uniform(size=row_count).round(3),
            "region": rng.choice(["north", "south", "east", "west"], row_count),
        }
    )
    margin = (table.age - 45) / 15 * table.debt + (table.region == "east") - table.debt
    table["amount"] = margin + rng.normal(size=row_count)
    table["label"] = (table.amount > 0).astype(int)
    table["grade"] = np.digitize(table.amount, [-0.7, 0.5])
    table["count"] = rng.integers(0, 3, row_count) * (1 + 2 * (table.debt > 0.6))
    return table


def repeat_rows(table):
    return table.loc[table.index.repeat(table["count"])].reset_index(drop=True)


def fit_pipeline(estimator, table, target):
    encoder = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    return make_pipeline(encoder, estimator).fit(table[FEATURES], table[target])


def open_both(model, table, target):
    settings = Settings(wording={"outcome_is": "bad"}, outcome=None if target == "amount" else 1)
    weighted = open_study(model, table, target, settings=settings, weight_column="count")
    return weighted, open_study(model, repeat_rows(table), target, settings=settings)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-9)


@pytest.fixture(scope="module", params=["binary", "multiclass", "regression", "linear"])
def studies(request):
    table = make_table()
    estimator, target = {
        "binary": (XGBClassifier(n_estimators=10, max_depth=3), "label"),
        "multiclass": (XGBClassifier(n_estimators=5, max_depth=3), "grade"),
        "regression": (XGBRegressor(n_estimators=10, max_depth=3), "amount"),
        "linear": (LogisticRegression(max_iter=500), "label"),
    }[request.param]
    if request.param != "linear":
        table.loc[::9, "debt"] = np.nan
    return open_both(fit_pipeline(estimator, table, target), table, target)


def assert_same_attributions(weighted, repeated):
    actual, expected = (
        explainers.attributions(study).in_unit("prediction") for study in (weighted, repeated)
    )
    assert actual.provenance.exact
    assert_close(actual.baseline, expected.baseline)
    assert_close(np.repeat(actual.values, weighted.table["count"], axis=0), expected.values)


def test_attributions_weights_equal_repeated_rows(studies):
    assert_same_attributions(*studies)


def test_model_agnostic_backend_weights_equal_repeated_rows():
    table = make_table(24)
    both = open_both(fit_pipeline(KNeighborsRegressor(3), table, "amount"), table, "amount")
    assert_same_attributions(*both)
    actual, expected = map(explainers.interactions, both)
    assert_close(actual.pairs.h, expected.pairs.h)
    assert_close(actual.columns, expected.columns)


def test_sampled_baseline_estimates_weighted_mean():
    table = make_table(2000).assign(count=lambda table: 1 + 20 * (table.age > 65))
    model = fit_pipeline(KNeighborsRegressor(), table[:200], "amount")
    study = open_study(model, table, weight_column="count")
    result = explainers.attributions(study, 0)
    assert not result.provenance.exact
    assert abs(study.predictions.mean() - study.mean_prediction) > 0.2
    assert result.baseline == pytest.approx(study.mean_prediction, abs=0.02)


def test_global_importance_weights_equal_repeated_rows(studies):
    actual, expected = (
        compute_global_importance(select_attributions(study, explainers.attributions(study)))
        for study in studies
    )
    for field in ("mean_abs", "mean", "share"):
        assert_close(*([getattr(item, field) for item in x.features] for x in (actual, expected)))
    for field in ("output_p10", "output_median", "output_p90"):
        assert_close(getattr(actual, field), getattr(expected, field))


@pytest.mark.parametrize("feature", FEATURES)
def test_effect_weights_equal_repeated_rows(studies, feature):
    actual, expected = (explainers.effect(study, feature) for study in studies)
    assert actual.grid.equals(expected.grid)
    assert_close(actual.pdp, expected.pdp)
    assert_close(actual.ale, expected.ale)
    if expected.pdp_by_class is not None:
        assert_close(actual.pdp_by_class, expected.pdp_by_class)


def test_surface_weights_equal_repeated_rows(studies):
    actual, expected = (explainers.surface(study, "age", "debt") for study in studies)
    for field in ("pdp", "interaction", "counts"):
        assert_close(getattr(actual, field), getattr(expected, field))


def test_interactions_weights_equal_repeated_rows(studies):
    actual, expected = map(explainers.interactions, studies)
    assert_close(actual.pairs[["h", "strength"]], expected.pairs[["h", "strength"]])
    assert_close(actual.columns, expected.columns)
    assert_close(actual.output_spread, expected.output_spread)


def test_story_weights_equal_repeated_rows(studies):
    row = studies[1].table.iloc[[5]]
    actual, expected = (explainers.story(explainers.with_rows(study, row), 0) for study in studies)
    assert actual.sentences == expected.sentences
    assert_close(*(get_column_stats(study, "debt").compute_percentile(0.6) for study in studies))


def test_fit_metrics_weights_equal_repeated_rows(studies):
    actual, expected = (asdict(compute_fit_metrics(study)) | {"row_count": 0} for study in studies)
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("check_id", ["fit", "calibration"])
def test_review_metrics_weights_equal_repeated_rows(studies, check_id):
    actual, expected = (next(run_check(check_id, study)).metrics for study in studies)
    # The baseline is cross-validated, and the p-value uses the effective sample size.
    names = sorted(expected.keys() - {"baseline_score", "p_value"})
    assert names
    if check_id == "calibration":
        assert actual["p_value"].value >= expected["p_value"].value
    assert_close([actual[name].value for name in names], [expected[name].value for name in names])


@pytest.mark.parametrize("column", ["region", "age"])
def test_group_parity_weights_equal_repeated_rows_with_wider_intervals(column):
    table = make_table()
    model = fit_pipeline(LogisticRegression(max_iter=500), table, "label")
    both = open_both(model, table, "label")
    actual, expected = (compute_group_parity(study, column) for study in both)
    assert_close(actual.ratio.value, expected.ratio.value)
    for group, repeated_group in zip(actual.groups, expected.groups, strict=True):
        for field in ("selection_rate", "false_positive_rate", "false_negative_rate"):
            rate, repeated_rate = getattr(group, field), getattr(repeated_group, field)
            assert_close(rate.value, repeated_rate.value)
            assert rate.high - rate.low > repeated_rate.high - repeated_rate.low


def test_compare_weights_equal_repeated_rows(studies):
    later = make_table(seed=1).assign(age=lambda table: table.age + 12)
    actual, expected = (
        {
            (finding.check, finding.columns, name): metric.value
            for finding in explainers.compare(study, data=data)
            for name, metric in finding.metrics.items()
        }
        for study, data in zip(studies, (later, repeat_rows(later)), strict=True)
    )
    assert len(actual.keys() & expected.keys()) >= 2
    for key in actual.keys() & expected.keys():
        assert_close(actual[key], expected[key])


def test_review_marks_checks_without_weights():
    table = make_table().assign(count=lambda table: table["count"] / 1000)
    model = fit_pipeline(XGBClassifier(n_estimators=5), table, "label")
    findings = explainers.review(open_study(model, table, "label", weight_column="count"))
    assert not [finding.message for finding in findings if "could not finish" in finding.message]
    is_marked = {finding.check: "row weights" in finding.message for finding in findings}
    assert is_marked["importances"]
    assert not is_marked["fit"]


def test_verify_detects_changed_weights(studies):
    study = studies[0]
    record = explainers.record(study, 3, counterfactual=False)
    assert explainers.verify(record, study) == []
    changed = apply_settings(study, study.settings.model_copy(update={"weight_column": "age"}))
    assert explainers.verify(record, changed) != []
    assert "weighted by “count”" in format_attribution_caption(
        study, explainers.attributions(study)
    )


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -2], "row 2 holds"), ([1, np.nan], "no value"), (["1", "x"], "row 2"), ([0, 0], "is 0")],
)
def test_open_study_rejects_invalid_weights(weights, message):
    table = make_table(40)
    model = fit_pipeline(LogisticRegression(max_iter=500), table, "label")
    with pytest.raises(InputError, match=message):
        open_study(model, table.assign(count=weights * 20), weight_column="count")


def test_open_study_never_infers_weight_column_as_target_or_id():
    table = make_table(60)
    model = fit_pipeline(LogisticRegression(max_iter=500), table, "label")
    table = table[[*FEATURES, "label"]].assign(id=np.arange(60))
    assert open_study(model, table, weight_column="label").target is None
    assert open_study(model, table, weight_column="id").id_column is None


@pytest.mark.parametrize("seed", range(5))
def test_compute_quantiles_matches_repeated_values(seed):
    rng = np.random.default_rng(seed)
    values, counts = rng.integers(0, 20, (30, 2)).astype(float), rng.integers(0, 4, 30)
    repeated, levels = np.repeat(values, counts, axis=0), [0, 0.1, 0.5, 0.9, 1]
    expected = np.quantile(repeated, levels, axis=0, method="inverted_cdf")
    assert_close(compute_quantiles(values, levels, counts), expected)
    assert_close(compute_median(values, counts), np.median(repeated, axis=0))
