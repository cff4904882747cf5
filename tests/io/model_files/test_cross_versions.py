"""Boosters saved by other releases, in both directions. The first run needs a package index."""

import json
import subprocess
import sys

import numpy as np
import pytest

from explainers import InputError, attributions, open_study
from explainers.io.model_files import compatibility, loading
from explainers.io.model_files.compatibility import OtherVersionError
from explainers.io.model_files.environment_specs import build_matching_spec
from explainers.io.model_files.versions import (
    format_version,
    get_installed_version,
    read_saved_versions,
)
from explainers.utils.isolation.environments import ensure_environment
from tests.support import cross_version_models
from tests.support.cross_version_models import ROW_COUNT, TABLES

HAS_NEWER_XGBOOST = get_installed_version("xgboost") >= (3, 3)
OTHER_XGBOOST = "3.2.0" if HAS_NEWER_XGBOOST else "3.5.1"
OTHER_SIGNATURES = {
    "xgboost": f'"version":[{OTHER_XGBOOST.replace(".", ",")}]'.encode(),
    "lightgbm": b"tree\nversion=v4\n[bagging_by_query: 0]",
}
FEATURES = {
    "xgboost": "binary-logistic reg-expectileerror dart categories pickle calibration",
    "lightgbm": "trees pickle pipeline calibration",
}
ORDINARY_FILES = [
    ("xgboost", "binary-logistic@any.json"),
    ("xgboost", "binary-logistic@any.ubj"),
    ("xgboost", "pickle@binary.pkl"),
    ("xgboost", "calibration@any.pkl"),
    ("lightgbm", "trees@binary.txt"),
    ("lightgbm", "pickle@binary.pkl"),
    ("lightgbm", "pipeline@any.pkl"),
]
FILES_THAT_XGBOOST_3_2_MISREADS = [
    "dart@any-binary.json",
    "dart@any-reg.ubj",
    "categories@text-binary.json",
    "reg-expectileerror@any.json",
]


def get_other_environment_spec(library):
    return build_matching_spec(OTHER_SIGNATURES[library], "model")


@pytest.fixture(scope="module")
def saved_directories(tmp_path_factory):
    """Map (library, "installed" or "other") to the directory of the models that it saved."""
    directories = {}
    for library, features in FEATURES.items():
        pythons = {
            "installed": sys.executable,
            "other": ensure_environment(get_other_environment_spec(library)),
        }
        for saver, python in pythons.items():
            directory = tmp_path_factory.mktemp(library)
            directories[library, saver] = directory
            script = [python, "-I", cross_version_models.__file__]
            subprocess.run([*script, "save", library, directory, *features.split()], check=True)
    return directories


def read_case(path):
    """Return the table of a saved model, and its own predictions of the last output."""
    case = json.loads(path.with_name("expected.json").read_text())[path.name]
    predictions = np.array(case["predictions"])
    expected = predictions[1::2] if path.suffix == ".pkl" else predictions
    return TABLES[case["table"]], expected[:ROW_COUNT]


def assert_saved_predictions(path, **options):
    table, expected = read_case(path)
    study = open_study(path, table, **options)
    np.testing.assert_allclose(study.model.predict(table)[:, -1], expected, rtol=1e-5)
    return study


def load_under_other_release(library, path):
    """Load `path` with Whybench's own reader, running on the other release of `library`."""
    spec = get_other_environment_spec(library)
    files = [loading.read_model_source(path)]
    return loading._load_in_matching_environment(files, spec, False, [], "")


@pytest.mark.parametrize(("library", "name"), ORDINARY_FILES)
def test_open_study_ordinary_booster_of_other_release(saved_directories, library, name):
    assert_saved_predictions(saved_directories[library, "other"] / name)


@pytest.mark.parametrize(("library", "name"), [ORDINARY_FILES[0], ORDINARY_FILES[-1]])
def test_other_release_reads_ordinary_booster(saved_directories, library, name):
    path = saved_directories[library, "installed"] / name
    table, expected = read_case(path)
    model = load_under_other_release(library, path)
    np.testing.assert_allclose(model.predict(table)[:, -1], expected, rtol=1e-5)


