"""The comprehension test's three questions, with distractors from the same row's values."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explainers.analysis.comprehension.results import AnswerOption, QuestionTopic
from explainers.analysis.comprehension.simple_explanation import SimpleExplanation, SimpleReason
from explainers.analysis.comprehension.text.explanation import (
    format_decision_side,
    format_simple_decision,
    format_simple_reason,
)
from explainers.analysis.recourse.candidate_decoding import FeatureChange
from explainers.analysis.recourse.text.counterfactuals import format_change_condition
from explainers.core.model_data import get_model_outputs
from explainers.presentation import column_names
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

_MAX_OPTIONS = 4


@dataclass(frozen=True)
class QuizQuestion:
    """A question whose shuffled `options` hold `correct_option` once, and "I am not sure" last."""

    topic: QuestionTopic
    text: str
    options: tuple[AnswerOption, ...]
    correct_option: AnswerOption


def build_quiz_questions(explanation: SimpleExplanation, seed: int = 0) -> tuple[QuizQuestion, ...]:
    """Return the questions on the decision, the main reason and the counterfactual."""
    formatter = StudyFormatter(explanation.study)
    rng = random.Random(seed)  # noqa: S311
    help_text = translate("What would help?") if explanation.is_goal_favorable else None
    drafts: tuple[tuple[QuestionTopic, str, list[AnswerOption]], ...] = (
        (
            "decision",
            translate("What did the computer say?"),
            _build_decision_options(formatter, explanation),
        ),
        (
            "reason",
            translate("What was the main reason?"),
            _build_reason_options(formatter, explanation),
        ),
        (
            "help",
            help_text or translate("What would help to change the answer?"),
            _build_change_options(formatter, explanation),
        ),
    )
    return tuple(_build_question(*draft, rng) for draft in drafts)


def _build_question(
    topic: QuestionTopic, text: str, ranked_options: list[AnswerOption], rng: random.Random
) -> QuizQuestion:
    """Shuffle `ranked_options`, of which the first is correct, dropping duplicate texts."""
    distinct: dict[str, AnswerOption] = {}
    for option in ranked_options:
        distinct.setdefault(option.text, option)
    options = list(distinct.values())[:_MAX_OPTIONS]
    rng.shuffle(options)
    return QuizQuestion(
        topic, text, (*options, AnswerOption(translate("I am not sure"))), ranked_options[0]
    )


def _build_decision_options(
    formatter: StudyFormatter, explanation: SimpleExplanation
) -> list[AnswerOption]:
    study = explanation.study
    if study.model.task == "multiclass":
        class_indices = np.argsort(
            -get_model_outputs(study.model_data)[explanation.local_explanation.row_index],
            kind="stable",
        )
        others = [
            formatter.format_class(study.model.classes[class_index])
            for class_index in class_indices
        ]
    else:
        neither = (
            translate("the same as usual")
            if study.cutoff is None
            else translate("it could not decide")
        )
        others = [
            format_decision_side(formatter, True),
            format_decision_side(formatter, False),
            neither,
        ]
    return [
        AnswerOption(column_names.capitalize_first(text))
        for text in (format_simple_decision(explanation), *others)
    ]


def _build_reason_options(
    formatter: StudyFormatter, explanation: SimpleExplanation
) -> list[AnswerOption]:
    def build_option(reason: SimpleReason) -> AnswerOption:
        return AnswerOption(
            column_names.capitalize_first(format_simple_reason(formatter, reason)),
            (reason.feature,),
        )

    no_reason = AnswerOption(translate("Nothing in particular"))
    correct = build_option(explanation.main_reason) if explanation.main_reason else no_reason
    return [correct, *map(build_option, explanation.reasons[:_MAX_OPTIONS]), no_reason]


def _build_change_options(
    formatter: StudyFormatter, explanation: SimpleExplanation
) -> list[AnswerOption]:
    """Return the options, with only the main change so that length does not reveal the answer."""

    def build_options(steps: Sequence[FeatureChange]) -> list[AnswerOption]:
        return [
            AnswerOption(
                translate("If {change}", change=format_change_condition(formatter, step)),
                (step.column,),
            )
            for step in steps
        ]

    main_changes = (
        explanation.counterfactual_result.plans[0].steps[:1]
        if explanation.counterfactual_result.plans
        else ()
    )
    return [
        *build_options(main_changes),
        AnswerOption(translate("Nothing that was tried is enough")),
        *build_options(explanation.distractors),
    ]
