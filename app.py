"""The Streamlit entry point: navigation, sidebar and middleware. The pages are in `pages/`."""

from fnmatch import fnmatchcase

import streamlit as st
from starlette.middleware import Middleware

from components.shell.appearance import apply_style, preload_chart_scripts
from components.shell.presenter import apply_presenter_style
from components.shell.sidebar import render_sidebar
from components.shell.weight_note import render_weight_note
from components.state.locale import get_tab_locale
from components.state.navigation import build_pages
from components.state.workspace import prefetch_after_render, sync_state_with_url
from components.widgets.error_boundary import error_boundary
from explainers.utils.allowed_hosts import AllowedHostsMiddleware
from explainers.utils.i18n import use_locale


def main() -> None:
    """Render the sidebar and the requested page."""
    with use_locale(get_tab_locale()):
        page = st.navigation(list(build_pages().values()), position="hidden")
    st.set_page_config(f"{page.title} · Whybench", layout="wide", initial_sidebar_state=250)
    with error_boundary():
        apply_style()
        preload_chart_scripts()
        sync_state_with_url()
    with error_boundary():  # reads the locale again: the URL may have opened another study
        apply_presenter_style()
        render_sidebar(page.url_path)
    with error_boundary(), prefetch_after_render():
        render_weight_note(page.url_path)
        page.run()
    # Streamlit interrupts a superseded run only at a yield point, such as this write. A superseded
    # run that completed would discard the fragments of the run that replaced it.
    st.session_state["last_rendered_page"] = page.url_path


def is_allowed_host(host: str) -> bool:
    """Return whether `host` matches a pattern in `server.allowedHosts`.

    Streamlit validates the Host header of its WebSocket only, not of uploads and downloads. To
    validate a foreign Origin, it would request this computer's address from an internet service.
    """
    return any(fnmatchcase(host, pattern) for pattern in st.get_option("server.allowedHosts"))


# Streamlit runs a callable for every request. It would skip a plain script in favor of the file in
# `pages/` when the first request is a deep link.
app = st.App(main, middleware=[Middleware(AllowedHostsMiddleware, is_allowed_host)])
