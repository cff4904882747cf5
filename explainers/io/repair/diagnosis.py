"""The input check: a study's table compared with its model's training records, on a sample."""

from dataclasses import dataclass

import numpy as np

from explainers.backends.selection import select_backend
from explainers.core.model_data import get_model_outputs
from explainers.core.study import Study
from explainers.io.repair.evidence import (
    Comparison,
    collect_references,
    compare_column,
    format_evidence,
)
from explainers.io.repair.fit import Fit, compute_fit, is_degenerate
from explainers.models.prediction_errors import UnscorableRowsError
from explainers.models.training_stats import ColumnStats
from explainers.utils.array_types import Integers
from explainers.utils.i18n import translate, translate_plural

MIN_ROW_COUNT = 30  # fewer rows cannot show a column's spread, or be used to fit a scaler

_SAMPLE_ROW_COUNT = 1000
_MAX_LISTED_COLUMNS = 3
# Limits on `Comparison.excess`. A segment of a heavy-tailed column can exceed the first alone.
_FAR_EXCESS = 1
_ABSURD_EXCESS = 100
_SUSPECT_DISTANCES = {"samples": 0.9, "thresholds": 0.9, "center": 2}
_SUSPECT_SUMMARY_DISTANCE = 1.5


@dataclass(frozen=True)
class ColumnFinding:
    """One training record and its comparison. `name` is None for a preprocessed column."""

    name: str | None
    stats: ColumnStats
    comparison: Comparison

    @property
    def is_far(self) -> bool:
        """Whether most rows lie far outside the training interval."""
        return self.comparison.excess > _FAR_EXCESS

    @property
    def is_suspect(self) -> bool:
        """Whether the column differs enough for a search. A segment can do so too."""
        limit = _SUSPECT_DISTANCES.get(self.stats.kind, _SUSPECT_SUMMARY_DISTANCE)
        return self.is_far or self.comparison.distance > limit or self.has_sentinel

    @property
    def has_sentinel(self) -> bool:
        """Whether the column has blanks, and the record has a threshold below all of its values."""
        observed = self.stats.observed
        if self.stats.kind != "thresholds" or not np.isnan(observed).any():
            return False
        return bool(self.stats.values.min() < min(0, np.nanmin(observed) - np.nanstd(observed)))


@dataclass(frozen=True)
class Diagnosis:
    """The result of the check, before any search."""

    findings: tuple[ColumnFinding, ...]
    fit: Fit | None
    is_degenerate: bool  # the predictions are saturated or nearly constant

    @property
    def suspects(self) -> list[ColumnFinding]:
        """The findings that justify a search, worst first."""
        suspects = [finding for finding in self.findings if finding.is_suspect]
        return sorted(
            suspects, key=lambda item: (-item.comparison.excess, -item.comparison.distance)
        )

    @property
    def has_absurd_predictions(self) -> bool:
        """Whether the predictions are degenerate without a target, or worse than a constant."""
        if self.fit is None:
            return self.is_degenerate
        is_classifier = self.fit.y_true.shape[1] > 1
        min_skill = 0.02 if self.is_degenerate else -0.1 if is_classifier else -0.5
        return self.fit.skill < min_skill

    @property
    def is_gross(self) -> bool:
        """Whether no segment or drift can explain the findings, even without a repair."""
        far_count = sum(finding.is_far for finding in self.findings)
        if far_count >= max(2, len(self.findings) / 2):
            return True
        return any(
            finding.comparison.excess > _ABSURD_EXCESS
            and (finding.stats.kind != "thresholds" or len(finding.stats.values) >= 5)
            for finding in self.findings
        )

    def format_evidence(self) -> list[str]:
        """Return a sentence for each of the worst columns, and one for absurd predictions."""
        worst_by_column = {item.name or id(item): item for item in reversed(self.suspects)}
        suspects = [
            item for item in self.suspects if worst_by_column[item.name or id(item)] is item
        ]
        sentences = [
            format_evidence(finding.name, finding.stats)
            for finding in suspects[:_MAX_LISTED_COLUMNS]
        ]
        if (other_count := len(suspects) - _MAX_LISTED_COLUMNS) > 0:
            sentences.append(
                translate_plural(
                    "{count} more column differs.", "{count} more columns differ.", other_count
                )
            )
        if self.is_degenerate:
            sentences.append(translate("The predictions are saturated or nearly constant."))
        elif self.has_absurd_predictions:
            sentences.append(translate("The predictions fit the target worse than a constant."))
        return sentences


def diagnose_study(study: Study) -> Diagnosis:
    """Compare a sample of the rows of `study` with the training records of its model."""
    model_data = study.model_data
    indices = sample_row_indices(len(model_data.rows), _SAMPLE_ROW_COUNT)
    rows = model_data.rows.take(indices)
    trees = select_backend(model_data).tree_structure
    try:
        references = collect_references(study.model, rows, trees and trees.forests.bin_mapper)
    except UnscorableRowsError:
        references = []
    findings = tuple(
        ColumnFinding(
            None if reference.input_index is None else rows.columns[reference.input_index],
            reference.stats,
            compare_column(reference.stats.observed, [reference.stats]),
        )
        for reference in references
        # One value, as in a segment or a single row, says nothing about a column's unit.
        if len(np.unique(reference.stats.observed)) > 1
    )
    predictions = get_model_outputs(model_data)[indices]
    target = study.table[study.target].take(indices) if study.target else None
    fit = compute_fit(target, study.model.classes, predictions)
    # A classifier without probabilities is one-hot, and so always saturated.
    has_scores = study.model.has_predict_proba or not np.ptp(predictions, axis=0).any()
    return Diagnosis(findings, fit, has_scores and is_degenerate(predictions))


def sample_row_indices(row_count: int, max_count: int) -> Integers:
    """Return a seeded sample of row indices, in random order."""
    return np.random.default_rng(0).choice(row_count, min(row_count, max_count), replace=False)
