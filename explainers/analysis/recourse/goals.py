"""The goal of a counterfactual search: its definition, defaults and validation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from explainers.backends.attributions import attributions
from explainers.core.model_data import get_model_outputs
from explainers.core.settings import Label
from explainers.core.study import Study
from explainers.utils.array_types import Booleans, Floats
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

GOAL_TOLERANCE = 1e-9  # relative; absorbs rounding error, as in a forest's 0.5


@dataclass(frozen=True)
class Goal:
    """The model output that a counterfactual must reach: either a range or a class.

    Parameters
    ----------
    at_least, at_most : float, optional
        Bounds on the outcome's probability, from 0 to 1, or on a regression's prediction.
    label : str, int, float or bool, optional
        The class to be predicted. For a binary model, this means its side of the cut-off.
    is_strict : bool, default=False
        Whether an output exactly on a bound misses the goal, as at a cut-off.

    Examples
    --------
    >>> Goal(at_most=0.2)
    Goal(at_least=None, at_most=0.2, label=None, is_strict=False)
    """

    at_least: float | None = None
    at_most: float | None = None
    label: Label | None = None
    is_strict: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        """The open interval of outputs that meet the goal, including `GOAL_TOLERANCE`."""
        tolerance = GOAL_TOLERANCE if self.is_strict else -GOAL_TOLERANCE
        low, high = -np.inf, np.inf
        if self.at_least is not None:
            low = self.at_least + tolerance * (abs(self.at_least) or 1e-3)
        if self.at_most is not None:
            high = self.at_most - tolerance * (abs(self.at_most) or 1e-3)
        return low, high

    def compute_distances(self, study: Study, outputs: Floats) -> Floats:
        """Return the distance of each row of `outputs` from the goal; negative if it is met."""
        if self.label is not None:
            class_index = study.model.classes.index(self.label)
            return (
                np.delete(outputs, class_index, axis=1).max(axis=1)
                - outputs[:, class_index]
                + GOAL_TOLERANCE
            )
        low, high = self.bounds
        predictions = outputs[:, study.outcome_index]
        return np.asarray(np.maximum(low - predictions, predictions - high))

    def get_decision(self, study: Study) -> int | None:
        """Return the decision that the goal asks for, or None if it asks for a range."""
        if self.label is not None:
            return study.model.classes.index(self.label)
        rule = study.decision_rule
        if rule.cutoff is None:
            return None
        decisions = {
            _build_cutoff_goal(rule.cutoff, is_above=True): rule.outcome_decision,
            _build_cutoff_goal(rule.cutoff, is_above=False): 1 - rule.outcome_decision,
        }
        return decisions.get(self)


def get_default_goal(study: Study, row_index: int) -> Goal:
    """Return the other side of the cut-off, else the second likeliest class, else the baseline."""
    rule = study.decision_rule
    if not rule.has_decisions:
        baseline = attributions(study, [row_index]).in_unit("prediction").baseline
        return (
            Goal(at_least=baseline)
            if study.predictions[row_index] < baseline
            else Goal(at_most=baseline)
        )
    (decision,) = rule.get_decisions(slice(row_index, row_index + 1))
    if rule.cutoff is not None:
        return _build_cutoff_goal(rule.cutoff, is_above=decision != rule.outcome_decision)
    ranked = np.argsort(-get_model_outputs(study.model_data)[row_index], kind="stable")
    return Goal(label=study.model.classes[ranked[ranked != decision][0]])


def get_recourse_mask(study: Study) -> Booleans:
    """Return a mask of the rows decided unfavorably, or without decisions, worse than baseline."""
    rule = study.decision_rule
    if rule.has_decisions:
        return rule.get_unfavorable_mask()
    baseline = attributions(study, [0]).in_unit("prediction").baseline
    return np.asarray((study.predictions > baseline) != rule.is_higher_favorable)


def get_recourse_goal(study: Study) -> Goal | None:
    """Return the goal for the rows of `get_recourse_mask`, or None if it is their default goal."""
    if study.model.task == "multiclass" and study.decision_rule.is_higher_favorable:
        return Goal(label=study.outcome)
    return None


def validate_goal(study: Study, row_index: int, goal: Goal | Mapping[str, Any] | None) -> Goal:
    """Return `goal` validated, or the default. A binary class becomes its side of the cut-off."""
    if goal is None:
        return get_default_goal(study, row_index)
    try:
        goal = goal if isinstance(goal, Goal) else Goal(**goal)
    except TypeError:
        goal = Goal()
    bounds = [bound for bound in (goal.at_least, goal.at_most) if bound is not None]
    is_numeric = all(isinstance(bound, Real) and np.isfinite(bound) for bound in bounds)
    if not is_numeric or bool(bounds) == (goal.label is not None) or bounds != sorted(bounds):
        raise InputError(
            translate(
                "A goal is a range, such as {range}, with its lower end first; or a class, such as "
                "{label}.",
                range={"at_least": 0.1, "at_most": 0.2},
                label={"label": "good"},
            )
        )
    if study.model.classes and not all(0 <= bound <= 1 for bound in bounds):
        raise InputError(translate("A goal for a chance lies between 0 and 1: write 20% as 0.2."))
    return goal if goal.label is None else _resolve_class_goal(study, goal)


def _resolve_class_goal(study: Study, goal: Goal) -> Goal:
    classes = study.model.classes
    classes_by_name: dict[Label, Label] = dict(zip(study.class_names, classes, strict=True))
    classes_by_name |= {label: label for label in classes}
    if goal.label not in classes_by_name:
        raise InputError(
            translate(
                "The model has no class “{label}”. Its classes: {classes}.",
                label=goal.label,
                classes=", ".join(study.class_names) or translate("none, since it is a regression"),
            )
        )
    if study.cutoff is None:
        return replace(goal, label=classes_by_name[goal.label])
    return _build_cutoff_goal(study.cutoff, is_above=classes_by_name[goal.label] == study.outcome)


def _build_cutoff_goal(cutoff: float, is_above: bool) -> Goal:
    return (
        Goal(at_least=cutoff, is_strict=True) if is_above else Goal(at_most=cutoff, is_strict=True)
    )
