"""The importance plot: a bar chart and a beeswarm that share one row per feature."""

import re
import textwrap
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from unicodedata import east_asian_width

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from explainers.analysis.importance.attribution_subset import AttributionSubset
from explainers.analysis.importance.beeswarm import (
    BeeswarmRow,
    CategoryColoring,
    RankColoring,
    compute_beeswarm_layout,
)
from explainers.analysis.importance.feature_importance import compute_global_importance
from explainers.analysis.importance.text import (
    format_importance_caption,
    format_importance_title,
    format_trend,
)
from explainers.backends.scales import Unit
from explainers.core.study import Study
from explainers.presentation import column_names, number_formats
from explainers.presentation.chart import Chart
from explainers.presentation.chart_data import build_table, format_heading_with_unit
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.presentation.layouts import sample_value_color
from explainers.presentation.text_layout import get_display_width
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.array_types import Booleans, Floats
from explainers.utils.i18n import translate
from explainers.utils.weights import Weights, compute_median

DEFAULT_BEESWARM_ROWS = 11
EXPANDED_BEESWARM_ROWS = 15

_MIN_BEESWARM_ROWS = 7
_MARKER_SIZE = 4.5
_MAX_BOLD_MISSING_MARKERS = 12
_POINT_SYMBOL = "●"
_MISSING_SYMBOL = "✖\N{VARIATION SELECTOR-15}"

_LEGEND_WIDTH = 46  # in lowercase Latin characters
_LABEL_WIDTH = 26
_CHARACTER_PIXELS = 7  # an upper estimate
_LINE_HEIGHT_PIXELS = 15
_PLOT_HEIGHT_PIXELS = 400  # leaves space for the summary on a 720-pixel screen
_MIN_ROW_PIXELS = 26
_MAX_ROW_PIXELS = 72
_MARGIN_PIXELS = {"t": 24, "b": 48, "r": 250}
_BAR_DOMAIN_END = 0.25
_BEESWARM_DOMAIN_START = 0.26


@dataclass(frozen=True)
class _LegendEntry:
    """One legend item: `symbol` repeated in each of `colors`, followed by `text`."""

    symbol: str
    colors: tuple[str, ...]
    text: str

    @property
    def width(self) -> float:
        return len(self.colors) + _estimate_text_width(self.text) + 4

    def format_html(self) -> str:
        symbols = "".join(
            f'<span style="color:{color}">{self.symbol}</span>' for color in self.colors
        )
        return f"{symbols} {escape_plotly_text(self.text)}"


@dataclass(frozen=True)
class _RowLayout:
    """A beeswarm row with its texts and vertical extent, in pixels from the top."""

    row: BeeswarmRow
    label_lines: list[str]
    legend_lines: list[str]
    top: float
    height: float

    @property
    def center(self) -> float:
        return self.top + self.height / 2

    @property
    def point_y_values(self) -> Floats:
        return np.asarray(self.center + self.row.jitter * (self.height - _MARKER_SIZE - 3) / 2)


def build_importance_table(formatter: StudyFormatter, subset: AttributionSubset) -> pd.DataFrame:
    """Return each feature's mean absolute, minimum, median and maximum attribution."""
    unit = subset.attributions.unit
    importances = compute_global_importance(subset).features
    factor = formatter.get_display_factor(unit)
    delta_unit = formatter.get_delta_unit(unit)
    quantiles = np.array(
        [
            _compute_range_and_median(subset.get_attributions(importance.feature), subset.weights)
            for importance in importances
        ]
    )
    headings = [
        translate("Lowest contribution"),
        translate("Median contribution"),
        translate("Highest contribution"),
    ]
    return build_table(
        (
            translate("Column"),
            [formatter.get_column_label(importance.feature) for importance in importances],
        ),
        (
            format_heading_with_unit(translate("Average size of contribution"), delta_unit),
            [importance.mean_abs * factor for importance in importances],
        ),
        *zip(
            [format_heading_with_unit(heading, delta_unit) for heading in headings],
            quantiles.T * factor,
            strict=True,
        ),
    )


def truncate_legend_text(text: str) -> str:
    """Return `text`, truncated with an ellipsis if it is wider than one legend line."""
    prefix = text[:_LEGEND_WIDTH]
    while _estimate_text_width(prefix) > _LEGEND_WIDTH - 6:
        prefix = prefix[:-1]
    return text if prefix == text else f"{prefix}…"


