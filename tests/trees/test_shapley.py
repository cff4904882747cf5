"""Tree SHAP kernels on random models, edge-case values, long paths, threads and samples."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import shap
import xgboost as xgb
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from explainers import attributions, open_study
from explainers.trees import shap_exact, shapley
from explainers.utils import cache
from tests.support.model_zoo import fit_model_case
from tests.support.oracles import compute_shapley_by_enumeration


def make_random_table(seed, row_count, column_count):
    values = np.random.default_rng(seed).normal(size=(row_count, column_count))
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(column_count)])


def disable_lookup_tables(monkeypatch):
    cache.clear_cache()
    monkeypatch.setattr(shapley, "_MAX_TABLE_ENTRIES", 0)


@pytest.fixture(autouse=True)
def clear_cache_after_test():
    yield
    cache.clear_cache()


@given(st.integers(0, 10_000), st.integers(1, 5), st.integers(1, 12))
def test_tree_shap_equals_enumeration_on_random_forests(seed, columns, depth):
    table = make_random_table(seed, 60, columns).round(1)
    table = table.mask(table > 1.5)
    noise = np.random.default_rng(seed).normal(size=len(table))
    model = ExtraTreesRegressor(3, max_depth=depth, random_state=seed).fit(table, noise)

    actual = attributions(open_study(model, table)).values.iloc[seed % 60]

    expected, _ = compute_shapley_by_enumeration(model.predict, table, seed % 60)
    np.testing.assert_allclose(actual, expected, atol=1e-9)


def test_tree_shap_treats_one_hot_columns_as_one_player():
    """Summing the dummies' own values would give 2/3 and 1/3."""
    table = pd.DataFrame({"job": list("abcabc"), "owns": list("yyynnn")})
    model = make_pipeline(OneHotEncoder(drop="first"), DecisionTreeRegressor())
    model.fit(table, [1, 0, 0, 0, 0, 0])

    actual = attributions(open_study(model, table)).values.iloc[0]

    np.testing.assert_allclose(
        actual, compute_shapley_by_enumeration(model.predict, table, 0)[0], atol=1e-12
    )


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBRegressor(n_estimators=30),
        lgb.LGBMRegressor(n_estimators=30, verbose=-1, min_child_samples=2),
        ExtraTreesRegressor(5, random_state=0),
    ],
    ids=type,
)
def test_tree_shap_matches_shap_library(model):
    table = make_random_table(0, 100, 12).astype(np.float32).astype(float)
    model.fit(
        make_random_table(1, 400, 12), make_random_table(1, 400, 12).eval("x0 * x1 * x2 + x3 - x4")
    )

    actual = attributions(open_study(model, table)).to_shap()

    expected = shap.TreeExplainer(model, table, feature_perturbation="interventional")(table)
    np.testing.assert_allclose(actual.values, expected.values, atol=1e-5)
    np.testing.assert_allclose(actual.base_values, expected.base_values, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBRegressor(n_estimators=10),
        lgb.LGBMRegressor(n_estimators=10, verbose=-1),
        DecisionTreeRegressor(),
    ],
    ids=type,
)
def test_bin_mapper_uses_library_float_width(model):
    table = pd.DataFrame({"seen": 1_700_000_000 + np.arange(3000)})
    model.fit(table, np.sin(np.arange(3000) / 200))

    result = attributions(open_study(model, table))

    assert result.provenance.method == "tree"
    np.testing.assert_allclose(result.output, model.predict(table), atol=1e-6)


@pytest.mark.parametrize("columns", [15, 90])
def test_tree_shap_is_exact_on_long_paths(columns):
    """With one flag set per row, each pair of rows is a two-player game with a closed form."""
    table = pd.DataFrame(np.eye(columns), columns=[f"x{j}" for j in range(columns)])
    target = np.arange(1.0, columns + 1)
    model = DecisionTreeRegressor(random_state=0).fit(table, target)
    assert model.get_depth() == columns - 1

    result = attributions(open_study(model, table), [3])

    expected = np.zeros(columns)
    for other in set(range(columns)) - {3}:
        neither, both = model.predict(
            pd.DataFrame([table.iloc[3] * 0, table.iloc[3] + table.iloc[other]])
        )
        expected[3] += (target[3] - neither + both - target[other]) / 2 / columns
        expected[other] += (target[3] - both + neither - target[other]) / 2 / columns
    assert result.provenance.exact
    np.testing.assert_allclose(result.values.iloc[0], expected, atol=1e-9)


