"""A line plot of a few slices of a pair's partial dependence."""

from functools import partial
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from explainers.analysis.interaction.contrasts import InteractionContrast, select_slice_indices
from explainers.analysis.interaction.pair_dependence import PairDependence
from explainers.analysis.interaction.plots.axes import (
    PAIR_CHART_HEIGHT,
    build_axis_layout,
    build_label_annotation,
    format_grid_labels,
)
from explainers.analysis.interaction.plots.surface import build_surface_table
from explainers.analysis.interaction.text import (
    format_pair_title,
    format_slices_caption,
    round_contrast_changes,
)
from explainers.core.study import Study
from explainers.presentation import column_names, number_formats
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import format_prediction_heading
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.layouts import build_top_legend
from explainers.presentation.text_layout import format_wrapped_label
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.presentation.value_phrases import ColumnPhrases
from explainers.utils.i18n import translate


def plot_pair_slices(
    study: Study, dependence: PairDependence, contrast: InteractionContrast | None, theme: Theme
) -> Chart:
    """Plot one line for each of a few y values, with the changes of `contrast` marked."""
    formatter = StudyFormatter(study)
    unit = dependence.surface.unit
    slice_indices = select_slice_indices(dependence, contrast)
    factor = formatter.get_display_factor(unit)
    colors = sample_colorscale(
        list(theme.value_colorscale), np.linspace(0.1, 0.95, len(slice_indices))
    )
    figure = build_base_figure(theme, PAIR_CHART_HEIGHT)
    for slice_index, color in zip(slice_indices, colors, strict=True):
        figure.add_traces(_build_slice_traces(formatter, dependence, slice_index, color))
        if contrast and slice_index in contrast.slice_indices:
            _add_contrast_marker(figure, formatter, dependence, contrast, slice_index, color, theme)
    if dependence.cutoff is not None and dependence.crosses_cutoff:
        figure.add_hline(
            dependence.cutoff * factor,
            line={"color": theme.muted, "width": 1.5, "dash": "dash"},
            annotation_text=escape_plotly_text(
                translate(
                    "Cut-off {level}", level=formatter.format_prediction(dependence.cutoff, unit)
                )
            ),
            annotation_position="top left",
        )
    output_title = column_names.capitalize_first(formatter.get_output_label(unit))
    figure.update_layout(
        xaxis=build_axis_layout(formatter, dependence.x_axis, is_horizontal=True),
        yaxis={
            "title": {"text": format_wrapped_label(output_title, 60, 1)},
            "ticksuffix": "%" if factor == 100 else "",
            "tickformat": ",~r",
            "zeroline": False,
        },
        margin={"r": 40},
        showlegend=True,
        legend=build_top_legend(itemclick=False),
    )
    caption = format_slices_caption(
        formatter, dependence, has_gaps=not dependence.has_data[:, slice_indices].all()
    )
    build_data = partial(
        build_surface_table,
        formatter,
        dependence,
        format_prediction_heading(formatter, unit),
        dependence.surface.pdp * factor,
    )
    return Chart(figure, format_pair_title(formatter, dependence, contrast), caption, build_data)


def _build_slice_traces(
    formatter: StudyFormatter, dependence: PairDependence, slice_index: int, color: str
) -> list[go.Scatter]:
    """Return a faint full line and a solid one where there is data, both broken at missing."""
    x_axis = dependence.x_axis
    unit = dependence.surface.unit
    pdp = dependence.surface.pdp[:, slice_index]
    name = column_names.capitalize_first(
        ColumnPhrases(formatter, dependence.y_axis.feature).format_condition(
            dependence.y_axis.grid[slice_index]
        )
    )
    hover_texts = [
        escape_plotly_text(f"{value}: {formatter.format_prediction(output, unit)}")
        for value, output in zip(format_grid_labels(formatter, x_axis), pdp.tolist(), strict=True)
    ]

    def insert_break(values: Any) -> list[Any]:
        return [*values[: x_axis.value_count], None, *values[x_axis.value_count :]]

    y_values = pdp * formatter.get_display_factor(unit)
    coordinates = np.arange(len(pdp))
    marker_sizes = np.where(x_axis.is_continuous & (coordinates < x_axis.value_count), 4, 9)
    common_options = {
        "x": insert_break(coordinates.tolist()),
        "mode": "lines+markers",
        "line": {"color": color, "width": 3 if x_axis.is_ordered else 1.5},
        "marker": {
            "size": np.insert(marker_sizes, x_axis.value_count, 0),
            "opacity": 1,
            "line": {"width": 0},
        },
        "hovertext": insert_break(hover_texts),
        "hoverinfo": "text",
    }
    y_with_data = np.where(dependence.has_data[:, slice_index], y_values, np.nan)
    return [
        go.Scatter(
            y=insert_break(y_values.tolist()), opacity=0.25, showlegend=False, **common_options
        ),
        go.Scatter(
            y=insert_break(y_with_data.tolist()),
            name=format_wrapped_label(name, 70, 1),
            **common_options,
        ),
    ]


def _add_contrast_marker(
    figure: go.Figure,
    formatter: StudyFormatter,
    dependence: PairDependence,
    contrast: InteractionContrast,
    slice_index: int,
    color: str,
    theme: Theme,
) -> None:
    """Add a dotted step from the start to the end of `contrast`, labeled with the change."""
    factor = formatter.get_display_factor(dependence.surface.unit)
    start, end = (
        dependence.surface.pdp[[contrast.start_index, contrast.end_index], slice_index] * factor
    )
    figure.add_scatter(
        x=[contrast.start_index, contrast.end_index, contrast.end_index],
        y=[start, start, end],
        mode="lines+markers",
        line={"color": color, "width": 1.2, "dash": "dot"},
        marker={"size": [11, 0, 11], "opacity": 1},
        hoverinfo="skip",
        showlegend=False,
    )
    change = round_contrast_changes(formatter, dependence, contrast)[
        contrast.slice_indices.index(slice_index)
    ]
    text = f"<b>{number_formats.format_signed(change)}</b>"
    figure.add_annotation(
        build_label_annotation(contrast.end_index, end, text, theme),
        bordercolor=color,
        xanchor="left",
        xshift=9,
    )
