"""The model's decision for one row, and the choice of the class that a study explains."""

from dataclasses import dataclass, replace

import numpy as np

from explainers.core.model_data import get_model_outputs
from explainers.core.settings import Label
from explainers.core.study import Study

_MAX_RUNNER_UP_DIFFERENCE = 0.1  # below this difference, the second class is reported


@dataclass(frozen=True)
class Decision:
    """One row's prediction, decision and true target. A field that does not apply is None.

    Attributes:
        prediction: The probability of the study's outcome, or the regression value.
        is_above_cutoff: Whether `prediction` is on the outcome's side of the cut-off.
        predicted_class: The class that the study's decision rule selects.
        predicted_class_probability: The probability of `predicted_class`.
        close_runner_up: For a multiclass model, the second class if it is nearly as probable.
        y_true: The true class, or the true regression value.
    """

    prediction: float
    is_above_cutoff: bool | None
    predicted_class: Label | None
    predicted_class_probability: float | None
    close_runner_up: Label | None
    y_true: Label | None

    @property
    def is_correct(self) -> bool | None:
        """Whether `predicted_class` is the true class; None if either is unknown."""
        if self.predicted_class is None or self.y_true is None:
            return None
        return self.predicted_class == self.y_true


def get_row_decision(study: Study, row_index: int) -> Decision:
    """Return the decision for the row at `row_index`."""
    row_slice = slice(row_index, row_index + 1)
    prediction = float(study.predictions[row_slice][0])
    rule = study.decision_rule
    is_above_cutoff = None if rule.cutoff is None else bool(rule.get_outcome_mask(row_slice)[0])
    y_true = None
    if study.y_true is not None and not np.isnan(study.y_true[row_index]):
        y_true = float(study.y_true[row_index])
    if study.outcome is None:
        return Decision(prediction, is_above_cutoff, None, None, None, y_true)

    classes = study.model.classes
    probabilities = get_model_outputs(study.model_data)[row_index]
    class_index = int(rule.get_decisions(row_slice)[0])
    second_index = next(int(index) for index in np.argsort(-probabilities) if index != class_index)
    difference = probabilities[class_index] - probabilities[second_index]
    is_close = is_above_cutoff is None and 0 <= difference < _MAX_RUNNER_UP_DIFFERENCE
    return Decision(
        prediction=prediction,
        is_above_cutoff=is_above_cutoff,
        predicted_class=classes[class_index],
        predicted_class_probability=float(probabilities[class_index]),
        close_runner_up=classes[second_index] if is_close else None,
        y_true=None if y_true is None else classes[int(y_true)],
    )


def select_predicted_class(study: Study, row_index: int) -> Study:
    """Return a multiclass `study` set to explain the class predicted for the row at `row_index`."""
    return set_explained_class(study, get_row_decision(study, row_index).predicted_class)


def set_explained_class(study: Study, label: Label | None) -> Study:
    """Return a multiclass `study` set to explain `label`, without the previous class's wording."""
    if label == study.outcome:
        return study
    wording = study.settings.wording.model_copy(update={"outcome": None, "outcome_is": None})
    settings = study.settings.model_copy(update={"outcome": label, "wording": wording})
    return replace(study, outcome=label, settings=settings)
