"""The page registry, and navigation that preserves the URL parameters."""

from pathlib import Path
from typing import NoReturn

import streamlit as st

from components.state import query_params
from explainers.utils.i18n import translate

_PAGE_DIRECTORY = Path(__file__).parents[2] / "pages"


def get_menu_entries() -> dict[str, tuple[str, str]]:
    """Return (title, icon name) by page name, in menu order. A name is a file stem in `pages/`."""
    return {
        "start": (translate("Start"), "upload_file"),
        "overview": (translate("Overview"), "bar_chart"),
        "effects": (translate("Effects"), "show_chart"),
        "interactions": (translate("Interactions"), "join_inner"),
        "customer": (translate("Customer"), "person_search"),
        "sandbox": (translate("Sandbox"), "alt_route"),
        "review": (translate("Review"), "fact_check"),
        "compare": (translate("Compare"), "compare_arrows"),
        "grandma": (translate("Grandma test"), "elderly_woman"),
        "deck": (translate("Deck"), "slideshow"),
        "settings": (translate("Settings"), "tune"),
    }


def build_pages() -> dict[str, st.Page]:
    """Return the pages by name. They have no icon, which the browser would fetch from Google."""
    return {
        name: st.Page(_PAGE_DIRECTORY / f"{name}.py", title=title, default=name == "start")
        for name, (title, _) in get_menu_entries().items()
    }


def render_page_link(page_name: str, label: str) -> None:
    """Render a link that opens the page `page_name` on the current study."""
    st.page_link(
        build_pages()[page_name],
        label=label,
        icon=":material/arrow_forward:",
        query_params=query_params.get_link_params(),
    )


def navigate_to_page(page_name: str) -> NoReturn:
    """Switch to the page `page_name`, keeping the study, the selection and the filters."""
    st.switch_page(build_pages()[page_name], query_params=query_params.get_persistent_params())
