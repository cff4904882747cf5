"""A search box that filters a table with one row for each column name."""

from fnmatch import fnmatchcase

import pandas as pd
import streamlit as st

from explainers.utils.i18n import translate

_MAX_UNFILTERED_ROWS = 15


def render_column_filter(table: pd.DataFrame, key: str) -> pd.DataFrame:
    """Render the box if `table` is long. Return the rows whose first cell matches the query."""
    if len(table) <= _MAX_UNFILTERED_ROWS:
        return table
    query = st.text_input(
        translate("Filter the columns"),
        key=f"filter_{key}",
        placeholder=translate("Filter by name; * stands for any text"),
        max_chars=100,
        label_visibility="collapsed",
        icon=":material/search:",
        width=360,
    )
    escaped_query = _normalize_name(query).replace("[", "[[]")
    pattern = f"*{escaped_query}*"
    return table[[fnmatchcase(_normalize_name(name), pattern) for name in table.iloc[:, 0]]]


def _normalize_name(name: str) -> str:
    return name.strip().casefold().replace("_", " ")
