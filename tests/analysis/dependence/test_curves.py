import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from explainers.analysis.dependence.axis_scale import build_axis_scale
from explainers.analysis.dependence.curve_shapes import classify_curve_shape
from explainers.analysis.dependence.curves import compute_effect_curves
from explainers.analysis.dependence.observed_data import (
    compute_axis_histogram,
    compute_binned_target_means,
)
from explainers.analysis.dependence.text import format_effect_summary, format_effect_title
from explainers.io.study_loading import open_study
from explainers.presentation.formatter import StudyFormatter
from tests.support.linear_factories import make_linear_study


def make_tree_study(table, target):
    model = DecisionTreeRegressor(random_state=0).fit(table, target)
    return open_study(model, table.assign(price=target), target="price")


def format_title(study, feature):
    return format_effect_title(
        StudyFormatter(study), compute_effect_curves(study, feature, "prediction")
    )


@given(st.integers(1, 2999))
def test_effect_title_reports_exact_step_threshold(threshold):
    table = pd.DataFrame({"size": np.arange(3000.0)})
    study = make_tree_study(table, 7.0 * (table["size"] >= threshold))
    assert (
        format_title(study, "size")
        == f"The predicted price steps up by 7 once size reaches {threshold:,}"
    )


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (lambda x: x, "rises with size"),
        (lambda x: -x, "falls with rising size"),
        (lambda x: (x - 8) ** 2, "is U-shaped in size, lowest at 8"),
        (lambda x: -abs(x - 11), "is hump-shaped in size, highest at 11"),
        (np.sin, "goes up and down across size"),
        (lambda x: 0 * x, "does not change with size"),
    ],
)
def test_effect_title_states_known_shape(target, expected):
    table = pd.DataFrame({"size": np.arange(20.0)})
    assert (
        format_title(make_tree_study(table, target(table["size"])), "size")
        == f"The predicted price {expected}"
    )


@given(st.lists(st.integers(0, 9), min_size=3, max_size=12).filter(np.ptp))
def test_classify_curve_shape_is_consistent_with_curve(values):
    curve = np.array(values, float)
    feature_values = np.arange(len(curve))
    shape = classify_curve_shape(
        curve, feature_values, np.ones(len(curve) - 1, bool), 1 + feature_values % 3
    )
    is_consistent = {
        "rises": curve[-1] > curve[0],
        "falls": curve[-1] < curve[0],
        "valley": curve[shape.point_index] == curve.min() < min(curve[0], curve[-1]),
        "peak": curve[shape.point_index] == curve.max() > max(curve[0], curve[-1]),
        "step": abs(curve[shape.point_index] - curve[shape.point_index - 1]) >= np.ptp(curve) / 2,
    }
    assert shape.kind == "mixed" or is_consistent[shape.kind]


def test_effect_curves_outlier_is_not_step_and_uses_quantile_axis():
    study = make_linear_study({"size": 1}, table=pd.DataFrame({"size": [*range(200), 1e9]}))
    assert format_title(study, "size") == "The predicted price rises with size"
    assert (
        build_axis_scale(study, compute_effect_curves(study, "size", "prediction")).spacing
        == "quantile"
    )


def test_effect_title_ignores_few_outliers():
    table = pd.DataFrame({"size": [*np.repeat(np.arange(20.0), 500), 20, 21, 22]})
    target = np.where(table["size"] < 20, -table["size"], 30 * (table["size"] - 19))
    assert "rises" not in format_title(make_tree_study(table, target), "size")


def test_effect_summary_reports_valley_and_extreme_missing_value():
    table = pd.DataFrame({"size": [*range(20), np.nan]})
    study = make_tree_study(table, ((table["size"] - 8) ** 2).fillna(500))
    assert format_effect_summary(
        StudyFormatter(study), compute_effect_curves(study, "size", "prediction")
    ) == (
        "With size set to 0 for all rows, the average predicted price is 64; set to 8, it is 0; "
        "set to 19, it is 121; set to missing, it is 500."
    )


def test_effect_summary_reports_steep_interval():
    table = pd.DataFrame({"size": np.arange(24.0)})
    study = make_tree_study(table, 10 * (table["size"] - 11).clip(0, 3))
    assert format_effect_summary(
        StudyFormatter(study), compute_effect_curves(study, "size", "prediction")
    ) == (
        "With size set to 11 for all rows, the average predicted price is 0; set to 14, it is 30."
    )


def test_axis_histogram_bins_irregular_values_and_counts_all_rows():
    table = pd.DataFrame({"size": np.random.default_rng(0).uniform(size=100)})
    study = make_tree_study(table, table["size"])
    coordinates, counts = compute_axis_histogram(
        study, build_axis_scale(study, compute_effect_curves(study, "size", "prediction"))
    )
    assert np.diff(coordinates).min() == pytest.approx(1 / 50)
    assert counts.sum() == 100


def test_effect_curves_prefer_ale_for_correlated_features():
    size = np.repeat(np.arange(20.0), 10)
    table = pd.DataFrame({"size": size, "weight": size + np.tile([-1, 1], 100)})
    grid = pd.DataFrame([(a, b) for a in range(20) for b in range(-1, 21)], columns=table.columns)
    extrapolation_penalty = (grid["size"] - grid.weight).abs().gt(3) * -5 * grid["size"]
    study = open_study(
        DecisionTreeRegressor().fit(grid, grid["size"] + extrapolation_penalty), table
    )
    curves = compute_effect_curves(study, "size", "prediction")
    assert curves.pdp[-1] < curves.pdp[0]
    assert curves.shape.kind == "rises"
    assert "size and weight go together" in format_effect_summary(StudyFormatter(study), curves)


def test_histogram_and_target_means_match_groupby():
    table = pd.DataFrame({"size": [1.0, 2.0, 5.0, np.nan] * 20})
    study = make_tree_study(table, np.arange(80.0))
    scale = build_axis_scale(study, compute_effect_curves(study, "size", "prediction"))
    by_size = study.table.groupby("size", dropna=False).price
    assert compute_axis_histogram(study, scale)[1].tolist() == by_size.size().tolist()
    assert compute_binned_target_means(study, scale).means.tolist() == by_size.mean().tolist()
