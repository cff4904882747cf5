"""Model files that would crash native code, XGBoost's legacy format, and custom classes."""

import json
import pickle
import re
import subprocess
import sys

import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.tree import DecisionTreeRegressor

from explainers import InputError, open_study
from explainers.cli import main
from explainers.io.model_files import native_probe
from explainers.io.sources import FileSource

X = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["a", "b"])
y = X["a"] + X["b"]
XGBOOST = xgboost.XGBRegressor(n_estimators=2, max_depth=3).fit(X, y)
LIGHTGBM = lightgbm.LGBMRegressor(n_estimators=2, min_child_samples=3, verbose=-1).fit(X, y)
INVALID_INDEX = 99_999_999


def corrupt_xgboost_json(key, node_index, value):
    saved = json.loads(XGBOOST.get_booster().save_raw("json"))
    saved["learner"]["gradient_booster"]["model"]["trees"][0][key][node_index] = value
    return json.dumps(saved).encode()


def corrupt_lightgbm_field(content, key, value):
    """Overwrite the first number after `key` with `value`, keeping the length of `content`."""
    start = re.search(key + b"=", content).end()
    return content[:start] + value + content[start + len(value) :]


def make_cyclic_xgboost_pickle():
    content = pickle.dumps(XGBOOST)
    offset = content.index(b"left_children[$l#L") + 26 + 4  # past the count, at the second node
    return content[:offset] + (1).to_bytes(4, "big") + content[offset + 4 :]


def make_corrupt_sklearn_tree(dumps):
    model = DecisionTreeRegressor(max_depth=2).fit(X, y)
    model.tree_.children_left[1] = INVALID_INDEX
    return dumps(model)


def make_cyclic_skops_file(monkeypatch):
    text = corrupt_lightgbm_field(
        LIGHTGBM.booster_.model_to_string().encode(), b"left_child", b"0"
    ).decode()
    monkeypatch.setattr(lightgbm.Booster, "model_to_string", lambda *_, **__: text)
    return skops.io.dumps(LIGHTGBM)


CORRUPT_FILE_FACTORIES = {
    "xgboost parent index": lambda: corrupt_xgboost_json("parents", 3, INVALID_INDEX),
    "xgboost child index": lambda: corrupt_xgboost_json("left_children", 1, INVALID_INDEX),
    "xgboost feature index": lambda: corrupt_xgboost_json("split_indices", 1, INVALID_INDEX),
    "xgboost pickle cycle": make_cyclic_xgboost_pickle,
    "lightgbm cycle": lambda: corrupt_lightgbm_field(
        LIGHTGBM.booster_.model_to_string().encode(), b"left_child", b"0"
    ),
    "lightgbm pickle tree sizes": lambda: corrupt_lightgbm_field(
        pickle.dumps(LIGHTGBM), b"tree_sizes", b"10"
    ),
    "sklearn pickle child index": lambda: make_corrupt_sklearn_tree(pickle.dumps),
    "sklearn skops child index": lambda: make_corrupt_sklearn_tree(skops.io.dumps),
}


@pytest.mark.parametrize("corruption", CORRUPT_FILE_FACTORIES)
def test_open_study_corrupt_model_raises_without_crash(corruption):
    with pytest.raises(InputError, match="damaged"):
        open_study(FileSource("model", CORRUPT_FILE_FACTORIES[corruption]()), X)


def test_probe_skops_boosters_cyclic_tree(monkeypatch):
    with pytest.raises(InputError, match=r"damaged.*invalid tree: child index is outside"):
        open_study(FileSource("model", make_cyclic_skops_file(monkeypatch)), X)


def test_probe_onnx_infinite_loop_times_out(monkeypatch):
    infinite_loop = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        endless (float[N, 2] rows) => (float[N, 2] answer) {
            answer = Loop ("", "", rows) <body = turn (int64 i, bool on, float[N, 2] before)
                => (bool still, float[N, 2] after) { still = Identity (on) after = Neg (before) }>
        }""")
    monkeypatch.setattr(native_probe, "_BASE_TIMEOUT_SECONDS", 1)
    with pytest.raises(InputError, match="damaged"):
        open_study(FileSource("model", infinite_loop.SerializeToString()), X)


def test_corrupt_lightgbm_pickle_crashes_without_probe():
    script = "import pickle, sys; sys.modules['sklearn'] = None; pickle.load(sys.stdin.buffer)"
    content = corrupt_lightgbm_field(pickle.dumps(LIGHTGBM.booster_), b"tree_sizes", b"10")
    process = subprocess.run(
        [sys.executable, "-c", script], input=content, capture_output=True, check=False
    )
    assert process.returncode not in (0, 1)  # 1 would be an ordinary exception


def test_open_study_xgboost_legacy_format_gives_hint(shared_data):
    with pytest.raises(InputError, match=r"old binary format.*3\.0 or older.*save_model"):
        open_study(shared_data / "model_xgb_legacy_binary/xgagaricus.model", X)


def test_explain_command_custom_class_needs_trust(tmp_path, monkeypatch, capsys):
    (tmp_path / "scorecards.py").write_text(
        "class Doubler:\n"
        "    feature_names_in_ = ['a', 'b']\n"
        "    def predict(self, rows):\n"
        "        return 2 * rows['a']\n"
    )
    (tmp_path / "model.pkl").write_bytes(b"\x80\x02cscorecards\nDoubler\n)\x81.")
    X.to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    files = [str(tmp_path / name) for name in ("model.pkl", "table.csv", "out.csv")]
    command = ["explain", *files[:2], "--out", files[2]]
    with pytest.raises(SystemExit, match="2"):
        main(command)
    assert re.search(r"scorecards\.Doubler.*launch.*--trust", capsys.readouterr().err)
    assert "scorecards" not in sys.modules
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--trust"])
    np.testing.assert_allclose(pd.read_csv(files[2])["prediction"], 2 * X["a"], atol=1e-5)


def test_open_study_trust_cannot_load_main_class():
    with pytest.raises(InputError, match=r"Doubler, which exists only in the script.*launch"):
        open_study(FileSource("model", b"\x80\x02c__main__\nDoubler\n)\x81."), X, trust=True)
