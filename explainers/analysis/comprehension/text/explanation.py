"""A `SimpleExplanation` as three jargon-free sentences: decision, reason and counterfactual."""

from decimal import Decimal

from explainers.analysis.comprehension.simple_explanation import SimpleExplanation, SimpleReason
from explainers.analysis.local.text.decisions import format_output_value
from explainers.analysis.recourse.goals import Goal
from explainers.analysis.recourse.text.counterfactuals import (
    format_conditions,
    get_goal_decision_label,
)
from explainers.core.rounding import round_to_decimal
from explainers.presentation import number_formats
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.value_phrases import ColumnPhrases
from explainers.utils.i18n import translate


def format_simple_sentences(explanation: SimpleExplanation) -> tuple[str, str, str]:
    """Return the three sentences. Each contains the answer to one quiz question."""
    formatter = StudyFormatter(explanation.study)
    return (
        _format_decision_sentence(formatter, explanation),
        _format_reason_sentence(formatter, explanation),
        _format_recourse_sentence(formatter, explanation),
    )


def format_simple_decision(explanation: SimpleExplanation) -> str:
    """Return the decision as a short phrase: "declined", "Barolo", "higher than usual"."""
    formatter = StudyFormatter(explanation.study)
    decision = explanation.local_explanation.decision
    if explanation.study.cutoff is None and decision.predicted_class is not None:
        return formatter.format_class(decision.predicted_class)
    if (
        explanation.study.cutoff is None
        and explanation.local_explanation.prediction.rounded
        == explanation.local_explanation.base_value.rounded
    ):
        return translate("the same as usual")
    return format_decision_side(formatter, explanation.is_high)


def format_decision_side(formatter: StudyFormatter, is_high: bool) -> str:
    """Name the high or low side of the decision of a binary model or a regression."""
    study, wording = formatter.study, formatter.study.settings.wording
    if study.cutoff is None:
        return translate("higher than usual") if is_high else translate("lower than usual")
    if decision := wording.above_cutoff if is_high else wording.below_cutoff:
        return decision
    if study.outcome is not None:
        class_index = study.outcome_index if is_high else 1 - study.outcome_index
        return formatter.format_class(study.model.classes[class_index])
    cutoff = formatter.format_prediction(Decimal(f"{study.cutoff:.12g}"), "prediction")
    return (
        translate("{level} or more", level=cutoff)
        if is_high
        else translate("under {level}", level=cutoff)
    )


def format_simple_reason(formatter: StudyFormatter, reason: SimpleReason) -> str:
    """Return `reason` as a noun phrase: "3 late payments"."""
    return ColumnPhrases(formatter, reason.feature).format_noun_phrase(reason.value)


def _format_decision_sentence(formatter: StudyFormatter, explanation: SimpleExplanation) -> str:
    study, local = explanation.study, explanation.local_explanation
    params = {
        "row": formatter.format_row_name(local.row_index),
        "answer": format_simple_decision(explanation),
        "quantity": formatter.get_output_label("prediction"),
    }
    if study.outcome is None:
        params |= {
            "outcome": formatter.outcome_name,
            "level": format_output_value(formatter, local, local.prediction),
        }
        if study.cutoff is None:
            return translate(
                "For {row}, the computer puts the {outcome} at {level}, which is {answer}.",
                **params,
            )
        return translate(
            "For {row}, the computer says “{answer}”: it puts the {outcome} at {level}.", **params
        )
    if not study.model.has_predict_proba:
        return translate("For {row}, the computer says “{answer}”.", **params)
    return translate(
        "For {row}, the computer says “{answer}”: it puts the {quantity} at {odds}.",
        odds=_format_natural_frequency(local.decision.prediction),
        **params,
    )


def _format_natural_frequency(probability: float) -> str:
    count = int(round_to_decimal(probability, 2).scaleb(2))
    if count == 0:
        return translate("less than 1 in 100")
    if count == 100:
        return translate("more than 99 in 100")
    return translate("about {count} in 100", count=number_formats.format_count(count))


def _format_reason_sentence(formatter: StudyFormatter, explanation: SimpleExplanation) -> str:
    if explanation.main_reason is None:
        return translate("Nothing in particular is the reason.")
    return translate(
        "The main reason is {reason}.",
        reason=format_simple_reason(formatter, explanation.main_reason),
    )


def _format_recourse_sentence(formatter: StudyFormatter, explanation: SimpleExplanation) -> str:
    goal, plans = explanation.counterfactual_result.goal, explanation.counterfactual_result.plans
    if not plans:
        return translate("No small set of allowed changes was found that would change this answer.")
    changes = format_conditions(formatter, plans[0])
    if goal_decision := _format_goal_decision(formatter, explanation, goal):
        return translate(
            "It would say “{answer}” if {changes}.", answer=goal_decision, changes=changes
        )
    if explanation.is_high:
        return translate("It would be no higher than usual if {changes}.", changes=changes)
    return translate("It would be no lower than usual if {changes}.", changes=changes)


def _format_goal_decision(
    formatter: StudyFormatter, explanation: SimpleExplanation, goal: Goal
) -> str | None:
    if explanation.study.cutoff is None:
        return get_goal_decision_label(formatter, goal) if goal.label is not None else None
    return format_decision_side(formatter, not explanation.is_high)
