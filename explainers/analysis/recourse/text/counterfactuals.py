"""Text for counterfactuals: their goal, changes, resulting prediction and optimality."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from explainers.analysis.recourse.candidate_decoding import Counterfactual, FeatureChange
from explainers.analysis.recourse.counterfactuals import CounterfactualResult
from explainers.analysis.recourse.goals import Goal
from explainers.core.model_data import get_model_outputs
from explainers.presentation import column_names, number_formats
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import join_with_commas, translate, translate_plural

_DECIMAL_COUNTS = range(7)

_RARE_FRACTION = 0.01
_UNUSUAL_FRACTION = 0.1


def format_goal_status(formatter: StudyFormatter, row_index: int, goal: Goal) -> str:
    """Format a row's status: "Applicant L-10001: chance of default 31%, goal below 20%"."""
    study = formatter.study
    if goal.label is None:
        value = format_prediction_near_goal(formatter, goal, float(study.predictions[row_index]))
    else:
        value = number_formats.format_probability(
            get_model_outputs(study.model_data)[row_index, study.model.classes.index(goal.label)]
        )
    params = {
        "row": column_names.capitalize_first(formatter.format_row_name(row_index)),
        "quantity": _get_goal_output_label(formatter, goal),
        "prediction": value,
    }
    if goal.label is not None:
        return translate("{row}: {quantity} {prediction}, to become the predicted class", **params)
    low, high = (_format_bound(formatter, bound) for bound in (goal.at_least, goal.at_most))
    if low and high:
        return translate(
            "{row}: {quantity} {prediction}, goal {low} to {high}", low=low, high=high, **params
        )
    if low and goal.is_strict:
        return translate("{row}: {quantity} {prediction}, goal above {low}", low=low, **params)
    if goal.is_strict:
        return translate("{row}: {quantity} {prediction}, goal below {high}", high=high, **params)
    if low:
        return translate("{row}: {quantity} {prediction}, goal {low} or more", low=low, **params)
    return translate("{row}: {quantity} {prediction}, goal {high} or less", high=high, **params)


def format_goal(formatter: StudyFormatter, goal: Goal) -> str:
    """Format `goal` as a noun phrase, such as "the chance of churn below 50%"."""
    if decision := get_goal_decision_label(formatter, goal):
        return translate("the decision “{decision}”", decision=decision)
    low, high = (_format_bound(formatter, bound) for bound in (goal.at_least, goal.at_most))
    params = {"quantity": formatter.get_output_label("prediction"), "low": low, "high": high}
    if low and high:
        return translate("the {quantity} between {low} and {high}", **params)
    if goal.is_strict:
        if low:
            return translate("the {quantity} above {low}", **params)
        return translate("the {quantity} below {high}", **params)
    if low:
        return translate("the {quantity} at {low} or more", **params)
    return translate("the {quantity} at {high} or less", **params)


def get_goal_decision_label(formatter: StudyFormatter, goal: Goal) -> str | None:
    """Return the name of the class or decision that meeting `goal` implies, if it has one."""
    if goal.label is not None:
        return formatter.format_class(goal.label)
    if (decision := goal.get_decision(formatter.study)) is None:
        return None
    wording = formatter.study.settings.wording
    is_above = decision == formatter.study.decision_rule.outcome_decision
    return wording.above_cutoff if is_above else wording.below_cutoff


def _get_goal_output_label(formatter: StudyFormatter, goal: Goal) -> str:
    """Return the name of the output that `goal` constrains, without an article."""
    if goal.label is None:
        return formatter.get_output_label("prediction")
    return translate("chance of “{name}”", name=formatter.format_class(goal.label))


def format_counterfactual_prediction(
    formatter: StudyFormatter, goal: Goal, counterfactual: Counterfactual
) -> str:
    """Format the new prediction, with enough digits to distinguish it from the goal's bounds."""
    if goal.label is not None:
        return number_formats.format_probability(
            counterfactual.probabilities[formatter.study.model.classes.index(goal.label)]
        )
    return format_prediction_near_goal(formatter, goal, counterfactual.prediction)


