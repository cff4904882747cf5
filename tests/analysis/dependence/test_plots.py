import numpy as np
import pytest

from explainers.analysis.dependence.axis_scale import build_axis_scale
from explainers.analysis.dependence.curves import compute_effect_curves, compute_row_ice_curve
from explainers.analysis.dependence.plots.axes import EffectAxes
from explainers.analysis.dependence.plots.curves import EffectPlotOptions, plot_effect_curves
from explainers.analysis.dependence.plots.gallery import plot_effect_gallery
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import LIGHT_THEME
from tests.support.interaction_factories import make_interaction_study


def get_traces_by_name(study, feature, options, row_index=None):
    curves = compute_effect_curves(study, feature, "prediction")
    axes = EffectAxes(StudyFormatter(study), build_axis_scale(study, curves), LIGHT_THEME)
    row_curve = None if row_index is None else compute_row_ice_curve(study, curves, row_index)
    figure = plot_effect_curves(axes, options, row_curve=row_curve).figure
    return {trace.name: trace for trace in figure.data if trace.name}


def compute_pdp_by_loop(study, feature, values):
    return np.array(
        [study.predict(study.table.assign(**{feature: value})).mean() for value in values]
    )


@pytest.mark.parametrize("is_centered", [False, True])
def test_plot_effect_curves_pdp_matches_model(is_centered):
    study = make_interaction_study()
    expected = compute_pdp_by_loop(study, "visits", range(4))
    plotted = get_traces_by_name(study, "visits", EffectPlotOptions(is_centered))[
        "Average (PDP)"
    ].y[:4]
    assert plotted == pytest.approx(expected - is_centered * expected[0])


def test_plot_effect_curves_multiclass_colors_are_distinct():
    traces = get_traces_by_name(
        make_interaction_study("multiclass"), "use", EffectPlotOptions(), row_index=0
    ).values()
    colors = [trace.line.color for trace in traces if trace.mode == "lines+markers"]
    assert len(set(colors)) == len(colors) == 5  # PDP, ALE, two other classes and the row


def test_plot_effect_gallery_centers_on_row_mean():
    study = make_interaction_study()
    curves_by_feature = [compute_effect_curves(study, "visits", "prediction")]
    plotted = (
        plot_effect_gallery(StudyFormatter(study), curves_by_feature, True, None, LIGHT_THEME)
        .figure.data[-1]
        .y[:4]
    )
    expected = compute_pdp_by_loop(study, "visits", range(4))
    assert plotted == pytest.approx(expected - expected[study.table.visits].mean(), abs=1e-6)
