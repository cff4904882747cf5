"""Recompute a record and report the differences."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from explainers.backends.provenance import get_installed_versions
from explainers.core.settings import Settings
from explainers.core.study import Study
from explainers.export.records.counterfactual_verification import (
    can_repeat_proof,
    check_optimality_proof,
    rescore_counterfactual,
)
from explainers.export.records.creation import RecordBuilder, select_top_features
from explainers.export.records.hashes import (
    compute_input_hashes,
    compute_record_fingerprint,
    compute_study_fingerprint,
    compute_text_hash,
    get_resolved_settings,
)
from explainers.export.records.releases import (
    align_column_names,
    format_known_error,
    get_release,
    is_from_other_release,
)
from explainers.export.records.schema import Json, read_record, validate_record
from explainers.io.matching.target_scale import set_target_scale
from explainers.io.settings_matching import match_setting_columns
from explainers.io.sources import FileInput
from explainers.presentation.formatter import StudyFormatter
from explainers.settings_file import settings_from_yaml
from explainers.utils.errors import InputError
from explainers.utils.i18n import join_with_commas, translate
from explainers.utils.quoting import format_quoted_list, quote_value

# Boosters sum in 32 bits, in an order that depends on the machine.
TOLERANCE = 1e-5  # relative to |baseline| + sum(|contributions|)
ESTIMATE_TOLERANCE = 0.05  # relative to sum(|contributions|)

_INPUT_TOLERANCE = 1e-7  # a table's fractions may have been saved in 32 bits
_UNCOMPARED_SETTINGS = {"table", "target"}  # their effect shows in the data or the sentences
_METHOD_KEYS = ("algorithm", "exact", "background_rows", "seed")
_TOP_FEATURES = "top3_contributing_features"

DifferenceKind = Literal["fingerprint", "model", "data", "settings", "number", "text", "plan"]
KeyPath = tuple[Any, ...]


@dataclass(frozen=True)
class RecordDifference:
    """One mismatch between a record and its recomputation."""

    kind: DifferenceKind
    message: str


class Verification(list[RecordDifference]):
    """The differences, empty if the record is valid. `notes` says what was not compared."""

    def __init__(self, differences: Iterable[RecordDifference], notes: Iterable[str]) -> None:
        super().__init__(differences)
        self.notes = tuple(notes)


def verify(record: Json | FileInput, study: Study, search: bool = False) -> Verification:
    """Recompute a record with `study`, and return the differences.

    The recorded counterfactual is checked against the rules and scored again. If another release
    made the record, estimates get `ESTIMATE_TOLERANCE` and the wording is not compared.

    Parameters
    ----------
    record : dict, path or file
        The result of `record`, or a JSON file that holds it.
    study : Study
        The model, table and settings that the record claims to come from.
    search : bool, default=False
        Whether to also repeat the search that proves the counterfactual optimal.

    Returns
    -------
    Verification
        A list of differences, each with a `kind` and a `message`; empty if the record is valid.
        Its `notes` attribute says what was not compared.

    Raises
    ------
    InputError
        If `record` is malformed, or has a later format version.
    """
    if not isinstance(record, dict):
        record = read_record(record)
    validate_record(record, translate("the record"))
    # The service may send `warnings` beside the keys of the record itself.
    record = {key: value for key, value in record.items() if key != "warnings"}
    study = _align_study(study.background, record)
    differences = [*_compare_fingerprints(record), *_compare_input_hashes(record, study)]
    record = align_column_names(record, list(study.table.columns))
    is_authentic = not any(item.kind in ("fingerprint", "model") for item in differences)
    try:
        row_study, row_index, recomputed = _recompute_record(record, study)
    except InputError as error:
        message = translate("The record cannot be computed again. {reason}", reason=str(error))
        differences.append(RecordDifference("number", message))
    else:
        try:
            counterfactual = _verify_counterfactual(record, row_study, row_index, search)
        except InputError as error:
            differences.append(RecordDifference("plan", str(error)))
            counterfactual = record["counterfactual_example"]
        recomputed["counterfactual_example"] = counterfactual
        differences += _compare_results(record, recomputed, study)
        if is_authentic and differences and (cause := format_known_error(record, recomputed)):
            differences.insert(0, RecordDifference("number", cause))
    return Verification(differences, _list_notes(record, study, search))


def read_recorded_settings(record: Json) -> Settings:
    """Return the settings under which `record` was made, with no group or scale left to infer."""
    settings = settings_from_yaml(record["computation_log"]["settings"], translate("the record"))
    return settings.model_copy(
        update={
            "groups": settings.groups,
            "language": settings.language,
            "target_scale": settings.target_scale or "identity",
        }
    )


def _align_study(study: Study, record: Json) -> Study:
    """Return `study` with the recorded table name, and the ID column that its release detected."""
    if is_from_other_release(record) and study.settings.target_scale is None:
        scale = read_recorded_settings(record).target_scale
        study = set_target_scale(study, None if scale == "identity" else scale)
    # Where the settings have no word for a row, it comes from the file's name.
    study = replace(study, table_name=record["computation_log"]["data"])
    if is_from_other_release(record) and study.settings.id_column is None:
        settings = match_setting_columns(read_recorded_settings(record), list(study.table.columns))
        id_column = settings.id_column or None
        if id_column is None or id_column in study.table.columns:
            return replace(study, id_column=id_column)
    return study


def _compare_fingerprints(record: Json) -> Iterator[RecordDifference]:
    log = record["computation_log"]
    recorded_hashes = record["fingerprint"], log["settings_hash"], log["study_fingerprint"]
    expected_hashes = (
        compute_record_fingerprint(record),
        compute_text_hash(log["settings"]),
        compute_study_fingerprint(log),
    )
    if recorded_hashes != expected_hashes:
        message = translate("The record was edited: its fingerprint does not match its content.")
        yield RecordDifference("fingerprint", message)


def _compare_input_hashes(record: Json, study: Study) -> Iterator[RecordDifference]:
    log = record["computation_log"]
    hashes = compute_input_hashes(study)
    are_files = log["model_is_file"] and hashes["model_is_file"]
    if are_files and log["model_hash"] != hashes["model_hash"]:
        message = translate(
            "The model differs: this is not the file {name}.", name=quote_value(log["model"])
        )
        yield RecordDifference("model", message)
    if log["data_hash"] != hashes["data_hash"]:
        message = translate(
            "The data differs: these are not the values of {name}.", name=quote_value(log["data"])
        )
        yield RecordDifference("data", message)
    recorded, current = (
        match_setting_columns(settings, list(study.table.columns)).model_dump(
            exclude=_UNCOMPARED_SETTINGS
        )
        for settings in (read_recorded_settings(record), get_resolved_settings(study))
    )
    current["target_scale"] = current["target_scale"] or "identity"
    if changed_keys := [key for key in recorded if recorded[key] != current[key]]:
        yield RecordDifference(
            "settings",
            translate("The settings differ in {keys}.", keys=format_quoted_list(changed_keys)),
        )


def _recompute_record(record: Json, study: Study) -> tuple[Study, int, Json]:
    """Return the study that holds the recorded row, its index there, and its record."""
    builder = RecordBuilder(study)
    if (row_index := record["row"]) is not None:
        return study, row_index, builder.build_for_row(row_index, counterfactual=False)
    frame = pd.DataFrame([record["input"]])
    return (
        builder.build_new_row_study(frame),
        0,
        builder.build_for_new_rows(frame, counterfactual=False)[0],
    )


def _verify_counterfactual(record: Json, study: Study, row_index: int, search: bool) -> Json | None:
    if record["counterfactual_example"] is None:
        return None
    counterfactual = rescore_counterfactual(study, row_index, record)
    if search and counterfactual["proven"] and can_repeat_proof(study, record):
        check_optimality_proof(study, row_index, record, TOLERANCE)
    return counterfactual


def _compare_results(record: Json, recomputed: Json, study: Study) -> Iterator[RecordDifference]:
    log = record["computation_log"]
    method = {key: recomputed["computation_log"][key] for key in _METHOD_KEYS}
    expected = recomputed | {"fingerprint": record["fingerprint"], "computation_log": log | method}
    magnitude = sum(map(abs, recomputed["contributions"].values()))
    tolerance = TOLERANCE * (abs(recomputed["baseline"]) + magnitude)
    if is_from_other_release(record):
        expected = _copy_recorded_wording(expected, record, study)
        if not (log["exact"] and method["exact"]):
            expected = _merge_recorded_estimates(expected, record, tolerance)
    yield from _compare_values(record, expected, (), tolerance)


def _copy_recorded_wording(expected: Json, record: Json, study: Study) -> Json:
    """Return `expected` with the sentences of `record`, and its decision unless that differs."""
    expected = expected | {"sentences": record["sentences"]}
    if counterfactual := record["counterfactual_example"]:
        sentence = {"sentence": counterfactual["sentence"]}
        expected["counterfactual_example"] = expected["counterfactual_example"] | sentence
    if not _is_different_decision(record["decision"], expected["decision"], study):
        expected["decision"] = record["decision"]
    return expected


def _is_different_decision(recorded: str, expected: str, study: Study) -> bool:
    """Compare only the release-independent text: the user's terms, and quoted class names."""
    wording = study.settings.wording
    user_terms = {wording.above_cutoff, wording.below_cutoff}
    if recorded in user_terms or expected in user_terms:
        return recorded != expected
    formatter = StudyFormatter(study)
    class_names = [f"“{formatter.format_class(label)}”" for label in study.model.classes]
    return any(name in recorded and name not in expected for name in class_names)


