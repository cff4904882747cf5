"""An editable table that applies each cell edit immediately."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from components.widgets.assets import read_script
from components.widgets.error_boundary import error_boundary

CellEdits = dict[int, dict[str, Any]]  # new values, by row index and column name


def render_table_editor(
    name: str,
    build_table: Callable[[], pd.DataFrame],
    apply_edits: Callable[[CellEdits], None],
    **editor_options: Any,
) -> None:
    """Render the result of `build_table`, and pass the edited cells to `apply_edits`.

    Streamlit overlays all earlier edits until the editor's key changes, and a new key resets the
    cursor. So the key changes only after a rejected edit, or a change made elsewhere.
    """
    state = st.session_state.setdefault(f"{name}_state", {"version": 0, "expected_table": None})
    table = build_table()
    if not table.equals(state["expected_table"]):
        state.update(version=state["version"] + 1, expected_table=table)
    key = f"{name}_{state['version']}"

    def on_change() -> None:
        state["expected_table"] = None
        with error_boundary():
            edited_rows = st.session_state[key]["edited_rows"]
            apply_edits({int(row_index): cells for row_index, cells in edited_rows.items()})
            state["expected_table"] = build_table()

    st.data_editor(table, key=key, on_change=on_change, placeholder="", **editor_options)
    delay_clicks_until_committed("pending_edits")


def delay_clicks_until_committed(key: str) -> None:
    """Delay a click that closes a cell editor until the cell's new value has been sent."""
    click_delayer = st.components.v2.component("pending_edits", js=read_script("pending_edits.js"))
    click_delayer(key=key)
