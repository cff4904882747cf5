"""Version detection and compatibility rules, tested without other releases installed."""

import pickle
import sys
import zipfile
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost

from explainers.io.model_files import compatibility, environment_specs
from explainers.io.model_files.compatibility import (
    OtherVersionError,
    check_compatibility,
    detect_features,
    get_compatible_features,
)
from explainers.io.model_files.pickles import extract_searchable_bytes
from explainers.io.model_files.versions import (
    get_installed_version,
    parse_version,
    read_saved_versions,
)
from explainers.io.sources import FileSource
from explainers.utils.isolation.interpreters import CURRENT_PYTHON, find_interpreter
from explainers.utils.paths import APP_DIRECTORY

AGREEMENT = compatibility._load_compatibility_table()
ROWS = np.arange(80.0).reshape(40, 2)
SERIALIZERS = {
    "skops": skops.io.dumps,
    "compressed skops": lambda model: skops.io.dumps(model, compression=zipfile.ZIP_DEFLATED),
    **{f"pickle {protocol}": partial(pickle.dumps, protocol=protocol) for protocol in (0, 2, 5)},
}


def set_installed_version(monkeypatch, version):
    monkeypatch.setattr(compatibility, "get_installed_version", lambda _: parse_version(version))


@pytest.mark.parametrize("serializer", SERIALIZERS)
@pytest.mark.parametrize(
    ("library", "estimator"),
    [
        ("xgboost", xgboost.XGBRegressor(n_estimators=1)),
        ("lightgbm", lightgbm.LGBMRegressor(n_estimators=1, verbose=-1)),
    ],
)
def test_read_saved_versions_any_serializer(library, estimator, serializer):
    source = FileSource("model", SERIALIZERS[serializer](estimator.fit(ROWS, ROWS[:, 0])))
    saved = read_saved_versions(extract_searchable_bytes(source))
    assert saved[library][:2] == get_installed_version(library)[:2]


@pytest.mark.parametrize("raw_format", ["json", "ubj"])
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["north", "south"], {"categories"}),
        ([200, -3], {"categories"}),
        (["东北", "south"], {"categories", "non_ascii_categories"}),
    ],
)
def test_detect_features_category_names(names, expected, raw_format):
    table = pd.DataFrame({"区域": pd.Categorical(names * 20)})
    model = xgboost.XGBRegressor(n_estimators=1, enable_categorical=True).fit(table, ROWS[:, 0])
    content = bytes(model.get_booster().save_raw(raw_format))
    assert detect_features("xgboost", content) == {"trees", "reg:squarederror", *expected}


@pytest.mark.parametrize("installed", ["3.1.3", "3.2.0", "3.3.0", "3.4.1", "3.5.1", "3.9.0"])
def test_check_compatibility_bundled_examples(installed, monkeypatch):
    set_installed_version(monkeypatch, installed)
    paths = list(APP_DIRECTORY.glob("data/*/*_model.json"))
    assert paths
    for path in paths:
        check_compatibility(path.read_bytes(), path.name)


@pytest.mark.parametrize(
    ("content", "installed", "is_pickled"),
    [
        (b'"name":"reg:squarederror","version":[3,9,0]', "3.5.1", False),
        (b'"name":"reg:unheard_of","version":[3,5,1]', "3.2.0", False),
        (b'"name":"reg:squarederror","version":[3,2,0]', "3.9.0", True),
        (b'"name":"reg:squarederror","version":[3,2,0]', "4.0.0", False),
        (b"Branch: tags/v1.9.0", "1.2.10", False),
        (b"_sklearn_version 1.9.1", "1.10.0", True),
    ],
)
def test_check_compatibility_unmeasured_pair(content, installed, is_pickled, monkeypatch):
    set_installed_version(monkeypatch, installed)
    with pytest.raises(OtherVersionError, match=f"running {installed}"):
        check_compatibility(content, "model", is_pickled=is_pickled)


@pytest.mark.parametrize("library", AGREEMENT)
def test_agreement_within_one_series(library):
    """Only a feature that the series lacks may be unproved for it."""
    unsupported = {"reg:absoluteerror", "reg:quantileerror", "reg:expectileerror"}
    if library == "catboost":
        unsupported = {"selection"}  # fails after pickling even under the release that saved it
    for series, unproved in AGREEMENT[library]["unproved"].items():
        if (library, series) != ("xgboost", "1.6"):
            assert set(unproved[series].split()) <= unsupported, series


@pytest.mark.parametrize("library", ["catboost", "imbalanced-learn"])
def test_agreement_libraries_without_recorded_version(library):
    """Their files open unchecked, so every measured pair must agree on the library's own models."""
    expected = {"trees", "pickle"} & set(AGREEMENT[library]["features"].split())
    for reader, unproved in AGREEMENT[library]["unproved"].items():
        for saver in unproved:
            proved = get_compatible_features(library, parse_version(saver), parse_version(reader))
            assert expected <= proved, (saver, reader)


@pytest.mark.parametrize(
    ("content", "installed_pythons", "expected"),
    [
        (b'"version":[3,5,1]', {"3.11", "3.13"}, "3.13"),
        (b"_sklearn_version 1.10.0", {"3.11", "3.12"}, "3.12"),
        (b"_sklearn_version 1.0.2", set(), "3.10"),
        (b"_sklearn_version 1.2.2", {"3.10", "3.13"}, "3.10"),
    ],
)
def test_build_matching_spec_python(content, installed_pythons, expected, monkeypatch):
    monkeypatch.setattr(environment_specs, "find_interpreter", installed_pythons.__contains__)
    assert environment_specs.build_matching_spec(content, "model").python_version == expected


@pytest.mark.parametrize(
    ("content", "expected_pin"),
    [
        (b"tree\nversion=v4\n[bagging_by_query: 0]", "lightgbm==4.6.0"),
        (b"tree\nversion=v4\n[use_quantized_grad: 0]", "lightgbm==4.3.0"),
        (b"_sklearn_version 1.4.1.post1", "scikit-learn==1.4.1.post1"),
        (b"_sklearn_version 1.3.2 cimblearn.pipeline\n", "imbalanced-learn==0.12.4"),
        (b"_sklearn_version 1.6.1 Branch: tags/v1.2.8", "catboost==1.2.8"),
    ],
)
def test_build_matching_spec_pins(content, expected_pin):
    assert expected_pin in environment_specs.build_matching_spec(content, "model").pins


@pytest.mark.skipif(sys.platform == "win32", reason="The stub interpreters are shell scripts.")
def test_find_interpreter_skips_inactive_shim(tmp_path, monkeypatch):
    def write_stub(directory, body):
        directory.mkdir(parents=True)
        path = directory / "python3.99"
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return str(path)

    monkeypatch.setenv("PYENV_ROOT", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "shims"))
    write_stub(tmp_path / "shims", "exit 127")
    assert find_interpreter("3.99") is None
    expected = write_stub(tmp_path / "versions/3.99.1/bin", "echo 3.99")
    assert find_interpreter("3.99") == expected
    assert find_interpreter(CURRENT_PYTHON) == sys.executable
