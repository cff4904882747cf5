"""Generic charts for the evidence of findings: bar panels, an annotated heatmap and lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table
from explainers.presentation.layouts import (
    DARK_CELL_THRESHOLD,
    ROW_HEIGHT_PIXELS,
    build_category_axis,
    build_top_legend,
)
from explainers.presentation.text_layout import format_wrapped_label
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.i18n import translate

NumberSequence: TypeAlias = Sequence[float] | pd.Series

_MAX_LABEL_WIDTH = 30  # in character cells
_TEXT_PADDING_PER_PANEL = 0.2  # a fraction of a panel's value range
_LINE_CHART_HEIGHT_PIXELS = 300
_MAX_CELL_WIDTH = 0.16  # a fraction of the figure's width


@dataclass(frozen=True)
class BarPanel:
    """One panel of horizontal bars. Each sequence has one element per bar.

    Attributes:
        heading: The panel's title.
        values: The bars' lengths.
        texts: The text beside each bar.
        error_bounds: The lower and the upper ends of the error bars.
        colors: The bars' colors. None for the theme's neutral color.
        reference_values: A value to mark on each bar for comparison.
    """

    heading: str
    values: NumberSequence
    texts: Sequence[str]
    error_bounds: tuple[NumberSequence, NumberSequence] | None = None
    colors: Sequence[str] | None = None
    reference_values: NumberSequence | None = None


def plot_bar_panels(
    theme: Theme, labels: Sequence[str], panels: Sequence[BarPanel], title: str, caption: str
) -> Chart:
    """Plot `panels` side by side, with `labels` on their shared category axis."""
    figure = build_base_figure(theme, ROW_HEIGHT_PIXELS * len(labels) + 36)
    panel_count = len(panels)
    for panel_index, panel in enumerate(panels):
        axis_suffix = str(panel_index + 1) if panel_index else ""
        low, high = _add_bar_panel(figure, theme, panel, f"x{axis_suffix}")
        padding = (high - low or 1) * _TEXT_PADDING_PER_PANEL * panel_count
        figure.layout[f"xaxis{axis_suffix}"] = {
            "domain": [panel_index / panel_count, (panel_index + 0.96) / panel_count],
            "range": [low, high + padding],
            "showticklabels": False,
            "showgrid": False,
        }
        figure.add_annotation(
            text=f"<b>{escape_plotly_text(panel.heading)}</b>",
            showarrow=False,
            x=0,
            xref=f"x{axis_suffix} domain",
            xanchor="left",
            y=1,
            yref="paper",
            yanchor="bottom",
        )
    figure.update_layout(margin={"t": 26}, yaxis=build_category_axis(labels, _MAX_LABEL_WIDTH, 1))
    columns = [(panel.heading, panel.values) for panel in panels]
    return Chart(figure, title, caption, lambda: build_table((translate("Name"), labels), *columns))


def plot_annotated_heatmap(
    theme: Theme, values: pd.DataFrame, texts: pd.DataFrame, title: str, caption: str
) -> Chart:
    """Plot `values` shaded relative to their maximum, with `texts`, of the same shape, on top."""
    intensities = values.to_numpy(float) / (values.to_numpy(float).max() or 1)
    row_count, column_count = intensities.shape
    figure = build_base_figure(theme, max(ROW_HEIGHT_PIXELS, 150 // row_count) * row_count + 44)
    figure.add_heatmap(
        z=intensities,
        zmin=0,
        zmax=1,
        colorscale=[theme.grid, theme.text],
        showscale=False,
        xgap=2,
        ygap=2,
        hoverinfo="skip",
    )
    is_dark = intensities > DARK_CELL_THRESHOLD
    figure.layout.annotations = [
        {
            "x": column_index,
            "y": row_index,
            "text": escape_plotly_text(texts.iloc[row_index, column_index]),
            "showarrow": False,
            "font": {"color": theme.background if is_dark[row_index, column_index] else theme.text},
        }
        for row_index, column_index in np.ndindex(row_count, column_count)
    ]
    max_tick_width = min(22, 90 // column_count)
    figure.update_layout(
        xaxis={
            "domain": [0, min(1, max(3, column_count) * _MAX_CELL_WIDTH)],
            "side": "top",
            "tickvals": np.arange(column_count),
            "ticktext": [format_wrapped_label(name, max_tick_width) for name in values.columns],
            "tickangle": 0,
            "showgrid": False,
            "zeroline": False,
        },
        yaxis=build_category_axis(list(values.index), _MAX_LABEL_WIDTH, 1),
    )
    table = build_table((translate("Name"), values.index), *values.items())
    return Chart(figure, title, caption, lambda: table)


def plot_lines(
    theme: Theme,
    x_values: pd.Series,
    lines: Mapping[str, NumberSequence],
    y_title: str,
    title_and_caption: tuple[str, str],
    reference_name: str | None = None,
) -> Chart:
    """Plot `lines` against `x_values`, which are numbers or categories and name the x axis.

    The line whose key is `reference_name` is dashed.
    """
    figure = build_base_figure(theme, _LINE_CHART_HEIGHT_PIXELS)
    is_categorical = not pd.api.types.is_numeric_dtype(x_values)
    x_coordinates = np.arange(len(x_values)) if is_categorical else x_values
    for line_index, (name, y_values) in enumerate(lines.items()):
        style: dict[str, Any]
        if name == reference_name:
            style = {"mode": "lines", "line": {"color": theme.muted, "dash": "dash", "width": 1}}
        else:
            color = theme.value_colorscale[-1 - line_index % len(theme.value_colorscale)]
            style = {"mode": "lines+markers", "line": {"color": color}}
        figure.add_scatter(x=x_coordinates, y=y_values, name=escape_plotly_text(name), **style)
    figure.update_layout(
        showlegend=True,
        legend=build_top_legend(),
        xaxis={"title": escape_plotly_text(x_values.name), "tickangle": 0, "zeroline": False},
        yaxis={"title": format_wrapped_label(y_title, 36), "zeroline": False, "tickformat": ",~g"},
    )
    if is_categorical:
        tick_labels = [format_wrapped_label(category, 12) for category in x_values]
        figure.update_xaxes(tickvals=x_coordinates, ticktext=tick_labels)
    return Chart(
        figure,
        *title_and_caption,
        lambda: build_table((str(x_values.name), x_values), *lines.items()),
    )


def _add_bar_panel(
    figure: go.Figure, theme: Theme, panel: BarPanel, x_axis_id: str
) -> tuple[float, float]:
    """Add the traces of `panel`, and return the minimum and maximum x that they cover."""
    values = np.asarray(panel.values, float)
    lows, highs = np.asarray(panel.error_bounds or (values, values), float)
    trace_options = {"y": np.arange(len(values)), "xaxis": x_axis_id, "hoverinfo": "skip"}
    error_bars = {
        "array": highs - values,
        "arrayminus": values - lows,
        "color": theme.text,
        "thickness": 1,
        "width": 3,
    }
    figure.add_bar(
        x=values,
        orientation="h",
        width=0.62,
        marker_color=panel.colors or theme.neutral,
        error_x=error_bars if panel.error_bounds else None,
        **trace_options,
    )
    right_edges = np.fmax(highs, 0)
    if panel.reference_values is not None:
        marker = {"symbol": "line-ns", "size": 16, "line": {"color": theme.warm, "width": 2}}
        figure.add_scatter(
            x=list(panel.reference_values), mode="markers", marker=marker, **trace_options
        )
        right_edges = np.fmax(right_edges, np.asarray(panel.reference_values, float))
    texts = [f"\N{NO-BREAK SPACE}{escape_plotly_text(text)}" for text in panel.texts]
    figure.add_scatter(
        x=right_edges, mode="text", text=texts, textposition="middle right", **trace_options
    )
    return float(np.fmin(lows, 0).min()), float(right_edges.max())
