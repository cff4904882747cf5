"""MLflow integration, against a real file store."""

import numpy as np
import pandas as pd
import pytest

from explainers import attributions, open_study
from explainers.export.records.hashes import compute_input_hashes
from explainers.export.slides import Slide, build_deck


@pytest.fixture
def mlflow(monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())
    import mlflow.sklearn

    return mlflow


def test_report_logs_artifacts_to_run(mlflow, whybench, files, monkeypatch):
    patch_target = "explainers.export.review_deck.review_deck"
    monkeypatch.setattr(patch_target, lambda study: build_deck(study, "Review", [Slide("Review")]))
    client = mlflow.MlflowClient()
    run_id = client.create_run(client.create_experiment("loans")).info.run_id
    command = ("report", "classifier.joblib", "table.csv", "--out", "r.html", "--cutoff", 0.3)

    unknown = whybench(*command, "--run-id", "f" * 32)
    assert (unknown.code, (files.directory / "r.html").exists()) == (2, False)
    assert whybench(*command, "--run-id", run_id).code == 0

    study = open_study("classifier.joblib", "table.csv", cutoff=0.3)
    fingerprint = client.get_run(run_id).data.tags["whybench.study_fingerprint"]
    assert fingerprint == compute_input_hashes(study)["study_fingerprint"]
    artifact_directory = files.directory / client.download_artifacts(
        run_id, f"whybench/{fingerprint}", "."
    )
    assert (artifact_directory / "report.html").read_bytes() == (
        files.directory / "r.html"
    ).read_bytes()
    assert "cutoff: 0.3" in (artifact_directory / "settings.yaml").read_text()
    importances = attributions(study).in_unit("prediction").values.abs().mean()
    np.testing.assert_allclose(
        pd.read_csv(artifact_directory / "importances.csv").importance, importances.nlargest(2)
    )


@pytest.mark.filterwarnings("ignore:.*Any type hint")  # MLflow, of its own classes
@pytest.mark.parametrize("kind", ["skops", "cloudpickle"])
def test_open_study_reads_mlflow_directory(mlflow, files, kind):
    mlflow.sklearn.save_model(
        files.classifier, "saved", serialization_format=kind, pip_requirements=[]
    )
    study = open_study("saved", "table.csv", outcome="bad")
    np.testing.assert_allclose(study.predictions, files.classifier.predict_proba(files.rows)[:, 0])
