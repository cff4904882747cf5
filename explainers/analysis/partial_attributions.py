"""Progressive attributions for slow models and long tables: a sample first, then a job."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from explainers.analysis.prefetch import explain_all_rows, get_job
from explainers.backends.attributions import Attributions, attributions, has_slow_attributions
from explainers.backends.base import AttributionConfig
from explainers.backends.options import DEFAULT_OPTIONS, ExplainOptions, get_attribution_config
from explainers.backends.sampling import subsample_indices
from explainers.core.feature_groups import GroupIndices, get_feature_groups
from explainers.core.model_data import ModelData
from explainers.core.study import Study
from explainers.utils.array_types import Integers
from explainers.utils.cache import cached
from explainers.utils.scheduler import SCHEDULER, Job, JobStatus, Priority

_AttributionFunction = Callable[[Integers | None], Attributions]  # takes row indices

_FIRST_SAMPLE_SIZE = 8
_GROWTH_FACTOR = 3
_LONG_TABLE_ROW_COUNT = 250_000
_LONG_TABLE_SAMPLE_SIZE = 50_000
_MAX_FOREGROUND_STEP_SECONDS = 1.5  # a step that is expected to take longer is left to the job
_MAX_BACKGROUND_STEP_SECONDS = 120.0  # a step that is expected to take longer is not taken


@dataclass(frozen=True)
class PartialAttributions:
    """The attributions of the rows that are explained by now, and the status of the rest."""

    attributions: Attributions
    status: JobStatus


class _GrowingSample:
    """Ever larger samples of the table, each a superset of the previous one."""

    def __init__(self, row_count: int) -> None:
        self.row_indices: Integers | None = np.arange(0)  # None once it is the whole table
        self._permutation = np.random.default_rng(0).permutation(row_count)
        self._next_step_seconds = 0.0
        self._job = Job("grow_sample")
        self._lock = threading.Lock()
        self._has_first_sample = False

    @property
    def nbytes(self) -> int:
        return 2 * self._permutation.nbytes

    def poll_status(self, compute_attributions: _AttributionFunction) -> JobStatus:
        """Take the quick steps in the first call, and submit the others."""
        with self._lock:
            if not self._has_first_sample:
                self._grow_sample(compute_attributions, _MAX_FOREGROUND_STEP_SECONDS)
                self._has_first_sample = True
        if not self._can_grow(_MAX_BACKGROUND_STEP_SECONDS):
            return JobStatus(is_pending=False)
        grow = partial(self._grow_sample, compute_attributions, _MAX_BACKGROUND_STEP_SECONDS)
        SCHEDULER.submit(self._job, grow, Priority.BACKGROUND)
        return self._job.status

    def _can_grow(self, max_step_seconds: float) -> bool:
        return self.row_indices is not None and self._next_step_seconds <= max_step_seconds

    def _grow_sample(
        self, compute_attributions: _AttributionFunction, max_step_seconds: float
    ) -> None:
        while self.row_indices is not None and self._can_grow(max_step_seconds):
            is_first = len(self.row_indices) == 0
            sample_size = _FIRST_SAMPLE_SIZE if is_first else _GROWTH_FACTOR * len(self.row_indices)
            is_last = 1.5 * sample_size >= len(self._permutation)
            row_indices = None if is_last else np.sort(self._permutation[:sample_size])
            start_time = time.perf_counter()
            compute_attributions(row_indices).in_unit("prediction")
            elapsed_seconds = time.perf_counter() - start_time
            # The first step also prepares the model, so it overstates the cost of the next.
            cost_ratio = _GROWTH_FACTOR / 2 if is_first else _GROWTH_FACTOR
            self.row_indices = row_indices
            self._next_step_seconds = cost_ratio * elapsed_seconds


def poll_attributions(
    study: Study, options: ExplainOptions = DEFAULT_OPTIONS
) -> PartialAttributions:
    """Return every row's attributions if they are quick, else those of a growing random sample."""
    compute_attributions = partial(attributions, study, options=options)
    if has_slow_attributions(study, options):
        group_indices = get_feature_groups(study, options.use_groups).group_indices
        config = get_attribution_config(study, options)
        sample = _get_sample(study.model_data, group_indices, study.outcome_index, config)
        status = sample.poll_status(compute_attributions)
        return PartialAttributions(compute_attributions(sample.row_indices), status)
    row_count = len(study.model_data.rows)
    if row_count > _LONG_TABLE_ROW_COUNT:
        job = get_job(explain_all_rows, study, options)
        SCHEDULER.submit(job, partial(explain_all_rows, study, options), Priority.PREFETCH)
        if (status := job.status).is_pending:
            row_indices = subsample_indices(np.arange(row_count), _LONG_TABLE_SAMPLE_SIZE)
            return PartialAttributions(compute_attributions(row_indices), status)
    return PartialAttributions(compute_attributions(), JobStatus(is_pending=False))


@cached
def _get_sample(
    model_data: ModelData, group_indices: GroupIndices, output_index: int, config: AttributionConfig
) -> _GrowingSample:
    return _GrowingSample(len(model_data.rows))
