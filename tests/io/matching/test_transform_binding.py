"""Studies under `table.transforms`, against the same steps written in pandas."""

import json

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import LabelEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from explainers import InputError, open_study, with_rows
from explainers.backends.selection import select_backend

CODES = {"north": 2, "south": 0, "west": 1}
ENCODE = {"encode": {"region": CODES}}
SCALE = {"scale": {"age": {"center": 40, "scale": 12}}}


def make_table(seed=0, row_count=60):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, row_count),
            "net income": rng.uniform(1, 9, row_count).round(2),
            "region": rng.choice(list(CODES), row_count),
        }
    )


def fit_model(features, model=None):
    """Return a model fitted on `features`, and its predictions for them."""
    values = np.nan_to_num(np.asarray(features, float))
    y = np.sin(values).sum(axis=1) + values[:, 0]
    model = (model or LinearRegression()).fit(features, y)
    return model, model.predict(features)


def encode_region(table):
    return table.assign(region=table.region.map(CODES))


def encode_and_scale(table):
    return encode_region(table).assign(age=(table.age - 40) / 12)


def open_transformed(model, data, *transforms, preprocessor=None, **options):
    table = {"transforms": transforms, "check_inputs": False, **options}
    return open_study(model, data, table=table, preprocessor=preprocessor)


@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize("source", ["frame", "csv", "headerless"])
def test_transforms_columnwise_use_fast_backend(tmp_path, source, has_names):
    table = data = make_table()
    features = encode_and_scale(table)
    model, expected = fit_model(features if has_names else features.to_numpy())
    transforms = [ENCODE, SCALE]
    if source != "frame":
        data = tmp_path / "table.csv"
        table.assign(region=" " + table.region.str.upper()).to_csv(
            data, index=False, header=source == "csv"
        )
    if source == "headerless" and not has_names:
        table = table.set_axis(["Column 1", "Column 2", "Column 3"], axis=1)
        transforms = [
            {"encode": {"Column 3": CODES}},
            {"scale": {"Column 1": SCALE["scale"]["age"]}},
        ]
    study = open_transformed(model, data, *transforms)
    np.testing.assert_allclose(study.predictions, expected)
    assert study.model_data.rows.to_dict("list") == table.to_dict("list")
    assert select_backend(study.model_data).name == "linear"
    np.testing.assert_allclose(with_rows(study, table[5:6]).predictions, expected[5:6])
    assert any("reconstructed" in note for note in study.notes)


def test_transforms_derived_columns_read_source_columns():
    table = make_table()
    features = pd.DataFrame(
        {
            "ratio": table["net income"] / table.age,
            "region_code": table.region.map(CODES),
            "flag": (table.age > 75) & (table.region == "west"),
        }
    )
    model, expected = fit_model(features)
    formulas = {
        "ratio": "`Net Income` / age",
        "region_code": "region",
        "flag": "age > 75 and region == 'west'",
    }
    study = open_transformed(model, table, {"derive": formulas}, {"encode": {"region_code": CODES}})
    np.testing.assert_allclose(study.predictions, expected)
    assert study.features == ["net income", "age", "region"]
    assert list(study.table) == list(table)
    assert "combines" in select_backend(study.model_data).fallback_reason


def test_transforms_derive_overwrites_column_in_other_spelling():
    table = encode_region(make_table())
    model, expected = fit_model(table.assign(age=table.age / 10))
    study = open_transformed(model, table, {"derive": {"AGE": "Age / 10"}})
    np.testing.assert_allclose(study.predictions, expected)


@pytest.mark.parametrize("has_names", [True, False])
def test_transforms_before_and_after_dummies(tmp_path, has_names):
    table = make_table()
    table.loc[:4, "region"] = None
    table.to_csv(tmp_path / "table.csv", index=False)
    bands = pd.cut(table.age, [0, 30, 60, 99], labels=["young", "middle", "old"])
    filled = table.fillna({"region": "west"}).assign(band=bands)
    features = pd.get_dummies(filled, drop_first=True, dtype=float)
    features["region_west"] = (features.region_west - 0.4) / 0.5
    model, expected = fit_model(features if has_names else features.to_numpy())
    study = open_transformed(
        model,
        tmp_path / "table.csv",
        {"impute": {"region": "west"}},
        {"derive": {"band": "(age > 30) + (age > 60)"}},
        {"encode": {"band": {0: "young", 1: "middle", 2: "old"}}},
        {"scale": {"region_west": {"center": 0.4, "scale": 0.5}}},
        inputs=[] if has_names else list(features),
    )
    np.testing.assert_allclose(study.predictions, expected)
    assert study.features == list(table)
    assert select_backend(study.model_data).name == "linear"


