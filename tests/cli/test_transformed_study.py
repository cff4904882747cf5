"""Attributions, plans, records, commands and the service under `table.transforms`."""

import json
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from explainers import Settings, attributions, counterfactuals, open_study, record, verify
from explainers.analysis.comparison.loading import ComparisonInputs, load_comparison
from explainers.settings_file import settings_to_yaml
from tests.support.oracles import compute_shapley_by_enumeration
from tests.support.service_server import start_test_service

CODES = {"north": 2, "south": 0, "west": 1}
# Each step, the same step in pandas, and whether it reads one column at a time.
OPTIONAL_STEPS = [
    (
        {"scale": {"age": {"center": 40, "scale": 12}}},
        lambda frame: frame.assign(age=(frame.age - 40) / 12),
        True,
    ),
    (
        {"derive": {"log_debt": "log1p(debt)"}},
        lambda frame: frame.assign(log_debt=np.log1p(frame.debt)),
        True,
    ),
    ({"derive": {"debt": "debt / 1000"}}, lambda frame: frame.assign(debt=frame.debt / 1000), True),
    (
        {"derive": {"ratio": "debt / (region + 1)"}},
        lambda frame: frame.assign(ratio=frame.debt / (frame.region + 1)),
        False,
    ),
]


def make_table(rng, row_count):
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, row_count),
            "debt": rng.integers(1000, 9000, row_count),
            "region": rng.choice(list(CODES), row_count),
        }
    )


@pytest.mark.parametrize("seed", range(8))
def test_attributions_equal_enumeration_over_table_columns(seed):
    rng = np.random.default_rng(seed)
    table = make_table(rng, 24)
    table["debt"] = table.debt.mask(rng.random(24) < 0.2)
    steps = [OPTIONAL_STEPS[index] for index in rng.permutation(4)[: rng.integers(1, 4)]]

    def prepare_features(frame):
        frame = frame.fillna({"debt": 500}).assign(region=frame.region.map(CODES))
        for _, function, _ in steps:
            frame = function(frame)
        return frame if seed % 4 < 2 else frame.to_numpy()

    model = (
        RandomForestRegressor(4, max_depth=3, random_state=0) if seed % 2 else LinearRegression()
    )
    model.fit(prepare_features(table), rng.normal(size=24))
    transforms = [{"impute": {"debt": 500}}, {"encode": {"region": CODES}}]
    transforms += [step for step, _, _ in steps]
    study = open_study(model, table, table={"transforms": transforms}, check_inputs=False)
    result = attributions(study)
    assert study.features == list(table)
    assert result.provenance.reconstructed
    is_columnwise = all(step[2] for step in steps)
    assert (result.provenance.method in ("tree", "linear")) == is_columnwise
    for row_index in (0, 11):
        expected, _ = compute_shapley_by_enumeration(
            lambda frame: model.predict(prepare_features(frame)), table, row_index
        )
        np.testing.assert_allclose(result.values.iloc[row_index], expected, atol=1e-6)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    rng = np.random.default_rng(0)
    table = make_table(rng, 80)

    def prepare_features(frame):
        return frame.assign(region=frame.region.map(CODES), debt=(frame.debt - 5000) / 2000)

    features = prepare_features(table)
    y = (features.debt + features.region + rng.normal(size=80) > 1).astype(int)
    model = LogisticRegression().fit(features, y)
    transforms = [
        {"encode": {"region": CODES}},
        {"scale": {"debt": {"center": 5000, "scale": 2000}}},
    ]
    settings = Settings(table={"transforms": transforms}, rules=[], wording={"outcome_is": "bad"})
    directory = tmp_path_factory.mktemp("transformed")
    paths = directory / "model.joblib", directory / "table.csv"
    joblib.dump(model, paths[0])
    table.to_csv(paths[1], index=False)
    (directory / "settings.yaml").write_text(settings_to_yaml(settings))
    return SimpleNamespace(
        table=table,
        y=y,
        features=features,
        paths=paths,
        settings_path=directory / "settings.yaml",
        study=open_study(*paths, settings=settings),
        predict=lambda frame: model.predict_proba(prepare_features(frame))[:, 1],
    )


