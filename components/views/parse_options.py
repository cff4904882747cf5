"""The forms that correct how a table is read, after an error or for the open study."""

from typing import Any

import streamlit as st

from components.state.settings_edits import update_settings
from components.state.store import Workspace
from components.views.repair import render_repair_panel
from components.views.transform_editor import TableInput, render_transform_editor
from components.widgets.binding import get_localized_key
from components.widgets.error_boundary import (
    error_boundary,
    release_traceback,
    render_error,
    show_progress,
)
from components.widgets.markdown import escape_markdown
from explainers.core.parse_report import ParseReport, TableError
from explainers.core.settings import ParseOptions
from explainers.io.matching.by_name import MAX_MANUAL_MATCHES
from explainers.io.matching.category_inference import parse_category_lines
from explainers.io.repair.errors import InputMismatchError
from explainers.io.table_files.header import HEADER_SEARCH_ROWS
from explainers.presentation.parse_summary import format_parse_option, get_parse_option_labels
from explainers.utils.i18n import bind_locale, translate

_ENCODINGS = "utf-8 utf-16 cp1252 cp1250 cp1251 iso-8859-15 mac-roman gb18030 big5 cp932 cp949"
_AUTO_DETECT = "(auto)"  # not None, which a selectbox displays as an empty selection


def render_table_recovery(
    error: TableError, data: TableInput | None, key: str
) -> ParseOptions | None:
    """Render `error` and the ways to recover from it. Return the new options once submitted."""
    report = error.report
    is_mismatch = isinstance(error, InputMismatchError)
    options = None
    if isinstance(error, InputMismatchError):
        options = render_repair_panel(error, data, key)
    else:
        render_error(str(error))
    if report.unscorable_count and not report.requested.leave_out_unscorable:
        label = translate(
            "Leave those rows out ({count:,}) and go on", count=report.unscorable_count
        )
        if st.button(label, key=f"{key}_leave_out", type="secondary" if is_mismatch else "primary"):
            options = report.requested.model_copy(update={"leave_out_unscorable": True})
    if not is_mismatch and report.columns:
        is_expanded = bool(report.requested.transforms)
        with st.expander(translate("State what the training script did"), expanded=is_expanded):
            options = render_transform_editor(report.requested, report, data, key) or options
    if _has_form_fields(report):
        is_expanded = not is_mismatch and not report.unscorable_count
        with st.expander(translate("Say how to read the table"), expanded=is_expanded):
            options = _render_options_form(report, key) or options
    return options


def render_table_reload_form(workspace: Workspace) -> None:
    """Render the forms that reload the open table, or the recovery from the last reload error."""
    key = f"reload_{workspace.token}"
    load_result = workspace.study.load_result
    report = load_result.parse_report
    data = load_result.inputs.data if load_result.inputs else None
    if error := st.session_state.get(key):
        options = render_table_recovery(error, data, key)
        if st.button(translate("Keep the table as it was read"), type="tertiary"):
            options = report.requested
    else:
        with st.expander(translate("Steps before the model: codes, scaling, derived columns")):
            options = render_transform_editor(report.requested, report, data, key)
        if _has_form_fields(report) or report.unscorable_count:
            with st.expander(translate("Change how the table is read")):
                options = _render_options_form(report, key) or options
    if options is not None:
        with error_boundary():
            _reload_table(workspace, options, key)


def _reload_table(workspace: Workspace, options: ParseOptions, error_key: str) -> None:
    try:
        with show_progress(translate("Reading the table again")):
            update_settings(workspace, table=options)
    except TableError as error:
        release_traceback(error)
        st.session_state[error_key] = error
    else:
        st.session_state.pop(error_key, None)
    st.rerun()


def _has_form_fields(report: ParseReport) -> bool:
    has_column_fields = report.unmatched or report.input_count or report.open_categories
    return bool(_list_option_names(report) or has_column_fields or report.percent_columns)


def _list_option_names(report: ParseReport) -> list[str]:
    """Return the names of the parse options that were detected or requested for this table."""
    requested = report.requested.model_dump(exclude_defaults=True)
    return [
        name for name in get_parse_option_labels() if name in report.detected or name in requested
    ]


