"""A grouped horizontal bar chart of two series."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from explainers.presentation.layouts import build_category_axis, build_top_legend
from explainers.presentation.text_layout import format_wrapped_label
from explainers.presentation.theme import Theme, build_base_figure, escape_plotly_text
from explainers.utils.array_types import Floats

MAX_BAR_PAIRS = 10

_PAIR_HEIGHT_PIXELS = 38
_TEXT_PADDING = 0.3  # a fraction of the value range


class BarSeries(NamedTuple):
    """One of the two series. Where a value is NaN, only the text is drawn."""

    name: str
    values: Floats
    texts: Sequence[str]
    color: str


def build_paired_legend_layout() -> dict[str, object]:
    """Return the layout options for a legend of the two series, at the top right."""
    legend = build_top_legend(x=1, xanchor="right")
    return {"showlegend": True, "legend": legend, "margin": {"t": 30}}


def plot_paired_bars(
    labels: Sequence[str], upper: BarSeries, lower: BarSeries, theme: Theme
) -> go.Figure:
    """Plot a bar of `upper` above a bar of `lower` for each of `labels`, with text at the ends."""
    figure = build_base_figure(theme, 36 + _PAIR_HEIGHT_PIXELS * len(labels))
    for series, y_offset in ((upper, -0.2), (lower, 0.2)):
        figure.add_bar(
            name=format_wrapped_label(series.name, 40, 1),
            orientation="h",
            x=np.nan_to_num(series.values),
            y=np.arange(len(labels)) + y_offset,
            width=0.38,
            marker={"color": series.color, "line_width": 0},
            text=list(map(escape_plotly_text, series.texts)),
            textposition="outside",
            textfont={"size": 12},
            constraintext="none",
            cliponaxis=False,
            hoverinfo="skip",
        )
    bar_ends = np.nan_to_num([0, *upper.values, *lower.values])
    padding = _TEXT_PADDING * (np.ptp(bar_ends) or 1)
    left_padding = padding if bar_ends.min() < 0 else 0
    figure.update_layout(barmode="overlay", **build_paired_legend_layout())
    figure.update_xaxes(
        range=[bar_ends.min() - left_padding, bar_ends.max() + padding],
        showticklabels=False,
        showgrid=False,
    )
    return figure.update_yaxes(build_category_axis(labels))
