"""A pair's partial dependence as a contour plot (two continuous axes) or a heatmap."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from explainers.analysis.dependence.plots.tables import format_table_values
from explainers.analysis.interaction.contrasts import InteractionContrast
from explainers.analysis.interaction.pair_dependence import PairDependence
from explainers.analysis.interaction.plots.axes import (
    PAIR_CHART_HEIGHT,
    build_axis_layout,
    build_label_annotation,
    format_grid_labels,
    get_axis_limits,
)
from explainers.analysis.interaction.text import (
    format_pair_title,
    format_surface_caption,
    get_interaction_display_factor,
    get_interaction_scale_label,
    round_contrast_changes,
)
from explainers.backends.sampling import SEED, subsample_indices
from explainers.core.study import Study
from explainers.presentation import column_names, number_formats
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table, format_prediction_heading
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.text_layout import format_wrapped_label
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.array_types import Floats, Integers
from explainers.utils.i18n import translate

_MAX_POINTS = 500
_MAX_JITTER = 0.38  # in tile widths, to each side

_MAX_LABELED_TILES = 30
_MAX_COLOR_INTENSITY = 0.85  # of the full color, so that markers stay legible


def build_surface_table(
    formatter: StudyFormatter, dependence: PairDependence, heading: str, z_values: Floats
) -> pd.DataFrame:
    """Return the feature values, `z_values` and the row count of each grid point."""
    grid_indices = np.indices(z_values.shape).reshape(2, -1)
    return build_table(
        *(
            (
                formatter.get_column_label(axis.feature),
                format_table_values(formatter, axis.feature, axis.grid[indices]),
            )
            for axis, indices in zip(
                (dependence.x_axis, dependence.y_axis), grid_indices, strict=True
            )
        ),
        (heading, z_values.ravel()),
        (column_names.capitalize_first(formatter.plural_row_noun), dependence.counts.ravel()),
    )


def plot_pair_surface(
    study: Study,
    dependence: PairDependence,
    contrast: InteractionContrast | None,
    theme: Theme,
    show_interaction_term: bool = False,
    selected_row_index: int | None = None,
) -> Chart:
    """Plot the joint PDP or its interaction term, overlaid with a sample of the rows."""
    formatter = StudyFormatter(study)
    unit = dependence.surface.unit
    if show_interaction_term:
        # A zero strength means that the interaction term is only rounding error.
        factor = (
            get_interaction_display_factor(formatter) if dependence.statistics.strength > 0 else 0
        )
        z_values = dependence.surface.interaction * factor
        texts = np.vectorize(number_formats.format_signed)(z_values)
    else:
        z_values = dependence.surface.pdp * formatter.get_display_factor(unit)
        texts = np.vectorize(lambda prediction: formatter.format_prediction(prediction, unit))(
            dependence.surface.pdp
        )
    figure = build_base_figure(theme, PAIR_CHART_HEIGHT)
    figure.add_traces(
        _build_surface_traces(
            formatter,
            dependence,
            z_values,
            texts,
            _build_color_options(formatter, dependence, z_values, theme, show_interaction_term),
        )
    )
    figure.add_trace(_build_no_data_mask(dependence, theme))
    if not show_interaction_term and dependence.cutoff is not None and dependence.crosses_cutoff:
        figure.add_traces(_build_cutoff_traces(dependence, dependence.cutoff, theme))
    traces = _build_row_traces(formatter, dependence, selected_row_index, theme)
    figure.add_traces(traces)

    annotations = []
    if not dependence.x_axis.is_continuous and z_values.size <= _MAX_LABELED_TILES:
        annotations = [
            build_label_annotation(i, j, escape_plotly_text(text), theme)
            for (i, j), text in np.ndenumerate(texts)
        ]
    elif contrast and not show_interaction_term:
        annotations = _build_contrast_arrows(formatter, dependence, contrast, theme)
    figure.update_layout(
        xaxis=build_axis_layout(formatter, dependence.x_axis, is_horizontal=True),
        yaxis=build_axis_layout(formatter, dependence.y_axis, is_horizontal=False),
        shapes=_build_missing_separators(dependence, theme),
        annotations=annotations,
        hoverdistance=6,
        margin={"t": 10},
    )
    point_count = sum(len(trace.x) for trace in traces)
    caption = format_surface_caption(formatter, dependence, show_interaction_term, point_count)
    heading = (
        get_interaction_scale_label(formatter, unit)
        if show_interaction_term
        else format_prediction_heading(formatter, unit)
    )
    build_data = partial(
        build_surface_table, formatter, dependence, column_names.capitalize_first(heading), z_values
    )
    return Chart(figure, format_pair_title(formatter, dependence, contrast), caption, build_data)


def _build_no_data_mask(dependence: PairDependence, theme: Theme) -> go.Scatter:
    """Return hatching over the grid points with no rows in their neighborhood."""
    empty_indices = np.argwhere(~dependence.has_data)
    x_values = (empty_indices[:, :1] + [-0.5, 0.5, 0.5, -0.5, -0.5, np.nan]).clip(
        *get_axis_limits(dependence.x_axis)
    )
    y_values = (empty_indices[:, 1:] + [-0.5, -0.5, 0.5, 0.5, -0.5, np.nan]).clip(
        *get_axis_limits(dependence.y_axis)
    )
    hatching = {"shape": "/", "size": 7, "solidity": 0.12, "fgcolor": theme.muted}
    return go.Scatter(
        x=x_values.ravel(),
        y=y_values.ravel(),
        name="no data",
        mode="none",
        fill="toself",
        fillpattern={**hatching, "bgcolor": theme.background},
        opacity=0.72,
        hoverinfo="skip",
    )


def _build_cutoff_traces(
    dependence: PairDependence, cutoff: float, theme: Theme
) -> list[go.Scatter | go.Contour]:
    """Return the cutoff as a contour where both axes are continuous, else as tile edges."""
    line = {"color": theme.text, "width": 2, "dash": "dash"}
    is_above = dependence.surface.pdp >= cutoff
    edges = []
    contour_shape = (
        (dependence.x_axis.value_count, dependence.y_axis.value_count)
        if dependence.y_axis.is_continuous
        else (0, 0)
    )
    for i, j in np.argwhere(is_above[1:] != is_above[:-1]):
        if i + 1 >= contour_shape[0] or j >= contour_shape[1]:
            edges += [(i + 0.5, j - 0.5), (i + 0.5, j + 0.5), (np.nan, np.nan)]
    for i, j in np.argwhere(is_above[:, 1:] != is_above[:, :-1]):
        if i >= contour_shape[0] or j + 1 >= contour_shape[1]:
            edges += [(i - 0.5, j + 0.5), (i + 0.5, j + 0.5), (np.nan, np.nan)]
    x_values, y_values = np.reshape(edges, (-1, 2)).T
    x_values = x_values.clip(*get_axis_limits(dependence.x_axis))
    y_values = y_values.clip(*get_axis_limits(dependence.y_axis))
    traces = [
        go.Scatter(
            x=x_values, y=y_values, name="cut-off", mode="lines", line=line, hoverinfo="skip"
        )
    ]
    if dependence.y_axis.is_continuous:
        contours = {"start": cutoff, "end": cutoff, "size": 1, "coloring": "none"}
        z_values = dependence.surface.pdp[: contour_shape[0], : contour_shape[1]].T
        traces.append(
            go.Contour(z=z_values, name="cut-off", contours=contours, line=line, hoverinfo="skip")
        )
    return traces


def _build_row_traces(
    formatter: StudyFormatter,
    dependence: PairDependence,
    selected_row_index: int | None,
    theme: Theme,
) -> list[go.Scatter]:
    """Return a row sample, and a ring on the selected row. A click emits ["row", row_index]."""

    def build_trace(point_indices: Integers, marker: dict[str, Any]) -> go.Scatter:
        coordinates = _add_jitter(dependence, point_indices)
        row_indices = dependence.row_indices[point_indices].tolist()
        return go.Scatter(
            x=coordinates[:, 0],
            y=coordinates[:, 1],
            name="rows",
            customdata=np.array([("row", row_index) for row_index in row_indices], dtype=object),
            hovertext=_format_hover_texts(formatter, dependence, row_indices),
            hoverinfo="text",
            mode="markers",
            marker=marker,
            cliponaxis=False,
        )

    sample_indices = subsample_indices(np.arange(len(dependence.row_indices)), _MAX_POINTS)
    is_selected = dependence.row_indices == selected_row_index
    traces = [
        build_trace(
            sample_indices[~is_selected[sample_indices]],
            {"size": 4, "color": theme.text, "opacity": 0.42},
        )
    ]
    if is_selected.any():
        ring_marker = {
            "size": 12,
            "color": theme.background,
            "line": {"width": 3, "color": theme.text},
        }
        traces.append(build_trace(np.flatnonzero(is_selected), ring_marker))
    return traces


def _build_contrast_arrows(
    formatter: StudyFormatter,
    dependence: PairDependence,
    contrast: InteractionContrast,
    theme: Theme,
) -> list[dict[str, Any]]:
    """Return an arrow and a label for each of the two changes of `contrast`."""
    annotations = []
    for slice_index, change in zip(
        contrast.slice_indices, round_contrast_changes(formatter, dependence, contrast), strict=True
    ):
        tail = {"ax": contrast.start_index, "ay": slice_index, "axref": "x", "ayref": "y"}
        arrow_style = {"arrowcolor": theme.text, "arrowwidth": 1.6, "arrowhead": 2, "text": ""}
        midpoint = (contrast.start_index + contrast.end_index) / 2
        annotations.append({"x": contrast.end_index, "y": slice_index, **tail, **arrow_style})
        annotations.append(
            build_label_annotation(
                midpoint, slice_index, f"<b>{number_formats.format_signed(change)}</b>", theme
            )
        )
    return annotations


def _add_jitter(dependence: PairDependence, point_indices: Integers) -> Floats:
    """Return the coordinates with jitter on discrete axes, where rows would coincide."""
    coordinates = dependence.coordinates[point_indices]
    continuous_counts = [
        axis.value_count if axis.is_continuous else 0
        for axis in (dependence.x_axis, dependence.y_axis)
    ]
    jitter = np.random.default_rng(SEED).uniform(-_MAX_JITTER, _MAX_JITTER, coordinates.shape)
    return np.asarray(coordinates + jitter * (coordinates >= continuous_counts))


def _format_hover_texts(
    formatter: StudyFormatter, dependence: PairDependence, row_indices: list[int]
) -> list[str]:
    def format_lines(name: str, values: list[str]) -> list[str]:
        return [translate("{column}: {value}", column=name, value=value) for value in values]

    study = formatter.study
    lines = [
        [
            column_names.capitalize_first(formatter.format_row_name(row_index))
            for row_index in row_indices
        ]
    ]
    for feature in dependence.surface.columns:
        values = [
            formatter.format_value(feature, value)
            for value in study.model_data.rows[feature].take(row_indices)
        ]
        lines.append(format_lines(formatter.get_column_label(feature), values))
    predictions = [
        formatter.format_prediction(prediction, "prediction")
        for prediction in study.predictions[row_indices].tolist()
    ]
    lines.append(
        format_lines(
            column_names.capitalize_first(formatter.get_output_label("prediction")), predictions
        )
    )
    return [
        "<br>".join(map(escape_plotly_text, row_lines)) for row_lines in zip(*lines, strict=True)
    ]


def _build_surface_traces(
    formatter: StudyFormatter,
    dependence: PairDependence,
    z_values: Floats,
    texts: np.ndarray,
    color_options: dict[str, Any],
) -> list[go.Heatmap | go.Contour]:
    """Return a contour for the region where both axes are continuous, and tiles elsewhere."""
    x_axis = dependence.x_axis
    y_axis = dependence.y_axis
    x_labels = list(map(escape_plotly_text, format_grid_labels(formatter, x_axis)))
    y_labels = list(map(escape_plotly_text, format_grid_labels(formatter, y_axis)))
    hover_texts = np.empty(z_values.T.shape, dtype=object)
    for (i, j), text in np.ndenumerate(texts):
        hover_texts[j, i] = f"{x_labels[i]}, {y_labels[j]}: <b>{escape_plotly_text(text)}</b>"
    common_options = {**color_options, "hoverinfo": "text", "hoverongaps": False}
    tiles = z_values.T.copy()
    traces = []
    if y_axis.is_continuous:
        contour_slice = np.s_[: y_axis.value_count, : x_axis.value_count]
        traces.append(
            go.Contour(
                z=z_values.T[contour_slice],
                text=hover_texts[contour_slice],
                ncontours=16,
                line_width=0,
                **common_options,
            )
        )
        tiles[contour_slice] = np.nan
    if not np.isnan(tiles).all():
        x, y = (
            (np.arange(len(axis.grid) + 1) - 0.5).clip(*get_axis_limits(axis))
            for axis in (x_axis, y_axis)
        )
        gaps = {"xgap": 0 if x_axis.is_continuous else 3, "ygap": 0 if y_axis.is_continuous else 3}
        traces.append(
            go.Heatmap(
                x=x, y=y, z=tiles, text=hover_texts, showscale=not traces, **gaps, **common_options
            )
        )
    return traces


def _build_missing_separators(dependence: PairDependence, theme: Theme) -> list[dict[str, Any]]:
    """Return background-colored lines between the missing value and the other values."""
    shapes = []
    line = {"color": theme.background, "width": 8}
    for axis, letter, other_letter in (
        (dependence.x_axis, "x", "y"),
        (dependence.y_axis, "y", "x"),
    ):
        if axis.grid.hasnans:
            position = {f"{letter}0": axis.value_count - 0.5, f"{letter}1": axis.value_count - 0.5}
            extent = {f"{other_letter}ref": "paper", f"{other_letter}0": 0, f"{other_letter}1": 1}
            shapes.append({"type": "line", "line": line, **position, **extent})
    return shapes


def _build_color_options(
    formatter: StudyFormatter,
    dependence: PairDependence,
    z_values: Floats,
    theme: Theme,
    show_interaction_term: bool,
) -> dict[str, Any]:
    """Return a symmetric diverging scale, centered on zero, the cutoff or the mean."""
    unit = dependence.surface.unit
    supported_values = z_values[dependence.is_supported]
    if show_interaction_term:
        center = 0.0
        output_label = get_interaction_scale_label(formatter, unit)
        factor = 1
    else:
        output_label = formatter.get_output_label(unit)
        factor = formatter.get_display_factor(unit)
        is_crossed = dependence.cutoff is not None and dependence.crosses_cutoff
        center = factor * (dependence.cutoff or 0) if is_crossed else float(supported_values.mean())
    low = min(supported_values.min(), center)
    high = max(supported_values.max(), center)
    if np.isclose(low, high, rtol=1e-6, atol=0):
        low = center - 1
        high = center + 1
    positive_color, negative_color = theme.get_attribution_colors(
        formatter.study.settings.wording.outcome_is, unit
    )
    stops = np.unique([0, (center - low) / (high - low), 1])
    intensities = (low + stops * (high - low) - center) / max(high - center, center - low)
    colors = sample_colorscale(
        [negative_color, theme.grid, positive_color], 0.5 + _MAX_COLOR_INTENSITY * intensities / 2
    )
    title = format_wrapped_label(column_names.capitalize_first(output_label), 60, 1)
    return {
        "zmin": low,
        "zmax": high,
        "colorscale": list(zip(stops.tolist(), colors, strict=True)),
        "colorbar": {
            "title": {"text": title, "side": "right", "font": {"size": 13, "color": theme.muted}},
            "thickness": 12,
            "outlinewidth": 0,
            "ticksuffix": "%" if factor == 100 else "",
            "tickformat": ",~r",
        },
    }
