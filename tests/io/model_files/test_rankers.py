import catboost
import lightgbm
import numpy as np
import pytest
import xgboost

from explainers.utils.errors import InputError
from tests.support.library_checks import assert_study_matches, make_table
from tests.support.model_files import make_native_saver, save_joblib

FEATURES = make_table()[0].drop(columns="region")
RELEVANCE = make_table()[1] + (FEATURES.income > 3)
QUERY_IDS = np.repeat(np.arange(9), 10)


def fit_ranker(library):
    if library == "xgboost":
        return xgboost.XGBRanker(n_estimators=5).fit(FEATURES, RELEVANCE, qid=QUERY_IDS)
    if library == "lightgbm":
        ranker = lightgbm.LGBMRanker(n_estimators=5, min_child_samples=5, verbose=-1)
        return ranker.fit(FEATURES, RELEVANCE, group=np.bincount(QUERY_IDS))
    ranker = catboost.CatBoostRanker(iterations=5, depth=3, verbose=0, allow_writing_files=False)
    return ranker.fit(FEATURES, RELEVANCE, group_id=QUERY_IDS)


@pytest.mark.parametrize(
    ("library", "suffix"), [("xgboost", "ubj"), ("lightgbm", "txt"), ("catboost", "cbm")]
)
def test_ranker_scores_are_explained_exactly(library, suffix, tmp_path):
    ranker = fit_ranker(library)
    for source in (
        ranker,
        save_joblib(ranker, tmp_path),
        make_native_saver(suffix)(ranker, tmp_path),
    ):
        study = assert_study_matches(source, FEATURES, ranker.predict, ranker.predict, "tree")
        with pytest.raises(InputError, match="could not be refitted"):  # it needs query groups
            study.model.refit(FEATURES, RELEVANCE)
