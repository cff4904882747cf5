"""PDP, ICE, ALE and surfaces, compared with loops over the original model."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression

from explainers import InputError, effect, open_study, surface
from explainers.analysis.dependence.partial_dependence import compute_ice_heterogeneity
from explainers.backends.budgets import KERNEL_BUDGET, Workload
from explainers.backends.selection import select_backend
from explainers.utils import cache
from tests.support.model_zoo import (
    MODEL_CASES,
    fit_model_case,
    get_case_outcome,
    make_mixed_table,
    make_one_hot_pipeline,
    predict_with_library,
)
from tests.support.oracles import assign_constant, compute_ale_by_loop, compute_ice_by_loop


def open_model_case(name):
    case, table = fit_model_case(name)
    study = open_study(case.model, table, outcome=get_case_outcome(case))
    return study, table, partial(predict_with_library, case), case.tolerance


@pytest.mark.parametrize("name", MODEL_CASES)
def test_effect_ice_and_pdp_match_loop(name):
    study, table, predict, tolerance = open_model_case(name)
    for feature in table.columns[-2:]:
        curves = effect(study, feature)
        points = np.unique(np.linspace(0, len(curves.grid) - 1, 8).astype(int))

        expected = compute_ice_by_loop(predict, table, feature, curves.grid[points])

        assert curves.provenance.exact
        np.testing.assert_allclose(curves.ice[:, points], expected, atol=tolerance, rtol=0)
        np.testing.assert_allclose(curves.pdp[points], expected.mean(axis=0), atol=tolerance)


@pytest.mark.parametrize("name", ["xgboost", "xgboost sparse", "histogram", "logistic", "svm"])
def test_predict_on_grid_shares_encoding_across_axis_lengths(name):
    study, table, predict, tolerance = open_model_case(name)
    axes = [table[[feature]].drop_duplicates()[: 2 + j] for j, feature in enumerate(table)]
    backend = select_backend(study.model_data)
    encoded = backend.encode_axes(study.model_data, axes)
    rows = np.arange(20)
    for feature, axis in zip(table, axes, strict=True):
        (result,) = backend.predict_on_grid(
            study.model_data,
            rows,
            [axis],
            lambda block: block.compute_predictions(study.outcome_index),
            encoded,
        )
        expected = compute_ice_by_loop(predict, table.iloc[rows], feature, axis[feature])
        np.testing.assert_allclose(result[:, :, 0], expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", ["lightgbm", "lightgbm classes", "forest", "logistic", "svm"])
def test_effect_ale_matches_loop_over_quantile_bins(name):
    study, table, predict, _ = open_model_case(name)
    edges = np.quantile(table.ratio.dropna(), np.linspace(0, 1, 31), method="inverted_cdf")

    curves = effect(study, "ratio", grid=edges)

    np.testing.assert_allclose(
        curves.ale, compute_ale_by_loop(predict, table, "ratio", edges), atol=1e-9
    )


def test_effect_ale_of_additive_model_is_centered_term():
    study, table, _, _ = open_model_case("gamma")
    for feature in ("job", "visits"):
        curves = effect(study, feature, unit="additive")
        np.testing.assert_allclose(np.diff(curves.ale), np.diff(curves.pdp), atol=1e-9)
    by_job = pd.Series(effect(study, "job").ale, effect(study, "job").grid)
    assert by_job[table.job].mean() == pytest.approx(0, abs=1e-12)


def test_effect_categorical_ale_orders_by_similarity():
    """By `size` the grades are ordered b, c, a, and each step uses only its two grades' rows."""
    size = np.linspace(0, 3, 300, endpoint=False)
    table = pd.DataFrame({"size": size, "grade": np.array(list("bca"))[size.astype(int)]})

    class ProductModel:
        feature_names_in_ = ("size", "grade")

        def predict(self, rows):
            return rows["size"] * rows.grade.map({"a": 5, "b": 1, "c": 2})

    curves = effect(open_study(ProductModel(), table), "grade", grid=list("bca"))

    expected = [(2 - 1) * size[:200].mean(), (5 - 2) * size[100:].mean()]
    np.testing.assert_allclose(np.diff(curves.ale), expected)


@pytest.mark.parametrize("name", ["xgboost sparse", "histogram", "logistic classes", "calibrated"])
def test_surface_matches_loop(name):
    study, table, predict, tolerance = open_model_case(name)

    result = surface(study, "job", "income", second_grid=[70, 30, 50.5])

    expected = [
        compute_ice_by_loop(
            predict, assign_constant(table, "job", job), "income", [70, 30, 50.5]
        ).mean(axis=0)
        for job in result.grids[0]
    ]
    np.testing.assert_allclose(result.pdp, expected, atol=tolerance)
    assert result.counts.sum(axis=1).tolist() == table.job.value_counts()[result.grids[0]].tolist()


def test_surface_interaction_is_joint_minus_main_effects():
    study, _, _, _ = open_model_case("lightgbm")
    result = surface(study, "visits", "job", unit="additive")

    first, second = (effect(study, grid.name, grid, unit="additive").pdp for grid in result.grids)

    interaction_term = result.pdp - first[:, None] - second
    np.testing.assert_allclose(
        result.interaction,
        interaction_term - np.average(interaction_term, weights=result.counts),
        atol=1e-12,
    )
    assert np.abs(result.interaction).max() > 0.01
    assert (
        np.abs(surface(open_model_case("logistic")[0], "visits", "job").interaction).max() < 1e-12
    )


