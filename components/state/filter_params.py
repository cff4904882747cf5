"""Synchronization of the workspace's unit and segment with the URL, so that links carry them."""

import json
import math
from datetime import date

import streamlit as st

from components.state import query_params
from components.state.display import is_presenter_mode
from components.state.store import Workspace
from explainers.backends.scales import list_units
from explainers.core.filters import CategoryFilter, RangeFilter, Segment, get_full_range_filter
from explainers.presentation.study_redaction import find_identifier_columns
from explainers.utils.i18n import translate

_WRITTEN_PARAMS_KEY = "written_filter_params"


def sync_filters_with_url(workspace: Workspace) -> None:
    """Apply the URL's filters unless this tab wrote them, then write the workspace's to the URL."""
    url_params = query_params.get_params(query_params.FILTER_PARAMS)
    if url_params and url_params != st.session_state.get(_WRITTEN_PARAMS_KEY):
        try:
            _apply_filter_params(workspace, url_params)
        except (ValueError, TypeError, KeyError):
            message = translate(
                "The unit or segment in this link does not suit the study. It is ignored."
            )
            st.toast(message, duration="long")
    if is_presenter_mode() and workspace.segment_column in find_identifier_columns(workspace.study):
        workspace.segment_column = workspace.segment = None  # captions would contain the IDs
    params = _serialize_filters(workspace)
    st.session_state[_WRITTEN_PARAMS_KEY] = params
    query_params.update_params({name: params.get(name) for name in query_params.FILTER_PARAMS})


def _serialize_filters(workspace: Workspace) -> dict[str, str]:
    params: dict[str, object] = {"unit": workspace.unit, "segment": workspace.segment_column}
    match workspace.segment:
        case CategoryFilter(column, values):
            values_json = json.dumps(list(map(_serialize_value, values)), ensure_ascii=False)
            params |= {"segment": column, "among": values_json}
        case RangeFilter(column, low, high):
            params |= {"segment": column, "from": low, "to": high}
    return {name: str(value) for name, value in params.items() if value is not None}


def _serialize_value(value: object) -> str | None:
    return None if value is None else str(value)


def _apply_filter_params(workspace: Workspace, params: dict[str, str]) -> None:
    """Parse all of `params` first, so that an invalid one leaves `workspace` unchanged."""
    units_by_name = {str(unit): unit for unit in list_units(workspace.study)}
    unit = units_by_name[params.get("unit", workspace.unit)]
    column = params.get("segment")
    segment = None
    if column is not None:
        segment = _parse_segment(get_full_range_filter(workspace.study.table, column), params)
    workspace.unit = unit
    workspace.segment_column = column
    workspace.segment = segment


def _parse_segment(full_range: Segment, params: dict[str, str]) -> Segment | None:
    if isinstance(full_range, CategoryFilter):
        values_by_text = {_serialize_value(value): value for value in full_range.values}
        requested_values = json.loads(params.get("among", "[]"))
        values = tuple(values_by_text[_serialize_value(value)] for value in requested_values)
        return CategoryFilter(full_range.column, values) if values else None
    low = _parse_bound(full_range, params.get("from"))
    high = _parse_bound(full_range, params.get("to"))
    if low is None and high is None:
        return None
    return RangeFilter(full_range.column, low, high)


def _parse_bound(full_range: RangeFilter, text: str | None) -> date | float | None:
    if text is None:
        return None
    if isinstance(full_range.low, date):
        day = date.fromisoformat(text)
        if not full_range.low <= day <= full_range.high:
            raise ValueError(f"The bound {text!r} is outside the column's date range.")
        return day
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"The bound {text!r} is not finite.")
    return int(text) if text.isdecimal() else number
