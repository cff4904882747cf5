"""The comprehension test: an explanation, a quiz with the explanation hidden, and the results."""

import itertools
import secrets
from dataclasses import dataclass
from functools import partial

import streamlit as st

from components.state.display import is_presenter_mode
from components.state.navigation import navigate_to_page
from components.state.selection import get_selected_row, set_selected_feature, set_selected_row
from components.state.store import Workspace
from components.state.workspace import StudyView
from components.widgets.chart_card import render_chart
from components.widgets.error_boundary import show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.option_labels import make_labels_unique
from components.widgets.row_picker import render_row_picker, reset_row_picker
from explainers.analysis.comprehension.plots import plot_simple_explanation
from explainers.analysis.comprehension.results import (
    QuizAnswer,
    compute_feature_confusions,
    compute_quiz_score,
    select_next_quiz_row,
)
from explainers.analysis.comprehension.simple_explanation import (
    SimpleExplanation,
    build_simple_explanation,
)
from explainers.analysis.comprehension.text.explanation import format_simple_sentences
from explainers.analysis.comprehension.text.quiz import QuizQuestion, build_quiz_questions
from explainers.analysis.comprehension.text.readability import find_readability_issues
from explainers.analysis.comprehension.text.results import (
    build_quiz_score_table,
    format_feature_confusion,
    format_quiz_score,
    format_quiz_summary,
)
from explainers.analysis.recourse.coverage import select_default_recourse_row
from explainers.core.feature_groups import get_feature_groups
from explainers.core.study import Study
from explainers.export.comprehension_results import export_comprehension_csv
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import bind_locale, retranslate, translate

_MAX_PARTICIPANT_NAME_LENGTH = 60
_SESSION_KEY = "quiz_session"


@dataclass
class QuizSession:
    """This tab's progress through one test. `questions` are fixed once they are generated."""

    workspace_token: str
    row_index: int | None
    participant: str
    is_redacted: bool  # questions generated outside presenter mode may contain IDs
    questions: tuple[QuizQuestion, ...] = ()
    answers: tuple[QuizAnswer, ...] = ()

    @property
    def is_awaiting_answers(self) -> bool:
        """Whether the quiz is in progress, so that anything that reveals an answer is hidden."""
        return bool(self.questions) and not self.answers


def get_quiz_session(view: StudyView, workspace: Workspace) -> QuizSession:
    """Return this tab's session. Another row or study starts one with the latest participant."""
    if get_selected_row() is None:
        set_selected_row(select_default_recourse_row(view.study, view.segment))
    session: QuizSession | None = st.session_state.get(_SESSION_KEY)
    if session is None or session.workspace_token != workspace.token:
        answers = workspace.comprehension_answers
        participant = answers[-1].participant if answers else _make_participant_name(workspace)
        return _start_session(workspace, participant)
    needs_redaction = is_presenter_mode() and not session.is_redacted
    if session.row_index != get_selected_row() or needs_redaction:
        return _start_session(workspace, session.participant)
    return session


def render_quiz_session(view: StudyView, workspace: Workspace, session: QuizSession) -> None:
    """Render the current stage of `session`: the explanation, the questions or the feedback."""
    if session.answers:
        _render_feedback(view, workspace, session)
    elif session.questions:
        _render_questions(workspace, session)
    else:
        _render_explanation(view, workspace, session)


def render_comprehension_results(workspace: Workspace) -> None:
    """Render each participant's score, the misunderstood wording, and the CSV download."""

    def clear_answers() -> None:
        workspace.comprehension_answers = ()

    answers = workspace.comprehension_answers
    if not answers:
        return
    formatter = StudyFormatter(workspace.study)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header(translate("The tally"), anchor=False, width="content")
        st.markdown(escape_markdown(format_quiz_summary(formatter, answers)), width="stretch")
        st.download_button(
            translate("Download CSV"),
            bind_locale(partial(export_comprehension_csv, workspace.study, answers)),
            "grandma_test.csv",
            "text/csv",
            key="results_csv",
            on_click="ignore",
        )
        with st.popover(translate("Clear")):
            st.button(translate("Delete every answer"), key="clear_results", on_click=clear_answers)
    scores_panel, wording_panel = st.columns(2, gap="medium")
    scores_panel.dataframe(build_quiz_score_table(answers), hide_index=True)
    with wording_panel, st.container(key="misunderstood", gap="xxsmall"):
        _render_misunderstood_wording(formatter, answers)


def _start_session(workspace: Workspace, participant: str) -> QuizSession:
    session = QuizSession(workspace.token, get_selected_row(), participant, is_presenter_mode())
    st.session_state[_SESSION_KEY] = session
    return session


def _render_restart_button(label: str, key: str, workspace: Workspace, participant: str) -> None:
    def restart_session() -> None:
        _start_session(workspace, participant)

    st.button(label, key=key, on_click=restart_session)


def _make_participant_name(workspace: Workspace) -> str:
    used_names = {answer.participant for answer in workspace.comprehension_answers}
    numbers = itertools.count(len(used_names) + 1)
    names = (translate("Listener {number}", number=number) for number in numbers)
    return next(name for name in names if name not in used_names)


