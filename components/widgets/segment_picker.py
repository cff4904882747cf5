"""The segment controls: a column, then a set of its values or a range."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from components.state.store import Workspace
from components.widgets.binding import bind_widget
from components.widgets.display_units import format_input_label, from_display_unit, to_display_unit
from components.widgets.markdown import escape_markdown
from components.widgets.option_labels import get_column_labels, get_value_labels
from explainers.core.filters import CategoryFilter, RangeFilter, get_full_range_filter
from explainers.core.settings import GlossaryEntry
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.number_formats import format_count, format_number
from explainers.utils.i18n import translate


def render_segment_picker(workspace: Workspace, formatter: StudyFormatter) -> None:
    """Render the controls, and the number of rows in the segment."""

    def set_column(column: str | None) -> None:
        workspace.segment_column = column
        workspace.segment = None

    table = formatter.study.table
    labels = get_column_labels(formatter)
    column = st.selectbox(
        translate("Segment"),
        [name for name in table.columns if not formatter.is_hidden(name)],
        index=None,
        format_func=labels.__getitem__,
        placeholder=translate("All {rows}", rows=formatter.plural_row_noun),
        help=translate(
            "Narrows the charts of the whole table. What counts as typical stays the same."
        ),
        **bind_widget(workspace, "segment_column", workspace.segment_column, set_column, labels),
    )
    if column is None:
        return
    full_range = get_full_range_filter(table, column)
    if isinstance(full_range, CategoryFilter):
        _render_category_picker(workspace, full_range, formatter)
    else:
        _render_range_inputs(workspace, full_range, formatter.get_glossary_entry(column))
    if workspace.segment:
        _render_row_count(int(workspace.segment.compute_mask(table).sum()), formatter)


def _render_category_picker(
    workspace: Workspace, full_range: CategoryFilter, formatter: StudyFormatter
) -> None:
    def set_values(indices: list[int]) -> None:
        values = tuple(full_range.values[index] for index in indices)
        workspace.segment = replace(full_range, values=values) if values else None

    segment = workspace.segment
    selected_values = segment.values if isinstance(segment, CategoryFilter) else ()
    selected_indices = [full_range.values.index(value) for value in selected_values]
    labels = get_value_labels(formatter, full_range.column, full_range.values)
    widget_name = f"values_{full_range.column}"
    st.multiselect(
        translate("Values"),
        range(len(labels)),
        format_func=labels.__getitem__,
        placeholder=translate("Choose values"),
        label_visibility="collapsed",
        **bind_widget(workspace, widget_name, selected_indices, set_values, labels),
    )


def _render_range_inputs(
    workspace: Workspace, full_range: RangeFilter, entry: GlossaryEntry
) -> None:
    is_date = isinstance(full_range.low, date)
    factor = 1 if is_date else entry.display_factor
    unbounded = RangeFilter(full_range.column)

    def get_range() -> RangeFilter:
        return workspace.segment if isinstance(workspace.segment, RangeFilter) else unbounded

    def set_bound(bound_name: str, value: Any) -> None:
        segment = replace(get_range(), **{bound_name: from_display_unit(value, factor)})
        workspace.segment = None if segment == unbounded else segment

    labels = {"low": translate("From"), "high": translate("To")}
    for container, bound_name in zip(st.columns(2, gap="xsmall"), labels, strict=True):
        label = labels[bound_name]
        value = to_display_unit(getattr(get_range(), bound_name), factor)
        widget_name = f"{bound_name}_{full_range.column}"
        binding = bind_widget(workspace, widget_name, value, partial(set_bound, bound_name))
        if is_date:
            container.date_input(label, None, full_range.low, full_range.high, **binding)
        else:
            container.number_input(
                format_input_label(label, entry),
                value=None,
                step=1.0,
                format="%.12g",
                placeholder=format_number(getattr(full_range, bound_name) * factor),
                **binding,
            )


def _render_row_count(row_count: int, formatter: StudyFormatter) -> None:
    if row_count:
        caption = translate(
            "{count} of {total} {rows}",
            count=format_count(row_count),
            total=format_count(len(formatter.study.table)),
            rows=formatter.plural_row_noun,
        )
        st.caption(escape_markdown(caption))
    else:
        message = translate("No {rows} are in this segment.", rows=formatter.plural_row_noun)
        st.warning(escape_markdown(message))
