"""Permutation sampling, fallbacks from fast backends, and partial attributions."""

import time

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

from explainers import attributions, open_study
from explainers.analysis import partial_attributions
from explainers.utils import cache
from tests.support.oracles import compute_shapley_by_enumeration


class FormulaModel:
    """A black-box model with a categorical and a date feature."""

    feature_names_in_ = ("a", "b", "c", "job", "since")

    def predict(self, table):
        is_recent = table.since > pd.Timestamp("2020-06-01")
        return table.a * table.b * (table.job == "nurse") + table.c.fillna(3) * is_recent


class ClippedTree(DecisionTreeRegressor):
    def predict(self, X):
        return np.minimum(super().predict(X), 0.5)


@pytest.fixture
def table():
    generator = np.random.default_rng(0)
    row_count = 1500
    numbers = pd.DataFrame(generator.normal(1, size=(row_count, 3)), columns=list("abc"))
    return numbers.assign(
        c=numbers.c.mask(numbers.c > 2),
        job=generator.choice(["nurse", "clerk"], row_count),
        since=pd.Timestamp("2020-01-01")
        + pd.to_timedelta(generator.integers(0, 365, row_count), "D"),
    )


def test_permutation_values_are_additive_and_within_standard_error(table):
    result = attributions(open_study(FormulaModel(), table), range(8))

    expected = [
        compute_shapley_by_enumeration(FormulaModel().predict, table, row_index)[0]
        for row_index in range(8)
    ]
    error = np.sqrt(np.mean((result.values.to_numpy() - expected) ** 2))
    assert (result.provenance.method, result.provenance.exact) == ("permutation", False)
    assert error < 3 * result.provenance.standard_error < 0.15 * FormulaModel().predict(table).std()
    np.testing.assert_allclose(result.output, FormulaModel().predict(table[:8]), atol=1e-9)


def test_permutation_values_are_independent_of_other_requested_rows(table):
    study = open_study(FormulaModel(), table)
    single_row = attributions(study, [11]).values
    cache.clear_cache()
    np.testing.assert_array_equal(attributions(study, [3, 11, 40]).values.loc[[11]], single_row)


def test_attributions_fall_back_when_trees_do_not_reproduce_predict(table):
    numbers = table[["a", "b"]][:100]
    model = ClippedTree().fit(numbers, numbers.a)

    result = attributions(open_study(model, numbers))

    assert "alone do not give" in result.provenance.why_general
    np.testing.assert_allclose(result.output, model.predict(numbers), atol=1e-9)


def test_attributions_fall_back_for_product_that_is_zero_in_first_row():
    """In row 0 `b` is zero, so a probe that changes only `a` changes no encoded column."""
    table = pd.DataFrame({"a": [1.0, 2, 3, 4], "b": [0.0, 1, 2, 5]})
    product = FunctionTransformer(lambda rows: (rows.a * rows.b).to_frame("ab"))
    model = make_pipeline(product, LinearRegression()).fit(table, table.a * table.b)

    result = attributions(open_study(model, table))

    assert "combines several columns" in result.provenance.why_general
    expected, _ = compute_shapley_by_enumeration(model.predict, table, 3)
    np.testing.assert_allclose(result.values.iloc[3], expected, atol=1e-9)


def test_poll_attributions_grows_sample_to_whole_table(table, monkeypatch):
    monkeypatch.setattr(partial_attributions, "_MAX_FOREGROUND_STEP_SECONDS", 0)
    study = open_study(FormulaModel(), table[:200])

    first = latest = partial_attributions.poll_attributions(study)
    while latest.status.is_pending:
        time.sleep(0.05)
        latest = partial_attributions.poll_attributions(study)

    assert len(first.attributions.values) < len(latest.attributions.values) == 200
    sample = first.attributions.values
    np.testing.assert_array_equal(sample, latest.attributions.values.loc[sample.index])
