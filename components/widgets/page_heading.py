"""A page's title and its help popover."""

import streamlit as st

from components.widgets.markdown import escape_markdown
from explainers.utils.i18n import translate


def render_help_popover(help_text: str) -> None:
    """Render the "How to read this" popover with the plain text `help_text`."""
    with st.popover(translate("How to read this"), type="tertiary", icon=":material/help:"):
        st.markdown(escape_markdown(help_text))


def render_page_heading(title: str, help_text: str) -> None:
    """Render `title` and the help popover on one line."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False)
        render_help_popover(help_text)
