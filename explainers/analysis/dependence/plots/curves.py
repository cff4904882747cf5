"""The effect plot of one feature: ICE curves, their quantile band, the PDP and ALE."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from explainers.analysis.dependence.curves import RowIceCurve
from explainers.analysis.dependence.observed_data import compute_binned_target_means
from explainers.analysis.dependence.plots.axes import EffectAxes, add_reference_lines
from explainers.analysis.dependence.plots.tables import (
    build_curves_table,
    convert_curves_for_display,
)
from explainers.analysis.dependence.text import (
    format_curve_point,
    format_effect_caption,
    format_effect_title,
)
from explainers.backends.sampling import subsample_indices
from explainers.core.filters import Segment
from explainers.core.reference_lines import ReferenceLine
from explainers.presentation import column_names, number_formats
from explainers.presentation.chart import Chart
from explainers.presentation.formatter import append_unit
from explainers.presentation.layouts import sample_value_color
from explainers.presentation.theme import escape_plotly_text
from explainers.utils.array_types import Floats
from explainers.utils.i18n import translate

_MAX_ICE_LINES = 60

_HEIGHT_PIXELS = 440
_CLASS_COLOR_RANGE = (0.05, 0.7)  # within the color scale; its end marks the selected row


@dataclass(frozen=True)
class EffectPlotOptions:
    """Display options of the effect plot."""

    is_centered: bool = False
    color_by: str | None = None
    show_classes: bool = True
    show_observed: bool = True
    references: Sequence[ReferenceLine] = ()


class _EffectPlotBuilder:
    """Collects traces first, because the output range must fit all except the ICE lines."""

    def __init__(self, axes: EffectAxes, options: EffectPlotOptions) -> None:
        self.axes = axes
        self.options = options
        self.curves = axes.scale.curves
        self.formatter = axes.formatter
        self.theme = axes.theme
        self.unit = self.curves.effect.unit
        self.factor = self.formatter.get_display_factor(self.unit)
        self.show_classes = options.show_classes and self.curves.effect.pdp_by_class is not None
        self.traces: list[go.Scatter] = []
        self.visible_outputs: list[float] = []

    def add_ice_curves(self) -> int:
        ice = self._convert_for_display(self.curves.ice)
        self.traces += build_band_traces(self.axes, ice, name=translate("Middle 80%"), legendrank=3)
        self.visible_outputs += self.curves.compute_band(ice).ravel().tolist()
        line_indices = subsample_indices(np.arange(len(ice)), _MAX_ICE_LINES)
        groups = [(np.ones(len(line_indices), bool), self.theme.neutral, "")]
        if self.options.color_by:
            groups = self.axes.assign_group_colors(
                self.options.color_by, self.curves.ice_row_indices[line_indices]
            )
        for mask, color, name in groups:
            style = {"line": {"color": color, "width": 1}, "opacity": 0.65 if name else 0.25}
            style |= {"name": name, "showlegend": bool(name)}
            self.traces.append(build_curve_trace(self.axes, ice[line_indices[mask]], **style))
        return len(line_indices)

    def add_class_curves(self) -> None:
        study = self.formatter.study
        pdp_by_class = self.curves.effect.pdp_by_class
        if pdp_by_class is None:
            return
        other_classes = [
            index for index in range(len(pdp_by_class)) if index != study.outcome_index
        ]
        for index, color_position in zip(
            other_classes, np.linspace(*_CLASS_COLOR_RANGE, len(other_classes)), strict=True
        ):
            name = self.formatter.format_class(study.model.classes[index])
            curve = pdp_by_class[index] @ self.curves.category_merge_matrix
            self._add_curve(
                curve, name, sample_value_color(self.theme, color_position), 2, legend_rank=6
            )

    def add_target_means(self) -> None:
        target_means = compute_binned_target_means(self.formatter.study, self.axes.scale)
        if target_means is None:
            return
        name = (
            translate("Observed mean")
            if self.formatter.study.outcome is None
            else translate("Observed rate")
        )
        hover_texts = [
            translate(
                "{name}: {level}, among {count} {rows}",
                name=name,
                level=self.formatter.format_prediction(output, self.unit),
                count=number_formats.format_count(row_count),
                rows=self.formatter.plural_row_noun,
            )
            for output, row_count in zip(
                target_means.means.tolist(), target_means.row_counts.tolist(), strict=True
            )
        ]
        marker = {
            "symbol": "circle-open",
            "size": 8,
            "color": self.theme.muted,
            "line": {"width": 1.5},
        }
        self._add_points(
            target_means.coordinates,
            target_means.means * self.factor,
            hover_texts,
            marker,
            name=name,
        )

    def add_selected_row(self, row_curve: RowIceCurve) -> None:
        study = self.formatter.study
        color = self.theme.value_colorscale[-1]
        row_index = row_curve.row_index
        name = column_names.capitalize_first(self.formatter.format_row_name(row_index))
        self._add_curve(row_curve.ice, name, color, 2, legend_rank=5, dash="dot")
        coordinate = self.axes.scale.transform(
            study.model_data.rows[self.axes.feature].iloc[[row_index]]
        )
        origin = row_curve.ice[0] if self.options.is_centered else 0
        output = (row_curve.prediction - origin) * self.factor
        text = translate(
            "{row}, as is: {level}",
            row=name,
            level=self.formatter.format_prediction(row_curve.prediction, self.unit),
        )
        marker = {"symbol": "star", "size": 15, "color": color}
        self._add_points(coordinate, np.array([output]), [text], marker, showlegend=False)

    def add_pdp_and_ale(self) -> None:
        labeled_curves = [
            (self.curves.pdp, translate("Average (PDP)")),
            (self.curves.ale, translate("Small changes only (ALE)")),
        ]
        primary, secondary = (
            reversed(labeled_curves) if self.curves.correlated_feature else labeled_curves
        )
        self._add_curve(*primary, self.theme.text, 3.5, legend_rank=1)
        is_colorscale_used = self.show_classes or self.options.color_by
        color = self.theme.neutral if is_colorscale_used else self.theme.value_colorscale[2]
        self._add_curve(*secondary, color, 2, legend_rank=2, dash="dash")

    def build_figure(self) -> go.Figure:
        title = self.formatter.get_output_label(self.unit)
        if self.show_classes:
            title = translate("{quantity}, or the class named", quantity=title)
        if self.options.is_centered:
            first_point = format_curve_point(
                self.formatter, self.axes.feature, self.curves.points[0]
            )
            title = translate(
                "Change in the {quantity} from {first}", quantity=title, first=first_point
            )
        suffix = ""
        if self.factor != 1:
            suffix = translate(" pts") if self.options.is_centered else "%"
        figure = self.axes.build_figure(
            _HEIGHT_PIXELS, title, ticksuffix=suffix, zeroline=self.options.is_centered
        )
        figure.add_traces(self.traces)
        output_range = min(self.visible_outputs), max(self.visible_outputs)
        low, high = add_reference_lines(
            figure,
            self.axes,
            self.options.references,
            output_range,
            show_output_lines=not self.options.is_centered,
        )
        padding = 0.08 * (high - low) or 0.1 * abs(high) or 1
        return figure.update_layout(
            {f"{self.axes.output_axis}axis": {"range": [low - padding, high + padding]}}
        )

    def _convert_for_display(self, outputs: Floats) -> Floats:
        return convert_curves_for_display(outputs, self.factor, self.options.is_centered)

    def _add_curve(
        self,
        curve: Floats,
        name: str,
        color: str,
        width: float,
        legend_rank: int,
        dash: str = "solid",
    ) -> None:
        outputs = self._convert_for_display(curve)
        hover_texts = [
            self._format_hover_text(name, point, output / self.factor)
            for point, output in zip(self.curves.points, outputs.tolist(), strict=True)
        ]
        if self.curves.is_ordered:
            hover_texts.insert(self.curves.value_count, "")
        marker = {
            "size": get_marker_sizes(self.axes, 4 * width),
            "color": color,
            "opacity": 1,
            "line": {"width": 0},
        }
        self.visible_outputs += outputs.tolist()
        self.traces.append(
            build_curve_trace(
                self.axes,
                outputs,
                mode="lines+markers" if self.curves.is_ordered else "markers",
                line={"color": color, "width": width, "dash": dash},
                marker=marker,
                name=escape_plotly_text(name),
                legendrank=legend_rank,
                hovertext=hover_texts,
                hoverinfo="text",
            )
        )

    def _add_points(
        self,
        coordinates: Floats,
        outputs: Floats,
        hover_texts: list[str],
        marker: Any,
        **style: Any,
    ) -> None:
        self.visible_outputs += outputs.tolist()
        style |= {
            "hovertext": list(map(escape_plotly_text, hover_texts)),
            "hoverinfo": "text",
            "legendrank": 4,
        }
        self.traces.append(
            go.Scatter(
                self.axes.build_coordinates(coordinates, outputs),
                mode="markers",
                marker=marker,
                **style,
            )
        )

    def _format_hover_text(self, name: str, point: Any, output: float) -> str:
        formatter = self.formatter
        unit = self.unit
        if self.options.is_centered:
            output_text = append_unit(
                formatter.format_delta(output, unit), formatter.get_delta_unit(unit)
            )
        elif self.factor == 100:
            # The shifted ALE can fall outside [0, 1], so it is not formatted as a probability.
            output_text = number_formats.format_percent(output)
        else:
            output_text = formatter.format_prediction(output, unit)
        value = format_curve_point(formatter, self.axes.feature, point)
        return escape_plotly_text(
            translate("{name} at {value}: {level}", name=name, value=value, level=output_text)
        )


def build_curve_trace(axes: EffectAxes, outputs: Floats, **style: Any) -> go.Scatter:
    """Return one trace for one or more curves, with a break before the missing value."""
    curves = axes.scale.curves
    output_rows = np.atleast_2d(outputs)
    break_indices = (
        [curves.value_count, len(curves.points)] if curves.is_ordered else [len(curves.points)]
    )
    coordinates = np.insert(axes.scale.grid_coordinates, break_indices, np.nan)
    with_breaks = np.insert(output_rows, break_indices, np.nan, axis=1)
    style = {"mode": "lines", "hoverinfo": "skip"} | style
    return go.Scatter(
        axes.build_coordinates(np.tile(coordinates, len(output_rows)), with_breaks.ravel()), **style
    )


def build_band_traces(axes: EffectAxes, ice: Floats, **style: Any) -> list[go.Scatter]:
    """Return the quantile band of `ice`: an area, plus a bar at each unconnected point."""
    curves = axes.scale.curves
    coordinates = axes.scale.grid_coordinates
    connected_count = curves.value_count if curves.is_ordered else 0
    low, high = curves.compute_band(ice)
    half_width = 0.015 if curves.is_ordered else min(0.3, 0.06 * len(coordinates))
    outlines = [
        (coordinate + half_width * np.array([-1, 1, 1, -1]), np.repeat([bottom, top], 2))
        for coordinate, bottom, top in zip(
            coordinates[connected_count:],
            low[connected_count:],
            high[connected_count:],
            strict=True,
        )
    ]
    if connected_count:
        outline_coordinates = np.append(
            coordinates[:connected_count], coordinates[:connected_count][::-1]
        )
        outlines.append(
            (outline_coordinates, np.append(low[:connected_count], high[:connected_count][::-1]))
        )
    band_style = {
        "mode": "none",
        "fill": "toself",
        "fillcolor": axes.theme.neutral,
        "opacity": 0.16,
    }
    band_style |= {"hoverinfo": "skip", "legendgroup": "band"}
    return [
        go.Scatter(
            axes.build_coordinates(*outline), **band_style | {"showlegend": index == 0} | style
        )
        for index, outline in enumerate(outlines)
    ]


def get_marker_sizes(axes: EffectAxes, size: float) -> Floats:
    """Return the marker sizes of a single-curve trace: `size` at unconnected points, else 0."""
    curves = axes.scale.curves
    connected_count = curves.value_count if curves.is_ordered else 0
    return np.where(np.arange(len(curves.points) + 2) < connected_count, 0, size)


def plot_effect_curves(
    axes: EffectAxes,
    options: EffectPlotOptions,
    segment: Segment | None = None,
    row_curve: RowIceCurve | None = None,
) -> Chart:
    """Plot the ICE, PDP and ALE curves of `axes.scale.curves`, and `row_curve` if given."""
    formatter = axes.formatter
    curves = axes.scale.curves
    builder = _EffectPlotBuilder(axes, options)
    ice_line_count = builder.add_ice_curves()
    if options.show_classes:
        builder.add_class_curves()
    if options.show_observed and not options.is_centered:
        builder.add_target_means()
    if row_curve is not None:
        builder.add_selected_row(row_curve)
    builder.add_pdp_and_ale()
    figure = builder.build_figure()
    title = format_effect_title(formatter, curves)
    caption = format_effect_caption(formatter, curves, segment, ice_line_count)
    return Chart(figure, title, caption, lambda: _build_plot_table(axes, options, row_curve))


def _build_plot_table(
    axes: EffectAxes, options: EffectPlotOptions, row_curve: RowIceCurve | None
) -> pd.DataFrame:
    """Return the PDP and ALE, the selected row's ICE curve, and the coloring feature."""
    formatter = axes.formatter
    curves = axes.scale.curves
    table = build_curves_table(formatter, [curves], options.is_centered)
    if row_curve is not None:
        heading = column_names.capitalize_first(formatter.format_row_name(row_curve.row_index))
        factor = formatter.get_display_factor(curves.effect.unit)
        table[heading] = convert_curves_for_display(row_curve.ice, factor, options.is_centered)
    if options.color_by:
        table[translate("Lines coloured by")] = formatter.get_column_label(options.color_by)
    return table
