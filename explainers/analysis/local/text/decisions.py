"""Text for a row's decision: the headline, and the first sentence of the narrative."""

from explainers.analysis.local.explanation import LocalExplanation, RoundedValue
from explainers.core.settings import Label
from explainers.presentation import column_names, number_formats
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import translate

# A margin is narrow below this fraction of the sum of absolute attributions and, for a
# probability, of the cutoff's distance from 0 and from 1.
_NARROW_MARGIN_FRACTION = 0.05


def format_decision_headline(formatter: StudyFormatter, explanation: LocalExplanation) -> str:
    """Return the row name and its decision, such as "Applicant L-10001: declined"."""
    row_name = column_names.capitalize_first(formatter.format_row_name(explanation.row_index))
    return translate(
        "{row}: {decision}", row=row_name, decision=format_decision_phrase(formatter, explanation)
    )


def format_actual_outcome(formatter: StudyFormatter, explanation: LocalExplanation) -> str | None:
    """Return the row's true outcome, or None if it is unknown."""
    y_true = explanation.decision.y_true
    if y_true is None:
        return None
    if explanation.decision.is_correct is None:
        return translate(
            "Actual: {outcome}", outcome=formatter.format_prediction(float(y_true), "prediction")
        )
    if explanation.decision.is_correct:
        return translate("Actual: {outcome}, as predicted", outcome=formatter.format_class(y_true))
    return translate("Actual: {outcome}, not as predicted", outcome=formatter.format_class(y_true))


def format_output_value(
    formatter: StudyFormatter, explanation: LocalExplanation, value: RoundedValue
) -> str:
    """Format a `value` of `explanation`, qualified if it only rounds to 0%, 100% or the cutoff."""
    is_probability = explanation.attributions.scale == "probability"
    if is_probability and value.rounded in (0, 1) and 0 < value.exact < 1:
        return formatter.format_prediction(value.exact, explanation.unit)
    text = formatter.format_prediction(value.rounded, explanation.unit)
    rounds_to_cutoff = explanation.cutoff and float(value.rounded) == explanation.cutoff.exact
    if (
        value is explanation.prediction
        and rounds_to_cutoff
        and not _is_exactly_at_cutoff(formatter, explanation)
    ):
        if explanation.is_above_cutoff:
            return translate("just over {level}", level=text)
        return translate("just under {level}", level=text)
    return text


def format_decision_sentence(formatter: StudyFormatter, explanation: LocalExplanation) -> str:
    """Return a sentence with the decision, the prediction and the base value."""
    params = {
        "row": formatter.format_row_name(explanation.row_index),
        "quantity": formatter.get_output_label(explanation.unit),
        "level": format_output_value(formatter, explanation, explanation.prediction),
        "base_value": _format_base_value(formatter, explanation),
    }
    if (
        explanation.decision.predicted_class is not None
        and not formatter.study.model.has_predict_proba
    ):
        return translate(
            "The model classes {row} as {label} and gives no chances, so the {quantity} "
            "counts as {level}, against {base_value}.",
            label=_format_quoted_class(formatter, explanation.decision.predicted_class),
            **params,
        )
    if explanation.is_above_cutoff is not None:
        return _format_cutoff_decision(formatter, explanation, params)
    if explanation.decision.predicted_class is not None:
        return _format_class_decision(formatter, explanation, params)
    return translate("For {row}, the {quantity} is {level}, against {base_value}.", **params)


def format_decision_phrase(formatter: StudyFormatter, explanation: LocalExplanation) -> str:
    """Return the decision as a predicate, such as "declined" or "higher than typical"."""
    decision_label = _get_decision_label(formatter, explanation)
    if decision_label:
        return decision_label
    if explanation.decision.predicted_class is not None:
        return translate(
            "classed as {label}",
            label=_format_quoted_class(formatter, explanation.decision.predicted_class),
        )
    if explanation.is_above_cutoff is not None:
        return (
            translate("above the cut-off")
            if explanation.is_above_cutoff
            else translate("below the cut-off")
        )
    if explanation.is_near_base_value:
        return translate("close to typical")
    return (
        translate("higher than typical")
        if explanation.is_above_base_value
        else translate("lower than typical")
    )


