import importlib
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from explainers.io.model_files.allow_list import load_allowed_names
from explainers.io.model_files.loading import load_model
from explainers.io.model_files.pickles import read_pickle
from explainers.io.sources import FileSource
from explainers.models.inert import InertObject
from explainers.utils.errors import InputError
from tests.support.library_checks import assert_study_matches, make_table
from tests.support.model_files import save_joblib, save_pickle

category_encoders = pytest.importorskip("category_encoders")
pytest.importorskip("feature_engine")
skrub = pytest.importorskip("skrub")

FEATURES, LABELS, AMOUNTS = make_table()
ARGUMENTS = {
    "ArbitraryDiscretiser": {"binning_dict": {"age": [0, 40, 99]}},
    "ArbitraryOutlierCapper": {"max_capping_dict": {"age": 50}},
    "DecisionTreeDiscretiser": {"regression": False, "scoring": "roc_auc"},
    "DecisionTreeEncoder": {"regression": False, "scoring": "roc_auc"},
    "DropFeatures": {"features_to_drop": ["age"]},
    "MathFeatures": {"variables": ["age", "income"], "func": ["sum", "mean"]},
    "RareLabelEncoder": {"n_categories": 2},
    "RelativeFeatures": {"variables": ["age"], "reference": ["income"], "func": ["div"]},
}
NEEDS_OTHER_COLUMNS = ("Arcsin", "Datetime", "SklearnTransformerWrapper")
ENCODER_NAMES = sorted(
    name
    for name in load_allowed_names()
    if name.startswith(("category_encoders.", "feature_engine."))
    and not name.rpartition(".")[2].startswith(NEEDS_OTHER_COLUMNS)
)


def import_class(qualified_name):
    module, _, name = qualified_name.rpartition(".")
    return getattr(importlib.import_module(module), name)


def reload_object(instance):
    return read_pickle(FileSource("model.pkl", pickle.dumps(instance)), trust=False)


@pytest.mark.filterwarnings("ignore")  # the libraries' own, on fitting
@pytest.mark.parametrize("qualified_name", ENCODER_NAMES)
def test_read_pickle_encoder_transforms_as_saved(qualified_name):
    encoder_class = import_class(qualified_name)
    encoder = encoder_class(**ARGUMENTS.get(encoder_class.__name__, {})).fit(FEATURES, LABELS)
    pd.testing.assert_frame_equal(
        reload_object(encoder).transform(FEATURES), encoder.transform(FEATURES)
    )


@pytest.mark.parametrize(
    "qualified_name",
    [
        "category_encoders.OneHotEncoder",
        "category_encoders.TargetEncoder",
        "feature_engine.encoding.MeanEncoder",
        "skrub.TableVectorizer",
    ],
)
@pytest.mark.parametrize("backend_name", ["linear", "tree"])
def test_encoder_pipeline_is_explained_exactly(qualified_name, backend_name, tmp_path):
    estimator = Ridge() if backend_name == "linear" else GradientBoostingRegressor(n_estimators=5)
    pipeline = make_pipeline(import_class(qualified_name)(), estimator).fit(FEATURES, AMOUNTS)
    source = save_joblib(pipeline, tmp_path) if backend_name == "linear" else pipeline
    assert_study_matches(source, FEATURES, pipeline.predict, pipeline.predict, backend_name)


def test_skrub_tabular_pipeline_with_dates_and_names(tmp_path):
    features = FEATURES[["age", "region"]].assign(
        opened=pd.date_range("2020-01-01", periods=len(FEATURES), freq="11D").astype(str),
        employer=[f"firm {index % 60} branch {index % 4}" for index in range(len(FEATURES))],
    )
    pipeline = skrub.tabular_pipeline(Ridge()).fit(features, AMOUNTS)
    source = save_pickle(pipeline, tmp_path)
    assert_study_matches(source, features, pipeline.predict, pipeline.predict, "linear")


def test_read_pickle_dataframe_outside_mapping_stays_inert():
    encoder = category_encoders.TargetEncoder().fit(FEATURES, LABELS)
    encoder.ordinal_encoder = FEATURES
    assert isinstance(reload_object(encoder).ordinal_encoder, InertObject)


@pytest.mark.parametrize("function_name", ["eval", "to_csv"])
def test_read_pickle_math_features_method_name_is_refused(function_name):
    step = import_class("feature_engine.creation.MathFeatures")(["age", "income"], function_name)
    with pytest.raises(InputError, match=rf"MathFeatures\(func='{function_name}'\).*--trust"):
        reload_object(step)


@pytest.mark.parametrize("is_older", [True, False])
def test_load_model_encoder_with_other_parameters_is_refused(is_older, tmp_path):
    encoder = category_encoders.TargetEncoder()
    pipeline = make_pipeline(encoder, Ridge()).fit(FEATURES, np.asarray(AMOUNTS))
    if is_older:
        del encoder.hierarchy
    else:
        encoder.added_later = True
    with pytest.raises(InputError, match="another version of category-encoders"):
        load_model(save_pickle(pipeline, tmp_path))
