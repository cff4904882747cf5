"""One row's explanation in three sentences: the decision, its main reasons, and the remainder."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from explainers.analysis.local.explanation import (
    LocalExplanation,
    WaterfallStep,
    compute_local_explanation,
    select_main_indices,
)
from explainers.analysis.local.text.decisions import format_decision_sentence
from explainers.analysis.local.text.tokens import compute_column_token_attributions
from explainers.analysis.tokens.text import format_opposing_phrases, format_top_phrases
from explainers.backends.scales import Unit
from explainers.core.study import Study
from explainers.presentation.formatter import StudyFormatter, append_unit
from explainers.presentation.value_phrases import get_column_phrases
from explainers.utils.i18n import join_sentences, translate

# The main reasons are dominant if they make up this fraction of the attributions with their sign.
_MIN_DOMINANT_FRACTION = 0.3


@dataclass(frozen=True)
class Narrative:
    """One row's explanation in three sentences. `str(narrative)` joins them.

    Attributes
    ----------
    sentences : tuple of three str
        The decision and prediction; the main reasons; the strongest opposing reason and the
        remainder.
    explanation : LocalExplanation
        The exact and rounded numbers behind the sentences, which the waterfall plot also uses.
    """

    sentences: tuple[str, str, str]
    explanation: LocalExplanation

    def __str__(self) -> str:
        return join_sentences(self.sentences)


def story(study: Study, row: int, unit: Unit = "prediction") -> Narrative:
    """Explain one row's prediction in three plain-language sentences, from its SHAP values.

    As printed, the base value and the stated contributions sum to the prediction. The sentences
    describe the model, not cause and effect.

    Parameters
    ----------
    study : Study
        The model and table. Its settings supply the wording and the glossary.
    row : int
        The zero-based position of the row in the table.
    unit : {"prediction", "additive", "score"}, default="prediction"
        The model's prediction, its margin (such as log-odds), or scorecard points.

    Returns
    -------
    Narrative
        The sentences and the numbers behind them.

    Raises
    ------
    InputError
        If `row` is not a position in the table, or `unit` is not available for `study`.
    """
    return build_narrative(StudyFormatter(study), compute_local_explanation(study, row, unit))


def build_narrative(formatter: StudyFormatter, explanation: LocalExplanation) -> Narrative:
    """Return the three sentences for `explanation`."""
    main_steps = select_main_steps(explanation)
    opposing_steps = (
        step
        for step in explanation.steps
        if (step.attribution.rounded > 0) != explanation.is_above_base_value
    )
    opposing_step = next(opposing_steps, None)
    named_steps = [*main_steps, opposing_step] if opposing_step else main_steps
    net_change = explanation.prediction.rounded - explanation.base_value.rounded
    remainder = net_change - sum(step.attribution.rounded for step in named_steps)
    sentences = (
        format_decision_sentence(formatter, explanation),
        _format_reasons_sentence(formatter, explanation, main_steps),
        _format_closing_sentence(formatter, explanation, named_steps, opposing_step, remainder),
    )
    return Narrative(sentences, explanation)


def select_main_steps(explanation: LocalExplanation) -> list[WaterfallStep]:
    """Return the one or two largest steps in the direction from base value to prediction."""
    attributions = [step.attribution for step in explanation.steps]
    indices = select_main_indices(attributions, explanation.is_above_base_value)
    return [explanation.steps[index] for index in indices]


def _format_reasons_sentence(
    formatter: StudyFormatter, explanation: LocalExplanation, steps: list[WaterfallStep]
) -> str:
    if not steps:
        return translate("No column stands out as a reason.")
    reasons = _format_reason_list(formatter, explanation, steps)
    if explanation.is_near_base_value:
        if explanation.is_above_base_value:
            return translate(
                "That is close to typical, though it is raised by {reasons}.", reasons=reasons
            )
        return translate(
            "That is close to typical, though it is lowered by {reasons}.", reasons=reasons
        )
    if (
        explanation.is_above_cutoff is not None
        and explanation.is_above_cutoff != explanation.is_above_base_value
    ):
        return _format_reasons_against_decision(explanation, reasons)
    if (
        explanation.is_above_cutoff is None
        and explanation.decision.predicted_class != formatter.study.outcome
    ):
        return _format_reasons_for_other_class(explanation, reasons)
    if not _are_reasons_dominant(explanation, steps):
        return translate("Many small reasons add up, led by {reasons}.", reasons=reasons)
    if len(steps) == 1:
        return translate("The main reason is {reason}.", reason=reasons)
    return translate("The main reasons are {reasons}.", reasons=reasons)


def _format_reasons_against_decision(explanation: LocalExplanation, reasons: str) -> str:
    """Word `reasons` that explain the change from the base value but oppose the decision."""
    if explanation.is_above_base_value:
        return translate(
            "It stays below the cut-off but is higher than typical, mainly because of {reasons}.",
            reasons=reasons,
        )
    return translate(
        "It stays above the cut-off but is lower than typical, mainly because of {reasons}.",
        reasons=reasons,
    )


def _format_reasons_for_other_class(explanation: LocalExplanation, reasons: str) -> str:
    """Word `reasons` for the explained class's probability when another class is predicted."""
    if explanation.is_above_base_value:
        return translate(
            "That is higher than typical mainly because of {reasons}.", reasons=reasons
        )
    return translate("That is lower than typical mainly because of {reasons}.", reasons=reasons)


