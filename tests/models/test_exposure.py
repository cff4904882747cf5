import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor, Ridge
from xgboost import XGBRegressor

import explainers
from explainers import InputError, Settings, open_study
from explainers.backends.selection import select_backend
from explainers.core.model_data import build_hybrid_rows
from explainers.service.streaming.batches import iter_file_batches

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 3)).round(2), columns=["age", "power", "bonus"])
YEARS = RNG.uniform(0.1, 1, 300).round(2)
CLAIMS = RNG.poisson(3 * YEARS * np.exp(0.4 * X.age + 0.3 * X.age * X.power))
TABLE = X.assign(years=YEARS, claims=CLAIMS)


def fit_with_exposure(library):
    """Return a model, and its library's own expected count for a table."""
    offsets = np.log(YEARS)
    if library == "xgboost":
        model = XGBRegressor(objective="count:poisson", n_estimators=20, max_depth=3)
        model.fit(X, CLAIMS, base_margin=offsets)
        return model, lambda rows: model.predict(rows[X.columns], base_margin=np.log(rows.years))
    if library == "catboost":
        model = CatBoostRegressor(20, loss_function="Poisson", verbose=0, allow_writing_files=False)
        model.fit(X, CLAIMS, baseline=offsets)
        return model, lambda rows: np.exp(
            model.predict(rows[X.columns], "RawFormulaVal") + np.log(rows.years.to_numpy())
        )
    if library == "lightgbm":
        model = LGBMRegressor(objective="poisson", n_estimators=20, verbose=-1)
        model.fit(X, CLAIMS, init_score=offsets)
    else:
        booster = HistGradientBoostingRegressor(loss="poisson", max_iter=20)
        model = PoissonRegressor() if library == "glm" else booster
        model.fit(X, CLAIMS / YEARS, sample_weight=YEARS)
    return model, lambda rows: model.predict(rows[X.columns]) * rows.years.to_numpy()


@pytest.fixture(scope="module", params=["xgboost", "lightgbm", "catboost", "glm", "histogram"])
def fitted(request):
    model, predict = fit_with_exposure(request.param)
    return open_study(model, TABLE, "claims", exposure_column="years"), predict


def test_exposure_is_exact_contribution(fitted):
    study, predict = fitted
    result = explainers.attributions(study)
    assert result.provenance.method in ("tree", "linear")
    np.testing.assert_allclose(study.predictions, predict(TABLE), rtol=1e-5)
    np.testing.assert_allclose(np.exp(result.output), predict(TABLE), rtol=1e-5)
    np.testing.assert_allclose(result.values.years, np.log(YEARS) - np.log(YEARS).mean(), atol=1e-9)
    new_row = TABLE[:1].assign(years=7.5)
    new_result = explainers.attributions(explainers.with_rows(study, new_row))
    np.testing.assert_allclose(np.exp(new_result.output), predict(new_row), rtol=1e-5)


@pytest.mark.parametrize("pair", [("age", "power"), ("years", "age"), ("age", "years")])
def test_surface_with_exposure_matches_model(fitted, pair):
    study, predict = fitted
    grids = [0.2, 0.5, 0.9], [0.3, 0.7]
    expected = [
        [predict(TABLE.assign(**{pair[0]: first, pair[1]: second})).mean() for second in grids[1]]
        for first in grids[0]
    ]
    np.testing.assert_allclose(explainers.surface(study, *pair, *grids).pdp, expected, rtol=1e-5)


def test_predict_permuted_rows_with_exposure_matches_model(fitted):
    study, predict = fitted
    indices, permutation = np.arange(20), np.arange(20)[::-1]
    backend = select_backend(study.model_data)
    outputs = backend.predict_permuted_rows(
        study.model_data, (0, 1, 2, 3), indices, permutation[None]
    )
    for feature, actual in enumerate(outputs, -1):
        sources = np.where(np.arange(4) == feature, permutation[:, None], indices[:, None])
        expected = predict(build_hybrid_rows(study.model_data.rows, sources))
        np.testing.assert_allclose(actual[:, 0], expected, rtol=1e-5)


def test_interactions_exposure_has_none(fitted):
    study, _ = fitted
    result = explainers.interactions(study)
    assert result.columns.strength["years"] == 0
    assert result.output_spread == pytest.approx(np.log(study.predictions).std(), rel=1e-5)


@pytest.mark.parametrize("rules", [None, ()])
def test_counterfactuals_keep_exposure(rules):
    model, _ = fit_with_exposure("xgboost")
    settings = Settings(rules=rules, cutoff=2, exposure_column="years")
    study = open_study(model, TABLE, "claims", settings=settings)
    plans = explainers.counterfactuals(study, int(np.abs(study.predictions - 2.6).argmin())).plans
    assert plans
    assert not any("years" in plan.changes for plan in plans)


def test_counterfactuals_with_exposure_match_brute_force():
    model, predict = fit_with_exposure("xgboost")
    rules = ({"frozen": ["power", "bonus"]},)
    settings = Settings(rules=rules, cutoff=2, exposure_column="years")
    study = open_study(model, TABLE, "claims", settings=settings)
    row_index = int(np.abs(study.predictions - 2.6).argmin())
    ages = np.arange(-400, 400) / 100
    candidates = TABLE.iloc[[row_index] * len(ages)].assign(age=ages)
    expected = np.abs(ages - X.age[row_index])[predict(candidates) < 2].min()
    plan = explainers.counterfactuals(study, row_index).plans[0]
    assert abs(plan.changes["age"] - X.age[row_index]) == pytest.approx(expected, abs=0.011)


def test_exposure_in_review_record_and_stream(tmp_path):
    study = open_study(fit_with_exposure("xgboost")[0], TABLE, "claims", exposure_column="years")
    findings = explainers.review(study)
    assert not [finding.message for finding in findings if "could not finish" in finding.message]
    assert next(finding for finding in findings if finding.check == "adds_up").severity == "passed"
    assert explainers.verify(explainers.record(study, 0), study) == []
    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    (batch,) = iter_file_batches(study, tmp_path / "rows.csv")
    np.testing.assert_allclose(study.model.predict(batch.rows)[:, 0], study.predictions)


def test_exposure_with_unnamed_inputs():
    model = PoissonRegressor().fit(X.to_numpy(), CLAIMS / YEARS, sample_weight=YEARS)
    study = open_study(model, TABLE, "claims", exposure_column="years")
    np.testing.assert_allclose(study.predict(TABLE), model.predict(X.to_numpy()) * YEARS)


def test_open_study_asks_about_exposure_until_answered():
    model, _ = fit_with_exposure("glm")

    def is_asked(table, **options):
        return any("exposure_column" in note for note in open_study(model, table, **options).notes)

    assert is_asked(TABLE.drop(columns="claims"))
    assert is_asked(TABLE.drop(columns="years"), target="claims")
    assert not is_asked(X)
    assert not is_asked(TABLE, exposure_column=False)
    assert not is_asked(TABLE, exposure_column="years")


def test_open_study_rejects_invalid_exposure():
    with pytest.raises(InputError, match="log link"):
        open_study(Ridge().fit(X, CLAIMS), TABLE, exposure_column="years")
    table = TABLE.assign(years=np.where(np.arange(300) == 4, 0, YEARS))
    with pytest.raises(InputError, match="above 0"):
        open_study(fit_with_exposure("glm")[0], table, exposure_column="years")
