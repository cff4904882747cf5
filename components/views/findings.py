"""A list of findings by severity, each an expander that contains its evidence."""

import zlib
from collections.abc import Callable, Iterable

import streamlit as st

from components.state.display import get_current_theme
from components.state.pins import add_pin
from components.widgets.chart_card import render_chart
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from explainers.analysis.audit.findings import Finding, sort_by_severity
from explainers.analysis.audit.text import format_passed_count, get_severity_label
from explainers.utils.i18n import translate

ActionRenderer = Callable[[Finding, str], None]  # renders extra controls, given a widget key

_BADGE_COLORS = {"severe": "red", "warning": "orange", "note": "blue", "passed": "green"}


def render_findings(
    findings: Iterable[Finding],
    key: str,
    render_actions: ActionRenderer | None = None,
    collapse_passed: bool = True,
) -> None:
    """Render the problems, then the passed checks, then the skipped checks.

    Call it inside a fragment. A finding cannot be its own fragment: Streamlit identifies a fragment
    by its position, and drops a click on one that has moved because another finding arrived.
    """
    findings_by_key = _assign_keys(sort_by_severity(findings), key)
    collapsed_findings = {}
    with st.container(key=f"findings_{key}", gap="xsmall"):
        for finding_key, finding in findings_by_key.items():
            if collapse_passed and finding.severity == "passed":
                collapsed_findings[finding_key] = finding
            elif finding.severity != "skipped":
                _render_finding(finding, finding_key, render_actions)
        if collapsed_findings:
            label = _format_badge_label("passed", format_passed_count(len(collapsed_findings)))
            expander = st.expander(label, key=f"passed_{key}", on_change="rerun")
            if expander.open:
                with expander:
                    for finding_key, finding in collapsed_findings.items():
                        _render_finding(finding, finding_key, render_actions)
        for finding in findings_by_key.values():
            if finding.severity == "skipped":
                st.caption(_format_badge_label("skipped", finding.message))


def _assign_keys(findings: list[Finding], prefix: str) -> dict[str, Finding]:
    """Key `findings` by content, so that an open expander stays open while others arrive."""
    findings_by_key: dict[str, Finding] = {}
    for finding in findings:
        columns_hash = zlib.crc32(repr(finding.columns).encode())
        key = f"{prefix}_{finding.check}_{columns_hash:x}"
        while key in findings_by_key:
            key += "_"
        findings_by_key[key] = finding
    return findings_by_key


def _format_badge_label(severity: str, message: str) -> str:
    color = _BADGE_COLORS.get(severity, "gray")
    return f":{color}-badge[{get_severity_label(severity)}] {escape_markdown(message)}"


def _render_finding(finding: Finding, key: str, render_actions: ActionRenderer | None) -> None:
    label = _format_badge_label(finding.severity, finding.message)
    expander = st.expander(label, key=f"finding_{key}", on_change="rerun")
    if not expander.open:
        return
    with expander, error_boundary():
        theme = get_current_theme()
        with show_progress(translate("Gathering the evidence")):
            chart = finding.chart(theme) if finding.chart else None
            second_chart = finding.second_chart(theme) if finding.second_chart else None
            table = finding.table() if finding.table else None
        if chart:
            render_chart(chart, f"evidence_{key}", export_sentences=[finding.message])
        if second_chart:
            render_chart(second_chart, f"more_evidence_{key}", export_sentences=[finding.message])
        if table is not None:
            st.dataframe(table, hide_index=True, key=f"table_{key}")
        if render_actions:
            render_actions(finding, key)
        if st.button(translate("Pin this finding"), f"pin_finding_{key}", icon=":material/keep:"):
            title = chart.title if chart else get_severity_label(finding.severity)
            add_pin(title, finding.message, chart=chart)
