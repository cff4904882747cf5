"""Updates to a workspace's settings. An invalid one raises `InputError` and changes nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

from components.state.store import WORKSPACES, Workspace
from explainers.core.settings import Label, Settings, Wording
from explainers.examples.localization import localize_study
from explainers.io.limits import check_file_size
from explainers.io.sources import FileSource
from explainers.io.study_loading import apply_settings, check_study_inputs
from explainers.presentation.glossary_tables import apply_glossary_edits
from explainers.settings_file import MAX_SETTINGS_BYTES, settings_from_yaml, validate_settings
from explainers.utils.i18n import translate

_OPPOSITES = {"good": "bad", "bad": "good", "raises": "lowers", "lowers": "raises", None: None}


def update_settings(workspace: Workspace, **changes: object) -> None:
    """Replace the top-level settings named in `changes`."""
    fields = dict(workspace.study.settings) | changes
    _replace_settings(workspace, validate_settings(fields, translate("these settings")))


def apply_settings_file(workspace: Workspace, file: FileSource) -> None:
    """Replace all settings with those in `file`. The language is kept unless `file` sets it."""
    _replace_settings(workspace, parse_settings_file(file, workspace.study.settings))
    workspace.wording_by_outcome.clear()
    workspace.directions_by_outcome.clear()


def parse_settings_file(file: FileSource, current_settings: Settings) -> Settings:
    """Return the settings in `file`, in the language of `current_settings` unless it sets one."""
    check_file_size(file.name, len(file.content), MAX_SETTINGS_BYTES)
    settings = settings_from_yaml(file.content, file.name)
    if "language" in settings.model_fields_set:
        return settings
    return settings.model_copy(update={"language": current_settings.language})


def update_glossary(workspace: Workspace, changes: Mapping[str, Mapping[str, Any]]) -> None:
    """Update glossary entries. `changes` maps a column to the fields to replace."""
    glossary = apply_glossary_edits(workspace.study.settings.glossary, changes)
    update_settings(workspace, glossary=glossary)


def update_feature_group(workspace: Workspace, group_name: str, members: Sequence[str]) -> None:
    """Create or replace a feature group, or remove it if `members` is empty."""
    groups = workspace.study.settings.groups | {group_name: tuple(members)}
    non_empty_groups = {name: features for name, features in groups.items() if features}
    update_settings(workspace, groups=non_empty_groups)


def update_wording(workspace: Workspace, field_name: str, text: str | None) -> None:
    """Set one field of `Settings.wording`. Blank `text` restores the default."""
    value = (text or "").strip() or None
    update_settings(workspace, wording=dict(workspace.study.settings.wording) | {field_name: value})


def update_outcome(workspace: Workspace, outcome: Label) -> None:
    """Set the explained class, and replace the previous class's wording and directions.

    For a binary model, these and the cutoff are mirrored: 20% for "default" is 80% for "repaid".
    """
    study = workspace.study
    if outcome == study.outcome:
        return
    old_wording = study.settings.wording
    workspace.wording_by_outcome[study.outcome] = old_wording
    saved_wording = workspace.wording_by_outcome.get(outcome, Wording())
    wording = dict(old_wording)
    wording |= {"outcome": saved_wording.outcome, "outcome_is": saved_wording.outcome_is}
    cutoff = study.settings.cutoff
    if study.model.task == "binary":
        cutoff = None if cutoff is None else round(1 - cutoff, 12)
        wording |= {
            "outcome_is": _OPPOSITES[old_wording.outcome_is],
            "above_cutoff": old_wording.below_cutoff,
            "below_cutoff": old_wording.above_cutoff,
        }
    glossary = apply_glossary_edits(
        study.settings.glossary, _get_direction_edits(workspace, outcome)
    )
    update_settings(workspace, outcome=outcome, cutoff=cutoff, wording=wording, glossary=glossary)


def _replace_settings(workspace: Workspace, settings: Settings) -> None:
    study = apply_settings(workspace.study, settings)
    if study.settings.table != workspace.study.settings.table:
        check_study_inputs(study)
    if settings.language != workspace.study.settings.language:
        study = localize_study(study)
    is_table_reloaded = study.table is not workspace.study.table
    if is_table_reloaded:  # its columns and its size may differ
        workspace.segment_column = workspace.segment = None
        workspace.reference_lines = ()
    workspace.study = study
    if is_table_reloaded:
        WORKSPACES.update_size(workspace)


def _get_direction_edits(workspace: Workspace, outcome: Label) -> dict[str, dict[str, str | None]]:
    """Return the glossary edits that set the expected directions for `outcome`.

    Binary directions are reversed. Multiclass directions are saved and restored for each class.
    """
    study = workspace.study
    old_directions = {
        column: str(entry.direction)
        for column, entry in study.settings.glossary.items()
        if entry.direction
    }
    if study.model.task == "binary":
        directions = {column: _OPPOSITES[value] for column, value in old_directions.items()}
    else:
        workspace.directions_by_outcome[study.outcome] = old_directions
        saved_directions = workspace.directions_by_outcome.get(outcome, {})
        directions = dict.fromkeys(old_directions) | saved_directions
    return {column: {"direction": direction} for column, direction in directions.items()}
