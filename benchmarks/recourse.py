"""Counterfactual search against DiCE and treecf: the time for one row, and the result's cost."""

import contextlib
import io
import statistics
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from benchmarks.timing import TimingComparison, time_call
from benchmarks.workloads import fit_reference_model, load_public_table, make_reference_table
from explainers import counterfactuals, open_study
from explainers.core.study import Study
from explainers.utils.array_types import Floats
from explainers.utils.cache import clear_cache

ROW_COUNT = 50
EXACT_SEARCH_ROW_COUNT = 3
MAX_CHANGES = 3

# Maps a row index to the feature values of its counterfactual, or to None if there is none.
Search = Callable[[int], Floats | None]


@dataclass
class RecourseCase:
    """A model, a numeric table, and the features that a counterfactual may change."""

    name: str
    model: Any
    table: pd.DataFrame
    mutable_features: list[str]

    @cached_property
    def study(self) -> Study:
        """The study of `model` on `table`."""
        return open_study(self.model, self.table)

    @property
    def frozen_features(self) -> list[str]:
        """The features that are not mutable."""
        return [feature for feature in self.table if feature not in self.mutable_features]

    def list_declined_rows(self, count: int) -> list[int]:
        """Return the indices of the first `count` rows above the cutoff."""
        return np.flatnonzero(self.study.predictions > 0.5)[:count].tolist()

    def find_counterfactual(self, row_index: int, max_changes: int = MAX_CHANGES) -> Floats | None:
        """Return Whybench's lowest-cost counterfactual, constrained only by the frozen features."""
        rules = [{"frozen": self.frozen_features}]
        result = counterfactuals(self.study, row_index, max_changes, rules, max_plans=1)
        if not result.plans:
            return None
        values = self.table.iloc[row_index].to_dict() | result.plans[0].changes
        return np.array(list(values.values()), float)

    def compute_change_sizes(self, row_index: int, counterfactual: Floats) -> Floats:
        """Return the size of each nonzero change, in standard deviations."""
        factual = self.table.iloc[row_index].to_numpy(float)
        sizes = np.abs(counterfactual - factual) / self.table.std(ddof=0)
        return sizes[sizes > 1e-6].to_numpy()


def run_benchmark() -> Iterator[TimingComparison]:
    """Time the reference model and two public credit tables."""
    table = make_reference_table()[0][:10_000]
    model = fit_reference_model()
    yield from _compare_all_searches(
        RecourseCase("12 free columns", model, table, list(table)[:12])
    )
    case = RecourseCase("50 free columns", model, table, list(table))
    yield _compare_search(case, "treecf, genetic", _make_treecf_search(case), ROW_COUNT)
    for name in ("german_credit", "hmeq"):
        table, labels = load_public_table(name)
        model = xgboost.XGBClassifier(n_estimators=300, max_depth=6, learning_rate=0.1)
        case = RecourseCase(f"{name}, 12 free", model.fit(table, labels), table, list(table)[:12])
        yield from _compare_all_searches(case)


def _compare_all_searches(case: RecourseCase) -> Iterator[TimingComparison]:
    yield _compare_search(case, "DiCE, random", _make_dice_search(case), ROW_COUNT)
    yield _compare_search(case, "treecf, genetic", _make_treecf_search(case), ROW_COUNT)
    exact_search = _make_treecf_search(case, "exact")
    yield _compare_search(case, "treecf, exact", exact_search, EXACT_SEARCH_ROW_COUNT)


def _compare_search(
    case: RecourseCase, reference_name: str, reference_search: Search, row_count: int
) -> TimingComparison:
    warmup_index, *row_indices = case.list_declined_rows(row_count + 1)
    clear_cache()
    case.find_counterfactual(warmup_index)
    reference_search(warmup_index)
    seconds, _ = _time_search(case.find_counterfactual, row_indices)
    reference_seconds, reference_results = _time_search(reference_search, row_indices)
    cost_ratios = []
    for row_index, counterfactual in zip(row_indices, reference_results, strict=True):
        ratio = _compute_cost_ratio(case, row_index, counterfactual)
        if ratio is not None:
            cost_ratios.append(ratio)
    remark = (
        f"{len(cost_ratios)} of its {len(row_indices)} results are valid with at most "
        f"{MAX_CHANGES} changes"
    )
    if cost_ratios:
        cheaper_count = sum(ratio < 1 - 1e-4 for ratio in cost_ratios)
        median_ratio = statistics.median(cost_ratios)
        remark += f", at {median_ratio:.2f}× Whybench's cost; {cheaper_count} cost less"
    job = f"One plan, {case.name}"
    return TimingComparison(job, seconds, reference_name, reference_seconds, remark)


def _time_search(search: Search, row_indices: list[int]) -> tuple[float, list[Floats | None]]:
    """Return the median seconds per row, without clearing the cache, and each row's result."""
    runs = [time_call(partial(search, index), repeats=1, setup=None) for index in row_indices]
    return statistics.median(seconds for seconds, _ in runs), [result for _, result in runs]


def _compute_cost_ratio(
    case: RecourseCase, row_index: int, reference: Floats | None
) -> float | None:
    """Return the cost of `reference` over Whybench's with as few changes, or None if invalid."""
    if reference is None:
        return None
    reference_sizes = case.compute_change_sizes(row_index, reference)
    if not 0 < len(reference_sizes) <= MAX_CHANGES:
        return None
    if case.study.predict(pd.DataFrame([reference], columns=case.table.columns))[0] >= 0.5:
        return None
    counterfactual = case.find_counterfactual(row_index, len(reference_sizes))
    if counterfactual is None:
        return 0.0
    cost = case.compute_change_sizes(row_index, counterfactual).sum()
    return float(reference_sizes.sum() / max(cost, 1e-6))


def _make_treecf_search(case: RecourseCase, backend: str = "genetic") -> Search:
    import treecf

    integer_features = [name for name, values in case.table.items() if (values % 1 == 0).all()]
    explainer = treecf.Explainer(
        case.model,
        background=case.table.to_numpy(float),
        constraints=[treecf.Freeze(feature) for feature in case.frozen_features],
        normalizers=case.table.std(ddof=0).to_numpy(),
        value_policy=dict.fromkeys(integer_features, "integer"),
    )
    goal = treecf.Target.probability(range=(0, 0.5))

    def find_counterfactual(row_index: int) -> Floats | None:
        factual = case.table.iloc[row_index].to_numpy(float)
        with warnings.catch_warnings(action="ignore"):  # treecf warns when a search times out
            return getattr(explainer.explain(factual, goal, backend, seed=0), "x_cf", None)

    return find_counterfactual


def _make_dice_search(case: RecourseCase) -> Search:
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    labeled_table = case.table.assign(label=case.model.predict(case.table))
    data = dice_ml.Data(
        dataframe=labeled_table, continuous_features=list(case.table), outcome_name="label"
    )
    explainer = dice_ml.Dice(data, dice_ml.Model(case.model, backend="sklearn"), method="random")

    def find_counterfactual(row_index: int) -> Floats | None:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.suppress(UserConfigValidationException),  # raised if nothing is found
        ):
            result = explainer.generate_counterfactuals(
                case.table.iloc[[row_index]],
                1,
                features_to_vary=case.mutable_features,
                random_seed=0,
            )
            return result.cf_examples_list[0].final_cfs_df[list(case.table)].to_numpy(float)[0]
        return None

    return find_counterfactual
