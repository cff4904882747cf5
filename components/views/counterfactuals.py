"""The counterfactual panel: goal controls, a card for each counterfactual, and rule costs."""

from typing import Literal

import streamlit as st

from components.state.store import Workspace
from components.views.what_if import load_counterfactual_edits
from components.widgets.binding import get_localized_key
from components.widgets.display_units import from_display_unit
from components.widgets.error_boundary import show_progress
from components.widgets.markdown import escape_markdown
from components.widgets.option_labels import get_class_labels
from components.widgets.scrolling import request_scroll
from explainers.analysis.recourse.candidate_decoding import Counterfactual
from explainers.analysis.recourse.counterfactuals import MAX_CHANGE_COUNT, CounterfactualResult
from explainers.analysis.recourse.goals import Goal, get_default_goal
from explainers.analysis.recourse.plausibility import compute_plausibility
from explainers.analysis.recourse.rule_costs import compute_rule_costs
from explainers.analysis.recourse.text.counterfactuals import (
    format_cost_help,
    format_counterfactual_prediction,
    format_counterfactual_summary,
    format_dependent_changes,
    format_goal_status,
    format_instructions,
    format_optimality_label,
    format_plausibility,
    format_valid_range,
)
from explainers.analysis.recourse.text.rules import format_no_rule_costs, format_rule_cost
from explainers.core.study import Study
from explainers.presentation.column_names import join_with_and
from explainers.presentation.formatter import StudyFormatter
from explainers.presentation.number_formats import format_number
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate, translate_plural

WHAT_IF_ANCHOR = "what-if"


def render_goal_picker(workspace: Workspace, row_index: int) -> Goal | None:
    """Render the goal controls. Return the selected goal, or None for the row's default goal."""
    study = workspace.study
    formatter = StudyFormatter(study)
    key = f"{workspace.token}_{study.outcome_index}"
    labels = _get_goal_kind_labels(study)
    kind = st.selectbox(
        translate("Goal"),
        list(labels),
        format_func=labels.__getitem__,
        key=get_localized_key(f"goal_{key}"),
        label_visibility="collapsed",
        width=220,
        persist_state="session",
    )
    if kind == "default":
        return None
    if kind == "class":
        return Goal(label=study.model.classes[_render_class_picker(formatter, key)])
    default_bound = _get_default_bound(study, row_index)
    low = high = None
    if kind != "at_most":
        width = abs(default_bound) / 10 if kind == "between" else 0
        low_key = f"low_{kind}_{key}"
        low = _render_bound_input(formatter, translate("From"), default_bound - width, low_key)
    if kind != "at_least":
        high = _render_bound_input(formatter, translate("To"), default_bound, f"high_{kind}_{key}")
    if low is not None and high is not None and low > high:
        raise InputError(translate("Put the lower end of the goal's range first."))
    return Goal(at_least=low, at_most=high)


def render_max_changes_picker() -> int:
    """Render the control, and return the maximum number of features that may be changed."""
    labels = {
        count: translate_plural("Up to {count} change", "Up to {count} changes", count)
        for count in range(1, MAX_CHANGE_COUNT + 1)
    }
    return st.selectbox(
        translate("Most changes"),
        list(labels),
        index=2,
        format_func=labels.__getitem__,
        key=get_localized_key("max_changes"),
        label_visibility="collapsed",
        width=170,
        persist_state="session",
    )


