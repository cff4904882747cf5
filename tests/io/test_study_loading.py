"""`open_study`: column matching, and resolution of the target, ID column, outcome and cut-off."""

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from explainers.core.settings import Settings
from explainers.io.study_loading import apply_settings, open_study
from explainers.utils.errors import InputError

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["net income", "age", "debt"])
y = (X["debt"] + rng.normal(0, 0.5, 300) > 0.6).astype(int)
RANDOM_LABELS = rng.integers(0, 2, 300)
MODEL = LogisticRegression().fit(X, y)
NAMELESS_MODEL = LogisticRegression().fit(X.to_numpy(), y)
PROBABILITIES = MODEL.predict_proba(X)[:, 1]


def test_open_study_matches_columns_in_any_order_and_case():
    study = open_study(MODEL, X.iloc[:, ::-1].rename(columns=str.title).assign(extra=1))
    assert study.features == ["Net Income", "Age", "Debt"]
    np.testing.assert_allclose(study.predictions, PROBABILITIES)


class Scorecard:
    def predict(self, rows):
        return 2 * rows["debt"] - rows["age"]


def test_open_study_infers_undeclared_inputs():
    table = X.assign(customer_id=range(len(X)), loss=Scorecard().predict(X))
    study = open_study(Scorecard(), table, target="loss")
    assert (study.features, study.id_column) == (list(X), "customer_id")
    assert "does not say which columns" in study.notes[0]
    np.testing.assert_allclose(study.predictions, table["loss"])
    selected_study = open_study(Scorecard(), table, table={"inputs": ["debt", "age"]})
    assert (selected_study.features, selected_study.target) == (
        ["debt", "age"],
        None,
    )  # "loss" is its own output


def test_open_study_matches_intervals_to_text(tmp_path):
    binned = X.assign(age=pd.cut(X["age"], 3))
    steps = make_column_transformer((OneHotEncoder(), ["age"]), remainder="passthrough")
    model = make_pipeline(steps, LogisticRegression()).fit(binned, y)
    joblib.dump(model, tmp_path / "m")
    binned.to_csv(tmp_path / "t", index=False)
    study = open_study(tmp_path / "m", tmp_path / "t")
    np.testing.assert_allclose(study.predictions, model.predict_proba(binned)[:, 1])


def test_open_study_lightgbm_underscores_match_spaces():
    model = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1).fit(X, y)
    study = open_study(model.booster_, X.iloc[:, ::-1])
    assert (study.features, study.notes) == (list(X), ())
    np.testing.assert_allclose(study.predictions, model.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    "table",
    [
        X,
        X.to_numpy(),
        X.assign(target=y),
        X.assign(late=y),
        X.assign(late=y).reset_index(names="ID"),
    ],
    ids=["exact", "array", "named target", "classes last", "id and target"],
)
def test_open_study_nameless_model_matches_by_position(table):
    study = open_study(NAMELESS_MODEL, table)
    np.testing.assert_allclose(study.predictions, PROBABILITIES)
    np.testing.assert_allclose(study.predict(table), PROBABILITIES)
    assert "no column names" in study.notes[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X.assign(more=X["age"]), "Name the target"),
        (X[["age"]], "only 1"),
        (X[["age", "debt"]].assign(target=y), "only 2"),
    ],
)
def test_open_study_ambiguous_positions_raise(table, message):
    with pytest.raises(InputError, match=message):
        open_study(NAMELESS_MODEL, table)


def test_open_study_nameless_model_counts_dropped_column():
    selector = make_column_transformer(("passthrough", [0, 2]))
    model = make_pipeline(selector, LogisticRegression()).fit(X.to_numpy(), y)
    study = open_study(model, X)
    assert study.features == ["net income", "debt"]
    np.testing.assert_allclose(study.predict(X), model.predict_proba(X.to_numpy())[:, 1])


def test_open_study_target_argument_resolves_positions():
    model = LinearRegression().fit(X.to_numpy(), X["age"])
    table = X.assign(price=X["age"])[["net income", "price", "age", "debt"]]
    study = open_study(model, table, target="price")
    assert study.features == list(X)
    np.testing.assert_allclose(study.predict(table), X["age"], atol=1e-12)


def test_infer_target_selects_predicted_column():
    study = open_study(MODEL, X.assign(sex=RANDOM_LABELS, late=y, predicted=MODEL.predict(X)))
    assert (study.target, study.notes) == ("late", ("“late” is taken as the target.",))


def test_infer_target_ignores_unrelated_column():
    assert open_study(MODEL, X.assign(sex=RANDOM_LABELS)).target is None
    assert (
        open_study(LinearRegression().fit(X, y), X.assign(height=RANDOM_LABELS + 170)).target
        is None
    )


@pytest.mark.parametrize("names", [("No", "Yes"), ("good", "bad"), ("nein", "ja"), (2, 1)])
def test_infer_target_encoding_other_labels(names):
    table = X.assign(late=[names[label] for label in y])
    study = open_study(MODEL, table)
    np.testing.assert_array_equal(study.y_true, y)
    assert study.class_names == tuple(map(str, names))
    assert f"“{names[0]}”, “{names[1]}” are read as the model's classes “0”, “1”" in study.notes[1]
    assert open_study(MODEL, table, outcome=names[0]).outcome == 0