def _format_closing_sentence(
    formatter: StudyFormatter,
    explanation: LocalExplanation,
    named_steps: list[WaterfallStep],
    opposing_step: WaterfallStep | None,
    remainder: Decimal,
) -> str:
    is_complete = len(named_steps) == len(explanation.attribution_values)
    remainder_text = _format_remainder(formatter, explanation, remainder, show_unit=not named_steps)
    if opposing_step is None:
        if is_complete and len(named_steps) == 1 and _is_text_feature(formatter, named_steps[0]):
            return format_opposing_phrases(
                compute_column_token_attributions(
                    formatter.study, explanation, named_steps[0].feature
                )
            )
        if is_complete:
            return translate("Nothing pulls the other way, as the model reads no other column.")
        if not named_steps:
            return translate(
                "Nothing pulls it far either way, and {remainder}.", remainder=remainder_text
            )
        direction = 1 if explanation.is_above_base_value else -1
        if np.any(direction * explanation.attribution_values < 0):
            return translate(
                "Little pulls the other way, and {remainder}.", remainder=remainder_text
            )
        return translate("Nothing pulls the other way, and {remainder}.", remainder=remainder_text)
    opposing_reason = _format_reason(
        formatter, explanation, opposing_step, qualifier=None, is_first=len(named_steps) == 1
    )
    params = {"reason": opposing_reason, "remainder": remainder_text}
    if is_complete:
        return translate("The only pull the other way comes from {reason}.", **params)
    if _is_favorable(formatter, explanation, opposing_step):
        return translate("What helps most is {reason}, and {remainder}.", **params)
    return translate(
        "The strongest pull the other way comes from {reason}, and {remainder}.", **params
    )


def _format_remainder(
    formatter: StudyFormatter, explanation: LocalExplanation, remainder: Decimal, show_unit: bool
) -> str:
    if not remainder:
        return translate("the rest makes little difference")
    amount = formatter.format_delta(abs(remainder), explanation.unit).removeprefix("+")
    if show_unit:
        amount = append_unit(amount, formatter.get_delta_unit(explanation.unit))
    if remainder > 0:
        return translate("everything else adds {amount}", amount=amount)
    return translate("everything else takes off {amount}", amount=amount)


def _format_reason_list(
    formatter: StudyFormatter, explanation: LocalExplanation, steps: list[WaterfallStep]
) -> str:
    """Return one or two reasons, each with its value's percentile rank and its attribution."""
    first_step, *other_steps = steps
    qualifier = get_column_phrases(formatter, first_step.feature).format_percentile_rank(
        first_step.value
    )
    first_reason = _format_reason(formatter, explanation, first_step, qualifier, is_first=True)
    if not other_steps:
        return first_reason
    second_qualifier = get_column_phrases(formatter, other_steps[0].feature).format_percentile_rank(
        other_steps[0].value
    )
    if qualifier and second_qualifier == qualifier:
        second_qualifier = translate("also {position}", position=qualifier)
    second_reason = _format_reason(
        formatter, explanation, other_steps[0], second_qualifier, is_first=False
    )
    if qualifier or _is_text_feature(formatter, first_step):
        return translate("{first}, and {second}", first=first_reason, second=second_reason)
    return translate("{first} and {second}", first=first_reason, second=second_reason)


def _format_reason(
    formatter: StudyFormatter,
    explanation: LocalExplanation,
    step: WaterfallStep,
    qualifier: str | None,
    is_first: bool,
) -> str:
    phrase = get_column_phrases(formatter, step.feature).format_noun_phrase(step.value)
    attribution_text = _format_attribution(
        formatter, explanation, step.attribution.rounded, is_first
    )
    if _is_text_feature(formatter, step):
        qualifier = format_top_phrases(
            compute_column_token_attributions(formatter.study, explanation, step.feature)
        )
    if qualifier:
        return translate(
            "{phrase}, {qualifier} ({change})",
            phrase=phrase,
            qualifier=qualifier,
            change=attribution_text,
        )
    return translate("{phrase} ({change})", phrase=phrase, change=attribution_text)


def _is_text_feature(formatter: StudyFormatter, step: WaterfallStep) -> bool:
    return step.feature in formatter.study.model_data.text_features


def _format_attribution(
    formatter: StudyFormatter, explanation: LocalExplanation, attribution: Decimal, is_first: bool
) -> str:
    """Format `attribution`. The first in a narrative has the unit, and is marked if estimated."""
    text = formatter.format_delta(attribution, explanation.unit)
    if not is_first:
        return text
    text = append_unit(text, formatter.get_delta_unit(explanation.unit))
    if explanation.attributions.provenance.exact:
        return text
    return translate("an estimated {change}", change=text)


def _are_reasons_dominant(explanation: LocalExplanation, main_steps: list[WaterfallStep]) -> bool:
    supporting_values = explanation.attribution_values[
        (explanation.attribution_values > 0) == explanation.is_above_base_value
    ]
    return bool(
        sum(step.attribution.exact for step in main_steps) / supporting_values.sum()
        >= _MIN_DOMINANT_FRACTION
    )


def _is_favorable(
    formatter: StudyFormatter, explanation: LocalExplanation, step: WaterfallStep
) -> bool:
    rule = formatter.study.decision_rule
    higher_is_better = rule.is_higher_favorable or explanation.unit == "score"
    return rule.is_favorable_side_known and (step.attribution.rounded > 0) == higher_is_better