def plot_importance(
    study: Study,
    subset: AttributionSubset,
    theme: Theme,
    max_rows: int = DEFAULT_BEESWARM_ROWS,
    selected_feature: str | None = None,
) -> Chart:
    """Plot the top features as bars and a beeswarm, in at most `max_rows` rows.

    The bar of `selected_feature` is highlighted. A click on a bar emits ["column", feature].
    """
    formatter = StudyFormatter(study)
    unit = subset.attributions.unit
    layouts = _compute_row_layouts(formatter, compute_beeswarm_layout(subset, max_rows), theme)
    # In the default view, a toggle shows the features that do not fit.
    if max_rows == DEFAULT_BEESWARM_ROWS and len(subset.features) > max_rows:
        layouts = _compute_row_layouts(
            formatter, compute_beeswarm_layout(subset, _count_fitting_rows(layouts)), theme
        )
    rows = tuple(layout.row for layout in layouts)
    plot_height = layouts[-1].top + layouts[-1].height
    figure = build_base_figure(
        theme, round(plot_height) + _MARGIN_PIXELS["t"] + _MARGIN_PIXELS["b"]
    )
    figure.add_trace(_build_bar_trace(formatter, subset, layouts, theme, selected_feature))
    for layout in layouts:
        figure.add_traces(
            _build_point_traces(formatter, layout.row, layout.point_y_values, unit, theme)
        )
    figure.update_layout(
        margin=_MARGIN_PIXELS | {"l": _compute_left_margin(layouts)},
        yaxis={
            "range": [plot_height, 0],
            "tickvals": [layout.center for layout in layouts],
            "ticktext": [
                "<br>".join(map(escape_plotly_text, layout.label_lines)) for layout in layouts
            ],
            "ticklabelstandoff": 6,
            "showgrid": False,
            "zeroline": False,
            "anchor": "x2",
        },
        xaxis=_build_beeswarm_axis(formatter, rows, unit),
        xaxis2=_build_bar_axis(formatter, rows, unit),
        shapes=[_build_row_separator(layout.top + layout.height, theme) for layout in layouts],
        annotations=[
            *_build_heading_annotations(study, unit, theme),
            *(_build_legend_annotation(layout) for layout in layouts),
        ],
    )
    max_point_count = max(len(row.row_indices) for row in rows)
    title = format_importance_title(study, subset)
    caption = format_importance_caption(study, subset, max_point_count)
    drawn_features = (row.features[0] for row in rows if len(row.features) == 1)
    undrawn_features = frozenset(subset.features).difference(drawn_features)
    return Chart(
        figure, title, caption, lambda: build_importance_table(formatter, subset), undrawn_features
    )


def _build_point_traces(
    formatter: StudyFormatter, row: BeeswarmRow, y_values: Floats, unit: Unit, theme: Theme
) -> list[go.Scatter]:
    """Return traces for non-missing and missing values. A click emits ["row", row_index]."""
    hover_texts = np.array(_format_hover_texts(formatter, row, unit), dtype=object)

    def build_trace(mask: Booleans, marker: dict[str, Any]) -> go.Scatter:
        return go.Scatter(
            x=row.attributions[mask] * formatter.get_display_factor(unit),
            y=y_values[mask],
            customdata=np.array(
                [("row", row_index) for row_index in row.row_indices[mask].tolist()], dtype=object
            ),
            hovertext=hover_texts[mask],
            hoverinfo="text",
            mode="markers",
            marker=marker,
            unselected={"marker": {"opacity": 1}},
        )

    missing_marker = _build_missing_marker(theme, int(row.is_missing.sum()))
    styles = [
        (~row.is_missing, {"size": _MARKER_SIZE, **_build_marker_colors(row, theme)}),
        (row.is_missing, missing_marker),
    ]
    return [build_trace(mask, marker) for mask, marker in styles if mask.any()]


def _format_legend_lines(formatter: StudyFormatter, row: BeeswarmRow, theme: Theme) -> list[str]:
    """Return the legend of `row` as lines of Plotly text that fit the right margin."""
    lines: list[list[_LegendEntry]] = []
    for entry in _build_legend_entries(formatter, row, theme):
        if lines and sum(previous.width for previous in lines[-1]) + entry.width <= _LEGEND_WIDTH:
            lines[-1].append(entry)
        else:
            lines.append([entry])
    return ["  ".join(entry.format_html() for entry in line) for line in lines]


