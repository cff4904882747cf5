"""Which release wrote a record, and the errors of earlier releases that a record can contain."""

from collections.abc import Sequence

from scipy import special

from explainers.export.records.schema import Json
from explainers.io.column_names import normalize_column_name
from explainers.utils.i18n import translate
from explainers.utils.version import __version__

_PROBABILITY_TOLERANCE = 1e-5
_RELEASE_WITH_KNOWN_ERRORS = "0.1.0"


def get_release(record: Json) -> str:
    """Return the Whybench version that wrote `record`. Without one, the strictest rules apply."""
    return str(record["computation_log"]["versions"].get("whybench", __version__))


def is_from_other_release(record: Json) -> bool:
    """Return whether `record` may differ from this release in estimators and wording."""
    return get_release(record) != __version__


def align_column_names(record: Json, column_names: Sequence[str]) -> Json:
    """Return `record` with the columns that another release named differently in `column_names`.

    Release 0.1.0 named the columns of a headerless table in the study's language.
    """
    if not is_from_other_release(record):
        return record
    unmatched_names = {
        normalize_column_name(name): name for name in set(column_names) - set(record["input"])
    }
    renames = {
        name: unmatched_names.get(normalize_column_name(name), name)
        for name in set(record["input"]) - set(column_names)
    }

    def rename_keys(values: Json) -> Json:
        return {renames.get(name, name): value for name, value in values.items()}

    aligned = record | {key: rename_keys(record[key]) for key in ("input", "contributions")}
    aligned["top3_contributing_features"] = [
        entry | {"feature": renames.get(entry["feature"], entry["feature"])}
        for entry in record["top3_contributing_features"]
    ]
    if counterfactual := record["counterfactual_example"]:
        aligned["counterfactual_example"] = counterfactual | {
            "steps": [renames.get(name, name) for name in counterfactual["steps"]],
            "changes": rename_keys(counterfactual["changes"]),
        }
    return aligned


def format_known_error(record: Json, recomputed: Json) -> str | None:
    """Return the corrected error that can explain why `record` differs from `recomputed`.

    The caller has checked that the fingerprint and the model file match.
    """
    if get_release(record) != _RELEASE_WITH_KNOWN_ERRORS:
        return None
    if (cause := _find_known_error_cause(record, recomputed)) is None:
        return None
    return translate(
        "Whybench {version} made this record. {cause} That has since been corrected. If it is the "
        "cause here, the record is wrong: make a new one.",
        version=get_release(record),
        cause=cause,
    )


def _find_known_error_cause(record: Json, recomputed: Json) -> str | None:
    if record["computation_log"]["data_hash"] != recomputed["computation_log"]["data_hash"]:
        return translate(
            "It misread tables with total or footnote lines, accounting zeros, merged cells or "
            "ambiguous thousands separators."
        )
    if (record["outcome"] is None) != (recomputed["outcome"] is None):
        return translate("It took some classifiers for regressions, and some scores for classes.")
    recorded = record["prediction"]
    expected = recomputed["prediction"]
    if abs(recorded - expected) <= _PROBABILITY_TOLERANCE * max(1, abs(expected)):
        return None
    if record["outcome"] is not None and _is_raw_score(recorded, expected):
        return translate("It stored the raw score of some classifiers as their probability.")
    return translate(
        "It computed wrong predictions for some models, such as those saved by another library "
        "version or with native categories."
    )


def _is_raw_score(recorded: float, probability: float) -> bool:
    """The first class of a binary model was stored as 1 minus the raw score."""
    candidates = special.expit([recorded, recorded - 1])
    is_logit = abs(candidates - probability).min() <= _PROBABILITY_TOLERANCE
    return bool(is_logit) or not 0 <= recorded <= 1
