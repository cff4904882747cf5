import numpy as np
import pytest

from explainers.analysis.local.explanation import compute_local_explanation
from explainers.analysis.local.plots.waterfall import plot_waterfall
from explainers.analysis.local.text.narrative import story
from explainers.backends.scales import list_units
from explainers.examples import open_example
from explainers.presentation.theme import LIGHT_THEME
from tests.support.narrative_factories import (
    make_single_feature_study,
    make_study_with_attributions,
    make_study_with_probability,
    parse_displayed_number,
    parse_narrative_numbers,
)


def plot_row(study, row=0):
    return plot_waterfall(study, compute_local_explanation(study, row), LIGHT_THEME).figure


def get_bar_trace(figure):
    return next(trace for trace in figure.data if trace.type == "bar")


def get_annotation_texts(figure):
    return [
        annotation.text.replace("<b>", "").replace("</b>", "")
        for annotation in figure.layout.annotations
    ]


@pytest.mark.parametrize("row", [0, 1, 2, 3])
def test_plot_waterfall_labels_match_narrative(row):
    study = open_example("loans")
    for unit in list_units(study):
        narrative = story(study, row, unit)
        _, *annotations = get_annotation_texts(
            plot_waterfall(study, narrative.explanation, LIGHT_THEME).figure
        )
        *steps, start, end = (
            parse_displayed_number(annotation.removesuffix("%")) for annotation in annotations
        )
        base_value, changes, prediction = parse_narrative_numbers(narrative.sentences)
        assert (start, start + sum(steps), end) == (base_value, prediction, prediction)
        assert set(changes[:-1]) <= set(steps)


def test_plot_waterfall_bars_connect_base_value_to_prediction():
    figure = plot_row(
        make_study_with_attributions(
            {"size": 40, "age": -25, "view": 10}, base_value=200, cutoff=210
        )
    )
    np.testing.assert_allclose(get_bar_trace(figure).base, [200, 240, 215])
    np.testing.assert_allclose(get_bar_trace(figure).x, [40, -25, 10])
    assert get_bar_trace(figure).marker.color == (
        LIGHT_THEME.warm,
        LIGHT_THEME.cool,
        LIGHT_THEME.warm,
    )
    assert figure.layout.shapes[0].x0 == 210
    assert "ercentile 83" in get_bar_trace(figure).hovertext[0]


def test_plot_waterfall_points_to_distant_cutoff():
    figure = plot_row(make_study_with_probability(0.03, 0.01))
    assert "Cut-off 50% →" in get_annotation_texts(figure)
    assert figure.layout.xaxis.range[1] < 0.1


def test_plot_waterfall_aggregates_remaining_features():
    figure = plot_row(
        make_study_with_attributions({f"x{n}": n + 5 for n in range(30)}, base_value=100)
    )
    assert figure.layout.yaxis.ticktext[-2] == "22 other columns"


def test_plot_waterfall_wraps_and_escapes_long_label():
    name = "<i>$ " + "a very long question " * 4
    label = plot_row(
        make_single_feature_study(name.strip(), ["an answer " * 9 + "!", "b"])
    ).layout.yaxis.ticktext[1]
    assert "<i>" not in label
    assert "$" not in label
    assert label.count("question") == 4
    assert max(map(len, label.split("<br>"))) < 80


def test_plot_waterfall_names_single_remaining_feature():
    figure = plot_row(make_study_with_attributions({"age": 30, "debt": 0}, base_value=100))
    assert figure.layout.yaxis.ticktext[-2].startswith("debt")