def test_infer_target_encoding_three_classes():
    codes = np.digitize(X["age"], [-0.5, 0.5])
    table = X.assign(stage=np.array(["young", "middle", "old"])[codes])
    study = open_study(LogisticRegression().fit(X, codes), table)
    np.testing.assert_array_equal(study.y_true, codes)
    assert study.cutoff is None


def test_open_study_missing_labels_stay_nan():
    actual = open_study(MODEL, X.assign(late=y.mask(y.index < 5))).y_true
    np.testing.assert_array_equal(actual, [np.nan] * 5 + list(y[5:]))


@pytest.mark.parametrize(
    ("labels", "requested", "outcome"),
    [
        ((0, 1), None, 1),
        ((True, False), None, True),
        (("good", "bad"), None, "bad"),
        ((0, 1), "1", 1),
        ((0, 1), np.int64(0), 0),
        ((False, True), "false", False),
        (("good", "bad"), "Good", "good"),
    ],
)
def test_open_study_resolves_outcome(labels, requested, outcome):
    model = LogisticRegression().fit(X, np.array(labels)[y])
    study = open_study(model, X, outcome=requested)
    assert (study.outcome, study.cutoff) == (outcome, 0.5)
    expected = model.predict_proba(X)[:, list(model.classes_).index(outcome)]
    np.testing.assert_allclose(study.predictions, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoff": 30}, "between 0 and 1"),
        ({"cutoff": 0}, "between 0 and 1"),
        ({"cutoff": np.nan}, "cutoff: .*finite"),
        ({"outcome": "maybe"}, "no class “maybe”"),
        ({"target": "lat"}, "no column “lat”. Choose one of “late”"),
        ({"target": "age"}, "reads it as an input"),
        ({"target": "height"}, "the model's classes are"),
    ],
)
def test_open_study_invalid_argument_is_named(options, message):
    with pytest.raises(InputError, match=message):
        open_study(MODEL, X.assign(late=y, height=range(300)), **options)


def test_open_study_unscorable_missing_value_is_located():
    with pytest.raises(InputError, match=r"“age” is missing in row 200 .*100 missing"):
        open_study(MODEL, X.assign(age=X["age"][:200]))


def test_apply_settings_reuses_model_data():
    study = open_study(MODEL, X.assign(late=y, ID=range(300)))
    changed = apply_settings(study, Settings(target=False, id_column=False, outcome=0, cutoff=0.2))
    assert changed.model_data is study.model_data
    assert (changed.target, changed.id_column, changed.y_true) == (None, None, None)
    assert (changed.outcome, changed.cutoff, changed.notes) == (0, 0.2, ())
    assert apply_settings(changed, Settings()).notes == study.notes


def test_open_study_arguments_override_settings_file(tmp_path):
    (tmp_path / "settings.yaml").write_text("cutoff: 0.2\noutcome: 0\n")
    study = open_study(MODEL, X, cutoff=0.4, settings=tmp_path / "settings.yaml")
    assert (study.cutoff, study.outcome) == (0.4, 0)


def test_open_study_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.csv"):
        open_study(MODEL, tmp_path / "absent.csv")


DATED_TABLE = X.assign(opened=pd.date_range("2020-01-01", periods=len(X)))


def fit_date_pipeline(extract_month, table):
    months = FunctionTransformer(lambda rows: rows.assign(opened=extract_month(rows["opened"])))
    return make_pipeline(months, LogisticRegression()).fit(table, y)


@pytest.mark.parametrize("name", ["days.csv", "days.xlsx"])
def test_parse_required_dates_model_needs_dates(tmp_path, name):
    model = fit_date_pipeline(lambda dates: dates.dt.month, DATED_TABLE)
    (DATED_TABLE.to_csv if name.endswith("csv") else DATED_TABLE.to_excel)(
        tmp_path / name, index=False
    )
    study = open_study(model, tmp_path / name)
    np.testing.assert_allclose(study.predictions, model.predict_proba(DATED_TABLE)[:, 1])
    assert "opened" in study.notes[-1]


def test_parse_required_dates_model_needs_text(tmp_path):
    text_table = DATED_TABLE.astype({"opened": str})
    model = fit_date_pipeline(lambda dates: dates.str[5:7].astype(int), text_table)
    text_table.to_csv(tmp_path / "days.csv", index=False)
    study = open_study(model, tmp_path / "days.csv")
    np.testing.assert_allclose(study.predictions, model.predict_proba(text_table)[:, 1])


def test_parse_required_dates_ambiguous_order_raises(tmp_path):
    DATED_TABLE.head(12).to_csv(tmp_path / "days.csv", index=False, date_format="%d/%m/%Y")
    with pytest.raises(InputError, match="day or the month comes first"):
        open_study(
            fit_date_pipeline(lambda dates: dates.dt.month, DATED_TABLE), tmp_path / "days.csv"
        )
