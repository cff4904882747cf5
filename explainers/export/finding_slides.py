"""Slides for the findings of a model review."""

import math
from collections.abc import Iterator, Sequence

from explainers.analysis.audit.findings import Finding
from explainers.analysis.audit.text import format_passed_count, get_severity_label
from explainers.export.slides import Slide, build_chart_slide
from explainers.presentation.theme import LIGHT_THEME
from explainers.utils.i18n import translate
from explainers.utils.threads import make_slices

_LINES_PER_SLIDE = 9
_MAX_CHARTS = 4


def build_finding_slides(findings: Sequence[Finding]) -> Iterator[Slide]:
    """Yield the list of `findings`, then charts for the first severe ones and warnings.

    `findings` are sorted by severity. All passed checks share one line.
    """
    lines = [
        (get_severity_label(finding.severity), finding.message)
        for finding in findings
        if finding.severity != "passed"
    ]
    if passed_count := len(findings) - len(lines):
        insert_index = len(lines) - sum(finding.severity == "skipped" for finding in findings)
        lines.insert(
            insert_index, (get_severity_label("passed"), format_passed_count(passed_count))
        )
    slide_count = max(1, math.ceil(len(lines) / _LINES_PER_SLIDE))
    lines_per_slide = math.ceil(len(lines) / slide_count) or 1  # fills the slides evenly
    for line_slice in make_slices(len(lines), lines_per_slide):
        yield Slide(translate("Can we trust it?"), facts=tuple(lines[line_slice]))
    evidence = [
        (finding.chart, finding.message)
        for finding in findings
        if finding.chart and finding.severity in ("severe", "warning")
    ]
    for plot, message in evidence[:_MAX_CHARTS]:
        yield build_chart_slide(plot(LIGHT_THEME), message)
