"""Exported charts: their data tables, and their figures in the light theme."""

import io
import json
import re

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from explainers import attributions, interactions, open_study
from explainers.analysis.crosscheck.plots import plot_reference_comparison
from explainers.analysis.crosscheck.results import ReferenceComparison
from explainers.analysis.dependence.axis_scale import build_axis_scale
from explainers.analysis.dependence.curves import compute_effect_curves, compute_row_ice_curve
from explainers.analysis.dependence.plots.axes import EffectAxes
from explainers.analysis.dependence.plots.curves import EffectPlotOptions, plot_effect_curves
from explainers.analysis.dependence.plots.gallery import plot_effect_gallery
from explainers.analysis.dependence.plots.scatter import plot_dependence_scatter
from explainers.analysis.importance.attribution_subset import select_attributions
from explainers.analysis.importance.plots import plot_importance
from explainers.analysis.interaction.contrasts import find_interaction_contrast
from explainers.analysis.interaction.pair_dependence import compute_pair_dependence
from explainers.analysis.interaction.plots.rankings import (
    plot_interaction_matrix,
    plot_overall_interactions,
    plot_pair_ranking,
)
from explainers.analysis.interaction.plots.slices import plot_pair_slices
from explainers.analysis.interaction.plots.surface import plot_pair_surface
from explainers.analysis.local.explanation import compute_local_explanation
from explainers.analysis.local.plots.comparisons import plot_row_comparison
from explainers.analysis.local.plots.waterfall import plot_waterfall
from explainers.analysis.local.row_comparison import compare_rows
from explainers.export.figures import serialize_figure
from explainers.export.spreadsheet import export_excel_csv
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import DARK_THEME, LIGHT_THEME, escape_plotly_text
from explainers.utils.i18n import get_locale, use_locale
from tests.support.hostile_text import HOSTILE_NAMES, make_hostile_model_and_table

COLOR_PATTERN = re.compile(r"#([0-9a-f]{6})|rgb\(([\d., ]+)\)")


@pytest.fixture(scope="module")
def study():
    return open_study(*make_hostile_model_and_table())


def plot_all_charts(study, theme):
    formatter = StudyFormatter(study)
    pairs = interactions(study)
    subset = select_attributions(study, attributions(study).in_unit("prediction"))
    effect_curves = compute_effect_curves(study, HOSTILE_NAMES[3], "prediction")
    frame = EffectAxes(formatter, build_axis_scale(study, effect_curves), theme)
    pair_dependence = compute_pair_dependence(study, *HOSTILE_NAMES[:2], "prediction", None)
    return {
        "waterfall": plot_waterfall(study, compute_local_explanation(study, 5), theme),
        "difference": plot_row_comparison(study, compare_rows(study, 5, 9), theme),
        "importance": plot_importance(study, subset, theme),
        "effect": plot_effect_curves(
            frame,
            EffectPlotOptions(color_by=HOSTILE_NAMES[0]),
            row_curve=compute_row_ice_curve(study, effect_curves, 5),
        ),
        "dependence": plot_dependence_scatter(frame, subset, HOSTILE_NAMES[1]),
        "gallery": plot_effect_gallery(formatter, [effect_curves], True, None, theme),
        "surface": plot_pair_surface(
            study, pair_dependence, find_interaction_contrast(pair_dependence), theme
        ),
        "lines": plot_pair_slices(
            study, pair_dependence, find_interaction_contrast(pair_dependence), theme
        ),
        "ranking": plot_pair_ranking(study, pairs, HOSTILE_NAMES[:2], theme, False),
        "matrix": plot_interaction_matrix(study, pairs, theme, False),
        "columns": plot_overall_interactions(study, pairs, theme, False),
    }


@pytest.fixture(scope="module")
def charts(study):
    return plot_all_charts(study, LIGHT_THEME)


@pytest.fixture(scope="module")
def exported_tables(charts):
    files = {name: io.BytesIO(export_excel_csv(chart.data)) for name, chart in charts.items()}
    return {name: pd.read_csv(file, encoding="utf-8-sig") for name, file in files.items()}


def test_chart_csv_keeps_names_and_escapes_formulas(exported_tables):
    escaped_names = {*HOSTILE_NAMES[:3], "'=1+1"}
    for name in ("waterfall", "importance", "ranking", "matrix", "columns"):
        assert escaped_names <= set(exported_tables[name].to_numpy().ravel())
    assert list(exported_tables["dependence"].columns[1:3]) == ["'=1+1", HOSTILE_NAMES[1]]
    assert set(exported_tables["surface"].columns[:2]) == set(HOSTILE_NAMES[:2])


