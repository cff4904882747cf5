"""What-if analysis: manual edits to one row, their dependent changes and the rules violated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from explainers.analysis.recourse.actionable_features import is_changed
from explainers.analysis.recourse.problem import CounterfactualProblem
from explainers.backends.attributions import attributions
from explainers.core.settings import Rule
from explainers.core.study import Study


@dataclass(frozen=True)
class EditedRow:
    """A row before and after manual edits, not yet scored by the model."""

    before: dict[str, Any]  # every column of the table
    changes: dict[str, Any]  # the effective edits, and the dependent changes
    propagating_rules: dict[str, Rule]  # by dependent column: the rule that changed it
    violations: dict[str, list[Rule]]

    @property
    def after(self) -> dict[str, Any]:
        """The value of every column after the edits."""
        return self.before | self.changes


def apply_row_edits(problem: CounterfactualProblem, edits: Mapping[str, Any]) -> EditedRow:
    """Apply `edits`, in which None is a missing value. Violations are reported, not raised.

    An edit to a dependent column is kept, and violates the rule that defines the column.
    """
    constraints = problem.constraints
    table = problem.study.table
    before = {name: series.iloc[problem.row_index] for name, series in table.items()}
    direct_changes = {
        name: value for name, value in edits.items() if not is_same_value(value, before[name])
    }
    dependents = {
        name: dependent
        for name, dependent in constraints.dependents.items()
        if name not in direct_changes
    }
    relaxed_problem = replace(problem, constraints=replace(constraints, dependents=dependents))

    candidate = problem.factual.copy()
    for index, encoding in enumerate(problem.encodings):
        if encoding.name in direct_changes:
            candidate[index] = encoding.encode_value(direct_changes[encoding.name])
    propagated = relaxed_problem.propagate_dependencies(candidate[None])[0]
    is_division_by_zero = np.isinf(propagated) & is_changed(propagated, candidate)
    propagated[is_division_by_zero] = np.nan
    dependent_changes = {
        problem.column_names[index]: problem.encodings[index].decode_value(propagated[index])
        for index in np.flatnonzero(is_changed(propagated, candidate))
    }

    violations: dict[str, list[Rule]] = {}
    search_violations = [
        (rule, name) for rule, name, _ in relaxed_problem.find_violations(propagated[None])
    ]
    for rule, name in (*search_violations, *_find_direct_violations(problem, direct_changes)):
        is_cleared = name in direct_changes and pd.isna(direct_changes[name])
        is_irrelevant = is_cleared and not _is_column_in_rule(problem, rule, name)
        if not is_irrelevant and rule not in violations.get(name, []):
            violations.setdefault(name, []).append(rule)
    return EditedRow(
        before={str(name): value for name, value in before.items()},
        changes=direct_changes | dependent_changes,
        propagating_rules={
            name: (dependents.get(name) or constraints.dummy_sets[name]).rule
            for name in dependent_changes
        },
        violations=violations,
    )


def build_edited_frame(study: Study, row_index: int, changes: Mapping[str, Any]) -> pd.DataFrame:
    """Return the row with `changes` as a one-row frame. A missing value keeps its column's type."""
    frame = study.table.iloc[[row_index]].reset_index(drop=True)
    for name, value in changes.items():
        dtype = frame[name].dtype
        if pd.isna(value):
            frame[name] = frame[name].reindex([-1]).array
        elif isinstance(dtype, pd.CategoricalDtype) and value in dtype.categories:
            frame[name] = pd.Series([value], dtype=dtype)
        else:
            frame[name] = [value]
    return frame


def list_editable_columns(problem: CounterfactualProblem) -> list[str]:
    """Return the features by descending absolute attribution, then the columns only rules use."""
    result = attributions(problem.study, [problem.row_index])
    groups = result.values.iloc[0].abs().sort_values(ascending=False, kind="stable").index
    ranked = [name for group in groups for name in result.feature_groups.members[group]]
    return list(dict.fromkeys([*ranked, *problem.column_names]))


def is_same_value(first: Any, second: Any) -> bool:
    """Return whether two values are equal, or both missing."""
    if pd.isna(first) or pd.isna(second):
        return bool(pd.isna(first) and pd.isna(second))
    return bool(first == second)


def _find_direct_violations(
    problem: CounterfactualProblem, edits: Mapping[str, Any]
) -> list[tuple[Rule, str]]:
    """Return violations that no search produces: editing a dependent or a frozen column."""
    constraints = problem.constraints
    dependency_violations = [
        (constraints.dependents[name].rule, name)
        for name in edits
        if name in constraints.dependents
    ]
    feature_constraints = [
        (constraint, name)
        for name in edits
        for constraint in constraints.feature_constraints.get(name, [])
    ]
    return dependency_violations + [
        (constraint.rule, name)
        for constraint, name in feature_constraints
        if constraint.kind == "frozen"
    ]


def _is_column_in_rule(problem: CounterfactualProblem, rule: Rule, column: str) -> bool:
    """Return whether `rule` names `column`. Global rules do not apply to a cleared value."""
    dependent = problem.constraints.dependents.get(column)
    feature_constraints = problem.constraints.feature_constraints.get(column, [])
    return (dependent is not None and dependent.rule is rule) or any(
        constraint.rule is rule for constraint in feature_constraints
    )
