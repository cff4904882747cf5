"""Read and write settings as YAML. Errors name the line or the key."""

import difflib
from collections.abc import Mapping
from itertools import chain
from typing import Any

import yaml
from pydantic import ValidationError

from explainers.core.settings import Settings, SettingsSection
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

MAX_SETTINGS_BYTES = 2**20
MAX_NESTING_DEPTH = 20  # valid settings nest 7 deep
MAX_ALIAS_CHARACTERS = 1_000_000

_CHARACTERS_PER_NODE = 10  # the overhead of a node, besides its text
_MAX_REPORTED_KEYS = 5


class _LimitError(yaml.MarkedYAMLError):  # type: ignore[misc]
    """The YAML is valid, but too expensive to load."""


class _SettingsLoader(yaml.SafeLoader):  # type: ignore[misc]
    """A bounded loader that keeps Yes, no and 01 as text, and rejects duplicate keys."""

    def __init__(self, stream: bytes | str) -> None:
        super().__init__(stream)
        self._depth = 0
        self._alias_characters = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # depth and characters, if expanded

    def compose_node(self, parent: yaml.Node | None, index: object) -> yaml.Node:
        """Enforce the limits while parsing, before any alias is expanded."""
        event = self.peek_event()
        self._check_limits(self._depth + 1, event.start_mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            # A node without an extent is still open: it contains this alias, so it never ends.
            depth, character_count = self._extents.get(node, (MAX_NESTING_DEPTH + 1, 0))
            self._alias_characters += character_count
            self._check_limits(self._depth + depth, event.start_mark)
        else:
            self._extents[node] = self._measure_node(node)
        return node

    def _measure_node(self, node: yaml.Node) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return 1, _CHARACTERS_PER_NODE + len(node.value)
        is_mapping = isinstance(node, yaml.MappingNode)
        children = chain.from_iterable(node.value) if is_mapping else node.value
        extents = [self._extents[child] for child in children]
        depth = 1 + max((child_depth for child_depth, _ in extents), default=0)
        return depth, _CHARACTERS_PER_NODE + sum(count for _, count in extents)

    def _check_limits(self, depth: int, mark: yaml.Mark) -> None:
        if depth > MAX_NESTING_DEPTH:
            problem = translate("it nests more than {limit} levels deep", limit=MAX_NESTING_DEPTH)
            raise _LimitError(problem=problem, problem_mark=mark)
        if self._alias_characters > MAX_ALIAS_CHARACTERS:
            problem = translate(
                "its aliases (*name) expand to more than {limit:,} characters",
                limit=MAX_ALIAS_CHARACTERS,
            )
            raise _LimitError(problem=problem, problem_mark=mark)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode) and _should_stay_text(node):
            return node.value
        try:
            return super().construct_object(node, deep=True)
        except (ValueError, TypeError, LookupError) as error:  # such as "!!int x"
            problem = translate("a value is not of its stated kind, or is too long")
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from error

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen_keys = set()
        for key_node, _ in node.value:
            key = (key_node.tag, str(key_node.value))
            if key in seen_keys:
                problem = translate("{key} is given twice", key=key_node.value)
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key_node.start_mark)
            seen_keys.add(key)
        return dict(super().construct_mapping(node, deep))


def settings_to_yaml(settings: Settings) -> str:
    """Serialize settings as the content of a settings file.

    Parameters
    ----------
    settings : Settings
        The settings, such as `study.settings`.

    Returns
    -------
    str
        YAML with the version and every value that differs from its default. Empty `groups` are
        written if they were set, because without that key dummy columns are grouped.
    """
    values = {"version": settings.version} | settings.model_dump(exclude_defaults=True)
    if "groups" in settings.model_fields_set:
        values.setdefault("groups", {})
    return str(yaml.safe_dump(values, sort_keys=False, allow_unicode=True))


