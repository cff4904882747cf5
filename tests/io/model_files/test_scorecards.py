import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline

from explainers.io.model_files.loading import load_model
from tests.support.library_checks import assert_study_matches, make_table
from tests.support.model_files import save_pickle

optbinning = pytest.importorskip("optbinning")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # its use of pandas

FEATURES, LABELS, AMOUNTS = make_table(200)
FEATURES = FEATURES.assign(
    age=FEATURES.age.mask(FEATURES.index % 9 == 0),
    income=FEATURES.income.mask(FEATURES.index % 10 == 0, -9),
    region=FEATURES.region.mask(FEATURES.index % 40 == 0, "rare"),
)


def make_process(special_codes):
    return optbinning.BinningProcess(
        list(FEATURES),
        categorical_variables=["region", "grade"],
        special_codes=special_codes,
        max_n_prebins=5,
        binning_fit_params={"region": {"cat_cutoff": 0.05}},
    )


@pytest.mark.parametrize("is_binary", [True, False])
@pytest.mark.parametrize(("metric", "codes"), [(0, [-9]), ("empirical", {"refused": -9})])
def test_scorecard_is_explained_exactly(is_binary, metric, codes, tmp_path):
    estimator = LogisticRegression() if is_binary else LinearRegression()
    card = optbinning.Scorecard(make_process(codes), estimator)
    target = LABELS if is_binary else AMOUNTS
    card.fit(FEATURES, target, metric_special=metric, metric_missing=metric)

    def predict(rows):
        return card.predict_proba(rows)[:, 1] if is_binary else card.predict(rows)

    def predict_margin(rows):
        return logit(predict(rows)) if is_binary else predict(rows)

    unseen = FEATURES.assign(region="south")
    for source in (card, save_pickle(card, tmp_path)):
        assert_study_matches(source, FEATURES, predict, predict_margin, "linear")
        np.testing.assert_allclose(load_model(source)[0].predict(unseen)[:, -1], predict(unseen))


def test_binning_process_in_pipeline(tmp_path):
    pipeline = make_pipeline(make_process([-9]), LinearRegression()).fit(FEATURES, AMOUNTS)
    for source in (pipeline, save_pickle(pipeline, tmp_path)):
        assert_study_matches(source, FEATURES, pipeline.predict, pipeline.predict, "linear")
