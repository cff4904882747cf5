"""The digests in a record. They are part of its format, so none may change within a version."""

import hashlib
import math
from typing import Any

import numpy as np
import orjson
import pandas as pd

from explainers.core.model_data import ModelData
from explainers.core.settings import Settings
from explainers.core.study import Study
from explainers.export.records.schema import Json, JsonScalar
from explainers.models.outputs import get_log_scale
from explainers.settings_file import settings_to_yaml
from explainers.utils.cache import cached

FINGERPRINT_LENGTH = 32

_MAX_EXACT_INTEGER = 2**53


def compute_record_fingerprint(record: Json) -> str:
    """Return a digest of all fields but `fingerprint`, independent of JSON order and spacing.

    Floats are rounded to 10 significant digits and at most 12 decimals, so the digest survives a
    program that stores fewer digits than a float has.
    """
    content = {key: value for key, value in record.items() if key != "fingerprint"}
    canonical = orjson.dumps(_canonicalize(content), option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(canonical).hexdigest()[:FINGERPRINT_LENGTH]


@cached
def compute_data_hash(model_data: ModelData) -> str:
    """Return a digest of the features and weights, independent of the file format and dtypes."""
    digest = hashlib.sha256()
    for name in model_data.rows.columns:
        column = model_data.rows[name]
        codes, unique_values = pd.factorize(column)
        if unique_values.dtype.kind in "biuf":
            digest.update(_to_canonical_bytes(column.to_numpy(float, na_value=np.nan)))
        elif all(isinstance(cell, int | float) for cell in unique_values.tolist()):
            digest.update(
                _to_canonical_bytes(np.append(unique_values.to_numpy(float), np.nan)[codes])
            )
        else:
            digest.update(orjson.dumps(list(map(to_json_value, unique_values.tolist()))))
            digest.update(codes.astype("<i8").tobytes())
    if model_data.weights is not None:
        digest.update(_to_canonical_bytes(model_data.weights))
    return digest.hexdigest()


def to_json_value(value: Any) -> JsonScalar:
    """Return a table's `value` as a JSON scalar. An integral float becomes an int."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if math.isfinite(value):
            return int(value) if value.is_integer() and abs(value) < _MAX_EXACT_INTEGER else value
        return None if math.isnan(value) else str(value)
    if isinstance(value, int | str):
        return value
    if pd.isna(value) is True:
        return None
    return value.isoformat() if isinstance(value, pd.Timestamp) else str(value)


def _canonicalize(value: Any) -> Any:
    if isinstance(value, float):
        if value.is_integer():
            return orjson.Fragment(str(int(value)))
        # Adding zero turns -0.0 into 0.0.
        return orjson.Fragment(f"{value if abs(value) > 0.01 else round(value, 12) + 0.0:.10g}")
    if isinstance(value, dict):
        return {key: _canonicalize(item) for key, item in value.items()}
    return list(map(_canonicalize, value)) if isinstance(value, list) else value


def _to_canonical_bytes(numbers: Any) -> bytes:
    """Encode integers exactly, and other values at the float32 precision that any format keeps."""
    with np.errstate(over="ignore"):
        rounded = np.where(numbers == np.rint(numbers), numbers, numbers.astype(np.float32))
    return np.where(np.isnan(rounded), np.nan, rounded + 0.0).astype("<f8").tobytes()


def get_resolved_settings(study: Study) -> Settings:
    """Return the study's settings, with the detected values filled in."""
    resolved = {
        "target": study.target or False,
        "id_column": study.id_column or False,
        "outcome": to_json_value(study.outcome),
        "target_scale": get_log_scale(study.model),
        "cutoff": None if study.cutoff is None else float(study.cutoff),
    }
    return study.settings.model_copy(update=resolved)


def compute_input_hashes(study: Study) -> Json:
    """Return the computation log's names and hashes of the model, data and settings."""
    # No field counts as set, so the text and its hash depend on the values alone.
    settings = settings_to_yaml(
        Settings.model_construct(set(), **dict(get_resolved_settings(study)))
    )
    input_hashes = {
        "model": study.model_name,
        "model_hash": study.model.file_hash or study.model.digest,
        "model_is_file": study.model.file_hash is not None,
        "data": study.table_name,
        "data_hash": compute_data_hash(study.model_data.background),
        "settings": settings,
        "settings_hash": compute_text_hash(settings),
    }
    return input_hashes | {"study_fingerprint": compute_study_fingerprint(input_hashes)}


def compute_study_fingerprint(input_hashes: Json) -> str:
    """Return one short digest of the model, data and settings hashes."""
    return compute_record_fingerprint(
        {key: input_hashes[key] for key in ("model_hash", "data_hash", "settings_hash")}
    )


def compute_text_hash(text: str) -> str:
    """Return the SHA-256 of `text` in UTF-8."""
    return hashlib.sha256(text.encode()).hexdigest()