def settings_from_yaml(content: bytes | str, file_name: str) -> Settings:
    """Parse and validate a settings file. An `InputError` names `file_name` and the line or key."""
    values = _load_yaml(content, file_name)
    if not isinstance(values, dict):  # an empty file too: loading it would erase the glossary
        raise InputError(
            translate(
                "{file} holds no settings. They are lines such as “cutoff: 0.3”.", file=file_name
            )
        )
    version = values.get("version")
    if isinstance(version, int) and version > Settings().version:
        raise InputError(
            translate(
                "{file} was saved by a newer Whybench. Upgrade Whybench to open it.", file=file_name
            )
        )
    return validate_settings(values, file_name)


def validate_settings(values: Mapping[str, object], source_name: str) -> Settings:
    """Return `values` as settings. An `InputError` names `source_name` and the invalid keys."""
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        message_by_key: dict[str, str] = {}
        for detail in error.errors(include_input=False):
            key_path = _resolve_key_path(values, detail["loc"])
            message = _format_validation_error(key_path, detail["type"], detail["msg"])
            message_by_key.setdefault(".".join(key_path), message)
        details = " ".join(list(message_by_key.values())[:_MAX_REPORTED_KEYS])
        raise InputError(
            translate("Cannot use {file}. {details}", file=source_name, details=details)
        ) from error


def _load_yaml(content: bytes | str, file_name: str) -> object:
    try:
        return yaml.load(content, _SettingsLoader)  # noqa: S506 - a SafeLoader
    except _LimitError as error:
        message = translate(
            "{file} exceeds a limit at line {line}: {problem}. Simplify it and try again.",
            file=file_name,
            line=error.problem_mark.line + 1,
            problem=error.problem,
        )
        raise InputError(message) from error
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        message = translate(
            "{file} is not valid YAML at line {line}: {problem}. Correct it and try again.",
            file=file_name,
            line=mark.line + 1 if mark else 1,
            problem=_format_yaml_problem(error),
        )
        raise InputError(message) from error


def _should_stay_text(node: yaml.ScalarNode) -> bool:
    """Return whether YAML 1.1 would convert `node` unexpectedly, as it does Yes, 010 or 1:30."""
    tag = node.tag.rpartition(":")[2]
    text = node.value.lower()
    if tag == "bool":
        return text not in ("true", "false")
    if tag == "int":
        return ":" in text or (len(text) > 1 and text.startswith("0"))
    return bool(tag == "timestamp")


def _format_yaml_problem(error: Exception) -> str:
    problem: str = getattr(error, "problem", None) or translate("it is not plain UTF-8 text")
    if r"'\t'" in problem:
        return translate("it has a tab, where only spaces may indent")
    return problem


def _resolve_key_path(values: object, location: tuple[int | str, ...]) -> list[str]:
    """Return the prefix of a pydantic error `location` that is in `values`. Lists count from 1."""
    if not location:
        return []
    key, remainder = location[0], location[1:]
    if isinstance(values, Mapping) and key in values:
        return [str(key), *_resolve_key_path(values[key], remainder)]
    if isinstance(values, list | tuple) and key in range(len(values)):
        return [str(int(key) + 1), *_resolve_key_path(values[int(key)], remainder)]
    return []


def _format_validation_error(key_path: list[str], error_type: str, message: str) -> str:
    key = ".".join(key_path)
    if error_type != "extra_forbidden":
        problem = message.removeprefix("Value error, ").rstrip(".")
        return translate("{key}: {problem}.", key=key, problem=problem)
    sections = SettingsSection.__subclasses__()
    known_keys = {name for section in sections for name in section.model_fields}
    suggestions = difflib.get_close_matches(key_path[-1], known_keys - {key_path[-1]}, n=1)
    if not suggestions:
        return translate("There is no setting {key}.", key=key)
    return translate(
        "There is no setting {key}. Did you mean {suggestion}?", key=key, suggestion=suggestions[0]
    )
