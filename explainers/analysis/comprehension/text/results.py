"""Text and tables for the results of the comprehension test."""

from collections.abc import Sequence

import pandas as pd

from explainers.analysis.comprehension.results import (
    FeatureConfusion,
    QuestionTopic,
    QuizAnswer,
    QuizScore,
    compute_quiz_score,
)
from explainers.presentation import column_names
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate


def _get_topic_labels() -> dict[QuestionTopic, str]:
    """Return the label of each question topic, in quiz order."""
    return {
        "decision": translate("What was decided"),
        "reason": translate("The main reason"),
        "help": translate("What would help"),
    }


def format_quiz_score(score: QuizScore) -> str:
    """Format `score` as "2 of 3"."""
    return translate(
        "{correct_count} of {question_count}",
        correct_count=score.correct_count,
        question_count=score.question_count,
    )


def format_quiz_summary(formatter: StudyFormatter, answers: Sequence[QuizAnswer]) -> str:
    """Return the overall score and the numbers of participants and rows, in one line."""
    return translate(
        "Right answers: {score}. Listeners: {participant_count}. {rows}: {count}.",
        score=format_quiz_score(compute_quiz_score(answers)),
        participant_count=len({answer.participant for answer in answers}),
        rows=column_names.capitalize_first(formatter.plural_row_noun),
        count=len({answer.row_index for answer in answers}),
    )


def build_quiz_score_table(answers: Sequence[QuizAnswer]) -> pd.DataFrame:
    """Return the scores with a row per participant, a total row, and a column per topic."""
    participants = dict.fromkeys(answer.participant for answer in answers)
    groups = [
        (name, [answer for answer in answers if answer.participant == name])
        for name in participants
    ]
    if len(participants) > 1:
        groups.append((translate("Everybody"), list(answers)))
    return pd.DataFrame(
        [
            [
                name,
                *(
                    format_quiz_score(compute_quiz_score(group_answers, topic))
                    for topic in _get_topic_labels()
                ),
            ]
            for name, group_answers in groups
        ],
        columns=[translate("Listener"), *_get_topic_labels().values()],
    )


def format_feature_confusion(formatter: StudyFormatter, confusion: FeatureConfusion) -> str:
    """State how often a feature was missed, and which features were selected instead."""
    params = {
        "column": formatter.get_column_label(confusion.feature),
        "missed_count": confusion.missed_count,
        "question_count": confusion.question_count,
    }
    if not confusion.confused_with:
        return translate(
            "“{column}” was missed in {missed_count} of {question_count} questions.", **params
        )
    others = column_names.join_with_and(
        [
            translate("“{name}”", name=formatter.get_column_label(name))
            for name in confusion.confused_with[:3]
        ]
    )
    return translate(
        "“{column}” was missed in {missed_count} of {question_count} questions; "
        "listeners chose {others} instead.",
        others=others,
        **params,
    )
