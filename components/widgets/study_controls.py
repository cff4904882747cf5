"""The controls for the explained class, cutoff, unit, attribution method and segment."""

import streamlit as st

from components.state import query_params
from components.state.settings_edits import update_outcome, update_settings
from components.state.store import Workspace
from components.state.workspace import get_visible_study
from components.widgets.binding import bind_widget
from components.widgets.display_units import format_input_label, from_display_unit, to_display_unit
from components.widgets.markdown import escape_markdown
from components.widgets.option_labels import get_class_labels
from components.widgets.segment_picker import render_segment_picker
from explainers.backends.attributions import get_additive_scale
from explainers.backends.options import (
    format_method_name,
    get_attribution_config,
    has_gradients,
    list_supported_methods,
)
from explainers.backends.scales import Unit, list_units
from explainers.core.study import Study
from explainers.presentation.default_wording import get_target_entry
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_PAGES_WITHOUT_UNIT = {"review", "compare", "grandma"}
_PAGES_WITHOUT_SEGMENT = {"review", "compare", "deck"}


def render_study_controls(workspace: Workspace, page_name: str) -> None:
    """Render the sidebar controls that apply to the model's task and to the page `page_name`."""
    study = get_visible_study(workspace)
    formatter = StudyFormatter(study)
    with st.container(key="study", gap=None):
        st.text(study.model_name)
        st.text(study.table_name)
    if study.outcome is not None:
        render_outcome_picker(workspace, formatter, "sidebar")
    render_cutoff_input(workspace, formatter)
    is_row_comparison = page_name == "customer" and query_params.OTHER_ROW in st.query_params
    if page_name not in _PAGES_WITHOUT_UNIT and not is_row_comparison:
        _render_unit_picker(workspace)
    _render_method_picker(workspace)
    if page_name not in _PAGES_WITHOUT_SEGMENT:
        render_segment_picker(workspace, formatter)


def render_outcome_picker(workspace: Workspace, formatter: StudyFormatter, key: str) -> None:
    """Render the list of classes to explain. `key` distinguishes instances on one page."""
    study = workspace.study

    def set_outcome(class_index: int) -> None:
        update_outcome(workspace, study.model.classes[class_index])

    labels = get_class_labels(formatter)
    st.selectbox(
        translate("Outcome explained"),
        range(len(study.model.classes)),
        format_func=labels.__getitem__,
        **bind_widget(workspace, f"outcome_{key}", study.outcome_index, set_outcome, labels),
    )


def render_cutoff_input(
    workspace: Workspace, formatter: StudyFormatter, key: str = "cutoff"
) -> None:
    """Render the cutoff input, if the task has one. `key` distinguishes instances on one page."""
    model = workspace.study.model
    if model.task == "regression":
        _render_regression_cutoff(workspace, formatter, key)
    elif model.task == "binary" and model.has_predict_proba:
        _render_probability_cutoff(workspace, formatter, key)


def _render_probability_cutoff(workspace: Workspace, formatter: StudyFormatter, key: str) -> None:
    def set_cutoff(percent: float | None) -> None:
        if percent is not None and not 0 < percent < 100:
            message = translate(
                "The cut-off must be above 0% and below 100%, but is {percent:g}%. "
                "For 30%, type 30.",
                percent=percent,
            )
            raise InputError(message)
        update_settings(workspace, cutoff=from_display_unit(percent, 100))

    cutoff = workspace.study.cutoff
    assert cutoff is not None
    help_text = translate(
        "The {quantity} at which the decision changes. Clear it to get the model's own.",
        quantity=formatter.get_output_label("prediction"),
    )
    st.number_input(
        translate("Cut-off (%)"),
        value=None,
        step=1.0,
        format="%g",
        help=escape_markdown(help_text),
        **bind_widget(workspace, key, round(cutoff * 100, 10), set_cutoff),
    )


def _render_regression_cutoff(workspace: Workspace, formatter: StudyFormatter, key: str) -> None:
    entry = get_target_entry(workspace.study)

    def set_cutoff(value: float | None) -> None:
        update_settings(workspace, cutoff=from_display_unit(value, entry.display_factor))

    displayed_cutoff = to_display_unit(workspace.study.cutoff, entry.display_factor)
    help_text = translate(
        "The {quantity} at which a decision changes, if one hangs on it.",
        quantity=formatter.get_output_label("prediction"),
    )
    st.number_input(
        format_input_label(translate("Cut-off"), entry),
        value=None,
        step=1.0,
        format="%.12g",
        placeholder=translate("None"),
        help=escape_markdown(help_text),
        **bind_widget(workspace, key, displayed_cutoff, set_cutoff),
    )


def _render_unit_picker(workspace: Workspace) -> None:
    def set_unit(unit: Unit) -> None:
        workspace.unit = unit

    units = list_units(workspace.study)
    if len(units) <= 1:
        return
    labels = {unit: _format_unit_label(workspace.study, unit) for unit in units}
    st.selectbox(
        translate("Unit"),
        units,
        format_func=labels.__getitem__,
        **bind_widget(workspace, "unit", workspace.unit, set_unit, labels),
    )


def _format_unit_label(study: Study, unit: Unit) -> str:
    """Return the label of `unit`. It omits the outcome's name, which may not fit the sidebar."""
    if unit == "score":
        return translate("Score (higher is better)")
    if unit == "additive":
        labels = {"log-odds": translate("Log-odds"), "log": translate("Log of the prediction")}
        return labels.get(get_additive_scale(study), translate("Raw score"))
    if study.outcome is None:
        return translate("Predicted value")
    return translate("Chance") if study.model.has_predict_proba else translate("Rate of decisions")


def _render_method_picker(workspace: Workspace) -> None:
    """Render the list of attribution methods, if the model has gradients."""

    def set_method(method: str) -> None:
        update_settings(workspace, method=method)

    study = workspace.study
    if not has_gradients(study):
        return
    labels = {method: format_method_name(method) for method in list_supported_methods(study)}
    selected_method = get_attribution_config(study).method
    st.selectbox(
        translate("Method"),
        list(labels),
        format_func=labels.__getitem__,
        **bind_widget(workspace, "method", selected_method, set_method, labels),
    )
