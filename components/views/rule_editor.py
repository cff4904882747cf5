"""The editor and the toggles for counterfactual rules. Every edit is saved immediately."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import streamlit as st

from components.state.settings_edits import update_settings
from components.state.store import Workspace
from components.state.workspace import get_visible_study
from components.widgets.binding import bind_widget, get_localized_key
from components.widgets.display_units import format_input_label, from_display_unit, to_display_unit
from components.widgets.error_boundary import error_boundary
from components.widgets.markdown import escape_markdown, escape_markdown_lines
from components.widgets.option_labels import make_labels_unique
from explainers.analysis.recourse.constraints import (
    COLUMN_LIST_KINDS,
    CONSTRAINT_KINDS,
    FLAG_KINDS,
    Constraint,
    add_constraint,
    build_constraint_set,
    list_constraints,
    remove_constraint,
)
from explainers.analysis.recourse.feature_encoding import get_column_encoding
from explainers.analysis.recourse.suggested_rules import get_effective_rules
from explainers.analysis.recourse.text.rules import (
    format_constraint,
    format_rule_name,
    format_rule_sentences,
    get_constraint_kind_labels,
)
from explainers.core.filters import MAX_FILTER_VALUES
from explainers.core.settings import Rule
from explainers.presentation.formatter import StudyFormatter
from explainers.utils.i18n import join_with_commas, translate

_KINDS_FOR_ANY_COLUMN = ("frozen", "allowed", "moves", "effort")  # others need ordered values

_DIALOG_OPEN_KEY = "is_rule_dialog_open"
_SELECTED_RULE_KEY = "selected_rule_index"
_EDITED_CONSTRAINT_KEY = "edited_constraint"


def render_rule_toggles(workspace: Workspace) -> None:
    """Render a toggle for each rule. Call it before a search, which fails if the rules conflict."""
    study = workspace.study
    formatter = StudyFormatter(study)
    with st.container(key="rules", gap="xxsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            is_suggested = study.settings.rules is None
            title = translate("Suggested rules") if is_suggested else translate("Rules")
            st.subheader(title, anchor=False)
            st.button(translate("Edit"), key="edit_rules", on_click=_set_dialog_open, args=[True])
        for rule_index, rule in enumerate(get_effective_rules(study)):
            label = escape_markdown(format_rule_name(formatter, rule))
            help_text = escape_markdown_lines(format_rule_sentences(formatter, rule))
            _render_rule_toggle(workspace, rule_index, "rule", label, help_text)
    if st.session_state.get(_DIALOG_OPEN_KEY):
        dialog = st.dialog(
            translate("Rules"), width="large", on_dismiss=lambda: _set_dialog_open(False)
        )
        dialog(_render_dialog_content)(workspace)


def render_rule_editor(workspace: Workspace) -> None:
    """Render the list of rules, and the constraints of the selected rule."""
    rules = get_effective_rules(workspace.study)
    list_panel, details_panel = st.columns([1, 2.2], gap="medium")
    with list_panel:
        rule_index = _render_rule_list(workspace, rules)
    with details_panel, st.container(key="rule_editor", gap="xsmall"):
        with error_boundary():
            build_constraint_set(workspace.study, rules)  # raises if the rules conflict
        if rule_index is None:
            st.info(translate("There are no rules, so a plan may change anything."))
        else:
            _render_rule_header(workspace, rule_index, rules)
            _render_constraints(workspace, rule_index, rules[rule_index])


def render_constraint_inputs(
    formatter: StudyFormatter, original: Constraint | None, key: str
) -> Constraint | None:
    """Render the inputs, prefilled from `original`. Return the constraint once it is complete."""
    kind = st.selectbox(
        translate("Kind of limit"),
        CONSTRAINT_KINDS,
        index=CONSTRAINT_KINDS.index(original.kind) if original else 0,
        format_func=get_constraint_kind_labels().__getitem__,
        key=get_localized_key(f"{key}_kind"),
    )
    if kind in FLAG_KINDS:
        return Constraint(kind, (), True)
    initial = original if original and original.kind == kind else Constraint(kind, (), None)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        keys, value = _ConstraintForm(formatter, initial, f"{key}_{kind}").render_inputs()
    is_complete = None not in keys and value not in (None, "", (), (None, None))
    return Constraint(kind, keys, value) if is_complete else None


def _set_dialog_open(is_open: bool) -> None:
    st.session_state[_DIALOG_OPEN_KEY] = is_open


def _render_dialog_content(workspace: Workspace) -> None:
    with error_boundary():
        render_rule_editor(workspace)


def _render_rule_toggle(
    workspace: Workspace, rule_index: int, key: str, label: str, help_text: str | None = None
) -> None:
    """Render the toggle that enables a rule. `key` distinguishes instances on one page."""

    def set_enabled(enabled: bool) -> None:
        _update_rule(workspace, rule_index, enabled=enabled)

    rule = get_effective_rules(workspace.study)[rule_index]
    binding = bind_widget(workspace, f"{key}_{rule_index}", rule.enabled, set_enabled)
    st.toggle(label, help=help_text, **binding)


def _render_rule_list(workspace: Workspace, rules: tuple[Rule, ...]) -> int | None:
    """Return the index of the selected rule, or None if `rules` is empty."""
    with st.container(horizontal=True, gap="xsmall"):
        if st.button(translate("New rule"), key="new_rule", icon=":material/add:"):
            _select_rule(len(rules))
            new_rule = Rule(name=translate("Rule {number}", number=len(rules) + 1))
            _save_rules(workspace, [*rules, new_rule])
        if not rules and st.button(translate("Suggest rules"), key="suggest_rules"):
            _save_rules(workspace, None)
    if not rules:
        return None
    formatter = StudyFormatter(get_visible_study(workspace))
    selected_index: int = min(st.session_state.get(_SELECTED_RULE_KEY, 0), len(rules) - 1)
    with st.container(key="rule_list", gap=None):
        for rule_index, rule in enumerate(rules):
            st.button(
                escape_markdown(format_rule_name(formatter, rule)),
                key=f"open_rule_{rule_index}",
                type="primary" if rule_index == selected_index else "tertiary",
                width="stretch",
                on_click=_select_rule,
                args=[rule_index],
            )
    return selected_index


def _select_rule(rule_index: int) -> None:
    st.session_state[_SELECTED_RULE_KEY] = rule_index


def _render_rule_header(workspace: Workspace, rule_index: int, rules: tuple[Rule, ...]) -> None:
    def set_name(name: str) -> None:
        _update_rule(workspace, rule_index, name=name.strip() or None)

    rule_name = rules[rule_index].name or ""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        binding = bind_widget(workspace, f"rule_name_{rule_index}", rule_name, set_name)
        st.text_input(translate("Name"), max_chars=80, **binding)
        _render_rule_toggle(workspace, rule_index, "rule_enabled", translate("On"))
        if st.button(translate("Remove rule"), key="remove_rule", icon=":material/delete:"):
            _save_rules(workspace, rules[:rule_index] + rules[rule_index + 1 :])


def _render_constraints(workspace: Workspace, rule_index: int, rule: Rule) -> None:
    """Render each constraint of `rule`, then the form for the edited one or for a new one."""
    formatter = StudyFormatter(get_visible_study(workspace))
    constraints = list_constraints(rule)
    for index, constraint in enumerate(constraints):
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            st.markdown(escape_markdown(format_constraint(formatter, constraint)), width="stretch")
            if st.button(translate("Change"), key=f"edit_constraint_{index}", type="tertiary"):
                st.session_state[_EDITED_CONSTRAINT_KEY] = (rule_index, constraint)
            if st.button(translate("Remove"), key=f"remove_constraint_{index}", type="tertiary"):
                _save_rule(workspace, rule_index, remove_constraint(rule, constraint))
    edited = st.session_state.get(_EDITED_CONSTRAINT_KEY)
    original = next((item for item in constraints if (rule_index, item) == edited), None)
    with st.container(border=True, gap="xsmall"):
        _render_constraint_form(workspace, rule_index, rule, original)


def _render_constraint_form(
    workspace: Workspace, rule_index: int, rule: Rule, original: Constraint | None
) -> None:
    # The key depends on the rule's constraints, so that saving clears the form.
    form_hash = hash((workspace.token, rule_index, repr(list_constraints(rule)), repr(original)))
    formatter = StudyFormatter(get_visible_study(workspace))
    constraint = render_constraint_inputs(formatter, original, f"constraint_{abs(form_hash)}")
    label = translate("Save the limit") if original else translate("Add the limit")
    is_clicked = st.button(
        label, key="save_constraint", type="primary", disabled=constraint is None
    )
    if is_clicked and constraint:
        with error_boundary():
            new_rule = add_constraint(workspace.study, rule, constraint, replacing=original)
            st.session_state[_EDITED_CONSTRAINT_KEY] = None
            _save_rule(workspace, rule_index, new_rule)


def _update_rule(workspace: Workspace, rule_index: int, **changes: object) -> None:
    """Apply `changes` to one rule. An index that another tab has since removed is ignored."""
    rules = [dict(rule) for rule in get_effective_rules(workspace.study)]
    if rule_index < len(rules):
        rules[rule_index] |= changes
    update_settings(workspace, rules=rules)


def _save_rule(workspace: Workspace, rule_index: int, rule: Rule) -> NoReturn:
    _update_rule(workspace, rule_index, **dict(rule))
    st.rerun()


def _save_rules(workspace: Workspace, rules: Sequence[Rule] | None) -> NoReturn:
    update_settings(workspace, rules=rules)
    st.rerun()


@dataclass(frozen=True)
class _ConstraintForm:
    """The inputs for a constraint of the kind `initial.kind`, prefilled from `initial`."""

    formatter: StudyFormatter
    initial: Constraint
    key: str

    def render_inputs(self) -> tuple[tuple[Any, ...], Any]:
        """Return the entered `Constraint.keys` and `Constraint.value`."""
        kind = self.initial.kind
        if kind == "relation":
            example = "years_employed <= age - 16"
            return (), self._render_formula_input(translate("What must hold"), example)
        column_labels = self._get_column_labels()
        if kind in COLUMN_LIST_KINDS:
            return (), self._render_multiselect(translate("Columns"), column_labels, "columns")
        column = self._render_key_picker(translate("Column"), column_labels, 0, "column")
        if column is None:
            return (None,), None
        if kind == "moves":
            value_labels = self._get_value_labels(column)
            source = self._render_key_picker(translate("From"), value_labels, 1, f"from_{column}")
            targets = self._render_multiselect(translate("To"), value_labels, column)
            return (column, source), targets
        if kind == "together":
            label = translate("Moves with it")
            dependent = self._render_key_picker(label, column_labels, 1, "dependent")
            label = translate("By this much for each 1")
            ratio = self._render_number_input(label, self.initial.value or 1)
            return (column, dependent), ratio
        return (column,), self._render_value_inputs(column)

    def _render_value_inputs(self, column: str) -> Any:
        value = self.initial.value
        match self.initial.kind:
            case "between":
                low, high = value or (None, None)
                return (
                    self._render_quantity_input(translate("Lowest"), column, low, "low"),
                    self._render_quantity_input(translate("Highest"), column, high, "high"),
                )
            case "max_change":
                return self._render_max_change_inputs(column)
            case "step":
                return self._render_quantity_input(translate("Multiples of"), column, value, "step")
            case "allowed":
                value_labels = self._get_value_labels(column)
                return self._render_multiselect(translate("Values"), value_labels, column)
            case "effort":
                return self._render_number_input(translate("Weight (1 is usual)"), value or 2)
        return self._render_formula_input(translate("Formula"), "debt / income")

    def _render_max_change_inputs(self, column: str) -> float | str | None:
        """Return an absolute limit as a number, or a relative limit as a string such as "20%"."""
        value = self.initial.value
        was_relative = isinstance(value, str)
        label = translate("As a share of its value")
        if not st.toggle(label, was_relative, key=f"{self.key}_relative"):
            default = None if was_relative else value
            return self._render_quantity_input(translate("At most"), column, default, "max")
        default = float(value.rstrip("% ")) if was_relative else None
        percent = self._render_number_input(translate("At most (%)"), default)
        return None if percent is None else f"{percent:.12g}%"

    def _get_column_labels(self) -> dict[Any, str]:
        """Return the eligible columns, features first. Linked and derived ones may be any."""
        study = self.formatter.study
        columns = list(study.features)
        if self.initial.kind in ("together", "derived"):
            columns.extend(study.table.columns)
        allows_categorical = self.initial.kind in _KINDS_FOR_ANY_COLUMN
        encodings = (get_column_encoding(study, column) for column in dict.fromkeys(columns))
        return {
            encoding.name: self.formatter.get_column_label(encoding.name)
            for encoding in encodings
            if encoding and (allows_categorical or not encoding.is_categorical)
        }

    def _get_value_labels(self, column: str) -> dict[Any, str]:
        study = self.formatter.study
        if self.formatter.is_hidden(column) or column not in study.table:
            return {}
        encoding = get_column_encoding(study, column)
        if encoding is None:
            return {}
        values = map(encoding.decode_value, encoding.observed_values[:MAX_FILTER_VALUES])
        return {value: self.formatter.format_value(column, value) for value in values}

    def _render_key_picker(
        self, label: str, labels: dict[Any, str], key_index: int, name: str
    ) -> Any:
        """Return the selected value of `Constraint.keys[key_index]`, or None."""
        defaults = self.initial.keys[key_index : key_index + 1]
        options, option_labels = _build_options(labels, defaults)
        selected_index = st.selectbox(
            label,
            range(len(options)),
            index=options.index(defaults[0]) if defaults else None,
            format_func=option_labels.__getitem__,
            placeholder=translate("Choose"),
            key=get_localized_key(f"{self.key}_{name}"),
        )
        return None if selected_index is None else options[selected_index]

    def _render_multiselect(self, label: str, labels: dict[Any, str], name: str) -> tuple[Any, ...]:
        defaults = self.initial.value or ()
        options, option_labels = _build_options(labels, defaults)
        selected_indices = st.multiselect(
            label,
            range(len(options)),
            default=[options.index(value) for value in defaults],
            format_func=option_labels.__getitem__,
            placeholder=translate("Choose"),
            key=get_localized_key(f"{self.key}_multiselect_{name}"),
        )
        return tuple(options[index] for index in selected_indices)

    def _render_quantity_input(
        self, label: str, column: str, default: float | None, name: str
    ) -> float | None:
        """Return a number in the stored unit of `column`. A percentage of 0.3 is entered as 30."""
        entry = self.formatter.get_glossary_entry(column)
        displayed_value = self._render_number_input(
            format_input_label(label, entry), to_display_unit(default, entry.display_factor), name
        )
        return from_display_unit(displayed_value, entry.display_factor)

    def _render_number_input(
        self, label: str, default: float | None, name: str = "number"
    ) -> float | None:
        value = None if default is None else float(default)
        key = f"{self.key}_{name}"
        return st.number_input(label, value=value, step=1.0, format="%.12g", key=key)

    def _render_formula_input(self, label: str, example: str) -> str:
        help_text = translate(
            "Use numbers, + - * / ^, brackets, min, max, abs, log, sqrt and the table's own names, "
            "between backticks if they have spaces: {columns}",
            columns=join_with_commas(self._get_column_labels()),
        )
        formula = st.text_input(
            label,
            self.initial.value or "",
            key=f"{self.key}_formula",
            placeholder=example,
            help=escape_markdown(help_text),
        )
        return formula.strip()


def _build_options(labels: dict[Any, str], defaults: Iterable[Any]) -> tuple[list[Any], list[str]]:
    """Return the options and their unique labels, adding any of `defaults` that the table lacks."""
    labels = labels | {value: str(value) for value in defaults if value not in labels}
    options = list(labels)
    return options, make_labels_unique(list(labels.values()), options)
