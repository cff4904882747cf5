"""The study's rules as constraints: validation, conflict detection and editing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from explainers.analysis.recourse.feature_encoding import (
    DummySet,
    FeatureEncoding,
    find_dummy_sets,
    get_column_encoding,
    to_binary_encoding,
)
from explainers.core import formulas
from explainers.core.formulas import Formula
from explainers.core.settings import Rule
from explainers.core.study import Study
from explainers.settings_file import validate_settings
from explainers.utils.errors import InputError
from explainers.utils.i18n import join_with_commas, translate

_NUMERIC_KINDS = ("only_up", "only_down", "between", "max_change", "step")

CONSTRAINT_KINDS = tuple(key for key in Rule.model_fields if key not in ("name", "enabled"))
COLUMN_LIST_KINDS = ("frozen", "only_up", "only_down")
FLAG_KINDS = tuple(kind for kind in CONSTRAINT_KINDS if Rule.model_fields[kind].default is False)


class FeatureConstraint(NamedTuple):
    """All that one rule sets for one column under the `Rule` field `kind`."""

    rule: Rule
    kind: str
    value: Any


class DependentFeature(NamedTuple):
    """A column that is never set directly, but by `formula` or by `rates` on its parents."""

    rule: Rule
    formula: Formula | None
    rates: dict[str, float]

    @property
    def parents(self) -> tuple[str, ...]:
        """The columns on which this one depends."""
        return self.formula.columns if self.formula else tuple(self.rates)


@dataclass
class ConstraintSet:
    """The enabled rules, indexed by column. `absent_columns` are named but not in the table."""

    rules: tuple[Rule, ...]
    # The model's features, and the columns that formulas use.
    encodings: dict[str, FeatureEncoding] = field(default_factory=dict)
    feature_constraints: dict[str, list[FeatureConstraint]] = field(
        default_factory=lambda: defaultdict(list)
    )
    dependents: dict[str, DependentFeature] = field(default_factory=dict)  # in topological order
    relations: list[tuple[Rule, Formula]] = field(default_factory=list)
    dummy_sets: dict[str, DummySet] = field(default_factory=dict)
    absent_columns: list[str] = field(default_factory=list)
    # By column: a rule that links it to an absent column, so that no change to it can be checked.
    unverifiable_rules: dict[str, Rule] = field(default_factory=dict)

    def get_enabling_rule(self, key: str) -> Rule | None:
        """Return the first rule that sets the flag `key`, such as "round_numbers"."""
        return next((rule for rule in self.rules if getattr(rule, key)), None)

    @property
    def parents(self) -> set[str]:
        """The columns on which others depend, including all dummy columns."""
        return {*self.dummy_sets}.union(
            *(dependent.parents for dependent in self.dependents.values())
        )


def build_constraint_set(study: Study, rules: Sequence[Rule]) -> ConstraintSet:
    """Index the enabled `rules` by column. Raise InputError if they are invalid or conflict."""
    constraints = ConstraintSet(tuple(rule for rule in rules if rule.enabled))
    _add_encodings(constraints, study, study.features)
    for rule in constraints.rules:
        for name, constraint in _iter_feature_constraints(rule):
            if name in study.table.columns:
                _validate_constraint(study, name, constraint)
                constraints.feature_constraints[name].append(constraint)
            else:
                constraints.absent_columns.append(name)
        _add_dependencies(constraints, study, rule)
    for name, feature_constraints in constraints.feature_constraints.items():
        _check_consistency(name, feature_constraints, constraints)
    _sort_dependents(constraints)
    for name, dummy_set in find_dummy_sets(study.model_data).items():
        if constraints.dependents.keys().isdisjoint(dummy_set.columns):
            constraints.dummy_sets[name] = dummy_set
            constraints.encodings[name] = to_binary_encoding(constraints.encodings[name])
    return constraints


def _iter_feature_constraints(rule: Rule) -> Iterator[tuple[str, FeatureConstraint]]:
    for kind in COLUMN_LIST_KINDS:
        yield from ((name, FeatureConstraint(rule, kind, None)) for name in getattr(rule, kind))
    for kind in ("between", "max_change", "step", "allowed", "moves", "effort"):
        for name, value in getattr(rule, kind).items():
            yield name, FeatureConstraint(rule, kind, value)


def _add_encodings(constraints: ConstraintSet, study: Study, names: Sequence[str]) -> None:
    for name in names:
        if name not in constraints.encodings and (encoding := get_column_encoding(study, name)):
            constraints.encodings[name] = encoding


def _add_dependencies(constraints: ConstraintSet, study: Study, rule: Rule) -> None:
    """Add the relation and the dependent features of `rule` to `constraints`."""

    def register_columns(*names: str) -> bool:
        """Encode the columns `names`, and return whether the table has them all."""
        absent_columns = [name for name in names if name not in study.table.columns]
        constraints.absent_columns += absent_columns
        for name in () if absent_columns else names:
            _require_numeric(study, name, rule)
            _add_encodings(constraints, study, [name])
        return not absent_columns

    if rule.relation:
        relation = formulas.parse_formula(rule.relation)
        if register_columns(*relation.columns):
            constraints.relations.append((rule, relation))
        else:
            constraints.unverifiable_rules |= dict.fromkeys(relation.columns, rule)
    dependents = [
        (name, DependentFeature(rule, formulas.parse_formula(formula), {}))
        for name, formula in rule.derived.items()
    ]
    for parent, rates in rule.together.items():
        dependents += [
            (name, DependentFeature(rule, None, {parent: rate})) for name, rate in rates.items()
        ]
    for name, dependent in dependents:
        if not register_columns(name, *dependent.parents):
            if name in study.table.columns:
                constraints.unverifiable_rules |= dict.fromkeys((name, *dependent.parents), rule)
            continue
        existing = constraints.dependents.get(name)
        if existing and (existing.formula or dependent.formula):
            raise _make_conflict_error(
                translate("each says how “{column}” follows", column=name), existing.rule, rule
            )
        constraints.dependents[name] = dependent._replace(
            rates=(existing.rates if existing else {}) | dependent.rates
        )


def _require_numeric(study: Study, name: str, rule: Rule) -> None:
    encoding = get_column_encoding(study, name)
    if encoding is None or encoding.is_categorical:
        raise InputError(
            translate(
                "The rule “{rule}” treats “{column}” as a number, which it is not. For categories, "
                "list the allowed values or moves.",
                rule=rule.title,
                column=name,
            )
        )


def _validate_constraint(study: Study, name: str, constraint: FeatureConstraint) -> None:
    if constraint.kind in _NUMERIC_KINDS:
        _require_numeric(study, name, constraint.rule)
    if constraint.kind not in ("allowed", "moves") or not (
        encoding := get_column_encoding(study, name)
    ):
        return
    values = list(constraint.value)
    if constraint.kind == "moves":
        values += [target for targets in constraint.value.values() for target in targets]
    for value in values:
        is_known = (
            not np.isnan(encoding.encode_value(value))
            if encoding.is_categorical
            else not isinstance(value, str)
        )
        if not is_known:
            message = translate(
                "The rule “{rule}” names the value “{value}”, which “{column}” does not have.",
                rule=constraint.rule.title,
                value=value,
                column=name,
            )
            raise InputError(message)


def _check_consistency(
    name: str, feature_constraints: list[FeatureConstraint], constraints: ConstraintSet
) -> None:
    rules_by_kind = {constraint.kind: constraint.rule for constraint in feature_constraints}
    if "only_up" in rules_by_kind and "only_down" in rules_by_kind:
        reason = translate("“{column}” cannot go both only up and only down", column=name)
        raise _make_conflict_error(reason, rules_by_kind["only_up"], rules_by_kind["only_down"])
    if "frozen" in rules_by_kind and name in constraints.dependents:
        reason = translate(
            "“{column}” cannot both stay as it is and follow other columns; one that follows is "
            "never set directly, so it need not be frozen",
            column=name,
        )
        raise _make_conflict_error(
            reason, rules_by_kind["frozen"], constraints.dependents[name].rule
        )
    value_constraints = [
        constraint
        for constraint in feature_constraints
        if constraint.kind in ("between", "allowed")
    ]
    if name in constraints.encodings and not _is_satisfiable(
        constraints.encodings[name], value_constraints
    ):
        reason = translate("they leave no value for “{column}”", column=name)
        raise _make_conflict_error(reason, *(constraint.rule for constraint in value_constraints))


def _is_satisfiable(
    encoding: FeatureEncoding, feature_constraints: list[FeatureConstraint]
) -> bool:
    """Return whether any value satisfies all the `between` and `allowed` constraints."""
    ranges = [
        resolve_open_range(constraint.value)
        for constraint in feature_constraints
        if constraint.kind == "between"
    ]
    low = max((bounds[0] for bounds in ranges), default=-np.inf)
    high = min((bounds[1] for bounds in ranges), default=np.inf)
    value_sets = [
        set(map(encoding.encode_value, constraint.value))
        for constraint in feature_constraints
        if constraint.kind == "allowed"
    ]
    return (
        any(low <= value <= high for value in set.intersection(*value_sets))
        if value_sets
        else low <= high
    )


def resolve_open_range(bounds: tuple[float | None, float | None]) -> tuple[float, float]:
    """Return the `bounds` of a `between` constraint, with None replaced by infinity."""
    low, high = bounds
    return -np.inf if low is None else low, np.inf if high is None else high


def _sort_dependents(constraints: ConstraintSet) -> None:
    parents = {name: dependent.parents for name, dependent in constraints.dependents.items()}
    try:
        order = list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        cycle = error.args[1]
        reason = translate("{columns} depend on each other in a cycle", columns=" → ".join(cycle))
        raise _make_conflict_error(
            reason, *(constraints.dependents[name].rule for name in cycle)
        ) from None
    constraints.dependents = {
        name: constraints.dependents[name] for name in order if name in parents
    }


def _make_conflict_error(reason: str, *rules: Rule) -> InputError:
    titles = join_with_commas(dict.fromkeys(f"“{rule.title}”" for rule in rules))
    return InputError(
        translate(
            "These rules conflict: {rules}. {reason}. Change one or switch it off.",
            rules=titles,
            reason=reason[0].upper() + reason[1:],
        )
    )


class Constraint(NamedTuple):
    """One editable entry of a rule: `kind` is a `Rule` field, and `keys` the path to `value`.

    `keys` is empty for a relation, a flag or a list of columns. It is (column, source value) for
    "moves", (parent, dependent) for "together", and (column,) otherwise.
    """

    kind: str
    keys: tuple[Any, ...]
    value: Any


def list_constraints(rule: Rule) -> list[Constraint]:
    """Return the entries of `rule`, in the order of `CONSTRAINT_KINDS`."""

    def flatten_setting(kind: str, keys: tuple[Any, ...], value: Any) -> list[Constraint]:
        if not isinstance(value, dict):
            return [Constraint(kind, keys, value)]
        return [
            constraint
            for key in value
            for constraint in flatten_setting(kind, (*keys, key), value[key])
        ]

    return [
        constraint
        for kind in CONSTRAINT_KINDS
        if (setting := getattr(rule, kind))
        for constraint in flatten_setting(kind, (), setting)
    ]


def add_constraint(
    study: Study, rule: Rule, constraint: Constraint, replacing: Constraint | None = None
) -> Rule:
    """Return `rule` with `constraint` added. Raise InputError if it is invalid for the table."""
    isolated_rule = _build_rule(Rule(name=rule.name), [constraint])
    if absent_columns := build_constraint_set(study, [isolated_rule]).absent_columns:
        raise InputError(
            translate(
                "The table has no column “{column}”. Use its own name, between backticks if it "
                "has spaces.",
                column=absent_columns[0],
            )
        )
    kept = [
        existing_constraint
        for existing_constraint in list_constraints(rule)
        if existing_constraint != replacing
    ]
    if constraint.kind == "relation" and any(
        existing_constraint.kind == "relation" for existing_constraint in kept
    ):
        raise InputError(translate("A rule holds one relation. Put this one in a new rule."))
    return _build_rule(rule, [*kept, constraint])


def remove_constraint(rule: Rule, constraint: Constraint) -> Rule:
    """Return `rule` without `constraint`."""
    return _build_rule(
        rule,
        [
            existing_constraint
            for existing_constraint in list_constraints(rule)
            if existing_constraint != constraint
        ],
    )


def _build_rule(rule: Rule, constraints: list[Constraint]) -> Rule:
    """Return a validated rule with the name and state of `rule`, and exactly `constraints`."""
    fields: dict[str, Any] = {"name": rule.name, "enabled": rule.enabled}
    for kind, keys, value in constraints:
        *path, last_key = kind, *keys
        node = fields
        for key in path:
            node = node.setdefault(key, {})
        node[last_key] = (
            tuple(dict.fromkeys((*node.get(last_key, ()), *value)))
            if kind in COLUMN_LIST_KINDS
            else value
        )
    return (validate_settings({"rules": [fields]}, translate("this rule")).rules or ())[0]
