"""The answers given in the comprehension test, their scores, and the choice of the next row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from explainers.analysis.recourse.goals import get_recourse_mask
from explainers.core.filters import Segment, compute_segment_mask
from explainers.core.study import Study

QuestionTopic = Literal["decision", "reason", "help"]


@dataclass(frozen=True)
class AnswerOption:
    """One multiple-choice option as displayed, and the features or groups that it names."""

    text: str
    features: tuple[str, ...] = ()


@dataclass(frozen=True)
class QuizAnswer:
    """One participant's answer to one question."""

    participant: str
    row_index: int
    topic: QuestionTopic
    question: str
    correct_option: AnswerOption
    selected_option: AnswerOption

    @property
    def is_correct(self) -> bool:
        """Whether the participant selected the correct option."""
        return self.selected_option == self.correct_option


class QuizScore(NamedTuple):
    """The numbers of correct answers and of questions."""

    correct_count: int
    question_count: int


class FeatureConfusion(NamedTuple):
    """How often the correct option named `feature` and was missed, and what was selected."""

    feature: str
    missed_count: int
    question_count: int
    confused_with: tuple[str, ...]  # other features, most frequent first


def compute_quiz_score(
    answers: Sequence[QuizAnswer], topic: QuestionTopic | None = None
) -> QuizScore:
    """Return the score over `answers`, or over those on `topic`."""
    correctness = [answer.is_correct for answer in answers if topic in (None, answer.topic)]
    return QuizScore(sum(correctness), len(correctness))


def compute_feature_confusions(answers: Sequence[QuizAnswer]) -> list[FeatureConfusion]:
    """Return the features that were missed at least once, the most often missed first."""
    question_counts = Counter(
        feature for answer in answers for feature in answer.correct_option.features
    )
    incorrect = [answer for answer in answers if not answer.is_correct]
    missed_counts = Counter(
        feature for answer in incorrect for feature in answer.correct_option.features
    )

    def list_confused_features(feature: str) -> tuple[str, ...]:
        selected = (
            answer.selected_option
            for answer in incorrect
            if feature in answer.correct_option.features
        )
        others = Counter(other for option in selected for other in option.features)
        return tuple(other for other, _ in others.most_common())

    return [
        FeatureConfusion(name, count, question_counts[name], list_confused_features(name))
        for name, count in missed_counts.most_common()
    ]


def select_next_quiz_row(
    study: Study, segment: Segment | None, answers: Sequence[QuizAnswer], seed: int
) -> int:
    """Return a random row of `segment`, preferring rows that `answers` does not cover.

    Both sides of the decision are equally likely, so that the answer cannot be guessed.
    """
    rng = np.random.default_rng(seed)
    is_new = np.ones(len(study.table), bool)
    is_new[[answer.row_index for answer in answers]] = False
    is_in_segment = compute_segment_mask(segment, study.table)
    is_on_side = get_recourse_mask(study) == (rng.random() < 0.5)
    priority = 4 * is_in_segment + 2 * is_new + is_on_side
    return int(rng.choice(np.flatnonzero(priority == priority.max())))
