"""Recourse coverage: the fraction of unfavorably decided rows that have a counterfactual."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from explainers.analysis.recourse.candidate_decoding import FeatureChange
from explainers.analysis.recourse.counterfactuals import (
    build_counterfactual_problem,
    counterfactuals,
)
from explainers.analysis.recourse.goals import get_recourse_goal, get_recourse_mask
from explainers.core.filters import Segment, compute_segment_mask
from explainers.core.study import Study
from explainers.utils import progress
from explainers.utils.array_types import Integers
from explainers.utils.cache import cached, get_cached

DEFAULT_SAMPLE_SIZE = 100

ChangeDirection = Literal["up", "down", "other"]


@dataclass(frozen=True, eq=False)
class RecourseQuery:
    """The rows to search counterfactuals for, under the study's rules."""

    study: Study
    segment: Segment | None = None
    max_changes: int = 3
    sample_size: int = DEFAULT_SAMPLE_SIZE
    seed: int = 0

    @cached_property
    def unfavorable_indices(self) -> Integers:
        """The rows of the segment that have an unfavorable decision."""
        segment_mask = compute_segment_mask(self.segment, self.study.table)
        return np.flatnonzero(get_recourse_mask(self.study) & segment_mask)

    @cached_property
    def row_indices(self) -> Integers:
        """The rows to search: all unfavorable rows, or a sample if it saves a third of the work."""
        if len(self.unfavorable_indices) <= 1.5 * self.sample_size:
            return self.unfavorable_indices
        shuffled = np.random.default_rng(self.seed).permutation(self.unfavorable_indices)
        return np.sort(shuffled[: self.sample_size])

    @cached_property
    def fingerprint(self) -> tuple[object, ...]:
        """The cache key: every input on which the coverage depends."""
        if not len(self.row_indices):
            return ()
        problem = build_counterfactual_problem(
            self.study, int(self.row_indices[0]), goal=get_recourse_goal(self.study)
        )
        row_hashes = pd.util.hash_pandas_object(
            self.study.table[problem.column_names].take(self.row_indices)
        )
        return (
            problem.fingerprint,
            row_hashes.to_numpy().tobytes(),
            len(self.unfavorable_indices),
            self.max_changes,
        )


@dataclass(frozen=True)
class FeatureUsage:
    """The number of cheapest counterfactuals that change `feature`, and their shared direction."""

    feature: str
    counterfactual_count: int
    direction: ChangeDirection


@dataclass(frozen=True)
class RecourseCoverage:
    """Of `searched_count` unfavorable rows, `recourse_count` have a counterfactual."""

    unfavorable_count: int
    searched_count: int
    recourse_count: int
    inconclusive_count: int  # no counterfactual was found, but none was ruled out
    feature_usages: tuple[FeatureUsage, ...]  # most frequent first
    max_changes: int

    @property
    def is_sample(self) -> bool:
        """Whether `fraction` is estimated from a sample."""
        return self.searched_count < self.unfavorable_count

    @property
    def fraction(self) -> float:
        """The fraction of searched rows that have a counterfactual."""
        return self.recourse_count / (self.searched_count or 1)

    @property
    def confidence_interval(self) -> tuple[float, float]:
        """The 95% Wilson interval for `fraction` over all unfavorable rows."""
        if not self.is_sample:
            return self.fraction, self.fraction
        from scipy.stats import binomtest

        low, high = binomtest(self.recourse_count, self.searched_count).proportion_ci(
            method="wilson"
        )
        return float(low), float(high)


@cached
def compute_recourse_coverage(query: RecourseQuery) -> RecourseCoverage:
    """Search each row's cheapest counterfactual. Each is cached, so a stopped run resumes."""
    study, row_indices = query.study, query.row_indices.tolist()
    results = []
    for index, row_index in enumerate(row_indices):
        progress.report_fraction(index / len(row_indices))
        with progress.track_step(index, len(row_indices)):
            results.append(
                counterfactuals(
                    study, row_index, query.max_changes, goal=get_recourse_goal(study), max_plans=1
                )
            )
    return RecourseCoverage(
        unfavorable_count=len(query.unfavorable_indices),
        searched_count=len(row_indices),
        recourse_count=sum(bool(result.plans) for result in results),
        inconclusive_count=sum(not (result.plans or result.proven) for result in results),
        feature_usages=_count_feature_usages(
            [
                step
                for result in results
                for counterfactual in result.plans
                for step in counterfactual.steps
            ]
        ),
        max_changes=query.max_changes,
    )


def get_cached_coverage(query: RecourseQuery) -> RecourseCoverage | None:
    """Return the cached coverage for `query`, or None without computing it."""
    return get_cached(compute_recourse_coverage, query)


def _get_change_direction(step: FeatureChange) -> ChangeDirection:
    """Return "up" or "down" for a change between two numbers, and "other" for any other."""
    is_numeric = all(type(value) in (int, float) for value in (step.before, step.after))
    if not is_numeric or pd.isna(step.before):
        return "other"
    return "up" if step.after > step.before else "down"


def _count_feature_usages(steps: list[FeatureChange]) -> tuple[FeatureUsage, ...]:
    def get_common_direction(column: str) -> ChangeDirection:
        directions = {_get_change_direction(step) for step in steps if step.column == column}
        return directions.pop() if len(directions) == 1 else "other"

    counts = Counter(step.column for step in steps).most_common()
    return tuple(
        FeatureUsage(column, count, get_common_direction(column)) for column, count in counts
    )


def select_default_recourse_row(study: Study, segment: Segment | None) -> int:
    """Return an unfavorable row at the mildest quartile, as extreme rows seldom have recourse."""
    segment_mask = compute_segment_mask(segment, study.table)
    for mask in (segment_mask & get_recourse_mask(study), segment_mask):
        if len(row_indices := np.flatnonzero(mask)):
            sign = -1 if study.decision_rule.is_higher_favorable else 1
            unfavorability = study.predictions[row_indices] * sign
            return int(
                row_indices[np.argsort(unfavorability, kind="stable")[len(row_indices) // 4]]
            )
    return 0