def _build_legend_entries(
    formatter: StudyFormatter, row: BeeswarmRow, theme: Theme
) -> list[_LegendEntry]:
    def format_category(value: object) -> str:
        return truncate_legend_text(formatter.format_value(row.features[0], value))

    coloring = row.coloring
    entries = []
    if coloring is None:
        is_text = (
            len(row.features) == 1 and row.features[0] in formatter.study.model_data.text_features
        )
        label = translate("free text") if is_text else translate("their contributions added up")
        entries.append(_LegendEntry(_POINT_SYMBOL, (theme.missing,), label))
    elif isinstance(coloring, CategoryColoring):
        *colors, other_color = _build_category_palette(coloring, theme)
        category_colors = zip(colors, coloring.categories, strict=True)
        entries += [
            _LegendEntry(_POINT_SYMBOL, (color,), format_category(value))
            for color, value in category_colors
        ]
        if (coloring.color_values == len(colors)).any():
            entries.append(_LegendEntry(_POINT_SYMBOL, (other_color,), translate("the rest")))
    elif not row.is_missing.all():
        low, high = map(
            truncate_legend_text,
            formatter.format_range_bounds(row.features[0], coloring.min_value, coloring.max_value),
        )
        if coloring.min_value == coloring.max_value:
            entries.append(_LegendEntry(_POINT_SYMBOL, (sample_value_color(theme, 0.5),), low))
        else:
            range_label = translate("{low} to {high}", low=low, high=high)
            entries.append(_LegendEntry(_POINT_SYMBOL, theme.value_colorscale, range_label))
    if row.is_missing.any():
        entries.append(_LegendEntry(_MISSING_SYMBOL, (theme.text,), translate("missing")))
    return entries


def _estimate_text_width(text: str) -> float:
    """Return the approximate width of `text` in lowercase Latin characters."""
    return sum(map(_estimate_character_width, text))


def _build_missing_marker(theme: Theme, point_count: int) -> dict[str, Any]:
    """Return a bold cross if missing values are few, else a thin one that hides no points."""
    if point_count > _MAX_BOLD_MISSING_MARKERS:
        return {
            "symbol": "x-thin",
            "size": _MARKER_SIZE,
            "line": {"width": 0.8, "color": theme.text},
        }
    outline = {"width": 0.7, "color": theme.background}
    return {"symbol": "x", "size": _MARKER_SIZE + 2.5, "color": theme.text, "line": outline}


def _build_marker_colors(row: BeeswarmRow, theme: Theme) -> dict[str, Any]:
    """Return numeric colors with a color scale, because Plotly validates color names singly."""
    coloring = row.coloring
    if coloring is None:
        return {"color": theme.missing}
    if isinstance(coloring, RankColoring):
        colorscale = list(theme.value_colorscale)
        max_color_value = 1
    else:
        colorscale = _build_category_palette(coloring, theme)
        max_color_value = len(coloring.categories)
    if max_color_value == 0:  # every value is missing
        return {}
    return {
        "color": coloring.color_values[~row.is_missing],
        "colorscale": colorscale,
        "cmin": 0,
        "cmax": max_color_value,
    }


def _build_category_palette(coloring: CategoryColoring, theme: Theme) -> list[str]:
    """Return evenly spaced colors for the categories, then gray for all other categories."""
    positions = np.linspace(0, 1, len(coloring.categories))
    return [*(sample_value_color(theme, position) for position in positions), theme.missing]


def _format_hover_texts(formatter: StudyFormatter, row: BeeswarmRow, unit: Unit) -> list[str]:
    """Return the row name, feature value and attribution of each point."""
    row_names = formatter.format_row_names(row.row_indices.tolist())
    value_lines = _format_point_values(formatter, row)
    attributions = (row.attributions * formatter.get_display_factor(unit)).tolist()
    delta_unit = formatter.get_delta_unit(unit)
    hover_texts = []
    for row_name, value_line, attribution in zip(row_names, value_lines, attributions, strict=True):
        amount = append_unit(number_formats.format_signed(attribution), delta_unit)
        attribution_line = translate("Contribution: {amount}", amount=amount)
        lines = (column_names.capitalize_first(row_name), value_line, attribution_line)
        hover_texts.append("<br>".join(map(escape_plotly_text, lines)))
    return hover_texts


