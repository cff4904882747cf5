"""Readability checks of a simple explanation: raw column names, codes and long sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from explainers.analysis.comprehension.simple_explanation import SimpleExplanation
from explainers.analysis.comprehension.text.explanation import (
    format_simple_decision,
    format_simple_sentences,
)
from explainers.core.feature_stats import get_column_stats
from explainers.presentation import column_names
from explainers.presentation.default_wording import get_value_label
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

_MAX_SENTENCE_WORDS = 25

_MAX_CODE_VALUES = 7  # an integer column with this few values usually holds codes
_CODE_PATTERN = re.compile(
    r"[A-Za-z]{0,2}[-−]?[\d.]+|[A-Z]{1,4}|[A-Za-z]|\w+_\w+|True|False", re.ASCII
)
# A Chinese word counts as two characters.
_WORD_PATTERN = re.compile(r"[\u4e00-\u9fff]{1,2}|[^\s\u4e00-\u9fff]+")


@dataclass(frozen=True)
class ReadabilityIssue:
    """A wording problem, and the column whose glossary entry would fix it, if any."""

    message: str
    column: str | None = None


def find_readability_issues(explanation: SimpleExplanation) -> list[ReadabilityIssue]:
    """Return the distinct issues in the sentences and the chart of `explanation`."""
    formatter = StudyFormatter(explanation.study)
    supporting, opposing = explanation.plotted_reasons
    displayed = [(reason.feature, reason.value) for reason in (*supporting, *opposing)]
    for counterfactual in explanation.counterfactual_result.plans:
        displayed += [
            (step.column, value)
            for step in counterfactual.steps
            for value in (step.before, step.after)
        ]
    in_table = [
        (name, value) for name, value in displayed if name in explanation.study.table.columns
    ]
    issues = [
        *_check_decision_label(explanation),
        *_check_column_labels(formatter, [name for name, _ in in_table]),
        *_check_value_labels(formatter, in_table),
        *_check_sentence_lengths(explanation),
    ]
    return list(dict.fromkeys(issues))


def _check_decision_label(explanation: SimpleExplanation) -> Iterator[ReadabilityIssue]:
    answer = format_simple_decision(explanation)
    if explanation.study.outcome is not None and _CODE_PATTERN.fullmatch(answer.split()[-1]):
        yield ReadabilityIssue(
            translate("The answer “{answer}” reads like a code. Give it a name.", answer=answer)
        )


def _check_column_labels(
    formatter: StudyFormatter, columns: list[str]
) -> Iterator[ReadabilityIssue]:
    for name in columns:
        is_raw = (
            not column_names.is_natural_language(column_names.split_unit_suffix(name)[0])
            if name.isascii()
            else "_" in name
        )
        if is_raw and not formatter.get_glossary_entry(name).label:
            yield ReadabilityIssue(
                translate("“{name}” is a raw column name. Give it a label.", name=name), name
            )


def _check_value_labels(
    formatter: StudyFormatter, column_values: list[tuple[str, Any]]
) -> Iterator[ReadabilityIssue]:
    coded_values = [pair for pair in column_values if _is_code(formatter, *pair)]
    first_code_by_column = dict(reversed(coded_values))
    for name, value in first_code_by_column.items():
        params = {
            "value": formatter.format_value(name, value),
            "column": formatter.get_column_label(name),
        }
        yield ReadabilityIssue(
            translate("“{value}” in “{column}” looks like a code. Say what it means.", **params),
            name,
        )


def _is_code(formatter: StudyFormatter, column: str, value: Any) -> bool:
    entry, stats = formatter.get_glossary_entry(column), get_column_stats(formatter.study, column)
    if pd.isna(value) or get_value_label(entry, value) or entry.unit or entry.phrase:
        return False
    if not formatter.is_ordered(column):
        return bool(_CODE_PATTERN.fullmatch(formatter.format_value(column, value)))
    is_count = column_names.is_plural(formatter.format_column_in_sentence(column))
    return stats.is_integer and len(stats.values) <= _MAX_CODE_VALUES and not is_count


def _check_sentence_lengths(explanation: SimpleExplanation) -> Iterator[ReadabilityIssue]:
    for sentence_number, sentence in enumerate(format_simple_sentences(explanation), 1):
        if (length := len(_WORD_PATTERN.findall(sentence))) > _MAX_SENTENCE_WORDS:
            yield ReadabilityIssue(
                translate(
                    "Sentence {number} has {length} words; over {max_length} is hard to follow. "
                    "Shorter labels would help.",
                    number=sentence_number,
                    length=length,
                    max_length=_MAX_SENTENCE_WORDS,
                )
            )
