from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainers.core.filters import (
    MAX_FILTER_VALUES,
    CategoryFilter,
    RangeFilter,
    get_full_range_filter,
)

OPTIONAL_INTEGERS = st.none() | st.integers(-20, 20)


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
@given(
    values=st.lists(OPTIONAL_INTEGERS, min_size=1), low=OPTIONAL_INTEGERS, high=OPTIONAL_INTEGERS
)
def test_range_filter_includes_bounds_and_excludes_nulls(dtype, values, low, high):
    table = pd.DataFrame({"x": pd.Series(values, dtype=dtype)})
    expected = [
        value is not None and (low is None or value >= low) and (high is None or value <= high)
        for value in values
    ]
    assert RangeFilter("x", low, high).compute_mask(table).tolist() == expected


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
@given(
    values=st.lists(st.sampled_from(["a", "b", "None", None]), min_size=1),
    categories=st.sets(st.sampled_from(["a", "None", "absent", None])),
)
def test_category_filter_matches_exact_values_and_nulls(dtype, values, categories):
    table = pd.DataFrame({"x": pd.Series(values, dtype=dtype)})
    assert CategoryFilter("x", tuple(categories)).compute_mask(table).tolist() == [
        value in categories for value in values
    ]


@pytest.mark.parametrize("time_zone", [None, "Asia/Tokyo"])
def test_range_filter_on_dates_includes_whole_last_day(time_zone):
    times = pd.to_datetime(["2020-01-01 00:00", "2020-01-02 23:59", "2020-01-03 00:00", None])
    table = pd.DataFrame({"when": times.tz_localize(time_zone)})
    mask = RangeFilter("when", high=date(2020, 1, 2)).compute_mask(table)
    assert mask.tolist() == [True, True, False, False]


def test_range_filter_matches_float32_value_at_displayed_bound():
    table = pd.DataFrame({"x": np.float32([0.1, 0.7])})
    assert RangeFilter("x", 0.1, 0.1).compute_mask(table).tolist() == [True, False]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["b", "a", None, "b"], CategoryFilter("x", ("a", "b", None))),
        ([10, 2, 1], CategoryFilter("x", (1, 2, 10))),
        (pd.Categorical(["a"], categories=["a", "unused"]), CategoryFilter("x", ("a",))),
        ([np.nan, np.nan], CategoryFilter("x", (None,))),
        ([*range(50), np.nan], RangeFilter("x", 0, 49)),
        (
            pd.date_range("2020-01-01", periods=31),
            RangeFilter("x", date(2020, 1, 1), date(2020, 1, 31)),
        ),
    ],
)
def test_get_full_range_filter_returns_categories_or_range(values, expected):
    assert get_full_range_filter(pd.DataFrame({"x": values}), "x") == expected


def test_get_full_range_filter_keeps_most_frequent_values():
    table = pd.DataFrame(
        {"x": [f"id{index}" for index in range(3 * MAX_FILTER_VALUES)] + ["twice"] * 2}
    )
    categories = get_full_range_filter(table, "x").values
    assert len(categories) == MAX_FILTER_VALUES
    assert "twice" in categories
