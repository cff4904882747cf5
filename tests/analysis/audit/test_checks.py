"""Each check reports a planted defect, and passes the true model."""

import inspect
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from explainers import open_study, review
from explainers.analysis.audit import registry
from explainers.analysis.audit.checks.refits import check_refits
from explainers.presentation.theme import DARK_THEME
from explainers.utils import cache
from tests.support.audit_factories import (
    GLOSSARY,
    TRUE_WEIGHTS,
    make_audit_study,
    make_credit_table,
    make_logistic_study,
)
from tests.support.hostile_text import make_hostile_model_and_table

TABLE = make_credit_table()
FEATURES = list(TRUE_WEIGHTS)
IS_WOMAN = (TABLE["sex"] == "f") * 1.0
NOISE = np.random.default_rng(1).normal(size=len(TABLE))


def make_extra_feature_study(values, weight, **settings):
    return make_logistic_study(
        TRUE_WEIGHTS | {"extra": weight}, TABLE.assign(extra=values), **settings
    )


def make_tree_study(labels, table=TABLE, columns=FEATURES, **options):
    return make_audit_study(
        DecisionTreeClassifier(random_state=0, **options).fit(table[columns], labels), table
    )


def make_overfitted_study():
    return make_tree_study(TABLE["default"], TABLE, FEATURES[:2])


def make_extrapolation_study():
    """The model penalizes a difference between two features that is always small in the table."""

    class Model:
        feature_names_in_ = np.array(["debt", "extra"])

        def predict(self, rows):
            return rows["debt"] + 3 * (rows["debt"] - rows["extra"]) ** 2

    table = TABLE[["debt"]].assign(extra=TABLE["debt"] + 0.1 * NOISE)[:300]
    return open_study(Model(), table)


def make_forbidden_settings(column):
    return {"glossary": GLOSSARY | {column: {"forbidden": True}}}


PLANTED_DEFECTS = [
    (
        "leakage",
        "severe",
        ["extra"],
        lambda: make_extra_feature_study(TABLE["default"] + 0.2 * NOISE - 0.5, 12),
    ),
    ("identifiers", "severe", ["extra"], lambda: make_extra_feature_study(np.arange(800), 0.002)),
    (
        "forbidden",
        "severe",
        ["years"],
        lambda: make_logistic_study(**make_forbidden_settings("years")),
    ),
    ("proxies", "severe", ["extra", "sex"], lambda: make_extra_feature_study(IS_WOMAN, 0.5)),
    (
        "proxies",
        "warning",
        ["extra", "sex"],
        lambda: make_extra_feature_study(IS_WOMAN + 0.6 * NOISE, 0.5),
    ),
    ("fairness", "severe", ["sex"], lambda: make_extra_feature_study(IS_WOMAN, 2)),
    ("fairness", "warning", ["sex"], lambda: make_extra_feature_study(IS_WOMAN, 2, wording={})),
    (
        "fairness",
        "note",
        ["sex"],
        lambda: make_logistic_study(
            table=TABLE.assign(default=np.where(IS_WOMAN, NOISE > 0, TABLE["default"]) * 1)
        ),
    ),
    ("fit", "severe", [], lambda: make_logistic_study({"debt": -1, "income": 1})),
    ("fit", "warning", [], lambda: make_logistic_study({"debt": 0.1, "income": 0, "years": -1})),
    ("training_data", "warning", [], make_overfitted_study),
    ("calibration", "warning", [], lambda: make_logistic_study(intercept=1)),
    (
        "directions",
        "warning",
        ["income"],
        lambda: make_logistic_study(TRUE_WEIGHTS | {"income": 0.8}),
    ),
    ("cliffs", "note", ["debt"], lambda: make_tree_study(TABLE["debt"] > 0.3)),
    ("robustness", "warning", [], make_overfitted_study),
    (
        "correlated",
        "note",
        ["debt", "extra"],
        lambda: make_extra_feature_study(TABLE["debt"] + 0.2 * NOISE, 0.5),
    ),
    ("importances", "note", ["extra"], lambda: make_extra_feature_study(NOISE, 0.6)),
    ("extrapolation", "note", ["debt", "extra"], make_extrapolation_study),
]


def render_evidence(finding):
    """Build every chart and table of `finding`, and return their titles and text."""
    charts = [plot(DARK_THEME) for plot in (finding.chart, finding.second_chart) if plot]
    return [chart.title for chart in charts] + (
        [finding.table().to_string()] if finding.table else []
    )


