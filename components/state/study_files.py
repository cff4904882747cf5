"""The files of a study, by role, and the changes to them that are not yet opened."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal

from explainers.io.sources import FileSource

Role = Literal["model", "preprocessor", "table", "settings"]

ROLES: tuple[Role, ...] = ("model", "preprocessor", "table", "settings")
REQUIRED_ROLES: tuple[Role, ...] = ("model", "table")


@dataclass(frozen=True, eq=False)
class StudyFile:
    """A file and its role. `source` is None for a launched study's model or table."""

    role: Role
    name: str
    source: FileSource | None = None


@dataclass(frozen=True)
class PendingFiles:
    """The files that were dropped, and those removed from the open study, since it was opened."""

    drops: tuple[tuple[StudyFile, ...], ...] = ()  # removing a file restores those it replaced
    removed: tuple[StudyFile, ...] = ()
    request_id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def dropped(self) -> tuple[StudyFile, ...]:
        """The dropped files that no later drop has replaced."""
        return reduce(_replace_files, self.drops, ())

    @property
    def is_empty(self) -> bool:
        """Whether there is no change."""
        return not self.dropped and not self.removed

    @property
    def is_new_study(self) -> bool:
        """Whether both a model and a table were dropped, so that nothing is kept."""
        return not list_missing_roles(self.dropped)

    def add_files(self, files: Sequence[StudyFile]) -> "PendingFiles":
        """Return the changes after `files` were dropped together."""
        return PendingFiles((*self.drops, tuple(files)), self.removed)

    def remove_file(self, file: StudyFile) -> "PendingFiles":
        """Return the changes without `file`, which was dropped or belongs to the open study."""
        if file in self.dropped:
            drops = (tuple(other for other in drop if other is not file) for drop in self.drops)
            return PendingFiles(tuple(drops), self.removed)
        return PendingFiles(self.drops, (*self.removed, file))

    def apply_to(self, open_files: Sequence[StudyFile]) -> tuple[StudyFile, ...]:
        """Return `open_files` after the changes, in the order of `ROLES`."""
        kept = (
            [] if self.is_new_study else [file for file in open_files if file not in self.removed]
        )
        if select_files(self.dropped, "preprocessor"):  # it is loaded with the model's file
            kept = [file for file in kept if file.source or file.role != "model"]
        files = _replace_files(kept, self.dropped)
        return tuple(sorted(files, key=lambda file: ROLES.index(file.role)))


def select_files(files: Sequence[StudyFile], role: Role) -> list[StudyFile]:
    """Return those of `files` that have `role`."""
    return [file for file in files if file.role == role]


def list_missing_roles(files: Sequence[StudyFile]) -> list[Role]:
    """Return the required roles that none of `files` has."""
    return [role for role in REQUIRED_ROLES if not select_files(files, role)]


def list_ambiguous_roles(files: Sequence[StudyFile]) -> list[Role]:
    """Return the roles that allow one file, but that several of `files` have."""
    return [role for role in ROLES if role != "preprocessor" and len(select_files(files, role)) > 1]


def _replace_files(
    old_files: Sequence[StudyFile], new_files: Sequence[StudyFile]
) -> tuple[StudyFile, ...]:
    """A preprocessor replaces the one of the same name; any other file, those of its role."""

    def get_slot(file: StudyFile) -> tuple[str, str]:
        return file.role, file.name if file.role == "preprocessor" else ""

    new_slots = set(map(get_slot, new_files))
    return (*(file for file in old_files if get_slot(file) not in new_slots), *new_files)
