"""The server's open workspaces, in a byte-bounded LRU store separate from the result cache."""

from __future__ import annotations

import os
import secrets
import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import cachetools

if TYPE_CHECKING:
    from components.state.study_files import StudyFile
    from explainers.analysis.comparison.loading import LoadedComparison
    from explainers.analysis.comprehension.results import QuizAnswer
    from explainers.backends.scales import Unit
    from explainers.core.filters import Segment
    from explainers.core.reference_lines import ReferenceLine
    from explainers.core.settings import Label, Wording
    from explainers.core.study import Study
    from explainers.export.slide_redaction import SlideRedaction
    from explainers.export.slides import Slide

_MAX_STORE_BYTES = int(os.environ.get("WHYBENCH_STUDIES_MB", "4096")) * 2**20
_MODEL_ALLOWANCE_BYTES = 64 * 2**20


@dataclass(eq=False)
class Workspace:
    """A study and one user's work on it. All tabs with the same `token` share this object."""

    study: Study
    unit: Unit = "prediction"
    segment_column: str | None = None
    segment: Segment | None = None  # None until values or bounds of `segment_column` are selected
    # The settings of previously explained classes, restored when one is selected again.
    wording_by_outcome: dict[Label | None, Wording] = field(default_factory=dict)
    directions_by_outcome: dict[Label | None, dict[str, str]] = field(default_factory=dict)
    reference_lines: tuple[ReferenceLine, ...] = ()  # added by the user to the effect plots
    comprehension_answers: tuple[QuizAnswer, ...] = ()
    pins: dict[str, Slide] = field(default_factory=dict)  # by pin ID, in deck order
    pin_redactions: dict[str, SlideRedaction] = field(default_factory=dict)  # for presenter mode
    comparison: LoadedComparison | None = None  # the Compare page's other model and table
    files: tuple[StudyFile, ...] = ()  # those that the Start page can replace; none for an example
    token: str = field(default_factory=lambda: secrets.token_urlsafe(16))


class WorkspaceStore:
    """Thread-safe workspaces by token. Above `max_bytes`, the least recently used is evicted."""

    def __init__(self, max_bytes: int) -> None:
        self._lock = threading.Lock()
        self._workspaces: cachetools.LRUCache[str, Workspace] = cachetools.LRUCache(
            max_bytes, lambda workspace: min(_estimate_byte_size(workspace), max_bytes)
        )

    def add(self, workspace: Workspace) -> Workspace:
        """Store `workspace` unless its token is in use. Return the workspace with that token."""
        with self._lock:
            return self._workspaces.setdefault(workspace.token, workspace)

    def update_size(self, workspace: Workspace) -> None:
        """Measure `workspace` again after a change, and evict others if necessary."""
        with self._lock:
            self._workspaces.pop(workspace.token, None)  # or its old size would count as well
            self._workspaces[workspace.token] = workspace

    def get(self, token: str) -> Workspace | None:
        """Return the workspace with `token`, or None if it is unknown or was evicted."""
        with self._lock:
            return self._workspaces.get(token)


def _estimate_byte_size(workspace: Workspace) -> int:
    """Sum the pins, each table with its source file, and a fixed allowance for each model."""
    # Deferred, so that the Start page renders before the backend is loaded.
    from explainers.utils.cache import compute_byte_size

    studies = [workspace.study]
    if workspace.comparison:
        studies.extend(workspace.comparison.studies)
    byte_count = compute_byte_size([workspace.pins, workspace.pin_redactions])
    byte_count += sum(
        len(file.source.content) for file in workspace.files if file.source and file.role != "table"
    )
    for study in studies:
        table_bytes = int(study.table.memory_usage(deep=True).sum())
        byte_count += table_bytes + study.load_result.file_bytes + _MODEL_ALLOWANCE_BYTES
    return byte_count


WORKSPACES = WorkspaceStore(_MAX_STORE_BYTES)
