"""Model containers, separate preprocessors, MLflow directories and dummy-encoded models."""

import hashlib
import zipfile

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, OneHotEncoder, StandardScaler

from explainers import InputError, attributions, open_study
from explainers.core.dummy_groups import find_dummy_groups
from explainers.core.settings import Settings
from explainers.io import limits
from tests.support import model_files
from tests.support.model_zoo import (
    LIGHTGBM_PARAMS,
    SMALL_ENSEMBLE_PARAMS,
    impute_numeric_columns,
    make_mixed_table,
    make_one_hot_pipeline,
)
from tests.support.oracles import compute_shapley_by_enumeration

TABLE, TARGETS = make_mixed_table()
NUMBERS, AMOUNT = impute_numeric_columns(TABLE), TARGETS["amount"]
SCALER = StandardScaler().fit(NUMBERS)
SCALED = SCALER.transform(NUMBERS)
SCALED_MODEL = Ridge().fit(SCALED, AMOUNT)


def assert_predicts(study, expected):
    np.testing.assert_allclose(study.predictions, expected, atol=1e-6)
    result = attributions(study, [0, 1]).in_unit("prediction")
    assert result.provenance.method in ("tree", "linear")
    np.testing.assert_allclose(result.output, expected[:2], atol=1e-5)


def test_bundle_dict_supplies_columns_steps_and_cutoff(tmp_path):
    with_missing = TABLE[NUMBERS.columns].to_numpy()
    imputer = SimpleImputer(strategy="constant", fill_value=3).fit(with_missing)
    scaler = StandardScaler().fit(imputer.transform(with_missing))
    encoded = scaler.transform(imputer.transform(with_missing))
    model = LogisticRegression().fit(encoded, TARGETS["binary"])
    saved = {"scaler": scaler, "clf": model, "imputer": imputer, "features": NUMBERS.columns}
    saved |= {"threshold": 0.3, "metrics": {"auc": 0.9}, "class_names": ["a", "b", "c"]}

    study = open_study(model_files.save_joblib(saved, tmp_path), TABLE.iloc[:, ::-1])

    assert_predicts(study, model.predict_proba(encoded)[:, 1])
    assert study.cutoff == 0.3
    assert any("StandardScaler" in note for note in study.notes)
    assert open_study((model, scaler, imputer, 0.3), with_missing).cutoff == 0.5


def test_bundle_named_steps_pass_other_columns_through():
    table = NUMBERS.assign(job=TABLE.job, shift=np.where(TABLE.visits > 2, "day", "night"))
    scaler = StandardScaler().fit(table[["ratio", "income"]])
    encoder, labels = (
        OneHotEncoder().fit(table[["job"]]),
        LabelEncoder().fit(table["shift"]),
    )
    encoded = table.drop(columns="job").assign(shift=labels.transform(table["shift"]))
    encoded[["ratio", "income"]] = scaler.transform(table[["ratio", "income"]])
    encoded[encoder.get_feature_names_out()] = encoder.transform(table[["job"]]).toarray()
    model = Ridge().fit(encoded, AMOUNT)

    study = open_study([model, scaler, encoder, {"shift": labels}], table)

    assert_predicts(study, model.predict(encoded))
    assert set(study.features) == set(table.columns)


def test_bundle_column_list_keeps_transformer_order():
    steps = ("passthrough", ["ratio"]), (StandardScaler(), ["income", "visits"])
    columns = make_column_transformer(*steps, verbose_feature_names_out=False)
    encoded = columns.fit_transform(NUMBERS)
    model = Ridge().fit(encoded, AMOUNT)
    assert_predicts(open_study((model, columns, list(NUMBERS)), NUMBERS), model.predict(encoded))


def test_preprocessor_file_keeps_sparse_zeros_missing(tmp_path):
    pipeline = make_one_hot_pipeline(xgb.XGBRegressor(n_estimators=5), sparse=True).fit(
        TABLE, AMOUNT
    )
    files = [
        model_files.make_native_saver("json")(pipeline[1], tmp_path),
        model_files.save_joblib(pipeline[0], tmp_path),
    ]
    for first, second in (files, files[::-1]):
        assert_predicts(open_study(first, TABLE, preprocessor=second), pipeline.predict(TABLE))


def test_bundle_pipeline_step_is_applied_once():
    pipeline = make_pipeline(StandardScaler(), Ridge()).fit(NUMBERS, AMOUNT)
    saved = {"model": pipeline, "scaler": pipeline[0]}
    assert_predicts(open_study(saved, NUMBERS), pipeline.predict(NUMBERS))
    with pytest.raises(InputError, match="StandardScaler of its own"):
        open_study(pipeline, NUMBERS, preprocessor=SCALER)


@pytest.mark.parametrize(
    ("model", "preprocessor", "message"),
    [
        ({"a": SCALED_MODEL, "b": Ridge()}, None, "several models: a, b"),
        ({"model": SCALED_MODEL, "y_scaler": SCALER}, None, "rescale the target"),
        ({"model": Ridge()}, None, "Ridge has not been fitted"),
        (SCALED_MODEL, StandardScaler(), "StandardScaler has not been fitted"),
        (SCALED_MODEL, StandardScaler().fit(SCALED[:, :2]), "not those that come out"),
        (SCALED_MODEL, Ridge(), "not a preprocessor"),
        (SCALED_MODEL, 3, "not a preprocessor"),
        (SCALER, None, "Give the model too"),
        (NUMBERS, None, "table, not a model"),
    ],
)
def test_bundle_incompatible_parts_raise(model, preprocessor, message):
    with pytest.raises(InputError, match=message):
        open_study(model, NUMBERS, preprocessor=preprocessor)