def _merge_recorded_estimates(expected: Json, record: Json, exact_tolerance: float) -> Json:
    """Return `expected` with each recorded estimate that is within `ESTIMATE_TOLERANCE` of it.

    The baseline and the top features are then derived from the merged contributions.
    """
    recorded = record["contributions"]
    tolerance = ESTIMATE_TOLERANCE * sum(map(abs, recorded.values())) + exact_tolerance
    contributions = {
        name: recorded[name] if abs(recorded.get(name, math.inf) - value) <= tolerance else value
        for name, value in expected["contributions"].items()
    }
    ranks = {entry["feature"]: rank for rank, entry in enumerate(record[_TOP_FEATURES])}
    top_features = select_top_features(contributions, expected["input"])
    return expected | {
        "baseline": expected["prediction"] - sum(contributions.values()),
        "contributions": contributions,
        _TOP_FEATURES: sorted(top_features, key=lambda top: ranks.get(top["feature"], math.inf)),
        "computation_log": record["computation_log"],
    }


def _compare_values(
    recorded: Any, expected: Any, path: KeyPath, tolerance: float
) -> Iterator[RecordDifference]:
    if isinstance(recorded, list) and isinstance(expected, list):
        recorded, expected = (dict(enumerate(items, start=1)) for items in (recorded, expected))
    if isinstance(recorded, dict) and isinstance(expected, dict):
        for key in recorded | expected:
            yield from _compare_values(
                recorded.get(key), expected.get(key), (*path, key), tolerance
            )
        return
    are_numbers = isinstance(recorded, int | float) and isinstance(expected, int | float)
    if recorded == expected or (are_numbers and _are_close(recorded, expected, path, tolerance)):
        return
    message = translate(
        "{field} is {recorded} in the record, but comes out as {expected}.",
        field=quote_value(".".join(map(str, path))),
        recorded=json.dumps(recorded, ensure_ascii=False),
        expected=json.dumps(expected, ensure_ascii=False),
    )
    yield RecordDifference("number" if are_numbers else "text", message)


