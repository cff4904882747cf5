"""File classification, column lists as preprocessors, and the offer of a matching environment."""

import io
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from explainers import InputError, open_study
from explainers.io.file_kinds import detect_file_kind
from explainers.io.model_files.compatibility import OtherVersionError
from explainers.io.model_files.loading import has_matching_environment
from explainers.io.sources import FileSource

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=["a", "b", "c", "y"])
INPUTS = FRAME[["c", "a"]].to_numpy()
MODEL = LinearRegression().fit(INPUTS, FRAME["y"])
SCALER = StandardScaler().fit(INPUTS)


def dump_as_version(estimator, version, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", version)
        return FileSource(f"saved_{version}.pkl", pickle.dumps(estimator))


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        (MODEL, "model"),
        (make_pipeline(SCALER, MODEL), "model"),
        ({"scaler": SCALER, "model": MODEL}, "model"),
        (SCALER, "preprocessor"),
        (make_pipeline(SCALER), "preprocessor"),
        (["a", "b"], "preprocessor"),
    ],
)
def test_detect_file_kind_pickle(saved, expected, protocol):
    file = io.BytesIO()
    joblib.dump(saved, file, compress=3, protocol=protocol)
    assert detect_file_kind(FileSource("file", file.getvalue())) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"# Loans\ntarget: y\n", "settings"),
        (b"a,b\n1,2\n", "table"),
        (b"a,b\nx,y\nz,w\n", "table"),
        (b"income\n1\n2\n", "table"),
        (b'{"sex": {"F": 0, "M": 1}, "smoker": {"no": 0, "yes": 1}}', "preprocessor"),
        (b"tree\nversion=v4\n", "model"),
    ],
)
def test_detect_file_kind_text(content, expected):
    assert detect_file_kind(FileSource("file", content)) == expected


@pytest.mark.parametrize(
    "content", [b"c\na\n", b"feature\r\nc\r\na", b"c, a", b",0\n0,c\n1,a\n", b'["c", "a"]']
)
def test_open_study_column_list_file(content):
    column_list = FileSource("columns.txt", content)
    assert detect_file_kind(column_list) == "preprocessor"
    study = open_study(MODEL, FRAME, preprocessor=column_list)
    np.testing.assert_allclose(study.predictions, MODEL.predict(INPUTS))


def test_open_study_too_old_file_offers_no_environment(monkeypatch):
    model = dump_as_version(MODEL, "0.22.1", monkeypatch)
    with pytest.raises(InputError, match=r"needs 1\.0 or later") as error:
        open_study(model, FRAME)
    assert not isinstance(error.value, OtherVersionError)


def test_open_study_conflicting_versions_offer_no_environment(monkeypatch):
    model = dump_as_version(MODEL, "1.2.2", monkeypatch)
    scaler = dump_as_version(SCALER, "1.5.2", monkeypatch)
    with pytest.raises(InputError, match="No environment suits both"):
        open_study(model, FRAME, preprocessor=scaler)


def test_has_matching_environment_after_build(monkeypatch, tmp_path):
    monkeypatch.setenv("WHYBENCH_ENVIRONMENTS", str(tmp_path))
    files = [dump_as_version(MODEL, "1.2.2", monkeypatch), FileSource("columns.csv", b"c\na\n")]
    with pytest.raises(OtherVersionError) as error:
        open_study(files[0], FRAME, preprocessor=files[1])
    assert not has_matching_environment(files)
    for interpreter in ("bin/python", "Scripts/python.exe"):
        path = error.value.spec.directory / interpreter
        path.parent.mkdir(parents=True)
        path.touch()
    assert has_matching_environment(files)
