"""Standard models load from every format, and the allow-list rejects everything else."""

import inspect
import io
import os
import pickle
import sys

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from scipy import stats
from sklearn import base, compose, ensemble, linear_model, model_selection, pipeline, preprocessing
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils import all_estimators

from explainers.io.model_files.readers import read_model
from explainers.io.sources import FileSource
from explainers.io.study_loading import open_study
from explainers.utils.errors import InputError

X = pd.DataFrame(np.random.default_rng(0).random((40, 3)) + 0.1, columns=["a", "b", "c"])
y = (X["a"] > 0.6) + 1
MIXED = X.assign(kind=pd.Categorical(["p", "q"] * 20))
LINEAR = linear_model.LogisticRegression().fit(X, y)
XGBOOST = xgboost.XGBClassifier(n_estimators=3).fit(X, y - 1)
LIGHTGBM = lightgbm.LGBMClassifier(n_estimators=3, min_child_samples=3, verbose=-1).fit(X, y)


def dump_joblib(model, **options):
    file = io.BytesIO()
    joblib.dump(model, file, **options)
    return file.getvalue()


def read_content(content):
    return read_model(FileSource("model.bin", content))


SAVED_MODELS = {
    "joblib": (LINEAR, dump_joblib(LINEAR)),
    **{
        variant: (LINEAR, dump_joblib(LINEAR, compress=variant))
        for variant in ["zlib", "gzip", "bz2", "xz", "lzma"]
    },
    **{f"pickle {protocol}": (LINEAR, pickle.dumps(LINEAR, protocol)) for protocol in (0, 2, 4, 5)},
    "skops": (LINEAR, skops.io.dumps(LINEAR)),
    "xgboost skops": (XGBOOST, skops.io.dumps(XGBOOST)),
    "xgboost json": (XGBOOST, bytes(XGBOOST.get_booster().save_raw("json"))),
    "xgboost ubj": (XGBOOST, bytes(XGBOOST.get_booster().save_raw("ubj"))),
    "lightgbm": (LIGHTGBM, LIGHTGBM.booster_.model_to_string().encode()),
    "lightgbm crlf": (LIGHTGBM, LIGHTGBM.booster_.model_to_string().replace("\n", "\r\n").encode()),
}


@pytest.mark.parametrize("variant", SAVED_MODELS)
def test_open_study_saved_model_keeps_predictions(variant):
    model, content = SAVED_MODELS[variant]
    study = open_study(FileSource("model.bin", content), X)
    np.testing.assert_allclose(study.model.predict(X), model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("variant", SAVED_MODELS)
def test_read_model_truncated_file(variant):
    content = SAVED_MODELS[variant][1]
    for fraction in np.linspace(0.15, 0.95, 9):
        with pytest.raises(InputError, match="cut short"):
            read_content(content[: int(fraction * len(content))])


SLOW_ESTIMATORS = ("TSNE", "MDS", "Dictionary", "SparsePCA", "Birch")


def iter_default_estimators():
    for name, estimator_class in all_estimators():
        estimator_parameter = inspect.signature(estimator_class).parameters.get("estimator")
        arguments = (
            [linear_model.LogisticRegression()]
            if estimator_parameter and estimator_parameter.default is estimator_parameter.empty
            else []
        )
        try:
            if not any(slow_name in name for slow_name in SLOW_ESTIMATORS):
                yield estimator_class(*arguments).fit(X, y)
        except (TypeError, ValueError, AttributeError, IndexError):
            continue  # needs other arguments or other data


def iter_composite_estimators():
    logistic = linear_model.LogisticRegression()
    ridge = linear_model.Ridge()
    members = [("linear", logistic), ("forest", ensemble.RandomForestClassifier(2))]
    encoder = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), compose.make_column_selector(dtype_include="category")),
        (preprocessing.FunctionTransformer(np.log1p), X.columns[:2]),
        remainder="passthrough",
    )
    yield (pipeline.make_pipeline(encoder, logistic).set_output(transform="default").fit(MIXED, y))
    yield ensemble.HistGradientBoostingClassifier(max_iter=2).fit(MIXED, np.arange(40) % 3)
    yield xgboost.XGBRFRegressor(n_estimators=2, enable_categorical=True).fit(MIXED, y)
    yield lightgbm.LGBMRegressor(n_estimators=2, verbose=-1).fit(MIXED, y, eval_set=[(MIXED, y)])
    yield ensemble.StackingClassifier(members).fit(X, y)
    yield ensemble.VotingClassifier(members, voting="soft").fit(X, y)
    yield ensemble.GradientBoostingRegressor(loss="huber", n_estimators=2).fit(X, y)
    yield compose.TransformedTargetRegressor(ridge, func=np.log, inverse_func=np.exp).fit(X, y)
    yield model_selection.GridSearchCV(ridge, {"alpha": [1, 2]}).fit(X, y)
    yield model_selection.RandomizedSearchCV(
        logistic,
        {"C": stats.loguniform(0.1, 1), "max_iter": stats.randint(50, 60)},
        n_iter=2,
        scoring=["roc_auc", "f1"],
        refit="f1",
        cv=model_selection.StratifiedKFold(2),
    ).fit(X, y)


