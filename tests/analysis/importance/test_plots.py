import html

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from explainers.analysis.importance.plots import EXPANDED_BEESWARM_ROWS, plot_importance
from explainers.backends.attributions import attributions
from explainers.core.filters import RangeFilter
from explainers.examples import open_example
from explainers.io.study_loading import open_study
from explainers.presentation.theme import LIGHT_THEME
from tests.support.linear_factories import make_attribution_subset, make_linear_study


def plot_study(study, segment=None, **options):
    return plot_importance(
        study, make_attribution_subset(study, segment=segment), LIGHT_THEME, **options
    )


def test_plot_importance_points_match_their_rows_attributions():
    study = open_example("loans")
    attribution_points = attributions(study).in_unit("prediction").values * 100
    bars, *point_traces = plot_study(study).figure.data
    features = [name for _, name in bars.customdata]
    for point_trace in point_traces:
        (row_number,) = set(np.abs(np.subtract.outer(point_trace.y, bars.y)).argmin(axis=1))
        members = (
            [features[row_number]]
            if features[row_number]
            else attribution_points.columns.difference(features[:-1])
        )
        expected = attribution_points[members].sum(axis=1)
        assert point_trace.x == pytest.approx(
            expected[point_trace.customdata[:, 1].tolist()].to_numpy()
        )
        assert bars.x[row_number] == pytest.approx(expected.abs().mean())


def test_plot_importance_aggregates_remaining_features():
    study = make_linear_study({f"c{index}": 2.0**-index for index in range(40)})
    labels = plot_study(study, max_rows=EXPANDED_BEESWARM_ROWS).figure.layout.yaxis.ticktext
    assert labels == (*study.features[:14], "26 other columns")


def test_plot_importance_keeps_height_with_long_labels():
    short, long = (
        plot_study(make_linear_study({f"{name}{index}": 0.9**index for index in range(20)})).figure
        for name in ("c", "a question that runs on for three whole lines of the label ")
    )
    assert len(long.layout.yaxis.ticktext) < len(short.layout.yaxis.ticktext)
    assert long.layout.height == pytest.approx(short.layout.height, abs=10)


def test_plot_importance_escapes_long_label_without_truncation():
    name = "<b>Share</b> of $income$ & %{x} " + "spent on rent " * 8 + "x" * 40
    figure = plot_study(make_linear_study({name: 1})).figure
    lines = figure.layout.yaxis.ticktext[0].split("<br>")
    assert html.unescape("".join(lines)).replace(" ", "") == name.replace(" ", "")
    assert figure.layout.yaxis.range[0] >= 15 * len(lines)
    for text in (*lines, figure.data[1].hovertext[0]):
        assert not any(markup in text for markup in ("<b>Share", "$", "%{"))


def test_plot_importance_wraps_snake_case_at_word_boundaries():
    figure = plot_study(make_linear_study({"status_of_existing_checking_account": 1})).figure
    assert figure.layout.yaxis.ticktext == ("status_of_existing_<br>checking_account",)


def test_plot_importance_marks_missing_values():
    table = pd.DataFrame({"id": list("abcd"), "age": [20, 30, 40, np.nan]})
    model = DecisionTreeRegressor().fit(table[["age"]], [1, 2, 3, 10])
    figure = plot_study(open_study(model, table)).figure
    _, point_trace, missing_trace = figure.data
    assert (point_trace.marker.symbol, missing_trace.marker.symbol) == (None, "x")
    assert missing_trace.hovertext.tolist() == [
        "The row with ID d<br>age: missing<br>Contribution: +6"
    ]
    assert "20 to 40" in figure.layout.annotations[-1].text
    assert "missing" in figure.layout.annotations[-1].text


def test_plot_importance_caption_reports_segment_and_downsampling():
    study = make_linear_study({"age": 1}, row_count=2000)
    table_chart = plot_study(study)
    segment_chart = plot_study(study, RangeFilter("age", low=2))
    assert "All 2,000 rows" in table_chart.caption
    assert f"up to {len(table_chart.figure.data[1].x)} per column" in table_chart.caption
    assert f"{(study.table['age'] >= 2).sum()} of 2,000 rows" in segment_chart.caption
    assert "Each dot is one row" in segment_chart.caption


def test_plot_importance_constant_model_has_valid_axes():
    layout = plot_study(make_linear_study({"age": 0})).figure.layout
    assert layout.xaxis.range[0] < 0 < layout.xaxis.range[1]
    assert layout.xaxis2.range[1] > 0
