"""Matching of the column names in settings to a table. Unmatched entries are kept."""

from collections.abc import Callable, Sequence
from typing import Any

from explainers.core import formulas
from explainers.core.settings import Rule, Settings
from explainers.io.column_names import normalize_column_name
from explainers.utils.i18n import translate
from explainers.utils.quoting import format_quoted_list

RenameFunction = Callable[[str], str]

_COLUMN_LIST_FIELDS = ("frozen", "only_up", "only_down")
_COLUMN_KEYED_FIELDS = ("between", "max_change", "step", "allowed", "moves", "effort")


def match_setting_columns(settings: Settings, columns: Sequence[str]) -> Settings:
    """Return `settings` with each uniquely matched name spelled as in `columns`."""
    columns_by_key: dict[str, list[str]] = {}
    for column in columns:
        columns_by_key.setdefault(normalize_column_name(column), []).append(column)

    def match_column(name: str) -> str:
        matches = columns_by_key.get(normalize_column_name(name), [])
        return matches[0] if len(matches) == 1 else name

    return _rename_settings_columns(settings, match_column)


def format_unmatched_settings(settings: Settings, columns: Sequence[str]) -> list[str]:
    """Return a note for each settings key that refers to names outside `columns`."""
    table_columns = set(columns)
    notes = []
    for key in ("target", "id_column", "glossary", "groups", "rules"):
        names = _list_referenced_columns(Settings.model_construct(**{key: getattr(settings, key)}))
        if missing_names := [name for name in names if name not in table_columns]:
            notes.append(
                translate(
                    "The table has no column {names}, so that part of “{key}” in the settings is "
                    "kept but not applied.",
                    names=format_quoted_list(missing_names),
                    key=key,
                )
            )
    return notes


def _list_referenced_columns(settings: Settings) -> list[str]:
    names: dict[str, str] = {}
    _rename_settings_columns(settings, lambda name: names.setdefault(name, name))
    return list(names)


def _rename_settings_columns(settings: Settings, rename: RenameFunction) -> Settings:
    changes = {
        "target": settings.target and rename(settings.target),
        "id_column": settings.id_column and rename(settings.id_column),
        "glossary": _rename_keys(settings.glossary, rename),
        "groups": _rename_group_members(settings.groups, rename),
        "rules": settings.rules
        and tuple(_rename_rule_columns(rule, rename) for rule in settings.rules),
    }
    return settings.model_copy(update=changes)


def _rename_group_members(
    groups: dict[str, tuple[str, ...]], rename: RenameFunction
) -> dict[str, tuple[str, ...]]:
    new_names = _build_name_mapping(
        [name for members in groups.values() for name in members], rename
    )
    return {group: tuple(new_names[name] for name in members) for group, members in groups.items()}


def _rename_rule_columns(rule: Rule, rename: RenameFunction) -> Rule:
    together = {parent: _rename_keys(rates, rename) for parent, rates in rule.together.items()}
    derived = {
        name: formulas.rename_formula_columns(formula, rename)
        for name, formula in rule.derived.items()
    }
    changes = {
        **{key: tuple(map(rename, getattr(rule, key))) for key in _COLUMN_LIST_FIELDS},
        **{key: _rename_keys(getattr(rule, key), rename) for key in _COLUMN_KEYED_FIELDS},
        "relation": rule.relation and formulas.rename_formula_columns(rule.relation, rename),
        "together": _rename_keys(together, rename),
        "derived": _rename_keys(derived, rename),
    }
    return rule.model_copy(update=changes)


def _rename_keys(entries: dict[str, Any], rename: RenameFunction) -> dict[str, Any]:
    new_names = _build_name_mapping(list(entries), rename)
    return {new_names[name]: entry for name, entry in entries.items()}


def _build_name_mapping(names: list[str], rename: RenameFunction) -> dict[str, str]:
    """Map each of `names` to its new name, or to itself if the new name is already in use."""
    used_names = set(names)
    new_names = {}
    for name in names:
        new_name = rename(name)
        new_names[name] = name if new_name in used_names else new_name
        used_names.add(new_name)
    return new_names
