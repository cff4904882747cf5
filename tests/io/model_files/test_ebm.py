import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV

from explainers import open_study
from explainers.io.model_files.loading import load_model
from tests.support.library_checks import assert_study_matches, make_table
from tests.support.model_files import save_joblib

glassbox = pytest.importorskip("interpret.glassbox")
pytestmark = pytest.mark.filterwarnings("ignore:Missing values detected")

FEATURES, LABELS, AMOUNTS = make_table()
FEATURES = FEATURES.assign(
    age=FEATURES.age.mask(FEATURES.index % 9 == 0),
    region=FEATURES.region.mask(FEATURES.index % 11 == 0),
    grade=(FEATURES.grade > 1).astype(int),
)
OPTIONS = {
    "interactions": [(0, 1), (1, 2), (2, 3)],
    "max_bins": 16,
    "max_interaction_bins": 6,
    "max_rounds": 20,
    "learning_rate": 0.1,
    "outer_bags": 1,
    "validation_size": 0,
    "n_jobs": 1,
}


@pytest.mark.parametrize("objective", ["log_loss", "rmse", "gamma_deviance"])
def test_ebm_is_explained_exactly(objective, tmp_path):
    if objective == "log_loss":
        model = glassbox.ExplainableBoostingClassifier(**OPTIONS).fit(FEATURES, LABELS)
    else:
        model = glassbox.ExplainableBoostingRegressor(objective=objective, **OPTIONS)
        model.fit(FEATURES, AMOUNTS)

    def predict(rows):
        return model.predict_proba(rows)[:, 1] if objective == "log_loss" else model.predict(rows)

    def predict_margin(rows):
        return model.eval_terms(rows).sum(axis=1) + model.intercept_

    for source in (model, save_joblib(model, tmp_path)):
        assert_study_matches(source, FEATURES, predict, predict_margin, "tree")


def test_ebm_multiclass_at_cuts_and_unseen_categories(tmp_path):
    model = glassbox.ExplainableBoostingClassifier(**OPTIONS | {"interactions": 0})
    model.fit(FEATURES, np.array(["a", "b", "c"])[LABELS + (FEATURES.income > 3)])
    cuts = model.bins_[1][0]
    rows = FEATURES[: len(cuts)].assign(income=cuts, region="south")
    for source in (model, save_joblib(model, tmp_path)):
        np.testing.assert_allclose(load_model(source)[0].predict(rows), model.predict_proba(rows))

    assert_study_matches(
        tmp_path / "model.joblib",
        FEATURES,
        lambda rows: model.predict_proba(rows)[:, 2],
        lambda rows: model.decision_function(rows)[:, 2],
        "tree",
        outcome="c",
    )


def test_ebm_file_inside_calibration(tmp_path):
    model = CalibratedClassifierCV(glassbox.ExplainableBoostingClassifier(**OPTIONS), cv=2)
    model.fit(FEATURES, LABELS)
    study = open_study(save_joblib(model, tmp_path), FEATURES)
    np.testing.assert_allclose(study.predictions, model.predict_proba(FEATURES)[:, 1])