def _render_explanation(view: StudyView, workspace: Workspace, session: QuizSession) -> None:
    session.row_index = render_row_picker(view)
    with show_progress(translate("Working out the reasons")):
        explanation = build_simple_explanation(view.study, session.row_index)
    sentences = list(format_simple_sentences(explanation))
    row_name = StudyFormatter(view.study).format_row_name(session.row_index)
    text_panel, chart_panel = st.columns([6, 5], gap="large")
    with text_panel, st.container(key="simple_sentences"):
        for sentence in sentences:
            st.markdown(escape_markdown(sentence))
    with chart_panel:
        chart = plot_simple_explanation(explanation, view.theme)
        render_chart(chart, "simple_explanation", export_sentences=sentences, row_name=row_name)

    if not workspace.comprehension_answers:
        session.participant = retranslate(session.participant)
    name_key = f"participant_{session.participant}"

    def start_quiz() -> None:
        entered_name = st.session_state[name_key].strip()
        session.participant = entered_name or _make_participant_name(workspace)
        session.is_redacted = is_presenter_mode()
        session.questions = build_quiz_questions(explanation, seed=secrets.randbits(32))

    with st.container(horizontal=True, vertical_alignment="center"):
        label = translate("Hide this and ask")
        st.button(label, key="start_quiz", type="primary", on_click=start_quiz)
        st.text_input(
            translate("Listener"),
            session.participant,
            max_chars=_MAX_PARTICIPANT_NAME_LENGTH,
            key=name_key,
            label_visibility="collapsed",
            icon=":material/person:",
            width=220,
        )
        _render_readability_issues(view.study, explanation)


def _render_readability_issues(study: Study, explanation: SimpleExplanation) -> None:
    issues = find_readability_issues(explanation)
    if not issues:
        caption = translate("No codes or long sentences were found. A name can still be jargon.")
        st.caption(caption, width="content")
        return
    label = translate("Wording likely to fail ({count})", count=len(issues))
    with st.popover(label, icon=":material/warning:"):
        for index, issue in enumerate(issues):
            _render_wording_issue(study, issue.message, issue.column, f"readability_issue_{index}")


def _render_questions(workspace: Workspace, session: QuizSession) -> None:
    def record_answers(option_indices: list[int]) -> None:
        if session.row_index is None or session.answers:  # a double click must not count twice
            return
        session.answers = tuple(
            QuizAnswer(
                session.participant,
                session.row_index,
                question.topic,
                question.text,
                question.correct_option,
                question.options[option_index],
            )
            for question, option_index in zip(session.questions, option_indices, strict=True)
        )
        workspace.comprehension_answers += session.answers

    with st.container(key="quiz"):
        containers = st.columns([5, 6, 7], gap="medium")
        selected_indices = [
            container.radio(
                escape_markdown(question.text),
                range(len(question.options)),
                index=None,
                format_func=_get_answer_labels(question).__getitem__,
                key=f"question_{question.topic}",
            )
            for container, question in zip(containers, session.questions, strict=True)
        ]
    with st.container(horizontal=True):
        st.button(
            translate("Check the answers"),
            key="submit_answers",
            type="primary",
            disabled=None in selected_indices,
            on_click=record_answers,
            args=[selected_indices],
        )
        _render_restart_button(translate("Cancel"), "cancel", workspace, session.participant)


def _get_answer_labels(question: QuizQuestion) -> list[str]:
    texts = [option.text for option in question.options]
    return list(map(escape_markdown, make_labels_unique(texts, texts)))


def _render_feedback(view: StudyView, workspace: Workspace, session: QuizSession) -> None:
    def start_next_row() -> None:
        answers = workspace.comprehension_answers
        seed = secrets.randbits(32)
        set_selected_row(select_next_quiz_row(view.study, view.segment, answers, seed))
        reset_row_picker()
        _start_session(workspace, session.participant)

    title = translate(
        "{participant} got {score} right",
        participant=session.participant,
        score=format_quiz_score(compute_quiz_score(session.answers)),
    )
    st.header(escape_markdown(title), anchor=False)
    with st.container(key="quiz_feedback"):
        for container, answer in zip(st.columns(3), session.answers, strict=True):
            with container:
                _render_graded_answer(answer)
    with st.container(horizontal=True):
        label = translate("Next {row}", row=StudyFormatter(view.study).row_noun)
        st.button(escape_markdown(label), key="next_row", type="primary", on_click=start_next_row)
        participant = _make_participant_name(workspace)
        label = translate("Next listener")
        _render_restart_button(label, "next_participant", workspace, participant)


def _render_graded_answer(answer: QuizAnswer) -> None:
    lines = [
        f"**{escape_markdown(answer.question)}**",
        escape_markdown(answer.selected_option.text),
    ]
    if answer.is_correct:
        st.success("  \n".join(lines), icon=":material/check:")
    else:
        correction = translate("Right answer: {answer}", answer=answer.correct_option.text)
        lines.append(escape_markdown(correction))
        st.warning("  \n".join(lines), icon=":material/close:")


def _render_misunderstood_wording(
    formatter: StudyFormatter, answers: tuple[QuizAnswer, ...]
) -> None:
    st.subheader(translate("Wording that was misunderstood"), anchor=False)
    decision_score = compute_quiz_score(answers, "decision")
    error_count = decision_score.question_count - decision_score.correct_count
    if error_count:
        message = translate(
            "The decision was missed in {error_count} of {question_count} questions.",
            error_count=error_count,
            question_count=decision_score.question_count,
        )
        _render_wording_issue(formatter.study, message, None, "reword_decision")
    confusions = compute_feature_confusions(answers)
    for index, confusion in enumerate(confusions):
        message = format_feature_confusion(formatter, confusion)
        _render_wording_issue(formatter.study, message, confusion.feature, f"reword_{index}")
    if not (confusions or error_count):
        st.markdown(translate("None so far."))


def _render_wording_issue(study: Study, message: str, feature: str | None, key: str) -> None:
    """Render `message` with a button that opens Settings at `feature`, which may be a group."""
    members = get_feature_groups(study).members.get(feature, [feature]) if feature else []
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(escape_markdown(message), width="stretch")
        if st.button(translate("Reword"), key=key, type="tertiary", icon=":material/edit:"):
            if members:
                set_selected_feature(members[0])
            navigate_to_page("settings")