@pytest.mark.parametrize("sentinel", [-1, "not asked"])
def test_transforms_sentinels_in_both_directions(tmp_path, sentinel):
    table = encode_region(make_table()).astype(float)
    table.loc[:9, "age"] = table.loc[5:14, "net income"] = np.nan
    model, expected = fit_model(table.fillna({"age": -999}), DecisionTreeRegressor(random_state=0))
    cells = table.astype(object).fillna({"net income": sentinel})
    cells.to_csv(tmp_path / "table.csv", index=False)
    steps = {"impute": {"age": -999}}, {"missing": {"net income": sentinel}}
    study = open_transformed(model, tmp_path / "table.csv", *steps)
    np.testing.assert_allclose(study.predictions, expected)
    assert select_backend(study.model_data).name == "tree"


def test_transforms_run_before_saved_scaler():
    table = make_table()
    scaler = StandardScaler().fit(encode_region(table))
    model, expected = fit_model(scaler.transform(encode_region(table)))
    study = open_transformed(model, table, ENCODE, preprocessor=scaler)
    np.testing.assert_allclose(study.predictions, expected)
    assert select_backend(study.model_data).name == "linear"


def test_skip_preprocessors_keeps_column_names():
    table = encode_region(make_table())
    scaler = StandardScaler().fit(table)
    model, expected = fit_model(table.to_numpy())
    study = open_transformed(
        model, table.iloc[:, ::-1], preprocessor=scaler, skip_preprocessors=["StandardScaler"]
    )
    np.testing.assert_allclose(study.predictions, expected)
    with pytest.raises(InputError, match=r"names “Scaler”, but .* are “StandardScaler”"):
        open_transformed(model, table, preprocessor=scaler, skip_preprocessors=["Scaler"])


@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize("form", ["pickle", "json", "inverse_json"])
def test_saved_mappings_encode_before_scale_step(tmp_path, form, has_names):
    table = make_table()
    features = encode_region(table)
    features["region"] /= 2
    model, expected = fit_model(features if has_names else features.to_numpy())
    path = tmp_path / "mappings"
    codes = {code: value for value, code in CODES.items()} if form == "inverse_json" else CODES
    mappings = {"region": codes, "age": {"min": 18, "max": 80}}
    if form == "pickle":
        joblib.dump(mappings, path)
    else:
        path.write_text(json.dumps(mappings, indent=2))
    for data in (table, encode_region(table)):
        study = open_transformed(
            model, data, {"scale": {"region": {"scale": 2}}}, preprocessor=path
        )
        np.testing.assert_allclose(study.predictions, expected)
        assert study.model_data.rows.region.tolist() == data.region.tolist()


def test_saved_label_encoders_apply_to_unnamed_model():
    table = make_table()
    encoder = LabelEncoder().fit(table.region)
    model, expected = fit_model(table.assign(region=encoder.transform(table.region)).to_numpy())
    study = open_transformed(model, table, preprocessor={"region": encoder})
    np.testing.assert_allclose(study.predictions, expected)


@pytest.mark.parametrize("scale", [None, 2])
def test_saved_label_encoders_apply_once_and_before_scale_step(scale):
    table = make_table().assign(age=lambda frame: frame.age // 20 * 3 + 1)
    encoders = {name: LabelEncoder().fit(table[name]) for name in ("age", "region")}
    features = table.assign(**{name: encoders[name].transform(table[name]) for name in encoders})
    model, expected = fit_model(features.assign(region=features.region / (scale or 1)))
    steps = [{"scale": {"region": {"scale": scale}}}] if scale else []
    study = open_transformed(model, table, *steps, preprocessor=encoders)
    np.testing.assert_allclose(study.predictions, expected)


def test_transforms_value_without_code_names_row_or_is_left_out():
    table = make_table()
    model, expected = fit_model(encode_region(table))
    table.loc[3, "region"] = "east"
    with pytest.raises(InputError, match=r"row 3.*Step 1 .*“region” holds “east”"):
        open_transformed(model, table, ENCODE)
    study = open_transformed(model, table, ENCODE, leave_out_unscorable=True)
    np.testing.assert_allclose(study.predictions, np.delete(expected, 3))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"scale": {"height": {"scale": 2}}}, "Step 2 .*scale “height”.* has a column “height”"),
        ({"derive": {"aeg": "age / 2"}}, "Step 2 .*derive “aeg”.* reads this column"),
        ({"derive": {"age": "age.sum()"}}, "table.transforms.2.derive.age: .* is not a formula"),
        ({"scale": {"age": {"scale": 0}}}, "table.transforms.2.scale.age.scale"),
        (ENCODE | SCALE, "table.transforms.2: a step must have exactly one of"),
    ],
)
def test_transforms_invalid_step_error(step, message):
    table = make_table()
    model, _ = fit_model(encode_region(table))
    with pytest.raises(InputError, match=message):
        open_transformed(model, table, ENCODE, step)


def test_fingerprint_covers_transforms():
    table = make_table()
    model, _ = fit_model(encode_region(table))
    steps = [SCALE, SCALE, {"scale": {"age": {"center": 40, "scale": 13}}}]
    first, same, other = (
        open_transformed(model, table, ENCODE, step).model_data.fingerprint for step in steps
    )
    assert first == same != other
