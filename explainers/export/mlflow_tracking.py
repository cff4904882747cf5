"""Logging of a study's importances, report and settings to an MLflow run."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from explainers.analysis.importance.attribution_subset import select_attributions
from explainers.analysis.importance.feature_importance import compute_global_importance
from explainers.analysis.partial_attributions import poll_attributions
from explainers.core.study import Study
from explainers.export.records.hashes import compute_input_hashes
from explainers.export.spreadsheet import write_csv
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value

NAMESPACE = "whybench"

_TAGS = ("model_hash", "data_hash", "settings_hash", "study_fingerprint")


def check_run_exists(run_id: str) -> None:
    """Raise InputError unless the store at MLFLOW_TRACKING_URI has the run `run_id`."""
    with _open_client(run_id) as client:
        client.get_run(run_id)


def log_to_run(study: Study, run_id: str, report_name: str, report: bytes) -> str:
    """Log the artifacts and hash tags to the run, and return the artifact path.

    The path contains the study fingerprint, so different studies do not overwrite each other.
    """
    input_hashes = compute_input_hashes(study)
    artifact_path = f"{NAMESPACE}/{input_hashes['study_fingerprint']}"
    files = {
        "importances.csv": _export_importances_csv(study),
        "settings.yaml": input_hashes["settings"].encode(),
        report_name: report,
    }
    with _open_client(run_id) as client, tempfile.TemporaryDirectory() as directory:
        for name, content in files.items():
            Path(directory, name).write_bytes(content)
        client.log_artifacts(run_id, directory, artifact_path)
        for key in _TAGS:
            client.set_tag(run_id, f"{NAMESPACE}.{key}", input_hashes[key])
    return artifact_path


def _export_importances_csv(study: Study) -> bytes:
    """Return the mean absolute attributions over all rows, or over a sample for a slow model."""
    attributions = poll_attributions(study).attributions.in_unit("prediction")
    importances = compute_global_importance(select_attributions(study, attributions)).features
    table = pd.DataFrame(
        [(entry.feature, entry.mean_abs, entry.share) for entry in importances],
        columns=["column", "importance", "share"],
    )
    is_exact = attributions.provenance.exact and len(attributions.values) == len(study.table)
    content = io.BytesIO()
    write_csv(table.assign(rows=len(attributions.values), exact=is_exact), content)
    return content.getvalue()


@contextmanager
def _open_client(run_id: str) -> Iterator[Any]:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # which MLflow reads as it is imported
    import mlflow

    # Without a URI, MLflow would create an empty store in the working directory.
    if not mlflow.is_tracking_uri_set():  # type: ignore[no-untyped-call]
        raise InputError(translate("Set MLFLOW_TRACKING_URI to the store that holds the run."))
    try:
        yield mlflow.MlflowClient()
    except (mlflow.MlflowException, OSError, ImportError) as error:
        message = translate(
            "Could not log to the MLflow run {run}: {reason}. Check --run-id and "
            "MLFLOW_TRACKING_URI.",
            run=quote_value(run_id),
            reason=" ".join(str(error).split()).rstrip("."),
        )
        raise InputError(message) from error
