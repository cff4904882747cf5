"""Measurement of time and memory, and the rows of the comparison table."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from explainers.backends.selection import select_backend
from explainers.core.study import Study
from explainers.utils.cache import clear_cache

Result = TypeVar("Result")


class TimingComparison(NamedTuple):
    """The wall-clock seconds that Whybench and a reference take for one job."""

    job: str
    seconds: float
    reference_name: str
    reference_seconds: float
    remark: str = ""

    @property
    def first_heading(self) -> str:
        """The heading that identifies the comparison table."""
        return "Job"

    def has_same_key(self, cells: list[str]) -> bool:
        """Return whether `cells` are for the same job and reference."""
        return (cells[0], cells[2]) == (self.job, self.reference_name)

    def to_markdown(self) -> str:
        """Return the table row, with the speedup `reference_seconds / seconds`."""
        speedup = self.reference_seconds / self.seconds
        cells = (
            self.job,
            _format_duration(self.seconds),
            self.reference_name,
            _format_duration(self.reference_seconds),
            f"{speedup:,.0f}×" if speedup >= 10 else f"{speedup:.1f}×",
            self.remark,
        )
        return f"| {' | '.join(cells)} |"


def time_call(
    function: Callable[[], Result],
    repeats: int = 3,
    setup: Callable[[], object] | None = clear_cache,
) -> tuple[float, Result]:
    """Return the median seconds of `function`, and its last result.

    `setup` runs before each repeat and is not timed.
    """
    durations = []
    for _ in range(repeats):
        if setup:
            setup()
        start_time = time.perf_counter()
        result = function()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations), result


def reset_study_cache(study: Study) -> None:
    """Clear every cached result, and rebuild the backend as opening `study` does."""
    clear_cache()
    select_backend(study.model_data)


def get_peak_megabytes() -> float:
    """Return the peak resident memory of this process. Linux only."""
    with Path("/proc/self/status").open() as file:
        return next(int(line.split()[1]) for line in file if line.startswith("VmHWM")) / 1024


def _format_duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"
