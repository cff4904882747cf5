"""Scoring of plans on a sample of the table, by the model's training records and by the fit."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from explainers.io.repair.evidence import Comparison, collect_references, compare_column
from explainers.io.repair.fit import SIGNIFICANT_Z, SUGGESTIVE_Z, Fit, compute_fit, compute_gain_z
from explainers.io.repair.layouts import Layout
from explainers.io.repair.plans import Plan, PlanEvaluator
from explainers.models.model import Model
from explainers.models.prediction_errors import UnscorableRowsError
from explainers.models.training_stats import ColumnStats
from explainers.trees.binning import BinMapper
from explainers.utils.array_types import Floats

EVIDENCE_MARGIN = 0.2  # the difference in `Comparison.cost` that decides between two plans
PREDICTED_ROW_COUNT = 2000

_PROBE_ROW_COUNT = 50
_MIN_MATERIAL_DIFFERENCE = 0.003  # between predictions, in their standard deviations


@dataclass(frozen=True)
class Trial:
    """A plan's result. `predictions` is None if the model cannot score the plan's inputs."""

    plan: Plan
    comparisons: dict[str, Comparison]
    predictions: Floats | None
    fit: Fit | None

    @property
    def cost(self) -> float:
        """The disagreement with the training records, summed over the inputs."""
        return sum(comparison.cost for comparison in self.comparisons.values())

    def differs_from(self, other: "Trial") -> bool:
        """Return whether both have predictions, and these differ materially."""
        if self.predictions is None or other.predictions is None:
            return False
        difference = np.abs(self.predictions - other.predictions).mean()
        return bool(difference > _MIN_MATERIAL_DIFFERENCE * other.predictions.std(axis=0).max())


def rank_trial(candidate: Trial, current: Trial, *, tests_scale: bool = True) -> int:
    """Return 2 if `candidate` is clearly better, 1 if probably, 0 for a tie and -1 if worse."""
    if candidate.predictions is None or current.predictions is None:
        return -1 if candidate.predictions is None else 2
    evidence_gain = current.cost - candidate.cost
    z_score = compute_gain_z(candidate.fit, current.fit, tests_scale=tests_scale)
    if evidence_gain > EVIDENCE_MARGIN:
        return 2 if z_score > -SIGNIFICANT_Z else 0
    if evidence_gain < -EVIDENCE_MARGIN:
        return -1 if z_score < SIGNIFICANT_Z else 0
    if tests_scale and (bias_rank := _rank_by_bias(candidate, current)):
        return bias_rank
    if z_score > SUGGESTIVE_Z:
        return 2 if z_score > SIGNIFICANT_Z else 1
    return -1 if z_score < -SUGGESTIVE_Z else 0


def _rank_by_bias(candidate: Trial, current: Trial) -> int:
    """Prefer the only unbiased one of two trials that fit equally well after calibration."""
    if candidate.fit is None or current.fit is None:
        return 0
    if abs(compute_gain_z(candidate.fit, current.fit, tests_scale=False)) > SIGNIFICANT_Z:
        return 0
    biases = candidate.fit.compute_bias_z(), current.fit.compute_bias_z()
    if min(biases) > SUGGESTIVE_Z or max(biases) < SIGNIFICANT_Z:
        return 0
    return 2 if biases[0] < biases[1] else -1


class TrialRunner:
    """Runs plans for one layout on `table`, a shuffled sample, and caches the results."""

    def __init__(self, model: Model, table: pd.DataFrame, layout: Layout) -> None:
        self.model = model
        self.table = table
        self.layout = layout
        self.records: dict[str, list[ColumnStats]] = defaultdict(list)
        self.target: pd.Series | None = None
        self.evaluator = PlanEvaluator(table)
        self._comparisons: dict[Hashable, Comparison] = {}
        self._predictions: dict[Hashable, Floats | None] = {}

    @property
    def prediction_count(self) -> int:
        """The number of calls to the model so far."""
        return len(self._predictions)

    def load_records(self, plan: Plan, bin_mapper: BinMapper | None) -> None:
        """Find each input's training records, by tracing random numbers through the model."""
        probe = self.build_inputs(plan).head(_PROBE_ROW_COUNT)
        generator = np.random.default_rng(0)
        for name, model_input in zip(self.layout.names, self.model.inputs, strict=True):
            if probe[name].dtype.kind in "biuf" and model_input.kind != "category":
                probe[name] = generator.uniform(1, 2, len(probe))
        try:
            references = collect_references(self.model, probe, bin_mapper)
        except UnscorableRowsError:
            return
        for reference in references:
            if reference.input_index is not None:
                self.records[self.layout.names[reference.input_index]].append(reference.stats)

    def build_inputs(self, plan: Plan) -> pd.DataFrame:
        """Return the model's inputs under `plan`, for the rows that are predicted."""
        columns = {
            name: self.evaluator.compute_input(plan, name).array[:PREDICTED_ROW_COUNT]
            for name in self.layout.names
        }
        return pd.DataFrame(columns)

    def compare_input(self, plan: Plan, name: str) -> Comparison:
        """Compare the input `name` under `plan` with its training records."""
        if not self.records.get(name):
            return Comparison()
        key = self.evaluator.get_cache_key(plan, name)
        if key not in self._comparisons:
            values = self.evaluator.compute_input(plan, name).to_numpy(float)
            self._comparisons[key] = compare_column(values, self.records[name])
        return self._comparisons[key]

    def run_plan(self, plan: Plan) -> Trial:
        """Return the evidence, the predictions and the fit of `plan`."""
        names = self.layout.names
        key = tuple(self.evaluator.get_cache_key(plan, name) for name in names)
        if key not in self._predictions:
            self._predictions[key] = self._predict(plan)
        predictions = self._predictions[key]
        fit = None
        if predictions is not None:
            fit = compute_fit(self.target, self.model.classes, predictions)
        return Trial(
            plan, {name: self.compare_input(plan, name) for name in names}, predictions, fit
        )

    def _predict(self, plan: Plan) -> Floats | None:
        try:
            predictions = self.model.predict(self.build_inputs(plan))
        except UnscorableRowsError:
            return None
        return predictions if np.isfinite(predictions).all() else None
