"""Crosscheck charts: the reference library's values as rings around Whybench's dots."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from explainers.analysis.crosscheck.results import CrosscheckResult, ReferenceComparison
from explainers.analysis.crosscheck.text import (
    format_comparison_caption,
    format_comparison_title,
    get_compared_quantity_label,
)
from explainers.core.feature_stats import get_column_stats
from explainers.core.study import Study
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.layouts import build_top_legend
from explainers.presentation.text_layout import format_truncated_label
from explainers.presentation.theme import LIGHT_THEME, Theme, build_base_figure, escape_plotly_text
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate

_HEIGHT_PIXELS = 300
_ROW_HEIGHT_PIXELS = 18
_MAX_LABEL_WIDTH = 24
_PLOTTED_ONLY_ON_MISMATCH = ("ice", "classes")


def plot_crosscheck(
    study: Study, result: CrosscheckResult, theme: Theme = LIGHT_THEME
) -> list[Chart]:
    """Plot the comparisons, disagreements first. ICE and per-class PDPs appear only on mismatch."""
    plotted_comparisons = [
        comparison
        for comparison in result.comparisons
        if comparison.kind not in _PLOTTED_ONLY_ON_MISMATCH or not comparison.is_within_tolerance
    ]
    return [
        plot_reference_comparison(study, comparison, theme)
        for comparison in sorted(
            plotted_comparisons, key=lambda comparison: comparison.is_within_tolerance
        )
    ]


def plot_reference_comparison(
    study: Study, comparison: ReferenceComparison, theme: Theme = LIGHT_THEME
) -> Chart:
    """Plot one comparison. Of several ICE curves or classes, show the one that differs most."""
    figure = build_base_figure(theme, _HEIGHT_PIXELS)
    if comparison.kind == "contributions":
        _add_attribution_traces(figure, study, comparison, theme)
    else:
        _add_curve_traces(figure, study, comparison, theme)
    figure.update_layout(showlegend=True, legend=build_top_legend())
    title = format_comparison_title(study, comparison)
    caption = format_comparison_caption(study, comparison)
    return Chart(
        figure, title, caption, lambda: _build_comparison_table(StudyFormatter(study), comparison)
    )


def _build_comparison_table(
    formatter: StudyFormatter, comparison: ReferenceComparison
) -> pd.DataFrame:
    """Return a table row for each compared number. A leading dimension counts rows or classes."""
    indices = np.indices(comparison.actual.shape).reshape(comparison.actual.ndim, -1)
    leading_count = comparison.actual.ndim - len(comparison.axes)
    columns: list[tuple[str, Any]] = [
        (translate("Series"), index) for index in indices[:leading_count]
    ]
    for axis, index in zip(comparison.axes, indices[leading_count:], strict=True):
        if comparison.kind == "contributions":
            columns.append((translate("Column"), map(formatter.get_column_label, axis[index])))
        else:
            columns.append((formatter.get_column_label(axis.name), axis[index]))
    return build_table(
        *columns,
        ("Whybench", comparison.actual.ravel()),
        (comparison.library, comparison.expected.ravel()),
    )


def _add_curve_traces(
    figure: go.Figure, study: Study, comparison: ReferenceComparison, theme: Theme
) -> None:
    formatter = StudyFormatter(study)
    factor = formatter.get_display_factor("prediction")
    if comparison.kind == "surface":
        _add_surface_slices(figure, study, comparison, theme, factor)
    else:
        actual, expected = np.atleast_2d(comparison.actual * factor, comparison.expected * factor)
        worst_index = np.abs(actual - expected).max(axis=1).argmax()
        _add_curve_pair(
            figure,
            study,
            comparison,
            theme,
            actual[worst_index],
            expected[worst_index],
            theme.neutral,
        )
    quantity = get_compared_quantity_label(study, comparison)
    if comparison.kind == "ale":
        quantity = formatter.get_delta_unit("prediction") or translate("change in the prediction")
    elif comparison.kind == "classes":
        quantity = translate("chance of the class that differs most")
    is_percent = factor == 100 and comparison.kind != "ale"
    update_value_axis = (
        figure.update_yaxes if _has_numeric_axis(study, comparison.axes[0]) else figure.update_xaxes
    )
    update_value_axis(title=escape_plotly_text(quantity), ticksuffix="%" if is_percent else "")


def _add_surface_slices(
    figure: go.Figure, study: Study, comparison: ReferenceComparison, theme: Theme, factor: int
) -> None:
    """Draw a two-way PDP as curves over the first feature, at a few values of the second."""
    actual, expected = comparison.actual * factor, comparison.expected * factor
    values = comparison.axes[1]
    formatter = StudyFormatter(study)
    worst_index = np.abs(actual - expected).max(axis=0).argmax()
    slice_indices = np.union1d(np.linspace(0, len(values) - 1, 3).astype(int), worst_index)
    for index, color in zip(slice_indices, theme.value_colorscale, strict=False):
        name = _truncate_label(formatter.format_value(values.name, values[index]))
        _add_curve_pair(
            figure, study, comparison, theme, actual[:, index], expected[:, index], color, name
        )
    figure.update_layout(
        legend_title={
            "text": _truncate_label(formatter.get_column_label(values.name)),
            "side": "top",
        }
    )


def _add_curve_pair(
    figure: go.Figure,
    study: Study,
    comparison: ReferenceComparison,
    theme: Theme,
    actual: Floats,
    expected: Floats,
    color: str,
    name: str | None = None,
) -> None:
    grid = comparison.axes[0]
    formatter = StudyFormatter(study)
    labels = [escape_plotly_text(formatter.format_value(grid.name, value)) for value in grid]
    if _has_numeric_axis(study, grid):
        coordinates = _layout_numeric_axis(figure, grid, theme)
        is_present = grid.notna()
        line = {"line": {"color": color, "width": 2}, "showlegend": False, "hoverinfo": "skip"}
        figure.add_scatter(x=coordinates[is_present], y=actual[is_present], mode="lines", **line)
        is_percent = formatter.get_glossary_entry(grid.name).format == "percent"
        title = escape_plotly_text(formatter.get_column_label(grid.name))
        figure.update_xaxes(title=title, tickformat=",.4~%" if is_percent else None)
        grid_axis, value_axis = "x", "y"
    else:  # a vertical axis, so that no label is rotated or omitted
        coordinates = pd.RangeIndex(len(grid))
        ticks = [_truncate_label(formatter.format_value(grid.name, value)) for value in grid]
        figure.update_yaxes(tickvals=list(coordinates), ticktext=ticks, zeroline=False)
        figure.update_yaxes(range=[len(grid) - 0.5, -0.5])
        figure.update_layout(height=max(_HEIGHT_PIXELS, 90 + _ROW_HEIGHT_PIXELS * len(grid)))
        grid_axis, value_axis = "y", "x"
    points = {
        grid_axis: coordinates,
        "text": labels,
        "hovertemplate": f"%{{text}}: %{{{value_axis}:.6g}}",
    }
    _add_actual_markers(figure, color, name, **points, **{value_axis: actual})
    _add_reference_markers(figure, comparison, theme, **points, **{value_axis: expected})


def _has_numeric_axis(study: Study, grid: pd.Index) -> bool:
    return get_column_stats(study, grid.name).kind != "category" and grid.notna().sum() > 1


def _layout_numeric_axis(figure: go.Figure, grid: pd.Index, theme: Theme) -> pd.Index:
    """Return the x coordinates of `grid`. Missing is placed in a band after the maximum."""
    figure.update_xaxes(zeroline=False)
    if not grid.hasnans:
        return grid
    values = grid.dropna()
    offset = (values.max() - values.min()) / 8
    # The band hides the gridlines, which mean nothing there.
    band = {"x0": values.max() + offset / 2, "x1": values.max() + offset * 1.5}
    label = {"text": translate("missing"), "textposition": "top center", "font": {"size": 11}}
    figure.update_layout(shapes=[])
    figure.add_vrect(**band, fillcolor=theme.grid, line_width=0, layer="below", label=label)
    return values.append(pd.Index([values.max() + offset]))


def _add_attribution_traces(
    figure: go.Figure, study: Study, comparison: ReferenceComparison, theme: Theme
) -> None:
    feature_indices = comparison.axes[0].get_indexer(comparison.features)
    y_values = np.tile(np.arange(len(feature_indices)), len(comparison.actual))
    hover = {"y": y_values, "hovertemplate": "%{x:.6g}"}
    _add_actual_markers(
        figure, theme.neutral, None, x=comparison.actual[:, feature_indices].ravel(), **hover
    )
    _add_reference_markers(
        figure, comparison, theme, x=comparison.expected[:, feature_indices].ravel(), **hover
    )
    names = [
        _truncate_label(StudyFormatter(study).get_column_label(column))
        for column in comparison.features
    ]
    figure.update_yaxes(
        tickvals=list(range(len(names))), ticktext=names, autorange="reversed", zeroline=False
    )
    quantity = get_compared_quantity_label(study, comparison)
    figure.update_xaxes(
        title=escape_plotly_text(translate("contribution to the {quantity}", quantity=quantity))
    )


def _add_actual_markers(figure: go.Figure, color: str, name: str | None, **points: Any) -> None:
    marker = {"color": color, "size": 6}
    figure.add_scatter(mode="markers", marker=marker, name=name or "Whybench", **points)


def _add_reference_markers(
    figure: go.Figure, comparison: ReferenceComparison, theme: Theme, **points: Any
) -> None:
    marker = {"symbol": "circle-open", "size": 11, "color": theme.text, "line": {"width": 1}}
    is_first = all(trace.legendgroup != comparison.library for trace in figure.data)
    legend = {"legendgroup": comparison.library, "showlegend": is_first, "legendrank": 2000}
    figure.add_scatter(mode="markers", marker=marker, name=comparison.library, **legend, **points)


def _truncate_label(label: str) -> str:
    return format_truncated_label(label, _MAX_LABEL_WIDTH)
