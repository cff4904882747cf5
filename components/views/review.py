"""The Review page's panels: the findings of the background checks, and the optional checks."""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

import streamlit as st

from components.state.settings_edits import update_feature_group
from components.state.workspace import get_current_workspace
from components.views.findings import render_findings
from components.widgets.error_boundary import error_boundary, show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.polling import render_polled
from explainers.analysis.audit.check_run import CheckRun, PartialFindings
from explainers.analysis.audit.checks.additivity import build_crosscheck_finding
from explainers.analysis.audit.findings import Finding
from explainers.analysis.audit.registry import CHECKS, run_check
from explainers.analysis.audit.text import format_findings_summary
from explainers.analysis.crosscheck.runner import run_crosscheck
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

_FIRST_POLL_TIMEOUT_SECONDS = 0.5
_POLL_INTERVAL_SECONDS = 1


class _OptionalCheck(NamedTuple):
    label: str
    help_text: str
    run: Callable[[Study], list[Finding]]


def get_check_run(study: Study) -> CheckRun:
    """Return this tab's check run. It restarts when `study` changes, mostly from cached results."""
    check_run: CheckRun | None = st.session_state.get("check_run")
    if check_run is None or not check_run.is_valid_for(study):
        if check_run and check_run.study.model_data is not study.model_data:
            check_run.cancel()  # the new run shares none of its results
        check_run = CheckRun(study)
        st.session_state["check_run"] = check_run
    return check_run


def render_check_results(check_run: CheckRun) -> None:
    """Render the findings, and refresh them until the last check is complete."""
    result = check_run.poll(_FIRST_POLL_TIMEOUT_SECONDS)
    render_polled(result, check_run.poll, _render_partial_findings, _POLL_INTERVAL_SECONDS)


@st.fragment
@error_boundary()
def render_optional_checks(check_run: CheckRun) -> None:
    """Render a button for each optional check, and the findings of those that have run."""
    checks = {
        "crosscheck": _OptionalCheck(
            translate("Cross-check with pdpbox and alibi"),
            translate("The first use downloads them into an environment of their own."),
            _run_crosscheck_with_status,
        ),
        "refits": _OptionalCheck(
            translate("Refit on five folds"),
            translate("Trains copies of the model on this table, to see how far its curves vary."),
            lambda study: list(run_check("refits", study)),
        ),
    }
    with st.container(horizontal=True):
        is_clicked = {
            name: st.button(check.label, f"request_{name}", help=escape_markdown(check.help_text))
            for name, check in checks.items()
        }
    progress_container = st.container()  # unconditional, or the findings would move and remount
    for name, check in checks.items():
        if is_clicked[name]:
            with progress_container, error_boundary(), show_progress(check.label):
                check_run.optional_findings[name] = check.run(check_run.study)
    findings = chain.from_iterable(check_run.optional_findings.values())
    render_findings(list(findings), "requested", collapse_passed=False)


def _render_partial_findings(result: PartialFindings) -> None:
    with st.container(key="check_status"):
        if result.completed_count < len(CHECKS):
            text = translate(
                "{count} of {total} checks are done.",
                count=result.completed_count,
                total=len(CHECKS),
            )
            st.progress(result.completed_count / len(CHECKS), escape_markdown(text))
        else:
            severities = [finding.severity for finding in result.findings]
            st.markdown(escape_markdown(format_findings_summary(severities)))
    render_findings(result.findings, "review", _render_group_button)


def _render_group_button(finding: Finding, key: str) -> None:
    """For a finding of correlated features, render a button that makes them a feature group."""
    workspace = get_current_workspace()
    if workspace is None or finding.check != "correlated" or not finding.columns:
        return
    if st.button(translate("Explain them as one"), f"group_{key}", icon=":material/merge:"):
        labels = map(StudyFormatter(workspace.study).get_column_label, finding.columns)
        update_feature_group(workspace, " + ".join(labels), finding.columns)
        st.toast(translate("Grouped on every page. The Settings page can undo it."))
        st.rerun()


def _run_crosscheck_with_status(study: Study) -> list[Finding]:
    placeholder = st.empty()

    def render_status(message: str) -> None:
        placeholder.caption(escape_markdown(message))

    result = run_crosscheck(study, on_status=render_status)
    placeholder.empty()
    return [build_crosscheck_finding(study, result)]
