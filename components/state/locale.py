"""This tab's locale: the open study's language, or else the last one selected."""

import streamlit as st

from components.state import query_params
from components.state.store import WORKSPACES
from explainers.utils.i18n import ENGLISH

_LOCALE_KEY = "language"


def get_tab_locale() -> str:
    """Return the language code. It persists when a study expires or a page change drops the URL."""
    if workspace := WORKSPACES.get(st.query_params.get(query_params.STUDY, "")):
        set_tab_locale(workspace.study.settings.language)
    return st.session_state.get(_LOCALE_KEY, ENGLISH)


def set_tab_locale(language: str) -> None:
    """Set the language that applies while no study is open, and to the next study opened."""
    st.session_state[_LOCALE_KEY] = language
