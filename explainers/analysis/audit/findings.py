"""`Finding` and `Metric`: the results of the audit and comparison checks."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

import pandas as pd

from explainers.presentation.chart import Chart
from explainers.presentation.theme import Theme
from explainers.utils.i18n import bind_locale

Severity = Literal["severe", "warning", "note", "passed", "skipped"]  # worst first


@dataclass(frozen=True)
class Metric:
    """A measured value, and the limit at which it counts toward each severity.

    A value breaches a limit by reaching it from below, or from above if `higher_is_better`. A
    finding's severity can depend on several metrics. A metric without limits is context.
    """

    value: float
    limits: Mapping[Severity, float] = field(default_factory=dict)
    higher_is_better: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", float(self.value))
        object.__setattr__(
            self, "limits", {key: float(limit) for key, limit in self.limits.items()}
        )

    def is_breached(self, severity: Severity) -> bool:
        """Return whether the value is at or beyond the limit for `severity`."""
        limit = self.limits[severity]
        return self.value <= limit if self.higher_is_better else self.value >= limit

    def as_json(self) -> dict[str, object]:
        """Return the metric as JSON values. A value that is not finite becomes None."""
        return {
            "value": self.value if math.isfinite(self.value) else None,
            "limits": dict(self.limits),
            "higher_is_better": self.higher_is_better,
        }


@dataclass(frozen=True)
class Finding:
    """The result of one check: a severity, a message, and the supporting evidence.

    The charts and the table are built on demand, in the language of `message`.

    Attributes
    ----------
    check : str
        The ID of the check, such as "leakage" or "data_drift".
    severity : {"severe", "warning", "note", "passed", "skipped"}
        "skipped" means that the check could not run.
    message : str
        The result in plain language. For a skipped check, what the check needs.
    columns : tuple of str
        The table columns that the finding concerns. May be empty.
    chart, second_chart : callable or None
        Takes a `Theme` and returns a `Chart` of the evidence.
    table : callable or None
        Takes no arguments and returns the evidence as a DataFrame.
    metrics : mapping of str to Metric
        The measured values and their limits, for a passed check too.
    """

    check: str
    severity: Severity
    message: str
    columns: tuple[str, ...] = ()
    chart: Callable[[Theme], Chart] | None = None
    table: Callable[[], pd.DataFrame] | None = None
    second_chart: Callable[[Theme], Chart] | None = None
    metrics: Mapping[str, Metric] = field(default_factory=dict, kw_only=True, hash=False)

    def __post_init__(self) -> None:
        for name in ("chart", "table", "second_chart"):
            if builder := getattr(self, name):
                object.__setattr__(self, name, bind_locale(builder))

    def as_json(self, include_metrics: bool = False) -> dict[str, object]:
        """Return `check`, `severity`, `columns`, `message` and, on request, `metrics`."""
        result: dict[str, object] = {
            "check": self.check,
            "severity": self.severity,
            "columns": list(self.columns),
            "message": self.message,
        }
        if include_metrics:
            result["metrics"] = {name: metric.as_json() for name, metric in self.metrics.items()}
        return result


def sort_by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """Return `findings` with the most severe first. The sort is stable."""
    return sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))