def _compute_row_layouts(
    formatter: StudyFormatter, rows: tuple[BeeswarmRow, ...], theme: Theme
) -> list[_RowLayout]:
    """Divide the plot height equally, except that rows with long labels or legends get more."""
    labels = [_wrap_label(_format_row_label(formatter, row)) for row in rows]
    legends = [_format_legend_lines(formatter, row, theme) for row in rows]
    min_heights = _LINE_HEIGHT_PIXELS * np.maximum([*map(len, labels)], [*map(len, legends)]) + 3
    default_height = _MAX_ROW_PIXELS
    while (
        default_height > _MIN_ROW_PIXELS
        and np.maximum(min_heights, default_height).sum() > _PLOT_HEIGHT_PIXELS
    ):
        default_height -= 1
    layouts = []
    top = 0.0
    for row, label, legend, min_height in zip(
        rows, labels, legends, min_heights.tolist(), strict=True
    ):
        height = max(default_height, min_height)
        layouts.append(_RowLayout(row, label, legend, top, height))
        top += height
    return layouts


def _compute_left_margin(layouts: list[_RowLayout]) -> int:
    """Return a margin that fits all labels. If Plotly widens it, every point is drawn twice."""
    return _CHARACTER_PIXELS * (
        2 + max(get_display_width(part) for layout in layouts for part in layout.label_lines)
    )


def _count_fitting_rows(layouts: list[_RowLayout]) -> int:
    """Return how many rows fit the plot height, so that the caption stays on screen."""
    available_height = _PLOT_HEIGHT_PIXELS - layouts[-1].height
    return max(
        _MIN_BEESWARM_ROWS,
        1 + sum(layout.top + layout.height <= available_height for layout in layouts[:-1]),
    )


def _wrap_label(label: str) -> list[str]:
    """Wrap `label` at word boundaries, including those of snake_case, camelCase and Chinese."""
    lines = [""]
    for word in re.split(r"(?<=[\s_/-])|(?<=[a-z])(?=[A-Z])|(?=[\u4e00-\u9fff])", label):
        for piece in textwrap.wrap(word, _LABEL_WIDTH, drop_whitespace=False):
            if get_display_width(lines[-1] + piece.rstrip()) > _LABEL_WIDTH:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def _format_row_label(formatter: StudyFormatter, row: BeeswarmRow) -> str:
    if len(row.features) == 1:
        return formatter.get_column_label(row.features[0])
    return translate("{count} other columns", count=number_formats.format_count(len(row.features)))


def _build_bar_trace(
    formatter: StudyFormatter,
    subset: AttributionSubset,
    layouts: list[_RowLayout],
    theme: Theme,
    selected_feature: str | None,
) -> go.Bar:
    unit = subset.attributions.unit
    rows = [layout.row for layout in layouts]
    bar_lengths = [row.mean_abs * formatter.get_display_factor(unit) for row in rows]
    hover_texts = []
    click_payloads = []
    colors = []
    for row, importance in zip(rows, compute_global_importance(subset).features, strict=False):
        if len(row.features) == 1:
            description = format_trend(formatter, importance)
            members = formatter.feature_groups.members[importance.feature]
            click_payloads.append(["column", members[0]])
            colors.append(theme.text if selected_feature in members else theme.neutral)
        else:
            description = translate("The average size of their combined contribution")
            click_payloads.append(["others", ""])
            colors.append(theme.missing)
        label = escape_plotly_text(_format_row_label(formatter, row))
        hover_texts.append(f"<b>{label}</b><br>{escape_plotly_text(description)}")
    return go.Bar(
        x=bar_lengths,
        y=[layout.center for layout in layouts],
        xaxis="x2",
        orientation="h",
        width=min(0.6 * min(layout.height for layout in layouts), 26),
        marker={"color": colors, "line": {"width": 0}},
        selected={"textfont": {"color": theme.text}},  # without it, Plotly raises on a click
        unselected={"marker": {"opacity": 1}, "textfont": {"color": theme.text}},
        text=[_format_bar_value(length) for length in bar_lengths],
        textposition="outside",
        constraintext="none",
        cliponaxis=False,
        customdata=click_payloads,
        hovertext=hover_texts,
        hoverinfo="text",
    )


def _format_bar_value(length: float) -> str:
    """Format `length` to two digits with a trailing zero kept, so that 3.0 aligns with 3.1."""
    return number_formats.format_number(
        Decimal(f"{length:.1e}") if 0 < length < 10 else length, digits=2
    )