def format_prediction_near_goal(formatter: StudyFormatter, goal: Goal, prediction: float) -> str:
    """Format `prediction` so that it looks like a bound of `goal` only if it equals one."""
    bounds = [bound for bound in (goal.at_least, goal.at_most) if bound not in (None, prediction)]
    bound_texts = {
        formatter.format_prediction(bound, "prediction") for bound in bounds if bound is not None
    }
    text = formatter.format_prediction(prediction, "prediction")
    if text not in bound_texts:
        return text
    bound_texts |= {_format_bound(formatter, bound) or "" for bound in bounds}
    roundings = (round(Decimal(prediction), decimals).normalize() for decimals in _DECIMAL_COUNTS)
    min_digits = sum(map(str.isdigit, text)) + 1
    texts = [formatter.format_prediction(value, "prediction") for value in roundings]
    texts = [variant for variant in texts if sum(map(str.isdigit, variant)) >= min_digits] or [text]
    return next((text for text in texts if text not in bound_texts), texts[-1])


def _format_bound(formatter: StudyFormatter, bound: float | None) -> str | None:
    if bound is None:
        return None
    is_short = float(f"{bound:.5g}") == bound
    return formatter.format_prediction(Decimal(f"{bound:.5g}") if is_short else bound, "prediction")


def format_instructions(formatter: StudyFormatter, counterfactual: Counterfactual) -> list[str]:
    """Format each change as an imperative: "Lower card use from 94% to 60%".

    Glossary actions are advice, so they are omitted if the prediction moves unfavorably.
    """
    is_advice = (
        counterfactual.prediction_delta > 0
    ) == formatter.study.decision_rule.is_higher_favorable
    return [_format_instruction(formatter, step, is_advice) for step in counterfactual.steps]


def format_conditions(formatter: StudyFormatter, counterfactual: Counterfactual) -> str:
    """Format all changes as a condition: "card use fell from 94% to 60% and …"."""
    return _join_changes(
        [format_change_condition(formatter, step) for step in counterfactual.steps]
    )


def _join_changes(changes: list[str]) -> str:
    *first, last = changes
    return (
        translate("{changes} and {change}", changes=join_with_commas(first), change=last)
        if first
        else last
    )


def format_plausibility(formatter: StudyFormatter, plausibility: float) -> str:
    """Describe the result of `compute_plausibility` in one phrase."""
    if plausibility < _RARE_FRACTION:
        return translate("Hardly any {rows} look like the result", rows=formatter.plural_row_noun)
    if plausibility < _UNUSUAL_FRACTION:
        return translate("Few {rows} look like the result", rows=formatter.plural_row_noun)
    return translate("The result looks like other {rows}", rows=formatter.plural_row_noun)


def format_cost_help(formatter: StudyFormatter, plausibility: float) -> str:
    """Explain the cost, and state the `plausibility` as a percentage."""
    return translate(
        "The cost adds up how far each step goes, in standard deviations, times the effort that "
        "the rules give it. About {share} of {rows} are more unusual than this one would be.",
        share=number_formats.format_probability(plausibility),
        rows=formatter.plural_row_noun,
    )


def format_dependent_changes(
    formatter: StudyFormatter, counterfactual: Counterfactual
) -> str | None:
    """Format the changes to dependent columns, or return None if there are none."""
    changes = [
        translate("{column} from {before} to {after}", **_format_change_params(formatter, step))
        for step in counterfactual.follows
    ]
    return (
        translate("This also takes {changes}.", changes=_join_changes(changes)) if changes else None
    )


def format_valid_range(formatter: StudyFormatter, step: FeatureChange) -> str | None:
    """Format `step.farthest_valid_value`, or return None if there is none."""
    if step.farthest_valid_value is None:
        return None
    last = formatter.format_value(
        step.column, _to_decimal(formatter, step.column, step.farthest_valid_value)
    )
    if step.farthest_valid_value > step.after:
        return translate("(works up to {last})", last=last)
    return translate("(works down to {last})", last=last)


def format_counterfactual_summary(formatter: StudyFormatter, result: CounterfactualResult) -> str:
    """Return one sentence with the best counterfactual, or the reason that there is none."""
    goal_text = format_goal(formatter, result.goal)
    if result.already_met:
        return translate(
            "This {row} already meets the goal: {goal}.", row=formatter.row_noun, goal=goal_text
        )
    if not result.plans:
        return _format_no_counterfactual(result, goal_text)
    counterfactual = result.plans[0]
    params = {
        "changes": format_conditions(formatter, counterfactual),
        "quantity": _get_goal_output_label(formatter, result.goal),
        "prediction": format_counterfactual_prediction(formatter, result.goal, counterfactual),
    }
    if decision := get_goal_decision_label(formatter, result.goal):
        return translate(
            "The model would say “{decision}” if {changes}: the {quantity} would be {prediction}.",
            decision=decision,
            **params,
        )
    return translate("The model would put the {quantity} at {prediction} if {changes}.", **params)