def render_counterfactuals(
    formatter: StudyFormatter, row_index: int, result: CounterfactualResult
) -> None:
    """Render the row's status, the optimality badge, and a card for each counterfactual."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        status = format_goal_status(formatter, row_index, result.goal)
        st.subheader(escape_markdown(status), anchor=False, width="content")
        render_optimality_badge(result)
    if result.absent_columns:
        caption = translate(
            "Not in this table: {columns}. A column that a rule links to one of these stays as "
            "it is.",
            columns=join_with_and(list(result.absent_columns)),
        )
        st.caption(escape_markdown(caption))
    for number, counterfactual in enumerate(result.plans, 1):
        title = translate("Plan {number}", number=number)
        _render_counterfactual_card(
            formatter, row_index, result.goal, counterfactual, title, f"plan_{number}"
        )
    if not result.plans:
        st.markdown(escape_markdown(format_counterfactual_summary(formatter, result)))
    if result.closest:
        title = translate("Closest found")
        _render_counterfactual_card(
            formatter, row_index, result.goal, result.closest, title, "plan_closest"
        )


def render_optimality_badge(result: CounterfactualResult) -> None:
    """Render the badge that says whether the search proved its result optimal."""
    color: Literal["blue", "gray"] = "blue" if result.proven else "gray"
    st.badge(escape_markdown(format_optimality_label(result)), color=color)


def render_rule_costs(
    formatter: StudyFormatter, row_index: int, result: CounterfactualResult
) -> None:
    """Render the rules that block the goal, or that raise the cost of the best counterfactual."""
    if result.already_met:
        return
    if result.plans:
        st.subheader(translate("What the rules cost"), anchor=False)
    else:
        st.subheader(translate("What stands in the way"), anchor=False)
    with show_progress(translate("Trying without each rule")):
        rule_costs = compute_rule_costs(formatter.study, row_index, result)
    for rule_cost in rule_costs:
        headline, alternative = format_rule_cost(formatter, rule_cost)
        st.markdown(f"**{escape_markdown(headline)}** {escape_markdown(alternative)}")
    if not rule_costs:
        st.markdown(escape_markdown(format_no_rule_costs(result)))
    elif result.plans:
        st.caption(
            translate("From a shorter search without each rule, so the savings could be larger.")
        )


def _get_goal_kind_labels(study: Study) -> dict[str, str]:
    if study.cutoff is not None:
        labels = {"default": translate("Goal: cross the cut-off")}
    elif study.model.classes:
        labels = {"default": translate("Goal: the runner-up class")}
    else:
        labels = {"default": translate("Goal: the typical value")}
    if not study.model.classes:
        labels["at_most"] = translate("Goal: a value of at most")
        labels["at_least"] = translate("Goal: a value of at least")
        labels["between"] = translate("Goal: a value between")
        return labels
    labels["class"] = translate("Goal: a class")
    if study.model.has_predict_proba:
        labels["at_most"] = translate("Goal: a chance of at most")
        labels["at_least"] = translate("Goal: a chance of at least")
        labels["between"] = translate("Goal: a chance between")
    return labels


def _render_class_picker(formatter: StudyFormatter, key: str) -> int:
    labels = get_class_labels(formatter)
    return st.selectbox(
        translate("Class"),
        range(len(labels)),
        format_func=labels.__getitem__,
        key=get_localized_key(f"goal_class_{key}"),
        label_visibility="collapsed",
        width=200,
        persist_state="session",
    )


def _get_default_bound(study: Study, row_index: int) -> float:
    """Return the bound of the row's default goal, or 0.5 if that goal is a class."""
    goal = get_default_goal(study, row_index)
    return next((bound for bound in (goal.at_least, goal.at_most) if bound is not None), 0.5)


def _render_bound_input(formatter: StudyFormatter, label: str, default: float, key: str) -> float:
    factor = formatter.get_display_factor("prediction")
    is_probability = bool(formatter.study.model.classes)
    displayed_bound = st.number_input(
        escape_markdown(label),
        min_value=0.0 if is_probability else None,
        max_value=100.0 if is_probability else None,
        value=float(f"{default * factor:.3g}"),
        step=1.0,
        format="%.12g",
        key=f"goal_{key}",
        label_visibility="collapsed",
        icon=":material/percent:" if factor == 100 else None,
        width=105,
        persist_state="session",
    )
    return from_display_unit(displayed_bound, factor)


def _render_counterfactual_card(
    formatter: StudyFormatter,
    row_index: int,
    goal: Goal,
    counterfactual: Counterfactual,
    title: str,
    key: str,
) -> None:
    def load_into_what_if() -> None:
        load_counterfactual_edits(row_index, counterfactual)
        request_scroll(WHAT_IF_ANCHOR)

    with st.container(key=key, border=True, horizontal=True, gap="small"):
        with st.container(gap=None):
            cost = translate("Cost {cost}", cost=format_number(counterfactual.cost, digits=2))
            plausibility = compute_plausibility(formatter.study, row_index, counterfactual)
            details = _format_muted_notes(cost, format_plausibility(formatter, plausibility))
            help_text = escape_markdown(format_cost_help(formatter, plausibility))
            st.markdown(f"**{escape_markdown(title)}** &ensp; {details}", help=help_text)
            st.markdown(_format_step_list(formatter, counterfactual))
            if dependent_changes := format_dependent_changes(formatter, counterfactual):
                st.caption(escape_markdown(dependent_changes))
        with st.container(width=80, gap=None, horizontal_alignment="center"):
            prediction = format_counterfactual_prediction(formatter, goal, counterfactual)
            st.header(escape_markdown(prediction), anchor=False, text_alignment="center")
            st.button(translate("Try it"), key=f"try_{key}", on_click=load_into_what_if)


def _format_step_list(formatter: StudyFormatter, counterfactual: Counterfactual) -> str:
    instructions = format_instructions(formatter, counterfactual)
    lines = []
    for step, instruction in zip(counterfactual.steps, instructions, strict=True):
        valid_range = _format_muted_notes(format_valid_range(formatter, step))
        lines.append(f"- {escape_markdown(instruction)} {valid_range}")
    return "\n".join(lines)


def _format_muted_notes(*notes: str | None) -> str:
    """Return the non-empty `notes` as small gray Markdown."""
    text = " · ".join(escape_markdown(note) for note in notes if note)
    return f":small[:gray[{text}]]" if text else ""
