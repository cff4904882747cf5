"""Editors for the glossary entries, and for the value labels of one coded column."""

from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import CheckboxColumn, NumberColumn, SelectboxColumn, TextColumn

from components.state.selection import get_selected_feature, set_selected_feature
from components.state.settings_edits import update_glossary
from components.state.store import Workspace
from components.widgets.binding import bind_widget
from components.widgets.table_editor import CellEdits, render_table_editor
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.glossary_tables import (
    MAX_CODE_COUNT,
    apply_value_label_edits,
    build_glossary_table,
    build_value_label_table,
)
from explainers.utils.i18n import translate

_MAX_ROWS_WITHOUT_SCROLLING = 11
_SCROLLING_TABLE_HEIGHT = 435
_TARGET_SELECTED_KEY = "is_target_selected"


def render_glossary_editor(workspace: Workspace) -> None:
    """Render one editable row for each column, with the selected feature first."""
    selected_feature = get_selected_feature()

    def build_table() -> pd.DataFrame:
        return build_glossary_table(workspace.study, selected_feature)

    columns = build_table().index

    def apply_edits(edits: CellEdits) -> None:
        update_glossary(workspace, {columns[index]: cells for index, cells in edits.items()})

    is_long = len(columns) > _MAX_ROWS_WITHOUT_SCROLLING
    render_table_editor(
        "glossary",
        build_table,
        apply_edits,
        column_config=_build_column_config(),
        disabled=["_index"],
        height=_SCROLLING_TABLE_HEIGHT if is_long else "content",
    )
    st.caption(
        translate("Double-click a cell to edit it. Point at a heading to see what it is for.")
    )


def render_value_label_editor(workspace: Workspace, visible_study: Study) -> None:
    """Render a list of the columns of `visible_study`, and an editor for one column's labels."""
    column = _render_column_picker(workspace, visible_study)
    codes, _ = build_value_label_table(workspace.study, column)
    if not codes or StudyFormatter(visible_study).is_hidden(column):
        message = translate(
            "Only a column of at most {max_count} values, not dates, has codes.",
            max_count=MAX_CODE_COUNT,
        )
        st.info(message)
        return

    def build_table() -> pd.DataFrame:
        _, table = build_value_label_table(workspace.study, column)
        return table

    def apply_edits(edits: CellEdits) -> None:
        labels = {codes[index]: cells["name"] for index, cells in edits.items() if "name" in cells}
        entry = StudyFormatter(workspace.study).get_glossary_entry(column)
        update_glossary(workspace, {column: {"values": apply_value_label_edits(entry, labels)}})

    column_index = list(workspace.study.table.columns).index(column)
    render_table_editor(
        f"codes_{column_index}",
        build_table,
        apply_edits,
        column_config={
            "value": translate("In the table"),
            "name": TextColumn(translate("Call it"), width="large"),
            "rows": NumberColumn(translate("Rows"), format="localized"),
        },
        disabled=["value", "rows"],
        hide_index=True,
        width="content",
    )
    st.caption(
        translate("Once a number has a name, its column is shown as categories, not amounts.")
    )


def _render_column_picker(workspace: Workspace, study: Study) -> str:
    """Return the selected feature or the target. The URL can select only features."""

    def select_column(column: str) -> None:
        st.session_state[_TARGET_SELECTED_KEY] = column == study.target
        if column != study.target:
            set_selected_feature(column)

    columns = list(study.features)
    if study.target:
        columns.append(study.target)
    if study.target and st.session_state.get(_TARGET_SELECTED_KEY):
        selected_column = study.target
    else:
        selected_column = get_selected_feature() or _get_default_feature(study)
    st.selectbox(
        translate("Column"),
        columns,
        label_visibility="collapsed",
        width=300,
        **bind_widget(workspace, "coded_column", selected_column, select_column),
    )
    return selected_column


def _get_default_feature(study: Study) -> str:
    """Return the first unordered feature, or the first feature if all are ordered."""
    formatter = StudyFormatter(study)
    unordered_features = (name for name in study.features if not formatter.is_ordered(name))
    return next(unordered_features, study.features[0])


def _build_column_config() -> dict[str, Any]:
    format_labels: dict[Any, str] = {
        "number": translate("usual"),
        "percent": translate("percent"),
        "plain": translate("plain"),
    }
    direction_labels: dict[Any, str] = {
        "raises": translate("raises"),
        "lowers": translate("lowers"),
    }
    return {
        "_index": TextColumn(translate("Column"), width=125),
        "label": TextColumn(
            translate("Label"), help=translate("Its name on every page."), width=125
        ),
        "unit": TextColumn(
            translate("Unit"), help=translate("Follows the number: years."), width=68
        ),
        "format": SelectboxColumn(
            translate("Format"),
            help=translate("Number: 12,400. Percent: 0.31 as 31%. Plain: 2019."),
            options=list(format_labels),
            format_func=format_labels.__getitem__,
            required=True,
            width=82,
        ),
        "phrase": TextColumn(
            translate("Phrase"),
            help=translate(
                "For sentences, such as “{placeholder} with one employer”.", placeholder="{value}"
            ),
            width=120,
        ),
        "action": TextColumn(
            translate("How to act on it"),
            help=translate("Shown in plans, such as “bring six months of bank statements”."),
            width=138,
        ),
        "direction": SelectboxColumn(
            translate("More of it"),
            help=translate("What you expect more of it to do to the outcome."),
            options=list(direction_labels),
            format_func=direction_labels.__getitem__,
            width=92,
        ),
        "protected": CheckboxColumn(
            translate("Protected"),
            help=translate("Such as sex: plans leave it alone, and Review compares its groups."),
            width=97,
        ),
        "forbidden": CheckboxColumn(
            translate("Forbidden"), help=translate("The model must not use it."), width=100
        ),
    }