def format_optimality_label(result: CounterfactualResult) -> str:
    """Return a label that says whether the result is proven or only the best found."""
    if result.already_met:
        return translate("Goal already met")
    if result.plans:
        return translate("Proven cheapest") if result.proven else translate("Best found")
    if not result.proven:
        return translate("None found")
    return translate_plural(
        "Proven impossible with {count} change",
        "Proven impossible within {count} changes",
        result.max_changes,
    )


def _format_no_counterfactual(result: CounterfactualResult, goal_text: str) -> str:
    if result.proven:
        return translate_plural(
            "No single allowed change ends with {goal}.",
            "No allowed plan of up to {count} changes ends with {goal}.",
            result.max_changes,
            goal=goal_text,
        )
    return translate_plural(
        "No single allowed change was found that ends with {goal}.",
        "No allowed plan of up to {count} changes was found that ends with {goal}.",
        result.max_changes,
        goal=goal_text,
    )


def _format_instruction(formatter: StudyFormatter, step: FeatureChange, is_advice: bool) -> str:
    params = _format_change_params(formatter, step)
    match _get_change_kind(formatter, step):
        case "filled":
            return translate("Fill in the missing {column} with {after}", **params)
        case "up":
            text = translate("Raise {column} from {before} to {after}", **params)
        case "down":
            text = translate("Lower {column} from {before} to {after}", **params)
        case _:
            text = translate("Change {column} from {before} to {after}", **params)
    action = formatter.get_glossary_entry(step.column).action
    return translate("{step}: {action}", step=text, action=action) if action and is_advice else text


def format_change_condition(formatter: StudyFormatter, step: FeatureChange) -> str:
    """Format one change as a condition: "card use fell from 94% to 60%"."""
    params = _format_change_params(formatter, step)
    match _get_change_kind(formatter, step):
        case "filled":
            return translate("the missing {column} became {after}", **params)
        case "up":
            return translate("{column} rose from {before} to {after}", **params)
        case "down":
            return translate("{column} fell from {before} to {after}", **params)
    return translate("{column} changed from {before} to {after}", **params)


def _get_change_kind(formatter: StudyFormatter, step: FeatureChange) -> str:
    if pd.isna(step.before):
        return "filled"
    if not formatter.is_ordered(step.column) or formatter.get_glossary_entry(step.column).values:
        return "other"
    return "up" if step.after > step.before else "down"


def _format_change_params(formatter: StudyFormatter, step: FeatureChange) -> dict[str, str]:
    column, before = step.column, step.before
    after = step.after if step.rounded_after is None else step.rounded_after
    if _get_change_kind(formatter, step) in ("up", "down"):
        if _is_rounding_misleading(formatter, column, before, after):
            before = _to_decimal(formatter, column, before)
        before, after = formatter.format_range_bounds(
            column, before, _to_decimal(formatter, column, after)
        )
    else:
        before, after = (format_exact_value(formatter, column, value) for value in (before, after))
    return {"column": formatter.format_column_in_sentence(column), "before": before, "after": after}


def _is_rounding_misleading(
    formatter: StudyFormatter, column: str, before: float, after: float
) -> bool:
    """Return whether rounding `before` for display would make it read the same as `after`."""
    return formatter.format_value(column, before) == formatter.format_value(column, after)


def _to_decimal(formatter: StudyFormatter, column: str, value: Any) -> Any:
    """Return a number as the shortest `Decimal` that identifies it, so that it is not rounded."""
    if type(value) not in (int, float) or pd.isna(value) or not formatter.is_ordered(column):
        return value
    is_float32 = (
        formatter.study.table[column].dtype == np.float32 and float(np.float32(value)) == value
    )
    return Decimal(str(np.float32(value) if is_float32 else value)).normalize()


def format_exact_value(formatter: StudyFormatter, column: str, value: Any) -> str:
    """Format `value` for a sentence: a quantity with all its digits, a category in quotes."""
    text = formatter.format_value(column, _to_decimal(formatter, column, value))
    is_quantity = formatter.is_ordered(column) and not formatter.get_glossary_entry(column).values
    if pd.isna(value) or is_quantity or column_names.is_numeral(text):
        return text
    return translate("“{name}”", name=text)
