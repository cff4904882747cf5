"""Plotly axis and legend layouts that several charts share."""

from collections.abc import Sequence
from typing import Any

from plotly.colors import sample_colorscale

from explainers.presentation.text_layout import format_wrapped_label
from explainers.presentation.theme import Theme

ROW_HEIGHT_PIXELS = 28  # of one bar, or one row of a heatmap
DARK_CELL_THRESHOLD = 0.55  # above this intensity, a cell's text takes the background color


def build_reversed_axis(tick_labels: Sequence[str], **overrides: Any) -> dict[str, Any]:
    """Return a y axis with the escaped `tick_labels` at 0, 1, 2 and so on, from the top down."""
    return {
        "range": [len(tick_labels) - 0.5, -0.5],
        "tickvals": list(range(len(tick_labels))),
        "ticktext": list(tick_labels),
        "showgrid": False,
        "zeroline": False,
    } | overrides


def build_category_axis(
    names: Sequence[str], max_width: int = 28, max_lines: int = 2
) -> dict[str, Any]:
    """Like `build_reversed_axis`, for unescaped `names`, which are wrapped and truncated."""
    tick_labels = [format_wrapped_label(name, max_width, max_lines) for name in names]
    return build_reversed_axis(tick_labels, ticklabelstandoff=6)


def build_top_legend(**overrides: Any) -> dict[str, Any]:
    """Return a horizontal legend above the plot, left-aligned by default."""
    return {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"} | overrides


def sample_value_color(theme: Theme, position: float) -> str:
    """Return the color at `position`, from 0 to 1, of `theme.value_colorscale`."""
    return str(sample_colorscale(list(theme.value_colorscale), [position])[0])
