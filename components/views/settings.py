"""The Settings page's panels: loading and saving the file, score scale and feature groups."""

import secrets
from functools import partial

import streamlit as st

from components.state.settings_edits import (
    apply_settings_file,
    update_feature_group,
    update_settings,
)
from components.state.store import Workspace
from components.views.uploads import read_upload
from components.widgets.binding import bind_widget, get_localized_key
from components.widgets.error_boundary import error_boundary
from components.widgets.markdown import escape_markdown, escape_markdown_lines
from components.widgets.option_labels import get_option_labels
from explainers.backends.scales import list_units
from explainers.io.settings_matching import format_unmatched_settings
from explainers.presentation.formatter import StudyFormatter
from explainers.settings_file import settings_to_yaml
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

_SAVE_REQUEST_KEY = "settings_save_request"
_UPLOAD_COUNT_KEY = "settings_upload_count"


def render_settings_file_buttons(workspace: Workspace) -> None:
    """Render the Load and Save buttons."""
    uploader_key = f"settings_upload_{st.session_state.setdefault(_UPLOAD_COUNT_KEY, 0)}"

    def load_settings() -> None:
        st.session_state[_UPLOAD_COUNT_KEY] += 1  # only a new key clears an uploader
        if file := st.session_state[uploader_key]:
            with error_boundary():
                apply_settings_file(workspace, read_upload(file))
                st.toast(escape_markdown(translate("Loaded {file}", file=file.name)))

    with st.popover(translate("Load"), icon=":material/upload:"), st.container(key="zone_settings"):
        label = translate("A settings file, to replace these")
        st.file_uploader(label, key=uploader_key, on_change=load_settings)
    # `st.download_button` would serve the file of the previous run, without the edit that the
    # click itself commits.
    st.button(
        translate("Save"),
        "save_settings",
        icon=":material/download:",
        type="primary",
        on_click=lambda: st.session_state.update({_SAVE_REQUEST_KEY: secrets.token_hex(8)}),
    )
    # The request outlives the click's run, which the table editor can interrupt as it loses focus.
    if request_id := st.session_state.get(_SAVE_REQUEST_KEY):
        from components.widgets.downloads import download_file

        content = settings_to_yaml(workspace.study.settings).encode()
        download_file("settings", "yaml", content, request_id)


def render_unapplied_settings(workspace: Workspace) -> None:
    """Render a warning about the settings that name columns which the table lacks."""
    study = workspace.study
    if notes := format_unmatched_settings(study.settings, list(study.table.columns)):
        st.warning(escape_markdown_lines(notes))


def render_score_scale_editor(workspace: Workspace) -> None:
    """Render the scorecard scaling inputs, if the model supports the score unit."""
    if "score" not in list_units(workspace.study):
        return
    labels = {
        "points": translate("Reference score"),
        "odds": translate("Good-to-bad odds at that score"),
        "points_to_double": translate("Points that double the odds"),
    }

    def set_field(field_name: str, value: float | None) -> None:
        if field_name != "points" and value is not None and value <= 0:
            message = translate(
                "“{label}” must be above 0, but is {number:g}.",
                label=labels[field_name],
                number=value,
            )
            raise InputError(message)
        fields = dict(workspace.study.settings.score) | {field_name: value}
        if value is None:
            del fields[field_name]  # restores the default
        update_settings(workspace, score=fields)

    st.subheader(translate("Score scale"), anchor=False)
    for name, label in labels.items():
        current_value = float(getattr(workspace.study.settings.score, name))
        binding = bind_widget(workspace, f"score_{name}", current_value, partial(set_field, name))
        st.number_input(label, value=None, step=1.0, format="%.12g", **binding)


def render_group_editor(workspace: Workspace) -> None:
    """Render the members of each feature group, and the inputs for a new group."""
    study = workspace.study
    groups = study.settings.groups
    grouped_features = [feature for members in groups.values() for feature in members]
    ungrouped_features = [feature for feature in study.features if feature not in grouped_features]
    labels = get_option_labels(
        [*grouped_features, *ungrouped_features], StudyFormatter(study).get_column_label
    )
    st.caption(
        translate("The columns of a group are explained as one. Empty a group to remove it.")
    )
    for group_name, members in groups.items():
        set_members = partial(update_feature_group, workspace, group_name)
        st.multiselect(
            escape_markdown(group_name),
            [*members, *ungrouped_features],
            format_func=labels.__getitem__,
            **bind_widget(workspace, f"group_{group_name}", list(members), set_members, labels),
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(translate("New group"), key="new_group", max_chars=60, width=220)
        st.multiselect(
            translate("Its columns"),
            ungrouped_features,
            format_func=labels.__getitem__,
            placeholder=translate("Choose"),
            key=get_localized_key("new_members"),
        )
        st.button(translate("Add group"), key="add_group", on_click=_add_group, args=[workspace])


def _add_group(workspace: Workspace) -> None:
    group_name = st.session_state["new_group"].strip()
    members = st.session_state["new_members"]
    with error_boundary():
        if not group_name or len(members) < 2:
            raise InputError(translate("Give the group a name and at least two columns."))
        if group_name in workspace.study.settings.groups:
            raise InputError(
                translate("There is a group “{name}” already. Rename this one.", name=group_name)
            )
        update_feature_group(workspace, group_name, members)
        st.session_state.update(new_group="", new_members=[])
