import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

from explainers.analysis.interaction.contrasts import find_interaction_contrast
from explainers.analysis.interaction.h_statistic import compute_pair_interaction, interactions
from explainers.analysis.interaction.pair_dependence import (
    MAX_DISCRETE_POINTS,
    build_pair_axis,
    compute_pair_dependence,
)
from explainers.backends.sampling import subsample_indices
from explainers.core.filters import CategoryFilter
from explainers.io.study_loading import open_study
from tests.support.interaction_factories import make_interaction_study
from tests.support.linear_factories import make_linear_study


@given(st.integers(0, 1000), st.sampled_from([1e-4, 1, 1e6]), st.booleans())
def test_pair_axis_continuous_is_increasing_and_excludes_outlier(seed, scale, is_integer):
    inliers = np.random.default_rng(seed).normal(3, 20, 199)
    inliers = inliers.round() if is_integer else inliers * scale
    values = pd.Series(np.append(inliers, 1e12))
    axis = build_pair_axis(make_linear_study({"x": 1}, table=values.to_frame("x")), "x")
    assert axis.is_continuous
    assert (np.diff(axis.grid) > 0).all()
    assert inliers.min() <= axis.grid[0] < axis.grid[-1] <= inliers.max()
    assert not is_integer or (axis.grid % 1 == 0).all()
    coordinates = axis.transform(values.sort_values())
    assert (np.diff(coordinates) >= 0).all()
    assert (coordinates[0], coordinates[-1]) == (0, len(axis.grid) - 1)


def test_pair_axis_discrete_values_and_missing_last():
    study = make_interaction_study()
    assert list(build_pair_axis(study, "visits").grid) == [0, 1, 2, 3]
    assert list(build_pair_axis(study, "plan").grid) == ["basic", "plus", "pro"]
    age = build_pair_axis(study, "age")
    assert pd.isna(age.grid[-1])
    assert ((age.transform(study.table.age) == age.value_count) == study.table.age.isna()).all()


def test_pair_dependence_date_axis_is_continuous():
    days = pd.date_range("2020-01-01", periods=100)
    table = pd.DataFrame({"day": days, "size": np.arange(100) % 7})
    day_encoder = FunctionTransformer(lambda frame: frame["day"].dt.day_of_year.to_frame())
    encoder = make_column_transformer((day_encoder, ["day"]), remainder="passthrough")
    model = make_pipeline(encoder, LinearRegression()).fit(table, days.day_of_year)
    dependence = compute_pair_dependence(open_study(model, table), "size", "day")
    assert dependence.x_axis.is_continuous
    np.testing.assert_allclose(dependence.surface.pdp[:, 0], dependence.x_axis.grid.day_of_year)


def test_pair_dependence_averages_over_unplotted_rare_categories():
    study = make_interaction_study()
    dependence = compute_pair_dependence(study, "town", "use")
    assert (dependence.x_axis.feature, len(dependence.y_axis.grid)) == ("use", MAX_DISCRETE_POINTS)
    assert list(dependence.row_indices) == list(
        np.flatnonzero(study.table.town.isin(dependence.y_axis.grid))
    )
    assert dependence.surface.provenance.background_size == len(study.table)


def test_pair_dependence_has_data_within_one_grid_step():
    dependence = compute_pair_dependence(make_interaction_study(), "use", "echo")
    for point, has_data in np.ndenumerate(dependence.has_data):
        assert has_data == (np.abs(dependence.coordinates - point) < 1.5).all(axis=1).any()
    assert 0 < dependence.has_data.mean() < 0.5


def test_interaction_contrast_finds_known_interaction():
    dependence = compute_pair_dependence(make_interaction_study(), "plan", "use")
    result = find_interaction_contrast(dependence)
    x_distance = (
        dependence.x_axis.grid[result.end_index] - dependence.x_axis.grid[result.start_index]
    )
    assert dependence.y_axis.grid[result.slice_indices[0]] == "pro"
    assert x_distance > 0.6
    assert result.changes == pytest.approx((50 * x_distance, 10 * x_distance), rel=0.3)


def test_pair_axis_sorts_many_categories_by_effect():
    table = pd.DataFrame({"town": pd.Categorical(list("abcdef") * 30)})
    model = HistGradientBoostingRegressor(max_iter=3).fit(table, [3, 1, 4, 0, 5, 2] * 30)
    assert "".join(build_pair_axis(open_study(model, table), "town").grid) == "dbface"


def test_pair_dependence_segment_filters_rows_but_not_h():
    study = make_interaction_study()
    dependence = compute_pair_dependence(
        study, "use", "visits", segment=CategoryFilter("plan", ("pro",))
    )
    assert set(study.table.plan[dependence.row_indices]) == {"pro"}
    assert dependence.statistics.h == compute_pair_dependence(study, "use", "visits").statistics.h


def test_pair_interaction_of_unlisted_pair_uses_same_sample():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 9)), columns=list("abcdefghi"))
    model = make_pipeline(PolynomialFeatures(interaction_only=True), LinearRegression())
    study = open_study(
        model.fit(table, 9 * table.iloc[:, :7].sum(axis=1) + table.h * table.i), table
    )
    result = interactions(study)
    assert "h" not in {*result.pairs["first"], *result.pairs["second"]}
    rows = table.take(subsample_indices(np.arange(150), result.provenance.background_size))
    interaction_term = (rows.h - rows.h.mean()) * (rows.i - rows.i.mean())
    assert compute_pair_interaction(study, "i", "h").strength == pytest.approx(
        interaction_term.std(ddof=0)
    )
