"""Crosschecks with the real pdpbox and alibi. The first run installs them from a package index."""

from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from explainers.analysis.crosscheck import curves
from explainers.analysis.crosscheck.runner import run_crosscheck
from explainers.cli import main
from explainers.io.study_loading import open_study
from explainers.utils.errors import InputError


def fit_pipeline(frame, target, estimator):
    X = frame.drop(columns=target)
    numeric_features = list(X.select_dtypes("number"))
    preprocessor = make_column_transformer(
        (SimpleImputer(add_indicator=True), numeric_features),
        remainder=OneHotEncoder(sparse_output=False),
    )
    return make_pipeline(preprocessor, estimator).fit(X, frame[target])


@pytest.fixture(scope="module")
def penguins(shared_data):
    path = shared_data / "penguins/penguins.csv"
    forest = RandomForestClassifier(5, max_depth=4, random_state=0)
    return open_study(fit_pipeline(pd.read_csv(path), "species", forest), path)


def test_run_crosscheck_multiclass_with_missing_and_strings_agrees(penguins):
    result = run_crosscheck(penguins, ["bill_length_mm", "island"], row_count=60)
    assert [(comparison.kind, comparison.library) for comparison in result.comparisons] == [
        *[("pdp", "pdpbox"), ("ice", "pdpbox"), ("classes", "pdpbox"), ("ale", "alibi")],
        *[("pdp", "pdpbox"), ("ice", "pdpbox"), ("classes", "pdpbox")],
        *[("surface", "pdpbox"), ("contributions", "shap")],
    ]
    assert [(comparison.kind, comparison.features) for comparison in result.skipped] == [
        ("ale", ("island",))
    ]
    assert result.comparisons[0].axes[0].hasnans
    for comparison in result.comparisons:
        assert np.ptp(comparison.expected) > 0.01  # constant curves would agree trivially
        np.testing.assert_allclose(comparison.actual, comparison.expected, atol=1e-9)


def test_crosscheck_command_reports_only_the_wrong_curve(
    shared_data, tmp_path, monkeypatch, capsys
):
    loans = pd.read_csv(shared_data / "hmeq/hmeq.csv").rename(columns={"DEBTINC": "<b>debt"})
    loans = loans[["BAD", "<b>debt", "DELINQ", "CLAGE", "JOB"]]
    monkeypatch.chdir(tmp_path)
    loans.to_csv("loans.csv", index=False)
    joblib.dump(
        fit_pipeline(loans, "BAD", XGBClassifier(n_estimators=10, max_depth=3)), "model.joblib"
    )
    compute_effect = curves.effect

    def compute_shifted_effect(*arguments, **options):
        result = compute_effect(*arguments, **options)
        return replace(result, pdp=result.pdp + 0.002)

    monkeypatch.setattr(curves, "effect", compute_shifted_effect)
    options = ["--column", "<b>debt", "--rows", "60", "--out", "check.html"]
    with pytest.raises(SystemExit, match="1"):
        main(["crosscheck", "model.joblib", "loans.csv", *options])
    lines = capsys.readouterr().out.splitlines()
    (cells,) = [line.split() for line in lines if "DIFFERS" in line]
    assert (cells[0], float(cells[-3])) == ("PDP", 0.002)
    assert lines[-1] == "Beyond tolerance: 1 of 5 comparisons."
    page = (tmp_path / "check.html").read_text(encoding="utf-8")
    assert page.count("<figure>") == 4
    assert "debt: pdpbox differs</h3>" in page
    assert "<b>debt" not in page


def test_run_crosscheck_shap_only_installs_nothing(penguins, tmp_path, monkeypatch):
    monkeypatch.setenv("WHYBENCH_ENVIRONMENTS", str(tmp_path))
    (comparison,) = run_crosscheck(penguins, shap_only=True).comparisons
    assert comparison.is_within_tolerance
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"), [({"row_count": 0}, "between 1 and"), ({"columns": ["wing"]}, "wing")]
)
def test_run_crosscheck_rejects_invalid_arguments(penguins, options, message):
    with pytest.raises(InputError, match=message):
        run_crosscheck(penguins, **options)