@pytest.mark.parametrize(("check_id", "severity", "columns", "make_study"), PLANTED_DEFECTS)
def test_checks_detect_planted_defect(check_id, severity, columns, make_study):
    (finding,) = registry.CHECKS[check_id](make_study())
    assert (finding.check, finding.severity) == (check_id, severity)
    assert sorted(finding.columns) == columns
    assert render_evidence(finding)
    assert any(
        severity in metric.limits and metric.is_breached(severity)
        for metric in finding.metrics.values()
    )


def test_review_true_model_passes_every_check():
    findings = review(make_logistic_study(), refit=True)
    assert [finding.check for finding in findings] == [*registry.CHECKS, "refits"]
    assert all(finding.metrics for finding in findings)
    assert [finding.message for finding in findings if finding.severity != "passed"] == []


def test_check_refits_warns_for_model_of_noise():
    (finding,) = check_refits(
        make_tree_study(NOISE > 0, TABLE.assign(default=(NOISE > 0) * 1), min_samples_leaf=20)
    )
    assert finding.severity == "warning"
    assert render_evidence(finding)


@pytest.mark.parametrize(("shift", "expected_text"), [([1, 0, 0], "miss"), ([1, -1, 0], "shap's")])
def test_check_additivity_wrong_attributions_are_severe(monkeypatch, shift, expected_text):
    from explainers.backends import margin_attributions

    def add_shift(function):
        def compute_shifted(*arguments):
            result = inspect.unwrap(function)(*arguments)
            return replace(result, values=result.values + 0.01 * np.array(shift))

        return cache.cached(compute_shifted)

    for name in ("_compute_all_rows", "_compute_row_subset"):
        monkeypatch.setattr(
            margin_attributions, name, add_shift(getattr(margin_attributions, name))
        )
    cache.clear_cache()
    (finding,) = registry.CHECKS["adds_up"](make_logistic_study())
    cache.clear_cache()
    assert finding.severity == "severe"
    assert expected_text in finding.message


def test_check_correlated_features_ignores_grouped_features():
    study = make_extra_feature_study(
        TABLE["debt"] + 0.2 * NOISE, 0.5, groups={"owed": ["debt", "extra"]}
    )
    assert [finding.severity for finding in registry.CHECKS["correlated"](study)] == ["passed"]


def test_review_skipped_checks_name_their_requirements():
    findings = review(make_logistic_study(table=TABLE[FEATURES], glossary={}, target=False))
    messages = {
        finding.check: finding.message for finding in findings if finding.severity == "skipped"
    }
    assert set(messages) == {"leakage", "forbidden", "directions", "importances"}
    assert "target" in messages["leakage"]
    assert "glossary" in messages["directions"]


def test_review_continues_after_failed_check(monkeypatch, caplog):
    def raise_error(study):
        raise ZeroDivisionError

    monkeypatch.setattr(
        registry,
        "CHECKS",
        {"leakage": raise_error, "identifiers": registry.CHECKS["identifiers"], "fit": raise_error},
    )
    findings = [(finding.check, finding.severity) for finding in review(make_logistic_study())]
    assert findings == [("fit", "warning"), ("identifiers", "passed"), ("leakage", "skipped")]
    assert "ZeroDivisionError" in caplog.text


def test_review_does_not_flag_text_feature():
    keywords = np.where(expit(3 * TABLE["default"] - 1.5 + NOISE) > 0.5, "late", "fine")
    table = TABLE.assign(
        remark=[f"{keyword} at call {index}" for index, keyword in enumerate(keywords)]
    )[:200]
    vectorizer = CountVectorizer(min_df=2)
    model = make_pipeline(
        make_column_transformer((vectorizer, "remark"), ("passthrough", FEATURES)),
        LogisticRegression(),
    ).fit(table[["remark", *FEATURES]], table["default"])
    findings = review(make_audit_study(model, table))
    assert [finding.message for finding in findings if finding.severity == "skipped"] == []
    assert [finding.message for finding in findings if "remark" in finding.columns] == []


def test_check_importances_escapes_feature_names():
    model, table = make_hostile_model_and_table()
    (finding,) = registry.CHECKS["importances"](
        open_study(model, table.assign(target=model.predict(table[model.feature_names_in_])))
    )
    labels = pd.Series(finding.chart(DARK_THEME).figure.layout.yaxis.ticktext)
    assert labels.str.contains("&lt;b&gt;").sum() == 1


@pytest.mark.parametrize(("row_count", "is_sample"), [(800, False), (6000, True)])
def test_check_fit_marks_sampled_score(row_count, is_sample):
    (finding,) = registry.CHECKS["fit"](make_logistic_study(table=make_credit_table(row_count)))
    assert ("on a sample" in finding.message) == is_sample
