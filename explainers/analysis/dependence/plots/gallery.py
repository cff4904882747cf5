"""Small multiples of the top features' effect curves on a shared output scale."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from explainers.analysis.dependence.axis_scale import build_axis_scale
from explainers.analysis.dependence.curves import EffectCurves
from explainers.analysis.dependence.plots.axes import EffectAxes
from explainers.analysis.dependence.plots.curves import (
    build_band_traces,
    build_curve_trace,
    get_marker_sizes,
)
from explainers.analysis.dependence.plots.tables import build_curves_table
from explainers.analysis.dependence.text import format_curve_point, format_gallery_caption
from explainers.backends.sampling import subsample_indices
from explainers.core.filters import Segment
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.text_layout import format_truncated_label
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate

_PANELS_PER_ROW = 4
_PANEL_HEIGHT_PIXELS = 190
_MAX_ICE_LINES = 10


class _PanelAxes(EffectAxes):
    """Axes with categories on x too, so that all panels can share the y scale."""

    @property
    def feature_axis(self) -> str:
        return "x"

    @property
    def output_axis(self) -> str:
        return "y"


def plot_effect_gallery(
    formatter: StudyFormatter,
    curves_by_feature: Sequence[EffectCurves],
    is_exact: bool,
    segment: Segment | None,
    theme: Theme,
) -> Chart:
    """Plot one panel per feature. A click on a curve emits ["column", feature]."""
    unit = curves_by_feature[0].effect.unit
    panel_row_count = math.ceil(len(curves_by_feature) / _PANELS_PER_ROW)
    factor = formatter.get_display_factor(unit)
    centered = [
        (_center_on_mean(curves, curves.ice), _center_on_mean(curves, curves.primary_curve))
        for curves in curves_by_feature
    ]
    outputs = factor * np.concatenate(
        [
            np.append(curves.compute_band(ice), primary)
            for curves, (ice, primary) in zip(curves_by_feature, centered, strict=True)
        ]
    )
    padding = 0.05 * np.ptp(outputs) or 1
    output_axis = {"range": [outputs.min() - padding, outputs.max() + padding], "nticks": 6}
    output_axis |= {
        "ticksuffix": translate(" pts") if factor == 100 else "",
        "tickformat": ",.12~g",
    }
    traces = []
    layout = {}
    headings = []
    for index, curves in enumerate(curves_by_feature):
        panel = _PanelAxes(formatter, build_axis_scale(formatter.study, curves, "quantile"), theme)
        panel_row, panel_column = divmod(index, _PANELS_PER_ROW)
        axis_suffix = str(index + 1) if index else ""
        x = f"x{axis_suffix}"
        y = f"y{axis_suffix}"
        traces += _build_panel_traces(panel, factor, {"xaxis": x, "yaxis": y})
        x_domain = [(panel_column + 0.06) / _PANELS_PER_ROW, (panel_column + 0.9) / _PANELS_PER_ROW]
        y_domain = [
            1 - (panel_row + 0.85) / panel_row_count,
            1 - (panel_row + 0.15) / panel_row_count,
        ]
        layout[f"xaxis{axis_suffix}"] = _build_feature_axis(panel) | {
            "domain": x_domain,
            "anchor": y,
        }
        layout[f"yaxis{axis_suffix}"] = output_axis | {
            "domain": y_domain,
            "anchor": x,
            "showticklabels": not panel_column,
        }
        headings.append(
            _build_panel_heading(panel) | {"xref": f"{x} domain", "yref": f"{y} domain"}
        )
    figure = build_base_figure(theme, panel_row_count * _PANEL_HEIGHT_PIXELS).add_traces(traces)
    figure.update_layout(layout, annotations=headings)
    title = translate(
        "How the leading columns move the {quantity}", quantity=formatter.get_output_label(unit)
    )
    row_count = curves_by_feature[0].effect.provenance.background_size
    caption = format_gallery_caption(formatter, row_count, is_exact, segment)
    return Chart(figure, title, caption, lambda: build_curves_table(formatter, curves_by_feature))


def _center_on_mean(curves: EffectCurves, outputs: Floats) -> Floats:
    """Subtract each curve's weighted mean, so that offsets between rows do not hide shapes."""
    return np.asarray(outputs - np.average(outputs, -1, curves.weights, keepdims=True))


def _build_panel_traces(
    panel: EffectAxes, factor: int, axis_references: dict[str, str]
) -> list[go.Scatter]:
    curves = panel.scale.curves
    theme = panel.theme
    ice = _center_on_mean(curves, curves.ice) * factor
    ice_sample = ice[subsample_indices(np.arange(len(ice)), _MAX_ICE_LINES)]
    primary_trace = build_curve_trace(
        panel,
        _center_on_mean(curves, curves.primary_curve) * factor,
        mode="lines+markers" if curves.is_ordered else "markers",
        line={"color": theme.text, "width": 2.5},
        marker={"size": get_marker_sizes(panel, 8), "color": theme.text, "opacity": 1},
        customdata=[["column", curves.feature]] * (len(curves.points) + 2),
        hovertext=escape_plotly_text(
            translate("Open {column}", column=panel.formatter.get_column_label(curves.feature))
        ),
        hoverinfo="text",
        **axis_references,
    )
    ice_style = {"color": theme.neutral, "width": 1}
    ice_trace = build_curve_trace(
        panel, ice_sample, line=ice_style, opacity=0.25, **axis_references
    )
    return [*build_band_traces(panel, ice, **axis_references), ice_trace, primary_trace]


def _build_feature_axis(panel: EffectAxes) -> dict[str, Any]:
    """Label only the ends, with padding so that the labels of adjacent panels do not touch."""
    curves = panel.scale.curves
    coordinates = panel.scale.grid_coordinates
    end_indices = sorted(
        {0, max(0, curves.value_count - 1) if curves.is_ordered else len(coordinates) - 1}
    )
    labels = [
        format_truncated_label(
            format_curve_point(panel.formatter, curves.feature, curves.points[index]), 14
        )
        for index in end_indices
    ]
    padding = 0.08 if curves.is_ordered else max(0.5, 0.15 * len(coordinates))
    axis = {
        "tickvals": coordinates[end_indices],
        "ticktext": labels,
        "tickangle": 0,
        "automargin": False,
    }
    return axis | {
        "range": [-padding, coordinates[-1] + padding],
        "showgrid": False,
        "zeroline": False,
    }


def _build_panel_heading(panel: EffectAxes) -> dict[str, Any]:
    name = format_truncated_label(panel.formatter.get_column_label(panel.feature), 28)
    if panel.scale.curves.correlated_feature:
        name = translate("{column} (ALE)", column=name)
    return {"text": f"<b>{name}</b>", "x": 0.5, "y": 1, "yanchor": "bottom", "showarrow": False}