@pytest.mark.filterwarnings("ignore")
def test_allow_list_accepts_standard_estimators():
    models = [*iter_default_estimators(), *iter_composite_estimators()]
    rejections = []
    for model in models:
        for content in (dump_joblib(model), pickle.dumps(model)):
            try:
                assert type(read_content(content)) is type(model)
            except InputError as error:
                rejections.append((type(model).__name__, str(error)))
    assert len(models) > 170
    assert rejections == []


class MkdirPayload:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(
    "save",
    [pickle.dumps, dump_joblib, lambda payload: dump_joblib(np.array([payload]), compress=3)],
    ids=["pickle", "joblib", "inside an array"],
)
def test_allow_list_blocks_unlisted_call(tmp_path, save):
    with pytest.raises(InputError, match=r"\.mkdir.*launch"):
        read_content(save(MkdirPayload(tmp_path / "made")))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("function", [eval, np.load, pd.read_pickle, joblib.load])
@pytest.mark.parametrize("save", [dump_joblib, skops.io.dumps])
def test_allow_list_blocks_other_names_in_listed_module(function, save):
    with pytest.raises(InputError, match=function.__name__):
        read_content(save(preprocessing.FunctionTransformer(function)))


@pytest.mark.parametrize("save", [dump_joblib, pickle.dumps, skops.io.dumps])
def test_read_model_other_sklearn_minor_version_raises(monkeypatch, save):
    installed = base.__version__
    with monkeypatch.context() as patch:
        patch.setattr(base, "__version__", "1.2.2")
        content = save(LINEAR)
    with pytest.raises(InputError, match=rf"scikit-learn 1\.2\.2.*{installed}.*environment"):
        read_content(content)


def test_read_model_other_sklearn_patch_version_loads(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(base, "__version__", ".".join([*base.__version__.split(".")[:2], "99"]))
        content = dump_joblib(LINEAR)
    with pytest.warns(UserWarning, match="version"):
        np.testing.assert_array_equal(read_content(content).coef_, LINEAR.coef_)


@pytest.mark.parametrize(
    "content", [SAVED_MODELS["lightgbm"][1], dump_joblib(LIGHTGBM)], ids=["text", "joblib"]
)
def test_read_model_missing_lightgbm_gives_install_command(monkeypatch, content):
    for module in ("lightgbm", "lightgbm.sklearn"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match="pip install lightgbm"):
        read_content(content)


def test_allow_list_blocks_bound_method():
    with pytest.raises(InputError, match=r"getattr\(LogisticRegression, 'predict'\)"):
        read_content(dump_joblib(preprocessing.FunctionTransformer(LINEAR.predict)))


def test_read_model_stubs_scipy_distributions():
    loaded = read_content(
        dump_joblib(model_selection.RandomizedSearchCV(LINEAR, {"C": stats.uniform()}))
    )
    assert not hasattr(loaded.param_distributions["C"], "rvs")


@pytest.mark.parametrize(
    "step",
    [
        CountVectorizer(input="filename"),
        model_selection.FixedThresholdClassifier(LINEAR, response_method="tofile"),
    ],
)
def test_read_model_unsafe_parameter_raises(step):
    with pytest.raises(InputError, match=type(step).__name__):
        read_content(dump_joblib(pipeline.make_pipeline(step, LINEAR)))


NON_MODEL_CONTENT_BY_MESSAGE = {
    "a table, not a model": X.to_csv().encode(),
    "a table, not a model. Check": X.to_parquet(),
    "holds a pandas DataFrame": dump_joblib(X),
    "dump_model": f"[{XGBOOST.get_booster().get_dump(dump_format='json')[0]}]".encode(),
    "not a model file": b'{"name": "a report"}',
}


@pytest.mark.parametrize("message", NON_MODEL_CONTENT_BY_MESSAGE)
def test_read_model_non_model_file_is_identified(message):
    with pytest.raises(InputError, match=message):
        read_content(NON_MODEL_CONTENT_BY_MESSAGE[message])


@pytest.mark.parametrize("variant", ["joblib", "zlib", "skops", "xgboost json", "lightgbm"])
def test_open_study_model_as_table_raises(variant):
    with pytest.raises(InputError, match="swapped"):
        open_study(LINEAR, FileSource("table.csv", SAVED_MODELS[variant][1]))


def test_read_model_internal_error_is_not_wrapped(monkeypatch):
    monkeypatch.setattr(
        "explainers.io.model_files.pickles.find_unsafe_parameter", lambda model: 1 / 0
    )
    with pytest.raises(ZeroDivisionError):
        read_model(FileSource("model.pkl", pickle.dumps(LINEAR)))
