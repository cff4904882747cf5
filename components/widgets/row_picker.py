"""The controls that select a row: search by ID, sort order, and Back and Next."""

import secrets

import streamlit as st

from components.state.display import is_presenter_mode
from components.state.selection import get_selected_row, set_selected_row
from components.state.workspace import StudyView
from components.widgets.error_boundary import error_boundary
from components.widgets.markdown import escape_markdown
from explainers.analysis.local.row_ranking import (
    RowRanking,
    SortOrder,
    find_rows_by_id,
    find_rows_by_id_substring,
    list_sort_orders,
    rank_rows,
)
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.number_formats import format_count
from explainers.utils.i18n import translate

_MAX_SEARCH_RESULTS = 6  # further matches are never sent to the browser

_SEARCH_KEY = "row_search"
_SORT_ORDER_KEY = "sort_order"
_SORT_SEED_KEY = "sort_seed"
_SORT_CHANGED_KEY = "is_sort_order_changed"
_BORDERLINE_RANK_KEY = "borderline_rank"


def render_row_picker(view: StudyView) -> int:
    """Render the controls, and return the index of the selected row."""
    study = view.study
    sort_order = _resolve_sort_order(study)
    ranking = rank_rows(study, sort_order, view.segment, st.session_state.get(_SORT_SEED_KEY, 0))
    row_index = _resolve_selected_row(ranking, is_sorted=sort_order is not None)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        _render_search_box(study)
        _render_sort_order_picker(study)
        _render_back_next_buttons(ranking, row_index)
    if sort_order == "borderline" and len(ranking) > 1:
        _render_borderline_ranks(study, ranking, row_index)
    if query := st.session_state.get(_SEARCH_KEY, "").strip():
        _render_search_results(study, query, row_index)
    elif not len(ranking):
        st.info(escape_markdown(_format_empty_ranking(view, sort_order)))
    return row_index


def reset_row_picker() -> None:
    """Clear the sort order and the search box. Call it from a widget callback."""
    st.session_state.update({_SORT_ORDER_KEY: None, _SEARCH_KEY: ""})


def render_row_number_hint(study: Study) -> None:
    """Report a failed search in presenter mode, without repeating the query, which may be an ID."""
    with error_boundary():
        message = translate(
            "While presenting, search by row number, from 0 to {max_index}.",
            max_index=_format_max_row_index(study),
        )
        st.toast(message)


def _resolve_sort_order(study: Study) -> SortOrder | None:
    """Drop a sort order that `study` does not support. Default to "highest" if no row is set."""
    state = st.session_state
    if state.get(_SORT_ORDER_KEY) not in (None, *list_sort_orders(study)):
        state[_SORT_ORDER_KEY] = None
    if get_selected_row() is None:
        state[_SORT_ORDER_KEY] = state.get(_SORT_ORDER_KEY) or "highest"
    return state.get(_SORT_ORDER_KEY)


def _resolve_selected_row(ranking: RowRanking, is_sorted: bool) -> int:
    """Select the URL's row, or the top row if the sort order has changed or excludes that row."""
    row_index = get_selected_row()
    is_order_changed = st.session_state.pop(_SORT_CHANGED_KEY, False)
    if row_index is None:
        row_index = ranking.get_row_at_rank(0) if len(ranking) else 0
    elif is_sorted and len(ranking) and (is_order_changed or ranking.get_rank(row_index) is None):
        row_index = ranking.get_row_at_rank(0)
    set_selected_row(row_index)
    return row_index


def _render_search_box(study: Study) -> None:
    def search_row() -> None:
        st.session_state[_SORT_ORDER_KEY] = None
        query = st.session_state[_SEARCH_KEY]
        matching_rows = find_rows_by_id(study, query)
        if len(matching_rows):
            set_selected_row(matching_rows[0])
        elif is_presenter_mode() and query.strip() and study.id_column is None:
            render_row_number_hint(study)

    if is_presenter_mode() and st.session_state.get(_SEARCH_KEY):  # the query may be an ID
        st.session_state[_SEARCH_KEY] = ""
    if study.id_column is None:
        label = translate("Row number, 0 to {max_index}", max_index=_format_max_row_index(study))
    else:
        column_label = StudyFormatter(study).get_column_label(study.id_column)
        label = translate("Find by {column}", column=column_label)
    st.text_input(
        escape_markdown(label),
        key=_SEARCH_KEY,
        placeholder=label,
        label_visibility="collapsed",
        icon=":material/search:",
        on_change=search_row,
        width=230,
    )