def test_counterfactuals_use_table_values(case):
    row_index = int(np.abs(case.study.predictions - 0.8).argmin())
    plans = counterfactuals(case.study, row_index).plans
    assert plans
    for plan in plans:
        row = case.table.iloc[[row_index]].assign(**plan.changes)
        assert row.region.item() in CODES
        assert 1000 <= row.debt.item() <= 9000
        assert case.predict(row)[0] < 0.5


def test_record_and_service_use_table_values(case):
    row = case.table.iloc[2].to_dict()
    stored = record(case.study, 2)
    assert stored["input"] == row
    assert not verify(stored, case.study)
    with start_test_service(case.study) as client:
        served = client.post("/explain", json=row).json()
        refused = client.post("/explain", json=row | {"region": "east"})
    assert served["prediction"] == pytest.approx(case.predict(case.table)[2])
    assert served["contributions"] == pytest.approx(stored["contributions"])
    assert refused.is_client_error
    assert "east" in refused.text


@pytest.mark.parametrize("flags", [(), ("--no-input-check",)])
def test_verify_command_applies_recorded_transforms(whybench, case, tmp_path, flags):
    path = tmp_path / "record.json"
    options = "--settings", case.settings_path, "--row", 1, "--out", path
    assert whybench("record", *case.paths, *options, *flags).code == 0
    settings_text = json.loads(path.read_bytes())["computation_log"]["settings"]
    assert ("check_inputs" in settings_text) == bool(flags)
    assert whybench("verify", path, *case.paths).code == 0


def test_explain_command_streams_table_values(whybench, case, tmp_path):
    rows = case.table[:9].assign(debt=4321)
    rows.to_csv(tmp_path / "new.csv", index=False)
    options = "--background", case.paths[1], "--settings", case.settings_path
    output_path = tmp_path / "out.csv"
    result = whybench(
        "explain", case.paths[0], tmp_path / "new.csv", *options, "--out", output_path
    )
    assert result.code == 0
    np.testing.assert_allclose(pd.read_csv(output_path).prediction, case.predict(rows), rtol=1e-5)


def compare_with(study, **inputs):
    return load_comparison(study, ComparisonInputs(**inputs)).apply_study_settings(study)


def test_compare_other_table_applies_transforms_once(case):
    rows = case.table.assign(debt=case.table.debt + 100)
    other = compare_with(case.study, data=rows).tables.after
    np.testing.assert_allclose(other.predictions, case.predict(rows))


def test_compare_retrained_model_inherits_transforms(case):
    model = LogisticRegression(C=0.1).fit(case.features, case.y)
    other = compare_with(case.study, model=model).models.after
    np.testing.assert_allclose(other.predictions, model.predict_proba(case.features)[:, 1])


def test_compare_model_fitted_on_unscaled_table_does_not_inherit_scaling(case):
    table = case.table[["age", "debt"]]
    scaled = table.assign(debt=table.debt / 5000)
    baseline = RandomForestRegressor(5, random_state=0).fit(scaled, case.y)
    model = RandomForestRegressor(5, random_state=1).fit(table, case.y)
    study = open_study(baseline, table, table={"transforms": [{"derive": {"debt": "debt / 5000"}}]})
    other = compare_with(study, model=model).models.after
    np.testing.assert_allclose(other.predictions, model.predict(table))


def test_compare_pipeline_does_not_inherit_transforms(case):
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["region"]), remainder=StandardScaler()
    )
    model = make_pipeline(encoder, LogisticRegression()).fit(case.table, case.y)
    comparison = compare_with(case.study, model=model, data=case.table[:50])
    other = comparison.models.after
    expected = model.predict_proba(case.table[:50])[:, 1]
    np.testing.assert_allclose(other.predictions, expected)
    np.testing.assert_allclose(comparison.models.before.predictions, case.predict(case.table[:50]))
