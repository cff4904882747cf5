"""The rows on which two models decide differently, and the main reason for each change."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from explainers.analysis.comparison.study_pair import StudyPair, compute_paired_attributions
from explainers.core.study import Study
from explainers.io.matching.outcome import resolve_outcome
from explainers.utils.array_types import Integers
from explainers.utils.weights import compute_mean

_MAX_EXPLAINED_ROWS = 200


@dataclass(frozen=True, eq=False)
class DecisionChanges:
    """The rows whose decision differs, largest change in prediction first.

    `before` and `after` hold every row's decision: 1 above the cutoff and 0 below, or for a
    multiclass model an index into the earlier model's classes. For a regression without a cutoff
    they are None, and `row_indices` lists every row whose prediction changed.
    """

    row_indices: Integers
    before: Integers | None
    after: Integers | None


def find_decision_changes(models: StudyPair) -> DecisionChanges:
    """Compare the decisions. Each model uses its own cutoff, unless the settings give one."""
    prediction_changes = np.abs(models.after.predictions - models.before.predictions)
    before, after = (_get_aligned_decisions(study, models.before) for study in models)
    row_indices = np.flatnonzero(prediction_changes if before is None else before != after)
    return DecisionChanges(
        row_indices[np.argsort(-prediction_changes[row_indices], kind="stable")], before, after
    )


def compute_flip_rate(models: StudyPair, changes: DecisionChanges) -> float:
    """Return the fraction of rows whose decision changes."""
    return float(
        compute_mean(np.asarray(changes.before != changes.after), models.before.model_data.weights)
    )


def compute_mean_change(models: StudyPair) -> float:
    """Return the mean absolute difference between the two models' predictions."""
    differences = np.abs(models.after.predictions - models.before.predictions)
    return float(compute_mean(differences, models.before.model_data.weights))


def explain_decision_changes(models: StudyPair, changes: DecisionChanges) -> pd.DataFrame:
    """Return the main reason for each of the first 200 `changes`, indexed by row.

    `column` is the feature whose attribution moved furthest toward the new decision, or "" if the
    baseline moved further. `change` is the size of that move. `before` and `after` are the
    predictions; for a multiclass model, those of the row's new class.
    """
    row_indices = changes.row_indices[:_MAX_EXPLAINED_ROWS]
    if changes.after is None:
        directions = np.sign(models.after.predictions - models.before.predictions)
        return _find_main_reasons(models, row_indices, directions)
    if models.before.model.task != "multiclass":
        return _find_main_reasons(models, row_indices, 2 * changes.after - 1)
    reasons_by_class = [
        _find_main_reasons(
            StudyPair(*(_select_class(study, models.before, class_index) for study in models)),
            row_indices[changes.after[row_indices] == class_index],
            np.ones(len(changes.after)),
        )
        for class_index in np.unique(changes.after[row_indices])
    ]
    return pd.concat(reasons_by_class).reindex(row_indices)


def match_class_index(study: Study, reference_study: Study, class_index: int) -> int:
    """Return the index in `study` of the class at `class_index` in `reference_study`."""
    label = resolve_outcome(
        reference_study.class_names[class_index], study.model, study.class_names
    )
    return study.model.classes.index(label)


def _select_class(study: Study, reference_study: Study, class_index: int) -> Study:
    return replace(
        study, outcome=study.model.classes[match_class_index(study, reference_study, class_index)]
    )


def _get_aligned_decisions(study: Study, reference_study: Study) -> Integers | None:
    if study.cutoff is not None:
        return study.decision_rule.get_outcome_mask().astype(np.int64)
    if study.outcome is None:
        return None
    class_indices = [
        match_class_index(study, reference_study, index)
        for index in range(len(reference_study.class_names))
    ]
    return np.argsort(class_indices)[study.decision_rule.get_decisions()]


def _find_main_reasons(
    models: StudyPair, row_indices: Integers, directions: np.ndarray
) -> pd.DataFrame:
    """`directions` holds, for every row of the table, the sign of its change of decision."""
    before, after = compute_paired_attributions(models, row_indices)
    deltas = after.values.sub(before.values, fill_value=0)
    deltas_with_baseline = np.column_stack(
        [deltas, np.full(len(row_indices), after.baseline - before.baseline)]
    )
    reason_indices = (deltas_with_baseline * directions[row_indices, None]).argmax(axis=1)
    return pd.DataFrame(
        {
            "column": np.array([*deltas.columns, ""], dtype=object)[reason_indices],
            "change": deltas_with_baseline[np.arange(len(row_indices)), reason_indices],
            "before": models.before.predictions[row_indices],
            "after": models.after.predictions[row_indices],
        },
        index=row_indices,
    )
