"""Detection of the library versions that saved a model file, without executing the file."""

import re
from contextlib import suppress
from importlib import metadata

SCIKIT_LEARN = "scikit-learn"
XGBOOST = "xgboost"
LIGHTGBM = "lightgbm"
CATBOOST = "catboost"
CATEGORY_ENCODERS = "category-encoders"
# Module name -> distribution. Their files record no version.
ENCODER_LIBRARIES = {
    "category_encoders": CATEGORY_ENCODERS,
    "feature_engine": "feature-engine",
    "skrub": "skrub",
}

Version = tuple[int, ...]

# Each pattern captures digits only, so nothing else in a file can become part of a version.
_VERSION_PATTERNS = {
    SCIKIT_LEARN: rb"_sklearn_version.{1,200}?(\d{1,2})\.(\d{1,2})(?:\.(\d{1,2}))?",
    XGBOOST: rb'"version"\s*:\s*\[\s*(\d{1,2}),\s*(\d{1,2}),\s*(\d{1,2})\s*\]',
    CATBOOST: rb"Branch: tags/v(\d{1,2})\.(\d{1,2})(?:\.(\d{1,2}))?",  # absent up to 1.2.3
}
_XGBOOST_UBJSON = re.compile(rb"\x07version\[#L\0{7}\x03i(.)i(.)i(.)", re.DOTALL)

# LightGBM records only its format, but it lists all its parameters. Each parameter here, newest
# first, maps to the last release in which it is the newest of them.
_LIGHTGBM_FORMAT = re.compile(rb"tree(?:\r?\n|\\+n)version=v(\d)")
_LIGHTGBM_PARAMETERS = {
    b"gpu_device_id_list": (4, 7, 0),
    b"bagging_by_query": (4, 6, 0),
    b"early_stopping_min_delta": (4, 5, 0),
    b"use_quantized_grad": (4, 3, 0),
    b"lambdarank_position_bias_regularization": (4, 1, 0),
    b"parser_config_file": (4, 0, 0),
    b"precise_float_parser": (3, 3, 5),
    b"linear_tree": (3, 2, 1),
    b"deterministic": (3, 1, 1),
    b"extra_trees": (3, 0, 0),
}
_LIGHTGBM_FORMATS: dict[int, Version] = {2: (2, 2, 3), 3: (2, 3, 1)}
_LIGHTGBM_SAME_PARAMETERS: dict[Version, str] = {(4, 5): "4.4/4.5", (4, 3): "4.2/4.3"}


def read_saved_versions(content: bytes) -> dict[str, Version]:
    """Return the version of each library that `content` identifies, scikit-learn first."""
    versions = {}
    for library, pattern in _VERSION_PATTERNS.items():
        if match := re.search(pattern, content, re.DOTALL):
            versions[library] = tuple(int(part or 0) for part in match.groups())
    if match := _XGBOOST_UBJSON.search(content):
        versions[XGBOOST] = tuple(map(ord, match.groups()))
    if match := _LIGHTGBM_FORMAT.search(content):
        versions[LIGHTGBM] = _infer_lightgbm_version(content, int(match[1]))
    return versions


def get_installed_version(library: str) -> Version:
    """Return the version of `library` in this environment, or () if it is not installed."""
    with suppress(metadata.PackageNotFoundError):
        return parse_version(metadata.version(library))
    return ()


def parse_version(text: str) -> Version:
    """Return up to three leading numbers of a version string."""
    return tuple(map(int, re.findall(r"\d+", text)[:3]))


def format_version(version: Version) -> str:
    """Join the numbers of `version` with dots."""
    return ".".join(map(str, version))


def format_saved_version(library: str, version: Version) -> str:
    """Format `version` no more precisely than a file of `library` determines it."""
    if library != LIGHTGBM:
        return format_version(version)
    return _LIGHTGBM_SAME_PARAMETERS.get(version[:2], format_version(version[:2]))


def _infer_lightgbm_version(content: bytes, format_number: int) -> Version:
    """Return the newest release that writes the parameters found in `content`."""
    newest_known = max(_LIGHTGBM_PARAMETERS.values())
    for parameter, version in _LIGHTGBM_PARAMETERS.items():
        if b"[%b: " % parameter in content:
            # A release after the newest known one writes that one's parameters too.
            is_newest = version == newest_known
            return max(version, get_installed_version(LIGHTGBM)) if is_newest else version
    return _LIGHTGBM_FORMATS.get(format_number, (format_number, 0, 0))
