"""Coordinate descent over the steps of a plan, and the test of whether the result is determined."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from explainers.io.matching.column_roles import infer_target
from explainers.io.repair import candidates
from explainers.io.repair.evidence import MAX_CONSISTENT_DISTANCE, POINT_KINDS
from explainers.io.repair.fit import SIGNIFICANT_Z, is_degenerate
from explainers.io.repair.layouts import is_text_column
from explainers.io.repair.plans import Plan, get_expression
from explainers.io.repair.trials import (
    EVIDENCE_MARGIN,
    PREDICTED_ROW_COUNT,
    Trial,
    TrialRunner,
    rank_trial,
)
from explainers.trees.binning import BinMapper

_MAX_ROUNDS = 3
_MAX_PREDICTIONS = 800  # calls to the model, so that every machine gives the same result
_MAX_TRIALS_PER_CHOICE = 60
_MAX_MISSING_INPUTS = 8
_MIN_SKILL = 0.02
_MAX_TREND_Z = 2.5
_SCALING_METHODS = ("standard", "minmax", "robust", "sample")


@dataclass(frozen=True)
class Choice:
    """Alternative edits of a plan, the usual ones first.

    Attributes:
        has_convention: Whether a tie goes to the usual edit. Otherwise it is undetermined.
        tests_scale: Whether the edits change the scale of the inputs.
        tests_trend: Whether to exclude edits that leave a trend of the residuals in the codes.
    """

    edits: Sequence[Plan]
    has_convention: bool = True
    tests_scale: bool = False
    tests_trend: bool = False


@dataclass(frozen=True)
class SearchResult:
    """The starting plan, the best one, and the alternatives that the evidence does not exclude."""

    runner: TrialRunner
    initial: Trial
    best: Trial
    alternatives: tuple[Trial, ...]
    is_supported: bool


class PlanSearch:
    """The search for one layout.

    Codes and fill values come from `table`, which is whole and in its own order.
    `excluded_columns`, such as the target, are never read.
    """

    def __init__(
        self, runner: TrialRunner, table: pd.DataFrame, excluded_columns: Collection[str]
    ) -> None:
        self.runner = runner
        self.table = table
        self.layout = runner.layout
        self.excluded_columns = set(excluded_columns)
        inputs = dict(zip(self.layout.names, runner.model.inputs, strict=True))
        self._categorical_names = {
            name for name in inputs if inputs[name].kind in ("category", "text")
        }
        self._untyped_names = {name for name in inputs if inputs[name].kind is None}
        self._derivations: dict[str, dict[str, float]] = {}
        self._alternatives: list[Trial] = []
        self._is_ambiguous = False

    def run(self, bin_mapper: BinMapper | None, *, infers_target: bool) -> SearchResult | None:
        """Return the best plan, or None if no plan gives inputs that the model can score."""
        if (initial := self._find_initial_trial()) is None:
            return None
        if infers_target and self._infer_target(initial):
            initial = self._find_initial_trial() or initial
        self.runner.load_records(initial.plan, bin_mapper)
        initial = self.runner.run_plan(initial.plan)
        starts = [initial]
        if not self.runner.records and (initial.plan.codes or self.layout.missing_names):
            # Rescaling can mask wrong codes or formulas, so one descent settles those first.
            self._descend(initial, allows_rescaling=False)
            starts.insert(0, self._best)
        result = None
        for start in starts:
            self._descend(start, allows_rescaling=True)
            is_better = result is None or rank_trial(self._best, result.best) == 2
            if is_better and all(map(self._is_derivation_plausible, self.layout.missing_names)):
                is_supported = not self._is_ambiguous and self._is_result_consistent()
                alternatives = tuple(self._alternatives)
                result = SearchResult(self.runner, initial, self._best, alternatives, is_supported)
            if result and result.is_supported:
                break
        return result

    def _descend(self, start: Trial, *, allows_rescaling: bool) -> None:
        """Decide every choice in turn, from `start`, until a round changes nothing."""
        self._best = start
        for _ in range(_MAX_ROUNDS):
            previous = self._best
            self._alternatives = []
            self._is_ambiguous = False
            for choice in self._iter_choices():
                if allows_rescaling or not choice.tests_scale:
                    self._decide_choice(choice)
            if self._best is previous:
                break

    def _find_initial_trial(self) -> Trial | None:
        """Return the plan with the fewest usual steps under which the model scores the rows."""
        plan = Plan(formulas=self.layout.dummies)
        if len(self.layout.missing_names) > _MAX_MISSING_INPUTS:
            return None
        sources = {
            name: column
            for name, column in self.runner.table.items()
            if name not in self.excluded_columns
            if column.dtype.kind in "biuf"
            or (is_text_column(column) and candidates.can_encode(column))
        }
        for name in sorted(self.layout.missing_names, key=len):  # `total` precedes `total_log`
            self._derivations[name] = candidates.rank_derivations(name, sources)
            finite_plans = (
                edited
                for formula in self._derivations[name]
                if self._is_input_finite(edited := plan.merge(self._derive(name, formula)), name)
            )
            if (derived_plan := next(finite_plans, None)) is None:
                return None
            plan = derived_plan
            sources[name] = self.runner.evaluator.compute_input(plan, name)
        texts = [
            name
            for name in self.layout.names
            if name in self.table and name not in self._categorical_names
            if is_text_column(self.table[name])
        ]
        for encoded_names in ([name for name in texts if name not in self._untyped_names], texts):
            if not all(candidates.can_encode(self.table[name]) for name in encoded_names):
                return None
            encoded = plan.merge(self._encode(encoded_names, 0))
            for candidate in (encoded, encoded.merge(self._fill_blanks(encoded))):
                if (trial := self.runner.run_plan(candidate)).predictions is not None:
                    return trial
        return None

    def _is_input_finite(self, plan: Plan, name: str) -> bool:
        values = self.runner.evaluator.compute_input(plan, name).to_numpy(float)
        return bool(np.isfinite(values).mean() > 0.5 and not np.isinf(values).any())

    def _infer_target(self, trial: Trial) -> bool:
        """Set the runner's target, and return whether one was found."""
        assert trial.predictions is not None
        head = self.runner.table.head(PREDICTED_ROW_COUNT)
        features = [name for name in self.layout.names if name in head]
        unused = [name for name in head if name not in {*features, *self.excluded_columns}]
        classes = self.runner.model.classes
        target = features and infer_target(head, unused, head[features], classes, trial.predictions)
        if target:
            self.runner.target = head[target.name]
            self.excluded_columns.add(target.name)
        return bool(target)

    def _derive(self, name: str, formula: str) -> Plan:
        encoded = self._encode(candidates.list_text_sources(formula, self.table), 0)
        return Plan(codes=encoded.codes, formulas={name: formula})

    def _encode(self, names: Collection[str], convention_index: int) -> Plan:
        codes = {name: candidates.list_conventional_codes(self.table[name]) for name in names}
        return Plan(codes={name: codes[name][convention_index] for name in codes})

    def _list_incomplete_columns(self, plan: Plan) -> list[str]:
        formulas = filter(None, plan.formulas.values())
        sources = [name for formula in formulas for name in get_expression(formula).columns]
        return [
            name
            for name in dict.fromkeys([*self.layout.names, *sources])
            if name in self.table and name not in self._categorical_names
            if 0 < self.table[name].isna().mean() < 1
        ]

    def _fill_blanks(self, plan: Plan) -> Plan:
        names = self._list_incomplete_columns(plan)
        return Plan(
            fills={name: candidates.list_fill_values(self.table[name])[0] for name in names}
        )

    def _iter_choices(self) -> Iterator[Choice]:
        """Yield each choice in turn. A later one depends on what the earlier ones decided."""
        numeric_names = [
            name
            for name in self.layout.names
            if name not in self._categorical_names
            if (column := self.runner.evaluator.compute_input(self._best.plan, name)).nunique() > 1
            if column.dtype.kind in "biuf"
        ]
        if self._best.plan.scalings or any(map(self._is_scale_suspect, numeric_names)):
            yield Choice(self._list_scaling_edits(numeric_names), tests_scale=True)
            self._desaturate(numeric_names)
        for name in sorted(self.layout.missing_names, key=len):
            edits = [Plan(formulas={name: formula}) for formula in self._derivations[name]]
            yield Choice(list(map(self._add_source_codes, edits)), has_convention=False)
            self._drop_unused_codes()
        for name in numeric_names:
            if name not in self.layout.missing_names:
                yield from self._iter_unit_choices(name)
        yield from self._iter_code_choices()
        if names := self._list_incomplete_columns(self._best.plan):
            yield Choice([self._fill_blanks(self._best.plan)])
            self._prefer_better_fit(self._fill_blanks(self._best.plan))
        for name in names:
            values = [*candidates.list_fill_values(self.table[name]), None]
            yield Choice([Plan(fills={name: value}) for value in values])

    def _desaturate(self, names: list[str]) -> None:
        """Without a target or records, take the usual scaler as a guess if it ends saturation."""
        best = self._best
        if best.fit is None and not self.runner.records and not best.plan.scalings:
            trial = self.runner.run_plan(best.plan.merge(self._list_scaling_edits(names)[0]))
            if trial.predictions is not None and not is_degenerate(trial.predictions):
                self._best = trial

    def _add_source_codes(self, edit: Plan) -> Plan:
        ((name, formula),) = edit.formulas.items()
        sources = candidates.list_text_sources(str(formula), self.table)
        if all(self._best.plan.codes.get(source) for source in sources):
            return edit
        return self._derive(name, str(formula))

    def _drop_unused_codes(self) -> None:
        plan = self._best.plan
        formulas = (str(plan.formulas[name]) for name in self.layout.missing_names)
        used_names = {name for formula in formulas for name in get_expression(formula).columns}
        used_names |= set(self.layout.names)
        if unused := [name for name in plan.codes if plan.codes[name] and name not in used_names]:
            self._best = self.runner.run_plan(plan.merge(Plan(codes=dict.fromkeys(unused))))

    def _prefer_better_fit(self, fills: Plan) -> None:
        """Take `fills` on any gain if text was encoded: such scripts often fill blanks too."""
        best = self._best
        if best.plan.codes and not best.plan.fills:
            trial = self.runner.run_plan(best.plan.merge(fills))
            if trial.fit and best.fit and trial.fit.skill > best.fit.skill:
                self._best = trial if rank_trial(trial, best) >= 0 else best

    def _is_scale_suspect(self, name: str) -> bool:
        if self.runner.records:
            return self._best.comparisons[name].distance > MAX_CONSISTENT_DISTANCE
        return self._best.fit is not None or is_degenerate(np.asarray(self._best.predictions))

    def _list_scaling_edits(self, names: list[str]) -> list[Plan]:
        """Return each scaler over all inputs, the original numbers, and the non-binary numbers."""
        numbers = [name for name in names if name in self.table]
        numbers = [name for name in numbers if not is_text_column(self.table[name])]
        continuous = [name for name in numbers if self.table[name].nunique() > 2]
        derived = self.layout.missing_names
        subsets = dict.fromkeys([tuple(names), (*numbers, *derived), (*continuous, *derived)])
        edits = [
            Plan(scalings={name: method if name in subset else None for name in names})
            for method in _SCALING_METHODS
            for subset in subsets
        ]
        return [edit for edit in edits if not self._breaks_exact_input(edit)]

    def _breaks_exact_input(self, edit: Plan) -> bool:
        plan = self._best.plan.merge(edit)
        return any(
            self.runner.compare_input(plan, name).distance > 2 * MAX_CONSISTENT_DISTANCE
            for name in edit.scalings
            if self._best.comparisons[name].is_exact
        )

    def _iter_unit_choices(self, name: str) -> Iterator[Choice]:
        best = self._best
        is_scaled = bool(best.plan.scalings.get(name))
        is_number = name in self.table and not is_text_column(self.table[name])
        is_changed = bool(is_number and best.plan.formulas.get(name))
        if self.runner.records:
            is_suspect = self._is_scale_suspect(name)
        elif best.fit is not None and self.runner.model.classes:
            is_suspect = is_degenerate(best.fit.predictions)
        else:
            is_suspect = best.fit is not None and best.fit.skill < 0
        if not (is_suspect or is_changed or (is_scaled and not best.comparisons[name].is_exact)):
            return
        kept = {name: None} if is_number else {}
        edits = [Plan(formulas=kept, scalings={name: None})]
        if is_number and (is_suspect or is_changed):
            edits += [
                Plan(formulas={name: formula}, scalings={name: None})
                for formula in candidates.list_unit_formulas(name)
            ]
        if is_number and is_scaled:  # a log before the scaler
            edits += [
                Plan(formulas={name: log}) for log in candidates.list_unit_formulas(name)[-2:]
            ]
        if self.runner.records and is_suspect:
            edits += [Plan(formulas=kept, scalings={name: method}) for method in _SCALING_METHODS]
        edits = [edit for edit in edits if self._is_input_finite(best.plan.merge(edit), name)]
        yield Choice(edits, has_convention=not is_changed, tests_scale=True)

    def _iter_code_choices(self) -> Iterator[Choice]:
        names = [name for name, codes in self._best.plan.codes.items() if codes]
        conventions = [self._encode(names, index) for index in range(3)] if names else []
        yield Choice(conventions, tests_trend=True)
        for name in names:
            codes = {name: self._best.plan.codes[name] for name in names}
            # Once one column has hand-written codes, sorted codes are no default for the others.
            has_convention = any(codes == convention.codes for convention in conventions)
            if not has_convention and len(codes[name] or ()) > candidates.MAX_PERMUTED_LEVELS:
                self._is_ambiguous = True
            manual_codes = candidates.list_manual_codes(self.table[name])
            edits = [Plan(codes={name: codes}) for codes in manual_codes]
            yield Choice(edits, has_convention, tests_trend=True)

    @property
    def _is_local(self) -> bool:
        """Whether the model has splits or stored rows, so that each code has its own effect."""
        records = (record for column in self.runner.records.values() for record in column)
        return any(record.kind in POINT_KINDS for record in records)

    def _has_code_trend(self, trial: Trial) -> bool:
        """Return whether the residuals of a model that is not local follow some column's codes.

        Such a model can fit better on other codes than on its own, but leaves a trend in those.
        """
        if trial.fit is None or self._is_local:
            return False
        for name, codes in trial.plan.codes.items():
            if codes:
                values = self.runner.evaluator.compute_input(trial.plan, name).to_numpy(float)
                if trial.fit.compute_trend_z(values) > _MAX_TREND_Z:
                    return True
        return False

    def _decide_choice(self, choice: Choice) -> None:
        """Move to the best edit of `choice`, and record the edits that remain possible."""
        trials = self._run_edits(choice.edits)
        if choice.tests_trend and not self._has_code_trend(self._best):
            trials = [trial for trial in trials if not self._has_code_trend(trial)]
        for trial in trials:
            rank = rank_trial(trial, self._best, tests_scale=choice.tests_scale)
            has_better_fit = trial.fit and self._best.fit and trial.fit.skill > self._best.fit.skill
            is_tie_break = rank >= 0 and has_better_fit and trial.differs_from(self._best)
            if rank == 2 or (is_tie_break and not choice.has_convention):
                self._best = trial
        codes = {name: mapping for name, mapping in self._best.plan.codes.items() if mapping}
        is_sorted = codes == self._encode(codes, 0).codes
        if choice.tests_trend and not is_sorted and not self._is_local:
            # With three or more levels, such a model can fit better on codes other than its own.
            self._is_ambiguous |= any(len(mapping) > 2 for mapping in codes.values())
        has_default = choice.has_convention and self._best.fit is not None
        for trial in trials:
            rank = rank_trial(trial, self._best, tests_scale=choice.tests_scale)
            # Among unsorted codes without a trend, the better fit is no evidence.
            is_trend_tie = (
                choice.tests_trend and not (has_default and is_sorted) and not self._is_local
            )
            if (rank >= 0 or is_trend_tie) and trial.differs_from(self._best):
                self._alternatives.append(trial)
                self._is_ambiguous |= rank > 0 or not has_default

    def _run_edits(self, edits: Sequence[Plan]) -> list[Trial]:
        """Return the trials of the edits that the training records do not already exclude."""
        plans = [self._best.plan.merge(edit) for edit in edits]
        is_single_input = all(len(edit.formulas) == 1 and not edit.codes for edit in edits)
        names = list(edits[0].formulas) if edits and is_single_input else self.layout.names
        costs = [
            sum(self.runner.compare_input(plan, name).cost for name in names)
            for plan in (self._best.plan, *plans)
        ]
        max_cost = min(costs) + EVIDENCE_MARGIN
        plans = [plan for plan, cost in zip(plans, costs[1:], strict=True) if cost <= max_cost]
        if self.runner.prediction_count >= _MAX_PREDICTIONS:
            self._is_ambiguous |= bool(plans)
            return []
        return list(map(self.runner.run_plan, plans[:_MAX_TRIALS_PER_CHOICE]))

    def _is_derivation_plausible(self, name: str) -> bool:
        """Return whether the name or a training record points to the chosen formula."""
        comparison = self._best.comparisons[name]
        name_score = self._derivations[name][str(self._best.plan.formulas[name])]
        if comparison.distance > MAX_CONSISTENT_DISTANCE:
            return False
        values = self.runner.evaluator.compute_input(self._best.plan, name)
        # Whole numbers reproduce thresholds by chance.
        is_reproduced = comparison.match_rate > 0 and bool((values.dropna() % 0.5 != 0).any())
        return name_score >= 1 or (comparison.is_exact and (name_score > 0 or is_reproduced))

    def _is_result_consistent(self) -> bool:
        """Return whether the best plan also passes absolute tests, besides beating the others."""
        best = self._best
        comparisons = best.comparisons
        if any(comparison.excess > 1 for comparison in comparisons.values()):
            return False
        changed = [name for name in best.plan.list_columns() if name in comparisons]
        changed = [name for name in changed if name not in self.layout.dummies]
        if any(comparisons[name].distance > 2 * MAX_CONSISTENT_DISTANCE for name in changed):
            return False
        if not all(map(self._is_derivation_confirmed, self.layout.missing_names)):
            return False
        if not best.plan.codes and changed and all(comparisons[name].is_exact for name in changed):
            return True
        if best.fit is None:
            return bool(self.runner.records)
        if self._has_code_trend(best):
            return False
        is_scale_unrecorded = not self.runner.records and any(best.plan.scalings.values())
        if (
            is_scale_unrecorded
            and self.runner.model.classes
            and best.fit.compute_bias_z() > SIGNIFICANT_Z
        ):
            return False
        calibrated_skill = best.fit.calibrate().skill
        if self.runner.model.classes:
            is_saturated = not self.runner.records and is_degenerate(best.fit.predictions)
            return calibrated_skill > _MIN_SKILL and not is_saturated
        min_share = 0.3 if self.runner.records else 0.8  # boosters may be shrunk toward the mean
        return best.fit.skill > max(_MIN_SKILL, min_share * calibrated_skill)

    def _is_derivation_confirmed(self, name: str) -> bool:
        """Return whether the input `name` reproduces its training records, if it has enough."""
        comparison = self._best.comparisons[name]
        if self._derivations[name][str(self._best.plan.formulas[name])] >= candidates.NAMED_SCORE:
            return True
        has_records = any(len(record.values) > 1 for record in self.runner.records.get(name, ()))
        return comparison.is_exact or not has_records
