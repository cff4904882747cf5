"""The input check and the repair search, against the predictions of the training script."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, RobustScaler, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

from explainers.io.repair.errors import InputMismatchError
from explainers.io.study_loading import open_study
from explainers.settings_file import settings_from_yaml
from explainers.utils.errors import InputError

NUMBERS = ["age", "income", "debt"]
PLAN_EFFECTS = {"monthly": 1.5, "weekly": 0.0, "yearly": -1.5}
MODEL_FACTORIES = {
    "logistic": lambda: LogisticRegression(solver="newton-cholesky"),
    "linear": LinearRegression,
    "forest": lambda: RandomForestClassifier(10, random_state=0),
    "boosting": lambda: GradientBoostingClassifier(n_estimators=20, random_state=0),
    "xgboost": lambda: XGBClassifier(n_estimators=15, max_depth=3, n_jobs=1),
    "lightgbm": lambda: LGBMClassifier(n_estimators=15, n_jobs=1, verbose=-1),
    "neighbors": KNeighborsClassifier,
    "bayes": GaussianNB,
    "svr": SVR,
    "scaled_logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
}


def make_table(seed=0, row_count=500):
    """Return the features, a continuous target and a binary one."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, row_count),
            "plan": rng.choice(list(PLAN_EFFECTS), row_count),
            "income": rng.lognormal(10.8, 0.3, row_count).round(),
            "debt": rng.uniform(500, 9000, row_count).round(2),
        }
    )
    margin = (X.age - 48) / 15 - (X.income - 51_000) / 14_000 + (X.debt - 4700) / 2500
    margin += X.plan.map(PLAN_EFFECTS)
    amount = (margin + rng.normal(0, 0.5, row_count)).rename("target")
    return X, amount, (margin + rng.logistic(0, 0.6, row_count) > 0).astype(int).rename("target")


def fit_model(kind, inputs, amount, label):
    """Return the model, its target and its predictions for `inputs`."""
    model = MODEL_FACTORIES[kind]()
    if kind in ("linear", "svr"):
        return model.fit(inputs, amount), amount, model.predict(inputs)
    return model.fit(inputs, label), label, model.predict_proba(inputs)[:, 1]


def apply_random_steps(X, rng):
    """Return `X` after random codes, a random change of one column and a random scaler."""
    orders = [
        sorted(PLAN_EFFECTS),
        list(X.plan.unique()),
        list(rng.permutation(list(PLAN_EFFECTS))),
    ]
    inputs = X.assign(plan=X.plan.map(orders[rng.integers(3)].index))
    change = rng.choice(["none", "none", "thousands", "log"])
    if change != "none":
        inputs["income"] = inputs.income / 1000 if change == "thousands" else np.log(inputs.income)
    scaler = [None, StandardScaler(), MinMaxScaler()][rng.integers(3)]
    return inputs if scaler is None or change == "log" else scaler.fit_transform(inputs)


def assert_repaired(model, table, expected, **options):
    with pytest.raises(InputMismatchError):
        open_study(model, table, **options)
    study = open_study(model, table, auto_repair=True, **options)
    np.testing.assert_allclose(study.predictions, expected, atol=1e-5 * np.abs(expected).max())
    return study


@pytest.mark.parametrize("seed", range(30))
def test_auto_repair_random_steps_is_right_or_refuses(seed):
    X, amount, label = make_table(seed)
    inputs = apply_random_steps(X, np.random.default_rng(seed))
    kind = list(MODEL_FACTORIES)[seed % len(MODEL_FACTORIES)]
    model, y, expected = fit_model(kind, inputs, amount, label)
    try:
        predictions = open_study(model, X.join(y), auto_repair=True).predictions
    except InputMismatchError as error:
        assert not any(repair.is_supported for repair in error.repairs)  # noqa: PT017
    else:
        assert np.abs(predictions - expected).mean() < 0.003 * expected.std()


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
@pytest.mark.parametrize("kind", list(MODEL_FACTORIES))
def test_auto_repair_unsaved_scaler(kind, scaler):
    X, amount, label = make_table()
    model, y, expected = fit_model(kind, scaler().fit_transform(X[NUMBERS]), amount, label)
    assert_repaired(model, X[NUMBERS].join(y), expected)


def test_mismatch_error_settings_reopen_the_study():
    X, amount, label = make_table()
    inputs = StandardScaler().fit_transform(X[NUMBERS])
    model, y, expected = fit_model("boosting", inputs, amount, label)
    with pytest.raises(
        InputMismatchError, match=r"splits it between.*standardize 3 columns: AUC 0\.50 → 0\.\d\d"
    ) as caught:
        open_study(model, X[NUMBERS].join(y))
    error = pickle.loads(pickle.dumps(caught.value))
    settings = settings_from_yaml(error.repairs[0].format_settings(), "settings.yaml")
    study = open_study(model, X[NUMBERS].join(y), settings=settings)
    np.testing.assert_allclose(study.predictions, expected)
    assert study.table["income"].equals(X["income"])


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_auto_repair_unit_without_target(factor):
    X, amount, _ = make_table()
    inputs = X[NUMBERS].assign(income=X.income / factor)
    model = make_pipeline(RobustScaler(), LinearRegression()).fit(inputs, amount)
    study = assert_repaired(model, X[NUMBERS], model.predict(inputs))
    assert "repaired automatically (income = income" in study.notes[0]
    assert study.settings.table.transforms[0].kind == "derive"