def test_bin_mapper_handles_more_bins_than_uint16():
    table = make_random_table(0, 70_000, 1)
    model = DecisionTreeRegressor().fit(table, table.x0)

    result = attributions(open_study(model, table), range(0, 70_000, 500))

    np.testing.assert_allclose(result.output, model.predict(table[::500]), atol=1e-9)


def test_tree_shap_is_zero_without_splits():
    table = make_random_table(0, 20, 3)

    result = attributions(open_study(DecisionTreeRegressor().fit(table, [4.0] * 20), table))

    assert (result.provenance.method, result.baseline) == ("tree", 4.0)
    assert not result.values.to_numpy().any()


@pytest.mark.parametrize("name", ["forest", "lightgbm"])
def test_traversal_on_full_background_equals_tables(name, monkeypatch):
    case, table = fit_model_case(name)
    from_tables = attributions(open_study(case.model, table))

    disable_lookup_tables(monkeypatch)
    from_traversal = attributions(open_study(case.model, table))

    assert from_traversal.provenance.exact
    np.testing.assert_allclose(from_traversal.values, from_tables.values, atol=1e-12)


def test_table_batches_equal_single_batch(monkeypatch):
    case, table = fit_model_case("lightgbm")
    at_once = attributions(open_study(case.model, table))

    cache.clear_cache()
    monkeypatch.setattr(shap_exact, "_ENTRIES_PER_BATCH", 100)
    in_batches = attributions(open_study(case.model, table))

    np.testing.assert_array_equal(in_batches.values, at_once.values)
    assert in_batches.baseline == pytest.approx(at_once.baseline, abs=1e-12)


def test_exact_traversal_replaces_batches_for_few_rows(monkeypatch):
    case, table = fit_model_case("lightgbm")
    at_once = attributions(open_study(case.model, table), [3, 7])

    cache.clear_cache()
    monkeypatch.setattr(shap_exact, "_ENTRIES_PER_BATCH", 100)
    monkeypatch.setattr(shapley, "_ENTRIES_PER_TRAVERSAL", 0)
    monkeypatch.delattr(shapley, "add_table_attributions")
    traversed = attributions(open_study(case.model, table), [3, 7])

    assert traversed.provenance.exact
    np.testing.assert_allclose(traversed.values, at_once.values, atol=1e-12)
    assert traversed.baseline == pytest.approx(at_once.baseline, abs=1e-12)


def test_sampled_traversal_is_additive_with_calibrated_error(monkeypatch):
    table = make_random_table(0, 800, 8)
    model = RandomForestClassifier(random_state=0).fit(table, table.eval("x0 * x1 + x2 > 0"))
    exact = attributions(open_study(model, table), range(60))

    disable_lookup_tables(monkeypatch)
    sampled = attributions(open_study(model, table), range(60))

    assert (sampled.provenance.exact, sampled.provenance.seed) == (False, 0)
    np.testing.assert_allclose(sampled.output, model.predict_proba(table[:60])[:, 1], atol=1e-12)
    error = np.sqrt(np.mean((sampled.values - exact.values).to_numpy() ** 2))
    assert error < 0.01
    assert error / 2 < sampled.provenance.standard_error < error * 2


@pytest.mark.parametrize("traversed", [False, True])
def test_tree_shap_is_independent_of_threads_and_other_rows(traversed, monkeypatch):
    table = make_random_table(0, 900, 8)
    model = xgb.XGBRegressor(n_estimators=40).fit(table, table.eval("x0 * x1 + x2"))
    if traversed:
        disable_lookup_tables(monkeypatch)

    def compute_values(thread_count, rows):
        cache.clear_cache()
        monkeypatch.setenv("WHYBENCH_THREADS", str(thread_count))
        return attributions(open_study(model, table), rows).values

    pd.testing.assert_frame_equal(
        compute_values(1, None), compute_values(2, None), check_exact=True
    )
    np.testing.assert_array_equal(
        compute_values(2, [700, 5]), compute_values(1, None).iloc[[700, 5]]
    )
