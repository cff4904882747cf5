"""The record schema and its JSON file. Any change to the schema requires a new version."""

import json
from typing import Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from explainers.io.limits import MEGABYTE, check_file_size
from explainers.io.sources import FileInput, read_file_source
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate
from explainers.utils.quoting import quote_value

RECORD_VERSION = 1
MAX_RECORD_BYTES = 16 * MEGABYTE

Json = dict[str, Any]
JsonScalar = bool | int | float | str | None


class _StrictModel(BaseModel):
    model_config = ConfigDict(strict=True, protected_namespaces=())


class Contributor(_StrictModel):
    """A column, or a group of columns, and what it adds to the prediction."""

    feature: str
    value: JsonScalar = Field(description="Null for a group, and for a missing value.")
    contribution: float


class Counterfactual(_StrictModel):
    """The cheapest plan found. If there is none, `steps` is empty and `sentence` says so."""

    steps: list[str] = Field(description="The columns to act on.")
    changes: dict[str, JsonScalar] = Field(
        description="New values: of the steps, and of what follows."
    )
    prediction: float | None = Field(description="The prediction after the changes.")
    cost: float | None
    proven: bool = Field(description="Whether no cheaper plan exists, or none at all.")
    max_changes: int
    sentence: str


class ComputationLog(_StrictModel):
    """What the numbers were computed from, and how."""

    model: str
    model_hash: str = Field(description="SHA-256 of the file.")
    model_is_file: bool = Field(description="A live object's hash holds only in its process.")
    data: str
    data_hash: str = Field(description="SHA-256 of the background's values, however saved.")
    settings: str = Field(description="The settings in force, as a YAML file.")
    settings_hash: str
    study_fingerprint: str = Field(description="Of the three hashes. Reports carry it too.")
    algorithm: str
    exact: bool
    background_rows: int
    seed: int | None
    versions: dict[str, str]


class Record(_StrictModel):
    """One explanation. `baseline` and the `contributions` add up to `prediction`."""

    version: Literal[1]
    fingerprint: str = Field(description="A digest of everything else in the record.")
    row: int | None = Field(description="The position in the table; null for an outside row.")
    input: dict[str, JsonScalar]
    outcome: JsonScalar = Field(description="The class that is explained; null for a regression.")
    decision: str
    prediction: float = Field(description="The probability of the outcome, or the predicted value.")
    confidence_score: float | None = Field(description="The predicted class's probability.")
    cutoff: float | None
    baseline: float
    top3_contributing_features: list[Contributor] = Field(description="The largest, either way.")
    contributions: dict[str, float]
    sentences: list[str]
    counterfactual_example: Counterfactual | None = Field(description="Null unless asked for.")
    computation_log: ComputationLog


def serialize_record(record: Json) -> bytes:
    """Return `record` as indented JSON in UTF-8."""
    return orjson.dumps(record, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def read_record(file: FileInput) -> Json:
    """Read and validate the record in `file`."""
    source = read_file_source(file)
    check_file_size(source.name, len(source.content), MAX_RECORD_BYTES)
    try:
        text = source.content.decode(json.detect_encoding(source.content))
        record = orjson.loads(text)
        json.loads(text, object_pairs_hook=_reject_duplicate_keys)
    except (ValueError, RecursionError) as error:
        raise _make_invalid_record_error(source.name) from error
    return validate_record(record, source.name)


def validate_record(record: object, name: str) -> Json:
    """Return `record` unchanged if it matches the schema. `name` identifies it in errors."""
    if not isinstance(record, dict) or not isinstance(version := record.get("version"), int):
        raise _make_invalid_record_error(name)
    if version > RECORD_VERSION:
        message = translate("{file} was made by a later Whybench. Upgrade to verify it.", file=name)
        raise InputError(message)
    try:
        Record.model_validate(record)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"][:2]))
        message = translate(
            "In {file}, {field} is missing or damaged. Use the record as it was first saved.",
            file=name,
            field=quote_value(field),
        )
        raise InputError(message) from error
    return record


def _reject_duplicate_keys(pairs: list[tuple[str, object]]) -> None:
    """With a duplicate key, a person would read the first value and a program the last."""
    if len(dict(pairs)) < len(pairs):
        raise ValueError("The JSON object has a duplicate key.")


def _make_invalid_record_error(name: str) -> InputError:
    return InputError(
        translate(
            "{file} is not a record. Give one record as JSON, as Whybench wrote it.", file=name
        )
    )
