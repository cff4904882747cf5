"""Chart themes, the base Plotly figure, text escaping and figure scaling."""

import html
from dataclasses import dataclass
from typing import Any, Literal

import plotly.graph_objects as go

_FONT_FAMILY = '"Source Sans", "Source Sans Pro", system-ui, sans-serif'
_PIXEL_PROPERTIES = {"xshift", "yshift", "standoff", "ticklabelstandoff"}


@dataclass(frozen=True)
class Theme:
    """A chart palette. `warm` and `cool` are reserved for the sign of an attribution.

    `value_colorscale` encodes feature values, from low to high. It varies in lightness as well as
    in hue, so its order is legible with color blindness and in grayscale.
    """

    text: str
    muted: str
    grid: str
    background: str
    neutral: str
    warm: str
    cool: str
    value_colorscale: tuple[str, ...]
    missing: str

    def get_attribution_colors(
        self, outcome_is: Literal["good", "bad"] | None, unit: str
    ) -> tuple[str, str]:
        """Return the colors of positive and of negative attributions in `unit`.

        `warm` marks the unfavorable direction, or an increase if `outcome_is` is None.
        """
        is_increase_favorable = outcome_is == "good" or (outcome_is == "bad" and unit == "score")
        return (self.cool, self.warm) if is_increase_favorable else (self.warm, self.cool)


LIGHT_THEME = Theme(
    text="#1c2530",
    muted="#5d6775",
    grid="#e4e7ec",
    background="#ffffff",
    neutral="#66758a",
    warm="#d55e00",
    cool="#0072b2",
    value_colorscale=("#9ccb3b", "#3fae74", "#26828e", "#4a4a93", "#440154"),
    missing="#b4b9c1",
)

DARK_THEME = Theme(
    text="#e6eaef",
    muted="#a3adba",
    grid="#2b323d",
    background="#12171e",
    neutral="#8d9bb0",
    warm="#f58a3c",
    cool="#56b4e9",
    value_colorscale=("#e4ee5e", "#6fd06a", "#2aa79b", "#6678c8", "#9345b8"),
    missing="#69717d",
)


def escape_plotly_text(text: object) -> str:
    """Return `text` escaped so that Plotly reads none of it as a tag, a template or TeX."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def build_base_figure(theme: Theme, height: int) -> go.Figure:
    """Return an empty figure in `theme`, `height` pixels tall. Its margins grow to fit labels."""
    axis = {
        "automargin": True,
        "fixedrange": True,
        "gridcolor": theme.grid,
        "linecolor": theme.grid,
        "zerolinecolor": theme.muted,
        "zerolinewidth": 1,
        "tickfont": {"color": theme.text},
        "title": {"font": {"size": 13, "color": theme.muted}, "standoff": 8},
    }
    hover_label = {
        "bgcolor": theme.background,
        "bordercolor": theme.muted,
        "font": {"color": theme.text},
        "align": "left",
    }
    return go.Figure(
        layout={
            "template": {"layout": {"xaxis": axis, "yaxis": axis}},  # applies to subplots too
            "height": height,
            "margin": {"l": 4, "r": 4, "t": 4, "b": 4},
            "font": {"family": _FONT_FAMILY, "size": 13, "color": theme.text},
            "paper_bgcolor": theme.background,
            "plot_bgcolor": theme.background,
            "hoverlabel": hover_label,
            "hovermode": "closest",
            "showlegend": False,
        }
    )


def scale_figure(figure: go.Figure, factor: float) -> go.Figure:
    """Return `figure` with its fonts, markers, margins and height multiplied by `factor`."""
    if factor == 1:
        return figure
    figure_dict = _scale_lengths(figure.to_dict(), factor)
    if figure.layout.height:
        figure_dict["layout"]["height"] = round(figure.layout.height * factor)
    return go.Figure(figure_dict)


def _scale_lengths(node: Any, factor: float, parent_key: str = "", key: str = "") -> Any:
    """Recursively scale the pixel lengths in `node`, the value at `parent_key.key` of a figure."""
    if isinstance(node, dict):
        return {name: _scale_lengths(child, factor, key, name) for name, child in node.items()}
    if isinstance(node, list | tuple) and node and isinstance(node[0], dict):
        return [_scale_lengths(child, factor, parent_key, key) for child in node]
    is_size = key == "size" and parent_key.endswith(("font", "marker"))
    is_length = is_size or parent_key == "margin" or key in _PIXEL_PROPERTIES
    return round(node * factor) if is_length and type(node) in (int, float) else node