def _build_bar_axis(
    formatter: StudyFormatter, rows: tuple[BeeswarmRow, ...], unit: Unit
) -> dict[str, object]:
    """Return a hidden axis with padding for the value labels of the bars."""
    max_length = max(row.mean_abs for row in rows) * formatter.get_display_factor(unit)
    range_factor = 1.15 + 0.06 * len(_format_bar_value(max_length))
    return {
        "domain": [0, _BAR_DOMAIN_END],
        "range": [0, max_length * range_factor or 1],
        "visible": False,
    }


def _build_beeswarm_axis(
    formatter: StudyFormatter, rows: tuple[BeeswarmRow, ...], unit: Unit
) -> dict[str, object]:
    """Return an axis that includes zero, with padding for a heading on each side of it."""
    bounds = [bound for row in rows for bound in (row.attributions.min(), row.attributions.max())]
    low, high = np.array([min(0, *bounds), max(0, *bounds)]) * formatter.get_display_factor(unit)
    span = high - low or 1.0
    output_label = formatter.get_output_label(unit)
    delta_unit = formatter.get_delta_unit(unit)
    title = translate("Contribution to the {quantity}", quantity=output_label)
    if delta_unit not in output_label:
        title = translate(
            "Contribution to the {quantity}, in {unit}", quantity=output_label, unit=delta_unit
        )
    return {
        "domain": [_BEESWARM_DOMAIN_START, 1],
        "range": [min(low - 0.02 * span, -0.16 * span), max(high + 0.02 * span, 0.16 * span)],
        "title": {"text": escape_plotly_text(title)},
        "tickformat": _select_tick_format(span),
        "labelalias": {"+0": "0", "+0e+0": "0"},
        "tickangle": 0,
    }


def _build_heading_annotations(study: Study, unit: Unit, theme: Theme) -> list[dict[str, object]]:
    positive_color, negative_color = theme.get_attribution_colors(
        study.settings.wording.outcome_is, unit
    )
    headings = [
        (translate("Mean |contribution|"), "paper", 0, "left", 0, theme.muted),
        (translate("← lowers"), "x", 0, "right", -4, negative_color),
        (translate("raises →"), "x", 0, "left", 4, positive_color),
        (translate("The column's value"), "paper", 1, "left", 10, theme.muted),
    ]
    style = {"yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False}
    return [
        {
            "text": text,
            "xref": xref,
            "x": x,
            "xanchor": anchor,
            "xshift": shift,
            "font": {"color": color},
            **style,
        }
        for text, xref, x, anchor, shift, color in headings
    ]


def _build_legend_annotation(layout: _RowLayout) -> dict[str, object]:
    return {
        "text": "<br>".join(layout.legend_lines),
        "xref": "paper",
        "x": 1,
        "xanchor": "left",
        "xshift": 10,
        "y": layout.center,
        "align": "left",
        "font": {"size": 12},
        "showarrow": False,
    }


def _build_row_separator(y: float, theme: Theme) -> dict[str, object]:
    """Return a horizontal line at `y` that extends through the label and legend margins."""
    line = {"color": theme.grid, "width": 1}
    coordinates = {"xref": "paper", "x0": -1, "x1": 2, "y0": y, "y1": y}
    return {"type": "line", "layer": "below", "line": line, **coordinates}


def _select_tick_format(axis_span: float) -> str:
    """Return a d3 format: plain for moderate spans, SI for large and scientific for small."""
    if 1e-4 < axis_span < 1e5:
        return "+,~g"
    return "+~s" if axis_span > 1 else "+~e"


def _estimate_character_width(character: str) -> float:
    if east_asian_width(character) in "WF":
        return 2.4
    return 1.35 if character.isupper() else 1


def _format_point_values(formatter: StudyFormatter, row: BeeswarmRow) -> list[str]:
    point_count = len(row.row_indices)
    if len(row.features) > 1:
        return [translate("All other columns together")] * point_count
    (feature,) = row.features
    if formatter.is_group(feature):
        return [feature] * point_count
    label = formatter.get_column_label(feature)
    values = formatter.study.model_data.rows[feature].take(row.row_indices).tolist()
    return [
        translate("{column}: {value}", column=label, value=formatter.format_value(feature, value))
        for value in values
    ]


def _compute_range_and_median(values: Floats, weights: Weights) -> list[float]:
    return [values.min(), compute_median(values, weights), values.max()]
