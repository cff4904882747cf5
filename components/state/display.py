"""This tab's display state: theme, presenter mode and font scale."""

import streamlit as st

from components.state import query_params
from explainers.presentation.theme import DARK_THEME, LIGHT_THEME, Theme

FONT_SIZE_KEY = "font_size"  # in the session state: the pixel size that the browser reported

_BASE_FONT_SIZE = 15  # pixels: baseFontSize in .streamlit/config.toml
_MIN_PRESENTER_SCALE = 1.2  # applies until the browser has reported its font size


def get_current_theme() -> Theme:
    """Return the chart theme that matches the browser's light or dark theme."""
    return DARK_THEME if st.context.theme.type == "dark" else LIGHT_THEME


def is_presenter_mode() -> bool:
    """Return whether this tab is in presenter mode."""
    return st.query_params.get(query_params.PRESENT) == "1"


def get_font_scale() -> float:
    """Return the page's font size as a multiple of the base font size."""
    if not is_presenter_mode():
        return 1.0
    font_size = st.session_state.get(FONT_SIZE_KEY)
    return font_size / _BASE_FONT_SIZE if font_size else _MIN_PRESENTER_SCALE
