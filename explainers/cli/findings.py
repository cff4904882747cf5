"""Findings on standard output, for `review` and `compare`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from explainers.cli.terminal import escape_control_characters

if TYPE_CHECKING:
    from explainers.analysis.audit.findings import Finding

EXIT_SEVERE_FINDING = 1


def print_findings(
    findings: Iterable[Finding], as_json: bool, include_metrics: bool = False
) -> None:
    """Print `findings` by severity, as lines or a JSON list. Exit with 1 if one is severe."""
    from explainers.analysis.audit.findings import sort_by_severity
    from explainers.analysis.audit.text import get_severity_label

    sorted_findings = sort_by_severity(findings)
    if as_json:
        typer.echo(
            json.dumps([finding.as_json(include_metrics) for finding in sorted_findings], indent=2)
        )
    else:
        for finding in sorted_findings:
            line = f"[{get_severity_label(finding.severity)}] {finding.message}"
            typer.echo(escape_control_characters(" ".join(line.splitlines())))
    if any(finding.severity == "severe" for finding in sorted_findings):
        raise typer.Exit(EXIT_SEVERE_FINDING)
