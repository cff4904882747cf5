"""Axes shared by the plots of one feature: value axis, histogram and reference lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from explainers.analysis.dependence.axis_scale import MISSING_COORDINATE, AxisScale
from explainers.analysis.dependence.observed_data import build_color_groups, compute_axis_histogram
from explainers.analysis.dependence.text import format_curve_point
from explainers.analysis.importance.plots import truncate_legend_text
from explainers.backends.scales import convert_prediction_to_unit
from explainers.core.reference_lines import ReferenceLine
from explainers.presentation import column_names, number_formats
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.layouts import build_top_legend, sample_value_color
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.array_types import Booleans, Floats, Integers
from explainers.utils.i18n import translate

# In multiples of the output range. A more distant line would flatten the curves, so it is only
# labeled.
_MAX_REFERENCE_DISTANCE = 1.5
_LABEL_WIDTH_FRACTION = 0.12  # of the plot width


@dataclass(frozen=True)
class EffectAxes:
    """Ordered values are on the x axis, and categories on the y axis to avoid rotated labels."""

    formatter: StudyFormatter
    scale: AxisScale
    theme: Theme

    @property
    def feature_axis(self) -> str:
        """The axis of the feature's values: "x" or "y"."""
        return "x" if self.scale.spacing else "y"

    @property
    def output_axis(self) -> str:
        """The axis of the model output: "x" or "y"."""
        return "y" if self.scale.spacing else "x"

    @property
    def feature(self) -> str:
        """The name of the plotted feature."""
        return self.scale.curves.feature

    def build_coordinates(self, coordinates: Any, outputs: Any) -> dict[str, Any]:
        """Return the `x` and `y` arguments of a trace."""
        return {self.feature_axis: coordinates, self.output_axis: outputs}

    def build_figure(self, height: int, output_title: str, **output_axis_options: Any) -> go.Figure:
        """Return a figure with the axes, the legend and the feature's histogram."""
        is_horizontal = self.feature_axis == "x"
        figure = build_base_figure(self.theme, height)
        output_layout = {
            "title": {"text": escape_plotly_text(column_names.capitalize_first(output_title))},
            "domain": [0.15, 1] if is_horizontal else [0, 0.85],
            "tickformat": ",.12~g",
        }
        histogram_title = column_names.capitalize_first(self.formatter.plural_row_noun)
        histogram_layout = {
            "title": {"text": escape_plotly_text(histogram_title), "font": {"size": 11}},
            "domain": [0, 0.12] if is_horizontal else [0.88, 1],
            "showgrid": False,
            "zeroline": False,
            "showticklabels": False,
        }
        figure.update_layout(
            {
                f"{self.feature_axis}axis": self._build_feature_axis(),
                f"{self.output_axis}axis": output_layout | output_axis_options,
                f"{self.output_axis}axis2": histogram_layout,
            },
            showlegend=True,
            legend=build_top_legend(font={"size": 12}),
            margin={"t": 30, "r": 24},
        )
        figure.add_trace(self._build_histogram_trace())
        if is_horizontal and self.scale.curves.has_missing:
            self.add_axis_line(
                figure, self.feature_axis, (1 + MISSING_COORDINATE) / 2, self.theme.grid, "solid"
            )
        return figure

    def add_axis_line(
        self, figure: go.Figure, axis: str, coordinate: float, color: str, dash: str
    ) -> None:
        """Add a line across the whole plot at `coordinate` on `axis`, which is "x" or "y"."""
        other_axis = "y" if axis == "x" else "x"
        endpoints = {
            f"{axis}0": coordinate,
            f"{axis}1": coordinate,
            f"{other_axis}0": 0,
            f"{other_axis}1": 1,
        }
        line = {"color": color, "dash": dash, "width": 1.3}
        figure.add_shape(
            {"type": "line", f"{other_axis}ref": f"{other_axis} domain", "line": line} | endpoints
        )

    def assign_group_colors(
        self, feature: str, row_indices: Integers
    ) -> list[tuple[Booleans, str, str]]:
        """Group `row_indices` by `feature`, and return each group's mask, color and label."""
        color_groups = build_color_groups(self.formatter.study, feature, row_indices)
        color_positions = iter(
            np.linspace(0, 1, sum(group.kind == "values" for group in color_groups))
        )
        styles: list[tuple[Booleans, str, str]] = []
        for group in color_groups:
            low, high = map(
                truncate_legend_text,
                self.formatter.format_range_bounds(feature, group.low, group.high),
            )
            label = low if low == high else translate("{low} to {high}", low=low, high=high)
            if group.kind == "values":
                color = sample_value_color(self.theme, next(color_positions))
            elif group.kind == "other":
                color = self.theme.neutral
                label = translate("the rest")
            else:
                color = self.theme.missing
            if not styles:
                label = translate(
                    "{column}: {value}",
                    column=self.formatter.get_column_label(feature),
                    value=label,
                )
            styles.append((group.mask, color, escape_plotly_text(label)))
        return styles

    def _build_feature_axis(self) -> dict[str, Any]:
        coordinates, values = zip(*self.scale.compute_ticks(), strict=True)
        value_labels = (format_curve_point(self.formatter, self.feature, value) for value in values)
        labels = [
            truncate_legend_text(self.formatter.strip_unit(self.feature, text))
            for text in value_labels
        ]
        title = self.formatter.format_axis_title(self.feature)
        if self.scale.spacing == "quantile":
            title = translate("{column}, spaced by quantile", column=title)
        axis = {
            "tickvals": coordinates,
            "ticktext": list(map(escape_plotly_text, labels)),
            "zeroline": False,
            "title": {"text": escape_plotly_text(title)},
            "tickangle": 0,
            "showgrid": False,
        }
        if self.scale.spacing is None:
            top = -0.5 - len(coordinates) / 22  # padding for a reference line's label
            return axis | {"range": [len(coordinates) - 0.4, top], "ticklabelstandoff": 6}
        end = MISSING_COORDINATE + 0.04 if self.scale.curves.has_missing else 1.02
        return axis | {"range": [-0.02, end], "anchor": "y2"}

    def _build_histogram_trace(self) -> go.Bar:
        coordinates, counts = compute_axis_histogram(self.formatter.study, self.scale)
        texts = [
            escape_plotly_text(
                translate(
                    "{count} {rows}",
                    count=number_formats.format_count(count),
                    rows=self.formatter.plural_row_noun,
                )
            )
            for count in counts.tolist()
        ]
        return go.Bar(
            self.build_coordinates(coordinates, counts)
            | {f"{self.output_axis}axis": f"{self.output_axis}2"},
            orientation="v" if self.scale.spacing else "h",
            width=_compute_bar_width(coordinates)
            if self.scale.spacing
            else min(0.6, 0.1 * len(coordinates)),
            marker={"color": self.theme.missing},
            hovertext=texts,
            hoverinfo="text",
            showlegend=False,
        )


