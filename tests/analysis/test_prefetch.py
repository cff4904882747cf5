import logging
import threading
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier

from explainers import attributions, interactions, open_study
from explainers.analysis import partial_attributions
from explainers.analysis.dependence.curves import compute_effect_curves
from explainers.analysis.partial_attributions import poll_attributions
from explainers.analysis.prefetch import explain_all_rows, get_job, prefetch_results
from explainers.backends.options import DEFAULT_OPTIONS
from explainers.backends.sensitivity import rank_features_by_sensitivity
from explainers.utils.scheduler import SCHEDULER

TIMEOUT_SECONDS = 120


@pytest.fixture(scope="module")
def study():
    rows = pd.DataFrame(np.random.default_rng(86).normal(size=(200, 3)), columns=list("xyz"))
    model = GradientBoostingClassifier(n_estimators=10, random_state=0)
    return open_study(model.fit(rows, rows.x * rows.y > 0), rows)


def test_prefetch_results_caches_the_first_views(study, caplog):
    for job in prefetch_results(study):
        assert not SCHEDULER.wait_for_status(job, TIMEOUT_SECONDS).is_pending
    with caplog.at_level(logging.DEBUG, "explainers.utils.cache"):
        attributions(study).in_unit("prediction")
        compute_effect_curves(
            study,
            rank_features_by_sensitivity(study.model_data, study.outcome_index)[0],
            "prediction",
        )
        assert len(interactions(study).pairs) == 3
    assert [record for record in caplog.records if record.thread == threading.get_ident()] == []


def test_poll_attributions_samples_a_long_table_until_the_job_succeeds(study, monkeypatch):
    monkeypatch.setattr(partial_attributions, "_LONG_TABLE_ROW_COUNT", 100)
    monkeypatch.setattr(partial_attributions, "_LONG_TABLE_SAMPLE_SIZE", 30)
    long_study = open_study(study.model.adapter.estimator, study.table[:150])

    with SCHEDULER.pause():
        first = poll_attributions(long_study)
    SCHEDULER.wait_for_status(
        get_job(explain_all_rows, long_study, DEFAULT_OPTIONS), TIMEOUT_SECONDS
    )
    last = poll_attributions(long_study)

    sample = first.attributions.values
    complete = last.attributions.values
    assert (len(sample), first.status.is_pending) == (30, True)
    assert (len(complete), last.status.is_pending) == (150, False)
    np.testing.assert_allclose(sample, complete.loc[sample.index])


def test_poll_attributions_resumes_growth_after_a_failure(study, monkeypatch, caplog):
    failures = [MemoryError()]

    def fail_once_in_background(*arguments, **keywords):
        if failures and threading.current_thread() is not threading.main_thread():
            raise failures.pop()
        return attributions(*arguments, **keywords)

    monkeypatch.setattr(partial_attributions, "attributions", fail_once_in_background)
    monkeypatch.setattr(partial_attributions, "has_slow_attributions", lambda *_: True)
    monkeypatch.setattr(partial_attributions, "_MAX_FOREGROUND_STEP_SECONDS", 0)
    while (result := poll_attributions(study)).status.is_pending:
        time.sleep(0.01)

    assert len(result.attributions.values) == len(study.table)
    assert "The background job grow_sample failed" in caplog.text
