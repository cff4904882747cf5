"""LIME, through the `lime` package: a locally weighted linear model around one row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from explainers.backends.attributions import attributions
from explainers.backends.options import SHAPLEY
from explainers.backends.sampling import subsample_indices
from explainers.backends.selection import get_output_link
from explainers.backends.validation import validate_row_indices
from explainers.core import grids
from explainers.core.feature_groups import GroupIndices, get_feature_groups
from explainers.core.feature_stats import get_feature_stats
from explainers.core.model_data import ModelData, build_hybrid_rows
from explainers.core.study import Study
from explainers.models.links import Link
from explainers.utils import progress
from explainers.utils.array_types import Floats, Integers
from explainers.utils.cache import cached
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

MIN_R_SQUARED = 0.6
MIN_STABILITY = 0.95
SEED_COUNT = 10
STABILITY_TOP_COUNT = 3

_MAX_FEATURE_COUNT = 300
_SAMPLES_PER_FEATURE = 50
_MIN_SAMPLE_COUNT = 1000
# These two apply to one seed, and limit only the doubling of the sample.
_MAX_SAMPLE_COUNT = 16_000
_MAX_CELL_COUNT = 500_000
_POOL_SIZE = 5000
_LINK_FUNCTIONS: dict[object, Callable[[Floats], Floats]] = {
    Link.LOGIT: lambda probabilities: special.logit(probabilities.clip(1e-15, 1 - 1e-15)),
    Link.LOG: lambda means: np.log(means.clip(1e-300)),
}


@dataclass(frozen=True, eq=False)
class LimeExplanation:
    """LIME and SHAP attributions of one row, largest first, in the units of `predict`.

    A LIME attribution is the coefficient times the row's distance from the table's mean. The
    attributions and `r_squared`, the weighted R², are means over the seeds.
    """

    lime_attributions: pd.Series
    shap_attributions: pd.Series
    r_squared: float
    stability: float
    sample_count: int  # for each seed

    @property
    def is_reliable(self) -> bool:
        """Whether a linear model fits the predictions around the row."""
        return self.r_squared >= MIN_R_SQUARED


class _EncodedFeature(NamedTuple):
    """A feature as numbers for `lime`: a z-score, or an indicator of the explained row's value."""

    numbers: Floats  # one per row of the pool, whose first row is the explained one
    is_indicator: bool
    source_row_indices: Integers  # indicator: the rows with 0; else the finite rows by value

    def find_source_rows(self, sampled_values: Floats, rng: np.random.Generator) -> Integers:
        """Return the pool rows nearest to `sampled_values`, so the model gets only real values."""
        if self.is_indicator:
            return np.where(
                sampled_values == 1, 0, rng.choice(self.source_row_indices, len(sampled_values))
            )
        values = self.numbers[self.source_row_indices]
        midpoints = (values[1:] + values[:-1]) / 2
        return self.source_row_indices[midpoints.searchsorted(sampled_values)]


def compute_lime_explanation(study: Study, row_index: int) -> LimeExplanation:
    """Explain `row_index`, doubling the sample until the top three are stable or up to a limit."""
    if len(study.features) > _MAX_FEATURE_COUNT:
        raise InputError(
            translate(
                "LIME is offered for up to {max_count} columns, and this model reads {count:,}.",
                max_count=_MAX_FEATURE_COUNT,
                count=len(study.features),
            )
        )
    model_data = study.model_data
    output_index = study.outcome_index
    row_index = int(validate_row_indices(study, row_index)[0])
    attributions_by_seed, r_squared, sample_count = _run_lime_until_stable(
        model_data, get_feature_groups(study).group_indices, output_index, row_index
    )
    margin_attributions = attributions(study, [row_index], options=SHAPLEY)
    shap_values = margin_attributions.in_unit("prediction").values.iloc[0]
    lime_values = pd.Series(attributions_by_seed.mean(axis=0), index=shap_values.index)
    if get_output_link(model_data, output_index) in _LINK_FUNCTIONS:
        # LIME was fitted to the margin, so it is rescaled as the SHAP values are.
        margin_total = margin_attributions.values.iloc[0].abs().sum()
        lime_values *= shap_values.abs().sum() / (margin_total or 1)
    lime_values, shap_values = (
        values.sort_values(key=abs, ascending=False, kind="stable")
        for values in (lime_values, shap_values)
    )
    return LimeExplanation(
        lime_values,
        shap_values,
        r_squared,
        compute_rank_stability(attributions_by_seed),
        sample_count,
    )


