"""Pickles saved by older libraries. The first run installs them, and needs a package index."""

import gc
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pytest
from streamlit.testing.v1 import AppTest

from explainers import InputError, attributions, effect, open_study
from explainers.analysis.audit.checks.importances import compute_native_importance
from explainers.backends.selection import select_backend
from explainers.cli import main
from explainers.io.model_files.loading import load_model
from explainers.utils.isolation import persistent_worker
from explainers.utils.isolation.environments import EnvironmentSpec, ensure_environment
from tests.support.app_driver import drop_files, get_tab_workspace
from tests.support.paths import PROJECT_ROOT

PINS_BY_SKLEARN_VERSION = {
    "1.3.2": ("numpy==1.26.4", "scipy==1.11.4", "pandas==2.1.4", "joblib==1.3.2", "xgboost==1.7.6"),
    "1.6.1": ("numpy==2.2.6", "scipy==1.15.3", "pandas==2.3.3", "joblib==1.4.2"),
}
BACKEND_BY_MODEL = {"forest": "tree", "booster": "tree", "xgboost": "tree", "linear": "linear"}


@pytest.fixture(scope="module")
def table_path(shared_data):
    return shared_data / "titanic/train.csv"


@pytest.fixture(scope="module")
def saved_directories(table_path, tmp_path_factory):
    directories = {version: tmp_path_factory.mktemp(version) for version in PINS_BY_SKLEARN_VERSION}
    script = PROJECT_ROOT / "tests" / "support" / "old_models.py"
    for version, pins in PINS_BY_SKLEARN_VERSION.items():
        python = ensure_environment(
            EnvironmentSpec("original", "3.11", (f"scikit-learn=={version}", *pins))
        )
        subprocess.run([python, "-I", script, table_path, directories[version]], check=True)
    return directories


@pytest.mark.parametrize(
    ("version", "name"),
    [("1.3.2", name) for name in ("booster", "xgboost", "linear", "neighbours")]
    + [("1.6.1", name) for name in ("forest", "neighbours")],
)
def test_match_versions_reproduces_saved_predictions(saved_directories, table_path, version, name):
    study = open_study(saved_directories[version] / name, table_path, match_versions=True)
    expected = np.load(saved_directories[version] / f"{name}.npy")
    np.testing.assert_allclose(study.model.predict(study.model_data.rows), expected, rtol=1e-6)
    assert study.features == ["Pclass", "Sex", "Age", "Embarked"]
    assert select_backend(study.model_data).name == BACKEND_BY_MODEL.get(name, "general")
    assert f"scikit-learn {version}" in study.notes[0]

    row_indices = np.arange(60, 64)  # Embarked is missing in row 61
    expected_outcome = expected[:, study.outcome_index]
    result = attributions(study, row_indices).in_unit("prediction")
    np.testing.assert_allclose(
        result.baseline + result.values.sum(axis=1), expected_outcome[row_indices], 1e-5
    )
    curve = effect(study, "Sex", rows=row_indices)
    expected_ice = [
        study.predict(study.table.iloc[row_indices].assign(Sex=sex)) for sex in curve.grid
    ]
    np.testing.assert_allclose(curve.ice.T, expected_ice, rtol=1e-5)


def test_match_versions_svc_decisions_equal_saved_labels(saved_directories, table_path):
    study = open_study(saved_directories["1.3.2"] / "svc", table_path, match_versions=True)
    expected = np.load(saved_directories["1.3.2"] / "svc_labels.npy")
    assert ((study.predictions > 0.5) != expected).any()
    np.testing.assert_array_equal(study.decision_rule.get_decisions(), expected)


def test_match_versions_infers_categories_from_table(saved_directories, table_path):
    frame = pd.read_csv(table_path, dtype={"Embarked": "category"})
    study = open_study(saved_directories["1.3.2"] / "categories", frame, match_versions=True)
    assert select_backend(study.model_data).name == "tree"
    expected = np.load(saved_directories["1.3.2"] / "categories.npy")[:, 1]
    np.testing.assert_allclose(study.predictions, expected, rtol=1e-6)


