"""The counterfactual problem of one row: its constraints, goal, costs and model evaluation.

A *candidate* is a float vector with one entry per `column_names`, encoded by `FeatureEncoding`.
It is *propagated* once its dependent columns have been updated from its direct changes.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from explainers.analysis.recourse import monotonic_directions
from explainers.analysis.recourse.actionable_features import (
    ActionableFeature,
    FeatureBounds,
    build_actionable_feature,
    is_changed,
    iter_feature_bounds,
)
from explainers.analysis.recourse.constraints import ConstraintSet
from explainers.analysis.recourse.feature_encoding import (
    DummySet,
    FeatureEncoding,
    compute_dummy_level_predictions,
)
from explainers.analysis.recourse.goals import GOAL_TOLERANCE, Goal
from explainers.core.model_data import get_model_outputs
from explainers.core.settings import Rule
from explainers.core.study import Study
from explainers.utils.array_types import Booleans, Floats


@dataclass(frozen=True, eq=False)
class CounterfactualProblem:
    """One row with its constraints and goal. `candidates` have shape (count, column_count)."""

    study: Study
    row_index: int
    constraints: ConstraintSet
    goal: Goal

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """The cache key: every input on which a search result depends."""
        study = self.study
        feature_names = set(self.study.features)
        auxiliary_scales = [
            (
                encoding.name,
                encoding.std,
                encoding.median_or_mode,
                encoding.round_step,
                hash(encoding.observed_values.tobytes()),
            )
            for encoding in self.encodings
            if encoding.name not in feature_names
        ]
        glossary_directions = [
            (name, entry.direction)
            for name, entry in study.settings.glossary.items()
            if entry.direction
        ]
        goal = self.goal, self.required_class_index
        description = repr(
            (
                self.constraints.rules,
                self.constraints.absent_columns,
                goal,
                glossary_directions,
                auxiliary_scales,
            )
        )
        return (
            study.model_data.fingerprint,
            study.outcome_index,
            self.row_index,
            self.factual.tobytes(),
            description,
        )

    @property
    def local_cache(self) -> dict[Hashable, object] | None:
        """The cache of an out-of-sample row, whose results are stored with it."""
        return self.study.model_data.local_cache

    @cached_property
    def encodings(self) -> list[FeatureEncoding]:
        """The encoding of each entry of a candidate."""
        return list(self.constraints.encodings.values())

    @cached_property
    def column_names(self) -> list[str]:
        """The column of each entry of a candidate."""
        return list(self.constraints.encodings)

    @cached_property
    def factual(self) -> Floats:
        """The unchanged row, as a candidate."""
        row = next(self.study.table.iloc[[self.row_index]].astype(object).iterrows())[1]
        return np.array([encoding.encode_value(row[encoding.name]) for encoding in self.encodings])

    @cached_property
    def required_class_index(self) -> int | None:
        """The class that the model's `predict` must return, if its labels decide the goal."""
        uses_labels = self.study.decision_rule.uses_model_labels
        return self.goal.get_decision(self.study) if uses_labels else None

    @property
    def is_already_met(self) -> bool:
        """Whether the row meets the goal as it is."""
        rows = slice(self.row_index, self.row_index + 1)
        if self.required_class_index is not None:
            return bool(
                self.study.decision_rule.get_decisions(rows)[0] == self.required_class_index
            )
        outputs = get_model_outputs(self.study.model_data)[rows]
        return bool(self.goal.compute_distances(self.study, outputs)[0] < 0)

    @cached_property
    def objective(self) -> tuple[int, int]:
        """The goal's output index, and whether that output must rise (1) or fall (-1)."""
        if self.goal.label is not None:
            return self.study.model.classes.index(self.goal.label), 1
        output_index = self.study.outcome_index
        if self.required_class_index is not None:
            return output_index, 1 if self.required_class_index == output_index else -1
        must_rise = (
            get_model_outputs(self.study.model_data)[self.row_index, output_index]
            <= self.goal.bounds[0]
        )
        return output_index, 1 if must_rise else -1

    @cached_property
    def feature_bounds(self) -> list[list[FeatureBounds]]:
        """The bounds on each entry of a candidate."""
        all_bounds = [
            list(iter_feature_bounds(self.constraints, *arguments))
            for arguments in zip(self.encodings, self.factual, strict=True)
        ]
        if rule := self.constraints.get_enabling_rule("sensible_directions"):
            for index, name in enumerate(self.column_names):
                is_frozen = any(bounds.low > bounds.high for bounds in all_bounds[index])
                if not is_frozen and name not in self.constraints.dependents:
                    all_bounds[index].append(self._infer_direction_bounds(rule, index))
        return all_bounds

    @cached_property
    def actionable_features(self) -> dict[int, ActionableFeature]:
        """The features that a counterfactual may set directly, by index in a candidate."""
        relevant_names = self.constraints.parents | set(self.study.features)
        features = (
            build_actionable_feature(self.constraints, *arguments)
            for arguments in zip(self.encodings, self.factual, self.feature_bounds, strict=True)
        )
        return {
            index: feature
            for index, feature in enumerate(features)
            if feature and feature.encoding.name in relevant_names
        }

    @cached_property
    def dummy_indices(self) -> dict[DummySet, list[int]]:
        """The indices in a candidate of each dummy set's columns."""
        dummy_sets = dict.fromkeys(self.constraints.dummy_sets.values())
        return {
            dummy_set: list(map(self.column_names.index, dummy_set.columns))
            for dummy_set in dummy_sets
        }

    def propagate_dependencies(self, candidates: Floats) -> Floats:
        """Return a copy of `candidates` with their dummy sets and dependent columns updated."""
        candidates = candidates.copy()
        for dummy_set, indices in self.dummy_indices.items():
            candidates[:, indices] = dummy_set.propagate_change(
                candidates[:, indices], self.factual[indices]
            )
        for name, dependent in self.constraints.dependents.items():
            index = self.column_names.index(name)
            parents = [self.column_names.index(parent) for parent in dependent.parents]
            if dependent.formula:
                result = dependent.formula.evaluate(
                    dict(zip(self.column_names, candidates.T, strict=True))
                )
            else:
                changes = np.nan_to_num(candidates[:, parents] - self.factual[parents])
                result = self.factual[index] + changes @ list(dependent.rates.values())
            has_changed_parent = is_changed(candidates[:, parents], self.factual[parents]).any(
                axis=1
            )
            result = np.round(result) if self.encodings[index].is_integer else result
            candidates[:, index] = np.where(has_changed_parent, result, self.factual[index])
        return candidates

    def find_violations(self, candidates: Floats) -> Iterator[tuple[Rule, str, Booleans]]:
        """Yield (rule, column, candidate mask) for each violation by the propagated candidates."""
        change_mask = is_changed(candidates, self.factual)
        for index in np.flatnonzero(change_mask.any(axis=0)):
            name, values = self.column_names[index], candidates[:, index]
            checks = [
                (bounds.rule, bounds.is_allowed(values))
                for bounds in self.feature_bounds[index]
                if bounds.applies_to_propagated
            ]
            if dummy_set := self.constraints.dummy_sets.get(name):
                checks.append(
                    (
                        dummy_set.rule,
                        dummy_set.is_valid(candidates[:, self.dummy_indices[dummy_set]]),
                    )
                )
            if name in self.constraints.dependents:
                checks.append((self.constraints.dependents[name].rule, np.isfinite(values)))
            for rule, is_allowed in checks:
                if (is_violated := change_mask[:, index] & ~is_allowed).any():
                    yield rule, name, is_violated
        for rule, relation in self.constraints.relations:
            indices = [self.column_names.index(name) for name in relation.columns]
            is_affected = change_mask[:, indices].any(axis=1)
            is_satisfied = relation.evaluate(
                dict(zip(self.column_names, candidates.T, strict=True))
            )
            if (is_violated := is_affected & ~is_satisfied).any():
                yield rule, relation.columns[0], is_violated

    def is_feasible(self, candidates: Floats) -> Booleans:
        """Return a mask of the propagated `candidates` that violate no rule."""
        is_allowed = np.ones(len(candidates), bool)
        for _, _, is_violated in self.find_violations(candidates):
            is_allowed &= ~is_violated
        return is_allowed

    def build_model_input(self, candidates: Floats) -> pd.DataFrame:
        """Decode propagated `candidates`. Unchanged columns keep their exact values and dtypes."""
        rows = self.study.model_data.rows
        frame = rows.take(np.full(len(candidates), self.row_index)).reset_index(drop=True)
        change_mask = is_changed(candidates, self.factual)
        for index in np.flatnonzero(change_mask.any(axis=0)):
            if self.column_names[index] in rows.columns:
                # A non-finite value reverts to the factual one; `is_feasible` rejects it.
                numbers = np.where(
                    np.isfinite(candidates[:, index]), candidates[:, index], self.factual[index]
                )
                frame[self.column_names[index]] = self.encodings[index].decode_values(numbers)
        return frame

    def compute_goal_distances(self, candidates: Floats) -> Floats:
        """Propagate `candidates`, and return their distances from the goal."""
        return self.score_candidates(self.propagate_dependencies(candidates))[1]

    def score_candidates(self, propagated: Floats) -> tuple[Floats, Floats]:
        """Return the model's outputs for `propagated`, and their distances from the goal.

        A distance is negative if the goal is met.
        """
        frame = self.build_model_input(propagated)
        outputs = self.study.model.predict(frame)
        distances = self.goal.compute_distances(self.study, outputs)
        if self.required_class_index is None:
            return outputs, distances
        is_met = self.study.model.predict_class_indices(frame) == self.required_class_index
        return outputs, np.where(
            is_met, distances.clip(max=-GOAL_TOLERANCE), distances.clip(min=GOAL_TOLERANCE)
        )

    def compute_costs(self, candidates: Floats) -> Floats:
        """Return the total cost of each candidate's direct changes."""
        changed_indices = set(
            np.flatnonzero(is_changed(candidates, self.factual).any(axis=0)).tolist()
        )
        costs = (
            feature.compute_costs(candidates[:, index])
            for index, feature in self.actionable_features.items()
            if index in changed_indices
        )
        return sum(costs, np.zeros(len(candidates)))

    def _infer_direction_bounds(self, rule: Rule, index: int) -> FeatureBounds:
        output_index, direction = self.objective
        if dummy_set := self.constraints.dummy_sets.get(self.column_names[index]):
            return self._infer_dummy_bounds(rule, index, dummy_set)
        if self.column_names[index] not in self.constraints.parents:
            if self.column_names[index] not in self.study.features:
                return FeatureBounds(rule)
            return monotonic_directions.infer_monotonic_bounds(
                self.study,
                rule,
                self.encodings[index],
                self.factual[index],
                output_index,
                direction,
            )
        sign = monotonic_directions.get_glossary_direction(
            self.study, self.column_names[index], output_index
        )
        return monotonic_directions.build_direction_bounds(
            rule, self.factual[index], direction * (sign or self._compute_total_effect_sign(index))
        )

    def _infer_dummy_bounds(self, rule: Rule, index: int, dummy_set: DummySet) -> FeatureBounds:
        """Allow a dummy to change if the resulting level has a better mean prediction."""
        output_index, direction = self.objective
        indices = self.dummy_indices[dummy_set]
        factual_value = self.factual[index]
        means = direction * compute_dummy_level_predictions(
            self.study.model_data, output_index, dummy_set.columns
        )
        factual_level = np.append(self.factual[indices], 1).argmax()
        new_level = -1 if factual_value else indices.index(index)
        if means[new_level] > means[factual_level]:
            return FeatureBounds(rule)
        return FeatureBounds(
            rule, factual_value, factual_value, applies_to_propagated=not factual_value
        )

    def _compute_total_effect_sign(self, parent: int) -> int:
        """Return the sign of the range-weighted trends of `parent` and its dependents."""
        perturbed = self.factual.copy()
        perturbed[parent] += self.encodings[parent].std
        deltas = self.propagate_dependencies(perturbed[None])[0] - self.factual
        total = 0.0
        for index in np.flatnonzero(np.isfinite(deltas) & (deltas != 0)):
            if self.column_names[index] in self.study.features:
                trend = monotonic_directions.compute_feature_trend(
                    self.study.model_data, self.objective[0], self.column_names[index]
                )
                total += np.sign(deltas[index]) * trend.sign * np.ptp(trend.means)
        return int(np.sign(total))