def format_reference_label(formatter: StudyFormatter, line: ReferenceLine) -> str:
    """Return the label of `line` followed by its formatted value."""
    if line.column is None:
        value = formatter.format_prediction(line.value, "prediction")
    else:
        value = formatter.format_value(line.column, line.value)
    return translate("{label} {value}", label=line.label, value=value).strip()


def add_reference_lines(
    figure: go.Figure,
    axes: EffectAxes,
    lines: Sequence[ReferenceLine],
    output_range: tuple[float, float],
    show_output_lines: bool,
) -> tuple[float, float]:
    """Add the cutoff and `lines`, and return `output_range` extended to the lines drawn."""
    formatter = axes.formatter
    unit = axes.scale.curves.effect.unit
    study = formatter.study
    low, high = output_range
    if study.cutoff is not None:
        lines = [ReferenceLine(study.cutoff, translate("Cut-off")), *lines]
    max_distance = _MAX_REFERENCE_DISTANCE * (high - low) or float("inf")
    show_output_lines &= study.model.task != "multiclass" or unit == "prediction"
    for line in lines:
        label = format_reference_label(formatter, line)
        if line.column is not None and axes.scale.spacing:
            coordinate = axes.scale.transform(pd.Index([line.value]))[0]
            _add_labeled_line(figure, axes, axes.feature_axis, coordinate, label)
        elif line.column is None and show_output_lines:
            output = convert_prediction_to_unit(study, line.value, unit)
            if output is None:
                continue
            output *= formatter.get_display_factor(unit)
            if output_range[0] - max_distance <= output <= output_range[1] + max_distance:
                low = min(low, output)
                high = max(high, output)
                _add_labeled_line(figure, axes, axes.output_axis, output, label)
            else:
                label = translate("{line} is off the chart", line=label)
                nearest_bound = output_range[1] if output > output_range[1] else output_range[0]
                _add_line_label(figure, axes, axes.output_axis, nearest_bound, label)
    return low, high


def _compute_bar_width(coordinates: Floats) -> float:
    return float(np.clip(0.9 * np.diff(coordinates).min(initial=1), 0.005, 0.03))


def _add_labeled_line(
    figure: go.Figure, axes: EffectAxes, axis: str, coordinate: float, label: str
) -> None:
    axes.add_axis_line(figure, axis, coordinate, axes.theme.muted, "dash")
    _add_line_label(figure, axes, axis, coordinate, label)


def _add_line_label(
    figure: go.Figure, axes: EffectAxes, axis: str, coordinate: float, label: str
) -> None:
    position: dict[str, Any]
    if axis == "x":
        position = {"y": 1, "yref": "y domain", "yanchor": "top", "bgcolor": axes.theme.background}
    else:
        position = _find_label_position(axes, coordinate)
    figure.add_annotation(
        position | {axis: coordinate},
        text=escape_plotly_text(label),
        showarrow=False,
        font={"size": 12},
    )


def _find_label_position(axes: EffectAxes, output: float) -> dict[str, Any]:
    """Return the label anchor on a horizontal line that is farthest from the primary curve."""
    curves = axes.scale.curves
    coordinates = axes.scale.grid_coordinates[: curves.value_count]
    factor = axes.formatter.get_display_factor(curves.effect.unit)
    outputs = curves.primary_curve[: curves.value_count] * factor
    clearances = {}
    for end, anchor in enumerate(("left", "right")):
        offsets = (
            np.interp(np.abs(end - np.linspace(0, _LABEL_WIDTH_FRACTION)), coordinates, outputs)
            - output
        )
        clearances[end, anchor, "top"] = offsets.min()
        clearances[end, anchor, "bottom"] = -offsets.max()
    return dict(
        zip(("x", "xanchor", "yanchor"), max(clearances, key=clearances.__getitem__), strict=True)
    )
