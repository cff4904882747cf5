"""Text for rules: the labels of constraint kinds, each rule's content, and its cost."""

from typing import Any

from explainers.analysis.recourse.constraints import (
    COLUMN_LIST_KINDS,
    FLAG_KINDS,
    Constraint,
    list_constraints,
)
from explainers.analysis.recourse.counterfactuals import CounterfactualResult
from explainers.analysis.recourse.rule_costs import RuleCost
from explainers.analysis.recourse.text.counterfactuals import format_conditions, format_exact_value
from explainers.core.settings import Rule
from explainers.presentation import column_names, number_formats
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import join_sentences, join_with_commas, translate


def get_constraint_kind_labels() -> dict[str, str]:
    """Return the editor's label for each of `CONSTRAINT_KINDS`."""
    return {
        "frozen": translate("Frozen"),
        "only_up": translate("Only up"),
        "only_down": translate("Only down"),
        "between": translate("Between two values"),
        "max_change": translate("At most so much change"),
        "step": translate("In steps"),
        "allowed": translate("Allowed values"),
        "moves": translate("Allowed moves"),
        "effort": translate("Effort weight"),
        "relation": translate("Relation between columns"),
        "together": translate("Columns that move together"),
        "derived": translate("Derived column"),
        "within_data": translate("Stay within the data's range"),
        "known_values": translate("Keep to a column's few values"),
        "round_numbers": translate("Round numbers"),
        "sensible_directions": translate("Sensible directions"),
        "room_to_spare": translate("Room to spare"),
    }


def format_rule_name(formatter: StudyFormatter, rule: Rule) -> str:
    """Return the name of `rule`, or its content if it has none."""
    return (
        rule.name
        or join_sentences(format_rule_sentences(formatter, rule))
        or translate("Empty rule")
    )


def format_rule_sentences(formatter: StudyFormatter, rule: Rule) -> list[str]:
    """Return one sentence for each constraint of `rule`."""
    return [format_constraint(formatter, constraint) for constraint in list_constraints(rule)]


def format_constraint(formatter: StudyFormatter, constraint: Constraint) -> str:
    """Return `constraint` as a sentence."""
    if constraint.kind in FLAG_KINDS:
        return _format_flag(formatter, constraint.kind)
    if constraint.kind in COLUMN_LIST_KINDS:
        columns = column_names.join_with_and(
            [formatter.format_column_in_sentence(name) for name in constraint.value]
        )
        return {
            "frozen": translate("Never change {columns}.", columns=columns),
            "only_up": translate("Never lower {columns}.", columns=columns),
            "only_down": translate("Never raise {columns}.", columns=columns),
        }[constraint.kind]
    if constraint.kind == "relation":
        return translate("Keep {relation}.", relation=constraint.value)
    return _format_column_constraint(formatter, constraint)


def format_rule_cost(formatter: StudyFormatter, cost: RuleCost) -> tuple[str, str]:
    """Return two sentences: the rule's effect on the row, and the counterfactual without it."""
    changes = format_conditions(formatter, cost.counterfactual)
    if cost.rule is None:
        return (
            translate(
                "No single rule blocks this {row}, but together they do.", row=formatter.row_noun
            ),
            translate("With all of them off, it would be enough if {changes}.", changes=changes),
        )
    name = format_rule_name(formatter, cost.rule)
    alternative = translate("Without that rule, it would be enough if {changes}.", changes=changes)
    if cost.saving is None:
        return translate(
            "“{rule}” blocks this {row}.", rule=name, row=formatter.row_noun
        ), alternative
    saving = (
        number_formats.format_probability(cost.saving)
        if cost.saving < 0.99
        else translate("nearly all")
    )
    return translate(
        "Switching off “{rule}” saves {share} of the cost.", rule=name, share=saving
    ), alternative


def format_no_rule_costs(result: CounterfactualResult) -> str:
    """Explain why `compute_rule_costs` found no binding rule."""
    if result.plans:
        return translate("No cheaper plan was found with any one rule switched off.")
    return translate("Not the rules: no plan was found without them either. Allow more changes.")


def _format_flag(formatter: StudyFormatter, kind: str) -> str:
    return {
        "within_data": translate("No value goes beyond the lowest or the highest in the table."),
        "known_values": translate("A column with only a few values keeps to them."),
        "round_numbers": translate("New values are round numbers."),
        "sensible_directions": translate(
            "A column moves only the way that helps {rows} in general.",
            rows=formatter.plural_row_noun,
        ),
        "room_to_spare": translate("A plan still works if each step goes a quarter further."),
    }[kind]


def _format_column_constraint(formatter: StudyFormatter, constraint: Constraint) -> str:
    kind, (name, *other_keys), value = constraint
    column = formatter.format_column_in_sentence(name)

    def format_values(*values: Any) -> str:
        return join_with_commas(_format_rule_value(formatter, name, item) for item in values)

    match kind:
        case "between":
            return _format_range(
                column, *(bound if bound is None else format_values(bound) for bound in value)
            )
        case "max_change":
            amount = (
                translate("{share} of its value", share=value) if isinstance(value, str) else None
            )
            return translate(
                "Change {column} by at most {maximum}.",
                column=column,
                maximum=amount or format_values(value),
            )
        case "step":
            return translate(
                "Set {column} to a multiple of {step}.", column=column, step=format_values(value)
            )
        case "allowed":
            return translate(
                "Set {column} only to: {values}.", column=column, values=format_values(*value)
            )
        case "moves":
            params = {
                "column": column,
                "start": format_values(*other_keys),
                "ends": format_values(*value),
            }
            return translate("From {start}, {column} may move to: {ends}.", **params)
        case "effort":
            weight = number_formats.format_number(value)
            return translate(
                "A change in {column} counts {weight} times.", column=column, weight=weight
            )
        case "together":
            params = {
                "column": column,
                "dependent": formatter.format_column_in_sentence(other_keys[0]),
            }
            rate = number_formats.format_signed(value, digits=6)
            return translate(
                "Each 1 added to {column} moves {dependent} by {rate}.", rate=rate, **params
            )
    return translate("Work out {column} as {formula}.", column=column, formula=value)


def _format_range(column: str, low: str | None, high: str | None) -> str:
    if low and high:
        return translate(
            "Keep {column} between {low} and {high}.", column=column, low=low, high=high
        )
    if low:
        return translate("Keep {column} at {low} or more.", column=column, low=low)
    if high:
        return translate("Keep {column} at {high} or less.", column=column, high=high)
    return translate("Let {column} take any value.", column=column)


def _format_rule_value(formatter: StudyFormatter, column: str, value: Any) -> str:
    """Format `value`, also for a `column` that the table lacks."""
    return (
        format_exact_value(formatter, column, value)
        if column in formatter.study.table
        else str(value)
    )