def test_match_versions_preprocessor_and_transformed_target_use_tree_backend(
    saved_directories, table_path
):
    directory = saved_directories["1.3.2"]
    study = open_study(
        directory / "bare", table_path, preprocessor=directory / "encoder", match_versions=True
    )
    result = attributions(study).in_unit("prediction")
    assert result.provenance.method == "tree"
    assert compute_native_importance(study).sum() == pytest.approx(1)
    np.testing.assert_allclose(result.output, np.load(directory / "log1p.npy")[:, 0])


def test_start_page_opens_built_environment_without_confirmation(saved_directories, table_path):
    model_path = saved_directories["1.6.1"] / "linear"
    open_study(model_path, table_path, match_versions=True)
    app = AppTest.from_string("from app import main\nmain()", default_timeout=300).run()
    drop_files(
        app, ("model.joblib", model_path.read_bytes()), ("table.csv", table_path.read_bytes())
    )
    study = get_tab_workspace(app).study
    expected = np.load(saved_directories["1.6.1"] / "linear.npy")[:, study.outcome_index]
    np.testing.assert_allclose(study.predictions, expected, rtol=1e-12)


def test_explain_command_requires_match_versions(saved_directories, table_path, capsys):
    command = ["explain", str(saved_directories["1.3.2"] / "forest"), str(table_path)]
    with pytest.raises(SystemExit, match="2"):
        main(command)
    stderr = capsys.readouterr().err
    assert "saved with scikit-learn 1.3.2" in stderr
    assert "--match-versions" in stderr
    output_path = saved_directories["1.3.2"] / "reasons.csv"
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--match-versions", "--out", str(output_path)])
    expected = np.load(saved_directories["1.3.2"] / "forest.npy")[:, 1]
    np.testing.assert_allclose(pd.read_csv(output_path)["prediction"], expected, atol=1e-6)


def test_match_versions_enforces_allow_list(saved_directories):
    with pytest.raises(InputError, match=r"numpy\.load.*--trust"):
        load_model(saved_directories["1.6.1"] / "unlisted", match_versions=True)


def test_match_versions_offline_gives_alternative(
    saved_directories, table_path, tmp_path, monkeypatch
):
    monkeypatch.setenv("WHYBENCH_ENVIRONMENTS", str(tmp_path / "environments"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    with pytest.raises(InputError, match="install Whybench into the environment that made"):
        open_study(saved_directories["1.6.1"] / "linear", table_path, match_versions=True)
    assert not any(path.is_dir() for path in (tmp_path / "environments").iterdir())


def test_persistent_worker_threads_restart_and_shutdown(saved_directories, table_path, monkeypatch):
    existing_children = set(psutil.Process().children())

    def list_workers():
        return set(psutil.Process().children()) - existing_children

    study = open_study(saved_directories["1.6.1"] / "booster", table_path, match_versions=True)
    expected = np.load(saved_directories["1.6.1"] / "booster.npy")[:, 0]
    attributions(study)  # cached results must not keep the worker
    (first_worker,) = list_workers()
    first_worker.kill()
    batches = np.array_split(np.arange(len(expected)), 12)
    with ThreadPoolExecutor(4) as pool:
        predictions = pool.map(study.predict, [study.table.iloc[batch] for batch in batches])
    np.testing.assert_array_equal(np.concatenate(list(predictions)), expected)
    with pytest.raises(InputError, match="unknown categories"):
        study.model.predict(study.model_data.rows.assign(Sex="unheard of"))
    assert len(list_workers() - {first_worker}) == 1

    saved, features = pickle.dumps(study.model), study.model_data.rows
    del study
    gc.collect()
    assert not list_workers()

    monkeypatch.setattr(persistent_worker, "IDLE_SECONDS", 0)
    restored_model = pickle.loads(saved)
    np.testing.assert_array_equal(restored_model.predict(features)[:, 0], expected)
    restored_model.adapter.worker._idle_timer.join()
    assert not list_workers()