@pytest.mark.parametrize(
    ("flavor", "message"),
    [
        ("sklearn: {pickled_model: ../model.pkl}", "not inside it"),
        ("sklearn: {pickled_model: OUTSIDE}", "not inside it"),
        ("sklearn: {pickled_model: absent.pkl}", "not inside it"),
        ("pytorch: {model_data: data}", "flavour"),
        ("sklearn: [", "damaged"),
    ],
)
def test_read_model_source_mlflow_invalid_manifest(flavor, message, tmp_path):
    outside_path = model_files.save_pickle(SCALED_MODEL, tmp_path)
    directory = tmp_path / "run"
    directory.mkdir()
    model_files.make_mlflow_directory(directory, flavor.replace("OUTSIDE", str(outside_path)))
    for model_path in (directory, model_files.zip_directory(directory)):
        with pytest.raises(InputError, match=message):
            open_study(model_path, NUMBERS)


def test_read_model_source_zip_size_limit(tmp_path):
    path = tmp_path / "model.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(model_files.save_joblib(SCALED_MODEL, tmp_path), "model.joblib")
    assert_predicts(open_study(path, SCALED), SCALED_MODEL.predict(SCALED))

    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("large", b"")
        archive.getinfo("large").file_size = limits.MAX_DECOMPRESSED_BYTES + 1
    with pytest.raises(InputError, match="unpack"):
        open_study(path, SCALED)


RAW_TABLE = NUMBERS.assign(
    job=TABLE.job.replace({"nurse": "night nurse", "smith": "self-employed"}).mask(TABLE.ratio > 1),
    job_type=np.where(TABLE.income > 50, "NA", "part_time"),
)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (RandomForestRegressor(**SMALL_ENSEMBLE_PARAMS), {}),
        (Ridge(), {"drop_first": True, "dummy_na": True}),
        (Ridge(), {"prefix_sep": "=", "columns": ["visits", "job", "job_type"]}),
        (Ridge(), {"prefix_sep": "__", "columns": ["visits", "job", "job_type"], "dummy_na": True}),
        (lgb.LGBMRegressor(**LIGHTGBM_PARAMS), {"drop_first": True}),
    ],
)
def test_prepend_dummy_encoder_explains_raw_columns(model, options, tmp_path):
    encoded = pd.get_dummies(RAW_TABLE, **options)
    model.fit(encoded, AMOUNT + (RAW_TABLE.job == "night nurse"))
    RAW_TABLE.to_csv(tmp_path / "raw.csv", index=False)

    def predict(rows):
        all_dummies = pd.get_dummies(pd.concat([RAW_TABLE, rows]), **options)
        return model.predict(all_dummies[len(RAW_TABLE) :])

    study = open_study(model, tmp_path / "raw.csv")

    assert_predicts(study, model.predict(encoded))
    values, _ = compute_shapley_by_enumeration(predict, RAW_TABLE, 3)
    np.testing.assert_allclose(
        attributions(study, [3]).values[RAW_TABLE.columns].iloc[0], values, atol=1e-9
    )
    partial_study = open_study(model, RAW_TABLE[~RAW_TABLE.job.isin(["baker", "night nurse"])])
    np.testing.assert_allclose(partial_study.predict(RAW_TABLE), model.predict(encoded), atol=1e-9)


@pytest.mark.parametrize("derived_name", ["income_log", "visits_2", "job_teacher"])
def test_prepend_dummy_encoder_ignores_derived_columns(derived_name):
    model = Ridge().fit(NUMBERS[["ratio"]].assign(**{derived_name: NUMBERS.income}), AMOUNT)
    with pytest.raises(InputError, match=f"lacks 1 of the 2 columns.*{derived_name}"):
        open_study(model, TABLE)


def test_prepend_dummy_encoder_digest_matches_stored_records():
    table = pd.DataFrame({"job": ["a", "b"]})
    model = Ridge().fit(pd.get_dummies(table), [0, 1])
    inner_digest = open_study(model, pd.get_dummies(table)).model.digest
    encoder = "_Dummies(column='job', levels={'job_a': 'a', 'job_b': 'b'})"
    expected = hashlib.sha256(f"({inner_digest!r}, [{encoder}])".encode()).hexdigest()
    assert open_study(model, table).model.digest == expected


def test_find_dummy_groups_one_group_per_source_column():
    encoded = pd.get_dummies(RAW_TABLE).assign(
        is_rich=RAW_TABLE.income > 70, is_poor=RAW_TABLE.income < 30
    )
    model = RandomForestRegressor(**SMALL_ENSEMBLE_PARAMS).fit(encoded, AMOUNT)

    assert set(attributions(open_study(model, encoded), [0]).values) == {
        *RAW_TABLE,
        "is_rich",
        "is_poor",
    }
    assert not open_study(model, encoded, settings=Settings(groups={})).settings.groups
    assert not find_dummy_groups(pd.DataFrame({"owns_car": [1, 1, 0], "owns_boat": [1, 0, 0]}))
