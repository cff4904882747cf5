"""The sidebar: the navigation menu, and the controls that all pages share."""

from typing import Any

import streamlit as st

from components.shell.presenter import render_presenter_toggle
from components.state import query_params
from components.state.display import is_presenter_mode
from components.state.locale import set_tab_locale
from components.state.navigation import build_pages, get_menu_entries
from components.state.store import Workspace
from components.state.workspace import get_current_workspace
from components.widgets.binding import bind_widget
from explainers.utils.i18n import LANGUAGES, get_locale, translate

_TAB_LANGUAGE_KEY = "tab_language"


def render_sidebar(page_name: str) -> None:
    """Render the sidebar for the page whose URL path is `page_name`."""
    with st.sidebar.container(gap="xsmall"):
        st.title("Whybench", anchor=False)
        _render_navigation_menu()
        workspace = get_current_workspace()
        with st.container(horizontal=True, vertical_alignment="center", key="sidebar_toggles"):
            if workspace or is_presenter_mode():
                render_presenter_toggle()
            _render_language_picker(workspace)
        if workspace:
            # Deferred, so that the Start page renders before the backend is loaded.
            from components.widgets.study_controls import render_study_controls

            render_study_controls(workspace, page_name)


def _render_navigation_menu() -> None:
    """Link to every page. Streamlit's own menu would drop the study token in a new tab."""
    pages = build_pages()
    link_params = query_params.get_link_params()
    with st.container(key="menu", gap=None):
        for page_name, (_, icon_name) in get_menu_entries().items():
            icon = f":material/{icon_name}:"
            st.page_link(pages[page_name], icon=icon, query_params=link_params, width="stretch")


def _render_language_picker(workspace: Workspace | None) -> None:
    """Render the control for the study's language, or for the tab's if no study is open."""
    binding = _bind_study_language(workspace) if workspace else _bind_tab_language()
    st.segmented_control(
        translate("Language"),
        list(LANGUAGES),
        format_func=LANGUAGES.__getitem__,
        required=True,
        label_visibility="collapsed",
        **binding,
    )


def _bind_study_language(workspace: Workspace) -> dict[str, Any]:
    # Deferred, so that the Start page renders before the backend is loaded.
    from components.state.settings_edits import update_settings

    def set_language(language: str) -> None:
        update_settings(workspace, language=language)

    return bind_widget(workspace, "language", workspace.study.settings.language, set_language)


def _bind_tab_language() -> dict[str, Any]:
    def set_language() -> None:
        set_tab_locale(st.session_state[_TAB_LANGUAGE_KEY])

    st.session_state[_TAB_LANGUAGE_KEY] = get_locale()
    return {"key": _TAB_LANGUAGE_KEY, "on_change": set_language}