def test_effect_and_surface_match_sklearn_brute_method():
    table = make_mixed_table()[0][["income", "visits"]].astype(float)
    model = GradientBoostingRegressor(random_state=0).fit(
        table, 100 + np.sin(table.income) * table.visits
    )
    study = open_study(model, table)
    brute = partial(partial_dependence, model, table, method="brute", grid_resolution=12)

    one_way = brute(["income"], kind="both")
    two_way = brute(["income", "visits"])

    curves = effect(study, "income", one_way.grid_values[0])
    np.testing.assert_allclose(curves.ice, one_way.individual[0], atol=1e-9)
    assert curves.pdp.mean() == pytest.approx(100, abs=2)
    np.testing.assert_allclose(
        surface(study, "income", "visits", *two_way.grid_values).pdp, two_way.average[0]
    )


@given(st.integers(0, 10_000), st.integers(1, 20))
def test_effect_matches_loop_for_random_trees_and_grids(seed, depth):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(50, 3)).round(1), columns=list("abc"))
    model = ExtraTreesRegressor(3, max_depth=depth, random_state=seed)
    model.fit(table.mask(table > 1), rng.normal(size=50))
    grid = [*rng.normal(size=4), np.nan, 9.0]

    curves = effect(open_study(model, table), "b", grid)

    np.testing.assert_allclose(
        curves.ice, compute_ice_by_loop(model.predict, table, "b", grid), atol=1e-9
    )


EDGE_CASE_COLUMNS = {
    "whole": np.arange(1000) % 173,
    "mostly zero": np.where(np.arange(1000) % 25, 0, np.arange(1000) + 0.5),
    "constant": np.full(1000, 7),
    "outlier": np.append(np.linspace(0, 1, 999), 1e9),
    "gaps": np.where(np.arange(1000) % 9, np.arange(1000.0), np.nan),
    "empty": np.full(1000, np.nan),
    "nullable": pd.array([None, *range(999)], "Int64"),
    "flag": np.arange(1000) % 3 == 0,
    "text": pd.Series(["a", "b", None, "c"] * 250),
    "category": pd.Series([1, 2, None, 3] * 250, dtype="Int64").astype("category"),
    "date": pd.Series(pd.date_range("2020-01-01", periods=1000)).mask(lambda d: d.dt.day == 1),
    "far date": np.array([*np.datetime64("2020-01-01") + np.arange(999), "9999-12-31"], "M8[us]"),
}


class AnyDtypeModel:
    """A model that accepts features of any dtype."""

    feature_names_in_ = tuple(EDGE_CASE_COLUMNS)

    def predict(self, rows):
        return rows.isna().sum(axis=1) + rows.whole / 100 + (rows.text == "b") * rows.flag


@pytest.mark.parametrize("feature", EDGE_CASE_COLUMNS)
def test_effect_default_grid_uses_observed_values(feature):
    table = pd.DataFrame(EDGE_CASE_COLUMNS)
    study = open_study(AnyDtypeModel(), table)
    values = table[feature].dropna()

    curves = effect(study, feature, rows=range(60))

    grid_values = curves.grid.dropna()
    assert set(grid_values) <= set(values)
    assert len(grid_values) >= min(values.nunique(), 25)
    assert (
        curves.grid.isna().tolist() == [False] * len(grid_values) + [True] * table[feature].hasnans
    )
    if curves.kind != "category" and len(values):
        assert (grid_values[0], grid_values[-1]) == (values.min(), values.max())
    assert np.isfinite([curves.pdp, curves.ale]).all()
    other_feature = "gaps" if feature == "text" else "text"
    assert surface(study, feature, other_feature, rows=range(9)).counts.sum() == 9


def test_effect_class_curves_are_complementary():
    study, table, _, _ = open_model_case("lightgbm classes")
    curves = effect(study, "income")
    np.testing.assert_allclose(curves.pdp_by_class.sum(axis=0), 1)
    np.testing.assert_allclose(curves.pdp_by_class[1], curves.pdp)
    for name in ("forest", "lightgbm", "calibrated"):
        case, table = fit_model_case(name)
        first, second = (effect(open_study(case.model, table, outcome=k), "job") for k in (0, 1))
        np.testing.assert_allclose(first.ice, 1 - second.ice, atol=1e-12)


def test_effect_sample_is_reported_and_independent_of_thread_count(monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9000, 3)), columns=list("abc"))
    study = open_study(xgb.XGBRegressor(n_estimators=5).fit(table, table.a * table.b), table)
    monkeypatch.setitem(KERNEL_BUDGET.max_rows, Workload.EFFECT_CURVE, 6000)

    def compute_with_threads(thread_count):
        cache.clear_cache()
        monkeypatch.setenv("WHYBENCH_THREADS", thread_count)
        return effect(study, "a")

    serial = compute_with_threads("1")
    parallel = compute_with_threads("2")
    assert (serial.provenance.exact, serial.provenance.background_size) == (False, 6000)
    np.testing.assert_array_equal(serial.ice, parallel.ice)


def test_ice_heterogeneity_is_positive_only_with_interaction():
    assert compute_ice_heterogeneity(open_model_case("logistic")[0], "income") == 0
    assert compute_ice_heterogeneity(open_model_case("lightgbm")[0], "job") > 0.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("incom",), "nearest that it reads: income"),
        (("income", []), "list of 1 to"),
        (("income", ["many"]), "same kind of value"),
        (("income", None, []), "whole numbers"),
        (("job", ["diver"]), "diver"),
    ],
)
def test_effect_rejects_invalid_arguments(arguments, message):
    table, targets = make_mixed_table()
    study = open_study(
        make_one_hot_pipeline(LinearRegression()).fit(table, targets["amount"]), table
    )
    with pytest.raises(InputError, match=message):
        effect(study, *arguments)