@pytest.mark.parametrize("name", FILES_THAT_XGBOOST_3_2_MISREADS)
def test_xgboost_3_2_refuses_newer_file_by_version(saved_directories, name, monkeypatch):
    path = saved_directories["xgboost", "installed" if HAS_NEWER_XGBOOST else "other"] / name
    saved = format_version(read_saved_versions(path.read_bytes())["xgboost"])
    if HAS_NEWER_XGBOOST:
        with pytest.raises(InputError, match=rf"xgboost {saved}, .* running 3\.2\.0"):
            load_under_other_release("xgboost", path)
    else:
        with pytest.raises(OtherVersionError, match=rf"xgboost {saved}, .* running 3\.[12]"):
            open_study(path, read_case(path)[0])


@pytest.mark.parametrize("name", FILES_THAT_XGBOOST_3_2_MISREADS)
def test_open_study_match_versions_xgboost(saved_directories, name):
    path = saved_directories["xgboost", "other"] / name
    if "expectile" in name and HAS_NEWER_XGBOOST:  # 3.2 cannot fit it
        path = saved_directories["xgboost", "installed"] / name
    study = assert_saved_predictions(path, match_versions=True)
    result = attributions(study).in_unit("prediction")
    assert result.provenance.method == "tree"
    totals = result.baseline + result.values.sum(axis=1)
    np.testing.assert_allclose(totals, read_case(path)[1], rtol=1e-4)


def test_open_study_calibrated_lightgbm_4_6(saved_directories):
    path = saved_directories["lightgbm", "other"] / "calibration@any.pkl"
    with pytest.raises(OtherVersionError, match=r"lightgbm 4\.6, .* running 4\.[7-9]"):
        open_study(path, read_case(path)[0])
    study = assert_saved_predictions(path, match_versions=True)
    assert "lightgbm 4.6.0" in study.notes[0]


def test_lightgbm_4_6_refuses_newer_calibrated_model(saved_directories):
    path = saved_directories["lightgbm", "installed"] / "calibration@any.pkl"
    with pytest.raises(InputError, match=r"lightgbm 4\.7, .* running 4\.6\.0"):
        load_under_other_release("lightgbm", path)


def test_open_study_load_failure_names_versions(saved_directories, monkeypatch):
    def raise_load_error(*_):
        raise ValueError("unknown field")

    monkeypatch.setattr("explainers.io.model_files.native_probe.probe_xgboost", raise_load_error)
    path = saved_directories["xgboost", "other"] / "binary-logistic@any.json"
    with pytest.raises(OtherVersionError, match=OTHER_XGBOOST) as raised:
        open_study(path, TABLES["numbers"])
    assert "damaged" not in str(raised.value)


def test_open_study_offline_names_versions(saved_directories, tmp_path, monkeypatch):
    monkeypatch.setenv("WHYBENCH_ENVIRONMENTS", str(tmp_path / "environments"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    path = saved_directories["lightgbm", "other"] / "calibration@any.pkl"
    with pytest.raises(InputError, match=r"lightgbm 4\.6, .* running 4\..*could not be given"):
        open_study(path, TABLES["complete"], match_versions=True)


@pytest.mark.parametrize("saver", ["installed", "other"])
def test_detect_features_finds_each_feature(saved_directories, saver):
    for library in FEATURES:
        for path in saved_directories[library, saver].glob("*@*"):
            feature = path.name.partition("@")[0].replace("-", ":").replace("pipeline", "pickle")
            detected = compatibility.detect_features(
                library, path.read_bytes(), is_pickled=path.suffix == ".pkl"
            )
            optional = {name for name in detected if ":" not in name} - {"trees", "pickle"}
            assert feature in detected, path.name
            assert optional <= {feature}, path.name
