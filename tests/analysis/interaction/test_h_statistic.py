"""Friedman's H-statistic, compared with loops over the original model."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.svm import SVR

from explainers import interactions, open_study
from explainers.examples import open_example
from explainers.trees import pair_variances, shap_exact
from explainers.utils import cache
from tests.support.model_zoo import fit_model_case, get_case_outcome
from tests.support.oracles import compute_h_statistic_by_loop


def assert_matches_loop(result, function, table, tolerance=1e-7):
    assert len(result.pairs) == len(table.columns) * (len(table.columns) - 1) // 2
    for pair in result.pairs.itertuples():
        with np.errstate(invalid="ignore", divide="ignore"):
            h, strength = compute_h_statistic_by_loop(function, table, [pair.first], [pair.second])
        assert pair.strength == pytest.approx(strength, abs=tolerance)
        assert pair.h == pytest.approx(h if strength > tolerance else 0, abs=100 * tolerance)
    for feature in table.columns:
        h, strength = compute_h_statistic_by_loop(
            function, table, [feature], list(table.columns.drop(feature))
        )
        assert tuple(result.columns.loc[feature]) == pytest.approx(
            (h, strength), abs=10 * tolerance
        )


@pytest.mark.parametrize(
    "name",
    [
        "xgboost sparse",
        "lightgbm",
        "lightgbm classes",
        "extra trees sparse",
        "boosting",
        "boosting bins",
        "histogram poisson",
        "logistic",
        "svm",
    ],
)
def test_interactions_match_loop(name):
    case, table = fit_model_case(name)
    table = table[:70]

    result = interactions(open_study(case.model, table, outcome=get_case_outcome(case)))

    assert result.provenance.exact
    assert result.pairs.strength.is_monotonic_decreasing
    assert_matches_loop(
        result, partial(case.predict_margin, case.model), table, max(case.tolerance, 1e-7)
    )


def test_interactions_of_forest_use_clipped_log_odds():
    case, table = fit_model_case("forest")

    result = interactions(open_study(case.model, table[:70]))

    assert result.scale == "clipped log-odds"
    assert_matches_loop(
        result,
        lambda rows: logit(case.model.predict_proba(rows)[:, 1].clip(0.01, 0.99)),
        table[:70],
    )


@given(st.integers(0, 10_000), st.integers(2, 12))
def test_interactions_match_loop_for_random_trees(seed, depth):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(40, 3)).round(1), columns=list("abc"))
    table = table.mask(table > 1)
    model = ExtraTreesRegressor(2, max_depth=depth, random_state=seed)
    model.fit(table, rng.normal(size=40))

    assert_matches_loop(interactions(open_study(model, table[:25])), model.predict, table[:25])


def test_interactions_are_independent_of_batch_size(monkeypatch):
    case, table = fit_model_case("lightgbm")
    unbatched = interactions(open_study(case.model, table))
    cache.clear_cache()
    monkeypatch.setattr(shap_exact, "_ENTRIES_PER_BATCH", 100)
    monkeypatch.setattr(pair_variances, "_ENTRIES_PER_STRIP", 10)

    batched = interactions(open_study(case.model, table))

    pd.testing.assert_frame_equal(batched.pairs, unbatched.pairs)
    pd.testing.assert_frame_equal(batched.columns, unbatched.columns)


@pytest.fixture
def interaction_data():
    """Return a table and target with one true pair, `x0` and `x1`, and six noise columns."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 10)), columns=[f"x{j}" for j in range(10)])
    return table, table.eval("2 * x0 * x1 + x0 + x2 + x3") + rng.normal(0, 0.5, len(table))


def test_interactions_are_zero_for_additive_model(interaction_data):
    stumps = xgb.XGBRegressor(max_depth=1).fit(*interaction_data)
    result = interactions(open_study(stumps, interaction_data[0]))
    assert len(result.pairs) == 45
    assert not result.pairs[["h", "strength", "flagged"]].any(axis=None)
    assert not result.columns.any(axis=None)
    assert result.strongest_partner("x0") is None


def test_interactions_do_not_flag_noise_with_large_h(interaction_data):
    result = interactions(
        open_study(xgb.XGBRegressor().fit(*interaction_data), interaction_data[0])
    )
    flagged = result.pairs[result.pairs.flagged]
    assert flagged[["first", "second"]].to_numpy().tolist() == [["x0", "x1"]]
    assert result.pairs.h[1:].max() > 0.3
    assert result.strongest_partner("x1") == "x0"

    last = result.pairs.index[-1]
    with_last_flagged = replace(
        result, pairs=result.pairs.assign(flagged=result.pairs.index == last)
    )
    assert with_last_flagged.get_top_pairs(3).index.tolist() == [0, 1, last]
    assert with_last_flagged.get_pair_by_rank(0) == (
        result.pairs["first"][last],
        result.pairs["second"][last],
    )


@pytest.mark.parametrize(
    "model", [SVR(), RandomForestClassifier(30, max_depth=8, max_features=0.7, random_state=0)]
)
def test_interactions_sampled_estimate_finds_true_pair(model, interaction_data):
    table, target = interaction_data
    model.fit(table[:800], target[:800] if isinstance(model, SVR) else target[:800] > 0)

    result = interactions(open_study(model, table))

    assert result.pairs.loc[0, ["first", "second", "flagged"]].tolist() == ["x0", "x1", True]
    assert (result.provenance.exact, result.provenance.seed) == (False, 0)
    assert not result.has_every_pair


def test_interactions_rank_known_loan_pair_first():
    top = interactions(open_example("loans")).pairs.iloc[0]
    assert {top["first"], top["second"]} == {"card_use", "late_payments"}
    assert top.flagged