def test_chart_csv_holds_attributions_without_jitter(study, exported_tables):
    attribution_values = attributions(study).values
    scatter_table = exported_tables["dependence"]
    assert scatter_table.iloc[:, 0].tolist() == study.table["customer_id"].tolist()
    assert scatter_table["'=1+1"].tolist() == study.table["=1+1"].tolist()
    np.testing.assert_allclose(scatter_table["Contribution"], attribution_values["=1+1"])
    importances = attribution_values.abs().mean().sort_values(ascending=False)
    np.testing.assert_allclose(
        exported_tables["importance"]["Average size of contribution"], importances
    )
    waterfall_table = exported_tables["waterfall"]
    np.testing.assert_allclose(
        sorted(waterfall_table["Contribution"].dropna()), sorted(attribution_values.iloc[5])
    )
    np.testing.assert_allclose(waterfall_table.iloc[-2:, -1], study.predictions[5])


def test_chart_csv_curves_match_model_predictions(study, exported_tables):
    def predict_mean(**values):
        return study.predict(study.table.assign(**values)).mean()

    for name in ("effect", "gallery"):
        expected = [predict_mean(**{"=1+1": value}) for value in exported_tables[name]["Value"]]
        np.testing.assert_allclose(exported_tables[name]["Average (PDP)"], expected)
    for name in ("surface", "lines"):
        expected = [
            predict_mean(**point) for point in exported_tables[name].iloc[:, :2].to_dict("records")
        ]
        np.testing.assert_allclose(exported_tables[name].iloc[:, 2], expected)


def test_chart_data_is_built_on_demand_in_the_language_of_the_figure():
    calls = []

    def build_data():
        calls.append(get_locale())
        return pd.DataFrame({"value": [1]})

    with use_locale("zh"):
        chart = Chart(go.Figure(), "title", "caption", build_data)
    assert calls == []
    assert chart.data is chart.data
    assert calls == ["zh"]


def test_chart_data_names_every_feature_and_row_that_the_figure_names(study, charts):
    formatter = StudyFormatter(study)
    labels = [*map(formatter.get_column_label, study.features), *study.table["customer_id"]]
    for name, chart in charts.items():
        figure_text = json.dumps(serialize_figure(chart.figure), ensure_ascii=False)
        data_text = " ".join(map(str, [*chart.data.columns, *chart.data.to_numpy().ravel()]))
        drawn = [
            label
            for label in labels
            if json.dumps(escape_plotly_text(label), ensure_ascii=False)[1:-1] in figure_text
        ]
        assert drawn, name
        assert [label for label in drawn if label not in data_text] == [], name
        assert not set(drawn) & set(map(formatter.get_column_label, chart.undrawn_features)), name


def test_effect_chart_data_holds_the_curve_of_the_chosen_row(study, charts):
    data = charts["effect"].data
    row = study.table.iloc[[5]]
    expected = [study.predict(row.assign(**{"=1+1": value}))[0] for value in data["Value"]]
    np.testing.assert_allclose(data.filter(like="ID-005").squeeze(), expected)


def test_difference_chart_data_sums_to_the_difference_of_the_predictions(study, charts):
    expected = study.predictions[5] - study.predictions[9]
    assert charts["difference"].data.iloc[:, -1].sum() == pytest.approx(expected)


def test_crosscheck_chart_data_holds_both_results_at_each_grid_point(study):
    grid = pd.Index([0.0, 1.0, 2.0], name=HOSTILE_NAMES[3])
    actual = np.arange(6.0).reshape(2, 3)
    comparison = ReferenceComparison(
        "ice", "alibi", (HOSTILE_NAMES[3],), (grid,), actual, actual + 0.5, 1.0, 2
    )
    assert plot_reference_comparison(study, comparison).data.to_numpy().tolist() == [
        [series, point, actual[series, point], actual[series, point] + 0.5]
        for series in range(2)
        for point in range(3)
    ]


def test_serialize_figure_converts_dark_theme_and_drops_hover_ids(study, charts):
    def split_colors(chart):
        text = json.dumps(serialize_figure(chart.figure))
        colors = [
            list(bytes.fromhex(code)) if code else json.loads(f"[{rgb}]")
            for code, rgb in COLOR_PATTERN.findall(text)
        ]
        return colors, COLOR_PATTERN.sub("", text)

    for name, dark in plot_all_charts(study, DARK_THEME).items():
        (actual, remainder), (expected, expected_remainder) = map(
            split_colors, (dark, charts[name])
        )
        assert remainder == expected_remainder
        np.testing.assert_allclose(actual, expected, atol=3, err_msg=name)
        assert set(re.findall(r"ID-\d+", remainder)) <= {"ID-005"}