def _are_close(recorded: float, expected: float, path: KeyPath, tolerance: float) -> bool:
    """`tolerance` applies to computed results. Input values may differ only in the last digits."""
    match path:
        case (
            ("prediction" | "confidence_score" | "baseline",)
            | ("contributions", _)
            | ("top3_contributing_features", _, "contribution")
            | ("counterfactual_example", "prediction")
        ):
            return abs(recorded - expected) <= tolerance
        case ("counterfactual_example", "cost"):
            return math.isclose(recorded, expected, rel_tol=TOLERANCE)
    return isinstance(expected, float) and math.isclose(
        recorded, expected, rel_tol=_INPUT_TOLERANCE
    )


def _list_notes(record: Json, study: Study, search: bool) -> Iterator[str]:
    log = record["computation_log"]
    if other_versions := sorted(log["versions"].items() - get_installed_versions().items()):
        versions = join_with_commas(map(" ".join, other_versions))
        yield translate("It was made with other versions: {versions}.", versions=versions)
    if is_from_other_release(record):
        yield translate(
            "Its wording was not compared, because Whybench {version} wrote it.",
            version=get_release(record),
        )
        if not log["exact"]:
            yield translate(
                "Its contributions are estimates, and were checked to within {tolerance:.0%} of "
                "the sum of their sizes.",
                tolerance=ESTIMATE_TOLERANCE,
            )
    if not log["model_is_file"]:
        yield translate("It names no model file, so only the predictions are checked.")
    if (record["counterfactual_example"] or {}).get("proven"):
        if not can_repeat_proof(study, record):
            yield translate(
                "Its proof that no better plan exists was not checked, because it rests on rules "
                "that Whybench {version} inferred.",
                version=get_release(record),
            )
        elif not search:
            yield translate("Its proof that no better plan exists is checked only with --search.")
