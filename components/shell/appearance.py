"""The style sheet, the theme observer, and preloading of Streamlit's Plotly bundle."""

from pathlib import Path

import streamlit as st

from components.widgets.assets import ASSET_DIRECTORY, read_script
from explainers.utils.i18n import translate

_STREAMLIT_STATIC_DIRECTORY = Path(st.__file__).with_name("static")
_CHART_SCRIPT_NAMES = [
    path.name for path in _STREAMLIT_STATIC_DIRECTORY.glob("static/js/PlotlyChart.*.js")
]


def apply_style() -> None:
    """Add the style sheet, and a component that reruns the page when the theme changes."""
    st.html(ASSET_DIRECTORY / "style.css")
    st.html(f'<style>:root {{ --upload-label: "{translate("Upload")}"; }}</style>')
    theme_observer = st.components.v2.component("theme_observer", js=read_script("appearance.js"))
    theme_observer(key="theme_observer")


def preload_chart_scripts() -> None:
    """Start loading the Plotly bundle, once per tab.

    Streamlit would fetch it only for the first chart, and evaluating it takes about a second.
    """
    preloader = st.components.v2.component("preloader", js=read_script("preload.js"))
    preloader(key="preloader", data=_CHART_SCRIPT_NAMES)
