"""A notice's reasons and plan agree with its decision."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from explainers import Settings, open_study
from explainers.export.notice_text import build_notice

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)).round(2), columns=list("abcd"))
SCORE = TABLE.sum(axis=1)


@pytest.mark.parametrize("outcome_is", [None, "bad", "good"])
@pytest.mark.parametrize("class_edges", [[2], [0, 2]])
def test_build_notice_reasons_and_counterfactual_agree_with_decision(class_edges, outcome_is):
    model = LogisticRegression().fit(TABLE, np.digitize(SCORE, class_edges))
    outcome = len(class_edges)
    settings = Settings(outcome=outcome, wording={"outcome_is": outcome_is}, rules=[])
    study = open_study(model, TABLE, settings=settings)
    is_outcome = model.predict(TABLE) == outcome
    # A score of 1.2 is higher than typical, but is not decided as the outcome.
    for score in (1.2, 3):
        row = int((SCORE - score).abs().argmin())
        reasons, *other_sections = build_notice(study, row).sections

        expected_verb = "Raised" if is_outcome[row] else "Lowered"
        assert {reason.split()[0] for reason in reasons.list_items} <= {expected_verb}
        is_unfavorable = outcome_is == ("bad" if is_outcome[row] else "good")
        assert any(section.list_items for section in other_sections) == is_unfavorable


def test_build_notice_for_favorable_regression_has_no_counterfactual():
    settings = Settings(wording={"outcome_is": "good"})
    study = open_study(LinearRegression().fit(TABLE, SCORE), TABLE, settings=settings)
    assert not build_notice(study, int(SCORE.argmax())).sections[1].list_items
