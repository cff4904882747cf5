import logging

import numpy as np
import pytest

from explainers.analysis.importance.feature_importance import compute_global_importance
from explainers.core.filters import RangeFilter
from explainers.core.settings import GlossaryEntry, ScoreScale
from explainers.examples import open_example
from explainers.io.study_loading import apply_settings
from tests.support.linear_factories import (
    compute_linear_attributions,
    make_attribution_subset,
    make_linear_study,
)

WEIGHTS = {"noise": 0, "age": -3, "size": 10, "rooms": 1, "floor": 0.1}


def update_settings(study, **settings):
    return apply_settings(study, study.settings.model_copy(update=settings))


def test_global_importance_reports_rank_strength_and_trend():
    result = compute_global_importance(make_attribution_subset(make_linear_study(WEIGHTS)))
    assert [
        (importance.feature, importance.strength, importance.trend.shape)
        for importance in result.features
    ] == [
        ("size", "strong", "rises"),
        ("age", "moderate", "falls"),
        ("rooms", "weak", "rises"),
        ("floor", "negligible", "rises"),
        ("noise", "none", "none"),
    ]


@pytest.mark.parametrize("segment", [None, RangeFilter("age", low=1)])
@pytest.mark.parametrize("rows", [None, list(range(299, 0, -2))])
def test_global_importance_matches_known_attributions(segment, rows):
    study = make_linear_study(WEIGHTS)
    expected = compute_linear_attributions(study, WEIGHTS).loc[rows or slice(None)]
    if segment:
        expected = expected[study.table["age"][expected.index] >= 1]
    result = compute_global_importance(
        make_attribution_subset(study, segment=segment, row_indices=rows)
    )
    mean_abs = expected.abs().mean()
    assert {
        importance.feature: importance.mean_abs for importance in result.features
    } == pytest.approx(mean_abs.to_dict())
    assert {
        importance.feature: importance.share for importance in result.features
    } == pytest.approx(dict(mean_abs / mean_abs.sum()))
    predictions = study.predictions[expected.index]
    for percentile, fraction in (
        (result.output_p10, 0.1),
        (result.output_median, 0.5),
        (result.output_p90, 0.9),
    ):
        assert (
            np.mean(predictions < percentile - 1e-9)
            <= fraction
            <= np.mean(predictions <= percentile + 1e-9)
        )


def test_global_importance_cache_distinguishes_outcome_unit_scale_and_segment():
    loans = open_example("loans")
    wine = open_example("wine")
    favorable_wording = loans.settings.wording.model_copy(update={"outcome_is": "good"})
    subsets = [
        *(make_attribution_subset(loans, unit) for unit in ("prediction", "additive", "score")),
        make_attribution_subset(
            update_settings(loans, score=ScoreScale(points_to_double=40)), "score"
        ),
        make_attribution_subset(update_settings(loans, wording=favorable_wording), "score"),
        *(
            make_attribution_subset(update_settings(wine, outcome=label))
            for label in wine.model.classes
        ),
        *(make_attribution_subset(wine, segment=RangeFilter("alcohol", low)) for low in (12, 13)),
    ]
    for subset in subsets:
        values = subset.attributions.values.iloc[subset.indices]
        importances = compute_global_importance(subset).features
        assert {
            importance.feature: importance.mean_abs for importance in importances
        } == pytest.approx(dict(values.abs().mean()))
        assert {importance.feature: importance.mean for importance in importances} == pytest.approx(
            dict(values.mean()), abs=1e-6
        )


def test_global_importance_stays_cached_after_relabeling(caplog):
    study = make_linear_study(WEIGHTS)
    compute_global_importance(make_attribution_subset(study))
    with caplog.at_level(logging.DEBUG, "explainers.utils.cache"):
        compute_global_importance(
            make_attribution_subset(
                update_settings(study, glossary={"age": GlossaryEntry(label="Age")})
            )
        )
    assert "computed compute_global_importance" not in caplog.text


def test_select_attributions_treats_labeled_codes_as_categorical():
    study = make_linear_study(WEIGHTS)
    labeled_study = update_settings(study, glossary={"age": GlossaryEntry(values={1: "young"})})
    assert (
        make_attribution_subset(study).categorical_features,
        make_attribution_subset(labeled_study).categorical_features,
    ) == (set(), {"age"})
