"""The mapping from predictions to decisions, and which decision is favorable."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from explainers.core.default_rule import (
    DefaultRule,
    apply_threshold,
    compute_top_two_differences,
    infer_default_rule,
    predict_class_indices,
)
from explainers.core.model_data import ModelData, get_model_outputs
from explainers.utils.array_types import Booleans, Floats, Integers


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """How a study decides the rows of `model_data`.

    A decision is an index into the model's classes. For a regression it is 1 at or above `cutoff`
    and 0 below it; without a `cutoff` a regression has no decisions. While `outcome_is` is None,
    the outcome counts as unfavorable.
    """

    model_data: ModelData
    outcome_index: int
    cutoff: float | None
    outcome_is: Literal["good", "bad"] | None

    @property
    def has_decisions(self) -> bool:
        """Whether the model is a classifier, or a regression with a cut-off."""
        return self.cutoff is not None or self._is_classifier

    @property
    def has_score_cutoff(self) -> bool:
        """Whether `cutoff` applies to a probability or a value, and not to 0/1 labels."""
        has_scores = not self._is_classifier or self.model_data.model.has_predict_proba
        return self.cutoff is not None and has_scores

    @property
    def is_favorable_side_known(self) -> bool:
        """Whether the user has called the outcome good or bad."""
        return self.outcome_is is not None

    @property
    def is_higher_favorable(self) -> bool:
        """Whether a higher prediction is better for the row."""
        return self.outcome_is == "good"

    @property
    def outcome_decision(self) -> int:
        """The decision that a higher prediction leads to."""
        return self.outcome_index if self._is_classifier else 1

    @property
    def uses_model_labels(self) -> bool:
        """Whether decisions come from the model's `predict`, and not from its probabilities."""
        rule = self._default_rule
        return rule is not None and rule.uses_labels

    def is_above_cutoff(self, values: Floats) -> Booleans:
        """Return which `values`, in the unit of `Study.predictions`, are on the outcome's side.

        A tie at the model's own cut-off is broken as the model does; any other counts as above.
        """
        if self.cutoff is None:
            raise ValueError("is_above_cutoff needs a cutoff, but cutoff is None.")
        if (rule := self._default_rule) and rule.threshold:
            return rule.threshold.is_class_predicted(self.outcome_index, values)
        if self.cutoff == self.model_data.model.adapter.score_cutoff:
            return np.asarray(values > self.cutoff)
        return np.asarray(values >= self.cutoff)

    def decide_outputs(self, outputs: Floats) -> Integers:
        """Return the decisions implied by `outputs`, of shape (row_count, output_count).

        This is for outputs of other models. `get_decisions` gives those of the study's own.
        """
        if rule := self._default_rule:
            return apply_threshold(rule.threshold, outputs)
        is_above = self.is_above_cutoff(outputs[:, self.outcome_index])
        return np.where(is_above, self.outcome_decision, 1 - self.outcome_decision)

    def get_decisions(self, rows: slice | Integers = slice(None)) -> Integers:
        """Return the decisions for the given `rows` of `model_data`, by default for all."""
        if self.uses_model_labels:
            return predict_class_indices(self.model_data)[rows]
        return self.decide_outputs(get_model_outputs(self.model_data)[rows])

    def get_outcome_mask(self, rows: slice | Integers = slice(None)) -> Booleans:
        """Return which of `rows` are decided as the outcome, that is, above any cut-off."""
        return np.asarray(self.get_decisions(rows) == self.outcome_decision)

    def get_unfavorable_mask(self) -> Booleans:
        """Return which rows get an unfavorable decision."""
        return np.asarray(self.get_outcome_mask() != self.is_higher_favorable)

    def compute_boundary_distances(self) -> Floats:
        """Return each row's distance from the cut-off, or between its top two probabilities."""
        outputs = get_model_outputs(self.model_data)
        if self.cutoff is not None:
            return np.asarray(np.abs(outputs[:, self.outcome_index] - self.cutoff))
        return compute_top_two_differences(outputs)

    @property
    def _is_classifier(self) -> bool:
        return bool(self.model_data.model.classes)

    @property
    def _default_rule(self) -> DefaultRule | None:
        """The classifier's own rule, unless `cutoff` differs from its threshold."""
        if not self._is_classifier:
            return None
        rule = infer_default_rule(self.model_data)
        if rule.threshold and rule.threshold.get_class_cutoff(self.outcome_index) != self.cutoff:
            return None
        return rule
