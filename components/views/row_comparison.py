"""The side-by-side comparison of a row with a reference row."""

import streamlit as st

from components.state import query_params
from components.state.display import is_presenter_mode
from components.state.selection import get_selected_row
from components.state.workspace import StudyView
from components.views.customer import get_feature_table_height
from components.widgets.chart_card import render_chart
from components.widgets.error_boundary import show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.row_picker import render_row_number_hint
from explainers.analysis.local.plots.comparisons import plot_row_comparison
from explainers.analysis.local.row_comparison import compare_rows, find_nearest_unlike_neighbor
from explainers.analysis.local.row_ranking import find_rows_by_id
from explainers.analysis.local.text.comparisons import (
    build_compared_values_table,
    format_row_comparison_headlines,
    format_row_comparison_summary,
    format_row_heading,
)
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

_NEAREST = "nearest"  # the value of the `other` URL parameter for the nearest unlike neighbor
_TOGGLE_KEY = "side_by_side"
_SEARCH_KEY = "reference_row_search"


def render_row_comparison_toggle() -> bool:
    """Render the toggle and return its state. It starts at the nearest unlike neighbor."""

    def update_url() -> None:
        value = _NEAREST if st.session_state[_TOGGLE_KEY] else None
        query_params.update_params({query_params.OTHER_ROW: value})

    st.session_state[_TOGGLE_KEY] = query_params.OTHER_ROW in st.query_params
    return st.toggle(
        translate("Side by side"), key=_TOGGLE_KEY, on_change=update_url, persist_state="session"
    )


def render_row_comparison(view: StudyView, study: Study, row_index: int) -> None:
    """Render the reference row picker, both decisions, and the attribution of their difference."""
    formatter = StudyFormatter(study)
    reference_index = get_selected_row(query_params.OTHER_ROW)
    _render_reference_row_picker(formatter, is_nearest=reference_index is None)
    comparison = None
    with show_progress(translate("Comparing the two")):
        if reference_index is None:
            reference_index = find_nearest_unlike_neighbor(study, row_index, view.segment)
        if reference_index is not None and reference_index != row_index:
            comparison = compare_rows(study, row_index, reference_index)
    if comparison is None:
        message = _format_no_reference_message(formatter, is_same_row=reference_index == row_index)
        st.info(escape_markdown(message))
        return
    summary = format_row_comparison_summary(formatter, comparison)
    with st.container(key="narrative", gap="xxsmall"):
        headlines = format_row_comparison_headlines(formatter, comparison)
        for container, headline in zip(st.columns(2), headlines, strict=True):
            container.header(escape_markdown(headline), anchor=False)
        st.markdown(escape_markdown(summary))
    chart = plot_row_comparison(study, comparison, view.theme)
    render_chart(chart, key="difference", export_sentences=[summary])
    st.dataframe(
        build_compared_values_table(formatter, comparison),
        hide_index=True,
        height=get_feature_table_height(len(study.features)),
        column_config={
            "column": translate("Column"),
            "value": format_row_heading(formatter, row_index),
            "reference_value": format_row_heading(
                formatter, comparison.reference_explanation.row_index
            ),
        },
    )


def _render_reference_row_picker(formatter: StudyFormatter, is_nearest: bool) -> None:
    study = formatter.study

    def search_row() -> None:
        query = st.session_state[_SEARCH_KEY].strip()
        matching_rows = find_rows_by_id(study, query)
        if len(matching_rows):
            query_params.set_param(query_params.OTHER_ROW, str(matching_rows[0]))
        elif query and is_presenter_mode():
            render_row_number_hint(study)
        elif query:
            message = translate("No {row} matches “{text}”.", row=formatter.row_noun, text=query)
            st.toast(escape_markdown(message))
        st.session_state[_SEARCH_KEY] = ""

    has_ids = study.id_column is not None
    label = translate("Compare with an ID") if has_ids else translate("Compare with a row number")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="other"):
        st.text_input(
            label,
            key=_SEARCH_KEY,
            placeholder=label,
            label_visibility="collapsed",
            icon=":material/compare_arrows:",
            on_change=search_row,
            width=230,
        )
        if is_nearest:
            st.caption(translate("Compared with the nearest opposite case"))
        else:
            st.button(
                translate("Nearest opposite case"),
                key="nearest",
                on_click=query_params.set_param,
                args=[query_params.OTHER_ROW, _NEAREST],
            )


def _format_no_reference_message(formatter: StudyFormatter, is_same_row: bool) -> str:
    if is_same_row:
        return translate(
            "That is the same {row}. Choose another to compare with.", row=formatter.row_noun
        )
    return translate(
        "No {row} in view has another decision. Name one to compare with.", row=formatter.row_noun
    )