def compute_rank_stability(attributions_by_seed: Floats) -> float:
    """Return the mean overlap of each seed's top three features with those of the mean.

    `attributions_by_seed` has shape (seed_count, feature_count).
    """

    def get_top_indices(values: Floats) -> Integers:
        return np.argsort(-np.abs(values), kind="stable")[..., :STABILITY_TOP_COUNT]

    top_by_seed = get_top_indices(attributions_by_seed)
    top_of_mean = get_top_indices(attributions_by_seed.mean(axis=0))
    return float(np.isin(top_by_seed, top_of_mean).mean())


@cached
def _run_lime_until_stable(
    model_data: ModelData, group_indices: GroupIndices, output_index: int, row_index: int
) -> tuple[Floats, float, int]:
    """Return the attributions by seed and group, the mean R², and the final sample count."""
    background = model_data.background.rows
    sample = background.take(subsample_indices(np.arange(len(background)), _POOL_SIZE))
    pool = pd.concat([model_data.rows.take([row_index]), sample], ignore_index=True)
    features = [
        _encode_feature(values, get_feature_stats(model_data, name).kind == "category")
        for name, values in pool.items()
    ]
    sample_count = max(_MIN_SAMPLE_COUNT, _SAMPLES_PER_FEATURE * len(group_indices))
    max_sample_count = min(_MAX_SAMPLE_COUNT, _MAX_CELL_COUNT // len(group_indices))
    while True:
        runs = [
            _run_lime(model_data, output_index, pool, features, sample_count, seed)
            for seed in range(SEED_COUNT)
        ]
        attributions_by_seed: Floats = np.array(
            [np.bincount(group_indices, values) for values, _ in runs], dtype=np.float64
        )
        is_stable = compute_rank_stability(attributions_by_seed) >= MIN_STABILITY
        if is_stable or 2 * sample_count > max_sample_count:
            mean_r_squared = float(np.mean([r_squared for _, r_squared in runs]))
            return attributions_by_seed, mean_r_squared, sample_count
        sample_count *= 2


def _encode_feature(values: pd.Series, is_categorical: bool) -> _EncodedFeature:
    codes, distinct = pd.factorize(values)
    if not is_categorical and len(distinct) > 2:
        numbers = grids.to_float_array(values)
        is_finite = np.isfinite(numbers)
        if is_finite[0]:
            finite_indices = np.flatnonzero(is_finite)
            z_scores = (numbers - numbers[finite_indices].mean()) / (
                numbers[finite_indices].std() or 1
            )
            return _EncodedFeature(
                np.where(is_finite, z_scores, 0),
                False,
                finite_indices[numbers[finite_indices].argsort()],
            )
    equals_explained = codes == codes[0]
    return _EncodedFeature(
        equals_explained * 1.0, True, np.flatnonzero(~equals_explained | equals_explained.all())
    )


def _run_lime(
    model_data: ModelData,
    output_index: int,
    pool: pd.DataFrame,
    features: list[_EncodedFeature],
    sample_count: int,
    seed: int,
) -> tuple[Floats, float]:
    from lime.lime_tabular import LimeTabularExplainer

    rng = np.random.default_rng(seed)
    link = get_output_link(model_data, output_index)

    def predict(sampled_values: Floats) -> Floats:
        source_row_indices = [
            feature.find_source_rows(values, rng)
            for feature, values in zip(features, sampled_values.T, strict=True)
        ]
        hybrid_rows = build_hybrid_rows(pool, np.column_stack(source_row_indices))
        predictions = model_data.model.predict(hybrid_rows)[:, output_index].astype(float)
        return _LINK_FUNCTIONS[link](predictions) if link in _LINK_FUNCTIONS else predictions

    encoded_pool = np.column_stack([feature.numbers for feature in features])
    explainer = LimeTabularExplainer(
        encoded_pool,
        mode="regression",
        categorical_features=[
            index for index, feature in enumerate(features) if feature.is_indicator
        ],
        discretize_continuous=False,
        sample_around_instance=True,
        feature_selection="none",
        random_state=seed,
    )
    explanation = explainer.explain_instance(encoded_pool[0], predict, num_samples=sample_count)
    slopes = (
        np.array([slope for _, slope in sorted(explanation.local_exp[1])]) / explainer.scaler.scale_
    )
    progress.report_fraction((seed + 1) / SEED_COUNT)
    return slopes * (encoded_pool[0] - encoded_pool.mean(axis=0)), float(explanation.score)
