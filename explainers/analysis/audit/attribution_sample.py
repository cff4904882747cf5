"""The attributions that the checks share: all rows, or a seeded sample for a slow model."""

import numpy as np
import pandas as pd

from explainers.analysis.importance.attribution_subset import AttributionSubset, select_attributions
from explainers.backends.attributions import Attributions, attributions, has_slow_attributions
from explainers.backends.options import DEFAULT_OPTIONS, PER_FEATURE, ExplainOptions
from explainers.backends.sampling import subsample_indices
from explainers.core.study import Study
from explainers.utils.array_types import Integers
from explainers.utils.cache import cached
from explainers.utils.weights import compute_frame_means

_SLOW_MODEL_ROW_COUNT = 48


def compute_sample_attributions(
    study: Study, row_indices: Integers | None = None, options: ExplainOptions = DEFAULT_OPTIONS
) -> Attributions:
    """Return the attributions of `row_indices` (default: all), subsampled if the model is slow."""
    if has_slow_attributions(study, options):
        candidates = np.arange(len(study.table)) if row_indices is None else row_indices
        row_indices = subsample_indices(candidates, _SLOW_MODEL_ROW_COUNT)
    else:
        attributions(study, options=options)  # caches all rows, so that any subset is a lookup
    return attributions(study, row_indices, options=options)


def compute_importance_shares(study: Study, options: ExplainOptions = DEFAULT_OPTIONS) -> pd.Series:
    """Return each feature group's fraction of the total mean |attribution|, largest first."""
    sample = compute_sample_attributions(study, options=options).in_unit("prediction")
    return _compute_shares(select_attributions(study, sample))


def compute_ungrouped_shares(study: Study) -> pd.Series:
    """Return `compute_importance_shares` for each feature, ignoring the feature groups."""
    return compute_importance_shares(study, PER_FEATURE)


@cached
def _compute_shares(subset: AttributionSubset) -> pd.Series:
    mean_abs = compute_frame_means(subset.attributions.values.abs(), subset.model_data.weights)
    return (mean_abs / (mean_abs.sum() or 1)).sort_values(ascending=False, kind="stable")