def _render_sort_order_picker(study: Study) -> None:
    def restart_ranking() -> None:
        st.session_state.update(
            {_SEARCH_KEY: "", _SORT_CHANGED_KEY: True, _SORT_SEED_KEY: secrets.randbits(32)}
        )

    is_regression = study.outcome is None
    labels = {
        "highest": translate("Highest"),
        "lowest": translate("Lowest"),
        "borderline": translate("Borderline"),
        "wrong": translate("Largest errors") if is_regression else translate("Wrongly predicted"),
        "random": translate("Random"),
    }
    st.segmented_control(
        translate("Pick"),
        list_sort_orders(study),
        format_func=labels.__getitem__,
        key=_SORT_ORDER_KEY,
        label_visibility="collapsed",
        on_change=restart_ranking,
        persist_state="page",  # resends the value until the browser has displayed it
    )


def _render_back_next_buttons(ranking: RowRanking, row_index: int) -> None:
    rank = ranking.get_rank(row_index)
    next_rank = 0 if rank is None else rank + 1
    st.button(
        translate("Back"),
        key="back",
        disabled=not rank,
        on_click=_select_rank,
        args=[ranking, next_rank - 2],
    )
    st.button(
        translate("Next"),
        key="next",
        disabled=next_rank >= len(ranking),
        on_click=_select_rank,
        args=[ranking, next_rank],
    )
    if not len(ranking):
        return
    if rank is None:
        st.caption(translate("Outside the segment"), width="content")
    elif st.session_state[_SORT_ORDER_KEY]:
        caption = translate(
            "{position} of {total}",
            position=format_count(rank + 1),
            total=format_count(len(ranking)),
        )
        st.caption(caption, width="content")


def _render_borderline_ranks(study: Study, ranking: RowRanking, row_index: int) -> None:
    """Render a numbered button for each borderline row, closest to the decision boundary first."""
    if study.cutoff is None:
        label = translate("The {count} closest between two classes", count=len(ranking))
    else:
        label = translate("The {count} closest to the cut-off", count=len(ranking))
    st.session_state[_BORDERLINE_RANK_KEY] = ranking.get_rank(row_index)
    with st.container(
        horizontal=True, vertical_alignment="center", gap="xsmall", key="borderline_rows"
    ):
        st.caption(label, width="content")
        st.segmented_control(
            label,
            range(len(ranking)),
            format_func=lambda rank: str(rank + 1),
            required=True,
            key=_BORDERLINE_RANK_KEY,
            label_visibility="collapsed",
            on_change=lambda: _select_rank(ranking, st.session_state[_BORDERLINE_RANK_KEY]),
        )


def _render_search_results(study: Study, query: str, selected_row: int) -> None:
    """If `query` matches no row or several, render a warning and a button for each candidate."""
    matching_rows = find_rows_by_id(study, query)
    if len(matching_rows) == 1:
        return
    formatter = StudyFormatter(study)
    row_name = formatter.format_row_name(selected_row)
    if len(matching_rows):
        message = translate(
            "{count} rows have the ID “{text}”.", count=format_count(len(matching_rows)), text=query
        )
        labels = {
            row_index: translate("Row {position}", position=row_index)
            for row_index in matching_rows[:_MAX_SEARCH_RESULTS]
        }
    elif study.id_column is None:
        message = translate(
            "There is no row “{text}”. Rows run from 0 to {max_index}. Showing {row_name}.",
            text=query,
            max_index=_format_max_row_index(study),
            row_name=row_name,
        )
        labels = {}
    else:
        message = translate(
            "No {row} has the ID “{text}”. Showing {row_name}.",
            row=formatter.row_noun,
            text=query,
            row_name=row_name,
        )
        similar_rows = find_rows_by_id_substring(study, query)[:_MAX_SEARCH_RESULTS]
        labels = {row_index: str(formatter.get_row_id(row_index)) for row_index in similar_rows}
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.warning(escape_markdown(message), width="stretch")
        for row_index, label in labels.items():
            st.button(
                escape_markdown(label),
                key=f"search_result_{row_index}",
                type="primary" if row_index == selected_row else "secondary",
                on_click=set_selected_row if len(matching_rows) else _select_row_and_clear_search,
                args=[row_index],
            )


def _select_rank(ranking: RowRanking, rank: int) -> None:
    _select_row_and_clear_search(ranking.get_row_at_rank(rank))


def _select_row_and_clear_search(row_index: int) -> None:
    st.session_state[_SEARCH_KEY] = ""
    set_selected_row(row_index)


def _format_max_row_index(study: Study) -> str:
    return format_count(len(study.table) - 1)


def _format_empty_ranking(view: StudyView, sort_order: SortOrder | None) -> str:
    formatter = StudyFormatter(view.study)
    if sort_order != "wrong":
        return translate("The segment holds no {rows}.", rows=formatter.plural_row_noun)
    if view.segment is not None:
        return translate(
            "No {row} in the segment is known to be wrongly predicted.", row=formatter.row_noun
        )
    return translate("No {row} is known to be wrongly predicted.", row=formatter.row_noun)
