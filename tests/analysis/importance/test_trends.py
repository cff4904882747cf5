from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainers.analysis.importance.trends import classify_trend
from explainers.core.binning import MISSING_BIN, compute_quantile_bin_means

X = np.random.default_rng(0).uniform(-1, 1, 2000)
NOISE = np.random.default_rng(1).normal(size=len(X))
CURVES = {
    "rises": X**3,
    "falls": -(X > 0.3).astype(float),
    "valley": X**2,
    "peak": -np.abs(X - 0.1),
    "mixed": np.sin(9 * X),
}
VALUE_LISTS = st.lists(st.sampled_from([0.0, 0.0, 1.0, np.nan]) | st.floats(-9, 9), min_size=1)


def classify_numeric_trend(values, attributions):
    return classify_trend(
        pd.Series(values), np.asarray(attributions, dtype=float), is_categorical=False
    )


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("shape", CURVES)
def test_classify_trend_is_scale_invariant(shape, scale):
    trend = classify_numeric_trend(X, CURVES[shape] * scale)
    assert (trend.shape, trend.is_strong) == (shape, True)


def test_classify_trend_is_weak_under_noise():
    trend = classify_numeric_trend(X, X + 0.8 * NOISE)
    assert (trend.shape, trend.is_strong) == ("rises", False)


def test_classify_trend_is_unclear_for_pure_interaction():
    assert classify_numeric_trend(X, X * np.sign(NOISE)).shape == "unclear"


def test_classify_trend_is_unclear_for_noise_in_small_categories():
    pairs = pd.Series(np.arange(len(X)) // 2).astype(str)
    assert classify_trend(pairs, NOISE, is_categorical=True).shape == "unclear"


@pytest.mark.parametrize(("sign", "shape"), [(1, "rises"), (-1, "falls")])
def test_classify_trend_handles_sparse_feature(sign, shape):
    rare = np.where(np.abs(X) > 0.99, X * sign, 0).clip(min(0, sign), max(0, sign))
    assert classify_numeric_trend(rare, (rare != 0) - 0.01).shape == shape


def test_classify_trend_orders_dates():
    days = pd.Series(pd.date_range("2020-01-01", periods=50, tz="UTC"))
    assert classify_trend(days, np.arange(50.0), is_categorical=False).shape == "rises"


def test_classify_trend_detects_dominant_missingness():
    trend = classify_numeric_trend(np.where(NOISE > 1, np.nan, X), (NOISE > 1) * 5 + X / 10)
    assert (trend.shape, trend.missing_direction) == ("missing", "up")


def test_classify_trend_reports_secondary_missingness():
    trend = classify_numeric_trend(np.where(NOISE > 1, np.nan, X), np.where(NOISE > 1, -0.7, X))
    assert (trend.shape, trend.missing_direction) == ("rises", "down")


def test_classify_trend_prefers_frequent_category():
    values = pd.Series(["rent"] * 50 + ["own"] * 50 + ["castle"])
    trend = classify_trend(
        values, values.map({"rent": 1.0, "own": -1.0, "castle": 3.0}).to_numpy(), True
    )
    assert (trend.shape, trend.highest_value, trend.lowest_value) == ("categories", "rent", "own")


def test_classify_trend_distinguishes_zero_attributions_from_constant_feature():
    assert classify_numeric_trend(X, 0 * X).shape == "none"
    assert classify_numeric_trend([3.0, 3.0], [1, 2]).shape == "same"
    assert classify_numeric_trend([np.nan, np.nan], [1, 2]).shape == "same"


@given(VALUE_LISTS, st.integers(3, 20))
def test_quantile_bin_means_preserve_order_and_ties(values, bin_count):
    values, attributions = pd.Series(values), NOISE[: len(values)]
    bins = compute_quantile_bin_means(values, attributions, bin_count)
    assert (bins.bin_indices == MISSING_BIN).tolist() == values.isna().tolist()
    members = [values[bins.bin_indices == group] for group in bins.labels]
    assert all(low.max() < high.min() for low, high in pairwise(members))
    assert bins.means == pytest.approx([attributions[rows.index].mean() for rows in members])


@given(VALUE_LISTS, st.integers(0, 99))
def test_classify_trend_mirrors_negated_attributions(values, seed):
    attributions = np.nan_to_num(values) ** (1 + seed % 2) + NOISE[seed : seed + len(values)]
    opposite = {"rises": "falls", "falls": "rises", "valley": "peak", "peak": "valley"}
    trend = classify_numeric_trend(values, attributions)
    negated_trend = classify_numeric_trend(values, -attributions)
    assert negated_trend.shape == opposite.get(trend.shape, trend.shape)
    assert negated_trend.is_strong == trend.is_strong
