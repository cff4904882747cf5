"""Presenter mode: a large font, a collapsed sidebar and redacted IDs, set by a URL parameter."""

import streamlit as st

from components.state import query_params
from components.state.display import FONT_SIZE_KEY, is_presenter_mode
from components.widgets.assets import ASSET_DIRECTORY, read_script
from explainers.utils.i18n import translate

_TOGGLE_KEY = "presenting"


def render_presenter_toggle() -> None:
    """Render the toggle that turns presenter mode on and off for this tab."""

    def update_url() -> None:
        value = "1" if st.session_state[_TOGGLE_KEY] else None
        query_params.update_params({query_params.PRESENT: value})

    st.session_state[_TOGGLE_KEY] = is_presenter_mode()
    st.toggle(translate("Present"), key=_TOGGLE_KEY, on_change=update_url, persist_state="session")


def apply_presenter_style() -> None:
    """In presenter mode, scale the font to the viewport and fit the first charts inside it."""
    with st.container(key="presenter_style"):
        if not is_presenter_mode():
            return
        st.html(ASSET_DIRECTORY / "presenter.css")
        layout = st.components.v2.component("presenter_layout", js=read_script("presenter.js"))
        browser_state = layout(
            key="presenter_layout",
            data=st.session_state.get(FONT_SIZE_KEY),
            on_font_size_change=lambda: None,
        )
        st.session_state[FONT_SIZE_KEY] = browser_state.get("font_size")
