from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from explainers.analysis.interaction.contrasts import find_interaction_contrast
from explainers.analysis.interaction.h_statistic import interactions
from explainers.analysis.interaction.pair_dependence import (
    PairAxis,
    build_pair_axis,
    compute_pair_dependence,
)
from explainers.analysis.interaction.plots.axes import build_axis_layout
from explainers.analysis.interaction.plots.rankings import plot_interaction_matrix
from explainers.analysis.interaction.plots.slices import plot_pair_slices
from explainers.analysis.interaction.plots.surface import plot_pair_surface
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.theme import LIGHT_THEME
from tests.support.interaction_factories import make_interaction_study


def plot_surface(study, *pair, unit="prediction", **options):
    dependence = compute_pair_dependence(study, *pair, unit)
    return dependence, plot_pair_surface(
        study, dependence, find_interaction_contrast(dependence), LIGHT_THEME, **options
    )


def select_traces(chart, **selector):
    return list(chart.figure.select_traces(selector))


@pytest.mark.parametrize(
    ("pair", "kinds"),
    [
        (("use", "income"), ["contour"]),
        (("use", "age"), ["contour", "heatmap"]),
        (("age", "town"), ["heatmap"]),
        (("owner", "plan"), ["heatmap"]),
        (("constant", "visits"), ["heatmap"]),
    ],
)
def test_plot_pair_surface_draws_each_grid_point_once(pair, kinds):
    study = make_interaction_study()
    dependence, chart = plot_surface(study, *pair)
    surface_traces = [trace for trace in chart.figure.data if trace.type in {"contour", "heatmap"}]
    assert [trace.type for trace in surface_traces] == kinds
    z_values = np.concatenate([np.ravel(trace.z) for trace in surface_traces])
    assert sorted(z_values[~np.isnan(z_values)]) == sorted(dependence.surface.pdp.ravel())
    for line in select_traces(
        plot_pair_slices(study, dependence, find_interaction_contrast(dependence), LIGHT_THEME),
        opacity=0.25,
    ):
        assert [y for y in line.y if y is not None] in dependence.surface.pdp.T.tolist()


@pytest.mark.parametrize(("unit", "cutoff"), [("prediction", 0.2), ("additive", np.log(0.25))])
def test_plot_pair_surface_cutoff_separates_tiles(unit, cutoff):
    dependence, chart = plot_surface(
        replace(make_interaction_study("binary"), cutoff=0.2), "use", "plan", unit=unit
    )
    (line,) = select_traces(chart, name="cut-off")
    midpoints = np.column_stack([line.x, line.y]).reshape(-1, 3, 2)[:, :2].mean(axis=1)
    assert len(midpoints) > 0
    for x, y in midpoints:
        sides = [(x - 0.5, y), (x + 0.5, y)] if y % 1 == 0 else [(x, y - 0.5), (x, y + 0.5)]
        first_value, second_value = (dependence.surface.pdp[round(i), round(j)] for i, j in sides)
        assert min(first_value, second_value) < cutoff <= max(first_value, second_value)


def test_plot_pair_surface_interaction_term_names_scale_without_cutoff():
    _, chart = plot_surface(
        make_interaction_study("binary"), "use", "plan", show_interaction_term=True
    )
    assert "log-odds" in chart.caption
    assert "Log-odds" in chart.figure.data[0].colorbar.title.text
    assert not select_traces(chart, name="cut-off")


def test_plot_pair_surface_positions_rows_and_marks_selection():
    study = make_interaction_study()
    dependence, chart = plot_surface(study, "visits", "plan", selected_row_index=7)
    sample_trace, selected_trace = select_traces(chart, name="rows")
    assert list(selected_trace.customdata[0]) == ["row", 7]
    rows = study.table.take([row for _, row in sample_trace.customdata])
    assert list(dependence.x_axis.grid[np.rint(sample_trace.x).astype(int)]) == list(rows.visits)
    assert list(dependence.y_axis.grid[np.rint(sample_trace.y).astype(int)]) == list(rows.plan)


def test_axis_layout_staggers_long_labels():
    study = make_interaction_study()
    labels = build_axis_layout(
        StudyFormatter(study), build_pair_axis(study, "town"), is_horizontal=True
    )["ticktext"]
    assert all(text.count("<br>") <= 1 and "town" in text for text in labels)
    names = PairAxis("town", pd.Index([f"Somerset{n}" for n in range(12)]), False, False)
    labels = build_axis_layout(StudyFormatter(study), names, is_horizontal=True)["ticktext"]
    assert labels[:3] == ["Somerset0", " <br>Somerset1", "Somerset2"]


def test_plot_interaction_matrix_cells_emit_their_pair():
    study = make_interaction_study()
    figure = plot_interaction_matrix(
        study, interactions(study), LIGHT_THEME, has_segment=False
    ).figure
    names = [text.split()[0] for text in figure.layout.yaxis.ticktext]
    (cell_trace,) = figure.data
    assert len(cell_trace.x) == len(names) * (len(names) - 1)
    for x, base, (_, *pair) in zip(
        cell_trace.x, cell_trace.base, cell_trace.customdata, strict=True
    ):
        assert {names[x], names[round(base + 0.5)]} == set(pair)
