"""Whether the installed libraries give the predictions of those that saved a model file.

Releases of one series (a minor version, such as 3.2) agree. Two series agree on a file only if
`agreement.json` shows it for every feature that the file uses. `make agreement` measures that.
"""

import functools
import json
import re
from importlib import resources
from typing import TYPE_CHECKING, Any

from explainers.io.model_files.versions import (
    XGBOOST,
    Version,
    format_saved_version,
    format_version,
    get_installed_version,
    parse_version,
    read_saved_versions,
)
from explainers.utils.errors import InputError
from explainers.utils.i18n import translate

if TYPE_CHECKING:  # a matching environment lacks that module's dependencies
    from explainers.utils.isolation.environments import EnvironmentSpec

# Meta-estimators choose which method of a booster to call from the methods that it has.
_META_ESTIMATOR_PATTERNS = {
    "bagging": rb"Bagging(Classifier|Regressor)|AdaBoost(Classifier|Regressor)",
    "calibration": rb"CalibratedClassifierCV",
    "one_vs_one": rb"OneVsOneClassifier|OutputCodeClassifier|decision_function",
    "one_vs_rest": rb"OneVsRestClassifier",
    "selection": rb"SelectFromModel",
    "stacking": rb"Stacking(Classifier|Regressor)",
    "threshold": rb"ThresholdClassifier",
    "voting": rb"Voting(Classifier|Regressor)",
}
_XGBOOST_STRING = rb'(?:"\s*:\s*"|S(?:L.{8}|l.{4}|I..|[iU].))'  # from a key to its text value
_XGBOOST_OBJECTIVE = re.compile(rb"name%b([a-z]+:[a-z_]+)" % _XGBOOST_STRING, re.DOTALL)
_XGBOOST_PATTERNS = {
    "categories": rb'categories_nodes(?:"\s*:\s*\[\s*\d|\[\$.#L(?!\0{8}))|feature_segments'
    rb'(?:"\s*:\s*\[\s*\d|\[\$.#L(?!\0{8}))',
    "dart": rb"weight_drop",
    "gblinear": rb"name%bgblinear" % _XGBOOST_STRING,
    "vector_leaf": rb"size_leaf_vector%b(?:[2-9]|1\d)" % _XGBOOST_STRING,
}
_JSON_CATEGORY_BYTES = re.compile(rb'\],\s*"(?:values|utf8_bytes)"\s*:\s*\[([-\d,\s]+)\]')
_UBJSON_CATEGORY_BYTES = re.compile(rb"(?:\x06values|utf8_bytes)\[\$[iU]#L(.{8})", re.DOTALL)


class OtherVersionError(InputError):
    """The model needs other versions of its libraries. `mismatch` omits the hint."""

    spec: "EnvironmentSpec | None" = None  # the matching environment; `load_model` sets it

    def __init__(self, mismatch: str) -> None:
        self.mismatch = mismatch
        hint = translate(
            "To open it in a matching environment, add --match-versions, or match_versions=True "
            "in Python. Or install Whybench into the environment that made the model."
        )
        super().__init__(f"{mismatch} {hint}")


def check_compatibility(content: bytes, file_name: str, *, is_pickled: bool = False) -> None:
    """Raise OtherVersionError unless the installed libraries are known to agree on `content`."""
    for library, saved, installed in _list_minor_version_mismatches(content):
        proved = get_compatible_features(library, saved, installed, is_pickled=is_pickled)
        if not proved or not detect_features(library, content, is_pickled=is_pickled) <= proved:
            raise _make_error(file_name, library, saved, installed)


def check_same_minor_version(content: bytes, file_name: str) -> None:
    """Raise OtherVersionError if another series saved `content`.

    Call it when loading has failed: only the series that saved a file can show that it is damaged.
    """
    for library, saved, installed in _list_minor_version_mismatches(content):
        raise _make_error(file_name, library, saved, installed)


def get_compatible_features(
    library: str, saved: Version, installed: Version, *, is_pickled: bool = False
) -> set[str]:
    """Return the features on which the `installed` series agrees with the `saved` one.

    The boosters keep their native formats readable, so for those a release after the last
    measured one, with the same major version, inherits its results.
    """
    agreement = _load_compatibility_table()[library]
    last_measured = max(map(parse_version, agreement["unproved"]))
    reader = installed[:2]
    if not is_pickled and reader > last_measured and reader[0] == last_measured[0]:
        reader = last_measured
    unproved = agreement["unproved"].get(format_version(reader), {}).get(format_version(saved[:2]))
    if unproved is None:
        return set()
    return set(agreement["features"].split()) - set(unproved.split())


def detect_features(library: str, content: bytes, *, is_pickled: bool = False) -> set[str]:
    """Return the features of `library` that `content` uses, as `agreement.json` names them."""
    features = {"trees"}
    if is_pickled:
        features |= {"pickle", *_match_patterns(_META_ESTIMATOR_PATTERNS, content)}
    if library == XGBOOST:
        features |= _match_patterns(_XGBOOST_PATTERNS, content)
        features |= {objective.decode() for objective in _XGBOOST_OBJECTIVE.findall(content)}
        if _has_non_ascii_categories(content):
            features.add("non_ascii_categories")
    return features


def _match_patterns(patterns: dict[str, bytes], content: bytes) -> set[str]:
    return {name for name, pattern in patterns.items() if re.search(pattern, content, re.DOTALL)}


def _has_non_ascii_categories(content: bytes) -> bool:
    for numbers in _JSON_CATEGORY_BYTES.findall(content):
        if not all(0 <= int(number) < 128 for number in re.findall(rb"-?\d{1,3}", numbers)):
            return True
    return not all(
        content[match.end() : match.end() + int.from_bytes(match[1], "big")].isascii()
        for match in _UBJSON_CATEGORY_BYTES.finditer(content)
    )


def _list_minor_version_mismatches(content: bytes) -> list[tuple[str, Version, Version]]:
    """Return (library, saved version, installed version) where the two differ in series."""
    return [
        (library, saved, installed)
        for library, saved in read_saved_versions(content).items()
        if (installed := get_installed_version(library)) and saved[:2] != installed[:2]
    ]


@functools.cache
def _load_compatibility_table() -> dict[str, Any]:
    return json.loads(resources.files(__package__).joinpath("agreement.json").read_bytes())


def _make_error(
    file_name: str, library: str, saved: Version, installed: Version
) -> OtherVersionError:
    return OtherVersionError(
        translate(
            "{file} was saved with {library} {saved}, and Whybench is running {running}. "
            "Under another version a model can fail, or predict wrongly without any error.",
            file=file_name,
            library=library,
            saved=format_saved_version(library, saved),
            running=format_version(installed),
        )
    )
