import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor

from explainers.analysis.importance.beeswarm import (
    BEESWARM_BIN_COUNT,
    QUANTILE_POINT_COUNT,
    compute_beeswarm_layout,
    compute_jitter,
    downsample_points,
)
from explainers.core.filters import RangeFilter
from explainers.io.study_loading import open_study
from explainers.utils import cache
from tests.support.linear_factories import (
    compute_linear_attributions,
    make_attribution_subset,
    make_linear_study,
)

WEIGHTS = {"a": 1, "b": 16, "c": -4, "d": 64}


@pytest.mark.parametrize("segment", [None, RangeFilter("a", low=0)])
def test_beeswarm_layout_matches_attributions_and_sums_remainder(segment):
    study = make_linear_study(WEIGHTS, row_count=QUANTILE_POINT_COUNT)
    expected = compute_linear_attributions(study, WEIGHTS)
    if segment:
        expected = expected[study.table["a"] >= 0]
    rows = compute_beeswarm_layout(make_attribution_subset(study, segment=segment), 3)
    assert [row.features for row in rows] == [("d",), ("b",), ("c", "a")]
    for row in rows:
        attributions = expected[list(row.features)].sum(axis=1)
        assert dict(zip(row.row_indices, row.attributions, strict=True)) == pytest.approx(
            dict(attributions)
        )
        assert row.mean_abs == pytest.approx(attributions.abs().mean())


def test_beeswarm_layout_never_aggregates_single_feature():
    assert [
        len(row.features)
        for row in compute_beeswarm_layout(make_attribution_subset(make_linear_study(WEIGHTS)), 4)
    ] == [1] * 4


def test_beeswarm_layout_colors_by_rank_despite_outlier():
    table = pd.DataFrame({"a": [3.0, 1e9, 1.0, 2.0, 4.0]})
    (row,) = compute_beeswarm_layout(
        make_attribution_subset(make_linear_study({"a": 1}, table=table)), 5
    )
    assert row.coloring.color_values.tolist() == [0.5, 1, 0, 0.25, 0.75]
    assert (row.coloring.min_value, row.coloring.max_value) == (1, 1e9)


def test_beeswarm_layout_downsamples_deterministically():
    subset = make_attribution_subset(make_linear_study({"a": 1}, row_count=20_000))
    (first,) = compute_beeswarm_layout(subset, 5)
    cache.clear_cache()
    (second,) = compute_beeswarm_layout(subset, 5)
    assert (
        QUANTILE_POINT_COUNT <= len(first.row_indices) <= QUANTILE_POINT_COUNT + BEESWARM_BIN_COUNT
    )
    assert (first.row_indices.tolist(), first.jitter.tolist()) == (
        second.row_indices.tolist(),
        second.jitter.tolist(),
    )


def test_beeswarm_layout_colors_top_categories_and_marks_missing():
    target_by_category = {"low": -9, "high": 9, "up": 4, "x": 2, "y": 0.8, "z": 1, None: 1}
    values = list(target_by_category) * 40
    table = pd.DataFrame({"kind": pd.Categorical(values)})
    model = HistGradientBoostingRegressor(max_iter=30).fit(
        table, [target_by_category[value] for value in values]
    )
    (row,) = compute_beeswarm_layout(make_attribution_subset(open_study(model, table)), 5)
    assert row.coloring.categories == ("low", "x", "up", "high")
    color_by_category = {"low": 0, "x": 1, "up": 2, "high": 3, None: -1}
    assert row.coloring.color_values.tolist() == [
        color_by_category.get(values[row_index], 4) for row_index in row.row_indices
    ]
    assert row.is_missing.tolist() == [values[row_index] is None for row_index in row.row_indices]


@given(st.integers(0, 999), st.integers(1, 20_000), st.integers(1, 5))
def test_downsample_points_preserves_distribution_extremes_bins_and_colors(
    seed, row_count, degrees_of_freedom
):
    rng = np.random.default_rng(seed)
    attributions = rng.standard_t(degrees_of_freedom, row_count)
    bin_indices = np.round(attributions / (np.ptp(attributions) or 1) * BEESWARM_BIN_COUNT).astype(
        int
    )
    color_indices = (np.arange(row_count) == rng.integers(row_count)).astype(int)
    point_indices = downsample_points(attributions, bin_indices, color_indices)
    assert (
        len(set(point_indices))
        == len(point_indices)
        <= QUANTILE_POINT_COUNT + BEESWARM_BIN_COUNT + 2
    )
    assert {attributions.argmin(), attributions.argmax(), color_indices.argmax()} <= set(
        point_indices
    )
    assert set(bin_indices[point_indices]) == set(bin_indices)
    assert stats.ks_2samp(attributions[point_indices], attributions).statistic < 0.08


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=200))
def test_compute_jitter_is_bounded_uniform_and_symmetric(bin_indices):
    bin_indices = np.array(bin_indices)
    jitter = compute_jitter(bin_indices)
    assert np.abs(jitter).max() <= 1
    jitter_by_bin = [np.sort(jitter[bin_indices == bin_index]) for bin_index in set(bin_indices)]
    steps = np.concatenate([np.diff(offsets) for offsets in jitter_by_bin])
    assert (steps > 0).all()
    assert np.allclose(steps, steps[:1])
    assert all(
        0 in offsets and abs((offsets > 0).sum() - (offsets < 0).sum()) <= 1
        for offsets in jitter_by_bin
    )