def test_auto_repair_unit_before_scaler_of_some_columns():
    X, amount, _ = make_table()
    inputs = X[NUMBERS].assign(income=X.income / 1000)
    scaler = StandardScaler().fit(inputs[["income", "debt"]])
    inputs[["income", "debt"]] = scaler.transform(inputs[["income", "debt"]])
    model = LinearRegression().fit(inputs, amount)
    assert_repaired(model, X[NUMBERS], model.predict(inputs), preprocessor=scaler)


def test_auto_repair_codes_without_target_refuses():
    X, amount, label = make_table()
    inputs = X.assign(plan=X.plan.map(sorted(PLAN_EFFECTS).index))
    model, _, _ = fit_model("logistic", inputs, amount, label)
    with pytest.raises(InputMismatchError, match="cannot confirm") as caught:
        open_study(model, X, auto_repair=True)
    (step,) = caught.value.repairs[0].options.transforms
    assert step.encode == {"plan": {"monthly": 0, "weekly": 1, "yearly": 2}}


def test_auto_repair_dummies_and_scaler_without_names():
    X, amount, label = make_table()
    inputs = StandardScaler().fit_transform(pd.get_dummies(X, drop_first=True))
    model, y, expected = fit_model("forest", inputs, amount, label)
    assert_repaired(model, X.join(y), expected)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("income_log", "log(income)"),
        ("burden_ratio", "debt / income"),
        ("total", "income + debt"),
        ("account_age", "2025 - opened"),
    ],
)
def test_auto_repair_derived_column(name, formula):
    X, amount, _ = make_table()
    table = X[NUMBERS].assign(opened=2018 - X.age // 5).drop(columns="age")
    inputs = table.drop(columns="opened").assign(**{name: table.eval(formula)})
    model = DecisionTreeRegressor(max_depth=7, random_state=0).fit(inputs, amount)
    assert_repaired(model, table.join(amount), model.predict(inputs), target="target")


def test_open_study_missing_plain_column_is_no_mismatch():
    X, amount, _ = make_table()
    model = LinearRegression().fit(X[NUMBERS], amount)
    with pytest.raises(InputError, match="lacks 1 of the 3") as caught:
        open_study(model, X.drop(columns="debt").join(amount), auto_repair=True)
    assert not isinstance(caught.value, InputMismatchError)


def test_auto_repair_sentinel():
    X, _, label = make_table()
    table = X[NUMBERS].assign(age=X.age.mask(X.index % 5 == 0))
    model = make_pipeline(StandardScaler(), XGBClassifier(n_estimators=10, n_jobs=1))
    model.fit(table.fillna(-999), label)
    assert_repaired(model, table.join(label), model.predict_proba(table.fillna(-999))[:, 1])


@pytest.mark.parametrize("is_table_scaled", [True, False])
def test_auto_repair_skips_saved_scaler(is_table_scaled):
    X, amount, label = make_table()
    scaler = StandardScaler().set_output(transform="pandas").fit(X[NUMBERS])
    inputs = scaler.transform(X[NUMBERS]) if is_table_scaled else X[NUMBERS]
    model, y, expected = fit_model("boosting", inputs, amount, label)
    study = assert_repaired(model, inputs.join(y), expected, preprocessor=scaler)
    assert study.settings.table.skip_preprocessors == ("StandardScaler",)


def test_open_study_check_inputs_off():
    X, amount, label = make_table()
    model, _, _ = fit_model("bayes", StandardScaler().fit_transform(X[NUMBERS]), amount, label)
    study = open_study(model, X[NUMBERS], check_inputs=False)
    np.testing.assert_allclose(study.predictions, model.predict_proba(X[NUMBERS].values)[:, 1])


@pytest.mark.parametrize("kind", list(MODEL_FACTORIES))
def test_open_study_poor_fit_is_no_mismatch(kind):
    X, amount, label = make_table()
    model, y, expected = fit_model(kind, X[NUMBERS], -amount, 1 - label)
    table = X[NUMBERS].assign(target=amount if y.dtype == float else label)
    np.testing.assert_allclose(open_study(model, table, target="target").predictions, expected)


@pytest.mark.parametrize("is_scaled", [True, False])
@pytest.mark.parametrize(
    ("path", "target", "column"),
    [
        ("taiwan_default/UCI_Credit_Card.csv", -1, "BILL_AMT1"),
        ("hmeq/hmeq.csv", 0, "VALUE"),
        ("titanic/train.csv", 1, "Fare"),
    ],
)
def test_open_study_segments_and_drift_are_no_mismatch(
    shared_data, path, target, column, is_scaled
):
    table = pd.read_csv(shared_data / path)
    y = table.pop(table.columns[target])
    numbers = list(table.select_dtypes("number"))
    texts = [name for name in table if name not in numbers and table[name].nunique() < 10]
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler() if is_scaled else None), numbers),
        (OneHotEncoder(sparse_output=False, handle_unknown="ignore"), texts),
    )
    estimator = (
        LogisticRegression(max_iter=500)
        if is_scaled
        else DecisionTreeClassifier(max_depth=6, random_state=0)
    )
    model = make_pipeline(encoder, estimator).fit(table[::2], y[::2])
    low, high = table[column].quantile([0.25, 0.95])
    drifted = table.assign(**{column: table[column] * 1.5 + table[column].std()})
    for rows in (table[table[column] < low], table[table[column] > high], drifted):
        study = open_study(model, rows.head(600).join(y), auto_repair=True)
        assert not study.settings.table.transforms
