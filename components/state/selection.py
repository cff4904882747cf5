"""The selected row, feature and feature pair. They are URL parameters, shared by all pages."""

import streamlit as st

from components.state import query_params
from components.state.workspace import get_current_workspace


def get_selected_row(param_name: str = "row") -> int | None:
    """Return the row index in the parameter `param_name`, or None if it is absent or invalid."""
    workspace = get_current_workspace()
    try:
        row_index = int(st.query_params.get(param_name, ""))
    except ValueError:
        return None
    return row_index if workspace and 0 <= row_index < len(workspace.study.table) else None


def set_selected_row(row_index: int) -> None:
    """Select the row at `row_index`."""
    query_params.set_param("row", str(int(row_index)))


def get_selected_feature() -> str | None:
    """Return the selected feature, or None if the URL does not name a feature of the model."""
    workspace = get_current_workspace()
    feature = st.query_params.get("column")
    return feature if workspace and feature in workspace.study.features else None


def set_selected_feature(feature: str) -> None:
    """Select `feature`."""
    query_params.set_param("column", feature)


def get_selected_pair() -> tuple[str, str] | None:
    """Return the selected pair, or None unless the URL names two distinct tabular features."""
    workspace = get_current_workspace()
    first = st.query_params.get("first")
    second = st.query_params.get("second")
    if workspace is None or first is None or second is None or first == second:
        return None
    return (first, second) if {first, second} <= set(workspace.study.tabular_features) else None


def set_selected_pair(first: str, second: str) -> None:
    """Select the pair of features `first` and `second`."""
    query_params.set_param("first", first)
    query_params.set_param("second", second)
