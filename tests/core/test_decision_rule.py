"""Without a cut-off from the user, decisions equal the model's own `predict`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from explainers import Settings, counterfactuals, open_study, record, story, verify, with_rows
from explainers.core.default_rule import _find_best_cutoff

# scikit-learn 1.9 deprecates SVC(probability=True), which saved models still use.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

GENERATOR = np.random.default_rng(0)
TABLE, NEW_ROWS = (
    pd.DataFrame(GENERATOR.normal(size=(200, 3)).round(3), columns=list("abc")) for _ in range(2)
)
SCORE = TABLE.a + TABLE.b + GENERATOR.normal(size=200)
RARE_TARGET, BALANCED_TARGET, MULTICLASS_TARGET = (
    np.digitize(SCORE, edges) for edges in ([2], [0], [1, 2.2])
)


class LowThresholdBooster(XGBClassifier):
    def predict(self, features):
        return (self.predict_proba(features)[:, 1] > 0.23).astype(int)


class PolicyWrapper:
    """Its decisions are not a function of its probabilities."""

    def fit(self, features, target):
        self.model = LogisticRegression().fit(features, target)
        return self

    def predict_proba(self, features):
        return self.model.predict_proba(features)

    def predict(self, features):
        return self.model.predict(features) | (np.asarray(features)[:, 2] > 1)


def make_svc():
    return SVC(probability=True, class_weight="balanced", random_state=0)


CASES = {
    "svc": (make_pipeline(StandardScaler(), make_svc()), RARE_TARGET),
    "svc_balanced": (make_svc(), BALANCED_TARGET),
    "svc_multiclass": (make_svc(), MULTICLASS_TARGET),
    "svc_one_vs_rest": (OneVsRestClassifier(make_svc()), MULTICLASS_TARGET),
    "svc_grid_search": (GridSearchCV(make_svc(), {"C": [1]}, cv=2), RARE_TARGET),
    "svc_fixed_threshold": (FixedThresholdClassifier(make_svc(), threshold=0.3), RARE_TARGET),
    "booster_subclass": (LowThresholdBooster(n_estimators=8, max_depth=2, n_jobs=1), RARE_TARGET),
    "policy_wrapper": (PolicyWrapper(), BALANCED_TARGET),
    "forest_with_ties": (RandomForestClassifier(6, random_state=0), BALANCED_TARGET),
}


@pytest.mark.parametrize("outcome", [0, 1])
@pytest.mark.parametrize("name", CASES)
def test_decisions_and_counterfactuals_follow_model_predict(name, outcome):
    model = CASES[name][0].fit(TABLE, CASES[name][1])
    study = open_study(model, TABLE, outcome=outcome, settings=Settings(rules=[]))
    labels = model.predict(TABLE)

    np.testing.assert_allclose(study.predictions, model.predict_proba(TABLE)[:, outcome], atol=1e-6)
    np.testing.assert_array_equal(study.decision_rule.get_decisions(), labels)
    new_decisions = with_rows(study, NEW_ROWS).decision_rule.get_decisions()
    np.testing.assert_array_equal(new_decisions, model.predict(NEW_ROWS))
    for row_index in (labels.argmax(), labels.argmin()):
        (counterfactual,) = counterfactuals(study, row_index, max_changes=2, max_plans=1).plans
        assert (
            model.predict(TABLE.iloc[[row_index]].assign(**counterfactual.changes))[0]
            != labels[row_index]
        )


@pytest.mark.parametrize("name", ["svc", "booster_subclass"])
def test_default_cutoff_separates_model_labels(name):
    model = CASES[name][0].fit(TABLE, RARE_TARGET)
    study = open_study(model, TABLE)
    np.testing.assert_array_equal(study.predictions > study.cutoff, model.predict(TABLE))


def test_outlier_decisions_equal_model_predict_at_tie():
    table = TABLE.iloc[:101]  # the 10th percentile is then the score of one row
    model = IsolationForest(n_estimators=10, contamination=0.1, random_state=0).fit(table)
    is_flagged = open_study(model, table).decision_rule.get_outcome_mask()
    np.testing.assert_array_equal(is_flagged, model.predict(table) == -1)


def test_onnx_svc_decisions_equal_label_output():
    skl2onnx = pytest.importorskip("skl2onnx")
    features = TABLE.to_numpy(np.float32)
    model = make_svc().fit(features, RARE_TARGET)
    study = open_study(skl2onnx.to_onnx(model, features), TABLE)
    np.testing.assert_array_equal(study.decision_rule.get_decisions(), model.predict(features))


def test_user_cutoff_overrides_model_labels():
    model = make_svc().fit(TABLE, RARE_TARGET)
    decisions = open_study(model, TABLE, cutoff=0.5).decision_rule.get_decisions()
    np.testing.assert_array_equal(decisions, model.predict_proba(TABLE)[:, 1] >= 0.5)
    assert (decisions != model.predict(TABLE)).any()


@pytest.mark.parametrize("name", ["svc_multiclass", "policy_wrapper"])
def test_record_names_model_label_that_is_not_most_probable(name):
    model = CASES[name][0].fit(TABLE, CASES[name][1])
    study = open_study(model, TABLE)
    labels = model.predict(TABLE)
    probabilities = model.predict_proba(TABLE)
    row_index = int(probabilities[np.arange(len(TABLE)), labels].argmin())
    assert probabilities[row_index].argmax() != labels[row_index]

    row_record = record(study, row_index)

    assert row_record["decision"] == f"classed as “class {labels[row_index]}”"
    assert row_record["confidence_score"] == pytest.approx(
        probabilities[row_index, labels[row_index]]
    )
    assert "cut-off" not in story(study, row_index).sentences[0]
    assert not verify(row_record, study)


@pytest.mark.parametrize("seed", range(20))
def test_find_best_cutoff_equals_exhaustive_search(seed):
    generator = np.random.default_rng(seed)
    scores = generator.integers(11, size=30) / 10
    is_positive = scores + generator.normal(0, 0.2, 30) > generator.random()

    def count_errors(cutoff):
        return ((scores > cutoff) != is_positive).sum()

    cutoff = _find_best_cutoff(scores, is_positive, np.ones(30), 0.5)

    assert 0 < cutoff < 1
    assert count_errors(cutoff) == min(map(count_errors, np.arange(0.05, 1, 0.1)))


@pytest.mark.parametrize(("outcome_is", "is_above"), [("good", False), ("bad", True), (None, True)])
def test_unfavorable_mask_of_regression_depends_on_outcome_is(outcome_is, is_above):
    settings = Settings(cutoff=1, wording={"outcome_is": outcome_is})
    study = open_study(LinearRegression().fit(TABLE, SCORE), TABLE, settings=settings)
    expected = (study.predictions >= 1) == is_above
    np.testing.assert_array_equal(study.decision_rule.get_unfavorable_mask(), expected)