def _format_cutoff_decision(
    formatter: StudyFormatter, explanation: LocalExplanation, params: dict[str, str]
) -> str:
    decision_label = _get_decision_label(formatter, explanation)
    side = _format_cutoff_side(formatter, explanation)
    if decision_label is None:
        return translate(
            "The model puts {row} {side}: the {quantity} is {level}, against {base_value}.",
            side=side,
            **params,
        )
    params = {
        **params,
        "row": column_names.capitalize_first(params["row"]),
        "decision": decision_label,
    }
    if explanation.cutoff is None or _is_near_cutoff(explanation):
        return translate(
            "{row} is {decision}, {side}: the {quantity} is {level}, against {base_value}.",
            side=side,
            **params,
        )
    return translate(
        "{row} is {decision}: the {quantity} is {level}, against {base_value} "
        "and a cut-off of {cutoff}.",
        cutoff=format_output_value(formatter, explanation, explanation.cutoff),
        **params,
    )


def _format_class_decision(
    formatter: StudyFormatter, explanation: LocalExplanation, params: dict[str, str]
) -> str:
    decision = explanation.decision
    assert decision.predicted_class is not None
    assert decision.predicted_class_probability is not None
    class_text = _format_quoted_class(formatter, decision.predicted_class)
    if decision.close_runner_up is not None:
        runner_up = _format_quoted_class(formatter, decision.close_runner_up)
        class_text = translate(
            "{label}, narrowly ahead of {runner_up}", label=class_text, runner_up=runner_up
        )
    elif decision.predicted_class != formatter.study.outcome:
        probability = number_formats.format_probability(decision.predicted_class_probability)
        class_text = translate("{label} ({probability})", label=class_text, probability=probability)
    return translate(
        "The model classes {row} as {label}: the {quantity} is {level}, against {base_value}.",
        label=class_text,
        **params,
    )


def _format_cutoff_side(formatter: StudyFormatter, explanation: LocalExplanation) -> str:
    """Return the row's side of the cutoff, without its value if both round to the same text."""
    is_above_cutoff = explanation.is_above_cutoff
    if explanation.cutoff is None:
        return translate("above the cut-off") if is_above_cutoff else translate("below the cut-off")
    if _is_exactly_at_cutoff(formatter, explanation):
        if is_above_cutoff:
            return translate("exactly at the cut-off, which counts as above it")
        return translate("exactly at the cut-off, which counts as below it")
    if explanation.is_at_cutoff:
        return (
            translate("a hair above the cut-off")
            if is_above_cutoff
            else translate("a hair below the cut-off")
        )
    cutoff = format_output_value(formatter, explanation, explanation.cutoff)
    if _is_near_cutoff(explanation):
        if is_above_cutoff:
            return translate("just above the cut-off of {cutoff}", cutoff=cutoff)
        return translate("just below the cut-off of {cutoff}", cutoff=cutoff)
    if is_above_cutoff:
        return translate("above the cut-off of {cutoff}", cutoff=cutoff)
    return translate("below the cut-off of {cutoff}", cutoff=cutoff)


def _is_exactly_at_cutoff(formatter: StudyFormatter, explanation: LocalExplanation) -> bool:
    return explanation.decision.prediction == formatter.study.cutoff


def _is_near_cutoff(explanation: LocalExplanation) -> bool:
    assert explanation.cutoff is not None
    cutoff = explanation.cutoff.exact
    max_distance = _NARROW_MARGIN_FRACTION * float(abs(explanation.attribution_values).sum())
    if explanation.attributions.scale == "probability":
        max_distance = min(
            max_distance, _NARROW_MARGIN_FRACTION * cutoff, _NARROW_MARGIN_FRACTION * (1 - cutoff)
        )
    return explanation.is_at_cutoff or abs(explanation.prediction.exact - cutoff) < max_distance


def _get_decision_label(formatter: StudyFormatter, explanation: LocalExplanation) -> str | None:
    wording = formatter.study.settings.wording
    is_above_cutoff = explanation.decision.is_above_cutoff
    if is_above_cutoff is None:
        return None
    return wording.above_cutoff if is_above_cutoff else wording.below_cutoff


def _format_base_value(formatter: StudyFormatter, explanation: LocalExplanation) -> str:
    params = {
        "level": format_output_value(formatter, explanation, explanation.base_value),
        "row": formatter.row_noun,
    }
    if explanation.attributions.provenance.background_size < len(formatter.study.background.table):
        return translate("about {level} for a typical {row}", **params)
    return translate("{level} for a typical {row}", **params)


def _format_quoted_class(formatter: StudyFormatter, label: Label) -> str:
    return translate("“{name}”", name=formatter.format_class(label))
