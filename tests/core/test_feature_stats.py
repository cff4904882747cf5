import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import percentileofscore
from sklearn.linear_model import LinearRegression

from explainers.core.feature_stats import get_column_stats
from explainers.io.study_loading import open_study
from tests.support.narrative_factories import make_single_feature_study


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=30), st.integers(0, 3))
def test_compute_percentile_uses_mid_rank_and_ignores_nulls(values, missing_count):
    stats = get_column_stats(
        make_single_feature_study("x", [*values, *[np.nan] * missing_count]), "x"
    )
    assert stats.missing_fraction == missing_count / (len(values) + missing_count)
    assert stats.median_or_mode == sorted(values)[(len(values) - 1) // 2]
    assert stats.compute_percentile(np.nan) is None
    for value in values:
        assert stats.compute_percentile(value) == pytest.approx(
            percentileofscore(values, value, "mean")
        )


def test_column_stats_of_category_have_mode_and_no_percentile():
    stats = get_column_stats(make_single_feature_study("plan", ["b", "a", "b", "b"]), "plan")
    assert (stats.kind, stats.median_or_mode, stats.compute_fraction_equal("a")) == (
        "category",
        "b",
        0.25,
    )
    assert stats.compute_percentile("a") is None


def test_get_column_stats_accepts_non_feature_column():
    dates = pd.to_datetime(["2020-03-01", "2020-01-01", None])
    table = pd.DataFrame({"x": [1, 2, 3], "joined": dates})
    stats = get_column_stats(
        open_study(LinearRegression().fit(table[["x"]], [1, 2, 4]), table), "joined"
    )
    assert (stats.kind, stats.compute_percentile(dates[0]), stats.missing_count) == ("date", 75, 1)
