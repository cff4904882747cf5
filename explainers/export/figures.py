"""Serialization of Plotly figures for export: in the light theme, and without hover data."""

import functools
import json
import re
from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from explainers.presentation.theme import DARK_THEME, LIGHT_THEME, Theme
from explainers.utils.array_types import Floats

_HOVER_KEYS = {"customdata", "hovertext", "hovertemplate"}  # they contain row IDs and values
_COLOR = re.compile(r"#[0-9a-f]{6}|rgba?\([\d., ]+\)")
_SPAN = re.compile(r'<span style="[^"]*"')  # never matches user text, in which "<" is escaped
_COLOR_TOLERANCE = 1.5  # the RGB distance, on a 0-255 scale, that rounding can cause


def serialize_figure(figure: go.Figure) -> dict[str, Any]:
    """Return `figure` as JSON data. Dark theme colors are converted to the light theme."""
    spec = json.loads(figure.to_json())
    for trace in spec["data"]:
        for key in _HOVER_KEYS & trace.keys():
            del trace[key]
    is_dark = figure.layout.paper_bgcolor == DARK_THEME.background
    return _convert_to_light_theme(spec) if is_dark else spec


def _convert_to_light_theme(node: Any, is_color: bool = False) -> Any:
    if isinstance(node, dict):
        return {key: _convert_to_light_theme(value, "color" in key) for key, value in node.items()}
    if isinstance(node, list):
        return [_convert_to_light_theme(value, is_color) for value in node]
    if not isinstance(node, str):
        return node
    if is_color:
        return _COLOR.sub(lambda match: _convert_color(match[0]), node)
    return _SPAN.sub(lambda span: _convert_to_light_theme(span[0], is_color=True), node)


@functools.lru_cache(maxsize=1024)
def _convert_color(color: str) -> str:
    """Map `color` from the dark theme's ramps to the light theme's. Other colors are kept."""
    channels = hex_to_rgb(color) if color[0] == "#" else re.findall(r"[\d.]+", color)
    rgb = np.array(channels[:3], dtype=float)
    starts, directions = _build_color_ramps(DARK_THEME)
    squared_lengths = (directions**2).sum(axis=1).clip(min=1)  # a single color has length 0
    fractions = (((rgb - starts) * directions).sum(axis=1) / squared_lengths).clip(0, 1)
    distances = np.linalg.norm(starts + fractions[:, None] * directions - rgb, axis=1)
    ramp_index = distances.argmin()
    if distances[ramp_index] > _COLOR_TOLERANCE:
        return color
    light_start, light_direction = _build_color_ramps(LIGHT_THEME)[:, ramp_index]
    red, green, blue = map(round, light_start + fractions[ramp_index] * light_direction)
    if len(channels) > 3:
        return f"rgba({red}, {green}, {blue}, {channels[3]})"
    return f"#{red:02x}{green:02x}{blue:02x}"


def _build_color_ramps(theme: Theme) -> Floats:
    """Return the start and direction of each RGB segment that charts interpolate along."""
    endpoints = [
        *pairwise(theme.value_colorscale),
        *((theme.grid, color) for color in (theme.warm, theme.cool, theme.text)),
        *(
            (color, color)
            for color in (theme.background, theme.muted, theme.neutral, theme.missing)
        ),
    ]
    starts, stops = np.array([list(map(hex_to_rgb, pair)) for pair in endpoints]).swapaxes(0, 1)
    return np.array([starts, stops - starts], dtype=float)
