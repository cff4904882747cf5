"""Axes and label annotations shared by the plots of a feature pair."""

import math
from typing import Any

import numpy as np

from explainers.analysis.interaction.pair_dependence import PairAxis
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.text_layout import (
    format_wrapped_label,
    get_display_width,
    split_at_break_opportunities,
)
from explainers.presentation.theme import Theme

PAIR_CHART_HEIGHT = 465  # leaves space for the summary and caption on a 720-pixel screen

_MAX_TICKS = 7
_X_AXIS_CHARACTERS = 62
_MAX_LABEL_WIDTH = 20


def format_grid_labels(formatter: StudyFormatter, axis: PairAxis) -> list[str]:
    """Return each grid value as unescaped text."""
    return [formatter.format_value(axis.feature, value) for value in axis.grid]


def get_axis_limits(axis: PairAxis) -> tuple[float, float]:
    """Return the lowest and highest coordinate. A tile extends 0.5 beyond its grid point."""
    last_index = len(axis.grid) - 1
    ends_in_tile = not axis.is_continuous or axis.grid.hasnans
    low = 0 if axis.is_continuous else -0.5
    high = last_index + 0.5 if ends_in_tile else float(last_index)
    return low, high


def build_axis_layout(
    formatter: StudyFormatter, axis: PairAxis, is_horizontal: bool
) -> dict[str, Any]:
    """Return the layout of an axis with grid indices as coordinates and values as labels."""
    tick_indices = list(range(len(axis.grid)))
    grid_labels = format_grid_labels(formatter, axis)
    if axis.is_continuous:
        stride = math.ceil(axis.value_count / _MAX_TICKS)
        last_index = axis.value_count - (stride if axis.grid.hasnans else 1)
        tick_count = min(_MAX_TICKS, max(last_index, 0) // stride + 1)
        tick_indices = [
            *np.linspace(0, last_index, tick_count).round().astype(int).tolist(),
            *tick_indices[axis.value_count :],
        ]
    labels = [formatter.strip_unit(axis.feature, grid_labels[tick]) for tick in tick_indices]
    if is_horizontal and not axis.is_ordered:
        tick_texts = _fit_horizontal_labels(labels)
    else:
        tick_texts = [format_wrapped_label(label, _MAX_LABEL_WIDTH) for label in labels]
    low, high = get_axis_limits(axis)
    return {
        "title": {"text": format_wrapped_label(formatter.format_axis_title(axis.feature), 60, 1)},
        "range": [low - 0.1, high + 0.1],
        "tickvals": tick_indices,
        "ticktext": tick_texts,
        "tickangle": 0,
        "ticks": "outside",
        "ticklen": 3,
        "ticklabeloverflow": "allow",
        "showgrid": False,
        "zeroline": False,
    }


def build_label_annotation(x: float, y: float, text: str, theme: Theme) -> dict[str, Any]:
    """Return an annotation with a background, so that it is legible on any color."""
    return {
        "x": x,
        "y": y,
        "text": text,
        "showarrow": False,
        "bgcolor": theme.background,
        "borderpad": 2,
        "opacity": 0.92,
    }


def _fit_horizontal_labels(labels: list[str]) -> list[str]:
    """Wrap `labels` to equal widths, or stagger them on two lines if a word does not fit."""
    max_width = _X_AXIS_CHARACTERS // len(labels)
    if all(
        get_display_width(word.strip()) <= max_width
        for label in labels
        for word in split_at_break_opportunities(label)
    ):
        return [format_wrapped_label(label, max_width, 3) for label in labels]
    return [
        (" <br>" if index % 2 else "") + format_wrapped_label(label, 2 * max_width, 1)
        for index, label in enumerate(labels)
    ]
