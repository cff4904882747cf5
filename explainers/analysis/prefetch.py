"""Background computation of the results that the pages are likely to request."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from explainers.analysis.dependence.curves import compute_effect_curves
from explainers.analysis.interaction.h_statistic import interactions
from explainers.analysis.interaction.pair_dependence import compute_pair_dependence
from explainers.backends.attributions import attributions, has_slow_attributions
from explainers.backends.options import DEFAULT_OPTIONS, ExplainOptions
from explainers.backends.selection import select_backend
from explainers.backends.sensitivity import rank_features_by_sensitivity
from explainers.core.feature_groups import GroupIndices, get_feature_groups
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.utils.cache import cached
from explainers.utils.scheduler import SCHEDULER, Job, JobStatus, Priority

_MAX_PREFETCHED_FEATURES = 8
_MAX_PREFETCHED_PAIRS = 5


def prefetch_results(study: Study) -> list[Job]:
    """Queue the initial results of Overview, Effects and Interactions, then the next ranks.

    Nothing is queued for a backend that calls the model, because it would block the model for too
    long.
    """
    if select_backend(study.model_data).calls_model:
        return []
    feature_count = len(study.tabular_features)
    pair_count = feature_count * (feature_count - 1) // 2
    effect_calls = [
        partial(_prefetch_effect, study, rank)
        for rank in range(min(feature_count, _MAX_PREFETCHED_FEATURES))
    ]
    pair_calls = [
        partial(_prefetch_pair, study, rank)
        for rank in range(min(pair_count, _MAX_PREFETCHED_PAIRS))
    ]
    first_pair_calls: list[partial[Any]] = (
        [partial(interactions, study), pair_calls[0]] if pair_calls else []
    )
    calls: list[partial[Any]] = [
        partial(explain_all_rows, study, DEFAULT_OPTIONS),
        *effect_calls[:1],
        *first_pair_calls,
        *effect_calls[1:],
        *pair_calls[1:],
    ]
    jobs = [get_job(call.func, *call.args) for call in calls]
    SCHEDULER.prefetch(list(zip(jobs, calls, strict=True)))
    return jobs


def poll_interactions(study: Study, timeout_seconds: float = 0) -> JobStatus:
    """Start computing `interactions(study)`, and wait at most `timeout_seconds` for it."""
    job = get_job(interactions, study)
    SCHEDULER.submit(job, partial(interactions, study), Priority.FOREGROUND)
    return SCHEDULER.wait_for_status(job, timeout_seconds)


def get_job(function: Callable[..., object], study: Study, *arguments: Hashable) -> Job:
    """Return the job of `function(study, *arguments)`, unique per data, groups and output."""
    return _get_job(
        study.model_data,
        get_feature_groups(study).group_indices,
        study.outcome_index,
        function,
        arguments,
    )


def explain_all_rows(study: Study, options: ExplainOptions) -> None:
    """Compute the attributions of every row, unless rows are slow to explain."""
    if not has_slow_attributions(study, options):
        attributions(study, options=options).in_unit("prediction")


def _prefetch_effect(study: Study, rank: int) -> None:
    if rank == 0 or not has_slow_attributions(study):
        features = rank_features_by_sensitivity(study.model_data, study.outcome_index)
        compute_effect_curves(study, features[rank], "prediction")


def _prefetch_pair(study: Study, rank: int) -> None:
    if rank == 0 or not has_slow_attributions(study):
        compute_pair_dependence(study, *interactions(study).get_pair_by_rank(rank))


@cached
def _get_job(
    model_data: ModelData,
    group_indices: GroupIndices,
    output_index: int,
    function: Callable[..., object],
    arguments: tuple[Hashable, ...],
) -> Job:
    return Job(function.__name__)