def _render_options_form(report: ParseReport, key: str) -> ParseOptions | None:
    """Render a control for each option that applies. Return all the options once submitted."""
    key = f"{key}_{hash(repr(report))}"  # a new report resets the controls
    requested = report.requested
    fields: dict[str, Any] = dict(requested)
    with st.form(key, border=False):
        with st.grid(4, min_column_width=200, gap=("xsmall", "small")):
            column_mapping = requested.columns | _render_column_mapping(report, key)
            fields["columns"] = {name: column for name, column in column_mapping.items() if column}
            fields["categories"] = requested.categories | _render_category_lists(report, key)
            fields["percent"] = _render_percent_pickers(report, key)
            for name in _list_option_names(report):
                fields[name] = _render_option_picker(name, report, key)
        if report.input_count:
            fields["inputs"] = _render_model_inputs_picker(report, key)
        if requested.leave_out_unscorable:
            label = translate("Leave out rows that the model cannot score")
            fields["leave_out_unscorable"] = st.checkbox(label, True, key=f"{key}_leave_out")
        if not st.form_submit_button(translate("Read the table again"), key=f"{key}_submit"):
            return None
    return ParseOptions(**fields)


def _render_option_picker(name: str, report: ParseReport, key: str) -> object:
    """Return the selected value of the parse option `name`, or None to detect it."""
    requested_value = getattr(report.requested, name)
    detected_value = report.detected.get(name)

    def format_value(value: object) -> str:
        if value != _AUTO_DETECT:
            return format_parse_option(name, value)
        if requested_value is not None:
            return translate("Let Whybench guess")
        if detected_value is None:
            return translate("Not known")
        return translate("Guess: {value}", value=format_parse_option(name, detected_value))

    values = _list_option_values(name, report)
    if name != "exact_spelling":
        values.insert(0, _AUTO_DETECT)
    if requested_value is not None and requested_value not in values:
        values.append(requested_value)
    selected_value = st.selectbox(
        get_parse_option_labels()[name],
        values,
        index=0 if requested_value is None else values.index(requested_value),
        format_func=bind_locale(format_value),
        key=get_localized_key(f"{key}_{name}"),
    )
    return None if selected_value == _AUTO_DETECT else selected_value


def _list_option_values(name: str, report: ParseReport) -> list[Any]:
    values_by_option: dict[str, list[Any]] = {
        "sheet": list(report.sheets),
        "header": [False, *range(1, 2 * HEADER_SEARCH_ROWS + 1)],
        "separator": [",", ";", "\t", "|"],
        "encoding": _ENCODINGS.split(),
        "decimal_mark": [".", ","],
    }
    return values_by_option.get(name, [False, True])


def _render_column_mapping(report: ParseReport, key: str) -> dict[str, str | None]:
    """Return the table column selected for each unmatched feature."""
    return {
        feature: st.selectbox(
            escape_markdown(translate("The model's “{name}” is", name=feature)),
            report.columns,
            report.columns.index(suggestion) if suggestion else None,
            placeholder=translate("Choose a column"),
            key=f"{key}_column_{feature}",
        )
        for feature, suggestion in list(report.unmatched.items())[:MAX_MANUAL_MATCHES]
    }


def _render_percent_pickers(report: ParseReport, key: str) -> dict[str, str]:
    """Return the unit selected for each column of percentages. The others are auto-detected."""
    labels = {_AUTO_DETECT: translate("Let Whybench guess"), "number": "12", "fraction": "0.12"}
    units: dict[str, str] = dict(report.requested.percent)
    for column in report.percent_columns:
        units[column] = st.selectbox(
            escape_markdown(translate("12% in “{name}” is read as", name=column)),
            list(labels),
            list(labels).index(units.get(column, _AUTO_DETECT)),
            format_func=labels.__getitem__,
            key=get_localized_key(f"{key}_percent_{column}"),
        )
    return {column: unit for column, unit in units.items() if unit != _AUTO_DETECT}


def _render_category_lists(report: ParseReport, key: str) -> dict[str, tuple[Any, ...]]:
    """Return the training categories entered for each feature whose model does not store them."""
    categories_by_feature = {}
    for feature, observed_categories in report.open_categories.items():
        label = translate("Categories of “{name}” in training, in order, one a line", name=feature)
        categories = report.requested.categories.get(feature, observed_categories)
        text = st.text_area(
            escape_markdown(label),
            "\n".join(map(str, categories)),
            key=f"{key}_categories_{feature}",
        )
        categories_by_feature[feature] = parse_category_lines(text, observed_categories)
    return categories_by_feature


def _render_model_inputs_picker(report: ParseReport, key: str) -> tuple[str, ...]:
    """Return the ordered input columns of a model that has no feature names."""
    current_inputs = report.detected.get("inputs", report.requested.inputs)
    selected_inputs = st.multiselect(
        translate(
            "The model's {count:,} columns, in the order of training", count=report.input_count
        ),
        report.columns,
        [column for column in dict.fromkeys(current_inputs) if column in report.columns],
        placeholder=translate("Choose"),
        key=f"{key}_inputs",
    )
    if tuple(selected_inputs) == current_inputs:
        return report.requested.inputs
    return tuple(selected_inputs)
