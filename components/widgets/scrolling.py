"""Scrolling to the part of a page that a click elsewhere has changed."""

import secrets

import streamlit as st

from components.widgets.assets import read_script

_SCROLL_REQUEST_KEY = "scroll_request"


def request_scroll(anchor: str | None = None) -> None:
    """Request a scroll to the heading with `anchor`, or to the top of the page if it is None."""
    st.session_state[_SCROLL_REQUEST_KEY] = {"anchor": anchor}


def apply_pending_scroll() -> None:
    """Perform the requested scroll, if any. Call it after the target heading is rendered."""
    if request := st.session_state.pop(_SCROLL_REQUEST_KEY, None):
        scroller = st.components.v2.component("scroll", js=read_script("scroll.js"))
        scroller(data=request, key=f"scroll_{secrets.token_hex(4)}")
